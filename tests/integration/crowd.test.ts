import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { WebSocketServer } from 'ws';
import { journeyOf, ROOT, SURVEY } from '../support/cli.ts';
import { fixture, project, site } from '../support/scratch.ts';

const config = (settings: object) => ({ 'busload.config.ts': `export default ${JSON.stringify(settings)};` });
const said = (output: string) => [...output.matchAll(/^SAY (.*)$/gm)].map(([, text]) => JSON.parse(text!));
const SAY = `const say = (...values) => console.log('SAY', JSON.stringify(values));`;

describe("the server's log of arrivals matches the plan", () => {
  // Each shape has a stretch of the run to itself, so that opening one page does not delay the next.
  const LOADS = {
    even: { rate: '2/s', visits: 3 },
    poisson: { rate: '2/s', spacing: 'poisson', visits: 3, start: '1500ms' },
    staged: { stages: [{ duration: '2s', rate: '3/s' }], start: '3500ms' },
    burst: { burst: 4, duration: '4s', start: '6s' },
    replay: { arrivals: 'times.txt', speed: 10, start: '9s' },
    paced: { users: 2, ramp: '1s', pace: '2s', duration: '3s', start: '11500ms' },
    stepping: {
      stepping: { start: 1, add: 1, every: '700ms', max: 3, hold: '700ms' },
      pace: '1m',
      start: '15s',
    },
    stages: {
      stages: [
        { duration: '1400ms', users: 2 },
        { duration: '600ms', users: 0 },
      ],
      pace: '1m',
      start: '17500ms',
    },
  };
  const BY_HAND = {
    even: [0, 500, 1000],
    staged: [3500, 4654, 5132],
    replay: [9000, 9600, 10_500],
    paced: [11_500, 12_000, 13_500, 14_000],
    stepping: [15_000, 15_700, 16_400],
    stages: [17_500, 18_200],
  };

  test.each([1, 3])('for each shape, with %d workers', async (workers) => {
    const app = await fixture();
    const scenarios = Object.fromEntries(
      Object.entries(LOADS).map(([name, load]) => [name, { journey: `${name}.ts`, load }]),
    );
    const journeys = Object.keys(LOADS).map((name) => [
      `${name}.ts`,
      journeyOf(`await page.goto('/?${name}', { waitUntil: 'commit' });`),
    ]);
    const folder = project({
      ...config({ seed: 's', scenarios }),
      ...Object.fromEntries(journeys),
      'times.txt': '09:00:21\n09:00:06\n09:00:12\n',
    });
    const planned = JSON.parse((await folder.cli('plan', '--json')).stdout).arrivals;
    const { summary, code } = await folder.run('--url', app.url, '--workers', `${workers}`);
    const arrivals = (await app.log()).arrivals.map(({ at, url }) => ({
      atMs: at - Date.parse(summary.startedAt),
      name: url.slice(2),
    }));
    const check = (names: string[], times: number[]) => {
      const lateness = arrivals
        .filter(({ name }) => names.includes(name))
        .map(({ atMs }, index) => atMs - times[index]!);
      expect(lateness, names.join()).toHaveLength(times.length);
      // Never early; and as late only as the generator itself has measured, plus the time to send a request.
      expect(Math.min(...lateness), names.join()).toBeGreaterThan(-5);
      expect(Math.max(...lateness), names.join()).toBeLessThan(
        summary.generator.startDelay.max! + summary.http['GET /']!.duration.max! + 400,
      );
    };
    expect(code).toBe(0);
    for (const [name, times] of Object.entries(BY_HAND)) check([name], times);
    check(['even', 'poisson', 'staged', 'burst', 'replay'], planned);
  });
});

test('when the app freezes, arrivals go on, and the freeze shows in the percentiles', async () => {
  const app = await fixture();
  const body = `${SAY} say(Date.now());
    if (visit.id === 2) await fetch('${app.url}/freeze?ms=5000', { method: 'POST' });
    await step('open', () => page.goto('/'));`;
  const { summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    app.url,
    '--rate',
    '1/s',
    '--duration',
    '8s',
  );
  const starts = said(output).flat();
  expect(summary.visits).toMatchObject({ started: 8, passed: 8, dropped: 0 });
  expect(starts.filter((at) => at > starts[1] && at < starts[1] + 5000).length).toBeGreaterThanOrEqual(3);
  expect(summary.steps.open!.response.max).toBeGreaterThan(4500);
  expect(summary.steps.open!.response.p50).toBeGreaterThan(900);
});

test('maxUsers holds over all workers, and dropped arrivals fail the run', async () => {
  const folder = project({ 'j.ts': journeyOf(`await think('3s');`) });
  const { summary, code, stdout } = await folder.run(
    'j.ts',
    '--url',
    (await site()).url,
    '--rate',
    '10/s',
    '--visits',
    '9',
    '--max-users',
    '2',
    '--workers',
    '3',
  );
  expect(summary).toMatchObject({ visits: { started: 2, passed: 2, dropped: 7 }, users: { peak: 2 } });
  expect(code).toBe(1);
  expect(stdout).toContain('7 arrivals could not start');
});

test('one seed gives the server the same answers from each visit, whatever the number of workers', async () => {
  const rows = `id\n${['007', '010', '1e3', '4'].join('\n')}\n`;
  const tagged = `import { journey } from 'busload';
    import survey from ${JSON.stringify(SURVEY)};
    const { body } = survey[Symbol.for('busload.journey')];
    export default journey('tagged', (tools) => {
      const goto = tools.page.goto.bind(tools.page);
      tools.page.goto = () => goto('/?visit=' + tools.visit.id + '&row=' + tools.data.id);
      return body(tools);
    });`;
  const answers = async (seed: string, workers: string) => {
    const app = await fixture();
    await project({ 'j.ts': tagged, 'rows.csv': rows }).run(
      'j.ts',
      '--url',
      app.url,
      '--users',
      '4',
      '--visits',
      '4',
      '--think-scale',
      '0',
      '--data',
      'rows.csv',
      '--seed',
      seed,
      '--workers',
      workers,
    );
    return (await app.log()).surveys.sort((a, b) => a.url.localeCompare(b.url));
  };
  const [one, three, other] = [await answers('a', '1'), await answers('a', '3'), await answers('b', '1')];
  expect(one.map(({ url }) => url)).toEqual([
    '/?visit=1&row=007',
    '/?visit=2&row=010',
    '/?visit=3&row=1e3',
    '/?visit=4&row=4',
  ]);
  expect(three).toEqual(one);
  expect(other).not.toEqual(one);
  expect(new Set(one.map((survey) => JSON.stringify(survey.answers))).size).toBe(4);
});

test('when the need for rows cannot be known, the run stops as they run out, and has no verdict', async () => {
  const folder = project({
    'j.ts': journeyOf(`${SAY} say(data.name);`),
    'people.csv': 'name\nAnn\nBob\nCy\n',
  });
  const { summary, output } = await folder.run(
    'j.ts',
    '--url',
    (await site()).url,
    '--users',
    '2',
    '--duration',
    '10m',
    '--data',
    'people.csv',
    '--workers',
    '2',
  );
  expect(said(output).flat().sort()).toEqual(['Ann', 'Bob', 'Cy']);
  expect(summary.status).toBe('invalid');
  expect(summary.reasons).toContainEqual(expect.stringMatching(/3 rows of .*people.csv ran out/));
});

test('the warm-up is left out, and weights share the rest', async () => {
  const folder = project({
    ...config({
      load: { rate: '3/s', visits: 8 },
      warmup: '1200ms',
      scenarios: { often: { journey: 'j.ts', weight: 3 }, seldom: { journey: 'j.ts' } },
    }),
    'j.ts': journeyOf(
      `await page.goto('/'); await step('work', () => { if (visit.id <= 4) throw new Error('cold'); });`,
    ),
  });
  const { summary, code } = await folder.run('--url', (await site()).url);
  expect(code).toBe(0);
  expect(summary).toMatchObject({
    warmup: { visits: 4, failed: 4 },
    errors: [],
    steps: { work: { passed: 4, failed: 0 } },
    scenarios: { often: { visits: { started: 3 } }, seldom: { visits: { started: 1 } } },
  });
});

describe('people', () => {
  test('leave by chance, give up when their patience ends, and are slow throughout', async () => {
    const folder = project({
      ...config({ people: { patience: '1s', speeds: true }, seed: 's' }),
      'j.ts': journeyOf(`${SAY}
        if (visit.id === 1) { await person.leave(0); say('stayed'); await step('form', () => person.leave()); say('unreachable'); }
        if (visit.id === 2) await step('slow', () => page.getByText('Never').waitFor()).catch(() => {});
        await step('thinking is not waiting', async () => {
          const times = [];
          for (const _ of [1, 2]) { const at = performance.now(); await think('1s'); times.push(performance.now() - at); }
          say(...times);
        });`),
    });
    const { summary, output } = await folder.run(
      'j.ts',
      '--url',
      (await site()).url,
      '--users',
      '1',
      '--visits',
      '5',
    );
    const [stayed, ...pauses] = said(output);
    expect(summary.visits).toMatchObject({ abandoned: 1, failed: 1, passed: 3 });
    expect(summary.errors).toMatchObject([{ message: expect.stringContaining('patience'), step: 'slow' }]);
    expect(summary.steps.slow!.response.max).toBeGreaterThan(999);
    expect(stayed).toEqual(['stayed']);
    const within = pauses.map(([first, second]) => Math.abs(first - second));
    const between = Math.max(...pauses.map(([first]) => first)) - Math.min(...pauses.map(([first]) => first));
    expect(between).toBeGreaterThan(2 * Math.max(...within));
  });

  test("type key by key, and record a video's start-up delay and stalls", async () => {
    const { url } = await site({
      '/': `<input onkeydown="(window.keys ??= []).push(event.timeStamp)"><video muted preload="none" src="/ride.webm?delay=400"></video><video id="bad" src="/none"></video>`,
      '/ride.webm': (_, response) => {
        // Half comes at once, and the rest only after that half has been played.
        const path = join(ROOT, 'fixtures/survey/public/ride.webm');
        const half = Math.floor(statSync(path).size * 0.6);
        createReadStream(path, { end: half }).pipe(
          response.writeHead(200, { 'Content-Type': 'video/webm' }),
          { end: false },
        );
        setTimeout(() => createReadStream(path, { start: half + 1 }).pipe(response), 3500);
      },
    });
    const body = `${SAY} await page.goto('/');
      await step('type', () => person.type(page.locator('input'), 'Hello there', { wordsPerMinute: 120 }));
      say(await page.locator('input').inputValue(), await page.evaluate(() => keys.at(-1) - keys[0]));
      await step('watch', () => person.watch(page.locator('video').first()), { patience: '2500ms' });
      say(await page.locator('video').first().evaluate((video) => video.ended));
      await person.watch(page.locator('#bad'));`;
    const { summary, output } = await project({ 'j.ts': journeyOf(body) }).run(
      'j.ts',
      '--url',
      url,
      '--seed',
      's',
    );
    const [[typed, typingMs], [ended]] = said(output);
    expect([typed, ended]).toEqual(['Hello there', true]);
    expect(typingMs).toBeGreaterThan(600);
    expect(summary.steps.type!.response.max).toBeLessThan(typingMs);
    const { startup, stalls } = summary.video!;
    expect(startup.max).toBeGreaterThan(400);
    expect(startup.max! + (stalls.max ?? 0)).toBeGreaterThan(1500);
    expect(summary.steps.watch!.wall.max).toBeGreaterThan(startup.max! + (stalls.max ?? 0) - 5);
    expect(summary.errors).toMatchObject([
      { message: expect.stringContaining('The video could not be watched') },
    ]);
  });

  test('who return have their cache and storage, and the others have neither', async () => {
    const app = await fixture();
    const body = `await page.goto('/'); await page.getByRole('button', { name: 'Start survey' }).click(); await page.getByText('Page 1').waitFor();`;
    const folder = project({
      ...config({ people: { returning: 0.5 }, load: { users: 2, pace: '3s', duration: '7s' } }),
      'j.ts': journeyOf(body),
    });
    const { summary } = await folder.run('j.ts', '--url', app.url);
    const { returning, requests, started } = await app.stats();
    expect(returning).toBeGreaterThan(0);
    expect(returning).toBeLessThan(started / 2);
    expect(requests['/survey.js']).toBe(started - returning);
    expect(summary.http['GET /survey.js']!.cached).toBe(returning);
  });

  test('log in once per user, or start from a stored state', async () => {
    const app = await site({
      '/login': (_, response) =>
        response.writeHead(200, { 'Set-Cookie': `who=${app.requests.length}` }).end('in'),
      '/': 'home',
    });
    const visit = `async ({ page, visit }) => { await page.goto('/'); console.log('SAY', JSON.stringify([visit.user, await page.evaluate(() => document.cookie)])); }`;
    const folder = project({
      ...config({
        scenarios: {
          member: { journey: 'member.ts', load: { users: 2, visits: 5 } },
          admin: { journey: 'admin.ts', load: { users: 1 }, use: { storageState: 'admin.json' } },
        },
      }),
      'member.ts': `import { journey } from 'busload'; export default journey('m', ${visit}, { login: ({ page, step }) => step('log in', () => page.goto('/login')) });`,
      'admin.ts': `import { journey } from 'busload'; export default journey('a', ${visit});`,
      'admin.json': JSON.stringify({
        cookies: [{ name: 'who', value: 'admin', domain: '127.0.0.1', path: '/' }],
        origins: [],
      }),
    });
    const { summary, output } = await folder.run('--url', app.url);
    const visits = said(output);
    expect(summary.steps['log in']!.passed).toBe(2);
    expect(visits).toHaveLength(6);
    expect([...new Set(visits.map((one) => one.join(' ')))].sort()).toEqual([
      expect.stringMatching(/^1 who=\d/),
      expect.stringMatching(/^2 who=\d/),
      '3 who=admin',
    ]);
  });

  test('can be on a phone with a slow network, whose bandwidth, but not its latency, reaches WebSockets', async () => {
    const app = await site({
      '/': '<meta name="viewport" content="width=device-width"><button onclick="this.append(1)">Tap</button>',
    });
    new WebSocketServer({ server: app.server }).on('connection', (socket) =>
      socket.on('message', (size) => socket.send(Buffer.alloc(Number(size)))),
    );
    const body = `${SAY} await page.goto('/'); await page.getByRole('button').click(); await page.getByText('Tap1').waitFor();
      say(await page.evaluate(async () => {
        const socket = new WebSocket('ws://' + location.host);
        await new Promise((resolve) => (socket.onopen = resolve));
        const trip = async (size) => { const at = performance.now(); socket.send(size); await new Promise((resolve) => (socket.onmessage = resolve)); return performance.now() - at; };
        return { width: innerWidth, small: await trip(1), large: await trip(50_000) };
      }));`;
    const { summary, output } = await project({
      ...config({ device: 'Pixel 7', network: 'slow-3g' }),
      'j.ts': journeyOf(body),
    }).run('j.ts', '--url', app.url);
    const [[{ width, small, large }]] = said(output);
    expect(width).toBe(412);
    expect(summary.http['GET /']!.duration.min).toBeGreaterThan(390);
    expect(large).toBeGreaterThan(900);
    expect(small).toBeLessThan(400);
  });
});

test.each([[{ block: ['*.localhost'] }], [{ allow: ['cdn.example'] }]])(
  'with hosts %j, nothing reaches the third party, and that is no failure',
  async (hosts) => {
    const other = await site({ '*': '' });
    let sockets = 0;
    other.server.on('connection', () => sockets++);
    const third = `ads.localhost:${other.port}`;
    const { url } = await site({
      '/': `<script src="http://${third}/a.js"></script><body><script>new WebSocket('ws://${third}').onclose = () => document.body.append('Closed')</script>`,
    });
    const folder = project({
      ...config({ hosts }),
      'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Closed').waitFor();`),
    });
    const { summary, code } = await folder.run('j.ts', '--url', url);
    expect({
      code,
      sockets,
      routes: Object.keys(summary.http).filter((route) => !route.includes('favicon')),
    }).toEqual({ code: 0, sockets: 0, routes: ['GET /'] });
  },
);

test('plan needs neither a journey nor a URL', async () => {
  const folder = project();
  const { arrivals } = JSON.parse(
    (await folder.cli('plan', '--rate', '30/m', '--duration', '6s', '--json')).stdout,
  );
  const { stdout } = await folder.cli('plan', '--users', '40', '--ramp', '30s', '--visits', '100');
  expect(arrivals).toEqual([0, 2000, 4000]);
  expect(stdout).toMatch(/40 ┤ +.*█+\n[^]*Visits: 100\nPeak: 40 at once/);
});
