// The pages of `busload dashboard`, over scripted runs.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from '@playwright/test';
import { startHistory } from '../../dist/dashboard/server/history.js';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { storeResults } from '../../dist/runner/storage/results.js';
import { saveStudy } from '../../dist/runner/study/studies.js';
import { figuresOfRun } from '../../runner/analysis/study/run-figures.ts';
import type { Plan } from '../../runner/core/plan.ts';
import { scenario, ScriptedFeed } from '../support/feed.ts';
import { cells, drag, expectAccessible, table, test as base } from './scripted.ts';

interface Script {
  plan?: Partial<Plan>;
  day?: number;
  ms?: number;
  /** The own time of each function, in a profile of a second. */
  functions?: Record<string, number>;
  end?: object;
}

const HYBRID = { scenarios: [scenario('survey'), scenario('crowd', { kind: 'protocol', background: true })] };

function profileOf(times: Record<string, number>) {
  const owner = { kind: 'app', name: 'app' };
  const functions = Object.entries(times).map(([name, ms]) => ({ name, location: 'a.js:1', owner, ms }));
  const busyMs = functions.reduce((sum, { ms }) => sum + ms, 0);
  const tree = { name: 'all', location: '', owner, ms: busyMs, children: [] };
  const span = { phase: 'peak', users: 8, fromSecond: 1, toSecond: 1, durationMs: 1000 };
  return { ...span, busyMs, owners: [{ ...owner, ms: busyMs }], functions, tree };
}

/** Ten seconds in which `submit` takes `ms`, and a tenth of that in the background. */
function store(folder: string, { plan, day = 1, ms = 100, functions, end }: Script = {}): ScriptedFeed {
  const feed = new ScriptedFeed(plan);
  feed.fold.run.startedAt = new Date(Date.UTC(2025, 0, day, 12)).toISOString();
  feed.fold.run.gitCommit = `${day}`.padEnd(40, 'c');
  for (let second = 0; second < 10; second++)
    feed.tick({
      passed: 5,
      steps: { open: [20], submit: [ms, ms, ms] },
      more: (recorder) =>
        plan === HYBRID && recorder.time({ metric: 'step', name: 'submit', scenario: 'crowd' }, ms / 10),
    });
  if (functions) feed.add({ type: 'profile', name: 'app', profile: profileOf(functions) });
  feed.finish(end);
  feed.storeLog(folder);
  writeFileSync(join(folder, 'run.json'), JSON.stringify(feed.fold.run));
  storeResults(folder, feed, renderReport);
  return feed;
}

const test = base.extend<{ root: string; url: string }>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  root: ({}, use, info) => use(info.outputPath('runs')),
  url: async ({ root }, use) => {
    mkdirSync(root, { recursive: true });
    const { url, close } = await startHistory(root, { host: '127.0.0.1', port: 0, anyPort: false });
    await use(url);
    await close();
  },
});

test('a level that its search failed says why and leads back, in the history and in its report', async ({
  page,
  root,
  url,
}) => {
  const folder = join(root, 'search');
  const why = 'p95 of submit was 900 ms, over its limit of 300 ms.';
  const level = (load: number, verdict: string, reasons: string[]) => {
    const run = `runs/${load}-users`;
    const feed = store(join(folder, run), { plan: { isWindowed: true } });
    return { ...figuresOfRun(run, feed.fold, feed.view().summary), load, verdict, reasons };
  };
  const levels = [level(8, 'holds', []), level(16, 'holds', [])];
  const head = {
    format: 1,
    kind: 'capacity',
    title: 'survey',
    seed: 's',
    startedAt: '2025-01-01',
    finished: true,
  };
  const study = {
    ...head,
    searched: 'users',
    users: 8,
    failsAt: 16,
    answer: 'It holds 8.',
    criteria: [],
    levels,
  };
  await saveStudy(folder, study);
  // A search judges its first levels anew once it has warm reference times.
  Object.assign(levels[1]!, { verdict: 'fails', reasons: [why] });
  await saveStudy(folder, study);

  for (const search of [`${url}#study=search`, pathToFileURL(join(folder, 'report.html')).href]) {
    await page.goto(search);
    await cells(page, 'Results', '16').getByRole('link').click();
    await expect(page.getByTestId('status')).toHaveText('Fails');
    await expect(page.getByTestId('verdict')).toContainText(
      /did not hold at this level.*over its limit of 300 ms/,
    );
    await page.getByRole('link', { name: 'Capacity search' }).click();
    await cells(page, 'Results', '8').getByRole('link').click();
    await expect(page.getByTestId('status')).toHaveText('Holds');
  }
});

test('the list names the slowest step, and keeps its filter, order, ticks and place', async ({
  page,
  root,
  url,
}) => {
  for (let day = 1; day <= 24; day++)
    store(join(root, `${day > 4 ? 'night' : 'other'}-${day}`), { day, ms: 100 * day });
  await page.setViewportSize({ width: 1366, height: 500 });
  await page.goto(url);
  await expect(cells(page, 'Runs', 'Overlay night-7 night-7').last()).toHaveText('700 ms submit');
  await page.getByLabel('Filter').fill('night');
  await page.getByLabel('Overlay night-24').check();
  for (const times of [1, 2]) await page.getByRole('button', { name: 'Slowest p95' }).click({ delay: times });
  const link = page.getByRole('link', { name: 'night-20' });
  await link.scrollIntoViewIfNeeded();
  const place = await link.boundingBox();
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(300);

  for (const goBack of [() => page.goBack(), () => page.getByRole('link', { name: 'All runs' }).click()]) {
    await link.click();
    await expect(page.getByTestId('status')).toBeInViewport();
    await goBack();
    await expect(link).toBeFocused();
    expect(await link.boundingBox()).toEqual(place);
    await expect(page.getByLabel('Filter')).toHaveValue('night');
    await expect(page.getByLabel('Overlay night-24')).toBeChecked();
    await expect(table(page, 'Runs').getByRole('link')).toHaveText(
      Array.from({ length: 20 }, (_, index) => `night-${index + 5}`),
    );
  }
});

test('an overlay has the background apart, names its baseline, shows what shrank, and swaps in its range', async ({
  page,
  root,
  url,
}) => {
  const small = (ms: number) => Object.fromEntries(Array.from({ length: 30 }, (_, at) => [`small${at}`, ms]));
  store(join(root, 'old'), { plan: HYBRID, functions: { ...small(2), parse: 400, score: 50 } });
  store(join(root, 'new'), {
    plan: HYBRID,
    day: 2,
    ms: 200,
    functions: { ...small(4), parse: 100, score: 250 },
  });
  await page.goto(`${url}#baseline=old&candidate=new`);
  await expect(cells(page, 'Steps side by side', 'submit · p95')).toHaveText(['100 ms', '200 ms', '+100%']);
  const background = cells(page, 'Background steps of crowd side by side', 'submit · p95');
  await expect(background).toHaveText(['10 ms', '20 ms', '+100%']);
  await expect(page.getByTestId('baseline')).toHaveText(/old: the run of Jan 1, 2025.*at commit 1cccccc/);
  await expect(table(page, 'Comparison')).toContainText('regressed');
  await expect(cells(page, 'What grew, by function', 'score a.js:1')).toHaveText(['5.0%', '25.0%', '+20.0']);
  await expect(cells(page, 'What shrank, by function', 'parse a.js:1')).toHaveText([
    '40.0%',
    '10.0%',
    '−30.0',
  ]);
  await expectAccessible(page);

  await drag(page, 0.21, 0.59);
  const passed = cells(page, 'Runs side by side', 'Visits passed');
  await expect(passed.first()).toHaveText('20');
  await page.getByRole('link', { name: 'Swap' }).click();
  await expect(background).toHaveText(['20 ms', '10 ms', '−50%']);
  await expect(passed.first()).toHaveText('20');
  await expect(page.getByLabel('From')).toHaveValue('2s');
});

test('a comparison that is refused gives figures and no verdict', async ({ page, root, url }) => {
  store(join(root, 'old'), { end: { interruptedBy: 'SIGINT' } });
  store(join(root, 'new'), { day: 2, ms: 900 });
  await page.goto(`${url}#baseline=old&candidate=new`);
  await expect(page.getByTestId('comparison')).toHaveText(/: refused$/);
  await expect(table(page, 'Comparison')).toContainText('900 ms');
  await expect(page.locator('main')).not.toContainText(/regressed|improved|inconclusive|Verdict/);
});
