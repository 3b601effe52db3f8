import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parseThreshold, splitThreshold } from '../../runner/gate/parse.ts';
import { ROOT } from '../support/cli.ts';
import { anchorsOf, commandLines, PAGES } from '../support/docs.ts';
import { project } from '../support/scratch.ts';
import { typeErrors } from '../support/type-check.ts';

const EXAMPLES = PAGES.flatMap(({ path, blocks }) =>
  blocks
    .filter(({ language }) => /^(ts|js|typescript|javascript)$/.test(language))
    .map(({ code, line, file, language }, index, all) => {
      const isFirstOfItsName = all.findIndex((other) => other.file === file) === index;
      const name = file && isFirstOfItsName ? file : `line-${line}.${language.startsWith('t') ? 'ts' : 'js'}`;
      return { code, place: `${path}:${line}`, file: join(path.replace('.md', ''), name) };
    }),
);

function sourceText(...folders: string[]): string {
  return folders
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((name) => join(ROOT, folder, name)),
    )
    .filter((path) => /\.(tsx?|js|sh)$/.test(path))
    .map((path) => readFileSync(path, 'utf8'))
    .join('\n');
}

function problemOf(check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    return [String(error)];
  }
}

test('every example type-checks', () => {
  const wrong = {
    file: 'wrong.ts',
    place: 'planted',
    code: `import { journey } from 'busload'; journey('x', ({ person }) => person.anwser());`,
  };
  const all = [...EXAMPLES, wrong];
  const { folder } = project({
    'package.json': '{ "type": "module" }',
    ...Object.fromEntries(all.map(({ file, code }) => [file, code])),
  });
  const problems = typeErrors(
    folder,
    all.map(({ file }) => file),
    {
      checkJs: true,
      allowJs: true,
      moduleDetection: 'force',
      paths: {
        busload: [join(ROOT, 'dist/runner/index.d.ts')],
        'busload/*': [join(ROOT, 'dist/runner/*.d.ts')],
        '*': [join(ROOT, 'node_modules/*')],
      },
    },
  )
    .filter(({ file, message }) => !(file.endsWith('.js') && /implicitly has an 'any' type/.test(message)))
    .map(({ file, message }) => `${all.find((one) => one.file === file)?.place ?? file}: ${message}`);
  expect(problems).toEqual([expect.stringMatching(/^planted: .*'anwser' does not exist/)]);
});

test("every command's help has an example, and every command line uses commands, flags and thresholds that exist", async () => {
  const folder = project();
  const names = [
    ...(await folder.cli('--help')).stdout
      .split(/^(?:Commands|Example):/m)[1]!
      .matchAll(/^ {2}(?!help)(\w+)/gm),
  ].map(([, name]) => name!);
  expect(names).toEqual(expect.arrayContaining(['run', 'try', 'init']));
  const helps = new Map(
    await Promise.all(names.map(async (name) => [name, (await folder.cli(name, '--help')).stdout] as const)),
  );
  const examplesOf = (help: string) => commandLines(help.split(/^Examples?:/m)[1] ?? '');
  expect(names.filter((name) => !examplesOf(helps.get(name)!).some(([command]) => command === name))).toEqual(
    [],
  );

  const lines = [
    ...[...helps].flatMap(([name, help]) =>
      examplesOf(help).map((words) => ({ place: `${name} --help`, words })),
    ),
    ...PAGES.flatMap(({ path, blocks, prose }) =>
      [
        ...blocks
          .filter(({ language }) => /^(sh|bash|ya?ml|dockerfile)$/.test(language))
          .map(({ code }) => code),
        ...[...prose.matchAll(/`((?:npx )?busload [^`]+)`/g)].map(([, code]) => code!.replace('\n', ' ')),
      ].flatMap((shell) => commandLines(shell).map((words) => ({ place: path, words }))),
    ),
  ];
  expect(lines.length).toBeGreaterThan(30);
  const problems = lines.flatMap(({ place, words: [command = '', ...words] }) => {
    const help = helps.get(command);
    if (help === undefined)
      return /^--(help|version)$/.test(command) ? [] : `${place}: there is no command ${command}`;
    const flags = [...help.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
    return words
      .flatMap((word, index) => [
        ...(word.startsWith('--') && !flags.includes(word.split('=')[0]) ? [`there is no flag ${word}`] : []),
        ...(words[index - 1] === '--threshold'
          ? problemOf(() => parseThreshold(...splitThreshold(word)))
          : []),
      ])
      .map((problem) => `${place}: busload ${command}: ${problem}`);
  });
  expect(problems).toEqual([]);
});

test('every link leads to a file, and to a heading that it has', () => {
  const broken = PAGES.flatMap(({ path, prose }) =>
    [...prose.replace(/`[^`\n]*`/g, '').matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(
      ([link, file, anchor]) => {
        const target = file ? join(dirname(path), file) : path;
        const page = PAGES.find((one) => one.path === target);
        const isThere =
          anchor === undefined
            ? existsSync(join(ROOT, target))
            : page && anchorsOf(page.prose).includes(anchor);
        return isThere ? [] : `${path}: ${link}`;
      },
    ),
  );
  expect(broken).toEqual([]);
});

test('every page that the code names is there', () => {
  const named = sourceText('runner', 'dashboard', 'fixtures', 'tests/bench', 'tests/unit').match(
    /\bdocs\/[\w/-]+\.md/g,
  )!;
  expect(named.length).toBeGreaterThan(10);
  expect(named.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test('every message that the troubleshooting page lists is one that busload gives', () => {
  const { prose } = PAGES.find(({ path }) => path === 'docs/troubleshooting.md')!;
  const messages = [...prose.matchAll(/^\| (`.*?) +\|/gm)].flatMap(([, cell]) =>
    cell!.slice(1, -1).split('`, `'),
  );
  expect(messages.length).toBeGreaterThan(30);
  const source = sourceText('runner');
  expect(messages.filter((message) => !source.includes(message))).toEqual([]);
});
