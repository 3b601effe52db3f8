// busload uses parts of Playwright that are not public. These tests say which of them an upgrade has moved.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.ts';

const INTERNALS = 'runner/playwright-internals';
const BUNDLES = [
  'common/index.js',
  'runner/index.js',
  'matchers/expect.js',
  'util.js',
  'globals.js',
  'transform/babelBundle.js',
]
  .map((file) => `playwright/lib/${file}`)
  .concat('playwright-core/lib/coreBundle.js');

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const sourcesIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.ts'))
    .map((name) => `${folder}/${name}`);
const found = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]!);
/** The members of an interface, at any depth. */
const membersOf = (path: string, name: string) =>
  found(new RegExp(`interface ${name}\\b[^]*?\\n\\}`).exec(read(path))![0], /^ +(\w+)\??[(<:]/gm);

test('every name that busload takes from Playwright is still there', () => {
  const words = new Set(BUNDLES.flatMap((file) => read(`node_modules/${file}`).match(/\w{3,}/g)!));
  const code = sourcesIn(INTERNALS).map(read).join('\n');
  const objects = `${INTERNALS}/server/objects.ts`;
  const names = [
    ...found(code, /\b(_[a-z]\w+)/g),
    ...found(code, /wrap(?:<.*>)?\(\s*[\w.]+,\s*'(\w+)'/g),
    ...found(read(objects), /interface (\w+)/g).flatMap((name) => membersOf(objects, name)),
    ...['ResolvedProject', 'ResolvedConfig', 'Common'].flatMap((name) =>
      membersOf(`${INTERNALS}/loader.ts`, name),
    ),
    ...['ContextListener', 'ExpectHost', 'SelectorTools'].flatMap((name) =>
      membersOf(`${INTERNALS}/test-runner.ts`, name),
    ),
    ...membersOf(`${INTERNALS}/set-up/main.ts`, 'Runner'),
  ];
  expect(names.length).toBeGreaterThan(100);
  expect(
    [...new Set(names)].filter(
      (name) => !words.has(name) && !/^(is[A-Z]|waitsAfter|counts|extension)/.test(name),
    ),
    'Playwright no longer has',
  ).toEqual([]);
});

test('every file of Playwright that busload loads is still there', () => {
  const files = found(sourcesIn(INTERNALS).map(read).join('\n'), /requireInternal<[^]*?>\(\s*'([\w/.]+)'/g);
  expect(files.length).toBeGreaterThan(3);
  expect(files.filter((file) => !existsSync(join(ROOT, 'node_modules/playwright/lib', file)))).toEqual([]);
});

test('no other folder reaches into Playwright', () => {
  const reaches =
    /playwright(-core)?\/lib\/|requireInternal|\._(channel|connection|instrumentation|object|options)\b/;
  expect(
    sourcesIn('runner').filter((path) => !path.startsWith(INTERNALS) && reaches.test(read(path))),
  ).toEqual([]);
});
