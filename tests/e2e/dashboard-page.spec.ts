import { expect } from '@playwright/test';
import { type ScriptedFeed, step, timing, traffic } from '../support/feed.ts';
import { chart, table, test } from './scripted.ts';

const CHARTS = ['Active users', 'Visits per second', 'Step response', 'Server CPU'];

/** Ten seconds, with no probe sample in seconds 4 to 6, and steps only in the first and last. */
function playRun(feed: ScriptedFeed, names = ['submit'], message = 'Timeout'): void {
  const each = <Value>(value: Value) => Object.fromEntries(names.map((name) => [name, value]));
  for (let second = 0; second < 10; second++) {
    feed.tick({
      users: second,
      passed: 1,
      steps: second % 9 === 0 ? each({ count: 1, p50: 30, p95: 50, max: 90 }) : {},
      probes: second >= 4 && second <= 6 ? {} : { app: { cpu: 50, memory: 1e8 } },
    });
  }
  const failure = { scenario: 'survey', step: names[0]!, message, location: 'survey.ts:12' };
  feed.run.failures.push({ ...failure, second: 3, visit: 2 });
  feed.finish({
    steps: each(
      step(100, {
        passed: 9,
        failed: 1,
        driverClock: 2,
        ddp: traffic(20, 50),
        calls: [{ kind: 'method', name: 'answers.save', count: 20 }],
      }),
    ),
    errors: [{ ...failure, count: 1 }],
    vitals: { cls: timing(0.02) },
  });
}

test('the report opens from disk with no request, and its first view holds what matters', async ({
  page,
  feed,
  report,
}) => {
  playRun(feed);
  const url = await report();
  const requests: string[] = [];
  page.on('request', (request) => requests.push(request.url()));
  page.on('websocket', (socket) => requests.push(socket.url()));
  await page.goto(url);

  await expect(page.getByTestId('status')).toHaveText('Passed');
  const failures = page.getByRole('list', { name: 'Failures' });
  for (const part of [...CHARTS.map((title) => chart(page, title)), table(page, 'Steps'), failures]) {
    await expect(part).toBeInViewport({ ratio: 0.99 });
  }
  await expect(table(page, 'Steps').getByRole('cell')).toHaveText([
    '9',
    '1',
    '100 ms',
    '200 ms',
    '300 ms',
    '400 ms',
  ]);
  await expect(table(page, 'Web vitals').getByRole('cell')).toHaveText([
    '10',
    '0.02',
    '0.04',
    '0.06',
    '0.08',
  ]);
  await expect(page.getByRole('heading', { name: 'DDP' })).toHaveCount(0);
  expect(requests).toEqual([url]);
});

test('a keyboard opens a step and moves the cursor', async ({ page, feed, report }) => {
  playRun(feed);
  await page.goto(await report());
  await page.keyboard.press('Tab');
  await page.keyboard.press('ArrowLeft');
  await expect(page.getByRole('slider')).toHaveAttribute('aria-valuetext', /^at 8s: users 8, .*app 50%/);

  await table(page, 'Steps').getByRole('button', { name: 'submit' }).press('Enter');
  for (const text of [
    'answers.save',
    'Waiting for the server 75 ms',
    '2 of 10 responses',
    '5 messages, 500 B',
  ]) {
    await expect(table(page, 'Steps')).toContainText(text);
  }
});

test("a probe's gap stays a gap, and a step's points are joined", async ({ page, feed, report }) => {
  playRun(feed);
  await page.goto(await report());
  // Whether anything coloured is drawn this far across the chart. The grid is grey.
  const isDrawnAt = (title: string, fraction: number) =>
    chart(page, title).evaluate((canvas: HTMLCanvasElement, fraction) => {
      const { data } = canvas.getContext('2d')!.getImageData(canvas.width * fraction, 0, 1, canvas.height);
      return data.some((red, at) => at % 4 === 0 && data[at + 3]! > 100 && data[at + 2]! - red > 50);
    }, fraction);
  await expect.poll(() => isDrawnAt('Server CPU', 0.3)).toBe(true);
  await expect.poll(() => isDrawnAt('Step response', 0.6)).toBe(true);
  expect(await isDrawnAt('Server CPU', 0.6)).toBe(false);
});

test('a one-second spike survives in a long run', async ({ page, feed, report }) => {
  for (let second = 0; second < 7200; second++) {
    const ms = second === 4321 ? 9000 : 50;
    feed.tick({ steps: { submit: { count: 1, p50: ms, p95: ms, max: ms } } });
  }
  await page.goto(await report());
  await expect(chart(page, 'Step response')).toHaveAccessibleName(/submit peaked at 9000 ms at 1h12m/);
});

test('on a phone the page does not scroll sideways', async ({ page, feed, report }) => {
  playRun(feed, ['x'.repeat(200)], 'y'.repeat(500));
  await page.setViewportSize({ width: 390, height: 844 });
  await page.goto(await report());
  await expect(page.getByTestId('status')).toBeInViewport();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
});

for (const where of ['dashboard', 'report']) {
  test(`text stays text in the ${where}`, async ({ page, feed, serve, report }) => {
    const markup = '</script><!--<script><b id="planted">$& $` $1</b>';
    const names = [markup, '__proto__', 'constructor', 'toJSON', '送信, {ok}'];
    feed.run.title = markup;
    playRun(feed, names, markup);
    await page.goto(where === 'report' ? await report() : (await serve()).url);

    await expect(page.getByRole('heading', { level: 1 })).toHaveText(markup);
    await expect(table(page, 'Steps').getByRole('rowheader')).toHaveText(names);
    await expect(table(page, 'Errors').getByRole('rowheader')).toHaveText(markup);
    await expect(page.getByRole('list', { name: 'Failures' })).toContainText(markup);
    await expect(chart(page, 'Step response')).toHaveAccessibleName(
      `Step response: ${names.map((name) => `${name} peaked at 50 ms at 0s`).join('; ')}`,
    );
    await expect(page.locator('#planted')).toHaveCount(0);
  });
}
