import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Loader } from '../../dist/runner/loader/loader.js';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';

const IMPORT = `import { expect, test } from '@playwright/test';\n`;
const PAGE = `<h1>Hello</h1><button onclick="console.log('boo')">Go</button>`;

/** Each test's title, what its visit must fail with, and in which step. */
const FAILING = `${IMPORT}
const compare = (page) => expect(page).toHaveScreenshot();
test('soft', async ({ request }) => {
  await test.step('checks', () => expect.soft(1, 'first').toBe(2));
  await request.get('/after-soft');
});
test('soft, then skipped', () => { expect.soft(1, 'hidden').toBe(2); test.skip(); });
test('soft in a handler', async ({ page }) => {
  page.on('console', (message) => expect.soft(message.text(), test.info().title).toBe(''));
  await page.goto('/');
  await Promise.all([page.waitForEvent('console'), page.click('button')]);
});
test('throws in a handler', async ({ page }) => {
  await page.goto('/');
  await page.on('console', () => { throw new Error('from a handler'); }).click('button');
  await page.waitForTimeout(20_000);
});
test('late element', async ({ page }) => { await page.goto('/'); await page.getByText('Never').click({ timeout: 100 }); });
test('expect timeout', async ({ page }) => { await expect(page.getByText('Never')).toBeVisible(); });
test.extend({ actionTimeout: 100 })('action timeout', async ({ request }) => { await request.get('/?delay=20000'); });
test('unawaited', () => { void test.step('forgotten', () => new Promise((_, no) => setTimeout(no, 50, new Error('late')))); });
test('status', ({}, info) => { info.status = 'failed'; });
test('screenshot', ({ page }) => compare(page));
test('blocked', async ({ request }) => { await request.get(test.info().project.use.baseURL.replace('127.0.0.1', 'localhost') + '/blocked'); });
test.describe('afterEach', () => {
  test.afterEach(() => { throw new Error('from afterEach'); });
  test('throws', () => {});
});
test.extend({ f: async ({}, use) => { await use(1); throw new Error('from teardown'); } })('teardown', ({ f }) => {});
test.extend({ f: async ({}) => {} })('unused', ({ f }) => {});
test.describe('stuck', () => {
  test.afterEach(({ request }, { status }) => request.get('/cleaned-' + status));
  test('times out', async () => { test.setTimeout(100); await test.step('hangs', () => new Promise(() => {})); });
});
test.extend({ guard: [async ({ context }, use) => {
  const errors = [];
  context.on('page', (page) => page.on('console', (message) => errors.push(message.text())));
  await use();
  expect(errors.length, 'from a guard').toBe(0);
}, { auto: true }] })('guarded', async ({ page }) => {
  await page.goto('/');
  await Promise.all([page.waitForEvent('console'), page.click('button')]);
});
test('skips itself', async () => { await test.step('half', () => test.skip(true, 'not today')); throw new Error('ran on'); });
test('expects to fail', () => { test.fail(); throw new Error('ran on'); });
`;

test('every way in which a test fails, fails its visit, and in a journey so does a soft assertion', async () => {
  const app = await site({ '*': PAGE });
  const folder = project({
    'a.spec.ts': FAILING,
    'playwright.config.ts': `export default { expect: { timeout: 100 } };`,
    'busload.config.ts': `export default { hosts: { block: ['localhost'] } };`,
    'soft.ts': journeyOf(
      `await step('checks', () => expect.soft(1, 'gently').toBe(2)); await page.request.get('/after-gently'); await person.leave();`,
      'journey',
    ),
  });
  const { code, summary } = await folder.run('a.spec.ts', 'soft.ts', '--url', app.url, '--allow-saturation');
  expect(code).toBe(1);
  const failures = Object.fromEntries(
    summary.errors.map(({ scenario, step, message }) => [scenario, `${step}: ${message}`]),
  );
  const expected = {
    soft: /^checks: first/,
    'soft, then skipped': /hidden/,
    'soft in a handler': /soft in a handler/,
    'throws in a handler': /from a handler/,
    'late element': /^goto \/: .*Timeout 100ms.*getByText\('Never'\)/,
    'expect timeout': /Timeout: 100ms/,
    'action timeout': /^GET \/: .*Timeout 100ms/,
    unawaited: /^forgotten: late/,
    status: /status was set to "failed"/,
    screenshot: /A snapshot doesn't exist/,
    blocked: /localhost is blocked/,
    'afterEach > throws': /from afterEach/,
    teardown: /from teardown/,
    unused: /"f" did not call use/,
    'stuck > times out': /^hangs: Test timeout of 100ms/,
    guarded: /from a guard/,
    journey: /^checks: gently/,
  };
  expect(failures).toEqual(
    Object.fromEntries(
      Object.entries(expected).map(([name, pattern]) => [name, expect.stringMatching(pattern)]),
    ),
  );
  expect(summary.visits).toMatchObject({ passed: 0, failed: Object.keys(expected).length, abandoned: 2 });
  expect(summary.steps.half?.passed ?? 0).toBe(0);
  expect(summary.steps.checks).toMatchObject({ passed: 0, failed: 2 });
  expect(summary.errors.find(({ scenario }) => scenario === 'soft')?.location).toBe('a.spec.ts:5');
  expect(app.requests).toEqual(
    expect.arrayContaining(
      ['/after-soft', '/after-gently', '/cleaned-timedOut'].map((path) => `127.0.0.1${path}`),
    ),
  );
  expect(app.requests).not.toContain('localhost/blocked');
});

test('think time, sleeps and fixtures stay out of steps, a user logs in once, and its afterAll counts', async () => {
  const app = await site({ '*': PAGE });
  const folder = project({
    'a.spec.js': `const { test: base, request } = require('@playwright/test');
      let client;
      const test = base.extend({
        slow: async ({}, use) => use(await new Promise((resolve) => setTimeout(resolve, 500))),
        storageState: ({ login }, use) => use(login),
        login: [async ({ browser }, use) => {
          const page = await browser.newPage();
          await page.goto('/login');
          await page.evaluate('document.cookie = "in=yes"');
          const state = await page.context().storageState();
          await page.close();
          await use(state);
        }, { scope: 'worker' }],
      });
      test.afterAll(() => { throw new Error('from afterAll'); });
      test.beforeEach(({ page }) => page.goto('/'));
      test('thinks', async ({ page, slow }) => {
        await (client ??= await request.newContext()).get('/');
        await page.waitForTimeout(500);
        await page.click('button');
        test.expect(await page.evaluate('document.cookie')).toBe('in=yes');
      });`,
  });
  const load = ['--users', '1', '--visits', '2', '--think-between', '1s', '--allow-saturation'];
  const { code, summary } = await folder.run('a.spec.js', '--url', app.url, ...load);
  expect([code, summary.visits.passed]).toEqual([1, 2]);
  expect(summary.errors).toMatchObject([{ message: 'from afterAll', count: 1 }]);
  expect(app.requests.filter((one) => one.endsWith('/login'))).toHaveLength(1);
  const waited = Object.values(summary.steps).reduce((sum, { passed, wall }) => sum + passed * wall.mean, 0);
  expect(2 * summary.visits.duration.mean - waited).toBeGreaterThan(2 * 1950);
});

test('fixtures are torn down after a visit that was cut off, and can still reach the app', async () => {
  const app = await site({ '*': PAGE });
  const folder = project({
    'a.spec.ts': `${IMPORT}const tidy = test.extend({
        row: async ({ request }, use) => { await use(1); await request.get('/test-fixture'); },
        pool: [async ({ playwright }, use) => {
          const api = await playwright.request.newContext();
          await use(1);
          await api.get('/worker-fixture');
        }, { scope: 'worker' }],
      });
      tidy('is cut off', ({ row, pool }) => new Promise(() => setTimeout(() => { throw new Error('from a timer'); })));`,
  });
  const { summary } = await folder.run('a.spec.ts', '--url', app.url);
  expect(summary.errors).toMatchObject([{ message: 'from a timer (not awaited)' }]);
  expect(app.requests.slice(-2)).toEqual(['127.0.0.1/test-fixture', '127.0.0.1/worker-fixture']);
});

test('a wait begun before its action is timed with it, a navigation outlasts the action timeout, and another host and a mock are named', async () => {
  const other = await site({ '*': PAGE });
  const app = await site({
    '/': '<a href="/file">Get</a>',
    '/file': (_, response) =>
      void setTimeout(() => response.writeHead(200, { 'Content-Disposition': 'attachment' }).end('a'), 400),
  });
  const folder = project({
    'a.spec.ts': `${IMPORT}test.use({ actionTimeout: 100 });
      test('t', async ({ page }) => {
        await page.route('/mocked', (route) => route.fulfill({ body: '' }));
        await page.goto('/?delay=300');
        page.setDefaultTimeout(30_000);
        await Promise.all([page.waitForEvent('download'), page.click('a')]);
        const address = '${other.url}';
        await page.goto(address);
      });`,
  });
  const { summary, output } = await folder.run('a.spec.ts', '--url', app.url, '--allow-saturation');
  expect(summary.visits.passed, output).toBe(1);
  expect(summary.steps["click 'a'"]!.response.min).toBeGreaterThanOrEqual(395);
  for (const words of ['The tests call fulfill()', `A test opens ${other.url}, which is not the run's URL`])
    expect(summary.warnings.join()).toContain(words);
});

test('a run in which every visit skips itself has no verdict', async () => {
  const folder = project({ 'a.spec.ts': `${IMPORT}test('t', () => test.skip(true, 'not today'));` });
  const { code, output } = await folder.run('a.spec.ts', '--url', (await site()).url);
  expect([code, output]).toEqual([3, expect.stringContaining('test.skip(not today)')]);
});

describe('before the load', () => {
  const load = (spec: string, config = '{}', suite = {}, loader = new Loader({})) => {
    const { folder } = project({
      'a.spec.ts': IMPORT + spec,
      'playwright.config.ts': `export default ${config}`,
    });
    return loader.loadJourneys(join(folder, 'a.spec.ts'), suite) as Promise<any[]>;
  };
  const TWO = `test('a', () => {}); test.describe('g', { tag: '@fast' }, () => test('b', () => {}));`;

  test.each([
    [
      `const open = () => require('playwright')._electron.launch(); test('a', () => open());`,
      '{}',
      /a.spec.ts:2: "a": .*_electron/,
    ],
    [TWO, '{ projects: [{ dependencies: ["none"] }] }', /playwright.config.ts: .*unknown project 'none'/],
    [`test('a', ({ mount }) => {});`, '{}', /no fixture "mount"/],
    [`test('a', (all) => {});`, '{}', /must list fixtures/],
    [
      `test.extend({ a: ({ b }, use) => {}, b: ({ a }, use) => {} })('t', ({ a }) => {});`,
      '{}',
      /cycle: a, b, a/,
    ],
    [`test('a', () => {}); test('a', () => {});`, '{}', /same title/],
    [`test.only('a', () => {});`, '{ forbidOnly: true }', /"only" marks "a"/],
    [`class A {\n x = 1;\n y( {}\n}`, '{}', /a.spec.ts/],
  ])('%s is refused', (spec, config, message) => expect(load(spec, config)).rejects.toThrow(message));

  test.each([
    [TWO, '{}', { grep: '@FAST' }, ['g > b']],
    [TWO, '{}', { grep: 'g > b' }, ['g > b']],
    [TWO, '{}', { grepInvert: 'g @fast b' }, ['a']],
    [TWO, '{}', { grep: 'nothing' }, []],
    [TWO, '{ projects: [{ name: "all" }, { name: "fast", grep: /@fast/ }] }', { project: 'fast' }, ['g > b']],
    [
      `${TWO} test.describe.only('h', () => { test('c', () => {}); test.only('d', () => {}); });`,
      '{}',
      {},
      ['h > d'],
    ],
    [`test('a', () => { /* _electron */ });`, '{}', {}, ['a']],
    [TWO, '{ tag: "@all" }', { grep: '@all' }, ['a', 'g > b']],
    [TWO, '{ tag: ["@all", "@eu"] }', { grep: 'spec.ts @all @eu g' }, ['g > b']],
    [TWO, '{ tag: "@all" }', { grepInvert: '@all' }, []],
    [TWO, '{ tag: "@all" }', { grep: '^(?!.*@all)' }, []],
    [TWO, '{ tag: "@all", grep: /^(?!.*@fast)/ }', {}, ['a']],
    [TWO, '{ grep: /^a$/ }', {}, []],
    [`test.describe.configure({ mode: 'serial' }); ${TWO}`, '{}', {}, ['a.spec.ts']],
    [`test.describe.configure({ mode: 'serial' }); ${TWO}`, '{}', { grep: '@fast' }, ['g > b']],
    [
      `test.describe.serial('s', () => { test.skip('c', () => {}); ${TWO} }); test('d', () => {});`,
      '{}',
      {},
      ['s', 'd'],
    ],
  ])('%s with %s and %j runs %j', async (spec, config, suite, names) => {
    expect((await load(spec, config, suite)).map(({ name }) => name)).toEqual(names);
  });

  test('a file whose tests are all left out is named, and the others run', async () => {
    const { folder } = project({
      'playwright.config.ts': 'export default {}',
      'a.spec.ts': IMPORT + TWO,
      'b.spec.ts': `${IMPORT}test.skip('c', () => {}); test.fail('d', () => {});`,
    });
    const loader = new Loader({});
    expect(await loader.loadJourneys(join(folder, 'a.spec.ts'), {})).toHaveLength(2);
    expect(await loader.loadJourneys(join(folder, 'b.spec.ts'), {})).toEqual([]);
    expect(loader.warnings()).toEqual([
      expect.stringContaining('b.spec.ts: left out: "c" (skip), "d" (fail)'),
    ]);
  });

  test("a test that spells out the app's address is refused when the run is aimed elsewhere", async () => {
    const spec = `test('a', ({ page }) => page.goto('https://live.example/survey'));`;
    const aim = async (baseURL: string, config?: string) =>
      (await load(spec, config))[0].preopenOptions({ baseURL });
    const refusal = "it opens https://live.example, but the run's URL is http://localhost:3000";
    await expect(aim('http://localhost:3000')).rejects.toThrow(refusal);
    await expect(
      aim('http://localhost:3000', `{ use: { baseURL: 'https://live.example' } }`),
    ).rejects.toThrow(refusal);
    const inFixture = `test.extend({ page: async ({ page }, use) => { await page.goto('https://live.example/'); await use(page); } })('a', ({ page }) => {});`;
    const [first] = await load(inFixture, `{ use: { baseURL: 'https://live.example' } }`);
    expect(() => first.preopenOptions({ baseURL: 'http://localhost:3000' })).toThrow(refusal);
    await expect(aim('https://live.example/')).resolves.toBeDefined();
    await expect(
      aim('http://localhost:3000', `{ use: { baseURL: 'https://app.example' } }`),
    ).resolves.toBeDefined();
  });

  test('what the config asks for and busload does not do is named', async () => {
    const loader = new Loader({});
    const [first] = await load(
      `test('a', ({ page }) => {});`,
      `{ globalSetup: './g.ts', retries: 2, webServer: { command: 'x', port: 4119 }, projects: [
        { name: 'setup', testMatch: /setup/ },
        { name: 'fox', dependencies: ['setup'], use: { browserName: 'firefox', storageState: 'auth.json', launchOptions: { slowMo: 9 } } }] }`,
      {},
      loader,
    );
    for (const word of ['retries', 'launchOptions.slowMo, browserName'])
      expect(loader.warnings().join()).toContain(word);
    expect(first.baseURL).toBe('http://localhost:4119');
    expect(() => first.preopenOptions({})).toThrow(/auth.json does not exist/);
  });
});
