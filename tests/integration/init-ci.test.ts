// `init --ci` in scratch git repositories, and the script that it writes.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT, type Project } from '../support/cli.ts';
import { project } from '../support/scratch.ts';

/** It answers only at the config's path, and notes what each build was given. */
const server = (delayMs: number) => `const { BUILD, PORT, DATABASE_URL, NOTES } = process.env;
require('fs').appendFileSync(NOTES, JSON.stringify({ BUILD, DATABASE_URL, pid: process.pid }) + '\\n');
require('http').createServer((request, response) => {
  response.statusCode = request.url === '/study?x=1' ? 200 : 404;
  setTimeout(() => response.end(), ${delayMs});
}).listen(PORT);`;

const APP = {
  '.gitignore': 'node_modules\nt\n',
  'package.json': '{ "scripts": { "start": "node server.js" } }',
  'server.js': server(200),
  'visit.ts': `import { protocolJourney } from 'busload';
export default protocolJourney('visit', async ({ http, step }) => { await step('open', () => http.get('')); });`,
  'busload.config.ts': `export default {
  url: 'http://localhost:1/study?x=1', server: { command: 'exit 1' }, baseline: 'none.json', probes: { db: 'port:1' },
  audit: { rows() { throw new Error('another server'); } }, stored: 'exit 1',
  disruptions: [{ at: '1s', command: 'exit 1' }],
  thresholds: { 'cpu{probe:db}': 'avg<1', recovery: 'max<30s', 'audit.lost{name:rows}': 'count<1' }, load: { burst: 5, visits: 5 }, scenarios: { visit: { journey: 'visit.ts' } },
};`,
};
const BRANCH = 'a$(touch${IFS}x);"b';
const DATABASES = { OLD_DATABASE_URL: 'one', NEW_DATABASE_URL: 'two' };
const SHORT = [
  '--users',
  '10',
  '--duration',
  '3s',
  '--warmup',
  '0s',
  '--only',
  'step: med',
  '--allow-saturation',
];

function git({ folder }: Project, ...args: string[]): string {
  const identity = ['-c', 'user.name=t', '-c', 'user.email=t@example.com', '-c', 'commit.gpgsign=false'];
  return execFileSync('git', [...identity, ...args], { cwd: folder, encoding: 'utf8' });
}

function repository(files: Record<string, string>): Project {
  const made = project(files);
  git(made, 'init', '--quiet', `--initial-branch=${BRANCH}`);
  mkdirSync(join(made.folder, 'node_modules'));
  symlinkSync(ROOT, join(made.folder, 'node_modules/busload'));
  git(made, 'add', '--all');
  git(made, 'commit', '--quiet', '--message', 'Start');
  return made;
}

function gate({ folder, temp }: Project, env: Record<string, string>, ...args: string[]) {
  const { PATH, HOME } = process.env;
  const child = spawn(join(folder, 'ci/load-gate.sh'), [BRANCH, ...args], {
    env: {
      PATH,
      HOME,
      TMPDIR: temp,
      NOTES: join(temp, 'notes'),
      npm_config_audit: 'false',
      npm_config_update_notifier: 'false',
      ...env,
    },
  });
  onTestFinished(() => void child.kill());
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[code], ...streams]) => ({ code, output: streams.join('') })) };
}

function notesOf(made: Project) {
  const lines = made.has('t/notes') ? made.read('t/notes').trim().split('\n') : [];
  return lines.map((line) => JSON.parse(line));
}

async function expectNothingLeft(made: Project) {
  const running = () =>
    execFileSync('ps', ['-A', '-o', 'pid=,stat='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => !line.includes('Z') && notesOf(made).some(({ pid }) => pid === parseInt(line)));
  await expect.poll(running).toEqual([]);
  expect(
    [...readdirSync(made.temp), ...readdirSync(made.folder)].filter((name) => /load-gate|^x$/.test(name)),
  ).toEqual([]);
}

test("a Node app's gate fails a slower change and passes a faster one, whatever server the config names", async () => {
  const made = repository(APP);
  const { stdout } = await made.cli('init', '--ci', 'github', '--json');
  expect(JSON.parse(stdout)).toEqual({
    app: 'node',
    written: ['.github/workflows/load-gate.yml', 'ci/load-gate.sh'],
    kept: [],
  });
  expect(await gate(made, { ...DATABASES, NEW_DATABASE_URL: 'one' }).ended).toEqual({
    code: 2,
    output: expect.stringContaining('Each build needs a database of its own'),
  });
  expect(await gate(made, { ...DATABASES, REDIS_URL: 'shared' }).ended).toEqual({
    code: 2,
    output: expect.stringContaining('REDIS_URL is set, so both builds would share'),
  });

  made.write({ 'server.js': server(600) });
  const slower = await gate(made, DATABASES, ...SHORT).ended;
  expect(slower.code, slower.output).toBe(1);
  expect(made.summary('busload-runs/gate').comparison?.verdict).toBe('regressed');
  expect(notesOf(made)).toMatchObject([
    { BUILD: 'old', DATABASE_URL: 'one' },
    { BUILD: 'new', DATABASE_URL: 'two' },
  ]);

  made.write({ 'server.js': server(50) });
  const faster = await gate(made, DATABASES, ...SHORT).ended;
  expect(faster.code, faster.output).toBe(0);
  expect(made.has('busload-runs/gate/junit.xml')).toBe(true);
  expect(git(made, 'diff', '--cached', '--name-only')).toBe('');
  await expectNothingLeft(made);
});

test("an unknown app's gate gives no verdict until both builds serve their own ports", async () => {
  const made = repository({ ...APP, 'package.json': '{}', '.gitlab-ci.yml': 'stages: [build]\n' });
  const { output } = await made.cli('init', '--ci', 'gitlab');
  expect(output).toMatch(/include:\n +- local: \.gitlab\/load-gate\.yml\n.*no stage "test"/);
  expect(made.read('.gitlab-ci.yml')).toBe('stages: [build]\n');
  const refusal = (words: RegExp) => ({ code: 2, output: expect.stringMatching(words) });
  expect(await gate(made, DATABASES).ended).toEqual(refusal(/Fill in start_app/));

  const script = made.read('ci/load-gate.sh').replace('  NOT_FILLED_IN', '  eval "$START"');
  made.write({ 'ci/load-gate.sh': script });
  expect((await made.cli('init', '--ci', 'gitlab')).output).toContain('Kept  ci/load-gate.sh');
  expect(made.read('ci/load-gate.sh')).toBe(script);

  const start = (START: string) => gate(made, { ...DATABASES, START });
  expect(await start('[ $BUILD = old ] || { echo no luck; exit 1; }; node server.js').ended).toEqual(
    refusal(/\| no luck\n.*The new build ended before it answered/),
  );
  await expectNothingLeft(made);

  const waiting = start(
    `echo "{ \\"pid\\": $(sh -c 'echo $PPID'), \\"port\\": $PORT }" >> $NOTES; exec sleep 100`,
  );
  await expect.poll(() => notesOf(made).at(-1).port, { timeout: 60_000 }).toBeDefined();
  const other = spawn(process.execPath, [
    '-e',
    `require('http').createServer((_, r) => r.end()).listen(${notesOf(made).at(-1).port})`,
  ]);
  onTestFinished(() => void other.kill());
  expect(await waiting.ended).toEqual(refusal(/another server answers there/));
  expect([other.exitCode, other.signalCode]).toEqual([null, null]);

  const stopped = start('[ $BUILD = old ] || { touch $NOTES.new; sleep 100; }; node server.js');
  await expect.poll(() => made.has('t/notes.new'), { timeout: 60_000 }).toBe(true);
  stopped.child.kill();
  expect((await stopped.ended).code).toBe(143);
  await expectNothingLeft(made);
});

test("for an app in a subfolder, the workflow goes to the repository's root", () => {
  const made = repository({ 'my app/.meteor/release': '\ufeffMETEOR@3.3\r\n' });
  const command = [join(ROOT, 'bin/busload.js'), 'init', '--ci', 'github'];
  const output = execFileSync(process.execPath, command, {
    cwd: join(made.folder, 'my app'),
    encoding: 'utf8',
  });
  expect(output).toContain('write a config and a journey: npx busload init URL');
  expect(made.read('my app/ci/load-gate.sh')).toContain("\napp='my app'\n");
  const workflow = made.read('.github/workflows/load-gate-my-app.yml');
  expect(workflow).toContain('working-directory: my app\n');
  const [url] = /"https:\/\/install\.meteor\.com.*"/.exec(workflow)!;
  expect(
    execFileSync('bash', ['-c', `echo ${url}`], { cwd: join(made.folder, 'my app'), encoding: 'utf8' }),
  ).toBe('https://install.meteor.com/?release=3.3\n');
});
