import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { checkMachine, checkNode, type Facts } from '../../runner/cli/doctor/checks.ts';
import { journeyOf } from '../support/cli.ts';
import { protocolOf } from '../support/live.ts';
import { fixture, project, site } from '../support/scratch.ts';
import { onePage } from '../support/surveys.ts';

const ddpJourneyOf = (body: string) => `import { ddpJourney } from 'busload';
export default ddpJourney('caller', async ({ ddp, step, think, random, visit, data }) => {
${body}
});`;

test('what init writes completes a survey, try tells each step with its calls, and nothing is overwritten', async () => {
  const app = await fixture('--delay', 'answers.save=300');
  const folder = project();
  expect((await folder.cli('init', app.url)).stdout).toMatch(
    /speaks Meteor's DDP\.\nWrote journeys\/survey.ts\nWrote busload.config.ts/,
  );
  const { code, stdout, stderr } = await folder.cli('try', '--think-scale', '0', '--json');
  expect(code, stderr).toBe(0);
  expect(stderr).toMatch(/✓ Next \(page 2\) +\d+ ms\n +method answers.save +\d+ ms\n/);
  const [{ steps }] = JSON.parse(stdout).visits;
  expect(steps.map(({ name }) => name)).toEqual([
    'open',
    'Start survey (page 1)',
    'Next (page 2)',
    'Next (page 3)',
    'Next (page 4)',
    'Submit (page 5)',
  ]);
  expect(steps[2].response).toBeGreaterThanOrEqual(300);
  expect(await app.stats()).toMatchObject({ started: 1, completed: 1 });
  expect(folder.has('busload-runs')).toBe(false);

  folder.write({ 'journeys/survey.ts': 'mine' });
  const config = folder.read('busload.config.ts');
  const again = await folder.cli('init', 'http://127.0.0.1:1', '--kind', 'survey', '--json');
  expect(JSON.parse(again.stdout).written).toEqual([]);
  expect([folder.read('journeys/survey.ts'), folder.read('busload.config.ts')]).toEqual(['mine', config]);
});

test('init keeps an odd URL as text, in a config that runs', async () => {
  const app = await site({ "/it's": '<h1>Hello</h1>' });
  const folder = project();
  await folder.cli('init', `${app.url}/it's`, '--kind', 'page');
  const { summary, output } = await folder.run(
    '--users',
    '1',
    '--visits',
    '1',
    '--think-scale',
    '0',
    '--threshold',
    'step: count==1',
  );
  expect(summary.visits.passed, output).toBe(1);
  expect((await folder.cli('init', 'localhost:3000')).code).toBe(2);
});

test("init submits nothing, keeps the URL's query, and gives each visit its own label", async () => {
  const opened: string[] = [];
  const form =
    '<form method="post" action="/done"><label>Town <input name="town"></label><button>Next</button></form>';
  const app = await site({
    '/room': ({ url = '' }, response) => {
      opened.push(url);
      response.writeHead(200, { 'Content-Type': 'text/html' }).end(form);
    },
    '/done': 'Thank you',
  });
  const folder = project();
  const { stdout } = await folder.cli('init', `${app.url}/room?participant_label=Ada&cost=$\{1}\``);
  expect(stdout).toMatch(/uses forms only[^]*its own participant_label/);
  expect(app.requests.join()).not.toMatch(/done/);
  const { summary, output } = await folder.run('--users', '2', '--visits', '2', '--think-scale', '0');
  expect(summary.visits.passed, output).toBe(2);
  const own = expect.stringMatching(/^\/room\?participant_label=busload\w+&cost=\$\{1\}`$/);
  expect([...new Set(opened)]).toEqual([own, own, own]);
});

test('a visit that fails shows its line, a screenshot, a trace and the last messages', async () => {
  const app = await fixture('--fail', 'responses.start=1');
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/');
      await step('start', async () => {
        await page.getByRole('button', { name: 'Start survey' }).click();
        await page.getByRole('alert').filter({ hasText: /./ }).waitFor();
        expect('stuck').toBe('started');
      });`),
  });
  const { code, stdout } = await folder.cli('try', 'j.ts', '--url', app.url, '--trace', '--screenshots');
  expect(code, stdout).toBe(1);
  expect(stdout).toMatch(/✗ start[^]* +method responses.start .* failed/);
  expect(stdout).toMatch(/j.ts:7\n +expect\('stuck'\)/);
  expect(stdout).toMatch(/← .*"planted"/);
  for (const pattern of [/screenshot (\S+)/, /show-trace (\S+)/])
    expect(existsSync(resolve(folder.folder, pattern.exec(stdout)![1]!))).toBe(true);
});

test('a visit is replayed with its choices, think times and row, and not from a file that has changed', async () => {
  const app = await site({ '/': onePage('', '<label>Mail <input type="email"></label>') });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/');
      const answers = (await person.answer({ think: 0 })).map(({ answer }) => answer).join();
      await think(0, 10_000);
      console.log('made', visit.id, visit.user, data.name, answers + random.float());`),
    'people.csv': 'name\nAda\nBo\nCy\n',
  });
  const run = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--users',
    '1',
    '--visits',
    '3',
    '--data',
    'people.csv',
    '--think-scale',
    '0.02',
  );
  const replay = await folder.cli('try', '--from', run.out, '--visit', '3', '--out', 'again');
  const made = (output: string) => /made 3 \d \w+ (Red|Blue),visitor\S+/.exec(output)![0];
  expect(made(replay.output)).toBe(made(run.output));
  // Think times follow from these and the visit's id.
  const { seed, think, thinkScale } = JSON.parse(folder.read(`${run.out}/run.json`)).plan;
  expect(JSON.parse(folder.read('again/run.json')).plan).toMatchObject({ seed, think, thinkScale });

  expect((await folder.cli('try', '--from', run.out, '--visit', '9')).stderr).toContain('visits from 1 to 3');
  folder.write({ 'people.csv': 'name\nAda\nBo\nDi\n' });
  expect((await folder.cli('try', '--from', run.out, '--visit', '3')).stderr).toContain(
    'not the data file that the run had',
  );
});

test('--watch outlives a broken file, and tries again when a helper is saved', async () => {
  const app = await fixture();
  const folder = project({
    'j.ts': `import { name } from './lib/name.ts';\n${ddpJourneyOf(`await step(name, () => ddp.subscribe('questions'));`)}`,
    'lib/name.ts': 'export const name = ;',
  });
  const watching = folder.start(['try', 'j.ts', '--url', app.url, '--watch']);
  await watching.printed(/error[^]*Waiting for a file/);
  folder.write({ 'lib/name.ts': "export const name = 'mended';" });
  await watching.printed(/✓ mended.*\n +subscription questions[^]*Waiting for a file/);
  watching.child.kill('SIGINT');
  expect((await watching.ended).code).toBe(130);
});

test('doctor gives a fix for each shortage, and fails only on what stops a run', async () => {
  const plenty: Facts = {
    platform: 'linux',
    node: '',
    openFiles: 65_536,
    localPorts: 28_000,
    isDashboardPortFree: true,
    sharedMemory: 8e9,
    cores: 4,
    freeMemory: 8e9,
  };
  const fixes = (facts: Partial<Facts>) =>
    checkMachine({ ...plenty, ...facts })
      .flatMap(({ fix }) => fix ?? [])
      .join();
  expect(fixes({})).toBe('');
  expect(fixes({ openFiles: 1024 })).toContain('nofile');
  expect(fixes({ localPorts: 1000 })).toContain('ip_local_port_range');
  expect(fixes({ sharedMemory: 64e6 })).toContain('--shm-size');
  expect(fixes({ cores: 1 })).toContain('--cpus');
  expect(['18.20.0', '20.18.9', '20.19.0', '22.0.0'].map((version) => checkNode(version).status)).toEqual([
    'error',
    'error',
    'ok',
    'ok',
  ]);

  // Node tells its version as a browser would, and is none.
  const { code, stdout } = await project().cli('doctor', '--json', '--browser', process.execPath);
  const { ok, checks } = JSON.parse(stdout);
  expect([code, ok]).toEqual([2, false]);
  expect(checks.filter(({ status }) => status === 'error')).toMatchObject([{ name: 'browser' }]);
});

test('a journey file sees the variables that the config sets, also in the worker that starts first', async () => {
  const app = await site();
  const folder = project({
    'busload.config.ts': `process.env.GREETING = 'from the config';\nexport default {};`,
    'j.ts': `console.log('loaded', process.env.GREETING);\n${protocolOf(`await http.get('/');`)}`,
  });
  const { code, output } = await folder.run('j.ts', '--url', app.url, '--users', '1', '--visits', '1');
  expect(code, output).toBe(0);
  expect(output.match(/loaded .*/g)).toEqual(['loaded from the config']);
});
