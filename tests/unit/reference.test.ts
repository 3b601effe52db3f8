// The pages of the manual that are made from the code. To write them anew: npx vitest run tests/unit/reference.test.ts --update
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { format, resolveConfig } from 'prettier';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { statisticsOf } from '../../runner/analysis/comparison/tracks.ts';
import { TESTS } from '../../runner/gate/parse.ts';
import { METRICS } from '../../runner/metrics/registry.ts';
import { ROOT } from '../support/cli.ts';

const code = (...words: readonly string[]) => words.map((word) => `\`${word}\``).join(', ');
const capital = (text: string) => text[0]!.toUpperCase() + text.slice(1);
const table = (header: string[], rows: string[][]) =>
  [header, header.map(() => '-'), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`)
    .join('\n');

async function expectPage(name: string, source: string, text: string) {
  const path = join(ROOT, `docs/reference/${name}.md`);
  const page = `<!-- Made from ${source} by: npx vitest run tests/unit/reference.test.ts --update -->\n\n${text}`;
  await expect(
    await format(page, { ...(await resolveConfig(path)), parser: 'markdown' }),
  ).toMatchFileSnapshot(path);
}

async function commands(): Promise<Command[]> {
  const program = readFileSync(join(ROOT, 'runner/cli/program.ts'), 'utf8');
  const names = [.../const COMMANDS = \[([^\]]*)/.exec(program)![1]!.matchAll(/(\w+)Command/g)];
  return Promise.all(
    names.map(async ([creator, name]) => (await import(`../../runner/cli/${name}.ts`))[creator]()),
  );
}

/** Help is plain text, in which Markdown would take these signs for its own. */
const plain = (text: string) => capital(text).replace(/[*<_]/g, '\\$&');

const flagsOf = ({ options }: Command) =>
  options
    .filter(({ hidden }) => !hidden)
    .map(({ long, flags, argChoices, description, helpGroupHeading = '' }) => ({
      long: long!,
      group: helpGroupHeading.replace(':', ''),
      row: [code(argChoices ? flags.replace(/<.*>/, argChoices.join('|')) : flags), plain(description)],
    }));

test('the reference of commands has what their help has', async () => {
  const all = await commands();
  const ofRun = flagsOf(all.find((command) => command.name() === 'run')!);
  const isAsInRun = ({ row }) => ofRun.some((flag) => String(flag.row) === String(row));
  const flagTable = (flags: typeof ofRun) =>
    table(
      ['Flag', 'Meaning'],
      flags.map(({ row }) => row),
    );

  const groups = [...new Set(ofRun.map(({ group }) => group))].map(
    (group) => `${group && `### ${group}`}\n\n${flagTable(ofRun.filter((flag) => flag.group === group))}`,
  );
  const others = all
    .filter((command) => command.name() !== 'run')
    .map((command) => {
      const flags = flagsOf(command);
      const own = flags.filter((flag) => !isAsInRun(flag));
      const shared = flags.filter(isAsInRun).map(({ long }) => long);
      const lacking = ofRun
        .map(({ long }) => long)
        .filter((long) => !flags.some((flag) => flag.long === long));
      const butFor = lacking.length > 0 ? `, but for ${code(...lacking)}` : '';
      const sentence =
        shared.length > lacking.length
          ? `It takes the flags of \`run\`${butFor}.`
          : `As in \`run\`: ${code(...shared)}.`;
      return `## ${command.name()}\n\n${own.length > 0 ? flagTable(own) : ''}\n\n${shared.length > 0 ? sentence : ''}`;
    });

  await expectPage(
    'commands',
    'runner/cli/',
    `# Commands and flags

Each command's \`--help\` prints the same, with examples. A time is written like \`500ms\`, \`30s\`, \`1m30s\` or \`2h\`.
Flags win over [the config](config.md), but those that can be repeated add to it.

${table(
  ['Command', 'What it does'],
  all.map((command) => [
    `[${code(`${command.name()} ${command.usage().replace('[options]', '').trim()}`.trim())}](#${command.name()})`,
    plain(command.description()),
  ]),
)}

## run

${groups.join('\n\n')}

${others.join('\n\n')}
`,
  );
});

/** The declarations of the config's types, by name. */
function declarations(): Map<string, ts.InterfaceDeclaration | ts.TypeAliasDeclaration> {
  const files = readdirSync(join(ROOT, 'runner/config')).filter((name) => name.endsWith('.ts'));
  return new Map(
    [...files.map((name) => `config/${name}`), 'core/plan.ts']
      .flatMap((path) => {
        const text = readFileSync(join(ROOT, 'runner', path), 'utf8');
        return [...ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true).statements];
      })
      .filter((node) => ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node))
      .map((node) => [node.name.text, node]),
  );
}

/** Each section of the page: where its keys stand in a config, and the types that declare them. */
const SECTIONS = {
  'The top level': ['Config'],
  'The top level, or one scenario': ['CrowdConfig'],
  '`scenarios.NAME`': ['ScenarioConfig'],
  '`load`': ['LoadConfig'],
  '`data` and `load.arrivals`': ['TableOptions', 'DataConfig', 'ArrivalsConfig'],
  '`people`': ['PeopleConfig'],
  '`server`': ['ServerConfig'],
  '`timeouts`': ['TimeoutsConfig'],
  '`thresholds.METRIC`': ['ThresholdTest'],
  '`websocket.PATH`': ['SocketRule'],
  '`compare`': ['CompareConfig'],
  '`sweep`': ['SweepConfig'],
  '`broker`': ['BrokerConfig'],
};

test("the reference of the config has every key of its types, each with the type's comment", async () => {
  const types = declarations();
  const membersOf = (node: ts.Node): ts.TypeElement[] =>
    ts.isInterfaceDeclaration(node) || ts.isTypeLiteralNode(node)
      ? [...node.members]
      : node.getChildren().flatMap(membersOf);
  const rowsOf = (name: string) =>
    membersOf(types.get(name)!).map((member) => [
      code(member.name!.getText()),
      ts.getTextOfJSDocComment(ts.getJSDocCommentsAndTags(member)[0]?.comment)?.replace(/\s+/g, ' ') ?? '',
    ]);
  const listed = Object.values(SECTIONS).flat();
  expect(listed.flatMap(rowsOf).filter(([, comment]) => comment === '')).toEqual([]);
  const named = listed.flatMap((name) =>
    types
      .get(name)!
      .getText()
      .replace(/\/\*[^]*?\*\//g, '')
      .match(/\w+/g)!,
  );
  const unlisted = named.filter(
    (name) => types.get(name)?.kind === ts.SyntaxKind.InterfaceDeclaration && !listed.includes(name),
  );
  // What `beforeCell` returns is no key of a config.
  expect(new Set(unlisted)).toEqual(new Set(['Deployment']));

  const sections = Object.entries(SECTIONS).map(
    ([title, names]) => `## ${title}\n\n${table(['Key', 'Meaning'], names.flatMap(rowsOf))}`,
  );
  await expectPage(
    'config',
    'runner/config/types.ts',
    `# Config keys

busload reads \`busload.config.ts\` (or \`.js\`, \`.mjs\`, \`.cjs\`) from the working folder. Paths in it are relative to it.
A time is a text such as \`'1m30s'\`, or a number of ms. A pause may also be \`[min, max]\` or \`{ median, p95 }\`.
With \`defineConfig\`, as in [this example](load.md), your editor shows each key's type.

${sections.join('\n\n')}
`,
  );
});

test('the reference of metrics lists what the registry declares', async () => {
  const rows = METRICS.map(({ name, type, description, thresholdTags, exported, compared }) => [
    code(name),
    type,
    description,
    thresholdTags ? code(...thresholdTags) || 'no tags' : '',
    exported ? 'yes' : '',
    compared ? code(...statisticsOf(compared)) : '',
  ]);
  await expectPage(
    'metrics',
    'runner/metrics/registry.ts',
    `# Metrics

Look here for the name to use in a [threshold](verdict.md#thresholds), in [CSV or Prometheus](results.md#csv-and-prometheus), or in
[a comparison](comparing.md). An empty cell means that the metric cannot be used there. [Results](results.md) explains how they are measured.

${table(['Metric', 'Type', 'What it measures', 'Threshold tags', 'Exported', 'Compared'], rows)}

A metric's type decides which tests a threshold can put to it:

${table(
  ['Type', 'Tests'],
  Object.entries(TESTS).map(([type, tests]) => [type, code(...tests)]),
)}
`,
  );
});
