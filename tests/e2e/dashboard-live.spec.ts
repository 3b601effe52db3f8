import { expect } from '@playwright/test';
import { chart, test } from './scripted.ts';

test('a result shows within two seconds', async ({ page, feed, serve }) => {
  await page.goto((await serve()).url);
  await expect(page.getByTestId('status')).toHaveText('Running');
  feed.tick({ users: 8, passed: 3, failed: 1 });
  await expect(page.getByTestId('passed')).toHaveText('3', { timeout: 2000 });
  await expect(page.getByTestId('users')).toHaveText('8');
  await expect(page.getByTestId('started')).toHaveText('12');
  await expect(page.getByTestId('failed')).toHaveText('1');
});

test('a page opened late gets the whole run, and a corrected second replaces the old one', async ({
  page,
  feed,
  serve,
}) => {
  for (const users of [1, 9, 2, 2]) feed.tick({ users });
  await page.goto((await serve()).url);
  await expect(chart(page, 'Active users')).toHaveAccessibleName(/users peaked at 9 at 1s/);
  feed.run.timeline[1]!.users = 1;
  feed.publish(1);
  await expect(chart(page, 'Active users')).toHaveAccessibleName(/users peaked at 2 at 2s/);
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

test('an open page does not delay the end, and keeps the final result', async ({ page, feed, serve }) => {
  const dashboard = await serve();
  const opened = page.waitForEvent('websocket');
  await page.goto(dashboard.url);
  await expect(page.getByTestId('status')).toHaveText('Running');
  const closed = (await opened).waitForEvent('close');

  feed.tick({ passed: 4, failed: 1 });
  feed.finish({ status: 'failed', reasons: ['1 visit failed.'] });
  const began = performance.now();
  await dashboard.close();
  expect(performance.now() - began).toBeLessThan(1000);

  await closed;
  await expect(page.getByTestId('status')).toHaveText('Failed');
  await expect(page.getByTestId('passed')).toHaveText('4');
  await expect(page.getByRole('alert')).toHaveText('1 visit failed.');
});

test('the first saturated second is marked and warned of', async ({ page, feed, serve }) => {
  feed.run.warmupMs = 1000;
  feed.tick();
  await page.goto((await serve()).url);
  await expect(page.locator('.track .warm-up')).toHaveCount(4);
  await expect(page.getByRole('alert')).toBeEmpty();
  feed.tick({ saturated: true });
  await expect(page.getByRole('alert')).toContainText('The generator is saturated');
  await expect(page.locator('.track .saturated')).toHaveCount(4);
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
