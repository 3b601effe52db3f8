// Each reading is held against the page's own, so a slow machine moves both alike.
import { expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';
import { FRAME_PAGE, WAITS, waitsJourney, waitsPage } from '../support/waits.ts';

/** Polling would read a 300 ms answer at least 70 ms late, and usually 500. */
const TOLERANCE_MS = 40;
const PAGES = { '/waits': waitsPage(`fetch('/answer?delay=300')`), '/frame': FRAME_PAGE, '/answer': 'ok' };

test.each([
  ['on a still page', {}, []],
  ['with a clock ticking', { query: 'ticking' }, []],
  ['in a frame from another site', { query: 'ticking', framedIn: 'other' }, []],
  ['without the fast path', { query: 'ticking' }, ['--no-fast-path']],
  ['as a light user', { query: 'ticking' }, ['--engine', 'light']],
])('every kind of wait reads the time that the page took, %s', async (_, options: any, flags) => {
  const { url, port } = await site(PAGES);
  const body = waitsJourney({ ...options, framedIn: options.framedIn && `http://localhost:${port}` });
  const { summary, code } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    url,
    ...flags,
    '--allow-saturation',
  );
  expect(code).toBe(0);
  for (const name of Object.keys(WAITS)) {
    const { response, server, driverClock } = summary.steps[name]!;
    expect.soft(Math.abs(response.max! - summary.metrics.times[name]!.max!), name).toBeLessThan(TOLERANCE_MS);
    expect.soft(server.max, name).toBeGreaterThan(290);
    expect.soft(driverClock, name).toBe(0);
  }
});

test.each(['browser', 'light'])(
  'a state that came while the user was thinking is dated back, also beside a ticking clock: %s',
  async (engine) => {
    const { url } = await site(PAGES);
    const body = waitsJourney({ query: 'ticking', between: `await think('700ms');` });
    const { summary } = await project({ 'j.ts': journeyOf(body) }).run(
      'j.ts',
      '--url',
      url,
      '--engine',
      engine,
      '--allow-saturation',
    );
    for (const name of [
      'toBeVisible',
      'toHaveText',
      'text beside a clock',
      'toBeHidden',
      'waitFor',
      'toHaveCount',
      'hidden by class',
      'shadow DOM',
      'waitForURL',
    ]) {
      expect
        .soft(Math.abs(summary.steps[name]!.response.max! - summary.metrics.times[name]!.max!), name)
        .toBeLessThan(TOLERANCE_MS);
      expect.soft(summary.steps[name]!.driverClock, name).toBe(0);
    }
  },
);

test("a light user's request has the server's time, or none if its answer waited for a script", async () => {
  const { url } = await site({
    '/': `<script>
      const spin = () => { for (const until = performance.now() + 200; performance.now() < until; ); };
      onload = async () => {
        await fetch('/slow?delay=300');
        await Promise.all([fetch('/before'), spin()]);
        setTimeout(spin, 10);
        await fetch('/during?delay=50');
        await Promise.all([fetch('/outlasts?delay=600'), spin()]);
        document.body.append('Done');
      };</script>`,
    '*': 'ok',
  });
  const body = `await page.goto('/'); await page.getByText('Done').waitFor();`;
  const { http } = (
    await project({ 'j.ts': journeyOf(body) }).run(
      'j.ts',
      '--url',
      url,
      '--engine',
      'light',
      '--allow-saturation',
    )
  ).summary;
  const routes = ['slow', 'before', 'during', 'outlasts'].map((name) => http[`GET /${name}`]!);
  expect(routes.map(({ requests, duration }) => [requests, duration.count])).toEqual([
    [1, 1],
    [1, 0],
    [1, 0],
    [1, 1],
  ]);
  expect(routes[0]!.duration.min).toBeGreaterThanOrEqual(295);
});

test('a response runs across a navigation, from the click to the state on the next page', async () => {
  const { url } = await site({
    '/': `<a href="/next?delay=200" onpointerdown="sessionStorage.at = performance.timeOrigin + event.timeStamp">Go</a>`,
    '/next': `<body><script>setTimeout(() => { document.body.append('Arrived'); window.at = performance.timeOrigin + performance.now() }, 150)</script>`,
  });
  const body = `
    await page.goto('/');
    await step('link', async () => { await page.getByText('Go').click(); await page.getByText('Arrived').waitFor(); });
    metrics.time('link', await page.evaluate(() => window.at - sessionStorage.at));
    await page.goto('/');
    await step('url', async () => { await page.getByText('Go').click(); await page.waitForURL('**/next*'); });
    metrics.time('url', await page.evaluate(() => performance.timeOrigin + performance.getEntriesByType('navigation')[0].loadEventStart - sessionStorage.at));
    await step('goto', async () => { await page.goto('/next?delay=200'); await page.getByText('Arrived').waitFor(); });
    metrics.time('goto', await page.evaluate(() => window.at - performance.timeOrigin));`;
  const { summary } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    url,
    '--allow-saturation',
  );
  for (const name of ['link', 'url', 'goto']) {
    expect
      .soft(Math.abs(summary.steps[name]!.response.max! - summary.metrics.times[name]!.max!), name)
      .toBeLessThan(TOLERANCE_MS);
    expect.soft(summary.steps[name]!.driverClock, name).toBe(0);
  }
  expect(summary.vitals.ttfb!.count).toBe(5);
});

test('waits that the page cannot date, failures and think time are all accounted for', async () => {
  const { url } = await site({
    '/': `<button onclick="fetch('/answer?delay=300')">Ask</button>
      <button onclick="for (const end = performance.now() + 300; performance.now() < end; );">Spin</button>`,
    '/answer': 'ok',
  });
  const body = `
    await page.goto('/');
    const ask = () => page.getByText('Ask').click();
    await step('response', () => Promise.all([page.waitForResponse('**/answer*'), ask()]));
    await step('timer', async () => { await ask(); await new Promise((resolve) => setTimeout(resolve, 300)); });
    await step('evaluate', async () => { await ask(); await page.evaluate(() => fetch('/answer?delay=300').then(() => 1)); });
    await step('fails', async () => { await ask(); await page.getByText('Never').waitFor({ timeout: 600 }); }).catch(() => {});
    await step('spin', () => page.getByText('Spin').click());
    await step('outer', async () => {
      await think('1500ms');
      metrics.count('value', await step('inner', async () => { await new Promise((resolve) => setTimeout(resolve, 100)); return 7; }));
    });`;
  const { summary, stdout } = await project({ 'j.ts': journeyOf(body) }).run(
    'j.ts',
    '--url',
    url,
    '--allow-saturation',
  );
  const { steps } = summary;
  for (const name of ['response', 'timer', 'evaluate', 'fails']) {
    expect.soft(steps[name]!.response.max, name).toBeGreaterThan(name === 'fails' ? 590 : 295);
    expect.soft(steps[name]!.driverClock, name).toBe(1);
  }
  expect(stdout).toMatch(/4 of 7 step times on the driver's clock/);
  expect(steps.fails).toMatchObject({ passed: 0, failed: 1 });
  expect(steps.spin!.page.max).toBeGreaterThan(299);
  expect(steps.spin!.server.max).toBe(0);
  expect(steps['outer > inner']!.response).toEqual(steps['outer > inner']!.wall);
  expect(steps.outer!.response.max).toBeGreaterThan(98);
  expect(steps.outer!.response.max).toBeLessThan(1500);
  expect(summary.metrics.counts.value).toBe(7);
});

test('a journey goes on as soon as its state comes. A test waits for Playwright to look, and its steps leave that out', async () => {
  const app = await site({ '/': '<p>None</p>' });
  const body = `await page.goto('/');
    await page.evaluate(() => [400, 1400].forEach((ms) => setTimeout(() => document.body.append(' after ' + ms), ms)));
    await step('first', () => expect(page.locator('body')).toContainText('after 400'));
    await step('second', () => expect(page.getByText('after 1400')).toBeVisible());`;
  const { summary } = await project({
    'j.ts': journeyOf(body, 'journey'),
    'a.spec.ts': `import { expect, test } from '@playwright/test';
      test('test', async ({ page }) => { ${body.replaceAll('step(', 'test.step(')} });`,
  }).run('j.ts', 'a.spec.ts', '--url', app.url, '--allow-saturation');
  const { journey, test: spec } = summary.scenarios;
  for (const { steps } of [journey!, spec!]) {
    expect(Math.abs(steps.first!.response.max - 400)).toBeLessThan(100);
    expect(Math.abs(steps.second!.response.max - 1000)).toBeLessThan(100);
  }
  expect(journey!.steps.first!.wall.max).toBeLessThan(600);
  expect(spec!.steps.first!.wall.max).toBeGreaterThan(700);
});
