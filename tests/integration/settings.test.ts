// A setting is applied, with no side effect on the load, or it is refused.
import { expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { journeyOf } from '../support/cli.ts';
import { answer, liveApp, protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

const config = (settings: object) => ({ 'busload.config.ts': `export default ${JSON.stringify(settings)};` });

test('httpCredentials leaves the cache on, and a route still sees every request', async () => {
  const guarded = (body: string, headers: object) => (request, response) =>
    request.headers.authorization === `Basic ${btoa('lab:p@ss')}`
      ? answer(200, body, headers)(request, response)
      : answer(401, '', { 'WWW-Authenticate': 'Basic realm="lab"' })(request, response);
  const app = await site({
    '*': guarded('<script src="/bundle.js"></script>Hello', { 'Content-Type': 'text/html' }),
    '/bundle.js': guarded('// The app', { 'Cache-Control': 'max-age=3600' }),
  });
  const body = `for (const path of ['/1', '/2', '/3']) await page.goto(path);
    await page.route('**/bundle.js', (route) => { metrics.count('routed'); return route.fulfill({ body: '' }); });
    await page.goto('/4');`;
  const folder = project({
    'j.ts': journeyOf(body),
    ...config({ use: { httpCredentials: { username: 'lab', password: 'p@ss' } } }),
  });
  const { code, summary } = await folder.run('j.ts', '--url', app.url, '--visits', '2', '--allow-saturation');
  expect([code, summary.metrics.counts]).toEqual([0, { routed: 2 }]);
  expect(app.requests.filter((request) => request.endsWith('bundle.js'))).toHaveLength(2);
});

test("a URL's credentials and 200 KB of headers work for every kind of user, and the password is kept nowhere", async () => {
  const filler = { 'X-One': 'x'.repeat(100_000), 'X-Two': 'x'.repeat(100_000) };
  const isSignedIn = ({ headers }) => headers.authorization === `Basic ${btoa('annabel:s3cr@t%zz')}`;
  const guarded = (body: string) => (request, response) =>
    isSignedIn(request)
      ? answer(200, body, { ...filler, 'Content-Type': 'text/html' })(request, response)
      : answer(401, '', { 'WWW-Authenticate': 'Basic realm="lab"' })(request, response);
  const app = await site({
    '/api': guarded('Stored'),
    '*': guarded(`<body><script>fetch('/api').then((answer) => answer.text()).then((text) => {
      new WebSocket('ws://' + location.host + '/live').onmessage = () => document.body.append(text);
    })</script>`),
  });
  new WebSocketServer({ server: app.server, verifyClient: ({ req }) => isSignedIn(req) })
    .on('headers', (lines) => lines.push(...Object.entries(filler).map((pair) => pair.join(': '))))
    .on('connection', (socket) => socket.send('{"type":"hello"}'));
  const url = app.url.replace('//', '//annabel:s3cr%40t%zz@');
  const folder = project({
    'page.ts': journeyOf(`await page.goto('/'); await page.getByText('Stored').waitFor();`),
    'protocol.ts': protocolOf(`await http.page('/'); await (await websocket.connect('/live')).receive();`),
    // The app's other name is another origin, whose credentials only the journey has.
    'own.ts': protocolOf(`await http.get('${url.replace('127.0.0.1', 'localhost')}');
      await http.get('${app.url.replace('127.0.0.1', 'localhost')}/api');`),
    ...config({
      scenarios: {
        browser: { journey: 'page.ts' },
        light: { journey: 'page.ts', engine: 'light' },
        protocol: { journey: 'protocol.ts' },
        own: { journey: 'own.ts' },
      },
    }),
  });
  const { code, summary, output, out } = await folder.run('--url', url, '--allow-saturation');
  expect([code, summary.visits.passed], output).toEqual([0, 4]);
  const stored = ['run.json', 'summary.json', 'events.jsonl'].map((name) => folder.read(`${out}/${name}`));
  expect([output, ...stored].join()).not.toMatch(/annabel|s3cr/);
});

test("a sign-in in sessionStorage is there in a user's later visits, and a sign-out lasts", async () => {
  const app = await site({
    '/': `<body><script>document.body.append(sessionStorage.who ?? 'Nobody')</script>`,
  });
  const source = `import { expect, journey } from 'busload';
    export default journey('member', async ({ page }) => {
      await page.goto('/');
      await expect(page.locator('body')).toHaveText('Ann', { timeout: 5000 });
      await page.evaluate(() => sessionStorage.clear());
      await page.reload();
      await expect(page.locator('body')).toHaveText('Nobody', { timeout: 5000 });
    }, { async login({ page, metrics }) { metrics.count('logins'); await page.goto('/'); await page.evaluate(() => (sessionStorage.who = 'Ann')); } });`;
  const { summary } = await project({ 'j.ts': source }).run('j.ts', '--url', app.url, '--visits', '3');
  expect([summary.errors, summary.visits.passed, summary.metrics.counts]).toEqual([[], 3, { logins: 1 }]);
});

test("protocol users begin with a storageState's cookies and Meteor's sign-in, and a device's user agent", async () => {
  const seen: object[] = [];
  const app = await liveApp({
    pages: { '/': ({ headers }, response) => (seen.push(headers), response.end()) },
    methods: { login: ({ resume }) => ({ id: 'ann', token: resume }) },
  });
  const cookie = (name: string, domain: string) => ({
    name,
    value: '喝',
    domain,
    path: '/',
    expires: -1,
    secure: false,
  });
  const state = {
    cookies: [cookie('own', '127.0.0.1'), cookie('other', '.example.com')],
    origins: [{ origin: app.url, localStorage: [{ name: 'Meteor.loginToken', value: 'token-1' }] }],
  };
  const folder = project({
    'j.ts': protocolOf(`await http.get('/'); await ddp.call('save');`),
    'state.json': `\uFEFF${JSON.stringify(state)}`,
    ...config({ use: { storageState: 'state.json' }, device: 'Pixel 7' }),
  });
  expect((await folder.run('j.ts', '--url', app.url)).code).toBe(0);
  expect(seen).toMatchObject([
    { cookie: Buffer.from('own=喝').toString('latin1'), 'user-agent': expect.stringContaining('Pixel 7') },
  ]);
  expect(app.called).toEqual([
    { name: 'login', params: [{ resume: 'token-1' }] },
    { name: 'save', params: [] },
  ]);
});

test('protocol users refuse a proxy', async () => {
  const app = await site();
  const { code, stderr } = await project({
    'j.ts': protocolOf(`await http.get('/');`),
    ...config({ use: { proxy: { server: 'http://127.0.0.1:1' } } }),
  }).cli('run', 'j.ts', '--url', app.url);
  expect([code, stderr, app.requests]).toEqual([
    2,
    expect.stringContaining(`"use.proxy" needs a browser`),
    [],
  ]);
});

test("documents have the ids that Meteor's client gives them, and a second `added` merges", async () => {
  const hex = '507f1f77bcf86cd799439011';
  const added = [
    [hex, { kind: 'oid' }],
    [`-${hex}`, { kind: 'text' }],
    ['~7', { kind: 'number' }],
    ['--dash', { kind: 'dash' }],
    ['twice', { a: 1, b: 1 }],
    ['twice', { b: 2 }],
  ];
  const app = await liveApp({
    publications: {
      all(send, sub) {
        for (const [id, fields] of added) send({ msg: 'added', collection: 'things', id, fields });
        send({ msg: 'ready', subs: [sub] });
      },
    },
  });
  const body = `await ddp.subscribe('all');
    const things = ddp.collection('things');
    await ddp.call('report', things.find(), things.find().map(({ _id }) => things.findOne(_id)));`;
  await project({ 'j.ts': protocolOf(body) }).run('j.ts', '--url', app.url);
  const documents = [
    { _id: { $type: 'oid', $value: hex }, kind: 'oid' },
    { _id: hex, kind: 'text' },
    { _id: 7, kind: 'number' },
    { _id: '-dash', kind: 'dash' },
    { _id: 'twice', a: 1, b: 2 },
  ];
  expect(app.called[0]!.params).toEqual([documents, documents]);
});

test('tests that Playwright fails do not pass, and none goes to the host that --url replaces', async () => {
  const own = await site();
  const late = (code: string) => `<script>setTimeout(() => { ${code} }, 1500)</script>`;
  const app = await site({
    '/box': `<input type="checkbox" disabled>${late(`document.querySelector('input').checked = true`)}`,
    '/last': `<body><button disabled>Reply</button>${late(`document.body.insertAdjacentHTML('beforeend', '<button>Reply</button>')`)}`,
    '/tall': `<body style="margin: 200px 0 2000px"><div style="height: 2000px" onclick="document.title = Math.round(event.offsetY / 100)"></div>`,
    '/broken': `<h1>Hello</h1><script>throw new Error('broken')</script>`,
  });
  const spec = (body: string, fixtures = '{}') =>
    `import { expect, test as base } from '@playwright/test';\nconst test = base.extend(${fixtures});\n${body}`;
  const folder = project({
    'playwright.config.ts': `export default { expect: { timeout: 1000 }, use: { baseURL: '${own.url}', actionTimeout: 2500 } };`,
    'box.spec.ts': spec(
      `test('box', async ({ page }) => { await page.goto('/box'); await page.locator('input').check(); });`,
    ),
    'last.spec.ts': spec(
      `test('last', async ({ page }) => { await page.goto('/last'); await page.getByRole('button').last().click(); });`,
    ),
    'tall.spec.ts': spec(
      `test('tall', async ({ page }) => { await page.goto('/tall'); await page.locator('div').click(); await expect(page).toHaveTitle('10'); });`,
    ),
    'guard.spec.ts': spec(
      `test('guard', async ({ page }) => { await page.goto('/broken'); await expect(page.locator('h1')).toBeVisible(); });`,
      `{ guard: [async ({ context }, use) => { const errors = []; context.on('page', (page) => page.on('pageerror', (error) => errors.push(error))); await use(); expect(errors).toEqual([]); }, { auto: true }] }`,
    ),
    'host.spec.ts': spec(
      `test('host', ({ page }) => expect(page.locator('h1')).toBeVisible());`,
      `{ page: async ({ page }, use) => { const home = '${own.url}'; await page.goto(home); await use(page); } }`,
    ),
  });
  // With no load given, each file's only test is run.
  const { code, summary } = await folder.run(
    ...['box', 'last', 'tall', 'guard', 'host'].map((name) => `${name}.spec.ts`),
    '--url',
    app.url,
    '--allow-saturation',
  );
  expect([code, summary.visits, own.requests]).toMatchObject([1, { started: 5, failed: 5 }, []]);
});
