import { describe, expect, test } from 'vitest';
import type { HistoryRun, Reading } from '../../runner/analysis/trend/history-run.ts';
import { Fit } from '../../runner/analysis/trend/fit.ts';
import { trendHeadline } from '../../runner/analysis/trend/wording.ts';
import type { Trend } from '../../runner/core/trend.ts';
import { trendMarkdown, trendText } from '../../runner/outputs/trend.ts';
import {
  runAt,
  Histories,
  simulateCreep,
  simulateFlat,
  simulateStep,
  timeReading,
  trendOfRuns,
  trendOfTimes,
} from '../support/histories.ts';

const QUIET = { sigma: 0.01, correlation: 0 };
const timesOf = (factorAt?: (run: number) => number, runs = 30) =>
  new Histories('trend').times(QUIET, factorAt, runs);
/** Among measures that are flat, as in a real history. */
function followed(factorAt: (run: number) => number, runs = 30): Trend {
  const histories = new Histories('others');
  const others = Array.from({ length: 9 }, () => histories.times(QUIET, undefined, runs));
  return trendOfTimes([timesOf(factorAt, runs), ...others]);
}
const placesOf = ({ changes }: Trend) => changes.map(({ kind, run, direction }) => [kind, run, direction]);
const runsOf = (times: number[], rest: (run: number) => Partial<HistoryRun> = () => ({})) =>
  times.map((ms, run) => runAt(run, [timeReading('open', ms)], rest(run)));
const plain = (_style: string, text: string) => text;

describe('in seeded histories of 30 runs and 24 measures, with skewed and correlated noise', () => {
  test('a flat one seldom shows a change', () => {
    expect(simulateFlat(60, { sigma: 0.02 }, 'unit').any).toBeLessThanOrEqual(3);
  });

  test('a 5% step is placed within one run', () => {
    const { withinOneRun, inRange, inInterval } = simulateStep(21, { sigma: 0.01 }, 'unit');
    expect(withinOneRun).toBeGreaterThanOrEqual(20);
    expect(Math.min(inRange, inInterval)).toBeGreaterThanOrEqual(17);
  });

  test('a rise of 0.5% a run is a creep', () => {
    expect(simulateCreep(10, { sigma: 0.01 }, 'unit').asOneCreep).toBeGreaterThanOrEqual(9);
  });
});

test("a ramp's gain, which is worked out from running sums, is what fitting it gains", () => {
  const values = timesOf();
  const series = { values, weights: values.map((_, at) => 1 / (1 + (at % 3))), leastVariance: 1e-9 };
  const step = (to: number) => ({ from: to - 1, to });
  const fit = new Fit(series, [step(7)]);
  for (const ramp of [step(20), { from: 0, to: 29 }, { from: 4, to: 13 }])
    expect(fit.gainOf(ramp)).toBeCloseTo(fit.squares - new Fit(series, [step(7), ramp]).squares, 8);
});

describe('a change', () => {
  test('names its run and commit, those before it, and its size', () => {
    const [change, ...others] = followed((run) => (run >= 17 ? 1.05 : 1)).changes;
    expect(others).toEqual([]);
    expect(change).toMatchObject({ kind: 'step', run: 17, commit: 'commit17', commitBefore: 'commit16' });
    expect(change!.change).toBeCloseTo(0.05, 1.7);
    expect(change!.interval[0]).toBeLessThan(2);
    expect(change!.interval[1]).toBeGreaterThan(2);
  });

  test('that is reverted is two steps, also when it is short and the history long', () => {
    expect(placesOf(followed((run) => (run >= 140 && run < 145 ? 1.08 : 1), 300))).toEqual([
      ['step', 145, 'better'],
      ['step', 140, 'worse'],
    ]);
  });

  test('is found beside others, however large', () => {
    const factorAt = (run: number) => (run >= 8 ? 3 : 1) * (run >= 16 ? 1.07 : 1) * (run >= 23 ? 0.8 : 1);
    expect(placesOf(followed(factorAt))).toEqual([
      ['step', 23, 'better'],
      ['step', 16, 'worse'],
      ['step', 8, 'worse'],
    ]);
  });

  test('that begins midway and comes gradually is a creep, with its total and its span', () => {
    const { changes } = followed((run) => 1 + 0.01 * Math.max(0, run - 14));
    expect(changes).toMatchObject([{ kind: 'creep', change: expect.closeTo(0.15, 1.4) }]);
    expect(Math.abs(changes[0]!.runBefore - 14)).toBeLessThanOrEqual(2);
    expect(changes[0]!.run).toBeGreaterThanOrEqual(27);
  });

  test('within a creep is a step if it is large, and not if the creep only bends', () => {
    const stepsOf = ({ changes }: Trend) => changes.flatMap(({ kind, run }) => (kind === 'step' ? run : []));
    expect(stepsOf(followed((run) => 1.01 ** run * (run >= 15 ? 1.15 : 1)))).toEqual([15]);
    expect(stepsOf(trendOfTimes([Array.from({ length: 36 }, (_, run) => 40 + run)]))).toEqual([]);
  });

  test('is not made by stray runs, nor hidden by them', () => {
    const stray = (run: number) => (run === 0 || run === 9 ? 3 : 1);
    expect(placesOf(followed(stray))).toEqual([]);
    expect(placesOf(followed((run) => stray(run) * (run >= 20 ? 1.05 : 1)))).toEqual([['step', 20, 'worse']]);
  });

  test('is a jump until three runs have shown it', () => {
    const from = (first: number) => followed((run) => (run >= first ? 1.2 : 1));
    expect([29, 28, 27].map((first) => placesOf(from(first)))).toEqual([
      [['jump', 29, 'worse']],
      [['jump', 28, 'worse']],
      [['step', 27, 'worse']],
    ]);
    expect(trendText(from(29), plain)).toContain('Not yet confirmed: a jump at run 30');
  });

  test("must exceed the runs' own errors, however well they agree", () => {
    const times = timesOf((run) => (run >= 15 ? 1.05 : 1));
    expect([0.01, 0.1].map((error) => trendOfTimes([times], error).changes.length)).toEqual([1, 0]);
  });

  test('is not made by the repeats of one slow job', () => {
    const job = (run: number) => Math.floor(run / 5);
    const times = timesOf((run) => (job(run) === 6 ? 1.2 : 1), 60);
    const repeats = runsOf(times, (run) => ({ batch: `job-${job(run)}`, gitCommit: `commit${job(run)}` }));
    expect([runsOf(times), repeats].map((runs) => trendOfRuns(runs).changes.length)).toEqual([2, 0]);
  });

  test('says what else changed with it', () => {
    const times = timesOf((run) => (run >= 15 ? 1.2 : 1));
    const notesWith = (rest: (run: number) => Partial<HistoryRun>) =>
      trendOfRuns(runsOf(times, rest)).changes[0]!.notes;
    const editedAt = (first: number) => (run: number) => ({ conditions: { journeys: `${run >= first}` } });
    expect(notesWith(editedAt(15))).toEqual(['The runs have different journey files.']);
    expect(notesWith(editedAt(5))).toEqual([]);
    expect(notesWith(() => ({ gitCommit: 'same' }))).toEqual(['The commit is the same before and after.']);
  });
});

describe('a measure', () => {
  function failing(chanceAt: (run: number) => number, histories: Histories): Trend {
    const readingAt = (run: number): Reading => {
      const failed = Array.from({ length: 200 }).filter(() => histories.random() < chanceAt(run)).length;
      const rate = { metric: 'visit.failed', tags: {}, statistic: 'rate', unit: 'fraction' } as const;
      return { ...rate, value: failed / 200, variance: 0, samples: 200 };
    };
    return trendOfRuns(Array.from({ length: 30 }, (_, run) => runAt(run, [readingAt(run)])));
  }

  test('that is a rate near 0 changes only when failures come to stay', () => {
    const histories = new Histories('rates');
    expect(Array.from({ length: 30 }, () => failing(() => 0.001, histories).changes).flat()).toEqual([]);
    expect(failing(() => 0, histories).measures).toEqual([]);
    const { changes } = failing((run) => (run >= 20 ? 0.04 : 0), histories);
    expect(changes).toMatchObject([{ kind: 'step', run: 20, before: 0, after: expect.closeTo(0.04, 1.7) }]);
  });

  test('that was always 0 changes by an amount, and not by a share', () => {
    const trend = trendOfTimes([timesOf((run) => (run >= 20 ? 1 : 0))]);
    expect(trend.changes).toMatchObject([{ kind: 'step', run: 20, before: 0, change: null }]);
    expect(trendText(trend, plain)).toContain('(+40 ms;');
  });

  test('that only some runs have is followed through those', () => {
    const times = timesOf((run) => (run >= 15 ? 1.2 : 1));
    const readingsAt = (run: number) => [
      ...(run % 2 === 0 ? [timeReading('even', times[run]!)] : []),
      ...(run < 10 ? [timeReading('old', times[run]!)] : []),
      ...(run > 26 ? [timeReading('new', times[run]!)] : []),
    ];
    const trend = trendOfRuns(times.map((_, run) => runAt(run, readingsAt(run))));
    expect(trend.changes).toMatchObject([{ tags: { name: 'even' }, run: 16, runBefore: 14 }]);
    expect(trend.notes).toEqual(['No longer measured from run 11 on: step{name:old}.']);
    expect(trendText(trend, plain)).toMatch(/name:new.* ·{27}[▁-█]{3} .*too few runs/);
  });
});

describe('the history', () => {
  const withLoads = (loads: string) =>
    trendOfRuns(
      runsOf(timesOf(undefined, loads.length), (run) => ({
        load: loads[run],
        conditions: { load: loads[run]! },
      })),
    );

  test.each([
    ['the old load, while the new has too few runs', `${'a'.repeat(30)}bbbbb`, 'a'],
    ['the new load, once it has enough', `${'a'.repeat(30)}bbbbbb`, 'b'],
    ['not hidden by odd runs at the end', `${'a'.repeat(30)}bcdefgh`, 'a'],
    ['the commoner of two that take turns', 'aab'.repeat(10), 'a'],
    ['the newest of equals', 'aabb', 'b'],
  ])('is %s', (_, loads, main) => {
    const { load, runs, setApart } = withLoads(loads);
    expect([load, runs.length]).toEqual([main, loads.split(main).length - 1]);
    expect(runs.length + setApart.length).toBe(loads.length);
  });

  test('says so when the newest run is not in it, and why', () => {
    const { notes, setApart } = withLoads('aaaaaab');
    expect(notes).toEqual(['The history ends before the newest run, which is set apart.']);
    expect(setApart).toMatchObject([
      { path: 'run-6', reason: expect.stringContaining('loads: "b" and "a"') },
    ]);
  });

  test('has no run whose generator was saturated, unless that was allowed', () => {
    const saturations = ['refused', 'accepted', 'none'] as const;
    const trend = trendOfRuns(runsOf([40, 40, 40], (run) => ({ saturation: saturations[run] })));
    expect(trend.setApart).toMatchObject([{ path: 'run-0', reason: expect.stringContaining('saturated') }]);
    expect(trend.notes).toEqual([expect.stringContaining('saturated in 1 run')]);
    expect(trendHeadline(trend)).toMatch(/^Too few runs/);
  });
});

test('text from users stays text, in a terminal and in Markdown', () => {
  const nasty = '\u001b[2J<img src=x>|[a](b)\n# @all';
  const runs = timesOf((run) => (run >= 15 ? 1.2 : 1)).map((ms, run) =>
    runAt(run, [timeReading(nasty, ms)], {
      path: nasty,
      load: nasty,
      gitCommit: null,
      flaw: run === 0 ? nasty : null,
    }),
  );
  const trend = trendOfRuns(runs);
  expect(trend.changes).toHaveLength(1);
  expect(trendText(trend, plain) + trendMarkdown(trend)).not.toContain('\u001b');
  expect(trendText(trend, plain)).not.toContain('\n# ');
  expect(trendMarkdown(trend)).not.toMatch(/\n# |(?<!\\)<img|(?<!\\)\[a|@all/u);
});
