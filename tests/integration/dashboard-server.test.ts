import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { io } from 'socket.io-client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { startDashboard } from '../../dist/dashboard/server/server.js';
import type { RunView } from '../../runner/model/view.ts';
import { ScriptedFeed } from '../support/feed.ts';

type Headers = Record<string, string>;

async function start(address = {}) {
  const feed = new ScriptedFeed();
  const dashboard = await startDashboard(feed, { host: '127.0.0.1', port: 0, anyPort: false, ...address });
  onTestFinished(() => dashboard.close());
  return { feed, ...dashboard, port: Number(new URL(dashboard.url).port) };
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
  await new Promise((resolve, reject) => {
    socket.on('connect_error', reject).on('view', (json: string, _from: number, confirm: () => void) => {
      const view: RunView = JSON.parse(json);
      if (!slow) confirm();
      resolve(updates.push({ view, seconds: view.timeline.map((point) => point.second), confirm }));
    });
  });
  return { socket, updates };
}

test('a page gets the whole run, and then only what changed', async () => {
  const { feed, url } = await start();
  feed.tick();
  feed.tick();
  const { updates } = await openPage(url);
  feed.tick();
  await vi.waitFor(() => expect(updates.map(({ seconds }) => seconds)).toEqual([[0, 1], [2]]));
});

test('the run is not watched while no page is open', async () => {
  const { feed, url, close } = await start();
  feed.tick();
  expect([feed.listeners.size, feed.views]).toEqual([0, 0]);

  const { socket } = await openPage(url);
  expect(feed.listeners.size).toBe(1);
  socket.close();
  await vi.waitFor(() => expect(feed.listeners.size).toBe(0));
  await close();
  expect(feed.views).toBe(1);
});

test('nothing is queued for a slow page, which misses nothing and holds up no other', async () => {
  const { feed, url } = await start();
  const slow = await openPage(url, { slow: true });
  const quick = await openPage(url);
  for (let second = 0; second < 100; second++) feed.tick();
  await vi.waitFor(() => expect(quick.updates.at(-1)?.seconds).toContain(99));
  expect(slow.updates).toHaveLength(1);

  slow.updates[0]!.confirm();
  await vi.waitFor(() => expect(slow.updates[1]?.seconds).toHaveLength(100));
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
  expect(performance.now() - began).toBeLessThan(1000);
  await vi.waitFor(() => expect([stuck.socket.connected, idle.destroyed]).toEqual([false, true]));
  expect(stuck.updates.at(-1)).toMatchObject({ view: { finished: true }, seconds: [0] });
  expect(feed.listeners.size).toBe(0);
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
    await expect(openPage(bare + wrong)).rejects.toThrow();
  }
});

test('a report carries its view unchanged, whatever text is in it', () => {
  const view = { ...new ScriptedFeed().view(), title: "</script><!--<script> $& $' \u2028" };
  const [, json] = /<script type="application\/json"[^>]*>([^<]*)<\/script>/.exec(renderReport(view))!;
  expect(JSON.parse(json!)).toEqual(view);
});
