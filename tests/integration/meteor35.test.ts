// What Meteor 3.5 does differently, as the survey app imitates it, checked against that app's own counts.
import { on, once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket, WebSocketServer } from 'ws';
import type { Summary } from '../../runner/core/summary.ts';
import { journeyOf } from '../support/cli.ts';
import { fixture, project, site } from '../support/scratch.ts';

const CODE = '804613';

const protocolJourneyOf = (body: string, transport = 'websocket') => `import assert from 'node:assert/strict';
import { ddpJourney } from 'busload';
export default ddpJourney('test', async ({ ddp }) => {
${body}
}, { transport: '${transport}' });`;

const START = `await page.getByRole('button', { name: 'Start survey' }).click();
  await page.getByText('Answers saved: 0').waitFor();`;

const callsOf = (table: Record<string, { calls: number }>) =>
  Object.fromEntries(Object.entries(table).map(([name, { calls }]) => [name, calls]));

function unansweredIn({ ddp }: Summary): string[] {
  return Object.entries({ ...ddp!.methods, ...ddp!.subscriptions }).flatMap(([name, { unanswered }]) =>
    unanswered > 0 ? name : [],
  );
}

test('the survey app resumes a session only for the right count, and not after `disconnect`', async () => {
  const app = await fixture('--resume-sessions');
  const visit = async (lost: object, ...more: object[]) => {
    const socket = new WebSocket(`${app.url}/websocket`);
    const messages = on(socket, 'message');
    await once(socket, 'open');
    for (const message of [
      { msg: 'connect', version: '1', support: ['1'], ...lost },
      { msg: 'ping' },
      ...more,
    ])
      socket.send(JSON.stringify(message));
    const { session } = JSON.parse(String((await messages.next()).value[0]));
    socket.close();
    await once(socket, 'close');
    // The app answers this only after it has seen the close.
    await app.stats();
    return session;
  };
  const first = await visit({});
  expect(await visit({ session: first, receivedCount: 1 })).toBe(first);
  const second = await visit({ session: first, receivedCount: 1 }, { msg: 'disconnect' });
  expect(second).not.toBe(first);
  expect(await visit({ session: second, receivedCount: 1 })).not.toBe(second);
  expect(await app.stats()).toMatchObject({ sessions: 1, totalSessions: 3, resumedSessions: 1 });
});

test.each([
  { transport: 'websocket', flags: ['--resume-sessions', '--uws'], resumed: 2 },
  { transport: 'xhr', flags: ['--resume-sessions'], resumed: 2 },
  { transport: 'sockjs', flags: [], resumed: 0 },
])(
  'a protocol user on $transport keeps its documents through two losses, against $flags',
  async ({ transport, flags, resumed }) => {
    const app = await fixture(...flags, '--accounts', '1', '--drop', 'answers.save', '--drop', 'test.echo');
    const body = `await ddp.login({ username: 'user1', password: 'password1' });
    await ddp.subscribe('questions');
    const id = await ddp.call('responses.start');
    await ddp.subscribe('response', id);
    await ddp.call('answers.save', id, 1, { q1: 'Agree' });
    await ddp.collection('responses').waitFor({ answered: 1 });
    await ddp.subscribe('history');
    assert.equal(await ddp.call('test.echo', 7), 7);
    await ddp.subscribe('articles.small');
    assert.equal(ddp.collection('questions').find().length, 12);`;
    const folder = project({ 'j.ts': protocolJourneyOf(body, transport) });
    const { summary, code, output } = await folder.run('j.ts', '--url', app.url, '--allow-saturation');
    expect(code, output).toBe(0);

    const stats = await app.stats();
    const { sessions, subscriptions, methods } = summary.ddp!;
    expect(stats).toMatchObject({ resumedSessions: resumed, totalSessions: 3 - resumed });
    expect(sessions).toMatchObject({
      opened: stats.totalSessions,
      disconnects: 2,
      reconnects: 2 - resumed,
      resumed,
    });
    expect(callsOf(subscriptions)).toEqual(stats.subscriptions);
    expect([methods['answers.save']!.calls, stats.methods['answers.save']]).toEqual([1, 2]);
    expect(unansweredIn(summary)).toEqual([]);
  },
);

test('a protocol user counts as Meteor does, and an attempt that fails before `connected` leaves no call open', async () => {
  const app = await site();
  const greetings: object[] = [];
  const sockets = new WebSocketServer({ server: app.server });
  onTestFinished(() => sockets.close());
  sockets.on('connection', (socket) => {
    const send = (...messages: object[]) => messages.forEach((one) => socket.send(JSON.stringify(one)));
    send({ server_id: '0' });
    socket.on('message', (data) => {
      const { msg, id, method, session, receivedCount } = JSON.parse(String(data));
      if (msg === 'connect') greetings.push({ session, receivedCount });
      if (greetings.length === 2 || (greetings.length === 1 && method === 'last')) socket.close();
      else if (msg === 'connect') send({ msg: 'connected', session: 'a' }, { msg: 'ping' }, { msg: 'pong' });
      else if (msg === 'sub' && greetings.length === 1) send({ msg: 'ready', subs: [id] });
      else if (msg === 'method')
        send({ msg: 'result', id, result: { token: 't' } }, { msg: 'updated', methods: [id] });
    });
  });
  const folder = project({
    'j.ts': protocolJourneyOf(
      `await ddp.login({ token: 't' }); await ddp.subscribe('news'); await ddp.call('last');`,
    ),
  });
  const { summary, code, output } = await folder.run('j.ts', '--url', app.url, '--allow-saturation');
  expect(code, output).toBe(0);
  const lost = { session: 'a', receivedCount: 4 };
  expect(greetings).toEqual([{}, lost, lost]);
  expect(callsOf({ ...summary.ddp!.methods, ...summary.ddp!.subscriptions })).toEqual({
    login: 2,
    last: 1,
    news: 1,
  });
  expect(unansweredIn(summary)).toEqual([]);
});

test.each(['browser', 'light'])("a %s user's resumed session on uws is one session", async (engine) => {
  const app = await fixture('--resume-sessions', '--uws', '--drop', 'answers.save');
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/');
      ${START}
      await page.getByRole('button', { name: 'Next' }).click();
      await page.getByText('Page 2 of 3').waitFor();`),
  });
  const { summary, code, output } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--engine',
    engine,
    '--allow-saturation',
  );
  expect(code, output).toBe(0);
  const stats = await app.stats();
  expect(stats).toMatchObject({ totalSessions: 1, resumedSessions: 1 });
  expect(summary.ddp!.sessions).toMatchObject({ opened: 1, disconnects: 1, reconnects: 0, resumed: 1 });
  expect(callsOf(summary.ddp!.subscriptions)).toEqual(stats.subscriptions);
  expect(unansweredIn(summary)).toEqual([]);
  expect(output).toContain('1 disconnect, 1 resumed');
});

test('a protocol user that asks for SockJS on uws is told what to change', async () => {
  const app = await fixture('--uws');
  const folder = project({ 'j.ts': protocolJourneyOf('await ddp.connect();', 'sockjs') });
  const { summary } = await folder.run('j.ts', '--url', app.url, '--allow-saturation');
  expect(summary.errors[0]?.message).toMatch(
    /no SockJS.* uws .* set the journey's "transport" to "websocket"/,
  );
});

test('a second factor signs in, and its code reaches no result, even where values are kept', async () => {
  const app = await fixture('--accounts', '1', '--two-factor', CODE);
  const folder = project({
    'j.ts': protocolJourneyOf(`const account = { username: 'user1', password: 'password1' };
      const code = String(${Number(CODE) - 1} + 1);
      await assert.rejects(ddp.login(account), { error: 'no-2fa-code' });
      await assert.rejects(ddp.login({ ...account, code: '000000' }), { error: 'invalid-2fa-code' });
      await assert.rejects(ddp.login({ ...account, code: 1 }), /as text/);
      await ddp.login({ ...account, code });
      throw new Error('Signed in with ' + code);`),
  });
  const { summary, out, output } = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--keep-values',
    '--allow-saturation',
  );
  expect(summary.errors.map(({ message }) => message)).toContain('Signed in with <secret>');
  const files = readdirSync(join(folder.folder, out), { recursive: true, withFileTypes: true });
  const texts = files.flatMap((file) =>
    file.isFile() ? readFileSync(join(file.parentPath, file.name), 'utf8') : [],
  );
  expect([output, ...texts].join()).not.toMatch(new RegExp(`(?<![\\d.])${CODE}(?!\\d)`));
});

test('a recording on uws holds no code, says how to make one, and replays once it has', async () => {
  const app = await fixture('--uws', '--accounts', '1', '--two-factor', CODE);
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/?signin&2fa');
      await page.getByLabel('Username').fill('user1');
      await page.getByLabel('Password').fill('password1');
      await page.getByLabel('Code').fill('${CODE}');
      await page.getByRole('button', { name: 'Sign in' }).click();
      ${START}`),
  });
  const flags = ['--url', app.url, '--think-scale', '0'];
  const recorded = await folder.cli('record', 'j.ts', '--output', 'replay.ts', '--visits', '1', ...flags);
  const source = folder.read('replay.ts');
  expect([recorded.code, recorded.output]).toEqual([1, expect.stringContaining('two-factor code')]);
  expect(source + recorded.output).not.toContain(CODE);
  expect(source).toContain(`transport: 'websocket'`);

  const browser = await app.stats();
  folder.write({
    'replay.ts': source.replace(/^throw [^]*?\);$/m, '').replace(`code: ''`, `code: '${CODE}'`),
  });
  const run = ['run', 'replay.ts', '--out', 'out', '--allow-saturation', ...flags];
  const replayed = await folder.start(run, { env: { TEST_PASSWORD: 'password1' } }).ended;
  expect(replayed.code, replayed.output + source).toBe(0);
  expect(callsOf(folder.summary('out').ddp!.methods)).toEqual(browser.methods);
  expect(await app.stats()).toMatchObject({ started: 2, methods: { login: 2 } });
});
