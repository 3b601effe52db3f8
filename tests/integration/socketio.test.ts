// Socket.IO and server-sent events through the CLI, checked against the real servers' own counts.
import type { RequestListener, ServerResponse } from 'node:http';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { constants, createGzip } from 'node:zlib';
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';
import { socketIoSite } from '../support/socketio.ts';

const ONCE = ['--visits', '1', '--allow-saturation'];
const PAGE = `<script src="/rt/socket.io.min.js"></script><button>Save</button><p></p><script>
  const transports = new URLSearchParams(location.search).get('by').split(',');
  const socket = io({ path: '/rt', transports, reconnectionDelay: 300, randomizationFactor: 0 });
  document.querySelector('button').onclick = async () =>
    (document.querySelector('p').textContent = await socket.emitWithAck('save', transports.join()));
</script>`;
const TRANSPORTS = ['polling,websocket', 'polling', 'websocket'];

const protocolOf = (body: string) => `import assert from 'node:assert/strict';
import { protocolJourney, RefusalError } from 'busload';
export default protocolJourney('test', async ({ http, socketio, step, think, visit }) => {
${body}
});`;

const failuresOf = ({
  failedCalls = [],
}: {
  failedCalls?: { name: string; code: string; count: number }[];
}) => failedCalls.map(({ name, code, count }) => `${name}: ${code} × ${count}`).sort();

test("a page's events are calls on every transport, and the server's share of their steps", async () => {
  const { url, io } = await socketIoSite({ '/': PAGE, '/done': 'Done' }, { path: '/rt' });
  const got: string[] = [];
  const heldMs: number[] = [];
  io.on('connection', (socket) => {
    socket.onAny((event) => got.push(event));
    socket.on('save', async (_by, ack) => {
      const from = performance.now();
      await sleep(300);
      heldMs.push(performance.now() - from);
      ack('Saved');
    });
    socket.on('photo', (bytes, ack) => ack(bytes));
    socket.on('finish', (ack) => ack({ ok: true }));
  });
  io.of('/late')
    .use((_socket, next) => void setTimeout(next, 500))
    .on('connection', (socket) => socket.on('last', (ack) => (got.push('last'), ack())));
  const { summary } = await project({
    'j.ts': journeyOf(`for (const by of ${JSON.stringify(TRANSPORTS)}) {
      await page.goto('/?by=' + by);
      await page.evaluate("socket.emit('typing'); socket.emitWithAck('photo', new Uint8Array(9))");
      await step('save', async () => {
        await page.getByRole('button').click();
        await page.getByText('Saved').waitFor();
      });
      await page.evaluate("void socket.emitWithAck('finish').then(() => (location = '/done'))");
      await page.waitForURL('**/done');
    }
    await page.goto('/?by=polling,websocket');
    await page.evaluate("void socket.io.socket('/late').emitWithAck('last')");`),
  }).run('j.ts', '--url', url, ...ONCE, '--threshold', 'socketio.event{name:save}: min>=295');
  expect(summary).toMatchObject({ status: 'passed', thresholds: [{ ok: true }] });
  const { events, sessions } = summary.socketio!;
  const countOf = (name: string) => got.filter((event) => event === name).length;
  expect(Object.entries(events).map(([name, { calls, cancelled }]) => [name, calls, cancelled])).toEqual(
    ['photo', 'save', 'finish', '/late last'].map((name) => [
      name,
      countOf(name.replace('/late ', '')),
      undefined,
    ]),
  );
  expect([countOf('save'), countOf('last'), sessions.opened, sessions.disconnects]).toEqual([3, 1, 4, 0]);
  expect(summary.steps.save!.server.min).toBeGreaterThan(Math.min(...heldMs) - 10);
  expect(Object.keys(summary.http).filter((route) => route.endsWith('/rt/'))).toEqual([]);
});

test('what an optimistic page does not show still fails the run, and leaves no value behind', async () => {
  const { url, io } = await socketIoSite({ '/': PAGE }, { path: '/rt' });
  io.on('connection', (socket) => {
    socket.on('refused', ({ name }, ack) => ack({ error: `no room for ${name}` }));
    socket.on('crash', () => socket.conn.close());
    socket.on('sync', (ack) => ack());
    socket.on('buffered', (ack) => ack({ ok: false }));
  });
  io.of('/admin').use((_socket, next) => next(new Error('forbidden')));
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/?by=polling,websocket');
      await page.evaluate(\`const other = io({ path: '/rt', forceNew: true });
        other.emit('ignored', () => {});
        other.emitWithAck('sync');\`);
      await page.evaluate(\`socket.io.socket('/admin');
        socket.emitWithAck('refused', { name: 'Lovelace'.toUpperCase().toLowerCase() })
          .then(() => socket.emitWithAck('crash'))
          .catch(() => void socket.emit('buffered', () => {})); 0\`);`),
  });
  const { summary, out } = await folder.run('j.ts', '--url', url, ...ONCE, '--timeout', '5s');
  expect(summary.status).toBe('failed');
  expect(failuresOf(summary)).toEqual([
    '/admin connect: forbidden × 1',
    'buffered: refused × 1',
    'crash: unanswered × 1',
    'ignored: unanswered × 1',
    'refused: no room for <value> × 1',
  ]);
  expect(summary.socketio!.sessions).toMatchObject({ disconnects: 1, reconnects: 1 });
  for (const file of readdirSync(join(folder.folder, out)).filter((name) => name.includes('.')))
    expect(folder.read(`${out}/${file}`)).not.toContain('lovelace');
});

test('protocol users speak to the real server on every transport', async () => {
  const setCookie: RequestListener = (_request, response) => response.setHeader('set-cookie', 'who=me').end();
  const options = { path: '/rt', pingInterval: 200, maxHttpBufferSize: 3000 };
  const { url, io } = await socketIoSite({ '/': setCookie }, options);
  const got: string[] = [];
  let connections = 0;
  io.engine.on('connection', () => connections++);
  io.on('connection', (socket) => {
    const { conn, handshake } = socket;
    socket.onAny((event) => got.push(event));
    socket.on('who', (ack) => ack([socket.id, handshake.headers.cookie, handshake.auth, handshake.query.v]));
    socket.on('echo', (value, ack) => ack(value));
    socket.on('both', (ack) => ack(null, 7));
    socket.on('unawaited', (ack) => setTimeout(ack, 100));
    socket.on('pinged', async (by, ack) => {
      await new Promise((resolve) => conn.once('heartbeat', resolve));
      await expect.poll(() => conn.transport.name, { timeout: 30_000 }).toBe(by);
      await socket.emitWithAck('question');
      ack();
    });
  });
  io.of('/stars').on('connection', (socket) => {
    socket.on('rate', (stars, ack) => {
      for (const count of [1, 2]) socket.emit('tally', { count });
      ack(stars > 5 ? { error: 'too many' } : stars);
    });
    socket.on('kick', () => socket.disconnect());
  });
  io.of('/admin').use((_socket, next) => next(new Error('forbidden')));
  const { summary } = await project({
    'j.ts': protocolOf(`const transports = ${JSON.stringify(TRANSPORTS)}[visit.id % 3].split(',');
      const options = { path: '/rt', transports, query: { v: '2' } };
      await http.get('/');
      const main = await socketio.connect('/', { ...options, auth: { seat: 1 } });
      assert.deepEqual(await main.call('who'), [main.id, 'who=me', { seat: 1 }, '2']);
      const values = [{ bytes: Buffer.from([0, 30, 255]) }, ...Array(4).fill('é'.repeat(1000))];
      assert.deepEqual(await Promise.all(values.map((value) => main.call('echo', value))), values);
      assert.deepEqual(await main.callAll('both'), [null, 7]);
      await step('wait', () => main.call('pinged', transports.at(-1)));
      const stars = await socketio.connect('/stars', options);
      assert.equal(await stars.call('rate', 4), 4);
      assert.deepEqual(await stars.receive('tally', { count: 2 }), { count: 2 });
      await assert.rejects(stars.call('rate', 6), (error) => error instanceof RefusalError && error.code === 'too many');
      await assert.rejects(stars.call('kick'), /the server has disconnected/);
      await assert.rejects(socketio.connect('/admin', options), /was refused: forbidden/);
      await assert.rejects(socketio.connect('/', { transports: ['polling'] }), /404; if the server has a "path"/);
      await assert.rejects(socketio.connect('/', { transport: 'polling' }), /has no option "transport"/);
      assert.throws(() => main.emit('save', () => {}), /takes no callback/);
      const again = await socketio.connect('/stars', options);
      void again.call('rate', 1);
      again.close();
      await assert.rejects(again.call('rate', 1), /has closed the socket/);
      void main.call('unawaited');
      await main.call('echo', 1);
      main.emit('bye');`),
  }).run('j.ts', '--url', url, '--users', '3', '--visits', '3', '--allow-saturation');
  expect(summary).toMatchObject({ status: 'passed', errors: [], visits: { passed: 3 } });
  expect(summary.socketio!.events).toMatchObject({
    echo: { calls: got.filter((event) => event === 'echo').length },
    unawaited: { duration: { count: 3 }, unanswered: 0 },
    '/stars rate': { calls: 9, unanswered: 0, errorCodes: { 'too many': 3 } },
    '/stars kick': { unanswered: 3 },
  });
  expect(summary.steps.wait!.calls).toEqual([{ kind: 'event', name: 'pinged', count: 3 }]);
  expect([connections, got.filter((event) => event === 'bye').length]).toEqual([3, 3]);
  expect(io.engine.clientsCount).toBe(0);
});

test('a protocol user fails on a lost connection, and on an event or a refusal that it did not await', async () => {
  const { url, io } = await socketIoSite();
  io.on('connection', (socket) => {
    socket.on('crash', () => socket.conn.close());
    socket.on('refused', (ack) => ack({ ok: false }));
  });
  const { summary } = await project({
    'j.ts': protocolOf(`const socket = await socketio.connect();
      const event = ['crash', 'ignored', 'refused'][visit.id % 3];
      if (event !== 'crash') return void socket.call(event);
      socket.emit(event);
      await think('20s');`),
  }).run('j.ts', '--url', url, '--users', '3', '--visits', '3', '--timeout', '2s', '--allow-saturation');
  expect(summary.errors.map(({ message }) => message).sort()).toEqual([
    expect.stringMatching(/Event "ignored" got no \w+ within 2s/),
    expect.stringMatching(/Lost the Socket.IO connection to .*: the server closed/),
    expect.stringMatching(/Event "refused" was refused/),
  ]);
  expect(summary).toMatchObject({ status: 'failed', visits: { failed: 3 } });
});

/** `/feed` greets at once, and `/held` sends no headers until `/tell` gives it an event. */
async function streamingSite() {
  const held: ServerResponse[] = [];
  const stream =
    (then: (response: ServerResponse) => unknown): RequestListener =>
    (_request, response) =>
      then(response.setHeader('content-type', 'text/event-stream'));
  const greet = stream((response) => response.write(': hi\n\ndata: {"n":1}\n\nevent: closed\ndata: é\n\n'));
  return site({
    '/': '<button>Ask</button><p></p>',
    '/feed': greet,
    '/fetched': greet,
    '/short': stream((response) => response.end('data: 1\n\n')),
    '/silent': stream(() => undefined),
    '/held': stream((response) => held.push(response)),
    '/tell': (_request, response) => {
      for (const one of held) one.write('data: told\n\n');
      response.end();
    },
    '/chat': stream(async (response) => {
      response.write('data: a\n\n');
      await sleep(300);
      response.end('data: b\n\n');
    }),
    '/packed': stream((response) => {
      const gzip = createGzip({ flush: constants.Z_SYNC_FLUSH });
      gzip.pipe(response.setHeader('content-encoding', 'gzip'));
      gzip.write('data: packed\n\n');
    }),
    '/moved': (_request, response) => response.writeHead(302, { location: '/feed' }).end(),
  });
}

test("a page's event streams are counted, and are never waited for", async () => {
  const { url } = await streamingSite();
  const { summary, stdout } = await project({
    'j.ts': journeyOf(`await page.goto('/');
      await page.evaluate(async () => {
        const headers = { accept: 'text/event-stream' };
        new EventSource('/silent');
        fetch('/silent', { headers });
        fetch('/silent', { headers, method: 'POST' });
        await new Promise((resolve) => new EventSource('/feed').addEventListener('closed', resolve));
        await (await fetch('/short')).text();
        await (await fetch('/fetched')).body.getReader().read();
        document.querySelector('button').onclick = async () =>
          (document.querySelector('p').textContent = await (await fetch('/chat', { headers, method: 'POST' })).text());
      });
      await step('ask', async () => {
        await page.getByRole('button').click();
        await page.getByText('data: b').waitFor();
      });`),
  }).run('j.ts', '--url', url, ...ONCE);
  expect(summary.status).toBe('passed');
  expect(summary.warnings.filter((warning) => warning.includes('silent'))).toEqual([]);
  expect(summary.duration).toBeLessThan(25_000);
  expect(summary.sse!.streams).toEqual({
    'GET /feed': { opened: 1, messages: 2, bytes: 9 },
    'GET /fetched': { opened: 1, messages: 2, bytes: 9 },
    'GET /short': { opened: 1, messages: 1, bytes: 1 },
    'POST /chat': { opened: 1, messages: 2, bytes: 2 },
    'GET /silent': { opened: 2, messages: 0, bytes: 0 },
    'POST /silent': { opened: 1, messages: 0, bytes: 0 },
  });
  expect(summary.steps.ask!.server.min).toBeGreaterThan(290);
  expect(stdout).toMatch(/SSE +7 streams opened; 7 events/);
});

test('a protocol user reads event streams', async () => {
  const { url } = await streamingSite();
  const { summary } = await project({
    'j.ts': protocolOf(`const feed = await http.events('/moved');
      assert.equal(await feed.receive('closed'), 'é');
      assert.deepEqual(await feed.receive({ n: 1 }), { n: 1 });
      feed.close();
      assert.equal(await (await http.events('/packed')).receive(), 'packed');
      await assert.rejects((await http.events('/short')).receive('never'), /the server has ended the stream/);
      await assert.rejects(http.events('/'), /answered 200, and not with an event stream/);
      const [held] = await Promise.all([http.events('/held'), http.events('/silent')]);
      await http.post('/tell');
      assert.equal(await held.receive('message'), 'told');`),
  }).run('j.ts', '--url', url, ...ONCE);
  expect(summary).toMatchObject({ status: 'passed', errors: [], warnings: [] });
  expect(summary.sse!.streams).toMatchObject({
    'GET /feed': { opened: 1, messages: 2, bytes: 9 },
    'GET /held': { opened: 1, messages: 1 },
    'GET /silent': { opened: 1, messages: 0 },
  });
});
