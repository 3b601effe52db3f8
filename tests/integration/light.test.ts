// Light users, held against browsers and against what the servers saw.
import { readdirSync, readFileSync } from 'node:fs';
import { once } from 'node:events';
import { createSecureServer } from 'node:http2';
import { createServer as createHttpsServer } from 'node:https';
import type { IncomingMessage, RequestListener } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { findBrowser } from '../../runner/chromium/find.ts';
import type { Summary } from '../../runner/core/summary.ts';
import { certify } from '../support/certificate.ts';
import { journeyOf, Project, ROOT } from '../support/cli.ts';
import { everyProtocol, PARTS } from '../support/every-protocol.ts';
import { API_FRAME, API_PAGE, CASES } from '../support/light-api.js';
import { fixture, project, site } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { surveyJsPages } from '../support/surveyjs.ts';
import { EVERY_CONTROL, FRAME } from '../support/surveys.ts';

const ENGINES = ['browser', 'light'];
const LIGHT = ['--engine', 'light', '--allow-saturation'];
const NO_ICON = '<!doctype html><link rel="icon" href="data:,">';

const answer =
  (status: number, headers: Record<string, string>, body = ''): RequestListener =>
  (_, response) =>
    response.writeHead(status, headers).end(body);

/** Keeps what is posted to it. */
function inbox() {
  const bodies: string[] = [];
  const listener: RequestListener = (request, response) =>
    void text(request).then((body) => {
      bodies.push(body);
      response.writeHead(200, { 'Content-Type': 'text/html' }).end(`${NO_ICON}<p>Got ${body}<p>Thank you`);
    });
  return { bodies, listener };
}

/** How often each call was made, and failed. */
function callsOf({ http, socketio, websocket, graphql }: Summary) {
  const tables = [http, socketio?.events, websocket?.calls, graphql?.operations];
  return Object.fromEntries(
    tables
      .flatMap((table) => Object.entries<any>(table ?? {}))
      .map(([name, { calls, requests, failed }]) => [name, [calls ?? requests, failed]]),
  );
}

describe("Playwright's API gives what it does in a browser", () => {
  const outcomes: Record<string, any> = {};
  const folder = new Project();
  afterAll(() => folder.remove());

  beforeAll(async () => {
    const app = await startSite({
      '/': API_PAGE,
      '/frame': API_FRAME,
      '/next': 'Next page',
      '/refresh': '<meta http-equiv="refresh" content="0; url=/next">',
      '/sent': inbox().listener,
      '/json': answer(200, { 'Content-Type': 'application/json' }, '{"ok":1}'),
    });
    folder.write({
      'j.ts': `import { outcomesOf } from ${JSON.stringify(join(ROOT, 'tests/support/light-api.js'))};
        ${journeyOf(`console.log('OUTCOMES', JSON.stringify(await outcomesOf(page, expect)));`)}`,
    });
    const under = async (engine: string) => {
      const { output } = await folder.run('j.ts', '--url', app.url, '--engine', engine);
      outcomes[engine] = JSON.parse(/OUTCOMES (.*)/.exec(output)?.[1] ?? output);
    };
    await Promise.all(ENGINES.map(under)).finally(app.stop);
  });

  test.each(Object.keys(CASES))('%s', (name) => {
    expect(outcomes.light[name]).toEqual(outcomes.browser[name]);
  });
});

test("light users make a browser's calls in every protocol, and the app stores their rows", async () => {
  const app = await everyProtocol();
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/?label=P' + visit.id);
      await step('send', () => page.getByRole('button', { name: 'Send' }).click());
      await page.getByRole('button', { name: 'Close' }).waitFor();`),
  });
  const run = (engine: string) =>
    folder.run('j.ts', '--url', app.url, '--visits', '3', '--engine', engine, '--allow-saturation');
  const [browser, light] = [await run('browser'), await run('light')];
  expect(light.code, light.output).toBe(0);
  expect(app.rows.map(({ done }) => done)).toEqual(Array(6).fill(PARTS));
  expect(callsOf(light.summary)).toEqual(callsOf(browser.summary));
  expect(light.summary.sse).toEqual(browser.summary.sse);
  expect([light.summary.vitals, Object.keys(browser.summary.vitals)]).toEqual([
    {},
    expect.arrayContaining(['ttfb']),
  ]);
  expect(light.stdout).toContain('as light users');
});

test("a call that fails gives a browser's verdict", async () => {
  const methods: unknown[] = [];
  const other = await site({ '*': ({ method }, response) => response.end(String(methods.push(method))) });
  const app = await site({
    '/': `${NO_ICON}<script>
      const post = (path, more) => fetch(path, { method: 'POST', ...more }).catch(() => {});
      Promise.all([post('/broken'), post('/reset'), post('/held', { signal: AbortSignal.timeout(200) }), fetch('/missing'),
        post('${other.url}/foreign', { keepalive: true, headers: { 'Content-Type': 'application/json' } }),
        new Promise((onloadend) => { const xhr = Object.assign(new XMLHttpRequest(), { onloadend }); xhr.open('PUT', '/held'); xhr.timeout = 200; xhr.send(); })])
        .then(() => { navigator.sendBeacon('/refused'); document.write('Thank you'); console.error('Not saved'); });
      </script>`,
    '/broken': answer(500, {}),
    '/refused': answer(403, {}),
    '/reset': (request) => request.socket.destroy(),
    '/held': () => undefined,
  });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Thank you').waitFor();`),
  });
  const [browser, light] = await Promise.all(
    ENGINES.map((engine) => folder.run('j.ts', '--url', app.url, '--engine', engine)),
  );
  expect([light!.code, light!.summary.reasons.length]).toEqual([1, 6]);
  expect(methods).toEqual(['OPTIONS', 'OPTIONS']);
  expect(light!.summary.reasons.toSorted()).toEqual(browser!.summary.reasons.toSorted());
  expect(light!.summary.pageErrors).toEqual(browser!.summary.pageErrors);
});

test('what a page sends as it leaves arrives, with its cookies', async () => {
  const got: string[] = [];
  const app = await site({
    '/': `${NO_ICON}<script>document.cookie = 'seat=7'; onpagehide = () => navigator.sendBeacon('/in', 'left');
      document.addEventListener('visibilitychange', () => navigator.sendBeacon('/in', document.visibilityState))</script>
      <button onclick="fetch('/in', { method: 'POST', body: 'kept', keepalive: true }); location = '/next'">Go</button>`,
    '/in': async (request, response) => {
      got.push(`${await text(request)} ${request.headers.cookie}`);
      response.end();
    },
    '/next': `${NO_ICON}<script>fetch('/json', { keepalive: true }).then((r) => r.json()).then(({ say }) => document.write(say + document.cookie))</script>`,
    '/json': answer(200, { 'Set-Cookie': 'seat=8' }, '{"say":"Arrived "}'),
  });
  const body = `await page.goto('/'); await page.getByText('Go').click(); await page.getByText('Arrived seat=8').waitFor();`;
  const { code, summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    ...LIGHT,
  );
  expect(code, output).toBe(0);
  expect(got.toSorted()).toEqual(['hidden seat=7', 'kept seat=7', 'left seat=7']);
  expect(summary.http['POST /in']).toMatchObject({ requests: 3, failed: 0 });
});

test("no visit sees another's cookies, storage, globals, cache or connections, and each has a cache of its own", async () => {
  const ports = new Set<number | undefined>();
  let preflights = 0;
  const api = await site({
    '/': (request, response) => {
      preflights += Number(request.method === 'OPTIONS');
      const cors = {
        'Access-Control-Allow-Origin': '*',
        'Access-Control-Allow-Methods': 'PUT',
        'Access-Control-Max-Age': '600',
      };
      response.writeHead(200, cors).end();
    },
  });
  const script = 'window.loaded = true;'.padEnd(5000);
  const app = await site({
    '/': (request, response) => {
      ports.add(request.socket.remotePort);
      response.writeHead(200, { 'Content-Type': 'text/html' }).end('<script src="/app.js"></script>');
    },
    '/next': '<script src="/app.js"></script>',
    '/app.js': answer(200, { 'Content-Type': 'text/javascript', 'Cache-Control': 'max-age=600' }, script),
  });
  const body = `await page.goto('/');
    expect(await page.evaluate(async () => {
      const seen = [document.cookie, localStorage.length, sessionStorage.length, (await indexedDB.databases()).length, name, typeof mine, [].mine];
      document.cookie = 'mine=1; max-age=600';
      localStorage.mine = sessionStorage.mine = name = window.mine = Array.prototype.mine = 'mine';
      await new Promise((resolve) => (indexedDB.open('mine').onsuccess = resolve));
      return seen;
    })).toEqual(['', 0, 0, 0, '', 'undefined', undefined]);
    await page.goto('/next');
    if (visit.id > 2) await page.evaluate(() => fetch('${api.url}', { method: 'PUT' }).then(() => 0));`;
  const { code, summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--visits',
    '4',
    ...LIGHT,
  );
  expect(code, output).toBe(0);
  expect([app.requests.filter((path) => path.endsWith('app.js')).length, ports.size, preflights]).toEqual([
    4, 4, 2,
  ]);
  expect(summary.http['GET /app.js']).toMatchObject({ requests: 8, cached: 4, bytes: 4 * script.length });
});

test("a WebSocket has a browser's compression, cookies, credentials and subprotocol, and ends as its server says", async () => {
  const app = await site({
    '/': `${NO_ICON}<script>document.cookie = 'seat=7';
      const socket = new WebSocket('ws://' + location.host + '/live?room=1', ['one', 'two']);
      socket.onmessage = ({ data }) => socket.send(data + socket.protocol);
      socket.onclose = ({ code, reason }) => (document.title = [code, reason, socket.url.split('/')[3]].join());
      new WebSocket('ws://' + location.host + '/full');</script>`,
  });
  const seen: unknown[] = [];
  const verifyClient = (
    { req }: { req: IncomingMessage },
    done: (isTaken: boolean, status: number) => void,
  ) => done(req.url !== '/full', 503);
  const server = new WebSocketServer({
    server: app.server,
    perMessageDeflate: true,
    handleProtocols: () => 'two',
    verifyClient,
  });
  server.on('connection', (socket, { headers }) => {
    socket.on('message', (data) => {
      seen.push([socket.extensions, headers.cookie, headers.authorization, headers.origin, String(data)]);
      socket.close(4001, 'done');
    });
    socket.send('You speak ');
  });
  const { summary } = await project({
    'j.ts': journeyOf(`await page.goto('/'); await expect(page).toHaveTitle('4001,done,live?room=1');`),
    'busload.config.ts': `export default { use: { httpCredentials: { username: 'u', password: 'pa55' } } }`,
  }).run('j.ts', '--url', app.url, '--visits', '2', ...LIGHT);
  expect(seen).toEqual(
    Array(2).fill(['permessage-deflate', 'seat=7', `Basic ${btoa('u:pa55')}`, app.url, 'You speak two']),
  );
  expect([summary.visits.passed, summary.http['GET /full']!.statuses]).toEqual([2, { 503: 2 }]);
});

test("a user's later visits begin with what its login left", async () => {
  const app = await site();
  const { code, output } = await project({
    'j.ts': `import { journey, expect } from 'busload';
      export default journey('in', async ({ page, visit }) => {
        await page.goto('/');
        const me = 'u' + visit.user;
        expect(await page.evaluate(() => [document.cookie, localStorage.me, sessionStorage.me])).toEqual(['me=' + me, me, me]);
      }, { async login({ page, visit }) {
        await page.goto('/?login');
        await page.evaluate((me) => (document.cookie = 'me=' + (localStorage.me = sessionStorage.me = me)), 'u' + visit.user);
      } });`,
  }).run('j.ts', '--url', app.url, '--users', '2', '--visits', '6', ...LIGHT);
  expect([code, app.requests.length], output).toEqual([0, 8]);
});

test.each([{ block: ['ads.*'] }, { allow: ['other.localhost'] }])(
  'with %j a blocked host is not reached, and secrets go only to the app and into no result',
  async (hosts) => {
    const seen: string[] = [];
    const log = ({ headers, url }: IncomingMessage) =>
      seen.push(
        [headers.host!.split(':')[0] + url!, headers.authorization, headers['x-api-key'], headers['x-team']]
          .filter(Boolean)
          .join(' '),
      );
    const app = await site({
      '*': (request, response) => {
        const { port } = app;
        const [, to] = /^\/to\/(.*)/.exec(request.url!) ?? [];
        log(request);
        if (to) return response.writeHead(302, { location: `http://${to}:${port}/landed` }).end();
        response.writeHead(200, { 'Content-Type': 'text/html' })
          .end(`<label>Password <input type="password"></label><script>
        const hosts = ['other.localhost', 'ads.localhost'];
        const urls = hosts.flatMap((host) => ['//' + host + ':${port}/direct', '/to/' + host]);
        navigator.sendBeacon('//ads.localhost:${port}/beacon');
        const socket = new Promise((resolve) => (new WebSocket('ws://ads.localhost:${port}/socket').onclose = resolve));
        Promise.allSettled([socket, ...urls.map((url) => fetch(url, { mode: 'no-cors' }))]).then(() => document.body.append('Done'));
        </script>`);
      },
    });
    app.server.on('upgrade', (request, socket) => log(request) && socket.destroy());
    const use = {
      extraHTTPHeaders: { 'X-Api-Key': 'k3y-0f-the-app', 'X-Team': 'blue' },
      httpCredentials: { username: 'u', password: 'pa55-w0rd' },
    };
    const folder = project({
      'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Done').waitFor();
      const typed = ['typed', 'secret', '9'].join('-');
      await page.getByLabel('Password').fill(typed);
      await expect(page.getByLabel('Password')).toHaveValue('', { timeout: 100 });`),
      'busload.config.ts': `export default ${JSON.stringify({ use, engine: 'light', hosts })}`,
    });
    const { summary, out, output } = await folder.run('j.ts', '--url', app.url, '--keep-values');
    expect(summary.errors[0]?.message ?? output).toContain('toHaveValue');
    const own = `Basic ${btoa('u:pa55-w0rd')} k3y-0f-the-app blue`;
    expect(seen.toSorted()).toEqual([
      ...['', 'to/ads.localhost', 'to/other.localhost'].map((path) => `127.0.0.1/${path} ${own}`),
      ...['direct', 'landed'].map((path) => `other.localhost/${path} blue`),
    ]);
    const files = readdirSync(join(folder.folder, out), { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile(),
    );
    const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')).join();
    expect(stored).not.toMatch(/k3y-0f-the-app|pa55-w0rd|typed-secret-9/);
    expect(files.filter(({ name }) => /\.(png|jpe?g)$/.test(name))).toEqual([]);
  },
);

test('person completes surveys, and hands them in to the stand-ins for the panels', async () => {
  const [results, sent, survey] = [inbox(), inbox(), await fixture()];
  const { '/': surveyJs, ...files } = surveyJsPages();
  const app = await site({
    ...files,
    '/js': surveyJs!,
    '/results': results.listener,
    '/controls': EVERY_CONTROL,
    '/frame': FRAME.replace('parent.form', 'parent.document.forms[1]'),
    '/sent': sent.listener,
    '/turk': `<form method="post"><input type="hidden" name="assignmentId"><label>Age <input name="age" type="number"></label><button>Submit</button></form>
      <script>const query = new URLSearchParams(location.search), [form] = document.forms;
      form.action = query.get('turkSubmitTo') + '/mturk/externalSubmit'; form.assignmentId.value = query.get('assignmentId')</script>`,
    '/back': '<a target="_blank" href="https://app.prolific.com/submissions/complete?cc=C0DE">Return</a>',
  });
  const bodies = {
    js: `await person.completeSurvey({ url: '/js', answers: { 'ride the bus': 'yes', 'you pay': 23, carry: ['Dog', 'Bag'] } });`,
    meteor: `await page.goto('/back'); await person.completeSurvey({ url: '${survey.url}' });`,
    controls: `await person.completeSurvey({ url: '/controls', answers: { 'do you ride': 'Yes', days: ['Mon', 'Wed'], stop: 'Stop 31', lines: ['A', 'C'], loudness: 137, warmth: 2 } });`,
    turk: `const hit = await person.acceptHit({ url: '/turk' });
      await person.completeSurvey({ url: hit.url, answers: { age: 41 } });
      expect(await hit.submitted()).toMatchObject({ age: '41' });`,
    prolific: `const study = await person.acceptStudy({ url: '/back' });
      await page.goto(study.url);
      expect(await study.completed()).toBe('C0DE');`,
  };
  const scenarios = Object.fromEntries(
    Object.keys(bodies).map((name) => [name, { journey: `${name}.ts`, engine: 'light' }]),
  );
  const { code, output } = await project({
    ...Object.fromEntries(
      Object.entries(bodies).map(([name, body]) => [`${name}.ts`, journeyOf(body, name)]),
    ),
    'busload.config.ts': `export default ${JSON.stringify({ url: app.url, scenarios, thinkScale: 0, load: { users: 5, visits: 5 } })}`,
  }).run('--allow-saturation', '--timeout', '3s');
  expect(code, output).toBe(0);
  expect((await survey.stats()).completed).toBe(1);
  const form = new URLSearchParams(sent.bodies[0]);
  expect([form.getAll('days'), form.getAll('lines')]).toEqual([
    ['Mon', 'Wed'],
    ['A', 'C'],
  ]);
  expect(Object.fromEntries(form)).toMatchObject({
    stop: 'Stop 31',
    loud: '137',
    warmth: '2',
    terms: 'on',
    trap: '',
    gone: '',
    untouched: 'true',
    framed: expect.stringMatching(/^(Near|Far)$/),
  });
  expect(JSON.parse(results.bodies[0]!)).toMatchObject({ rides: 'Yes', price: 23, extras: ['Dog', 'Bag'] });
});

test('what light users cannot do is refused by name, and no load is sent', async () => {
  const app = await site();
  const open = journeyOf(`await page.goto('/'); // page.screenshot()`);
  const config = (given: object) => ({
    'j.ts': open,
    'busload.config.ts': `export default ${JSON.stringify(given)}`,
  });
  const refusals: [Record<string, string>, string[], RegExp][] = [
    [
      {
        'j.ts': journeyOf(
          `await page.mouse.click(1, 1); page.on('dialog', () => 0); await person.watch(page);`,
        ),
      },
      [],
      /page\.mouse, on\(.dialog.\), person\.watch/,
    ],
    [config({ device: 'Pixel 7', use: { userAgent: 'x' } }), [], /use\.userAgent or device/],
    [{ 'j.ts': open }, ['--threshold', 'vitals.lcp: p(95)<2s'], /vitals\.lcp.*paint nothing/],
    [{ 'j.ts': open }, ['--trace'], /--trace.*paint nothing/],
    [
      { 'j.ts': `import { protocolJourney } from 'busload'; export default protocolJourney('p', () => 0);` },
      [],
      /protocol journey/,
    ],
  ];
  await Promise.all(
    refusals.map(async ([files, flags, words]) => {
      const { code, stderr } = await project(files).cli('run', 'j.ts', '--url', app.url, ...LIGHT, ...flags);
      expect([code, stderr]).toEqual([2, expect.stringMatching(words)]);
    }),
  );
  expect(app.requests).toEqual([]);
});

test('what the engine lacks makes the run invalid, and is no failure of the app', async () => {
  const app = await site({
    '/helper': '<h1>Hello</h1>',
    '/api': '<button onclick="new AudioContext()">Go</button>',
    '/caught': `<button onclick="try { document.execCommand('copy') } catch (error) { console.error(error) }">Go</button>`,
    '/rich': '<div contenteditable>Go</div>',
    '/hasty': `<button onclick="fetch('/save', { method: 'POST' }); location = '/helper'">Go</button>`,
    '/worker': `<button onclick="new Worker('/worker.js').onmessage = () => (this.textContent = 'Saved')">Go</button>`,
    '/worker.js': `new WebSocket('ws://' + location.host).onopen = () => postMessage(1)`,
    '/moving': `<button style="transition: opacity 0.1s" onclick="this.addEventListener('transitionend', () => this.append('Saved')); this.style.opacity = 0.5">Go</button>`,
    '/own': '<button onclick="window.answers.save()">Go</button>',
  });
  new WebSocketServer({ server: app.server });
  const click = `await page.getByText('Go').click();`;
  const wait = `${click} await page.getByText('Saved').waitFor({ timeout: 500 });`;
  const bodies = {
    helper: `await page['screen' + 'shot']().catch(() => 0);`,
    api: `${click} await think(100);`,
    caught: wait,
    rich: `await page.getByText('Go').fill('text');`,
    // About one navigation in fifty comes late enough for the write to count as sent.
    hasty: `for (let left = 5; left > 0; left--) { ${click} await page.goto('/hasty'); }`,
    worker: `${click} await page.getByText('Saved').waitFor();`,
    moving: wait,
    own: wait,
  };
  const scenarios = Object.fromEntries(Object.keys(bodies).map((name) => [name, { journey: `${name}.ts` }]));
  const { code, summary } = await project({
    ...Object.fromEntries(
      Object.entries(bodies).map(([name, body]) => [
        `${name}.ts`,
        journeyOf(`await page.goto('/${name}'); ${body}`, name),
      ]),
    ),
    'busload.config.ts': `export default ${JSON.stringify({ url: app.url, scenarios })}`,
  }).run(...LIGHT);
  expect(summary.errors).toMatchObject([{ scenario: 'own' }]);
  expect([code, summary.visits]).toMatchObject([3, { passed: 0, failed: 1, interrupted: 7 }]);
  expect(summary.pageErrors).toHaveLength(1);
  for (const name of [
    'page.screenshot',
    '"AudioContext"',
    '"execCommand"',
    'contenteditable',
    '"transitionend"',
    'as it navigates',
    "worker's WebSocket",
  ])
    expect(summary.reasons.join()).toContain(name);
});

test.each([
  ['HTTP/1.1', '1.1', createHttpsServer],
  ['HTTP/2', '2.0', createSecureServer],
])('over TLS and %s, a stream holds no other request back', async (_, version, createServer) => {
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Saved', { exact: true }).waitFor();`),
    'busload.config.ts': 'export default { use: { ignoreHTTPSErrors: true } }',
  });
  const { cert, key } = certify(folder.folder);
  const versions = new Set();
  const server = (createServer as any)(
    { cert: readFileSync(cert), key: readFileSync(key) },
    ({ url, httpVersion }, response) => {
      versions.add(httpVersion);
      if (url === '/stream')
        return response.writeHead(200, { 'content-type': 'text/event-stream' }).write('data: 1\n\n');
      response.writeHead(200, {
        'content-type': 'text/html',
        ...(version === '1.1' && { connection: 'close' }),
      });
      response.end(
        `<script>new EventSource('/stream'); fetch('/save', { method: 'POST' }).then(() => document.body.append('Saved'))</script><body>`,
      );
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { code, output } = await folder.run(
    'j.ts',
    '--url',
    `https://127.0.0.1:${server.address().port}`,
    ...LIGHT,
    '--visits',
    '3',
    '--users',
    '3',
  );
  expect([code, [...versions]], output).toEqual([0, [version]]);
});

describe('--browsers, where a replay cannot serve', () => {
  /** A study that saves by a binary message, if `condition` holds in its page. */
  async function binaryStudy(condition: string) {
    const app = await site({
      '/': `${NO_ICON}<p id="wide" style="width: 50vw; padding: 7px">Rate</p><button hidden>Send</button><script>
        const socket = new WebSocket('ws://' + location.host), button = document.querySelector('button');
        socket.onopen = () => (button.hidden = false);
        socket.onmessage = () => document.body.append('Thank you');
        button.onclick = () => (${condition} ? socket.send(crypto.getRandomValues(new Uint8Array(9)).fill(255, 0, 1)) : socket.onmessage());
        </script>`,
    });
    const stored = { rows: 0 };
    new WebSocketServer({ server: app.server }).on('connection', (socket) =>
      socket.on('message', () => socket.send(Buffer.from([255, ++stored.rows]))),
    );
    const folder = project({
      'j.ts': journeyOf(`await page.goto('/');
        await step('send', async () => { await page.getByText('Send').click(); await page.getByText('Thank you').waitFor(); });`),
    });
    return {
      folder,
      stored,
      args: [
        'j.ts',
        '--url',
        app.url,
        '--burst',
        '6',
        '--duration',
        '2s',
        '--browsers',
        '2',
        '--allow-saturation',
      ],
    };
  }

  test('sends light users, and says why', async () => {
    const { folder, stored, args } = await binaryStudy('true');
    const { code, summary, output } = await folder.run(...args);
    expect(code, output).toBe(0);
    expect(output).toMatch(/goes as light users.*not proved.*binary/);
    expect(Object.entries(summary.scenarios).map(([name, { visits }]) => [name, visits.passed])).toEqual([
      ['test', 2],
      ['test (light)', 4],
    ]);
    // Eight browsers were recorded, and three light users compared with them.
    expect([stored.rows, summary.steps.send!.response.count]).toEqual([6 + 8 + 3, 2]);
  });

  test("refuses if light users pass, but leave the browsers' work undone", async () => {
    const { folder, args } = await binaryStudy('wide.offsetWidth === 654');
    const { code, stderr } = await folder.cli('run', ...args);
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/binary.*Nor are light users: every browser sent the message/),
    ]);
  });
});

test('Lightpanda is optional, and a download with the wrong hash is not installed', async () => {
  const tags = ['manylinux_2_35_x86_64', 'manylinux_2_35_aarch64', 'macosx_13_0_x86_64', 'macosx_14_0_arm64'];
  const index = await site({
    '/simple/lightpanda/': tags
      .map((tag) => `<a href="../../lightpanda-1.0.2-py3-none-${tag}.whl#sha256=0">`)
      .join(''),
    '*': 'Something else',
  });
  const folder = project({ 'j.ts': journeyOf(`await page.goto('/');`) });
  const env = {
    HOME: folder.folder,
    XDG_CACHE_HOME: folder.folder,
    BUSLOAD_BROWSER: findBrowser(),
    BUSLOAD_LIGHTPANDA: '',
    PIP_INDEX_URL: `${index.url}/simple/`,
  };
  const cli = (...args: string[]) => folder.start(args, { env }).ended;
  expect(await cli('doctor', '--install')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('wrong hash'),
    stderr: expect.stringContaining('AGPL-3.0'),
  });
  expect(await cli('run', 'j.ts', '--url', index.url, ...LIGHT)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('doctor --install'),
  });
  expect((await cli('run', 'j.ts', '--url', index.url, '--allow-saturation')).code).toBe(0);
});
