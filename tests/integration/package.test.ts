import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { journeyOf, ROOT } from '../support/cli.ts';
import { project } from '../support/scratch.ts';

test("the package's files, with only their declared dependencies, run the demo and give types to a journey", async () => {
  const folder = project({
    'package.json': '{ "type": "module" }',
    'survey.ts': readFileSync(join(ROOT, 'journeys/survey.ts'), 'utf8'),
    'wrong.ts': `import { defineConfig } from 'busload'; export default defineConfig({ load: { users: 'many' } });`,
  });
  const home = join(folder.folder, 'node_modules/busload');
  mkdirSync(home, { recursive: true });
  // Not `npm pack`: it runs `prepare`, which would rebuild what the other tests are using.
  const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  execFileSync('cp', ['-r', ...manifest.files, 'package.json', home], { cwd: ROOT });
  for (const name of [...Object.keys(manifest.dependencies), '@types/node']) {
    mkdirSync(dirname(join(folder.folder, 'node_modules', name)), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), join(folder.folder, 'node_modules', name));
  }

  const demo = [
    join(home, 'bin/busload.js'),
    'demo',
    '--users',
    '1',
    '--think-scale',
    '0',
    '--allow-saturation',
    '--json',
  ];
  const { code, stdout, output } = await folder.start(demo, { node: true }).ended;
  expect(code, output).toBe(0);
  expect(JSON.parse(stdout).visits.passed).toBe(1);
  expect(readdirSync(folder.temp)).toEqual([]);

  const tsc = [
    join(ROOT, 'node_modules/typescript/bin/tsc'),
    '--noEmit',
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    'survey.ts',
    'wrong.ts',
  ];
  const checked = await folder.start(tsc, { node: true }).ended;
  expect(checked.stdout.trim().split('\n')).toEqual([
    expect.stringMatching(/^wrong.ts.*'string' is not assignable to type 'number'/),
  ]);
});

test('without a browser nothing is installed unasked, and the error says what to run', async () => {
  const folder = project({ 'j.ts': journeyOf('') });
  const env = { PATH: '', PLAYWRIGHT_BROWSERS_PATH: folder.temp, BUSLOAD_BROWSER: '' };
  for (const args of [['doctor'], ['run', 'j.ts', '--url', 'http://127.0.0.1:1']]) {
    const { code, stderr } = await folder.start(args, { env }).ended;
    expect([code, stderr]).toEqual([2, expect.stringContaining('busload doctor --install')]);
  }
  expect(readdirSync(folder.temp)).toEqual([]);
});
