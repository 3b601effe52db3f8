import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { journeyOf } from '../support/cli.ts';
import { digestOf } from '../support/notes.ts';
import { fixtureSurvey } from '../support/recorded.ts';
import { fixture, project, site } from '../support/scratch.ts';

/** A page that makes the calls in `state.methods`. Each visit's ticket is good once. */
async function smallApp() {
  const state = { methods: ['vote'], tickets: [] as string[] };
  const app = await site({
    '/': (_, response) => {
      response.writeHead(200, { 'Content-Type': 'text/html' }).end(`<script>
        const methods = ${JSON.stringify(state.methods)};
        const socket = new WebSocket('ws://' + location.host + '/websocket');
        const send = (message) => socket.send(JSON.stringify(message));
        socket.onopen = () => send({ msg: 'connect', version: '1' });
        socket.onmessage = ({ data }) => {
          if (JSON.parse(data).msg === 'result') return;
          const method = methods.shift();
          if (method) send({ msg: 'method', id: String(methods.length), method, params: [location.search.slice(8)] });
          else document.body.append('Thanks');
        };
      </script><body>`);
    },
  });
  new WebSocketServer({ server: app.server }).on('connection', (socket) => {
    const send = (message: object) => socket.send(JSON.stringify(message));
    socket.on('message', (data) => {
      const { msg, id, method, params } = JSON.parse(String(data));
      if (msg === 'connect') return send({ msg: 'connected', session: String(Math.random()).slice(2, 10) });
      if (method === 'vote') state.tickets.push(params[0]);
      send({ msg: 'result', id });
      send({ msg: 'updated', methods: [id] });
    });
  });
  return { url: app.url, state };
}

const VOTE = {
  'vote.ts': journeyOf(
    `await step('vote', async () => {
      await page.goto('/?ticket=' + data.ticket);
      await page.getByText('Thanks').waitFor();
    });`,
    'vote',
  ),
  'tickets.csv': ['ticket', ...Array.from({ length: 60 }, (_, index) => `ticket-${100 + index}`)].join('\n'),
};

test('a replay leaves as often as the journey says, and not as often as its few recorded visits did', async () => {
  const { url } = await smallApp();
  const folder = project({
    'leaver.ts': journeyOf(`const vote = async () => {
        await page.goto('/');
        await page.getByText('Thanks').waitFor();
      };
      await step('first', vote);
      await person.leave(0.43);
      await step('second', vote);`),
  });
  const flags = ['--url', url, '--output', 'replay.ts', '--visits', '4', '--seed', '1'];
  const { code, output } = await folder.cli('record', 'leaver.ts', ...flags);
  expect(code, output).toBe(0);
  expect(folder.read('replay.ts')).toMatch(/0\.43\b[^]*person\.leave\(\)|person\.leave\(0\.43\)/);
});

test('a recorded survey, with its sign-in, replays unedited as many different people', async () => {
  const app = await fixture();
  const folder = project({
    'survey.ts': fixtureSurvey({ query: '&transport=xhr' })
      .replace('data.password', "'open sesame'")
      .replace('data.name', '`guest-${visit.id}`')
      .replace("button('Sign in').click", "button('Create account').click"),
  });
  const flags = ['--url', app.url, '--output', 'out/replay.ts', '--think-scale', '0', '--json'];
  const recorded = await folder.cli('record', 'survey.ts', '--visits', '3', ...flags);
  expect(recorded.code, recorded.output).toBe(0);
  expect(JSON.parse(recorded.stdout).recording).toMatchObject({
    visits: 3,
    environment: ['SURVEY_PASSWORD'],
  });
  const source = folder.read('out/replay.ts');
  for (const secret of ['sesame', digestOf('open sesame').digest])
    expect(source + recorded.output).not.toContain(secret);
  expect(source).toContain(`await think('200ms', '400ms');`);
  expect(source).toContain(`transport: 'xhr'`);
  expect(source).not.toContain('varies');
  const before = await app.stats();
  expect(before.completed, 'three browsers, and three replays that prove the file').toBe(6);

  const run = ['run', 'out/replay.ts', '--url', app.url, '--think-scale', '0', '--users', '5'];
  const unset = await folder.cli(...run);
  expect([unset.code, unset.stderr]).toEqual([2, expect.stringContaining('Set SURVEY_PASSWORD')]);
  // The recording's own visits were numbered from 11.
  const replayed = await folder.start([...run, '--visits', '10'], { env: { SURVEY_PASSWORD: 'open sesame' } })
    .ended;
  expect(replayed.code, replayed.output).toBe(0);
  const after = await app.stats();
  const scaled = (counts: Record<string, number>) =>
    Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, (count / 6) * 16]));
  expect(after).toMatchObject({
    completed: 16,
    methods: scaled(before.methods),
    subscriptions: scaled(before.subscriptions),
  });
  expect(Object.keys(after.methods)).toContain('comments.sign');
  const { surveys } = await app.log();
  expect(new Set(surveys.map(({ answers }) => JSON.stringify(answers))).size).toBeGreaterThan(10);
  expect(new Set(surveys.map(({ comment }) => comment)).size).toBeGreaterThan(10);
});

test('--verify passes a true copy and fails once the app has moved on, and an edited file is left alone', async () => {
  const { url, state } = await smallApp();
  const folder = project(VOTE);
  const record = (...flags: string[]) =>
    folder.cli('record', 'vote.ts', '--url', url, '--data', 'tickets.csv', ...flags);
  const few = ['--verify-visits', '2', '--json'];
  // The app is this process, whose CPU is the test runner's too.
  const fresh = await record(
    '--output',
    'replay.ts',
    '--visits',
    '3',
    '--verify',
    ...few,
    '--probe',
    `idle=pid:${(await fixture()).pid}`,
  );
  expect(fresh.code, fresh.output).toBe(0);
  expect(JSON.parse(fresh.stdout).fidelity.comparisons).toContainEqual({
    kind: 'method',
    name: 'vote',
    browsers: 1,
    replays: 1,
    verdict: 'same',
  });
  expect(new Set(state.tickets).size, 'no row is used twice').toBe(state.tickets.length);

  const edited = `${folder.read('replay.ts')}// mine\n`;
  folder.write({ 'replay.ts': edited });
  state.methods.push('track');
  const stale = await record('--output', 'replay.ts', '--verify', ...few);
  expect(stale.code, stale.output).toBe(1);
  expect(JSON.parse(stale.stdout).reasons).toContain('method track: 1 per visit in browsers, 0 in replays.');

  const calls = state.tickets.length;
  const refusals = await Promise.all([
    record('--output', 'replay.ts'),
    record('--output', 'vote.ts', '--force'),
    record('--check', 'missing.ts'),
    record('--check', 'vote.ts'),
  ]);
  expect(refusals.map(({ code, stderr }) => [code, stderr.split('\n')[0]])).toEqual([
    [2, 'error  replay.ts has been edited, or is not a recording'],
    [2, 'error  --output vote.ts is the browser journey itself'],
    [2, 'error  there is no recording missing.ts to check'],
    [2, 'error  vote.ts is not a protocol journey'],
  ]);
  expect([folder.read('replay.ts'), folder.read('vote.ts'), state.tickets.length]).toEqual([
    edited,
    VOTE['vote.ts'],
    calls,
  ]);
});

test('a hybrid run sends a few browsers among replays, and judges steps by the browsers alone', async () => {
  const { url, state } = await smallApp();
  const flags = ['--url', url, '--data', 'tickets.csv', '--threshold', 'step{name:vote}: count==2'];
  const folder = project(VOTE);
  const { code, output, summary, out } = await folder.run(
    'vote.ts',
    '--burst',
    '40',
    '--duration',
    '1s',
    '--browsers',
    '2',
    ...flags,
  );
  expect(code, output).toBe(0);
  expect(Object.entries(summary.scenarios).map(([name, { steps }]) => [name, steps.vote!.passed])).toEqual([
    ['vote', 2],
    ['vote (replayed)', 38],
  ]);
  expect(summary.steps.vote!.passed).toBe(2);
  // Eight browsers were recorded, and three replays proved the result.
  expect([state.tickets.length, new Set(state.tickets).size]).toEqual([51, 51]);
  expect(folder.read(`${out}/artifacts/replay.ts`)).toContain(`ddp.call('vote', required(data, 'ticket'))`);
});
