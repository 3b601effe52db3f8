import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Examples } from '../../runner/metrics/examples.ts';
import { funnelOf } from '../../runner/metrics/funnel.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { cellsOf, Rollup, totalsOf } from '../../runner/metrics/rollup.ts';
import { Totals } from '../../runner/metrics/totals.ts';
import type { Action } from '../../runner/core/control.ts';
import type { Load } from '../../runner/core/plan.ts';
import type { PlannedCurve } from '../../runner/core/view.ts';
import { ScriptedFeed, visitRecord } from '../support/feed.ts';

const STEP = { metric: 'step', name: 'submit' };
const times = fc.array(
  fc.double({ min: -4, max: 8, noNaN: true }).map((power) => 10 ** power),
  { minLength: 1, maxLength: 40 },
);

function batchOf(second: number, values: number[]) {
  const recorder = new Recorder(1, () => 1000 * second);
  for (const ms of values) recorder.time(STEP, ms);
  recorder.count({ metric: 'step.passed' }, values.length);
  return recorder.flush()[0]!;
}

function nearestRank(values: number[], percent: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil((percent * values.length) / 100) - 1]!;
}

test('packing loses nothing of a histogram or a count', () => {
  fc.assert(
    fc.property(
      times,
      fc.oneof(fc.maxSafeInteger(), fc.double({ noNaN: true, noDefaultInfinity: true })),
      (values, count) => {
        const histogram = new Histogram();
        for (const ms of values) histogram.record(ms);
        const totals = totalsOf(
          cellsOf([
            [STEP, histogram.data()],
            [{ metric: 'custom.count' }, count],
          ]),
        );
        expect(totals.timing('step')).toEqual(new Histogram().merge(histogram.data()).timing());
        expect(totals.count('custom.count')).toBe(count + 0);
      },
    ),
    { seed: 9, numRuns: 300 },
  );
});

test('any range holds just the samples of its slots, in whatever order batches come and however coarse it gets', () => {
  const seconds = fc.array(fc.tuple(fc.nat(3000), times), { minLength: 1, maxLength: 60 });
  fc.assert(
    fc.property(
      seconds,
      fc.constantFrom(300, 3000, 1e6),
      fc.nat(3000),
      fc.nat(3000),
      (samples, maxBytes, start, length) => {
        const rollup = new Rollup(maxBytes);
        for (const [second, values] of samples) rollup.add(batchOf(second, values));
        rollup.settle();
        const width = rollup.slotSeconds;
        const [from, to] = [
          Math.floor(start / width) * width,
          Math.ceil((start + length + 1) / width) * width,
        ];
        const truth = samples.flatMap(([second, values]) => (second >= from && second < to ? values : []));
        const totals = totalsOf(rollup.cells({ from, to }));
        const timing = totals.timing('step');
        expect([timing.count, totals.count('step.passed')]).toEqual([truth.length, truth.length]);
        if (truth.length === 0) return;
        expect(timing.max).toBeCloseTo(Math.max(...truth), 2);
        expect(timing.mean).toBeCloseTo(truth.reduce((a, b) => a + b) / truth.length, 1);
        for (const percent of [50, 95] as const) {
          const exact = nearestRank(truth, percent);
          expect(Math.abs(timing[`p${percent}`]! - exact)).toBeLessThanOrEqual(
            (width > 16 ? 0.0251 : 0.005) * exact + 0.001,
          );
        }
      },
    ),
    { seed: 9, numRuns: 40 },
  );
});

test('the roll-up keeps to its size as a run goes on', () => {
  const rollup = new Rollup(20_000);
  let most = 0;
  for (let second = 0; second < 3000; second++) {
    rollup.add(
      batchOf(
        second,
        Array.from({ length: 20 }, (_, index) => 1 + ((second * 37 + index * 101) % 5000)),
      ),
    );
    if (second % 50 === 0) most = Math.max(most, 0.75 * rollup.cells().slots.join('').length);
  }
  // Merging lags behind a little. With none, this would be ten times the limit.
  expect(most).toBeLessThan(45_000);
  expect(totalsOf(rollup.cells()).count('step')).toBe(60_000);
});

test('old points stay few, cover every second once, and keep spikes, sums and a very late batch', () => {
  const feed = new ScriptedFeed();
  for (let second = 0; second < 5000; second++)
    feed.tick({
      users: second === 77 ? 30 : 3,
      passed: 2,
      steps: { submit: [second === 1234 ? 9000 : 50] },
      cpu: second % 2 ? 10 : 30,
    });
  feed.tick({ passed: 5, steps: { late: [700] } }, 10);
  const { timeline, snapSeconds } = feed.view();
  const at = (second: number) => timeline.findLast((point) => point.second <= second)!;
  expect(timeline.length).toBeLessThan(1100);
  expect(timeline.map(({ second }) => second)).toEqual([
    0,
    ...timeline.slice(0, -1).map(({ second, seconds }) => second + seconds),
  ]);
  expect([snapSeconds, at(1234).seconds, at(4999).seconds]).toEqual([8, 8, 1]);
  expect(at(1234).spreads['step submit']).toEqual([9000, 9000, 9000, 9000]);
  expect(at(1234).levels['cpu app']).toEqual([30, 160, 8]);
  expect([at(77).levels['open users']![0], at(10).spreads['step late']![0]]).toEqual([30, 700]);
  expect(timeline.reduce((sum, { levels }) => sum + levels['visits passed']![1], 0)).toBe(10_005);
  expect(timeline.flatMap(({ heat }) => Object.values(heat)).reduce((a, b) => a + b)).toBe(5001);
});

function planned(shape: Load['shape'], actions: Record<number, Action> = {}) {
  const feed = new ScriptedFeed({
    loads: [{ shape, startMs: 0, durationMs: 100_000, visits: null, maxUsers: null }],
  });
  for (const [second, action] of Object.entries(actions))
    feed.add({ type: 'control', second: +second, atMs: 1000 * +second, action });
  return feed.view().planned;
}

function area(curve: PlannedCurve): number {
  return curve
    .slice(1)
    .reduce(
      (sum, [second, level], index) => sum + ((second - curve[index]![0]) * (level + curve[index]![1])) / 2,
      0,
    );
}

test('the planned line follows the stages, then the watcher', () => {
  const ramp = {
    kind: 'users',
    stages: [{ durationMs: 40_000, from: 0, to: 8 }],
    paceMs: 0,
    once: false,
  } satisfies Load['shape'];
  expect(area(planned(ramp).users)).toBeCloseTo(160 + 60 * 8, 1);
  const steered = planned(ramp, {
    20: { kind: 'users', users: 10 },
    50: { kind: 'pause' },
    70: { kind: 'resume' },
  });
  expect(area(steered.users)).toBeCloseTo(40 + 60 * 10, 1);

  const burst = { kind: 'burst', people: 80, overMs: 100_000, frontMs: 15_500, tailMs: 50_000 } as const;
  expect(area(planned(burst).arrivals)).toBeCloseTo(80, 0);
  expect(area(planned(burst, { 5: { kind: 'burst', people: 30, overMs: 9000 } }).arrivals)).toBeCloseTo(
    110,
    0,
  );
  const held = {
    5: { kind: 'burst', people: 30, overMs: 9000 },
    6: { kind: 'pause' },
    60: { kind: 'resume' },
  } as const;
  expect(area(planned(ramp, held).arrivals)).toBeCloseTo(30, 0);
});

test('the funnel counts those of the warm-up as there, and failures before any step', () => {
  const [warmup, totals] = [new Totals(), new Totals()];
  const add = (to: Totals, what: string, step: string | undefined, count: number) =>
    to.add([[{ metric: `visit.${what}`, scenario: 's', step }, count]], []);
  for (const what of ['reached', 'entered']) {
    add(warmup, what, 'open', 2);
    add(totals, what, 'open', 5);
  }
  add(totals, 'started', undefined, 6);
  add(totals, 'left', 'open', 3);
  add(totals, 'abandoned', 'open', 3);
  add(totals, 'failed', undefined, 1);
  expect(funnelOf(totals, 's', [warmup, totals])).toMatchObject([
    { step: null, reached: 6, failed: 1, abandoned: 0 },
    { step: 'open', reached: 5, now: 4, failed: 0, abandoned: 3 },
  ]);
});

test('of 10,000 visits a few are kept: the slowest, and examples of a rare cause too', () => {
  const exhibits = new Examples();
  for (let id = 1; id <= 10_000; id++) {
    const failure =
      id % 2
        ? { step: null, message: id === 9999 ? 'rare' : `common ${id % 100}`, location: null, source: null }
        : undefined;
    exhibits.add(visitRecord(id, { waitedMs: id % 5000, failure }));
  }
  const { all } = exhibits;
  expect(all.length).toBeLessThan(200);
  expect(all.filter(({ failure }) => failure?.message === 'rare')).toHaveLength(1);
  expect(all.filter(({ failure }) => !failure).map(({ waitedMs }) => waitedMs)).toEqual(
    [4998, 4996, 4994, 4992, 4990].flatMap((ms) => [ms, ms]),
  );
});
