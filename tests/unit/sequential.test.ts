// The gate with --max-duration.
import { randomNormal } from 'd3-random';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Slices } from '../../runner/analysis/comparison/blocks.ts';
import { compare } from '../../runner/analysis/comparison/compare.ts';
import { decide, nextLookAt } from '../../runner/analysis/comparison/looks.ts';
import { DEFAULT_RULES } from '../../runner/analysis/comparison/rules.ts';
import { anyLooks, ONE_LOOK } from '../../runner/analysis/comparison/significance.ts';
import { applyFlags, type Flags } from '../../runner/config/flags.ts';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import { sum } from '../../runner/core/numbers.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { sequentialRuns } from '../support/sequential-simulation.ts';
import { Simulator } from '../support/simulation.ts';

test('looking after every sample keeps the error rate, which the plain t test does not', () => {
  const normal = randomNormal.source(seededStream('looks'))();
  const limits = Array.from({ length: 300 }, (_, index) => ({
    any: anyLooks((index + 1) / 30).critical(0.05, index),
    one: ONE_LOOK.critical(0.05, index),
  }));
  const alarms = { any: 0, one: 0 };
  for (let round = 0; round < 2000; round++) {
    let [total, squares] = [0, 0];
    const ts = limits.map((_, index) => {
      const value = normal();
      total += value;
      squares += value ** 2;
      return index === 0 ? 0 : total / Math.sqrt(((index + 1) * squares - total ** 2) / index);
    });
    for (const kind of ['any', 'one'] as const) if (ts.some((t, at) => t > limits[at]![kind])) alarms[kind]++;
  }
  expect(alarms.any / 2000).toBeLessThanOrEqual(0.05);
  expect(alarms.any / 2000).toBeGreaterThan(0.02);
  expect(alarms.one / 2000).toBeGreaterThan(0.25);
});

test("the test's p and its critical value agree", () => {
  const [progress, chance, freedom] = [
    fc.integer({ min: 1, max: 99 }),
    fc.constantFrom(0.05, 1e-3),
    fc.integer({ min: 14, max: 300 }),
  ];
  fc.assert(
    fc.property(progress, chance, freedom, (progress, chance, freedom) => {
      const { p, critical } = anyLooks(progress);
      expect(p(critical(chance, freedom), freedom) / chance).toBeCloseTo(1, 6);
    }),
    { seed: 1 },
  );
});

// The benchmark `gate-simulation` has the same with more rounds and steps.
test('in simulations an unchanged build passes, 12% is caught, and a large slowdown ends the run before --duration', () => {
  const world = { steps: 1, perSecond: 12, sigma: 0.2, drift: { sigma: 0.02, rho: 0.7 } };
  expect(sequentialRuns(20, 'same', world).passed).toBeGreaterThanOrEqual(19);
  expect(sequentialRuns(10, 'slow', { ...world, slowdown: 1.12 }).regressed).toBeGreaterThanOrEqual(9);
  const large = sequentialRuns(5, 'large', { ...world, slowdown: 2 });
  expect(large.regressed).toBe(5);
  expect(large.medianSeconds).toBeLessThan(45);
});

const simulator = new Simulator('sequential');
function pair(slowdown: number, samples: number) {
  const side = (median: number) => [
    simulator.run([median], () => simulator.drift(0), { samples, sigma: 0.2 }),
  ];
  return { baseline: side(200), candidate: side(200 * slowdown), paired: true };
}
const look = (sides: ReturnType<typeof pair>, rules = DEFAULT_RULES) =>
  compare({ ...sides, sequential: { progress: 2 } }, rules);

test('it goes on until the tolerance is ruled out; at its end it passes as a fixed run would, and says what is open', () => {
  const sides = pair(1.04, 150);
  const comparison = look(sides);
  expect(decide(comparison, [], true)).toEqual({
    open: [expect.stringContaining('step 0}: med')],
    openCount: 1,
  });
  expect([comparison.status, comparison.notes]).toEqual([
    'passed',
    [expect.stringContaining('before it had ruled out')],
  ]);
  expect(decide(look(sides, { ...DEFAULT_RULES, ruleOut: 0.25 }), [], true).ends).toBe('decided');
});

test('it does not pass before --duration, nor before a whole visit has been seen', () => {
  const comparison = look(pair(1, 3000));
  const ends = [
    decide(comparison, [], true),
    decide(comparison, [], false),
    decide(comparison, ['a visit'], true),
  ];
  expect(ends.map((one) => one.ends)).toEqual(['decided', undefined, undefined]);
});

test('the visits that end after the last look cannot undo its decision, but can add a regression', () => {
  const verdict = (atLook: number, atEnd: number, samples: number) => {
    const atLastLook = { ...pair(atLook, 3000), sequential: { progress: 2 } };
    return compare({ ...pair(atEnd, samples), sequential: { progress: 2, atLastLook } }, DEFAULT_RULES)
      .verdict;
  };
  expect([verdict(1.2, 1.05, 3000), verdict(1, 1, 10), verdict(1, 1.3, 3000)]).toEqual([
    'regressed',
    'same',
    'regressed',
  ]);
});

test('looks begin after the warm-up, and one falls on --duration', () => {
  const seconds = [];
  for (let at; (at = nextLookAt({ warmupMs: 15_000, minDurationMs: 60_000 }, at)) <= 70;) seconds.push(at);
  expect(seconds).toEqual([38, 43, 48, 53, 58, 60, 65, 70]);
});

test('blocks keep every sample in its place, however long the run', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 700 }), (seconds) => {
      const slices = new Slices(3);
      for (let second = 3; second < 3 + seconds; second++)
        slices.add({
          type: 'batch',
          source: 1,
          second,
          counts: [[{ metric: 'visit.passed' }, 1]],
          timings: [],
          gauges: {},
          failures: [],
        });
      const blocks = slices.blocks(1000 * (3 + seconds));
      expect(blocks.map(({ totals }) => 1000 * totals.count('visit.passed'))).toEqual(
        blocks.map(({ ms }) => ms),
      );
      expect([blocks.length, sum(blocks.map(({ ms }) => ms))]).toEqual([
        Math.min(15, seconds),
        1000 * seconds,
      ]);
    }),
    { seed: 1, numRuns: 30 },
  );
});

const planned = async (flags: Flags) =>
  (
    await resolveSchedule(
      applyFlags({ entries: [] }, [], { against: 'http://old.test', maxDuration: '10m', ...flags }),
    )
  ).schedule;

test('the load is planned for --max-duration', async () => {
  expect(await planned({ rate: '2/s', duration: '1m' })).toMatchObject({
    minDurationMs: 60_000,
    loads: [{ durationMs: 600_000 }],
  });
});

test.each<[Flags, string]>([
  [{ users: 4, duration: '1m', against: undefined }, 'needs --against'],
  [{ users: 4 }, 'steady load'],
  [{ burst: 80, duration: '1m' }, 'steady load'],
  [{ users: 4, duration: '1m', visits: 100 }, 'steady load'],
  [{ users: 4, duration: '11m' }, 'shorter than'],
  [{ users: 4, duration: '1m', repeat: 3 }, 'one run'],
  [{ users: 4, duration: '1m', warmup: '1m' }, 'warm-up takes all'],
])('%j is refused', (flags, words) => expect(planned(flags)).rejects.toThrow(words));
