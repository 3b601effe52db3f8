import { expect, test } from 'vitest';
import { journeyOf, SURVEY } from '../support/cli.ts';
import { protocolOf } from '../support/live.ts';
import { said, SAY } from '../support/say.ts';
import { fixture, project, site } from '../support/scratch.ts';

const config = (settings: object) => ({ 'busload.config.ts': `export default ${JSON.stringify(settings)};` });

test('maxUsers holds over all workers, and dropped arrivals fail the run', async () => {
  const folder = project({ 'j.ts': protocolOf(`await think('2s');`) });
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
  const answers = async (seed: string, workers: string, visits = '4') => {
    const app = await fixture();
    await project({ 'j.ts': tagged, 'rows.csv': rows }).run(
      'j.ts',
      '--url',
      app.url,
      '--users',
      visits,
      '--visits',
      visits,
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
  const [one, three, other] = [
    await answers('a', '1'),
    await answers('a', '3'),
    await answers('b', '1', '1'),
  ];
  expect(one.map(({ url }) => url)).toEqual([
    '/?visit=1&row=007',
    '/?visit=2&row=010',
    '/?visit=3&row=1e3',
    '/?visit=4&row=4',
  ]);
  expect(three).toEqual(one);
  expect(other).toMatchObject([{ url: one[0]!.url }]);
  expect(other[0]).not.toEqual(one[0]);
  expect(new Set(one.map((survey) => JSON.stringify(survey.answers))).size).toBe(4);
});

test('when the need for rows cannot be known, the run stops as they run out, and has no verdict', async () => {
  const folder = project({
    'j.ts': protocolOf(`${SAY} say(data.name);`),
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
    'j.ts': protocolOf(
      `await http.get('/'); await step('work', () => { if (visit.id <= 4) throw new Error('cold'); });`,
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
    '--allow-saturation',
  );
  const starts = said(output).flat();
  expect(summary.visits).toMatchObject({ started: 8, passed: 8, dropped: 0 });
  expect(starts.filter((at) => at > starts[1] && at < starts[1] + 5000).length).toBeGreaterThanOrEqual(3);
  expect(summary.steps.open!.response.max).toBeGreaterThan(4500);
  expect(summary.steps.open!.response.p50).toBeGreaterThan(900);
});

test('people log in once per user, or start from a stored state', async () => {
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
