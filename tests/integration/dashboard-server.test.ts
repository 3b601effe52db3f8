import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { io } from 'socket.io-client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startHistory } from '../../dist/dashboard/server/history.js';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { startDashboard } from '../../dist/dashboard/server/server.js';
import { DashboardThread } from '../../dist/dashboard/server/thread.js';
import type { Archive, RunView } from '../../runner/core/view.ts';
import { storeResults } from '../../runner/storage/results.ts';
import { refusal } from '../../runner/core/control.ts';
import { ScriptedFeed, visitRecord } from '../support/feed.ts';
import { project } from '../support/scratch.ts';

type Headers = Record<string, string>;

const LOOPBACK = { host: '127.0.0.1', port: 0, anyPort: false };

async function start(address = {}) {
  const feed = new ScriptedFeed();
  const actions: unknown[] = [];
  const control = (action: any) =>
    action?.kind === 'pause' ? void actions.push(action) : refusal('There is no such action.');
  const dashboard = await startDashboard(feed, { ...LOOPBACK, ...address }, { control });
  onTestFinished(() => dashboard.close());
  return { feed, actions, ...dashboard, port: Number(new URL(dashboard.url).port) };
}

/** Another path of the same server, with the same token. */
function at(url: string, path: string, query = {}): string {
  const other = new URL(url);
  other.pathname = path;
  for (const [name, value] of Object.entries(query)) other.searchParams.set(name, String(value));
  return other.href;
}

function request(url: string, headers: Headers = {}): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    get(url, { headers, agent: false }, (response) => resolve(response.resume())).on('error', reject);
  });
}

/** A stand-in for a page. A slow one confirms a view only when the test does. */
async function openPage(url: string, { slow = false, headers = {} as Headers } = {}) {
  const socket = io(url, {
    transports: ['websocket'],
    reconnection: false,
    forceNew: true,
    extraHeaders: headers,
  });
  onTestFinished(() => void socket.close());
  const updates: { view: RunView; seconds: number[]; confirm: () => void }[] = [];
  const archives: Archive[] = [];
  socket.on('archive', (json: string) => archives.push(JSON.parse(json)));
  await new Promise((resolve, reject) => {
    socket.on('connect_error', reject).on('view', (json: string, confirm: () => void) => {
      const view: RunView = JSON.parse(json);
      if (!slow) confirm();
      resolve(updates.push({ view, seconds: view.timeline.map((point) => point.second), confirm }));
    });
  });
  return { socket, updates, archives };
}

/** On a slow machine, updates are up to 10 s apart. */
const eventually = (check: () => void) => vi.waitFor(check, { timeout: 25_000 });

test('a page gets the whole run, and then only what changed', async () => {
  const { feed, url } = await start();
  feed.tick();
  feed.tick();
  const { updates } = await openPage(url);
  feed.tick();
  await eventually(() =>
    expect(updates.map(({ seconds }) => seconds)).toEqual([
      [0, 1],
      [1, 2],
    ]),
  );
});

test('the run is not watched while no page is open', async () => {
  const { feed, url, close } = await start();
  feed.tick();
  expect([feed.watchers, feed.views]).toEqual([0, 0]);

  const { socket } = await openPage(url);
  expect(feed.watchers).toBe(1);
  socket.close();
  await eventually(() => expect(feed.watchers).toBe(0));
  await close();
  expect(feed.views).toBe(1);
});

test('nothing is queued for a slow page, which misses nothing and holds up no other', async () => {
  const { feed, url } = await start();
  const slow = await openPage(url, { slow: true });
  const quick = await openPage(url);
  for (let second = 0; second < 100; second++) feed.tick();
  await eventually(() => expect(quick.updates.at(-1)?.seconds).toContain(99));
  expect(slow.updates).toHaveLength(1);

  slow.updates[0]!.confirm();
  await eventually(() => expect(slow.updates[1]?.seconds).toHaveLength(100));
});

test('closing delivers the final view, and waits neither for a stuck page nor for an idle connection', async () => {
  const { feed, url, port, close } = await start();
  const stuck = await openPage(url, { slow: true });
  const idle = connect(port, '127.0.0.1').on('error', () => {});
  await once(idle, 'connect');
  feed.tick();
  feed.finish();

  const began = performance.now();
  await close();
  expect(performance.now() - began).toBeLessThan(3000);
  await eventually(() => expect([stuck.socket.connected, idle.destroyed]).toEqual([false, true]));
  expect(stuck.archives).toMatchObject([{ view: { finished: true, timeline: [{ second: 0 }] } }]);
  expect(feed.watchers).toBe(0);
});

test('a taken port is an error that names the fix, unless any port will do', async () => {
  const { port } = await start();
  await expect(start({ port })).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(`port ${port} is in use`),
    hint: expect.stringContaining('--dashboard PORT'),
  });
  const other = await start({ port, anyPort: true });
  expect(other.port).not.toBe(port);
  expect((await request(other.url)).statusCode).toBe(200);
});

test('the page is served with a policy that allows nothing from elsewhere', async () => {
  const { url } = await start();
  const policy = (await request(url)).headers['content-security-policy'];
  expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^']+';.*frame-ancestors 'none'$/);
  expect(policy).not.toContain('unsafe');
});

test.each<Headers>([
  { Host: 'elsewhere.test' },
  { Host: '127.0.0.1.elsewhere.test' },
  { Host: 'elsewhere.test', Origin: 'http://elsewhere.test' },
  { Origin: 'http://elsewhere.test' },
  { Origin: 'http://127.0.0.1:1' },
  { Origin: 'null' },
])('on loopback, %j is refused', async (headers) => {
  const { feed, url } = await start();
  expect((await request(url, headers)).statusCode).toBe(403);
  expect((await request(at(url, 'data/cells'), headers)).statusCode).toBe(403);
  await expect(openPage(url, { headers })).rejects.toThrow();
  expect(feed.views).toBe(0);
});

test('a page that comes through a tunnel, on another local port, is served', async () => {
  const { url } = await start();
  const headers = { Host: 'localhost:9999', Origin: 'http://localhost:9999' };
  expect((await request(url, headers)).statusCode).toBe(200);
  expect((await openPage(url, { headers })).updates).toHaveLength(1);
});

test('beyond loopback, the page and its socket both need the token in the URL', async () => {
  const { url, port } = await start({ host: '0.0.0.0' });
  const bare = `http://127.0.0.1:${port}/`;
  const { search } = new URL(url);
  expect(search).toMatch(/^\?token=[0-9a-f]{32}$/);
  expect((await request(bare + search)).statusCode).toBe(200);
  expect((await openPage(bare + search)).updates).toHaveLength(1);

  for (const wrong of ['', `?token=${'0'.repeat(32)}`, `?token=${'%C3%A9'.repeat(32)}`]) {
    expect((await request(bare + wrong)).statusCode).toBe(403);
    expect((await request(`${bare}data/cells${wrong}`)).statusCode).toBe(403);
    await expect(openPage(bare + wrong)).rejects.toThrow();
  }
});

test('control needs the token even on loopback, and says why it refuses', async () => {
  const { url, port, actions } = await start();
  const post = async (to: string, body: string, headers = {}) => {
    const response = await fetch(to, {
      method: 'POST',
      body,
      headers: { 'Content-Type': 'application/json', ...headers },
    });
    return [response.status, await response.text()];
  };
  const [bare, pause] = [`http://127.0.0.1:${port}/`, '{"kind":"pause"}'];
  expect((await request(bare)).statusCode).toBe(200);
  expect(await post(`${bare}control`, pause)).toEqual([403, expect.stringContaining('with its token')]);
  expect((await post(`${bare}control?token=${'0'.repeat(32)}`, pause))[0]).toBe(403);
  expect((await post(at(url, 'control'), pause, { Origin: 'http://elsewhere.test' }))[0]).toBe(403);
  expect((await post(at(url, 'control'), '{'))[0]).toBe(400);
  expect((await post(at(url, 'control'), `{"kind":"pause","x":"${'x'.repeat(5000)}"}`))[0]).toBe(413);
  expect(await post(at(url, 'control'), '{}')).toEqual([409, 'There is no such action.\n']);
  expect(actions).toEqual([]);
  expect(await post(at(url, 'control'), pause)).toEqual([204, '']);
  expect(actions).toEqual([{ kind: 'pause' }]);
});

async function startInThread(address = {}) {
  const feed = new ScriptedFeed();
  const failures: Error[] = [];
  const thread = new DashboardThread();
  onTestFinished(() => thread.close());
  const control = (action: any) =>
    action?.kind === 'pause' ? undefined : refusal('There is no such action.');
  // The built Feed and the source's differ only in their private members.
  const url = await thread.open(feed as never, { ...LOOPBACK, ...address }, control, (error) =>
    failures.push(error),
  );
  return { feed, thread, url, failures };
}

test("a run's dashboard shows what the coordinator's fold holds, and makes it work out no view", async () => {
  const { feed, thread, url } = await startInThread();
  feed.begin('/runs/one', '2025-06-01T08:00:00.000Z');
  feed.tick({ users: 3, passed: 2, steps: { open: [120, 340] }, cpu: 40 });
  const { updates, archives } = await openPage(url);
  feed.tick({ passed: 5, failures: [{ message: 'Timeout' }] });
  await eventually(() => expect(updates.at(-1)?.view.summary.visits.passed).toBe(7));
  feed.finish();
  await thread.close();
  await eventually(() => expect(archives).toHaveLength(1));
  expect([feed.views, feed.watchers]).toEqual([0, 0]);
  expect(archives[0]).toEqual(JSON.parse(JSON.stringify(feed.archive())));
});

test("a run's dashboard answers while the coordinator's thread is blocked", async () => {
  const { feed, url } = await startInThread();
  feed.tick({ passed: 2 });
  const ask = `fetch(process.argv[1]).then(({ status }) => console.log(status))`;
  const printed = execFileSync(process.execPath, ['-e', ask, at(url, 'data/cells')], { timeout: 20_000 });
  expect(String(printed)).toContain('200');
});

test("actions and refusals cross from the dashboard's thread, and its faults do not", async () => {
  const { feed, url, failures } = await startInThread();
  const post = (body: string) =>
    fetch(at(url, 'control'), { method: 'POST', body, headers: { 'Content-Type': 'application/json' } });
  expect((await post('{"kind":"pause"}')).status).toBe(204);
  expect(await (await post('{}')).text()).toBe('There is no such action.\n');
  await expect(startInThread({ port: Number(new URL(url).port) })).rejects.toMatchObject({
    name: 'UsageError',
    hint: expect.stringContaining('--dashboard PORT'),
  });

  // No fold can take a batch without counts.
  expect(() => feed.add({ type: 'batch', second: 0 } as never)).toThrow();
  await eventually(() => expect(failures).toHaveLength(1));
  expect(() => feed.publish()).not.toThrow();
});

function failedVisit(feed: ScriptedFeed, id: number, screenshot: string, message = `cause ${id}`): void {
  const failure = { step: null, message, location: null, source: null };
  feed.add({ type: 'visit', second: 0, visit: visitRecord(id, { outcome: 'failed', failure, screenshot }) });
}

test("no run's name, link or stored path leads outside the folder of runs", async () => {
  const { folder } = project({ 'private.jpg': 'private', 'runs/one/artifacts/visit-1.jpg': 'shown' });
  const feed = new ScriptedFeed();
  const paths = [
    'artifacts/visit-1.jpg',
    '../../private.jpg',
    join(folder, 'private.jpg'),
    'artifacts/link.jpg',
    'events.jsonl',
  ];
  paths.forEach((path, index) => failedVisit(feed, index + 1, path));
  for (const run of ['runs/one', 'outside']) feed.storeLog(join(folder, run));
  symlinkSync(join(folder, 'private.jpg'), join(folder, 'runs/one/artifacts/link.jpg'));
  symlinkSync(join(folder, 'outside'), join(folder, 'runs/linked'));
  const { url, close } = await startHistory(join(folder, 'runs'), LOOPBACK);
  onTestFinished(close);
  const status = async (path: string, query = {}) => (await request(at(url, path, query))).statusCode;

  expect((await (await fetch(at(url, 'data/runs'))).json()).runs).toEqual([{ id: 'one' }]);
  expect(await status('data/view', { run: 'one' })).toBe(200);
  for (const run of ['../outside', join(folder, 'outside'), 'linked', 'one/..', ''])
    expect([
      await status('data/view', { run }),
      await status('data/comparison', { baseline: 'one', candidate: run }),
    ]).toEqual([404, 404]);
  expect(await status('one/events.jsonl')).toBe(404);
  const images = await Promise.all(
    paths.map((_, index) => status('data/screenshot', { run: 'one', id: index + 1 })),
  );
  expect(images).toEqual([200, 404, 404, 404, 404]);

  storeResults(join(folder, 'runs/one'), feed, renderReport);
  const report = readFileSync(join(folder, 'runs/one/report.html'), 'utf8');
  expect([report.includes(btoa('shown')), report.includes(btoa('private'))]).toEqual([true, false]);
});

test('history reads the log when the roll-up is missing, stale or damaged, and says so when the log is', async () => {
  const { folder } = project({ 'one/summary.json': '' });
  const feed = new ScriptedFeed();
  const passed = async () => {
    const { url, close } = await startHistory(folder, LOOPBACK);
    const response = await fetch(at(url, 'data/view', { run: 'one' }));
    const answer = response.ok ? (await response.json()).summary.visits.passed : await response.text();
    await close();
    return answer;
  };
  for (const total of [2, 4]) {
    feed.tick({ passed: 2 });
    feed.storeLog(join(folder, 'one'));
    expect(await passed()).toBe(total);
  }
  const [log, rollup] = [join(folder, 'one/events.jsonl'), join(folder, 'one/rollup.json')];
  writeFileSync(rollup, readFileSync(rollup, 'utf8').slice(0, 500));
  expect(await passed()).toBe(4);
  // As long as before, so only a reader of the log would notice.
  writeFileSync(log, 'x'.repeat(statSync(log).size));
  expect(await passed()).toBe(4);
  writeFileSync(log, 'x\ny\n');
  expect(await passed()).toContain('is damaged at line 1');
});

test('a report stays under 10 MB however large the screenshots, and every cause gets one before any gets two', () => {
  const { folder } = project();
  const feed = new ScriptedFeed();
  feed.storeLog(folder);
  for (let id = 0; id < 50; id++) {
    writeFileSync(join(folder, `artifacts/${id}.jpg`), Buffer.alloc(400_000));
    failedVisit(feed, id, `artifacts/${id}.jpg`, `cause ${Math.floor(id / 5)}`);
  }
  let kept: string[] = [];
  storeResults(folder, feed, (archive) => ((kept = Object.keys(archive.screenshots)), renderReport(archive)));
  expect(statSync(join(folder, 'report.html')).size).toBeLessThan(10e6);
  expect(kept.slice(0, 11)).toEqual(
    [0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 1].map((id) => `artifacts/${id}.jpg`),
  );
});

test('a report carries its run unchanged, whatever text is in it', () => {
  const archive = new ScriptedFeed().archive();
  archive.view.title = "</script><!--<script> $& $' \u2028";
  const [, json] = /<script type="application\/json"[^>]*>([^<]*)<\/script>/.exec(renderReport(archive))!;
  expect(JSON.parse(json!).archive).toEqual(archive);
});
