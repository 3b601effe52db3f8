import { expect, type Page } from '@playwright/test';
import { parseThreshold } from '../../runner/gate/parse.ts';
import type { Plan } from '../../runner/core/plan.ts';
import { scenario, type ScriptedFeed, visitRecord } from '../support/feed.ts';
import { cells, chart, drag, expectAccessible, table, tabTo, test } from './scripted.ts';

/** Ten seconds. In second n a step takes 100 × (n + 1) ms; the probe has no sample in seconds 4 to 6; a visit fails in second 3. */
function playRun(feed: ScriptedFeed, names = ['submit'], message = 'Timeout'): void {
  const failure = { step: names[0]!, message, location: 'survey.ts:12' };
  for (let second = 0; second < 10; second++) {
    feed.tick({
      users: second,
      passed: 1,
      failures: second === 3 ? [failure] : [],
      steps: Object.fromEntries(names.map((name) => [name, [100 * (second + 1)]])),
      cpu: second >= 4 && second <= 6 ? undefined : 10 * (second + 1),
      more(recorder) {
        const tags = { scenario: 'survey', step: names[0] };
        recorder.count({ metric: 'ddp.messages', detail: 'sent', ...tags }, 3);
        for (const [name, calls, ms] of [
          ['rare', 1, 300],
          ['often', 9, 10 * (second + 1)],
        ] as const) {
          recorder.count({ metric: 'ddp.method.calls', name, ...tags }, calls);
          for (let call = 0; call < calls; call++) recorder.time({ metric: 'ddp.method', name, ...tags }, ms);
        }
      },
    });
  }
  const spans = [{ kind: 'step', name: names[0]!, fromMs: 0, toMs: 400, failed: true } as const];
  const texts = {
    consoleErrors: [message],
    messages: [{ atMs: 5, direction: 'received', text: message } as const],
  };
  feed.add({
    type: 'visit',
    second: 3,
    visit: visitRecord(2, { outcome: 'failed', failure: { ...failure, source: message }, spans, ...texts }),
  });
  feed.add({ type: 'control', second: 5, atMs: 5000, action: { kind: 'note', text: message } });
  feed.finish();
}

/** Whether anything coloured is drawn this far across the chart. */
function isDrawnAt(page: Page, title: string, fraction: number): Promise<boolean> {
  return chart(page, title).evaluate((canvas: HTMLCanvasElement, fraction) => {
    const { data } = canvas.getContext('2d')!.getImageData(canvas.width * fraction, 0, 1, canvas.height);
    return data.some((alpha, at) => at % 4 === 3 && alpha > 100);
  }, fraction);
}

test('dragging recomputes every table, and the URL keeps the range', async ({ page, feed, report }) => {
  playRun(feed);
  await page.goto(await report());
  await expect(cells(page, 'Steps', 'submit')).toHaveText([
    '10',
    '0',
    '500 ms',
    '1000 ms',
    '1000 ms',
    '1000 ms',
  ]);

  await drag(page, 0.35, 0.15);
  const showsRange = async () => {
    await expect(page.getByTestId('range')).toContainText(
      '1s to 4s: 7 visits started, 3 passed and 1 failed, with up to 3 users',
    );
    await expect(cells(page, 'Steps', 'submit')).toHaveText([
      '3',
      '0',
      '300 ms',
      '400 ms',
      '400 ms',
      '400 ms',
    ]);
  };
  await showsRange();
  await expect(cells(page, 'DDP methods', 'often')).toContainText(['27', '30 ms', '40 ms', '810 ms']);
  await expect(cells(page, 'Servers', 'app')).toHaveText(['30%', '40%', '100 MB', '225 ms']);
  await expect(cells(page, 'Funnel', 'submit')).toHaveText(['3', '3', '1', '0']);
  await expect(cells(page, 'Failures by cause', 'Timeout')).toHaveText(['submit', 'survey.ts:12', '1']);
  await expect(chart(page, 'Heat map')).toHaveAccessibleName('Heat map: 3 responses');
  await expect(chart(page, 'p95 against CPU')).toHaveAccessibleName(/3 points, the slowest 400 ms at 40%/);
  await page.reload();
  await showsRange();

  const form = page.getByRole('form', { name: 'Range' });
  await form.getByLabel('From').fill('4');
  await page.keyboard.press('Enter');
  await expect(form).toContainText('has no unit; did you mean 4s?');
  await form.getByLabel('From').fill('4s');
  await form.getByLabel('to').fill('7s');
  await page.keyboard.press('Enter');
  await expect(page.getByText('No visit failed in this range.')).toBeVisible();
  // With no sample there is no number, which is not a zero.
  await expect(cells(page, 'Servers', 'app')).toHaveText(['–', '–', '–', '–']);
  await page.getByRole('button', { name: 'Whole run' }).click();
  await expect(cells(page, 'Steps', 'submit').first()).toHaveText('10');
});

test('a keyboard moves the cursor, chooses a range, opens a step and sorts', async ({
  page,
  feed,
  report,
}) => {
  playRun(feed);
  await page.goto(await report());
  const cursor = page.getByRole('slider', { name: 'Time cursor' });
  await tabTo(page, cursor);
  await expect(cursor).toHaveAttribute('aria-valuetext', /^at 9s/);
  await page.keyboard.press('ArrowLeft');
  await expect(cursor).toHaveAttribute(
    'aria-valuetext',
    /^at 8s: Active users: users 8, planned 8.*submit 900 ms.*app 90%/,
  );
  for (const key of ['Enter', 'ArrowLeft', 'Enter']) await page.keyboard.press(key);
  await expect(page.getByTestId('range')).toContainText('7s to 9s');

  await table(page, 'Steps').getByRole('button', { name: 'submit' }).press('Enter');
  await expect(chart(page, 'Distribution')).toHaveAccessibleName(/2 responses from 800 ms to 900 ms/);
  await expect(cells(page, 'Calls', 'method often')).toHaveText(['9', '18', '80 ms', '90 ms']);
  await cursor.press('Escape');
  await expect(chart(page, 'Distribution')).toHaveAccessibleName(/10 responses from 100 ms to 1000 ms/);

  const methods = table(page, 'DDP methods');
  for (const [column, order] of [
    ['Calls', ['often', 'rare']],
    ['p95', ['rare', 'often']],
    ['Time in all', ['often', 'rare']],
    ['Time in all', ['rare', 'often']],
  ] as const) {
    await methods.getByRole('button', { name: column, exact: true }).press('Enter');
    await expect(methods.getByRole('rowheader')).toHaveText(order);
  }
});

test("bars and lines are drawn, and a probe's gap stays a gap", async ({ page, feed, report }) => {
  playRun(feed);
  await page.goto(await report());
  for (const title of ['Server CPU', 'Visits per second', 'Step response', 'Heat map'])
    await expect.poll(() => isDrawnAt(page, title, 0.25)).toBe(true);
  expect(await isDrawnAt(page, 'Server CPU', 0.55)).toBe(false);
});

test('a one-second spike survives in a long run, whose ranges snap', async ({ page, feed, report }) => {
  for (let second = 0; second < 7200; second++)
    feed.tick({ steps: { submit: [second === 4321 ? 9000 : 50] }, cpu: second === 999 ? 97 : 5 });
  await page.goto(`${await report()}#from=4321&to=4322`);
  await expect(page.getByTestId('range')).toContainText('1h12m to 1h12m8s');
  await expect(cells(page, 'Steps', 'submit')).toHaveText([
    '8',
    '0',
    '50 ms',
    '9000 ms',
    '9000 ms',
    '9000 ms',
  ]);
  await page.getByRole('button', { name: 'Whole run' }).click();
  await expect(chart(page, 'Step response')).toHaveAccessibleName(/submit peaked at 9000 ms at 1h12m/);
  await expect(chart(page, 'Server CPU')).toHaveAccessibleName(/app peaked at 97%/);
});

test.describe('a hybrid run with stages and a threshold', () => {
  const stages = [
    { durationMs: 2000, from: 0, to: 4 },
    { durationMs: 3000, from: 4, to: 4 },
    { durationMs: 5000, from: 4, to: 9 },
  ];
  const plan: Partial<Plan> = {
    scenarios: [scenario('survey'), scenario('crowd', { kind: 'protocol', background: true })],
    loads: [
      {
        shape: { kind: 'users', stages, paceMs: 0, once: false },
        startMs: 0,
        durationMs: 10_000,
        visits: null,
        maxUsers: null,
      },
    ],
    thresholds: [parseThreshold('step{name:submit}', 'p(95)<500')],
  };
  test.use({ plan });

  test('keeps browser and protocol times apart, and marks the plan', async ({ page, feed, report }) => {
    feed.tick(
      { more: (recorder) => recorder.time({ metric: 'step', name: 'submit', scenario: 'crowd' }, 7) },
      0,
    );
    feed.add({ type: 'profiling', name: 'app', second: 8 });
    playRun(feed);
    await page.goto(await report());
    await expect(chart(page, 'Background steps')).toHaveAccessibleName(/submit peaked at 7.0 ms/);
    await expect(page.getByRole('list', { name: 'Marks' }).getByRole('listitem')).toHaveText([
      '1 2s Hold 4 users',
      '2 5s Ramp to 9 users',
      '3 5s Timeout',
    ]);
    await expect(page.locator('.timeline .flags .flag')).toHaveText(['1', '2–3']);
    await expect(page.locator('.rule')).toHaveText('submit p(95)<500');
    await expect(page.getByRole('list', { name: 'Thresholds' }).getByRole('img')).toHaveAccessibleName(
      'not met',
    );
    await expect(page.getByText('CPU profiled')).toBeVisible();
    await drag(page, 0.01, 0.09);
    await expect(cells(page, 'Steps', 'submit')).toHaveText([
      '1',
      '0',
      '100 ms',
      '100 ms',
      '100 ms',
      '100 ms',
    ]);
    await expect(cells(page, 'Background steps of crowd', 'submit').last()).toHaveText('7.0 ms');
  });
});

test('on a phone, in the dark, nothing scrolls sideways; in print nothing is cut off', async ({
  page,
  feed,
  report,
}) => {
  playRun(
    feed,
    ['x'.repeat(200), ...Array.from({ length: 14 }, (_, index) => `step ${index}`)],
    'y'.repeat(500),
  );
  await page.setViewportSize({ width: 390, height: 844 });
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.goto(`${await report()}#from=2&to=6`);
  await expect(page.getByTestId('status')).toBeInViewport();
  await expect(table(page, 'Waterfall of visit 2')).toBeVisible();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  const legend = page.locator('.panel', { has: chart(page, 'Step response') }).locator('.legend');
  await expect(legend.locator('[aria-pressed]')).toHaveCount(8);
  await legend.getByRole('button', { name: '7 more' }).click();
  await expect(legend.locator('[aria-pressed]')).toHaveCount(15);
  await expectAccessible(page);

  // A4, less the margins.
  await page.setViewportSize({ width: 703, height: 1000 });
  await page.emulateMedia({ media: 'print' });
  await expect(page.locator('body')).toHaveCSS('color', 'rgb(23, 27, 35)');
  const overflowing = () =>
    page
      .locator('.block-body')
      .evaluateAll((all) =>
        all
          .filter((one) => one.scrollWidth > one.clientWidth + 1)
          .map((one) => one.parentElement!.querySelector('h3')!.textContent),
      );
  await expect.poll(overflowing).toEqual([]);
});

for (const where of ['dashboard', 'report']) {
  test(`text stays text in the ${where}`, async ({ page, feed, serve, report }) => {
    const markup = '</script><!--<script><b id="planted">$& $` $1</b>';
    const names = [markup, '__proto__', 'constructor', 'toJSON', '送信, {ok}'];
    feed.folder = "my runs/it's $HOME";
    playRun(feed, names, markup);
    await page.goto(`${where === 'report' ? await report() : (await serve()).url}#from=0&to=5`);

    await expect(page.getByTestId('range')).toBeVisible();
    await expect(table(page, 'Steps').getByRole('rowheader')).toHaveText(names);
    for (const list of ['Latest failures', 'Marks', 'Last messages'])
      await expect(page.getByRole('list', { name: list })).toContainText(markup);
    await expect(page.locator('.exhibit pre')).toHaveText([markup, markup, markup]);
    await expect(page.locator('.command code')).toHaveText(
      `npx busload try --from 'my runs/it'\\''s $HOME' --visit 2`,
    );
    await expect(chart(page, 'Step response')).toHaveAccessibleName(
      `Step response: p95; ${names.map((name) => `${name} peaked at 500 ms at 4s`).join('; ')}`,
    );
    await expect(page.locator('#planted')).toHaveCount(0);
  });
}

test('deliveries and waits for others have their charts and tables, which follow the range', async ({
  page,
  feed,
  report,
}) => {
  const tags = { scenario: 'survey', name: 'move' };
  for (let second = 0; second < 10; second++)
    feed.tick({
      passed: 1,
      more(recorder) {
        for (const metric of ['delivery.sent', 'delivery.received', 'group.formed'])
          recorder.count({ ...tags, metric });
        recorder.time({ ...tags, metric: 'delivery' }, second < 5 ? 100 : 400);
        recorder.time({ ...tags, metric: 'group.wait' }, 700);
      },
    });
  // A miss is known only later.
  feed.tick({ more: (recorder) => recorder.count({ ...tags, metric: 'delivery.missed' }, 2) }, 7);
  feed.finish();
  await page.goto(await report());
  await expect(cells(page, 'Deliveries', 'move')).toHaveText(['10', '2', '100 ms', '400 ms']);
  await expect(chart(page, 'Delivery time')).toHaveAccessibleName(/move.*400 ms/);
  await expect(chart(page, 'Wait for others')).toHaveAccessibleName(/move.*700 ms/);
  await expect(chart(page, 'Visits per second')).toHaveAccessibleName(/missed deliveries/);
  await drag(page, 0.02, 0.38);
  await expect(cells(page, 'Deliveries', 'move')).toHaveText(['4', '0', '100 ms', '100 ms']);
});
