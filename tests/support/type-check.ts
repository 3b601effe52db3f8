import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './cli.ts';

/** The type errors in these files of a folder. TypeScript 7 takes a tenth of the time of 6. */
export function typeErrors(
  folder: string,
  files: string[],
  options: object,
): { file: string; message: string }[] {
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: true,
    allowImportingTsExtensions: true,
    module: 'preserve',
    target: 'es2023',
    types: ['node'],
    typeRoots: [join(ROOT, 'node_modules/@types')],
    ...options,
  };
  writeFileSync(join(folder, 'checked.json'), JSON.stringify({ compilerOptions, files }));
  const tsc = [
    join(ROOT, 'node_modules/typescript-native/bin/tsc'),
    '-p',
    'checked.json',
    '--pretty',
    'false',
  ];
  const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { cwd: folder, encoding: 'utf8' });
  const errors = [...stdout.matchAll(/^(.*?)(?:\(\d+,\d+\): )?error TS\d+: (.*)/gm)].map(
    ([, file, message]) => ({ file: file!, message: message! }),
  );
  if (status !== 0 && errors.length === 0) throw new Error(`tsc did not run: ${stdout}${stderr}`);
  return errors;
}
