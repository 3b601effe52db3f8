import { expect } from '@playwright/test';
import { chart, drag, test } from './scripted.ts';

test('a result shows as it comes', async ({ page, feed, serve }) => {
  await page.goto((await serve()).url);
  await expect(page.getByTestId('status')).toHaveText('Running');
  feed.tick({ users: 8, passed: 3, failures: [{}] });
  await expect(page.getByTestId('passed')).toHaveText('3');
  await expect(page.getByTestId('users')).toHaveText('8');
  await expect(page.getByTestId('started')).toHaveText('12');
  await expect(page.getByTestId('failed')).toHaveText('1');
});

test('a page opened late gets the whole run, and a late batch corrects its second', async ({
  page,
  feed,
  serve,
}) => {
  for (const ms of [10, 90, 20, 20]) feed.tick({ steps: { submit: [ms] } });
  await page.goto((await serve()).url);
  await expect(chart(page, 'Step response')).toHaveAccessibleName(/submit peaked at 90 ms at 1s/);
  feed.tick({ steps: { submit: [700] } }, 0);
  await expect(chart(page, 'Step response')).toHaveAccessibleName(/submit peaked at 700 ms at 0s/);
});

test('a page says when it loses the run, and catches up when it is back', async ({ page, feed, serve }) => {
  feed.tick({ users: 2, passed: 1 });
  const first = await serve();
  await page.goto(first.url);
  await expect(page.getByTestId('passed')).toHaveText('1');
  await first.close();
  await expect(page.getByTestId('status')).toHaveText('Disconnected');
  await expect(page.getByRole('alert')).toContainText('lost before the run finished');
  await expect(page.getByTestId('passed')).toHaveText('1');

  feed.tick({ users: 7 });
  feed.tick({ users: 3 });
  await serve({ port: Number(new URL(first.url).port) });
  await expect(page.getByTestId('status')).toHaveText('Running');
  await expect(chart(page, 'Active users')).toHaveAccessibleName(/users peaked at 7 at 1s/);
  await expect(page.getByRole('alert')).toBeEmpty();
});

test('a connection that stalls without closing is noticed, and made anew', async ({ page, feed, serve }) => {
  let isStalled = false;
  await page.clock.install();
  await page.routeWebSocket(/socket\.io/, (socket) => {
    if (!isStalled) socket.connectToServer().onMessage((message) => isStalled || socket.send(message));
  });
  await page.goto((await serve()).url);
  await expect(page.getByTestId('status')).toHaveText('Running');
  isStalled = true;
  feed.tick({ passed: 4 });
  await page.clock.fastForward(9000);
  await expect(page.getByTestId('status')).toHaveText('Disconnected');
  isStalled = false;
  await page.clock.fastForward(21_000);
  await expect(page.getByTestId('passed')).toHaveText('4');
});

test('an open page does not delay the end, and still works when busload has gone', async ({
  page,
  feed,
  serve,
}) => {
  const dashboard = await serve();
  const opened = page.waitForEvent('websocket');
  await page.goto(dashboard.url);
  await expect(page.getByTestId('status')).toHaveText('Running');
  const closed = (await opened).waitForEvent('close');

  feed.tick({ passed: 1, failures: [{}] });
  feed.tick({ passed: 3 });
  feed.finish();
  const began = performance.now();
  await dashboard.close();
  expect(performance.now() - began).toBeLessThan(3000);

  await closed;
  await expect(page.getByTestId('status')).toHaveText('Failed');
  await expect(page.getByTestId('passed')).toHaveText('4');
  await expect(page.getByRole('alert')).toHaveText('1 visit failed.');
  await drag(page, 0.6, 0.9);
  await expect(page.getByTestId('range')).toContainText('1s to 2s: 3 visits started, 3 passed and 0 failed');
});

test('the first saturated second and a lost worker are marked and warned of', async ({
  page,
  feed,
  serve,
}) => {
  feed.fold.run.plan.warmupMs = 1000;
  feed.tick();
  await page.goto((await serve()).url);
  await expect(page.locator('.track .warm-up').first()).toBeVisible();
  await expect(page.getByTestId('status')).toHaveText('Warming up');
  await expect(page.getByRole('alert')).toBeEmpty();
  feed.tick({ saturated: true });
  await expect(page.getByRole('alert')).toContainText('The generator is saturated');
  await expect(page.locator('.track .saturated').first()).toBeVisible();
  feed.add({ type: 'lost', second: 1, source: 1, message: 'Worker 1 died.' });
  feed.tick();
  await expect(page.getByRole('alert')).toContainText('Worker 1 died.');
  await expect(page.getByTestId('generator')).toHaveText('Faulty');
});

test('a hidden tab draws nothing until it is shown', async ({ page, feed, serve }) => {
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await page.goto((await serve()).url);
  await expect(page.getByTestId('passed')).toHaveText('0');

  await setHidden(true);
  const before = feed.views;
  // The second view is asked for only once the page has confirmed the first.
  for (const sent of [1, 2]) {
    feed.tick({ passed: 1 });
    await expect.poll(() => feed.views).toBe(before + sent);
  }
  await expect(page.getByTestId('passed')).toHaveText('0');
  await setHidden(false);
  await expect(page.getByTestId('passed')).toHaveText('2');
});

test('the URL with a token opens a working page', async ({ page, serve }) => {
  await page.goto((await serve({ host: '0.0.0.0' })).url);
  await expect(page.getByTestId('status')).toHaveText('Running');
});
