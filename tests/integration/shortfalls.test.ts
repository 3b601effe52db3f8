// A run that did not do what was asked is refused, fails or has no verdict.
import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { answer, liveApp, protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';
import { onePage } from '../support/surveys.ts';

const GET = `await http.get('/');`;
const rows = (count: number) =>
  `code\n${Array.from({ length: count }, (_, index) => `ticket-${index}\n`).join('')}`;

test('--grace that cuts most visits off leaves no verdict and no CPU a visit, but holding connections passes', async () => {
  const app = await liveApp({ pages: { '/': 'Hello' } });
  const folder = project({
    'cut.ts': protocolOf(`${GET} await think(visit.id <= 2 ? 0 : '1m'); ${GET}`),
    'hold.ts': protocolOf(
      `await step('connect', () => ddp.connect());\nawait think(process.env.HOLD ?? '1m');`,
    ),
  });
  const load = ['--url', app.url, '--rate', '20/s', '--duration', '1s', '--grace', '1s'];
  const cut = await folder.run('cut.ts', ...load);
  expect([cut.code, cut.summary.generator.cpuMsPerVisit]).toEqual([3, null]);
  expect(cut.summary.reasons).toEqual([expect.stringContaining('--grace cut off 18 of the 20 visits')]);
  expect(JSON.parse((await folder.cli('report', cut.out, '--json')).stdout).status).toBe('invalid');
  const held = await folder.run('hold.ts', ...load);
  expect([held.code, held.summary.ddp!.sessions.peak]).toEqual([0, 20]);
});

test('too few rows for the users, or too few visits for the scenarios, are refused before any load', async () => {
  const app = await site();
  const folder = project({
    'a.ts': protocolOf(GET),
    'b.ts': protocolOf(GET).replace("'test'", "'other'"),
    'rows.csv': rows(7),
  });
  const refusals = [
    [['a.ts', '--users', '100', '--duration', '1m', '--data', 'rows.csv'], 'needs 100 rows'],
    [['a.ts', '--visits', '3', '--repeat', '3', '--data', 'rows.csv'], '3 runs need 9 rows'],
    [['a.ts', 'b.ts', '--visits', '1'], 'too few visits to give "other" one'],
  ] as const;
  for (const [flags, words] of refusals)
    expect(await folder.cli('run', '--url', app.url, ...flags)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  expect(app.requests).toEqual([]);
  // Here the app's speed decides, so only the end of the run can tell.
  const late = await folder.run(
    'a.ts',
    'b.ts',
    '--url',
    app.url,
    '--users',
    '1',
    '--duration',
    '1s',
    '--pace',
    '1m',
  );
  expect([late.code, late.summary.reasons]).toEqual([
    3,
    [expect.stringContaining('No visit was made of "other"')],
  ]);
});

test('a journey that sends the app nothing, or never goes to the path of its URL, has no verdict', async () => {
  const [app, other] = [await site({ '*': 'Hello' }), await site()];
  const folder = project({
    'elsewhere.ts': protocolOf(`await http.get('${other.url}');`),
    'root.ts': journeyOf(`await page.goto('/');`),
    'path.ts': journeyOf(`await page.goto('');`),
    'own.ts': protocolOf(`await fetch('${app.url}/study/');`),
  });
  const reasons = async (file: string) => {
    const { code, summary } = await folder.run(file, '--url', `${app.url}/study/`);
    return [code, ...summary.reasons];
  };
  expect(await reasons('elsewhere.ts')).toEqual([3, expect.stringContaining('sent nothing to')]);
  expect(await reasons('root.ts')).toEqual([3, expect.stringContaining('No visit went to /study/')]);
  const missing = await folder.run('path.ts', '--url', `${other.url}/study/`);
  expect([missing.code, ...missing.summary.reasons]).toEqual([
    3,
    expect.stringContaining('got no page from'),
  ]);
  // Allowing a 404 makes the app's own count as reached, and another site's not.
  folder.write({ 'astray.ts': journeyOf(`await page.goto('${other.url}/study/');`) });
  const allowing = (file: string, url: string) =>
    folder.run(file, '--url', `${url}/study/`, '--allow', '*: 404');
  expect((await allowing('path.ts', other.url)).code).toBe(0);
  expect((await allowing('astray.ts', app.url)).code).toBe(3);
  expect([await reasons('path.ts'), await reasons('own.ts')]).toEqual([[0], [0]]);
});

test("DDP goes under the URL's path, unless a Meteor page there names another root", async () => {
  const config = (prefix: string) =>
    `<script>__meteor_runtime_config__ = JSON.parse(decodeURIComponent("${encodeURIComponent(JSON.stringify({ ROOT_URL_PATH_PREFIX: prefix }))}"))</script>`;
  const folder = project({ 'j.ts': protocolOf(`await ddp.call('hello');`) });
  for (const [socketPath, page] of [
    ['/lab/study/websocket', 'Hello'],
    ['/lab/websocket', config('/lab')],
    ['/websocket', config('')],
  ]) {
    const app = await liveApp({ pages: { '*': page! }, socketPath });
    const { summary } = await folder.run('j.ts', '--url', `${app.url}/lab/study/`);
    expect([socketPath, summary.reasons, app.called.length]).toEqual([socketPath, [], 1]);
  }
});

test('the time of a step that failed at once, and was caught, cannot make a threshold hold', async () => {
  const app = await site({ '/slow': answer(200), '/broken': answer(500) });
  const body = `await step('some', () => http.get(visit.id === 1 ? '/slow?delay=600' : '/broken')).catch(() => {});
    await step('all', () => http.get('/broken')).catch(() => {});`;
  const tests = [
    'step{name:some}: med<500',
    'step{name:all}: p(95)<9000',
    'step{name:some}: count>=2',
    'visit.failed: count==0',
  ];
  const { summary, stdout } = await project({ 'j.ts': protocolOf(body) }).run(
    ...['j.ts', '--url', app.url, '--visits', '5', ...tests.flatMap((text) => ['--threshold', text])],
  );
  const result = (metric: string, text: string) =>
    summary.thresholds.find((one) => one.metric === metric && one.test === text);
  expect(result('step{name:some}', 'med<500')).toMatchObject({ ok: false, samples: 1 });
  expect(result('step{name:some}', 'count>=2')).toMatchObject({ ok: false, value: 1 });
  expect(result('step{name:all}', 'p(95)<9000')).toMatchObject({ ok: false, value: null });
  expect(result('visit.failed', 'count==0')).toMatchObject({ ok: true, samples: 5 });
  expect(summary.steps.some!.response.p50).toBeGreaterThan(590);
  expect(stdout).toMatch(/threshold +samples +value/);
});

test('a study that turns people away with thanks is not completed', async () => {
  const endings = [
    'Thank you for your interest. This study is full.',
    'Thanks! We have enough participants.',
    'Thank you. This survey is no longer accepting responses.',
    'Thank you. Your answers have been recorded, and this session is now closed.',
  ];
  const app = await site(
    Object.fromEntries(
      endings.map((words, index) => [
        `/${index + 1}`,
        onePage(`document.body.innerHTML = '<h1>${words}</h1>'`),
      ]),
    ),
  );
  const { summary } = await project({
    'j.ts': journeyOf(`await person.completeSurvey({ url: '/' + visit.id });`),
  }).run(...['j.ts', '--url', app.url, '--users', '2', '--visits', '4', '--think-scale', '0']);
  expect(summary.visits).toMatchObject({ passed: 1, failed: 3 });
  expect(summary.errors.map(({ message }) => message)).toEqual(
    Array(3).fill(expect.stringContaining('turned the person away')),
  );
});

test('no one-time row is spent twice, by --repeat or by record', async () => {
  const tickets: string[] = [];
  const app = await site({
    '*': ({ url }, response) => (url!.includes('ticket') && tickets.push(url!), response.end('Hello')),
  });
  const folder = project({
    'p.ts': protocolOf(`await http.get('/?code=' + data.code);`),
    'b.ts': journeyOf(`await page.goto('/?code=' + data.code);`),
    'rows.csv': rows(4),
  });
  const given = ['--url', app.url, '--data', 'rows.csv'];
  expect((await folder.cli('run', 'p.ts', ...given, '--visits', '2', '--repeat', '2')).code).toBe(0);
  expect(new Set(tickets.splice(0)).size).toBe(4);
  expect((await folder.cli('record', 'b.ts', ...given, '--output', 'r.ts')).code).toBe(0);
  expect([tickets.length, new Set(tickets.splice(0)).size]).toEqual([4, 4]);
  for (const command of [
    ['record', '--output', 'v.ts', '--verify'],
    ['run', '--users', '4', '--browsers', '1'],
  ])
    expect(await folder.cli(...command, 'b.ts', ...given)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('add rows'),
    });
  expect(tickets).toEqual([]);
});

test('a sweep is not resumed at another URL', async () => {
  const [app, other] = [await site(), await site()];
  const folder = project({
    'j.ts': protocolOf(GET),
    'busload.config.ts': `export default { sweep: { matrix: { users: [1] } }, load: { visits: 1 } };`,
  });
  const sweep = (url: string) => folder.cli('sweep', 'j.ts', '--url', url, '--out', 'study');
  expect((await sweep(app.url)).code).toBe(0);
  const refusal = { code: 2, stderr: expect.stringContaining('another URL') };
  expect(await sweep(other.url)).toMatchObject(refusal);
  // As the first release stored it.
  const study = JSON.parse(folder.read('study/study.json'));
  folder.write({
    'study/study.json': JSON.stringify({ ...study, fingerprint: study.fingerprint.split(' ')[0] }),
  });
  expect(await sweep(other.url)).toMatchObject(refusal);
  expect(await sweep(app.url)).toMatchObject({ code: 0, output: expect.stringContaining('1 of 1 are done') });
  expect(other.requests).toEqual([]);
});

test.each([
  [
    'a code that the replay cannot get',
    `post('/save', { code: CODE.split('').reverse().join('') })`,
    /answered browsers with \{ok: true\}, and a replay with \{ok: false\}|would share them/,
  ],
  [
    'a binary message',
    `const live = new WebSocket('ws://' + location.host + '/websocket'); live.onopen = () => { live.send(new TextEncoder().encode('{}')); post('/save', {}) }`,
    /messages to \/websocket that are binary/,
  ],
])('a hybrid run sends no replays that would pass and store nothing: %s', async (_, script, why) => {
  const issued = new Set<string>();
  const app = await liveApp({
    pages: {
      '/'(_, response) {
        const code = randomBytes(6).toString('hex');
        issued.add([...code].reverse().join(''));
        response.writeHead(200, { 'Content-Type': 'text/html' }).end(`<body><script>const CODE = '${code}';
          const post = (url, json) => fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(json) })
            .then((answer) => answer.json()).then(() => document.body.append('Thank you'));
          ${script}</script>`);
      },
      async '/save'(request, response) {
        const { code } = JSON.parse(Buffer.concat(await request.toArray()).toString());
        response
          .writeHead(200, { 'Content-Type': 'application/json' })
          .end(JSON.stringify({ ok: issued.delete(code) }));
      },
    },
  });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/'); await page.getByText('Thank you').waitFor();`),
    'rows.csv': rows(3),
  });
  const { output } = await folder.cli(
    'run',
    'j.ts',
    '--url',
    app.url,
    '--users',
    '3',
    '--browsers',
    '1',
    '--data',
    'rows.csv',
    '--data-mode',
    'user',
  );
  expect(output.match(/goes as light users.*/)?.[0] ?? '', output).toMatch(why);
});

test("a recording is not proved if too few visits show that a visitor's code varies", async () => {
  const unused = ['aazszdic', 'bqwwkrpe', 'czzpnmma', 'dkkqoxxe', 'eppwzzqa', 'fjjxuukn'];
  const saved = new Set();
  const redirect = (response, location) => response.writeHead(302, { location }).end();
  const app = await liveApp({
    pages: {
      '/': (_, response) =>
        response
          .writeHead(200, { 'Content-Type': 'text/html' })
          .end(`<form method="post" action="/${unused.shift()}/save"><button name="go">Send</button></form>`),
      '/done': 'Thank you',
      '/again': 'Thank you',
      '*'({ url }, response) {
        if (!url.endsWith('/save')) return response.end();
        redirect(response, saved.has(url) ? '/again' : '/done');
        saved.add(url);
      },
    },
  });
  const folder = project({
    'j.ts': journeyOf(
      `await page.goto('/'); await page.getByText('Send').click(); await page.getByText('Thank you').waitFor();`,
    ),
  });
  const { code, output } = await folder.cli(
    'record',
    'j.ts',
    '--url',
    app.url,
    '--output',
    'r.ts',
    '--visits',
    '1',
  );
  expect([code, output]).toEqual([
    1,
    expect.stringMatching(/save led browsers to .*, and a replay to GET \/again/),
  ]);
  const run = await folder.cli('run', 'r.ts', '--url', app.url, '--users', '1', '--visits', '1');
  expect([run.code, run.output]).toEqual([2, expect.stringContaining('This recording is not proved')]);
});
