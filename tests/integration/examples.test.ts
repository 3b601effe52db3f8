// Follows each page of the manual as a reader would: saves its files, and runs its commands in a shell, in their order.
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { configText } from '../../runner/cli/init/templates.ts';
import { findProgram } from '../../scripts/test-servers.js';
import { journeyOf, ROOT, type Project } from '../support/cli.ts';
import { PAGES } from '../support/docs.ts';
import { hasNats } from '../support/nats.ts';
import { project } from '../support/scratch.ts';
import { freePort } from '../support/servers.ts';

const APP = 'node node_modules/busload/dist/fixtures/survey/server/main.js';
const KEEPS_RUNNING = /\s+# leave this running$/;
const PORTS = ['3000', '4000', '4222', '4848', '9229'];

/** The examples are meant for minutes on an idle machine. These make them take seconds, and hold on a busy one. */
const SMALLER: [RegExp, string][] = [
  // The burst of 30 must fill a group of three, and that of 200 is only planned.
  [/(?<=--burst |burst: |--users |--max-users |--repeat )(?!(30|200)\b)\d+/g, '2'],
  [/--burst 30/g, '--burst 3'],
  [/--browsers \d+/g, '--browsers 1'],
  [/users: \[.*?]/g, 'users: [2]'],
  [/(?<=--duration |--max-duration |--ramp |duration: ')\d+[sm]/g, '1s'],
  [/--warmup \w+/g, '--warmup 0s'],
  [/@\d+s\+\d+s/g, '@600ms+100ms'],
  [/@\d+s/g, '@300ms'],
  [/--think-between \S+/g, '--think-between 10ms'],
  [/(?<=p\(95\)<|max<)\w+/g, '10m'],
];
const QUICK = '--think-scale 0 --allow-saturation';
const ADDED_FLAGS: [RegExp, string][] = [
  [/busload (run|sweep|capacity)|load-gate/, QUICK],
  [/busload record/, '--think-scale 0 --visits 2'],
  [/busload sweep/, '--repeat 1'],
  [/busload capacity/, `--users 2 --duration 1s --threshold 'visit.failed: rate<0.01'`],
  [/busload dashboard/, '--dashboard 4000'],
  [/load-gate/, '--users 2 --duration 1s --max-duration 1s --warmup 0s'],
  [/--against|--baseline|load-gate/, '--tolerance 100000% --inconclusive pass'],
  [/--disrupt/, '--timeout 3s'],
  [/^nats-server/, '--store_dir t'],
];
/** What shows that a command has done its work, beside its exit code. */
const PRINTS: [RegExp, RegExp][] = [
  [/--stored/, /^visits +2 +0 +0$/m],
  [/--disrupt/, /disconnect[^]*offline/i],
  [/--browsers/, /goes as replays/],
  [/busload capacity/, /Holds at least 2 users/],
];

const BROWSER_JOURNEY = journeyOf(
  `await step('open', () => page.goto('/'));
  await page.getByRole('button', { name: 'Start survey' }).click();
  await page.getByText('Page 1 of 3').waitFor();`,
  'survey',
);
const PROTOCOL_JOURNEY = `import { protocolJourney } from 'busload';
export default protocolJourney('survey', async ({ ddp, step }) => {
  const id = await step('open', () => ddp.call('responses.start'));
  await step('submit', () => ddp.call('responses.submit', id));
});`;

/** Most pages begin in the folder that the first hour left. Its journey is the reader's own, so the cheapest will do. */
function startingFiles(path: string): Record<string, string> {
  if (/README|first-hour/.test(path)) return {};
  return {
    'busload.config.ts': configText('http://localhost:3000', 'survey', 'journeys/survey.ts', []),
    'journeys/survey.ts': /will-it-hold|keep-it-so|users/.test(path) ? BROWSER_JOURNEY : PROTOCOL_JOURNEY,
  };
}

function makeRepository(folder: Project): void {
  const start = `node ${join(ROOT, 'dist/fixtures/survey/server/main.js')} --port $PORT`;
  folder.write({
    'package.json': JSON.stringify({ scripts: { start } }),
    '.gitignore': 'node_modules\nt\nbusload-runs\n',
  });
  const git = (words: string) =>
    execFileSync(
      'git',
      `-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false ${words}`.split(' '),
      { cwd: folder.folder },
    );
  ['init --quiet --initial-branch=main', 'add --all', 'commit --quiet --message=Start'].forEach(git);
}

const MANUAL = PAGES.filter(({ path }) => /^(README|docs)/.test(path));

test('every example of the manual is a file, a command, or what a command prints', () => {
  const others = MANUAL.flatMap(({ path, blocks }) =>
    blocks
      .filter(({ language, file }) => !file && !/^(sh|text)$/.test(language))
      .map(({ line }) => `${path}:${line}`),
  );
  expect(others).toEqual([]);
});

for (const { path, blocks } of MANUAL.filter((page) =>
  page.blocks.some(({ language }) => language === 'sh'),
)) {
  test.skipIf(path.endsWith('machines.md') && !hasNats)(`the examples of ${path} run`, async () => {
    const ports = new Map(
      await Promise.all(PORTS.map(async (port) => [port, `${await freePort()}`] as const)),
    );
    const adapt = (text: string) =>
      SMALLER.reduce((so, [pattern, small]) => so.replace(pattern, small), text).replace(
        /\b\d{4}\b/g,
        (port) => ports.get(port) ?? port,
      );
    const folder = project();
    for (const [name, text] of Object.entries(startingFiles(path))) folder.write({ [name]: adapt(text) });
    mkdirSync(join(folder.folder, 'node_modules'));
    symlinkSync(ROOT, join(folder.folder, 'node_modules/busload'));
    if (path.endsWith('keep-it-so.md')) makeRepository(folder);

    const env = {
      PATH: `${process.env.PATH}:${dirname(findProgram('nats-server') ?? process.execPath)}`,
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
    };
    const shell = (line: string) => {
      const flags = ADDED_FLAGS.filter(([pattern]) => pattern.test(line)).map(([, added]) => added);
      const command = adapt([line, ...flags].join(' ')).replace(
        'npx busload',
        'node node_modules/busload/bin/busload.js',
      );
      return folder.start([], { node: true, env, via: ['sh', '-c', `exec ${command}`] });
    };
    const serve = (line: string) => shell(line).printed(/listening on|is ready|waiting for|http:\/\//i);
    await serve(`${APP} --port 3000 --inspect 9229`);

    for (const { language, code, file } of blocks) {
      if (file) folder.write({ [file]: adapt(code) });
      if (language !== 'sh') continue;
      // Installing needs a registry, so the workflow in .github runs those lines.
      for (const line of code.split('\n').filter((one) => one !== '' && !one.startsWith('npm '))) {
        const command = line.replace(KEEPS_RUNNING, '');
        if (command === APP) continue;
        if (command !== line) {
          await serve(command);
          continue;
        }
        const { code: exitCode, output } = await shell(command).ended;
        // Whether a visit survives a disruption, and whether one hits it, depends on the moment.
        expect(command.includes('--disrupt') ? [0, 1, 3] : [0], `${line}\n${output}`).toContain(exitCode);
        for (const [, printed] of PRINTS.filter(([pattern]) => pattern.test(line)))
          expect(output).toMatch(printed);
        if (command.includes(' init '))
          folder.write({ 'busload.config.ts': adapt(folder.read('busload.config.ts')) });
      }
    }
  });
}
