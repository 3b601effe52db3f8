// Disruptions, held against what the servers saw.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { journeyOf } from '../support/cli.ts';
import { steerable, until } from '../support/disrupt.ts';
import { answer, CLIENT, liveApp, protocolOf } from '../support/live.ts';
import { graphQlApp } from '../support/realtime.ts';
import { project, site } from '../support/scratch.ts';
import { freePort } from '../support/servers.ts';
import { socketIoSite } from '../support/socketio.ts';

const config = (source: string) => ({ 'busload.config.ts': `export default { ${source} };` });
const KINDS = `scenarios: { browser: { journey: 'page.ts' }, light: { journey: 'page.ts', engine: 'light' }, protocol: { journey: 'protocol.ts' } }`;
const PAGES = `scenarios: { browser: { journey: 'page.ts' }, light: { journey: 'page.ts', engine: 'light' } }`;
const users = (count: number) => ['--users', `${count}`, '--visits', `${count}`, '--timeout', '60s'];
const never = () => new Promise(() => undefined);

/** Its `save` stores at once, and answers a key only the second time. */
async function slowStore() {
  const held: string[] = [];
  const app = await liveApp({
    pages: {
      '/': `${CLIENT}<button onclick="call('save', location.search.slice(1)).then(() => this.append('Thanks'))">Send</button>
        <script>for (const type of ['offline', 'online']) addEventListener(type, () => (document.title += ' ' + type + ':' + navigator.onLine))</script>`,
      '/keys': (_, response) => response.end(JSON.stringify(held)),
    },
    methods: { save: (key) => (held.push(key), held.indexOf(key) === held.length - 1 ? never() : 'ok') },
  });
  return { ...app, held };
}

const SEND = `await page.goto('/?v' + visit.id); await page.getByRole('button').click(); await page.getByText('Thanks').waitFor();`;
const STORE_FILES = {
  'page.ts': journeyOf(`${SEND} audit.saved('answers', 'v' + visit.id);`),
  'protocol.ts': protocolOf(
    `await step('save', () => ddp.call('save', 'v' + visit.id)); audit.saved('answers', 'v' + visit.id);`,
  ),
};
const AUDIT = `timeouts: { settle: '200ms' }, audit: { answers: async ({ url }) => (await fetch(url + 'keys')).json() }`;

describe('every kind of user', () => {
  test('sends its open method again after a disconnect, and the audit finds the doubles', async () => {
    const app = await slowStore();
    const run = await steerable(
      project({ ...STORE_FILES, ...config(`${KINDS}, ${AUDIT}`) }),
      '--url',
      app.url,
      ...users(6),
      '--workers',
      '2',
    );
    await until(() => app.held.length === 6);
    await run.disrupt('disconnect');
    const { code, summary, output } = await run.ended();
    expect([app.held.length, app.sessions()], output).toEqual([12, 12]);
    expect([code, summary.visits.passed, summary.audit]).toEqual([
      1,
      6,
      { answers: { saved: 6, lost: 0, duplicated: 6 } },
    ]);
    expect(summary.reasons).toHaveLength(1);
    expect(summary.disruptions).toMatchObject([
      { kind: 'disconnect', users: 6, reconnect: { count: 6 }, notReconnected: 0, failedVisits: 0 },
    ]);
  });

  test('reaches nothing while it is offline, and a page is told', async () => {
    const app = await slowStore();
    const page = journeyOf(`${SEND} expect(await page.title()).toBe('offline:false online:true');`);
    const run = await steerable(
      project({ ...STORE_FILES, 'page.ts': page, ...config(KINDS) }),
      '--url',
      app.url,
      ...users(3),
    );
    await until(() => app.held.length === 3);
    const beganAt = Date.now();
    await run.disrupt('offline', { forMs: 2500 });
    await until(() => app.sessions() > 3);
    expect(Date.now() - beganAt).toBeGreaterThan(2400);
    const { code, summary, output } = await run.ended();
    expect([code, app.held.length], output).toEqual([0, 6]);
    expect(summary.disruptions).toMatchObject([{ kind: 'offline', users: 3, reconnect: { count: 3 } }]);
    expect(summary.disruptions![0]!.recoveredMs).toBeGreaterThanOrEqual(2500);
    expect(summary.scenarios.protocol!.steps.save!.network!.max).toBeGreaterThan(2450);
  });

  test('gets its page again at a reload, and repeats no call', async () => {
    let isOver = false;
    const app = await liveApp({
      pages: {
        '/': `${CLIENT}<script>(async () => { while (!(await call('isOver')).result) await new Promise((go) => setTimeout(go, 50)); document.write('Over'); })()</script>`,
      },
      methods: { isOver: () => isOver },
    });
    const files = {
      'page.ts': journeyOf(`await page.goto('/'); await page.getByText('Over', { exact: true }).waitFor();`),
      'protocol.ts': protocolOf(
        `await http.page('/'); await ddp.call('once'); while (!(await ddp.call('isOver'))) await think(50);`,
      ),
    };
    const run = await steerable(project({ ...files, ...config(KINDS) }), '--url', app.url, ...users(3));
    await until(() => app.sessions() === 3);
    await sleep(500);
    await run.disrupt('reload');
    await until(() => app.sessions() === 6);
    isOver = true;
    const { code, summary, output } = await run.ended();
    expect(code, output).toBe(0);
    expect(app.requests.filter((path) => path === '127.0.0.1/')).toHaveLength(6);
    expect(app.called.filter(({ name }) => name === 'once')).toHaveLength(1);
    expect(summary.disruptions).toMatchObject([{ kind: 'reload', users: 3, reconnect: { count: 3 } }]);
  });
});

test('reloads wait for what was typed to be sent, and cut off no navigation', async () => {
  const saved: (string | null)[] = [];
  const app = await site({
    '/': `<form action="/done"><label>Name <input name="name" autocomplete="off" required></label><button>Submit</button></form>`,
    '/done': ({ url }, response) => {
      saved.push(new URL(url!, 'http://app').searchParams.get('name'));
      response.writeHead(200, { 'content-type': 'text/html' }).end('Thank you');
    },
  });
  const round = `await page.goto('/'); await page.getByLabel('Name').fill('Ann'); await think(150);
    await page.getByRole('button').click(); await page.getByText('Thank you').waitFor();
    await person.completeSurvey({ url: '/', answers: { Name: 'Ann' } });`;
  const page = journeyOf(
    `const fs = await import('node:fs'); do { ${round} } while (!fs.existsSync('finish'));`,
  );
  const folder = project({ 'page.ts': page, ...config(`${PAGES}, think: 100`) });
  const run = await steerable(folder, '--url', app.url, ...users(2));
  await until(() => saved.length > 1);
  for (let count = 0; count < 12; count++) await Promise.all([run.disrupt('reload'), sleep(230)]);
  folder.write({ finish: '' });
  const { code, summary, output } = await run.ended();
  expect([code, new Set(saved)], output).toEqual([0, new Set(['Ann'])]);
  expect(summary.disruptions!.reduce((sum, { users }) => sum + users, 0)).toBeGreaterThan(5);
});

test('a reload just after a navigation loads the new page, and not the one before', async () => {
  let rounds = 0;
  const app = await site({
    '/a': '<h1>a</h1>',
    '/b': (_, response) => (
      rounds++,
      response.writeHead(200, { 'content-type': 'text/html' }).end('<h1>b</h1>')
    ),
  });
  const page = journeyOf(`const fs = await import('node:fs');
    do for (const name of ['a', 'b']) {
      await page.goto('/' + name, { waitUntil: 'commit' });
      if ((await page.locator('h1').textContent()) !== name) throw new Error('The page before came back');
    } while (!fs.existsSync('finish'));`);
  const folder = project({ 'page.ts': page, ...config(`scenarios: { browser: { journey: 'page.ts' } }`) });
  const run = await steerable(folder, '--url', app.url, ...users(4));
  await until(() => rounds > 8);
  for (let count = 0; count < 20; count++) await Promise.all([run.disrupt('reload'), sleep(300)]);
  folder.write({ finish: '' });
  const { code, summary, output } = await run.ended();
  expect([code, summary.visits.passed], output).toEqual([0, 4]);
  expect(summary.disruptions!.reduce((sum, { users }) => sum + users, 0)).toBeGreaterThan(5);
});

test("a page's requests and streams break too, which fails no run, while the app's own refusals still do", async () => {
  const open = { streams: 0, writes: 0 };
  const app = await site({
    '/': `<script>
      new EventSource('/stream').onmessage = ({ data }) => document.body.append(data);
      const save = () => fetch('/save', { method: 'POST' }).then(() => fetch('/refused', { method: 'POST' })).then(() => document.body.append('Saved'), save);
      save();
    </script><body>`,
    '/stream': (_, response) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .write(`retry: 100\ndata: ${++open.streams > 2 ? 'Again' : 'First'}\n\n`),
    '/save': (_, response) => ++open.writes > 2 && response.end(),
    '/refused': answer(500),
  });
  // A browser repeats by itself a request that breaks on a connection which it had used before.
  app.server.prependListener('request', (_, response) => response.setHeader('connection', 'close'));
  const page = journeyOf(
    `await page.goto('/'); await page.getByText('Again').waitFor(); await page.getByText('Saved').waitFor();`,
  );
  const run = await steerable(project({ 'page.ts': page, ...config(PAGES) }), '--url', app.url, ...users(2));
  await until(() => open.streams === 2 && open.writes === 2);
  await sleep(500);
  await run.disrupt('disconnect');
  const { summary, output } = await run.ended();
  expect(summary.failedCalls, output).toEqual([
    { kind: 'http', name: 'POST /refused', code: '500', count: 2 },
  ]);
  expect(summary.disruptions, output).toMatchObject([{ users: 2, reconnect: { count: 2 } }]);
  expect(summary.warnings.join()).toMatch(/Disruptions broke \d writes?, and the run has no audit/);
});

test("busload's proxy changes no error's name, and blocks the hosts that a browser would", async () => {
  const [port, other] = [await freePort(), await site()];
  const app = await site({
    '/': `<script>Promise.allSettled([fetch('http://127.0.0.1:${port}/closed'), ...Array.from({ length: 100 }, (_, i) => fetch('http://blocked' + i + '.localhost:${other.port}/')), fetch('http://open.localhost:${other.port}/', { mode: 'no-cors' })]).then(() => document.write('Done'))</script>`,
  });
  const page = journeyOf(
    `await page.goto('/'); await page.getByText('Done', { exact: true }).waitFor(); await page.goto('http://127.0.0.1:${port}/');`,
  );
  const hosts = `hosts: { allow: ['open.localhost'] }`;
  const { summary } = await (
    await steerable(
      project({ 'page.ts': page, ...config(`${PAGES}, ${hosts}`) }),
      '--url',
      app.url,
      ...users(2),
    )
  ).ended();
  expect(summary.errors.map(({ message }) => message)).toEqual(
    Array(2).fill(expect.stringContaining('net::ERR_CONNECTION_REFUSED')),
  );
  expect(new Set(summary.failedCalls!.map(({ code }) => code))).toEqual(
    new Set(['net::ERR_CONNECTION_REFUSED']),
  );
  expect(other.requests).toEqual(['open.localhost/', 'open.localhost/']);
});

describe("a protocol user's client reconnects as the real one does", () => {
  test.each(['websocket', 'polling'])("Socket.IO by %s, beside Socket.IO's own client", async (transport) => {
    const options = `{ transports: ['${transport}'], auth: { token: 'abc' } }`;
    const body = `const hung = await socket.CALL('hang').catch(() => 'rejected'); await socket.CALL('after', hung);`;
    const app = await socketIoSite({
      '/': `<script src="/socket.io/socket.io.min.js"></script><script type="module">const socket = io(${options}); ${body.replaceAll('CALL', 'emitWithAck')} document.body.append('Done')</script>`,
    });
    const seen = { hangs: 0, after: [] as string[], joins: [] as number[] };
    app.io.on('connection', (socket) => {
      if (socket.handshake.auth.token === 'abc') seen.joins.push(Date.now());
      socket.on('hang', () => seen.hangs++);
      socket.on('after', (what, acknowledge) => (seen.after.push(what), acknowledge()));
    });
    const files = {
      'page.ts': journeyOf(`await page.goto('/'); await page.getByText('Done', { exact: true }).waitFor();`),
      'protocol.ts': protocolOf(
        `const socket = await socketio.connect('/', ${options}); ${body.replaceAll('CALL', 'call')}`,
      ),
    };
    const run = await steerable(project({ ...files, ...config(KINDS) }), '--url', app.url, ...users(3));
    await until(() => seen.hangs === 3);
    await sleep(500);
    const cutAt = Date.now();
    await run.disrupt('disconnect');
    const { code, summary, output } = await run.ended();
    expect(code, output).toBe(0);
    expect([seen.hangs, seen.after]).toEqual([3, ['rejected', 'rejected', 'rejected']]);
    expect(Math.min(...seen.joins.slice(3)) - cutAt).toBeGreaterThan(490);
    expect(summary.disruptions).toMatchObject([{ users: 3, reconnect: { count: 3 }, notReconnected: 0 }]);
  });

  test('an event stream says where it was, and a plain WebSocket comes back only if asked to', async () => {
    const seen = { lastIds: [] as unknown[], sockets: [] as string[] };
    const app = await site({
      '/feed': ({ headers }, response) => {
        const count = seen.lastIds.push(headers['last-event-id']);
        response
          .writeHead(200, { 'content-type': 'text/event-stream' })
          .write(`retry: 200\nid: e${count}\nevent: n${count}\ndata: x\n\n`);
      },
    });
    new WebSocketServer({ server: app.server }).on('connection', (socket, { url }) => {
      seen.sockets.push(url!);
      socket.on('message', (data) => socket.send(String(data)));
    });
    const body = `const [kept, plain] = [await websocket.connect('/kept', { reconnect: true }), await websocket.connect('/plain')];
      const feed = await http.events('/feed');
      await feed.receive('n2');
      await kept.call({ id: 1, type: 'echo' });
      plain.send('lost');`;
    const run = await steerable(project({ 'j.ts': protocolOf(body) }), 'j.ts', '--url', app.url, ...users(1));
    await until(() => seen.lastIds.length === 1);
    await sleep(500);
    await run.disrupt('disconnect');
    const { summary } = await run.ended();
    expect(seen).toEqual({ lastIds: [undefined, 'e1'], sockets: ['/kept', '/plain', '/kept'] });
    expect(summary.errors).toMatchObject([
      { message: expect.stringContaining('Cannot send: the WebSocket /plain was lost') },
    ]);
    expect(summary.disruptions).toMatchObject([{ failedVisits: 1 }]);
  });

  test('graphql-ws sends an open mutation again', async () => {
    const app = await graphQlApp('');
    const body = `const socket = await graphql.connect('/graphql');
      let calls = 0, longest = 0;
      for (; longest < 1300; calls++) { const at = Date.now(); await socket.call('mutation { save(text: "a") }'); longest = Date.now() - at; }
      metrics.count('calls', calls);`;
    const run = await steerable(project({ 'j.ts': protocolOf(body) }), 'j.ts', '--url', app.url, ...users(1));
    await until(() => app.seen.saves > 0);
    await run.disrupt('disconnect');
    const { code, summary, output } = await run.ended();
    expect(code, output).toBe(0);
    // The cut may come between a call's sending and its arrival.
    expect(app.seen.saves - summary.metrics.counts.calls!).toBeOneOf([0, 1]);
    expect(summary.disruptions).toMatchObject([{ reconnect: { count: 1 }, brokenCalls: 1 }]);
  });
});

describe('a planned disruption', () => {
  test('hits its share of the users over two workers, and one that tests nothing gives no verdict', async () => {
    const app = await liveApp({});
    const folder = project({
      'j.ts': protocolOf(`await ddp.call('hello'); await think('5s');`),
      ...config(`disruptions: [{ at: '1m', reload: 1 }]`),
    });
    const { code, summary } = await folder.run(
      'j.ts',
      '--url',
      app.url,
      ...users(40),
      '--workers',
      '2',
      '--allow-saturation',
      '--disrupt',
      'disconnect:30%@3s',
    );
    expect([summary.disruptions, app.sessions()]).toMatchObject([
      [{ kind: 'disconnect', second: 3, users: 12, reconnect: { count: 12 } }],
      52,
    ]);
    expect([code, summary.reasons]).toEqual([
      3,
      [expect.stringContaining('The run had ended before the reload at 1m')],
    ]);
  });

  test('that is a command lasts until the app answers again, and gives no verdict if it fails', async () => {
    let isDown = false;
    const app = await liveApp({
      pages: {
        '/': (_, response) => response.writeHead(isDown ? 502 : 200).end(),
        '/restart': (_, response) => {
          isDown = true;
          app.drop();
          setTimeout(() => (isDown = false), 1500);
          response.end();
        },
      },
    });
    const body = `for (let i = 0; i < 30; i++) { await ddp.call('save'); await think(200); }`;
    const restart = `node -e "fetch('${app.url}/restart')" && touch ran # TOKEN=hunter22`;
    const folder = project({
      'j.ts': protocolOf(body),
      ...config(
        `disruptions: [{ at: '2s', command: ${JSON.stringify(restart)} }, { at: '2s', command: 'echo no unit, TOKEN=hunter22 >&2; exit 5' }]`,
      ),
    });
    const { code, summary, out } = await folder.run(
      'j.ts',
      '--url',
      app.url,
      ...users(5),
      '--allow-saturation',
      '--threshold',
      'recovery: max<2m',
    );
    expect([code, summary.reasons]).toEqual([
      3,
      [expect.stringContaining('The command at 2s ended with code 5: no unit')],
    ]);
    expect(folder.has('ran')).toBe(true);
    expect(folder.read(`${out}/events.jsonl`)).not.toContain('hunter22');
    expect(summary.disruptions!.map(({ users }) => users)).toEqual([5, 5]);
    expect(summary.disruptions![0]!.recoveredMs).toBeGreaterThan(1500);
  });
});
