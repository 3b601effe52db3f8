// DDP, HTTP and the page's own figures, as the browser sees them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { journeyOf, ROOT } from '../support/cli.ts';
import { fixture, project, site } from '../support/scratch.ts';

const counts = (calls: Record<string, { calls: number }>) =>
  Object.fromEntries(Object.entries(calls).map(([name, call]) => [name, call.calls]));
const TAKE_SURVEY = `
  const press = (name, next) => step(name, async () => { await root.getByRole('button', { name }).click(); await root.getByText(next).waitFor(); });
  await press('Start survey', 'Page 1');
  for (const next of ['Page 2', 'Page 3', 'Anything else?']) { await root.getByLabel('Neutral').first().check(); await press('Next', next); }
  await press('Submit', 'Thank you');`;

test("on every transport, also from another site's frame, calls are the server's by name and count", async () => {
  const app = await fixture('--delay', 'answers.save=200');
  const turk = await site({ '/': `<iframe width="1200" height="700" src="${app.url}"></iframe>` });
  const body = `
    await page.goto(['/', '/?transport=xhr', '/?transport=raw', 'http://localhost:${turk.port}/'][visit.id - 1]);
    const root = visit.id === 4 ? page.frameLocator('iframe') : page;
    ${TAKE_SURVEY}`;
  const thresholds = [
    'ddp.method{name:answers.save,step:Next}: min>199',
    'ddp.subscription{name:questions}: count==4',
    'ddp.method.failed: count==0',
    'ddp.sessions: max==1',
    'http{name:GET /survey.js}: count==4',
    'vitals.lcp: max<60s',
  ];
  const { summary, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '4',
    ...thresholds.flatMap((text) => ['--threshold', text]),
    '--allow-saturation',
  );
  const [stats, ddp] = [await app.stats(), summary.ddp!];
  expect(summary.reasons).toEqual([]);
  expect(code).toBe(0);
  expect(counts(ddp.methods)).toEqual(stats.methods);
  expect(counts(ddp.subscriptions)).toEqual(stats.subscriptions);
  expect(ddp.sessions).toMatchObject({ opened: 4, disconnects: 0, reconnects: 0, connect: { count: 4 } });
  expect(ddp.methods['answers.save']).toMatchObject({ result: { count: 12 }, updated: { count: 12 } });
  expect(ddp.subscriptions.questions!.documents).toBe(4 * 12);
  expect(ddp.collections.questions!.bytes).toBe(ddp.subscriptions.questions!.bytes);
  expect(summary.steps.Next!.ddp!.sent.messages).toBe(12);
  expect(summary.steps.Next!.server.min).toBeGreaterThan(199);
  expect(Object.keys(summary.http).filter((route) => route.includes('xhr'))).toEqual([]);
});

test('errors have their codes, and a call that is never answered keeps its wait', async () => {
  const app = await fixture('--fail', 'responses.start=0.5', '--delay', 'answers.save=20000');
  const body = `
    await page.goto('/');
    await page.getByRole('button', { name: 'Start survey' }).click();
    await page.getByText(/Page 1|planted/i).waitFor();
    if (await page.getByText('Page 1').isVisible()) await page.getByRole('button', { name: 'Next' }).click();`;
  const { summary, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '2',
    '--threshold',
    'ddp.method.failed: count<2',
    '--timeout',
    '5s',
    '--allow-saturation',
  );
  expect(code).toBe(1);
  expect(summary.ddp!.methods['responses.start']).toMatchObject({
    calls: 2,
    errors: 1,
    errorCodes: { planted: 1 },
  });
  expect(summary.ddp!.methods['answers.save']).toMatchObject({
    calls: 1,
    errors: 0,
    unanswered: 1,
    result: { count: 0 },
  });
  expect(summary.ddp!.methods['answers.save']!.duration.max).toBeGreaterThan(4900);
});

test('a server that restarts shows as a disconnect and a reconnect, and a reload as neither', async () => {
  const app = await fixture();
  const folder = project({
    'j.ts': journeyOf(`
      const start = page.getByRole('button', { name: 'Start survey' });
      await page.goto('/'); await start.waitFor(); await page.reload(); await start.waitFor();
      console.log('CONNECTED');
      const fs = await import('node:fs');
      while (!fs.existsSync('restarted')) await think(50);
      await start.click();
      await page.getByText('Page 1').waitFor({ timeout: 90_000 });`),
  });
  const run = folder.start(['run', 'j.ts', '--url', app.url, '--out', 'out', '--allow-saturation']);
  await run.printed(/CONNECTED/);
  await app.stop();
  await fixture('--port', new URL(app.url).port);
  folder.write({ restarted: '' });
  // The visit got all its answers, but for a while the app took no connection.
  expect((await run.ended).code).toBe(1);
  expect(folder.summary('out')).toMatchObject({
    visits: { passed: 1 },
    failedCalls: [{ name: 'GET /sockjs/info', code: 'net::ERR_CONNECTION_REFUSED' }],
  });
  expect(folder.summary('out').ddp!.sessions).toMatchObject({
    opened: 3,
    disconnects: 1,
    reconnects: 1,
    peak: 1,
  });
});

test("DDP from a page's worker is seen", async () => {
  const app = await fixture();
  const { url } = await site({
    '/': `<body><script>new Worker('/worker.js').onmessage = () => document.body.append('Echoed')</script>`,
    '/worker.js': `const socket = new WebSocket('${app.url.replace('http', 'ws')}/websocket');
      socket.onopen = () => [{ msg: 'connect', version: '1', support: ['1'] }, { msg: 'method', id: '1', method: 'test.echo', params: [1] }].forEach((message) => socket.send(JSON.stringify(message)));
      socket.onmessage = ({ data }) => data.includes('updated') && postMessage(1);`,
  });
  const { summary } = await project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Echoed').waitFor();`),
  }).run('j.ts', '--url', url, '--allow-saturation');
  expect(summary.ddp!.methods['test.echo']).toMatchObject({
    calls: 1,
    unanswered: 0,
    duration: { count: 1 },
  });
});

test('an app with no DDP has no such section; its requests, sockets and errors are counted, with the cache on', async () => {
  const app = await site({
    '/': `<script src="/lib.js"></script><body><script>
      console.error('Out of', 'cheese'); setTimeout(() => { throw new Error('Broken'); });
      const socket = new WebSocket('ws://' + location.host); socket.onopen = () => socket.send('héllo');
      const echoed = new Promise((resolve) => (socket.onmessage = resolve));
      Promise.all([echoed, ...['/item/1?delay=150', '/item/22?delay=150', '/gone', '/moved'].map((path) => fetch(path).then((response) => response.text()))]).then(() => document.body.append('Done'));
    </script>`,
    '/lib.js': (_, response) =>
      response.writeHead(200, { 'Cache-Control': 'max-age=600' }).end(`//${'x'.repeat(5000)}`),
    '/gone': (_, response) => response.writeHead(503).end('no'),
    '/moved': (_, response) => response.writeHead(302, { Location: '/item/3?delay=150' }).end(),
    '*': 'ok',
  });
  new WebSocketServer({ server: app.server }).on('connection', (socket) =>
    socket.on('message', () => socket.send(Buffer.alloc(10))),
  );
  const { summary } = await project({
    'j.ts': journeyOf(
      `for (const _ of [1, 2]) { await page.goto('/'); await page.getByText('Done').waitFor(); }`,
    ),
  }).run('j.ts', '--url', app.url, '--allow-saturation');
  expect(summary.ddp).toBeUndefined();
  expect(summary.websockets).toEqual({
    opened: 2,
    sent: { messages: 2, bytes: 12 },
    received: { messages: 2, bytes: 20 },
  });
  expect(summary.http).toMatchObject({
    'GET /item/:id': { requests: 6, failed: 0, statuses: { 200: 6 } },
    'GET /gone': { requests: 2, failed: 2, statuses: { 503: 2 } },
    'GET /moved': { statuses: { 302: 2 } },
    'GET /lib.js': { requests: 2, cached: 1, duration: { count: 1 } },
  });
  expect(app.requests.filter((request) => request.endsWith('lib.js'))).toHaveLength(1);
  expect(summary.http['GET /item/:id']!.duration.min).toBeGreaterThan(149);
  expect(summary.http['GET /lib.js']!.bytes).toSatisfy((bytes: number) => bytes > 5000 && bytes < 5500);
  expect(summary.pageErrors).toEqual(
    expect.arrayContaining([
      { kind: 'console', message: 'Out of cheese', count: 2 },
      { kind: 'page', message: 'Error: Broken', count: 2 },
    ]),
  );
});

test('vitals are those of the web-vitals library, and the app sees nothing of the measuring', async () => {
  const { url } = await site({
    '/vitals.js': readFileSync(join(ROOT, 'node_modules/web-vitals/dist/web-vitals.iife.js'), 'utf8'),
    '/': `<!doctype html><script src="/vitals.js"></script><p id="first">Small</p>
      <button onclick="for (const end = performance.now() + 120; performance.now() < end; );">Slow</button><script>
      window.truth = {};
      for (const name of ['TTFB', 'FCP', 'LCP', 'CLS', 'INP']) webVitals['on' + name](({ value }) => (truth[name.toLowerCase()] = value), { reportAllChanges: true });
      webVitals.onFCP(() => setTimeout(() => first.insertAdjacentHTML('beforebegin', '<h1 style="height:200px">A much larger heading</h1>'), 200));
    </script>`,
  });
  const body = `
    await page.goto('/?delay=100');
    await page.waitForFunction(() => truth.cls > 0 && truth.lcp > truth.fcp);
    await page.getByText('Slow').click();
    await page.waitForFunction(() => truth.inp > 100);
    for (const [name, value] of Object.entries(await page.evaluate(() => truth))) metrics.time(name, value);
    expect(await page.evaluate(() => [Object.getOwnPropertyNames(window).filter((name) => /busload/i.test(name)), String(WebSocket), String(fetch)].join())).toMatch(/^,[^,]*native code[^,]*,[^,]*native code/);`;
  const { summary, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    url,
    '--allow-saturation',
  );
  expect([code, summary.errors]).toEqual([0, []]);
  expect(Object.keys(summary.vitals)).toHaveLength(5);
  expect(summary.vitals).toEqual(summary.metrics.times);
});
