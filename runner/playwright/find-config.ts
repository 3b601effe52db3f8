import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

const CONFIG_NAMES = ['ts', 'js', 'mts', 'mjs', 'cts', 'cjs'].map((ending) => `playwright.config.${ending}`);

/** The nearest playwright.config above the spec, or else the one in the working folder. */
export function findConfig(spec: string): string | undefined {
  const folders = [dirname(spec)];
  while (dirname(folders.at(-1) as string) !== folders.at(-1))
    folders.push(dirname(folders.at(-1) as string));
  return [...folders, process.cwd()]
    .flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name)))
    .find(existsSync);
}
