// What the page says at first sight: the verdict, the figures and the charts.
import { expect } from '@playwright/test';
import { parseThreshold } from '../../runner/gate/parse.ts';
import type { Recorder } from '../../runner/metrics/recorder.ts';
import { cells, chart, expectAccessible, form, test } from './scripted.ts';

test.use({ viewport: { width: 1366, height: 768 } });

const tags = { scenario: 'survey' };

function failCall(recorder: Recorder, more = {}): void {
  const call = { ...tags, name: 'answers.save', ...more };
  recorder.count({ metric: 'ddp.method.calls', ...call });
  recorder.count({ metric: 'ddp.method.failures', detail: '500', ...call });
}

test.describe('a run with a threshold', () => {
  test.use({ plan: { thresholds: [parseThreshold('step{name:step 0}', 'p(95)<500')] } });

  test('has its verdict, charts, failures and controls on the first screen, live and in the report', async ({
    page,
    feed,
    serve,
    report,
  }) => {
    const play = (second: number) => ({
      users: 5 * second,
      passed: 4,
      cpu: Math.min(99, 3 * second),
      steps: Object.fromEntries(
        Array.from({ length: 12 }, (_, step) => [
          `step ${step}`,
          Array(5).fill(second < 30 ? 50 : 60 * second),
        ]),
      ),
    });
    for (let second = 0; second < 25; second++) feed.tick(play(second));
    await page.goto((await serve({}, () => undefined)).url);
    await expect(page.getByTestId('verdict')).toContainText('Holding so far.');
    for (let second = 25; second < 60; second++) feed.tick(play(second));
    feed.tick({ failures: [{}, {}, {}], more: failCall });
    feed.add({
      type: 'control',
      second: 30,
      atMs: 30_000,
      action: { kind: 'burst', people: 9, overMs: 9000 },
    });
    feed.publish();
    await expect(page.getByTestId('verdict')).toContainText(
      /Failing so far. The p95 of step “step 0” was \d+ ms, and had to be under 500 ms. 3 of 243 visits failed./,
    );

    const expectOnFirstScreen = async (more = []) => {
      const charts = ['Active users', 'Step response', 'Server CPU', 'Visits per second'].map((one) =>
        chart(page, one),
      );
      const failure = page.getByRole('list', { name: 'Latest failures' }).getByRole('listitem').first();
      for (const part of [
        page.getByTestId('verdict'),
        page.getByTestId('failed'),
        failure,
        ...charts,
        ...more,
      ])
        await expect(part).toBeInViewport({ ratio: 1 });
      const spans = await page
        .locator('.timeline .plot')
        .evaluateAll((all) =>
          all.map((one) => one.getBoundingClientRect()).map(({ x, width }) => `${x} ${width}`),
        );
      expect([spans.length, new Set(spans).size]).toEqual([4, 1]);
    };
    await expectOnFirstScreen(['Users', 'Extra burst', 'Disruption', 'Note'].map((name) => form(page, name)));
    await expect(cells(page, 'Calls that fail the run', 'Method "answers.save"')).toHaveText([
      'failed with 500',
      '1',
      "--allow 'answers.save: 500'",
    ]);

    feed.finish();
    await page.goto(await report());
    await expect(page.getByTestId('verdict')).toContainText(
      'The app did not hold. On 1 January 2025, busload sent real browsers through “survey” at http://localhost:3000/.',
    );
    await expectOnFirstScreen();
  });
});

test.describe('a run with a warm-up', () => {
  test.use({ plan: { warmupMs: 2000 } });

  test('shows what fails in it, then and afterwards', async ({ page, feed, serve }) => {
    const failures = [{ message: 'No such button' }, { message: 'No such button' }];
    feed.tick({
      warmup: true,
      passed: 1,
      failures,
      more: (recorder) => failCall(recorder, { warmup: true }),
    });
    await page.goto((await serve()).url);
    await expect(page.getByTestId('status')).toHaveText('Warming up');
    await expect(page.getByTestId('failed')).toHaveText('2');
    await expect(page.getByTestId('verdict')).toContainText('Failing in the warm-up.');
    await expect(cells(page, 'Calls that failed in the warm-up', 'Method "answers.save"').nth(1)).toHaveText(
      '1',
    );

    feed.tick();
    feed.tick({ passed: 5 });
    feed.finish();
    await expect(page.getByTestId('status')).toHaveText('Passed');
    await expect(page.getByTestId('failed').locator('..')).toHaveText('0+2');
    await expect(page.getByTestId('failed-note')).toHaveText('+2 in the warm-up');
    await expect(cells(page, 'Failures in the warm-up', 'No such button').last()).toHaveText('2');
  });
});

test('a tab that opens between the end of the load and its comparison shows no pass', async ({
  page,
  feed,
  serve,
}) => {
  feed.tick({ passed: 3 });
  feed.finish({ awaitsComparison: true });
  await page.goto((await serve()).url);
  await expect(page.getByTestId('passed')).toHaveText('3');
  await expect(page.getByTestId('status')).toHaveText('Running');
  const runs = { baseline: 1, candidate: 1 };
  const comparison = {
    verdict: 'regressed',
    status: 'failed',
    reasons: ['It is slower.'],
    notes: [],
    measures: [],
  };
  feed.add({ type: 'comparison', comparison: { ...comparison, paired: false, runs } });
  feed.publish();
  await expect(page.getByTestId('status')).toHaveText('Failed');
  await expect(page.getByTestId('verdict')).toContainText(
    /^ The app did worse than its baseline.*It is slower./,
  );
});

test.describe('a run with no probe', () => {
  test.use({ plan: { probes: {} } });

  test('that made no visit says so, and has no empty section', async ({ page, feed, report }) => {
    feed.tick();
    feed.finish();
    await page.goto(await report());
    await expect(page.getByTestId('verdict')).toContainText(/This run has no verdict.*No visit ran/);
    await expect(page.getByRole('heading', { level: 2 })).toHaveText(['Overview']);
    await expect(page.locator('canvas, table')).toHaveCount(0);
    await expectAccessible(page);
  });
});
