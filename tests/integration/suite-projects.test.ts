// What a suite has beyond single tests: a set-up, serial groups, shared pages, its own host and the clipboard.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { whyUnreachable } from '../../runner/coordinator/app.ts';
import { project, site } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

const IMPORT = `import { chromium, expect, test } from '@playwright/test';\n`;

describe('a config with a set-up', () => {
  async function suite(changed: Record<string, string> = {}) {
    const { url, stop } = await startSite({});
    stop();
    const folder = project({
      'server.mjs': `import { appendFileSync } from 'node:fs'; import { createServer } from 'node:http';
        createServer(({ url }, response) => {
          if (/^.\\w+$/.test(url)) appendFileSync('log', url + ' ');
          response.setHeader('content-type', 'text/html').end('<h1>Hi</h1>');
        }).listen(${new URL(url).port}, '127.0.0.1');`,
      'playwright.config.ts': `export default {
        webServer: { command: 'node server.mjs', url: '${url}' },
        globalSetup: './up.ts', globalTeardown: './down.ts', use: { baseURL: '${url}' },
        projects: [
          { name: 'setup', testMatch: /in.setup/, teardown: 'cleanup' },
          { name: 'cleanup', testMatch: /out.setup/ },
          { name: 'main', dependencies: ['setup'], use: { storageState: 'state.json' } },
        ] };`,
      'up.ts': `import { writeFileSync } from 'node:fs';
        export default async ({ projects }) => {
          await fetch(new URL('/globalSetup', projects[0].use.baseURL));
          writeFileSync('made.json', '"by the set-up"');
          process.env.API_TOKEN = 'tok-8c1f77e2a9d04b';
        };`,
      'down.ts': `export default ({ projects }) => fetch(new URL('/globalTeardown', projects[0].use.baseURL));`,
      'in.setup.ts': `${IMPORT}test('signs in', async ({ page }) => {
        await page.goto('/setup');
        await page.evaluate('localStorage.user = "ada"');
        await page.context().storageState({ path: 'state.json' });
        process.env.FROM_PROJECT = 'yes';
      });`,
      'out.setup.ts': `${IMPORT}test('signs out', ({ request }) => request.get('/cleanup'));`,
      'a.spec.ts': `${IMPORT}import made from './made.json';
        test('t', async ({ page }) => {
          await page.goto('/visit');
          await test.step(process.env.API_TOKEN, () => {});
          expect([made, process.env.FROM_PROJECT, await page.evaluate('localStorage.user')]).toEqual(['by the set-up', 'yes', 'ada']);
        });`,
      ...changed,
    });
    return { folder, url, log: () => readFileSync(join(folder.folder, 'log'), 'utf8').trim() };
  }

  test('is applied once, in the order of Playwright, and a teardown that fails fails the run', async () => {
    const { folder, url, log } = await suite({
      'out.setup.ts': `${IMPORT}test('signs out', async ({ request }) => { await request.get('/cleanup'); throw new Error('left over'); });`,
    });
    const { code, summary, output } = await folder.run(
      'a.spec.ts',
      '--users',
      '2',
      '--visits',
      '2',
      '--allow-saturation',
    );
    expect(summary.visits.passed, output).toBe(2);
    expect(log()).toBe('/globalSetup /setup /visit /visit /cleanup /globalTeardown');
    expect([code, summary.reasons]).toEqual([
      1,
      [expect.stringMatching(/teardown failed: "signs out".*left over/)],
    ]);
    expect(JSON.stringify(summary)).not.toContain('tok-8c1f77e2a9d04b');
    expect(await whyUnreachable(url)).toBeDefined();
    expect(readdirSync(folder.temp).filter((name) => name.startsWith('busload'))).toEqual([]);
  });

  test("goes to the run's URL and starts no server, and is torn down after Ctrl-C", async () => {
    const app = await site({ '*': '<h1>Hi</h1>' });
    const { folder, url } = await suite();
    const { child, ended } = folder.start([
      'run',
      'a.spec.ts',
      '--url',
      app.url,
      '--users',
      '1',
      '--duration',
      '2m',
    ]);
    await vi.waitFor(() => expect(app.requests).toContain('127.0.0.1/visit'), { timeout: 90_000 });
    expect(await whyUnreachable(url)).toBeDefined();
    child.kill('SIGINT');
    await ended;
    const paths = new Set(app.requests.map((one) => one.slice('127.0.0.1/'.length)));
    expect([...paths].filter((path) => path !== 'favicon.ico').join(' ')).toBe(
      'globalSetup setup visit cleanup globalTeardown',
    );
  });

  test("that has the suite's own host does not reach it, and no load is sent", async () => {
    const [app, own] = await Promise.all([site({ '*': 'Hi' }), site({ '*': 'Production' })]);
    const folder = project({
      'playwright.config.ts': `export default { use: { baseURL: '${own.url}' }, projects: [
        { name: 'setup', testMatch: /setup/ },
        { name: 'main', dependencies: ['setup'], use: { baseURL: 'http://127.0.0.1:9' } }] };`,
      'in.setup.ts': `${IMPORT}test('signs in', async ({ page, request }) => {
        await Promise.allSettled([fetch('${own.url}'), request.get('/')]);
        const other = await chromium.launchPersistentContext('');
        await other.pages()[0].goto('${own.url}').catch(() => other.close());
        await page.goto('${own.url}');
      });`,
      'a.spec.ts': `${IMPORT}test('t', ({ page }) => page.goto('/'));`,
    });
    const { code, stderr } = await folder.cli('run', 'a.spec.ts', '--url', app.url);
    expect([code, stderr]).toEqual([
      2,
      expect.stringContaining('set-up failed: "signs in" of the project "setup"'),
    ]);
    expect([own.requests, app.requests]).toEqual([[], []]);
  });
});

test("however a test gets to the suite's own host, nothing arrives there and its visit fails", async () => {
  const own = await site({ '*': 'Production' });
  const app = await site({
    '/': `<a href="${own.url}/">Home</a>`,
    '/moved': (_, response) => response.writeHead(302, { location: own.url }).end(),
  });
  const ways = {
    fixture: 'await page.goto(there)',
    alias: `await page.goto(there.replace('127.0.0.1', 'localhost'))`,
    link: `await page.click('a'); await page.waitForURL(there)`,
    redirect: `await page.goto('/moved').catch(() => {})`,
    script: `await page.evaluate((url) => fetch(url, { mode: 'no-cors' }).catch(() => {}), there)`,
    socket: `await page.evaluate((url) => new Promise((done) => (new WebSocket(url).onerror = () => done())), there)`,
    request: `await request.get('/moved').catch(() => {})`,
    node: 'await fetch(there).catch(() => {})',
  };
  const folder = project({
    'playwright.config.ts': `export default { use: { baseURL: '${own.url}' } };`,
    // In Chromium, a host that is allowed beats every rule that blocks it.
    'allow.config.ts': `export default { hosts: { allow: ['127.0.0.1'] } };`,
    'a.spec.ts': `${IMPORT}await fetch('${own.url}').catch(() => {});
      const far = test.extend({ there: ({}, use) => use('${own.url}') });
      far.beforeEach(({ page }) => page.goto('/'));
      ${Object.entries(ways)
        .map(([name, code]) => `far('${name}', async ({ page, request, there }) => { ${code}; });`)
        .join('\n')}`,
  });
  const { summary } = await folder.run('a.spec.ts', '--url', app.url, '--allow-saturation');
  const failed = summary.errors.filter(({ message }) => message.includes("the suite's own host"));
  expect(failed.map(({ scenario }) => scenario).sort()).toEqual(Object.keys(ways).sort());
  const allowing = await folder.run(
    'a.spec.ts',
    '--url',
    app.url,
    '--config',
    'allow.config.ts',
    '--grep',
    'link',
  );
  expect([allowing.summary.visits.failed, own.requests]).toEqual([1, []]);
});

test('a serial group is one visit with a step for each test, and a page from beforeAll lasts for its visit', async () => {
  const app = await site({ '*': '<button onclick="this.textContent++">0</button>' });
  const folder = project({
    'a.spec.ts': `${IMPORT}
      test.describe.serial('shop', () => {
        let page;
        const bought = [];
        test.beforeAll(async ({ browser }) => { page = await browser.newPage(); await page.goto('/open'); });
        test.afterAll(() => page.goto('/close'));
        test('adds', async () => { await page.click('button'); expect(bought.push('tea')).toBe(1); });
        test('is not for today', () => test.skip());
        test.describe('then', () => {
          test.afterAll(({ request }) => request.get('/inner'));
          test('has a page of its own', ({ page }) => page.goto('/own?delay=300'));
        });
        test('pays', async ({ browser, request }) => {
          await expect(page.locator('button')).toHaveText('1');
          expect(browser.contexts()).toHaveLength(1);
          await request.get('/pay');
        });
      });`,
    'c.spec.ts': `${IMPORT}let admin;
      test.beforeAll(async ({ browser }) => { admin = await browser.newPage(); await admin.goto('/seed'); });
      test.afterAll(() => admin.goto('/clean'));
      test('t', ({ page }) => page.goto('/own'));`,
    'b.spec.ts': `${IMPORT}
      test.describe.serial('broken', () => {
        test('fails', () => expect(1).toBe(2));
        test('never runs', ({ request }) => request.get('/never'));
      });
      test.describe.serial('skipped', () => {
        test.beforeAll(() => test.skip());
        test('first', () => {});
        test('second', ({ request }) => request.get('/never'));
      });
      test.describe('shared', () => {
        let page;
        test.beforeAll(async () => { page = await (await chromium.launch()).newPage(); });
        test('page', () => page.goto('/shared'));
      });`,
  });
  const load = ['--url', app.url, '--users', '1', '--allow-saturation'];
  const shop = await folder.run('a.spec.ts', ...load, '--visits', '2');
  expect(shop.summary.scenarios.shop!.visits.passed, shop.output).toBe(2);
  const paths = () =>
    app.requests
      .splice(0)
      .map((one) => one.slice('127.0.0.1/'.length))
      .filter((path) => path !== 'favicon.ico');
  expect(paths().join(' ')).toBe('open own inner pay close open own inner pay close');
  const timed = Object.entries(shop.summary.steps).filter(([, { passed }]) => passed > 0);
  expect(timed.map(([name, { passed }]) => `${name} ${passed}`)).toEqual([
    'adds 2',
    'then: has a page of its own 2',
    'pays 2',
  ]);
  expect(shop.summary.steps['then: has a page of its own']!.response.min).toBeGreaterThanOrEqual(295);

  const { summary } = await folder.run('b.spec.ts', ...load, '--visits', '6');
  expect(summary.errors).toMatchObject([{ scenario: 'broken', step: 'fails', count: 2 }]);
  expect(paths()).toEqual(['shared', 'shared']);
  expect(summary.http['GET /shared']!.requests).toBe(2);

  const admin = await folder.run('c.spec.ts', ...load, '--visits', '2');
  expect([admin.code, paths().join(' ')], admin.output).toEqual([0, 'seed own clean seed own clean']);
});

test('a suite with no baseURL is meant for the first host that it goes to', async () => {
  const [app, own] = await Promise.all([site({ '*': 'Hi' }), site({ '*': 'Production' })]);
  const folder = project({
    'a.spec.ts': `${IMPORT}const there = '${own.url}';
      test('posts', ({ request }) => request.post(there + '/orders'));
      test.describe(() => {
        test.use({ baseURL: 'http://127.0.0.1:9' });
        test('signs in elsewhere', ({ request }) => request.get(there + '/login'));
      });`,
  });
  const { summary } = await folder.run('a.spec.ts', '--url', app.url, '--allow-saturation');
  expect(summary.errors).toMatchObject([
    { scenario: 'posts', message: expect.stringContaining("suite's own host") },
  ]);
  expect(own.requests).toEqual(['127.0.0.1/login']);
});

test("one user's clipboard is not another's", async () => {
  const waiting: (() => void)[] = [];
  const app = await site({
    '/': '<input id="a"><input id="b">',
    '/meet': (_, response) => {
      if (waiting.push(() => response.end()) === 2) for (const answer of waiting.splice(0)) answer();
    },
  });
  const folder = project({
    'a.spec.ts': `${IMPORT}test('copies', async ({ page, request }, { parallelIndex }) => {
      await page.goto('/');
      await page.locator('#a').fill('user ' + parallelIndex);
      await page.locator('#a').press('ControlOrMeta+a');
      await page.locator('#a').press('ControlOrMeta+c');
      await request.get('/meet');
      await page.locator('#b').press('ControlOrMeta+v');
      expect(await page.locator('#b').inputValue()).toBe('user ' + parallelIndex);
    });`,
  });
  const load = ['--users', '2', '--visits', '2', '--workers', '1', '--allow-saturation'];
  const { summary, output } = await folder.run('a.spec.ts', '--url', app.url, ...load);
  expect(summary.visits.passed, output).toBe(2);
});

test('the wait for a hidden element is timed with the action before, and Playwright keeps the element that it found', async () => {
  const app = await site({
    '/': `<button id="go" onclick="window.addEventListener('__playwright_mark_target__', show, { once: true })">Go</button>
      <button id="next" class="pending" hidden onclick="fetch('/next')">Next</button>
      <script>const show = () => fetch('/load?delay=600').then(() => { next.hidden = false; next.className = ''; });</script>`,
    '*': 'ok',
  });
  const folder = project({
    'a.spec.ts': `${IMPORT}test('t', async ({ page }) => {
      await page.goto('/');
      await page.locator('#go').click();
      await page.locator('.pending').click();
    });`,
  });
  const { summary, output } = await folder.run('a.spec.ts', '--url', app.url, '--allow-saturation');
  expect([summary.visits.passed, app.requests.includes('127.0.0.1/next')], output).toEqual([1, true]);
  expect(summary.steps["click '#go'"]!.response.min).toBeGreaterThanOrEqual(595);
  expect(summary.steps["click '.pending'"]!.passed).toBe(1);
});
