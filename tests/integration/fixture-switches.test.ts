import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import pidusage from 'pidusage';
import { describe, expect, onTestFinished, test } from 'vitest';
import WebSocket from 'ws';
import { startFixture, type Fixture, type FixtureOptions } from '../support/fixture.ts';

const CONNECT = { msg: 'connect', version: '1', support: ['1'] };
const onLinux = process.platform === 'linux';

async function start(flags = '', options?: FixtureOptions): Promise<Fixture> {
  const app = await startFixture(flags.split(' ').filter(Boolean), options);
  onTestFinished(() => app.stop());
  return app;
}

function eventually<T>(read: () => T) {
  return expect.poll(read, { timeout: 20_000, interval: 10 });
}

/** A bare DDP client that keeps every message. */
async function connect(app: Fixture) {
  const socket = new WebSocket(`${app.url.replace('http', 'ws')}/websocket`);
  onTestFinished(() => socket.terminate());
  const heard: any[] = [];
  socket.on('message', (data) => heard.push(JSON.parse(String(data))));
  const [[upgrade]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  const tcp = upgrade.socket;
  let lastId = 0;
  async function ask(message: object, last: string) {
    const from = heard.length;
    socket.send(JSON.stringify({ ...message, id: String(++lastId) }));
    while (!heard.slice(from).some(({ msg }) => msg === last)) await once(socket, 'message');
    return heard.slice(from);
  }
  async function apply(method: string, params: unknown[], randomSeed?: string) {
    const messages = await ask({ msg: 'method', method, params, randomSeed }, 'updated');
    const { result, error } = messages.find(({ msg }) => msg === 'result');
    return error ? { error: error.error } : result;
  }
  await ask(CONNECT, 'connected');
  return {
    socket,
    heard,
    apply,
    bytesRead: (): number => tcp.bytesRead,
    call: (method: string, ...params: unknown[]) => apply(method, params),
    subscribe: (name: string, ...params: unknown[]) => ask({ msg: 'sub', name, params }, 'ready'),
  };
}

async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const before = performance.now();
  await work();
  return performance.now() - before;
}

async function cpuMs(pid: number): Promise<number> {
  onTestFinished(() => pidusage.clear());
  return (await pidusage(pid)).ctime;
}

async function metric(app: Fixture, name: string): Promise<number> {
  const text = await (await fetch(`${app.url}/metrics`)).text();
  return Number(new RegExp(`^${name} (.+)$`, 'm').exec(text)?.[1]);
}

function password(text: string) {
  return { digest: createHash('sha256').update(text).digest('hex'), algorithm: 'sha-256' };
}

test('articles have their stated sizes, and cross the wire compressed when asked', async () => {
  const app = await start('--compress large');
  for (const [name, kb] of [
    ['articles.small', 20],
    ['articles.large', 200],
    ['articles.cached', 200],
  ] as const) {
    const ddp = await connect(app);
    const bytes = JSON.stringify(await ddp.subscribe(name)).length;
    expect(bytes / 1000 / kb).toBeCloseTo(1, 1);
    expect(ddp.bytesRead()).toBeLessThan(bytes / 2);
  }
});

test('accounts work by password and by token, and a seed gives the id that Meteor derives', async () => {
  const app = await start('--accounts 2');
  const [ddp, later] = [await connect(app), await connect(app)];
  const login = (username: string, text: string) =>
    ddp.call('login', { user: { username }, password: password(text) });
  expect(await ddp.subscribe('history')).toHaveLength(1);
  expect(await ddp.apply('comments.add', ['Hi'], '0123456789abcdef0123')).toBeUndefined();
  expect(await ddp.apply('comments.add', ['Hi'], '0123456789abcdef0123')).toEqual({ error: 500 });
  expect(await ddp.call('comments.sign', '8Fxr62dbhLEzJFcuT')).toEqual({ error: 403 });
  expect(await login('user2', 'password1')).toEqual({ error: 403 });
  expect(await login('user3', 'password3')).toEqual({ error: 403 });

  const { id, token } = await login('user2', 'password2');
  expect(ddp.heard.filter(({ msg }) => msg === 'ready')).toHaveLength(2);
  expect(await ddp.call('comments.sign', '8Fxr62dbhLEzJFcuT')).toBeUndefined();
  expect(ddp.heard.filter(({ msg }) => msg === 'added')).toEqual([
    { msg: 'added', collection: 'users', id, fields: { username: 'user2' } },
    { msg: 'added', collection: 'history', id, fields: { signed: 1, latest: 'Hi' } },
  ]);
  await ddp.call('logout');
  expect(ddp.heard.filter(({ msg }) => msg === 'removed')).toHaveLength(2);

  expect(await later.call('login', { resume: 'guess' })).toEqual({ error: 403 });
  expect(await later.call('login', { resume: token })).toMatchObject({ id, token, type: 'resume' });
  const account = { username: 'new', password: password('secret') };
  const created = await later.call('createUser', account);
  expect(await later.call('createUser', account)).toEqual({ error: 403 });
  expect((await login('new', 'secret')).id).toBe(created.id);
});

describe('a cluster', () => {
  function poller(app: Fixture, session: string, cookie = '') {
    return (route: string, body?: string) =>
      fetch(`${app.url}/sockjs/123/${session}/${route}`, { method: 'POST', body, headers: { cookie } });
  }
  const HELLO = JSON.stringify([JSON.stringify(CONNECT)]);

  test('spreads sockets, keeps polling sessions together, and counts and plants as one', async () => {
    const app = await start('--workers 2 --observe oplog');
    const [writer, watcher] = [await connect(app), await connect(app)];
    const workers = await app.processes();
    expect(workers.map(({ sessions }) => sessions)).toEqual([1, 1]);

    const id = await writer.call('responses.start');
    await app.stats();
    await watcher.subscribe('response', id);
    await writer.call('answers.save', id, 1, { q1: 'Agree' });
    await eventually(() => watcher.heard.at(-1)).toMatchObject({ msg: 'changed', fields: { answered: 1 } });
    await watcher.call('responses.submit', id, 'Fine');
    expect((await app.log()).surveys).toMatchObject([{ answers: { q1: 'Agree' } }]);

    await app.plant({ fail: { 'test.echo': 1, '/api/echo': 1 } });
    await expect(app.plant({ fail: { nope: 1 } })).rejects.toThrow(/400.*unknown method/);
    for (const ddp of [writer, watcher]) expect(await ddp.call('test.echo')).toEqual({ error: 'planted' });
    expect((await fetch(`${app.url}/api/echo`, { method: 'POST' })).status).toBe(500);
    expect(await (await fetch(`${app.url}/api/departures?stop=4`)).json()).toMatchObject({ stop: 4 });

    writer.socket.close();
    await eventually(() => metric(app, 'ddp_sessions')).toBe(1);
    for (const session of ['aaaaaaaa', 'aaaaaaab']) {
      const post = poller(app, session);
      expect(await (await post('xhr')).text()).toBe('o\n');
      expect((await post('xhr_send', HELLO)).status).toBe(204);
      expect(await (await post('xhr')).text()).toContain('connected');
    }
    expect(await app.stats()).toMatchObject({
      started: 1,
      completed: 1,
      sessions: 3,
      peakSessions: 3,
      totalSessions: 4,
      methods: { 'test.echo': 2 },
      requests: { '/api/echo': 1, '/api/departures': 1 },
    });

    await app.stop();
    for (const { pid } of workers) await eventually(() => isRunning(pid)).toBe(false);
  });

  test("can proxy, stick by cookie, and leave other workers' writes to the next poll", async () => {
    const app = await start('--workers 2 --upgrade proxy --sticky cookie --poll-ms 600000');
    const opened = await poller(app, 'aaaaaaaa')('xhr');
    expect((await poller(app, 'aaaaaaaa')('xhr_send', HELLO)).status).toBe(404);
    const cookie = opened.headers.get('set-cookie')!.split(';')[0];
    expect((await poller(app, 'aaaaaaaa', cookie)('xhr_send', HELLO)).status).toBe(204);

    const [writer, watcher] = [await connect(app), await connect(app)];
    const id = await writer.call('responses.start');
    await app.stats();
    await app.stats();
    await watcher.subscribe('response', id);
    await writer.call('answers.save', id, 1, { q1: 'Agree' });
    // A round to the workers and back follows the write, so after two every worker has it.
    await app.stats();
    await app.stats();
    const changes = () => watcher.heard.filter(({ msg }) => msg === 'changed');
    await watcher.call('test.echo');
    expect(changes()).toEqual([]);
    await watcher.call('responses.start');
    expect(changes()).toHaveLength(1);
  });

  test('that sticks by address gives one worker every session', async () => {
    const app = await start('--workers 2 --sticky address');
    await Promise.all([connect(app), connect(app)]);
    expect((await app.processes()).map(({ sessions }) => sessions).sort()).toEqual([0, 2]);
  });

  function isRunning(pid: number): boolean {
    try {
      process.kill(pid, 0);
      return !onLinux || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
    } catch {
      return false;
    }
  }
});

describe('plants', () => {
  test("CPU is spent in the database, or after the reply, and a queue's slots are shared", async () => {
    const app = await start('--db-cpu test.echo=200 --slots 2');
    const [ddp, ...others] = await Promise.all([connect(app), connect(app), connect(app), connect(app)]);
    const [appBefore, databaseBefore] = [await cpuMs(app.pid), await cpuMs(app.database!.pid)];
    await ddp.call('test.echo');
    expect((await cpuMs(app.database!.pid)) - databaseBefore).toBeGreaterThanOrEqual(170);
    expect((await cpuMs(app.pid)) - appBefore).toBeLessThan(100);

    await app.plant({ service: { 'test.echo': 100 } });
    const echoAll = () => Promise.all([ddp, ...others].map((each) => each.call('test.echo')));
    expect(await timeMs(echoAll)).toBeGreaterThanOrEqual(200);

    await app.plant({ cpuAfter: { 'test.echo': 30_000 } });
    const before = await cpuMs(app.pid);
    await ddp.call('test.echo');
    await eventually(() => cpuMs(app.pid)).toBeGreaterThan(before + 200);
    expect(await timeMs(() => ddp.call('responses.start'))).toBeLessThan(10_000);
  });

  test('everybody hears of every response, in copies, and sessions outlive their clients', async () => {
    const app = await start('--fan-out --copies 2 --keep-sessions');
    const [ddp, other] = [await connect(app), await connect(app)];
    await ddp.subscribe('response', await ddp.call('responses.start'));
    const id = await other.call('responses.start');
    await eventually(() => ddp.heard.filter((message) => message.id === id)).toHaveLength(3);
    other.socket.close();
    await once(other.socket, 'close');
    await ddp.call('test.echo');
    expect(await metric(app, 'ddp_sessions')).toBe(2);
  });

  test.runIf(onLinux)('Nagle stalls `updated`, memory leaks, and files run out', async () => {
    const app = await start('--nagle', { maxFiles: 200 });
    const ddp = await connect(app);
    const timesMs = [];
    for (let call = 0; call < 7; call++) {
      // After a pause, a client left to itself acknowledges at once.
      await sleep(60);
      timesMs.push(await timeMs(() => ddp.call('test.echo')));
    }
    expect(timesMs.filter((ms) => ms > 35).length).toBeGreaterThan(3);

    await app.plant({ leak: { 'test.echo': 50_000 }, leakFiles: { 'test.echo': 100 } });
    const memory = await metric(app, 'process_resident_memory_bytes');
    expect(await ddp.call('test.echo', 1)).toBe(1);
    expect(await metric(app, 'process_resident_memory_bytes')).toBeGreaterThan(memory + 40e6);
    expect(await metric(app, 'process_open_fds')).toBeGreaterThan(100);
    expect(await metric(app, 'process_max_fds')).toBe(200);
    expect(await ddp.call('test.echo', 1)).toEqual({ error: 'no-files' });
  });
});
