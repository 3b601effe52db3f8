// What a page shows is no proof that the server did the work, so calls decide the verdict.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import {
  answer,
  buttons,
  CLIENT,
  liveApp,
  pressInTurn,
  protocolOf,
  refuse,
  silence,
} from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

const named = ({ failedCalls = [] }: { failedCalls?: { name: string; code: string; count: number }[] }) =>
  failedCalls.map(({ name, code, count }) => `${name}: ${code} ×${count}`).sort();
const FORBID = `<script>const forbid = () => document.head.insertAdjacentHTML('beforeend',
  '<meta http-equiv="Content-Security-Policy" content="connect-src ws:">')</script>`;
const never = () => new Promise(() => undefined);

test('each way in which a server can lose work fails the run, though every page says "Done"', async () => {
  const acts = {
    refused: `call('limited')`,
    'refused late': `call('slow')`,
    'never answered': `call('lost')`,
    'subscription refused': `subscribe('private')`,
    'subscription never ready': `subscribe('stuck')`,
    'late 500': `post('/save?delay=1500')`,
    'read 503': `fetch('/down')`,
    'read 429': `fetch('/busy')`,
    'write 400': `post('/invalid')`,
    reset: `fetch('/reset')`,
    aborted: `post('/abandoned', { signal: AbortSignal.timeout(200) })`,
    'write never answered': `post('/void')`,
    'read never answered': `fetch('/void')`,
    'second of a chain': `await post('/first?delay=300'); await post('/second')`,
    beacon: `navigator.sendBeacon('/beacon?delay=300', 'x')`,
    autosave: `setTimeout(() => post('/autosave'), 300)`,
    'signed out': `post('/expired')`,
    forbidden: `forbid(); post('/forbidden')`,
    'forbidden XHR': `forbid(); const xhr = new XMLHttpRequest(); xhr.open('POST', '/barred'); xhr.send()`,
    'shared worker': `new SharedWorker('/shared.js'); await post('/first?delay=1000')`,
  };
  const app = await liveApp({
    pages: {
      '/': buttons(acts) + FORBID,
      '/expired': answer(302, '', { Location: '/sign-in' }),
      '/sign-in': answer(401),
      '/shared.js': `fetch('/from-worker', { method: 'POST' })`,
      ...Object.fromEntries(
        ['/save', '/second', '/beacon', '/autosave', '/from-worker'].map((path) => [path, answer(500)]),
      ),
      '/first': answer(200),
      '/down': answer(503),
      '/busy': answer(429),
      '/invalid': answer(400),
      '/reset': ({ socket }) => socket.resetAndDestroy(),
      '/abandoned': silence,
      '/void': silence,
    },
    methods: { limited: refuse('too-many-requests'), slow: refuse(500, 2000), lost: never },
    publications: { private: (send, id) => send({ msg: 'nosub', id, error: { error: 403 } }), stuck: never },
  });
  const names = Object.keys(acts);
  const { code, summary, stdout } = await project({ 'j.ts': journeyOf(pressInTurn(names)) }).run(
    ...['j.ts', '--url', app.url, '--users', '3', '--visits', `${names.length}`, '--timeout', '6s'],
    ...['--threshold', 'ddp.method{name:slow}: max<1500', '--allow-saturation'],
  );
  expect(summary.visits).toMatchObject({ passed: names.length, failed: 0 });
  expect(named(summary)).toEqual(
    [
      'limited: too-many-requests',
      'slow: 500',
      'lost: unanswered',
      'private: 403',
      'stuck: unanswered',
      'POST /save: 500',
      'GET /down: 503',
      'GET /busy: 429',
      'POST /invalid: 400',
      'GET /reset: net::ERR_CONNECTION_RESET',
      'POST /abandoned: aborted',
      'POST /void: unanswered',
      'GET /void: unanswered',
      'POST /second: 500',
      'POST /beacon: 500',
      'POST /autosave: 500',
      'GET /sign-in: 401',
      'ANY /forbidden: content-security-policy',
      'ANY /barred: content-security-policy',
      'POST /from-worker: 500',
    ]
      .map((call) => `${call} ×1`)
      .sort(),
  );
  expect(code).toBe(1);
  // The visit stays, so a call is timed to its answer; and that wait is in no step.
  expect(summary.thresholds).toMatchObject([{ ok: false, samples: 1 }]);
  expect(summary.thresholds[0]!.value).toBeGreaterThan(1990);
  expect(summary.http['POST /save']!.duration.min).toBeGreaterThan(1490);
  expect(summary.steps['never answered']!.wall.max).toBeLessThan(summary.ddp!.methods.lost!.duration.min!);
  expect(summary.errors).toContainEqual(
    expect.objectContaining({
      step: 'refused',
      message: expect.stringContaining('"limited" failed with too-many-requests'),
    }),
  );
  expect(stdout).toMatch(/If that is expected, add --allow '.+: .+'/);
});

test('a navigation hides no write that is refused, aborted or overdue, and spoils none that is answered', async () => {
  const other = await site({ '/next': 'Next' });
  const leave = `location.assign('/next')`;
  const acts = {
    beacon: `navigator.sendBeacon('/refused/beacon?delay=2500'); ${leave}`,
    keepalive: `post('/refused/keepalive?delay=300', { keepalive: true }); ${leave}`,
    'to another site': `post('/refused/abroad?delay=300', { keepalive: true }); location.assign('http://localhost:${other.port}/next')`,
    'on leaving': `onpagehide = () => navigator.sendBeacon('/refused/pagehide'); ${leave}`,
    aborted: `post('/void/aborted', { signal: AbortSignal.timeout(200) }).finally(() => location.assign('/next?delay=500'))`,
    overdue: `post('/void/overdue'); setTimeout(() => ${leave}, 6500)`,
    stored: `navigator.sendBeacon('/stored?delay=4000'); post('/stored?delay=1000', { keepalive: true }); ${leave}`,
    'cut off': `post('/void/cut'); ${leave}`,
    'cut off on leaving': `onpagehide = () => post('/void/pagehide'); ${leave}`,
  };
  const app = await site({
    '/': buttons(acts, ''),
    '/next': 'Next',
    '/stored': answer(204),
    '*': ({ url }, response) => url!.startsWith('/refused') && response.writeHead(500).end(),
  });
  const names = Object.keys(acts);
  const body = `const name = ${JSON.stringify(names)}[visit.id - 1];
    await page.goto('/');
    await step(name, async () => { await page.getByRole('button', { name, exact: true }).click(); await page.getByText('Next').waitFor({ timeout: 60000 }); });`;
  const { summary } = await project({ 'j.ts': journeyOf(body) }).run(
    ...['j.ts', '--url', app.url, '--users', '3', '--visits', `${names.length}`, '--timeout', '6s'],
  );
  expect(summary.visits.passed).toBe(names.length);
  expect(named(summary)).toEqual([
    'POST /refused/abroad: 500 ×1',
    'POST /refused/beacon: 500 ×1',
    'POST /refused/keepalive: 500 ×1',
    'POST /refused/pagehide: 500 ×1',
    'POST /void/aborted: aborted ×1',
    'POST /void/overdue: unanswered ×1',
  ]);
  expect(summary.http['POST /stored']).toMatchObject({ requests: 2, failed: 0 });
  expect(summary.http['POST /stored']!.duration.max).toBeGreaterThan(3990);
  expect(summary.warnings.filter((warning) => warning.includes('was cut off')).sort()).toEqual(
    ['cut', 'pagehide'].map((path) => expect.stringContaining(`"POST /void/${path}"`)),
  );
});

test('what healthy apps do passes with no allow, and what nobody can know only warns', async () => {
  const third = await site({ '*': answer(500) });
  const acts = {
    'missing file': `fetch('/missing')`,
    'missing icon': `fetch('/favicon.ico')`,
    'cancelled read': `fetch('/void', { signal: AbortSignal.timeout(100) })`,
    'event stream': `new EventSource('/events'); new EventSource('/void')`,
    'fetched stream': `fetch('/events')`,
    'long poll': `await fetch('/poll?first'); for (;;) await fetch('/poll')`,
    'unread answer': `post('/unread'); post('/nothing')`,
    'third party': `post('http://localhost:${third.port}/track', { mode: 'no-cors' })`,
    mocked: `post('/mocked')`,
    'cut off': `post('/void'); call('lost'); setTimeout(() => location.assign('/next'), 300); await fetch('/unread?delay=600')`,
    'reported only': `location.assign('/reporting')`,
    housekeeping: `subscribe('meteor_autoupdate_clientVersions')`,
    worker: `new Worker('/worker.js')`,
    'engine.io': `post('/socket.io/?EIO=4&transport=polling&sid=1'); fetch('/socket.io/?EIO=4&transport=polling&sid=1')`,
  };
  const app = await liveApp({
    pages: {
      '/': buttons(acts) + `<script>fetch('/held')</script>`,
      '/next': 'Done',
      '/reporting': answer(200, `<script>fetch('/nothing').then(() => document.write('Done'))</script>`, {
        'Content-Type': 'text/html',
        'Content-Security-Policy-Report-Only': "connect-src 'none'",
      }),
      '/worker.js': '',
      '/void': silence,
      '/held': silence,
      '/unread': answer(200, 'x'.repeat(100_000), { 'Cache-Control': 'no-store' }),
      '/nothing': answer(204),
      '/events': (_, response) =>
        response.writeHead(200, { 'Content-Type': 'text/event-stream' }).write('data: 1\n\n'),
      '/poll': ({ url }, response) => url!.endsWith('first') && response.end(),
      '/socket.io/': ({ method }, response) => method === 'POST' && response.end('ok'),
    },
    methods: { lost: never },
    publications: { meteor_autoupdate_clientVersions: never },
  });
  const names = Object.keys(acts);
  const body = `if (visit.id === ${names.indexOf('mocked') + 1}) await page.route('**/mocked', (route) => route.fulfill({ status: 500 }));
    ${pressInTurn(names)}`;
  const { code, summary } = await project({ 'j.ts': journeyOf(body) }).run(
    ...['j.ts', '--url', app.url, '--users', '3', '--visits', `${names.length}`, '--timeout', '6s'],
    '--allow-saturation',
  );
  expect([summary.reasons, code]).toEqual([[], 0]);
  expect(summary.warnings.toSorted()).toEqual([
    'Method "lost" was cut off by a navigation or by the end of its visit, once.',
    'Request "GET /missing" failed with 404, once.',
    'Request "POST /void" was cut off by a navigation or by the end of its visit, once.',
    `Request "POST localhost:${third.port}/track" failed with 500, once.`,
  ]);
  expect(Object.keys(summary.http).filter((route) => /socket\.io|mocked/.test(route))).toEqual([]);
});

test("a service worker's requests are the calls, once each, and its stored answers are none", async () => {
  const app = await site({
    '/': `<p id="out"></p><button onclick="fetch('/shell').then(() => fetch('/api/list')).then(() => (out.textContent = 'Done'))">Go</button>
      <script>navigator.serviceWorker.register('/sw.js'); navigator.serviceWorker.oncontrollerchange = () => (out.textContent = 'Ready')</script>`,
    '/sw.js': `oninstall = (event) => event.waitUntil(caches.open('all').then((cache) => cache.addAll(['/shell', '/big'])).then(() => skipWaiting()));
      onactivate = (event) => event.waitUntil(clients.claim());
      onfetch = (event) => event.respondWith(caches.match(event.request).then((kept) => kept ?? fetch(event.request).then(() => new Response('From the shelf'))));`,
    '/shell': 'shell',
    '/big': 'x'.repeat(1e6),
    '/api/list': answer(500),
  });
  const body = `await page.goto('/'); await page.getByText('Ready').waitFor(); await page.getByText('Go').click(); await page.getByText('Done').waitFor();`;
  const { summary } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '2',
  );
  const served = (path: string) => app.requests.filter((request) => request.endsWith(path)).length;
  expect(named(summary)).toEqual(['GET /api/list: 500 ×2']);
  expect(summary.http['GET /api/list']!.requests).toBe(served('/api/list'));
  expect(summary.http['GET /big']!.bytes).toBeGreaterThan(2e6);
  const shell = summary.http['GET /shell']!;
  expect([shell.requests - shell.cached, shell.cached]).toEqual([served('/shell'), 2]);
});

test('the printed flag, the config or a threshold on the call excuses it; a limit on visits does not', async () => {
  const app = await liveApp({
    pages: { '/': buttons({ save: `call("it's: odd"); post('/survey/17')` }), '*': answer(409) },
    methods: { "it's: odd": refuse('taken, sorry') },
  });
  const folder = project({
    'j.ts': journeyOf(pressInTurn(['save'])),
    'allow.config.ts': `export default { allow: { 'POST /survey/*': [409] }, thresholds: { 'ddp.method.failed': 'count<2', 'http.failed': 'count==0' } };`,
  });
  const first = await folder.run(
    'j.ts',
    '--url',
    app.url,
    '--threshold',
    'visit.failed: rate<=1',
    '--threshold',
    'call.failed{step:other}: count<9',
  );
  expect(named(first.summary)).toEqual(['POST /survey/:id: 409 ×1', "it's: odd: taken, sorry ×1"]);
  const flags = [...first.stdout.matchAll(/add --allow '([^']+)'/g)].flatMap(([, text]) => [
    '--allow',
    text!,
  ]);
  expect((await folder.run('j.ts', '--url', app.url, ...flags)).code).toBe(0);
  const byConfig = await folder.run('j.ts', '--url', app.url, '--config', 'allow.config.ts');
  expect([byConfig.summary.reasons, byConfig.summary.http['POST /survey/:id']!.failed]).toEqual([[], 1]);
});

test('try, record, a hybrid run, capacity and a sweep go by the calls too', async () => {
  const app = await liveApp({
    pages: { '/': buttons({ save: `call('save')` }) },
    methods: { save: refuse(403) },
  });
  const folder = project({
    'j.ts': journeyOf(pressInTurn(Array(99).fill('save'))),
    'sweep.config.ts': `export default { sweep: { matrix: { users: [1] } }, load: { visits: 1 } };`,
    'rows.csv': 'name\nAnn\nBob\n',
  });
  const commands = {
    try: [[], 1],
    record: [['--output', 'r.ts', '--visits', '1'], 1],
    run: [['--users', '2', '--browsers', '1', '--data', 'rows.csv', '--data-mode', 'user'], 2],
    capacity: [[], 2],
  } as const;
  for (const [command, [flags, exitCode]] of Object.entries(commands)) {
    const { code, output } = await folder.cli(command, 'j.ts', '--url', app.url, ...flags);
    expect([command, code, output]).toEqual([
      command,
      exitCode,
      expect.stringContaining(`--allow 'save: 403'`),
    ]);
  }
  expect((await folder.cli('try', 'j.ts', '--url', app.url, '--allow', 'save: 403')).code).toBe(0);
  await folder.cli('sweep', 'j.ts', '--url', app.url, '--config', 'sweep.config.ts', '--out', 'study');
  expect(JSON.parse(folder.read('study/study.json')).attempts).toMatchObject([
    { reading: { status: 'failed', passed: 0, failureRate: 1 } },
  ]);
});

test('a protocol journey is excused for what it catches, and for nothing that it never hears of', async () => {
  const app = await liveApp({
    pages: { '/gone': answer(500) },
    methods: { known: refuse(403), lost: never, parting: refuse('too-late', 300) },
    publications: {
      fickle(send, id) {
        send({ msg: 'ready', subs: [id] });
        void sleep(50).then(() => send({ msg: 'nosub', id, error: { error: 'crashed' } }));
      },
    },
  });
  const caught = `await ddp.call('known').catch(() => {}); await http.post('/gone').catch(() => {});
    await ddp.apply('lost', [], { timeout: 100 }).catch(() => {});`;
  const folder = project({
    'caught.ts': protocolOf(caught),
    'unheard.ts': protocolOf(
      `${caught} await ddp.subscribe('fickle'); await think(500); void ddp.call('parting'); await person.leave();`,
    ),
  });
  const [excused, unheard] = [
    await folder.run('caught.ts', '--url', app.url),
    await folder.run('unheard.ts', '--url', app.url),
  ];
  expect([excused.code, excused.summary.ddp!.methods.lost!.unanswered]).toEqual([0, 1]);
  expect([unheard.code, named(unheard.summary)]).toEqual([1, ['fickle: crashed ×1', 'parting: too-late ×1']]);
});

const UNTIL_CRASHED = `console.log('LISTENING');
  const fs = await import('node:fs');
  while (!fs.existsSync('crashed')) await think(50);
  await think(1000);`;

test.each([
  [
    'protocol users',
    protocolOf(`await ddp.subscribe('news'); ${UNTIL_CRASHED}`),
    /GET \/websocket.*ECONNREFUSED/,
  ],
  [
    'browsers',
    journeyOf(`await page.goto('/'); await page.locator('[data-live]').waitFor(); ${UNTIL_CRASHED}`),
    /GET \/websocket.*REFUSED/,
  ],
  ['pages that never reconnect', journeyOf(`await page.goto('/once'); ${UNTIL_CRASHED}`), /The app has gone/],
])('an app that crashes under %s who only listen fails the run', async (_, source, reason) => {
  const app = await liveApp({
    pages: {
      '/': `${CLIENT}<script>subscribe('news')</script>Hello`,
      '/once': `<script>new WebSocket('ws://' + location.host + '/websocket')</script>`,
    },
  });
  const folder = project({ 'j.ts': source });
  const run = folder.start([
    'run',
    'j.ts',
    '--url',
    app.url,
    '--allow-saturation',
    '--timeout',
    '4s',
    '--out',
    'out',
  ]);
  await run.printed(/LISTENING/);
  app.crash();
  folder.write({ crashed: '' });
  expect((await run.ended).code).toBe(1);
  expect(folder.summary('out').reasons).toContainEqual(expect.stringMatching(reason));
});

test("a visit's own code is in no route's name and no result file, and `allow` knows the folded name", async () => {
  const all = ['p0xldjjs', 'tomatine', 'wqpzkfju', 'aazszdic'];
  const codes = [...all];
  const app = await liveApp({
    pages: {
      '/': (_, response) => response.writeHead(302, { location: `/survey/${codes.pop()}/page1` }).end(),
      '/survey/aazszdic/page1':
        '<script>fetch("save", { method: "POST" }); console.error(location.href)</script>',
      '/survey/aazszdic/save': (_, response) => response.writeHead(409).end(),
      '*': 'Hello',
    },
  });
  const folder = project({
    'browser.ts': journeyOf(`await page.goto('/');`, 'browser'),
    'protocol.ts': protocolOf(`await http.get('/');`),
  });
  const allow = ['--allow', 'POST /survey/:id/save: 409'];
  const first = await folder.run('browser.ts', '--url', app.url, ...allow);
  expect(first.summary.reasons).toEqual([]);
  expect(Object.keys(first.summary.http).sort()).toEqual([
    'GET /',
    'GET /survey/:id/page1',
    'POST /survey/:id/save',
  ]);
  const threshold = ['--threshold', 'http{name:GET /survey/:id/page1}: max<1m'];
  const load = ['--visits', '3', '--users', '3', '--workers', '2'];
  const { summary } = await folder.run('protocol.ts', '--url', app.url, ...load, ...threshold);
  expect(summary.reasons).toEqual([]);
  expect(summary.http).toEqual({
    'GET /': expect.anything(),
    'GET /survey/:id/page1': expect.objectContaining({ requests: 3 }),
  });
  for (const file of ['run-1/events.jsonl', 'run-1/summary.json', 'run-2/events.jsonl', 'run-2/summary.json'])
    expect(folder.read(file)).not.toMatch(new RegExp(all.join('|')));
});
