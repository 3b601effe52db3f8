import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Buckets } from '../../runner/metrics/buckets.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import { MAX_NAMES, Names } from '../../runner/metrics/names.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { pollingLagMs, stepTimes } from '../../runner/core/response.ts';
import { routeOf } from '../../runner/protocols/http/routes.ts';
import { EXACT } from '../../runner/metrics/scales.ts';
import { Timeline } from '../../runner/metrics/timeline.ts';

const SEEDED = { seed: 1, numRuns: 200 };

test('buckets count as a map does, however many there are and whenever they are read', () => {
  const code = fc.oneof(fc.nat(50), fc.nat(5000));
  const additions = fc.array(fc.tuple(code, fc.integer({ min: 1, max: 9 }), fc.nat(300)), {
    maxLength: 900,
    size: 'max',
  });
  fc.assert(
    fc.property(additions, (all) => {
      const [buckets, truth] = [new Buckets(), new Map<number, number>()];
      const check = () => expect(buckets.rising()).toEqual([...truth].sort(([a], [b]) => a - b).flat());
      for (const [code, count, die] of all) {
        buckets.add(code, count);
        truth.set(code, (truth.get(code) ?? 0) + count);
        if (die === 150) check();
      }
      check();
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('each code of the exact scale has a value of three digits, above the last, that leads back to it', () => {
  const values = Array.from({ length: 14_500 }, (_, code) => EXACT.toValue(code));
  expect(values.map((value) => EXACT.toCode(value))).toEqual([...values.keys()]);
  expect(values.map((value) => Number(value.toPrecision(3)))).toEqual(values);
  expect(values.filter((value, code) => value <= (values[code - 1] ?? -1))).toEqual([]);
});

test('histograms merged from any split give the percentiles of the raw samples, within 0.5%', () => {
  const samples = fc.array(fc.tuple(fc.double({ min: 0.2, max: 600_000, noNaN: true }), fc.nat(3)), {
    minLength: 1,
    maxLength: 200,
  });
  fc.assert(
    fc.property(samples, fc.integer({ min: 1, max: 100 }), (all, percent) => {
      const parts = [0, 1, 2, 3].map(() => new Histogram());
      for (const [value, part] of all) parts[part]!.record(value);
      const merged = new Histogram();
      for (const part of parts.filter(({ count }) => count > 0))
        merged.merge(JSON.parse(JSON.stringify(part.data())));
      const sorted = all.map(([value]) => value).sort((a, b) => a - b);
      const truth = sorted.find((_, index) => (index + 1) * 100 >= percent * sorted.length)!;
      expect(Math.abs(merged.percentile(percent)! - truth)).toBeLessThanOrEqual(truth * 0.005);
      expect(merged.timing().max).toBeCloseTo(sorted.at(-1)!, 2);
      expect(merged.mean).toBeCloseTo(sorted.reduce((a, b) => a + b) / sorted.length, 2);
    }),
    SEEDED,
  );
});

test('an empty timing has no figures', () => {
  expect(new Histogram().timing()).toEqual({
    count: 0,
    min: null,
    mean: null,
    p50: null,
    p90: null,
    p95: null,
    p99: null,
    max: null,
  });
});

test('the peak of a gauge over several workers is the true one, not the sum of theirs', () => {
  const stays = fc.array(fc.tuple(fc.nat(4000), fc.integer({ min: 1, max: 1500 }), fc.nat(2)), {
    minLength: 1,
    maxLength: 30,
  });
  fc.assert(
    fc.property(stays, (all) => {
      let nowMs = 0;
      const workers = [1, 2, 3].map((source) => new Recorder(source, () => nowMs));
      for (const [from, length, worker] of all) {
        nowMs = from;
        workers[worker]!.gauge('sessions', 1);
        nowMs += length;
        workers[worker]!.gauge('sessions', -1);
      }
      const timeline = new Timeline();
      for (const batch of workers.flatMap((worker) => worker.flush())) timeline.add(batch);
      const truth = Math.max(
        ...all.map(([at]) => all.filter(([from, length]) => from <= at && at < from + length).length),
      );
      const { peaks, now } = timeline.levels('sessions');
      expect([Math.max(...peaks), now]).toEqual([truth, 0]);
    }),
    SEEDED,
  );
});

test('names beyond the cap share one name and warn once, but a threshold keeps its own', () => {
  const warnings: string[] = [];
  const names = new Names(new Set(['wanted']), (message) => warnings.push(message));
  const admitted = Array.from({ length: 1000 }, (_, index) => names.admit('steps', `step ${index}`));
  expect(new Set(admitted).size).toBe(MAX_NAMES + 1);
  expect([
    admitted.at(-1),
    names.admit('steps', 'step 3'),
    names.admit('steps', 'wanted'),
    names.admit('routes', 'x'),
  ]).toEqual(['(other)', 'step 3', 'wanted', 'x']);
  expect(warnings).toHaveLength(1);
});

test.each([
  ['/survey/123?token=x', '/survey/:id'],
  ['/survey/hWDCCa8emFK5ccPuK/page/2', '/survey/:id/page/:id'],
  ['/r/3f2504e0-4f89-11d3-9a0c-0305e82c3301', '/r/:id'],
  ['/5f1d7f3b9c1e4a0017a3b2c1d4e5f60718293a4b.js', '/:id.js'],
  ['/worker/A2XQ9ZK1PLM3TB', '/worker/:id'],
  ['/user/ann@example.com', '/user/:id'],
  ['/survey;jsessionid=abc/page;v=1', '/survey/page'],
  ['/p/settings/edit', '/p/settings/edit'],
  ['/api/v2/createNewResponse', '/api/v2/createNewResponse'],
  ['/img/logo@2x.png', '/img/logo@2x.png'],
  ['/jquery-3.7.1.min.js', '/jquery-3.7.1.min.js'],
  ['http://cdn.test/a.css', 'cdn.test/a.css'],
])('the route of %s is %s', (path, route) => {
  expect(routeOf('GET', new URL(path, 'http://app.test'), 'http://app.test')).toBe(`GET ${route}`);
});

describe("a step's response", () => {
  // Activities follow each other at once, unless a test gives one a turn of its own.
  const at = (ms: number, turn = 0) => ({ at: ms, turn });
  const page = (ms: number | null) => ({ at: ms, exact: true });
  const click = (from: number, acted: number, to: number, awaited: number | null = null): any => ({
    kind: 'input',
    began: at(from),
    ended: at(to),
    actedAt: acted,
    done: page(acted + 1),
    awaited: page(awaited),
  });
  const wait = (from: number, to: number, reached?: number | null): any => ({
    kind: 'wait',
    began: at(from),
    ended: at(to),
    awaited: reached === undefined ? undefined : page(reached),
  });
  const think = (from: number, to: number): any => ({
    kind: 'pause',
    isThink: true,
    began: at(from),
    ended: at(to),
  });
  const times = (end: number, ...activities: any[]) =>
    stepTimes(at(0), at(end), activities, [{ from: 32, to: 320 }]);

  test("runs from the input to the state, without the driver's delays", () => {
    expect(times(860, click(0, 30, 40), wait(40, 860, 330))).toMatchObject({
      response: 300,
      wall: 860,
      server: 288,
      driverClock: false,
    });
  });
  test('is summed over inputs, and ends at the last state awaited before each next one', () => {
    expect(
      times(
        900,
        click(0, 30, 40),
        wait(40, 200, 130),
        wait(200, 400, 330),
        wait(400, 410, null),
        click(410, 440, 450),
        wait(450, 900, 540),
      ).response,
    ).toBe(400);
  });
  test("counts an action's own wait for its element, before the first input and after", () => {
    expect(times(700, click(0, 230, 240, 200), click(240, 690, 700, 530)).response).toBe(200 + 300 + 1);
  });
  test('gains nothing from thinking, and loses nothing to it', () => {
    expect(times(2050, click(0, 30, 40), think(40, 2040), wait(2040, 2050, 330))).toMatchObject({
      response: 300,
      wall: 50,
    });
    expect(times(2080, click(0, 30, 40), think(40, 2040), click(2040, 2070, 2080, 1500)).response).toBe(
      10 + 1,
    );
  });
  test("falls back to the driver's clock, and says so", () => {
    expect(times(860, click(0, 30, 40), wait(40, 860))).toMatchObject({ response: 830, driverClock: true });
    expect(stepTimes(at(0), at(540, 1), [click(0, 30, 40)], [])).toMatchObject({
      response: 510,
      driverClock: true,
    });
  });
  test('includes a wait that was cut off', () => {
    expect(times(5030, click(0, 30, 40), { kind: 'wait', began: at(40) }).response).toBe(5000);
  });
  test('with no input, ends when the state came, and not when Playwright looked', () => {
    expect(times(1500, think(0, 1000), wait(1000, 1500, 1400))).toMatchObject({ response: 400, wall: 500 });
    expect(times(770, wait(0, 770)).response).toBe(770);
  });
  test.each([
    [1000, 1270, 700],
    [500, 772, 200],
    [100, 772, 2],
  ])(
    'with no input, starts when the state before it came: at 300, for one that comes at %i',
    (cameAt, seenAt, response) => {
      const lateMs = pollingLagMs(at(0), at(770), [wait(0, 770, 300)] as any);
      expect(stepTimes(at(770), at(seenAt), [wait(770, seenAt, cameAt)] as any, [], lateMs).response).toBe(
        response,
      );
    },
  );
});
