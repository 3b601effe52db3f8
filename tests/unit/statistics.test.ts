import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compare } from '../../runner/analysis/comparison/compare.ts';
import type { ComparedRun } from '../../runner/analysis/comparison/compared-run.ts';
import { estimate } from '../../runner/analysis/comparison/estimate.ts';
import { DEFAULT_RULES } from '../../runner/analysis/comparison/rules.ts';
import { criticalT, upperTail } from '../../runner/analysis/comparison/student.ts';
import { packTimes } from '../../runner/analysis/comparison/tracks.ts';
import { sum } from '../../runner/core/numbers.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { simulate, Simulator } from '../support/simulation.ts';

const judge = (baseline: ComparedRun[], candidate: ComparedRun[], paired = false) =>
  compare({ baseline, candidate, paired }, DEFAULT_RULES);
const rounds = <Result>(count: number, one: () => Result) => Array.from({ length: count }, one);
const share = (outcomes: boolean[]) => outcomes.filter(Boolean).length / outcomes.length;

// The benchmark `gate-simulation` has the same with more rounds.
test('in simulations, an unchanged app passes and a 25% slowdown in one step is caught', () => {
  const { falseAlarms, passes, caught } = simulate(150, 0.05, 'test');
  expect(falseAlarms / 150).toBeLessThanOrEqual(0.02);
  expect(passes / 150).toBeGreaterThanOrEqual(0.9);
  expect(caught / 150).toBeGreaterThanOrEqual(0.95);
});

test('a spell of noise that spans blocks widens the interval, and the same blocks scattered do not', () => {
  const reach = (order: number[]) => {
    const run = (amounts: number[]) => ({
      ...new Simulator('spell').run([], () => []),
      tracks: [{ metric: 'cpu', tags: {}, amounts, per: amounts.map(() => 1), samples: 12 }],
    });
    const [noisy, steady] = [run(order.map((high) => 90 + 20 * high)), run(order.map(() => 100))];
    return Math.log(1 + judge([steady], [noisy]).measures[0]!.interval![1] / 100);
  };
  const scattered = reach([0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1]);
  // The printed t of 11 degrees of freedom, times the standard error of twelve values of ±10%.
  expect(scattered).toBeCloseTo((1.796 * 0.1) / Math.sqrt(11), 3);
  // Ten neighbours agree and one does not.
  expect(reach([0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1]) / scattered).toBeCloseTo(Math.sqrt(1 + (2 * 9) / 12), 3);
});

test.each([
  [0.025, 1, 12.706],
  [0.05, 2, 2.92],
  [0.005, 5, 4.032],
  [0.001, 14, 3.787],
  [0.0005, 30, 3.646],
])("Student's t agrees with the printed tables: %f at %i", (tail, freedom, t) => {
  expect(criticalT(tail, freedom)).toBeCloseTo(t, 3);
  expect(upperTail(t, freedom) / tail).toBeCloseTo(1, 2);
});

test('packing keeps every sample, and the median and p95 of a sorted list', () => {
  const block = fc.array(fc.integer({ min: 0, max: 999 }), { minLength: 1, maxLength: 150, size: 'max' });
  fc.assert(
    fc.property(fc.array(block, { minLength: 1, maxLength: 15 }), (blocks) => {
      const packed = packTimes(
        blocks.map((values) => {
          const histogram = new Histogram();
          for (const value of values) histogram.record(value);
          return histogram;
        }),
      );
      const track = { metric: 'step', tags: {}, failed: 0, ...packed };
      const sorted = blocks.flat().sort((a, b) => a - b);
      const at = (percent: number) => sorted[Math.ceil((percent * sorted.length) / 100) - 1];
      expect(packed.values.length).toBeLessThanOrEqual(350);
      expect(estimate(track, 'med')).toMatchObject({ value: at(50), samples: sorted.length });
      expect(estimate(track, 'p(95)').value).toBe(at(95));
    }),
    { seed: 1 },
  );
});

test('the variance of a ratio is the one that drawing blocks at random gives', () => {
  const random = seededStream('draws');
  const per = rounds(15, () => 15 + 10 * random());
  const amounts = per.map((visits) => visits * (40 + 20 * random()));
  const { value, variance } = estimate({ metric: 'cpu', tags: {}, amounts, per, samples: 300 }, 'perVisit');
  const drawn = rounds(10_000, () => {
    const blocks = rounds(15, () => Math.floor(15 * random()));
    return (sum(blocks.map((at) => amounts[at]!)) / sum(blocks.map((at) => per[at]!)) - value) ** 2;
  });
  expect(variance / ((15 / 14) * (sum(drawn) / drawn.length))).toBeCloseTo(1, 1);
});

test('the 90% interval holds the true change about that often, though the drift outweighs the samples', () => {
  const simulator = new Simulator('coverage');
  const run = (median: number) => [simulator.run([median], () => simulator.drift(0.15))];
  const held = rounds(500, () => {
    const { interval, baseline } = judge(run(200), run(240)).measures[0]!;
    return interval![0] <= 0.2 * baseline! && 0.2 * baseline! <= interval![1];
  });
  expect(share(held)).toBeGreaterThan(0.8);
  expect(share(held)).toBeLessThan(0.95);
});

test('noise that hits both sides cancels in a pair, and raises no alarm', () => {
  const simulator = new Simulator('pairs');
  const ends = rounds(200, () => {
    const drift = simulator.drift(0.3);
    const run = (median: number) => [simulator.run([median], () => drift, { sigma: 0.1 })];
    const [old, same, slow] = [run(200), run(200), run(250)];
    return [judge(old, same, true), judge(old, slow, true), judge(old, slow)].map(({ verdict }) => verdict);
  });
  expect(share(ends.map(([same]) => same === 'same'))).toBeGreaterThan(0.97);
  expect(share(ends.map(([, paired]) => paired === 'regressed'))).toBeGreaterThan(0.95);
  expect(share(ends.map(([, , apart]) => apart === 'regressed'))).toBeLessThan(0.7);
});

test('where whole runs differ, several a side stop the false alarms that one a side gives', () => {
  const simulator = new Simulator('runs');
  const side = (count: number, median = 200) =>
    rounds(count, () =>
      simulator.run([median * Math.exp(0.12 * simulator.normal())], () => simulator.drift(0.02)),
    );
  const regressed = (judged: () => ReturnType<typeof judge>) =>
    share(rounds(150, () => judged().verdict === 'regressed'));
  expect(regressed(() => judge(side(1), side(1)))).toBeGreaterThan(0.15);
  expect(regressed(() => judge(side(4), side(4)))).toBeLessThan(0.04);
  expect(regressed(() => judge(side(4), side(4, 400)))).toBeGreaterThan(0.95);
  expect(judge(side(1), side(1)).notes.join()).toContain('noise between runs is not known');
  expect(judge(side(2), side(2)).notes).toEqual([]);
});

test('few samples seldom pass a 25% slowdown, and the data that is asked for mostly settles it', () => {
  const simulator = new Simulator('few');
  const run = (median: number, samples: number) => [
    simulator.run([median], () => simulator.drift(0), { samples }),
  ];
  for (const samples of [1, 4, 6, 12, 40]) {
    const passes = rounds(200, () => judge(run(200, samples), run(250, samples)).status === 'passed');
    expect(share(passes), `${samples} samples`).toBeLessThanOrEqual(samples < 5 ? 0 : 0.08);
  }
  const asked = rounds(200, () => judge(run(200, 20), run(200, 20)).measures[0]!.moreData ?? []).flat();
  const settled = asked.map((times) => judge(run(200, 20 * times), run(200, 20 * times)).status === 'passed');
  expect(asked.length).toBeGreaterThan(50);
  expect(share(settled)).toBeGreaterThan(0.6);
});
