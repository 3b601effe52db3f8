import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import pidusage from 'pidusage';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import WebSocket from 'ws';
import { Store } from '../../fixtures/survey/server/data/store.ts';
import { MergeBox } from '../../fixtures/survey/server/ddp/merge-box.ts';
import { Connection } from '../../fixtures/survey/server/ddp/connection.ts';
import type { App, Method } from '../../fixtures/survey/server/ddp/session.ts';
import { Latest } from '../../fixtures/survey/server/latest.ts';
import { Stats } from '../../fixtures/survey/server/stats.ts';
import { Responses } from '../../fixtures/survey/server/survey/responses.ts';
import { startFixture, type Fixture } from '../support/fixture.ts';

const DdpClient = createRequire(import.meta.url)('ddp');
const CONNECT = { msg: 'connect', version: '1', support: ['1'] };

async function start(...args: string[]): Promise<Fixture> {
  const app = await startFixture(args);
  onTestFinished(() => app.stop());
  return app;
}

function eventually<T>(read: () => T) {
  return expect.poll(read, { timeout: 20_000, interval: 10 });
}

/** The `ddp` package from npm, which shares no code with the app. */
async function npmClient(app: Fixture) {
  const client = new DdpClient({ url: `${app.url.replace('http', 'ws')}/websocket`, autoReconnect: false });
  onTestFinished(() => client.close());
  const ask = (verb: string, ...args: unknown[]) =>
    new Promise<any>((resolve, reject) => {
      client[verb](...args, (error: unknown, result: unknown) => (error ? reject(error) : resolve(result)));
    });
  await ask('connect');
  return {
    collections: client.collections,
    call: (name: string, ...params: unknown[]) => ask('call', name, params),
    subscribe: (name: string, ...params: unknown[]) => ask('subscribe', name, params),
    close: () => client.close(),
  };
}

/** A WebSocket whose frames are read one by one, to check their order and exact form. */
async function openSocket(app: Fixture, path = '/websocket') {
  const socket = new WebSocket(app.url.replace('http', 'ws') + path);
  const frames: string[] = [];
  socket.on('message', (data) => frames.push(String(data)));
  await once(socket, 'open');
  onTestFinished(() => socket.terminate());
  async function frame(): Promise<string> {
    while (frames.length === 0) await once(socket, 'message');
    return frames.shift()!;
  }
  return {
    socket,
    frame,
    send: (message: unknown) => socket.send(JSON.stringify(message)),
    next: async () => JSON.parse(await frame()),
    async until(msg: string) {
      const messages = [await this.next()];
      while (messages.at(-1).msg !== msg) messages.push(await this.next());
      return messages;
    },
  };
}

async function openSession(app: Fixture) {
  const wire = await openSocket(app);
  wire.send(CONNECT);
  await wire.until('connected');
  return wire;
}

function useFakeClock(): void {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

describe('with an independent client', () => {
  test('a whole survey is taken, counted and logged', async () => {
    const app = await start();
    const ddp = await npmClient(app);
    await ddp.subscribe('questions');
    const questions: any[] = Object.values(ddp.collections.questions);
    expect(questions.map(({ page }) => page).join('')).toBe('111122223333');

    const id = await ddp.call('responses.start', { url: '/?worker=7', returning: true });
    await ddp.subscribe('response', id);
    const answers = {};
    for (const page of [1, 2, 3]) {
      const onPage = questions.filter((question) => question.page === page);
      const chosen = Object.fromEntries(onPage.map(({ _id, options }) => [_id, options[page]]));
      await ddp.call('answers.save', id, page, chosen);
      Object.assign(answers, chosen);
      expect(ddp.collections.responses[id].answered).toBe(page * 4);
    }
    expect(await ddp.call('responses.submit', id, 'Fine')).toMatch(/^BUS-\w{8}$/);

    expect(ddp.collections.responses).toEqual({});
    expect((await app.log()).surveys).toEqual([{ url: '/?worker=7', answers, comment: 'Fine' }]);
    expect(await app.stats()).toEqual({
      started: 1,
      completed: 1,
      sessions: 1,
      peakSessions: 1,
      totalSessions: 1,
      resumedSessions: 0,
      pageLoads: 0,
      returning: 1,
      methods: { 'responses.start': 1, 'answers.save': 3, 'responses.submit': 1 },
      subscriptions: { questions: 1, response: 1 },
      requests: {},
    });
  });

  test('a write reaches the subscribers of that response and nobody else', async () => {
    const app = await start();
    const [writer, watcher, other] = [await npmClient(app), await npmClient(app), await npmClient(app)];
    const id = await writer.call('responses.start');
    const otherId = await other.call('responses.start');
    await watcher.subscribe('response', id);
    await other.subscribe('response', otherId);
    await writer.call('answers.save', id, 1, { q1: 'Agree' });
    await eventually(() => watcher.collections.responses[id].answers).toEqual({ q1: 'Agree' });
    await other.call('test.echo');
    expect(Object.values(other.collections.responses)).toMatchObject([{ _id: otherId, answered: 0 }]);

    watcher.close();
    await eventually(() => app.stats()).toMatchObject({ sessions: 2, peakSessions: 3, totalSessions: 3 });
  });

  test('a submit that is sent twice counts once and gives the same code', async () => {
    const app = await start();
    const ddp = await npmClient(app);
    const id = await ddp.call('responses.start');
    expect(await ddp.call('responses.submit', id, '')).toBe(await ddp.call('responses.submit', id, ''));
    await ddp.subscribe('response', id);
    expect((await app.stats()).completed).toBe(1);
  });

  test('EJSON comes back as it was sent', async () => {
    const ddp = await npmClient(await start());
    const value = { when: new Date(5), far: -Infinity, literal: { $date: 'text' }, text: 'é🚌' };
    expect(await ddp.call('test.echo', value)).toEqual(value);
  });

  test("errors have Meteor's codes and shape", async () => {
    const ddp = await npmClient(await start());
    const id = await ddp.call('responses.start');
    await expect(ddp.call('nope')).rejects.toEqual({
      isClientSafe: true,
      error: 404,
      reason: "Method 'nope' not found",
      message: "Method 'nope' not found [404]",
      errorType: 'Meteor.Error',
    });
    const code = (pending: Promise<unknown>) => pending.catch(({ error }) => error);
    expect(await code(ddp.call('answers.save', 1))).toBe(400);
    expect(await code(ddp.call('answers.save', id, 4, {}))).toBe(400);
    expect(await code(ddp.call('answers.save', id, 2, { q1: 'Agree' }))).toBe('bad-answer');
    expect(await code(ddp.call('answers.save', id, 1, { q1: 'Maybe' }))).toBe('bad-answer');
    expect(await code(ddp.call('answers.save', 'missing', 1, {}))).toBe('not-found');
    expect(await code(ddp.subscribe('nope'))).toBe(404);
    expect(await code(ddp.subscribe('response'))).toBe(400);
    expect(await code(ddp.subscribe('response', 'missing'))).toBe('not-found');
  });
});

describe('on the wire', () => {
  test('SockJS frames messages over a WebSocket', async () => {
    const wire = await openSocket(await start(), '/sockjs/123/abcdefgh/websocket');
    expect(await wire.frame()).toBe('o');
    wire.send([JSON.stringify(CONNECT), '{"msg":"ping","id":"p"}']);
    expect(await wire.frame()).toMatch(/^a\["{\\"msg\\":\\"connected\\",\\"session\\":\\"\w{17}\\"}"]$/);
    expect(await wire.frame()).toBe(`a${JSON.stringify(['{"msg":"pong","id":"p"}'])}`);
  });

  test('with --no-websockets, SockJS says so and works by polling', async () => {
    const app = await start('--no-websockets');
    expect(await (await fetch(`${app.url}/sockjs/info`)).json()).toMatchObject({ websocket: false });
    await expect(openSocket(app, '/sockjs/123/abcdefgh/websocket')).rejects.toThrow();
    await expect(openSocket(app, '/websocket')).rejects.toThrow('404');

    const post = (route: string, body?: string) =>
      fetch(`${app.url}/sockjs/123/abcdefgh/${route}?t=1`, { method: 'POST', body });
    const messages = [CONNECT, { msg: 'method', id: '1', method: 'test.echo', params: [7] }];
    const batch = JSON.stringify(messages.map((message) => JSON.stringify(message)));
    expect((await post('xhr_send', batch)).status).toBe(404);
    expect(await (await post('xhr')).text()).toBe('o\n');
    expect((await post('xhr_send', batch)).status).toBe(204);
    const frame = await (await post('xhr')).text();
    expect(frame).toMatch(/^a\[.*]\n$/);
    expect(JSON.parse(frame.slice(1)).map((text: string) => JSON.parse(text))).toMatchObject([
      { msg: 'connected' },
      { msg: 'result', id: '1', result: 7 },
      { msg: 'updated', methods: ['1'] },
    ]);
    expect((await app.stats()).requests).toEqual({});
  });

  test('bad messages are refused and the socket stays open', async () => {
    const wire = await openSocket(await start());
    wire.send({ msg: 'ping' });
    expect(await wire.next()).toEqual({
      msg: 'error',
      reason: 'Must connect first',
      offendingMessage: { msg: 'ping' },
    });
    wire.send(CONNECT);
    await wire.until('connected');
    for (const [text, reason] of [
      ['not json', 'Bad request'],
      ['null', 'Bad request'],
      ['{"msg":"nonsense"}', 'Bad request'],
      ['{"msg":"method","id":7,"method":"test.echo"}', 'Malformed method invocation'],
      ['{"msg":"sub","id":"s"}', 'Malformed subscription'],
      [JSON.stringify(CONNECT), 'Already connected'],
    ] as const) {
      wire.socket.send(text);
      expect(await wire.next()).toMatchObject({ msg: 'error', reason });
    }
  });

  test('an unknown version gets a proposal and a close, and an unknown path a 404', async () => {
    const app = await start();
    const wire = await openSocket(app);
    const closed = once(wire.socket, 'close');
    wire.send({ msg: 'connect', version: '99', support: ['99'] });
    expect(await wire.next()).toEqual({ msg: 'failed', version: '1' });
    await closed;
    expect((await app.stats()).totalSessions).toBe(0);
    await expect(openSocket(app, '/elsewhere')).rejects.toThrow('404');
  });

  test('overlapping subscriptions share their documents', async () => {
    const wire = await openSession(await start());
    wire.send({ msg: 'sub', id: 'a', name: 'questions' });
    expect(await wire.until('ready')).toHaveLength(13);
    wire.send({ msg: 'sub', id: 'a', name: 'questions' });
    wire.send({ msg: 'sub', id: 'b', name: 'questions' });
    expect(await wire.next()).toEqual({ msg: 'ready', subs: ['b'] });
    wire.send({ msg: 'unsub', id: 'a' });
    expect(await wire.next()).toEqual({ msg: 'nosub', id: 'a' });
    wire.send({ msg: 'unsub', id: 'b' });
    expect((await wire.until('nosub')).filter(({ msg }) => msg === 'removed')).toHaveLength(12);
  });

  test('only changed fields are sent, and before `updated`', async () => {
    const wire = await openSession(await start());
    wire.send({ msg: 'method', id: '1', method: 'responses.start' });
    const [{ result: id }] = await wire.until('updated');
    wire.send({ msg: 'sub', id: 's', name: 'response', params: [id] });
    await wire.until('ready');
    wire.send({ msg: 'method', id: '2', method: 'answers.save', params: [id, 1, { q2: 'Neutral' }] });
    expect(await wire.until('updated')).toEqual([
      { msg: 'changed', collection: 'responses', id, fields: { answers: { q2: 'Neutral' }, answered: 1 } },
      { msg: 'result', id: '2' },
      { msg: 'updated', methods: ['2'] },
    ]);
  });

  test("a slow method holds up its session's queue, but not pings or other sessions", async () => {
    const app = await start('--delay', 'responses.start=600000');
    const wire = await openSession(app);
    wire.send({ msg: 'method', id: '1', method: 'responses.start' });
    wire.send({ msg: 'method', id: '2', method: 'test.echo' });
    wire.send({ msg: 'sub', id: 's', name: 'questions' });
    await eventually(async () => (await app.stats()).methods).toEqual({ 'responses.start': 1 });
    expect(await (await npmClient(app)).call('test.echo', 1)).toBe(1);
    wire.send({ msg: 'ping' });
    expect(await wire.next()).toEqual({ msg: 'pong' });
  });
});

describe('plants', () => {
  test('a delay is never shorter than asked', async () => {
    const ddp = await npmClient(await start('--delay', 'test.echo=50'));
    const timesMs = [];
    for (let call = 0; call < 10; call++) {
      const before = performance.now();
      await ddp.call('test.echo');
      timesMs.push(performance.now() - before);
    }
    expect(Math.min(...timesMs)).toBeGreaterThanOrEqual(50);
    expect(Math.min(...timesMs)).toBeLessThan(75);
  });

  test('failures fall on exact calls, and plants can be replaced while running', async () => {
    const app = await start('--fail', 'test.echo=0.25');
    const ddp = await npmClient(app);
    const outcomes = (length: number) =>
      Promise.all(Array.from({ length }, () => ddp.call('test.echo', 'ok').catch(({ error }) => error)));
    expect((await outcomes(9)).join(' ')).toBe('ok ok ok planted ok ok ok planted ok');

    await app.plant({ fail: { 'test.echo': 0.29 } });
    await expect(app.plant({ delay: { nope: 1 } })).rejects.toThrow(/400.*unknown method/);
    expect((await outcomes(100)).filter((outcome) => outcome === 'planted')).toHaveLength(29);

    await app.plant({});
    expect(await outcomes(8)).not.toContain('planted');
  });

  test('CPU work shows in the process time that the system reports', async () => {
    const app = await start('--cpu', 'test.echo=300');
    const ddp = await npmClient(app);
    const before = await pidusage(app.pid);
    await ddp.call('test.echo');
    const usedMs = (await pidusage(app.pid)).ctime - before.ctime;
    pidusage.clear();
    expect(usedMs).toBeGreaterThanOrEqual(270);
    expect(usedMs).toBeLessThan(500);
  });

  test('a freeze is answered first, and then nothing is', async () => {
    const app = await start();
    const freeze = async (ms: string) =>
      (await fetch(`${app.url}/freeze?ms=${ms}`, { method: 'POST' })).status;
    for (const bad of ['', '-1', '60001']) expect(await freeze(bad)).toBe(400);

    const before = performance.now();
    expect(await freeze('300')).toBe(200);
    await app.stats();
    expect(performance.now() - before).toBeGreaterThanOrEqual(300);

    expect(await freeze('60000')).toBe(200);
    expect(performance.now() - before).toBeLessThan(60_000);
  });
});

describe('the process', () => {
  test('serves the page and cacheable assets, and counts the requests', async () => {
    const app = await start();
    const before = Date.now();
    expect(await (await fetch(`${app.url}/?worker=1`)).text()).toContain('<h1>Bus ride survey</h1>');
    await fetch(app.url, { method: 'HEAD' });
    for (const path of ['/survey.js', '/survey.css', '/ride.webm']) {
      const response = await fetch(app.url + path, { headers: { Range: 'bytes=0-99' } });
      expect(response.status).toBe(206);
      expect(response.headers.get('cache-control')).toContain('max-age=3600');
      expect((await response.arrayBuffer()).byteLength).toBe(100);
    }
    const { arrivals } = await app.log();
    expect(arrivals).toMatchObject([{ url: '/?worker=1' }]);
    expect(arrivals[0]!.at).toBeGreaterThanOrEqual(before);
    const { pageLoads, requests } = await app.stats();
    expect(pageLoads).toBe(1);
    expect(requests).toEqual({ '/': 2, '/survey.js': 1, '/survey.css': 1, '/ride.webm': 1 });
  });

  test.each([
    ['--delay nope=5', 'unknown method "nope"'],
    ['--delay test.echo', '--delay needs METHOD=NUMBER'],
    ['--fail test.echo=2', 'a number from 0 to 1'],
    ['--port http', '--port needs a whole number'],
    ['--quick', "Unknown option '--quick'"],
  ])('refuses %s', async (flags, message) => {
    await expect(startFixture(flags.split(' '))).rejects.toThrow(message);
  });

  test('says when its port is taken', async () => {
    const { port } = new URL((await start()).url);
    await expect(startFixture(['--port', port])).rejects.toThrow('address already in use');
  });

  test.each(['SIGINT', 'SIGTERM', 'disconnect'] as const)(
    'prints one line, and exits on %s',
    async (cause) => {
      const entry = new URL('../../dist/fixtures/survey/server/main.js', import.meta.url);
      const child = fork(entry, ['--port', '0'], { execArgv: [], silent: true });
      onTestFinished(() => void child.kill('SIGKILL'));
      let stdout = '';
      child.stdout!.on('data', (chunk) => (stdout += chunk));
      await once(child.stdout!, 'data');
      if (cause === 'disconnect') child.disconnect();
      else child.kill(cause);
      const [[code]] = await Promise.all([once(child, 'exit'), once(child.stdout!, 'end')]);
      expect(code).toBe(0);
      expect(stdout).toMatch(/^listening on http:\/\/127\.0\.0\.1:\d+\n$/);
    },
  );
});

describe('parts that a client cannot reach quickly', () => {
  function localSession(methods = new Map<string, Method>(), lostSessions?: App['lostSessions']) {
    const sent: any[] = [];
    const close = vi.fn();
    const stats = new Stats();
    const socket = {
      send: (...texts: string[]) => sent.push(...texts.map((text) => JSON.parse(text))),
      close,
    };
    const session = new Connection(socket, { methods, publications: new Map(), stats, lostSessions });
    onTestFinished(() => session.closed());
    session.receive(JSON.stringify(CONNECT));
    sent.length = 0;
    return { session, sent, close, stats };
  }

  test('a session that can be resumed is kept for 15 s, and for 100 messages', () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const lost: App['lostSessions'] = new Map();
    localSession(undefined, lost).session.closed();
    vi.advanceTimersByTime(14_999);
    expect(lost.size).toBe(1);
    vi.advanceTimersByTime(1);
    expect(lost.size).toBe(0);

    localSession(undefined, lost).session.closed();
    const [session] = lost.values();
    for (let queued = 0; queued <= 100; queued++) {
      expect(lost.size).toBe(1);
      session!.send({ msg: 'ready', subs: [] });
    }
    expect(lost.size).toBe(0);
  });

  test('an idle client is pinged at 30 s, and dropped 15 s after a ping that it ignores', () => {
    useFakeClock();
    const { session, sent, close, stats } = localSession();
    vi.advanceTimersByTime(29_999);
    expect(sent).toEqual([]);
    vi.advanceTimersByTime(1);
    expect(sent).toEqual([{ msg: 'ping' }]);
    session.receive('{"msg":"pong"}');
    vi.advanceTimersByTime(44_999);
    expect(close).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(close).toHaveBeenCalledOnce();
    expect(stats.counts().sessions).toBe(0);
  });

  test('an unexpected exception reaches the client as an opaque 500', async () => {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => logged.mockRestore());
    const { session, sent } = localSession(new Map([['broken', () => Promise.reject(new Error('secret'))]]));
    session.receive('{"msg":"method","id":"1","method":"broken"}');
    await eventually(() => sent).toMatchObject([
      { msg: 'result', error: { error: 500, reason: 'Internal server error' } },
      { msg: 'updated' },
    ]);
    expect(JSON.stringify(sent)).not.toContain('secret');
  });

  test('an abandoned response is forgotten, and a watched one is kept', () => {
    useFakeClock();
    const responses = new Responses(new Store('poll', 10_000));
    const [abandoned, watched] = [responses.start('/'), responses.start('/')];
    responses.watch(watched).observe(() => {});
    vi.advanceTimersByTime(6 * 60_000);
    expect(() => responses.save(abandoned, {})).toThrow('not-found');
    expect(() => responses.save(watched, {})).not.toThrow();
  });

  test('fields from several subscriptions are merged, and cleared when theirs stops', () => {
    const sent: unknown[] = [];
    const box = new MergeBox((message) => sent.push(message));
    box.set('a', 'things', '1', { shared: 'a', own: 1 });
    box.set('b', 'things', '1', { shared: 'b', extra: 2 });
    box.set('a', 'things', '1', undefined);
    const thing = { collection: 'things', id: '1' };
    expect(sent).toEqual([
      { msg: 'added', ...thing, fields: { shared: 'a', own: 1 } },
      { msg: 'changed', ...thing, fields: { extra: 2 } },
      { msg: 'changed', ...thing, fields: { shared: 'b' }, cleared: ['own'] },
    ]);
  });

  test('a full log drops its oldest entries', () => {
    const latest = new Latest<number>(3);
    for (const entry of [1, 2, 3, 4, 5]) latest.push(entry);
    expect(latest.oldestFirst()).toEqual([3, 4, 5]);
  });
});
