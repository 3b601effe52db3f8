import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { resolveLoad } from '../../runner/config/load.ts';
import { resolveSchedule } from '../../runner/config/schedule.ts';
import type { LoadConfig } from '../../runner/config/types.ts';
import { arrivals } from '../../runner/schedule/arrivals.ts';
import { demand, peakOf } from '../../runner/schedule/demand.ts';
import { parseDuration, parseRate } from '../../runner/core/duration.ts';
import { drawPause, parsePause } from '../../runner/schedule/pause.ts';
import { Roster } from '../../runner/schedule/roster.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { activePeriods, usersOf } from '../../runner/schedule/users.ts';
import { formatDuration } from '../../runner/core/format.ts';
import { owns } from '../../runner/schedule/shares.ts';

const SEEDED = { seed: 1, numRuns: 150 };
const loadOf = (config: LoadConfig): Promise<any> => resolveLoad(config, []);
const timesOf = async (config: LoadConfig, seed = 's') =>
  [...arrivals(await loadOf(config), seed, 0)].map(({ atMs }) => atMs);
const range = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

describe('durations and rates', () => {
  test.each([
    ['500ms', 500],
    ['1.1s', 1100],
    ['1m30s', 90_000],
    [' 2 H ', 7_200_000],
    ['5 minutes', 300_000],
    ['0', 0],
    [250, 250],
  ])('%j is %d ms', (text, ms) => expect(parseDuration(text, 'x')).toBe(ms));
  test.each(['30', '', '-5s', '5x', '1m30', 's', '1e3s', '1,5s', '9999h', NaN, -1])('%j is refused', (text) =>
    expect(() => parseDuration(text, '--ramp')).toThrow('--ramp'),
  );
  test('a bare number gets its unit suggested', () => {
    expect(() => parseDuration('30', 'x')).toThrow(
      expect.objectContaining({ hint: expect.stringContaining('30s') }),
    );
  });
  test('what is printed can be typed back', () => {
    fc.assert(
      fc.property(fc.nat(1e7), (tenths) => parseDuration(formatDuration(tenths * 100), 'x') === tenths * 100),
      SEEDED,
    );
  });
  test.each([
    ['30/m', 0.5],
    ['2/s', 2],
    ['3/h', 3 / 3600],
    ['5/10s', 0.5],
    ['6 / min', 0.1],
  ])('%s is %d a second', (text, rate) => expect(parseRate(text, 'x')).toBeCloseTo(rate, 12));
  test.each(['30', '30/', '/m', '1/0s', '3/week'])('the rate %j is refused', (text) =>
    expect(() => parseRate(text, '--rate')).toThrow('--rate'),
  );
});

describe('open loads', () => {
  test('a constant rate is evenly spaced, down to a few an hour', async () => {
    expect(await timesOf({ rate: '30/m', duration: '1m' })).toEqual(range(30).map((n) => (n - 1) * 2000));
    expect(await timesOf({ rate: '3/h', duration: '1h', start: '5s' })).toEqual([5000, 1_205_000, 2_405_000]);
    expect(await timesOf({ rate: '10/s', visits: 3 })).toEqual([0, 100, 200]);
  });

  test('on a ramp from 0, arrival k comes at √(2k / slope)', async () => {
    const times = await timesOf({ stages: [{ duration: '10s', rate: '10/s' }] });
    expect(times).toHaveLength(50);
    times.forEach((ms, k) => expect(Math.abs(ms - 1000 * Math.sqrt(2 * k))).toBeLessThan(1));
  });

  test('stages give as many arrivals as the area under them', async () => {
    const stages = fc.array(fc.record({ seconds: fc.nat(20), rate: fc.nat(8) }), {
      minLength: 1,
      maxLength: 5,
    });
    await fc.assert(
      fc.asyncProperty(stages, async (given) => {
        const area = given.reduce(
          (sum, { seconds, rate }, index) => sum + (seconds * (rate + (given[index - 1]?.rate ?? 0))) / 2,
          0,
        );
        const times = await timesOf({
          stages: given.map(({ seconds, rate }) => ({ duration: `${seconds}s`, rate: `${rate}/s` })),
        });
        expect(times).toHaveLength(Math.ceil(area));
        expect(times).toEqual(times.toSorted((a, b) => a - b));
      }),
      SEEDED,
    );
  });

  test('Poisson gaps are exponential', async () => {
    const times = await timesOf({ rate: '1/s', duration: '5h', spacing: 'poisson' });
    const gaps = times.slice(1).map((ms, index) => ms - times[index]!);
    expect(times.length / 18_000).toBeCloseTo(1, 1);
    for (const seconds of [0.5, 1, 2])
      expect(
        Math.abs(gaps.filter((gap) => gap > seconds * 1000).length / gaps.length - Math.exp(-seconds)),
      ).toBeLessThan(0.015);
  });

  test('a burst has the shape of real crowds', async () => {
    const times = await timesOf({ burst: 1000 });
    for (const [share, time] of [
      [10, 0.02],
      [25, 0.07],
      [50, 0.31],
      [75, 0.58],
      [90, 1],
      [95, 1.48],
    ]) {
      expect(Math.abs(times.filter((ms) => ms <= time! * times[899]!).length / 10 - share!)).toBeLessThan(1);
    }
  });

  test('in any burst all come within the duration, and 90% by halfway', async () => {
    await fc.assert(
      fc.asyncProperty(
        fc.integer({ min: 1, max: 300 }),
        fc.integer({ min: 1, max: 600 }),
        fc.string(),
        async (burst, seconds, seed) => {
          const times = await timesOf({ burst, duration: `${seconds}s` }, seed);
          expect(times).toHaveLength(burst);
          expect(times[0]).toBe(0);
          expect(times.filter((ms) => ms <= seconds * 500).length).toBeGreaterThanOrEqual(0.9 * burst);
        },
      ),
      SEEDED,
    );
  });

  test("a burst's front and tail can be set", async () => {
    const times = await timesOf({ burst: 1000, duration: '100s', front: '40s', tail: '10s' });
    expect(times[500]! / 1000).toBeCloseTo(40, 0);
    expect(times[900]! / 1000).toBeCloseTo(90, 0);
    expect(await timesOf({ burst: 100, tail: 0 })).toHaveLength(100);
  });

  test('a replay is compressed by speed and multiplied by scale', () => {
    const replay = (speed: number, scale: number) => {
      const shape = {
        kind: 'replay',
        timesMs: [0, 10_000, 60_000, 70_000],
        speed,
        scale,
        path: '',
        sha256: '',
      } as const;
      return [
        ...arrivals(
          {
            shape: { ...shape, timesMs: [...shape.timesMs] },
            startMs: 0,
            durationMs: null,
            visits: null,
            maxUsers: null,
          },
          's',
          0,
        ),
      ].map(({ atMs }) => atMs);
    };
    expect(replay(10, 1)).toEqual([0, 1000, 6000, 7000]);
    expect(replay(1, 0.5)).toEqual([0, 60_000]);
    expect(replay(1, 3).map((ms) => Math.floor(ms / 1000))).toEqual([
      0, 0, 0, 10, 10, 10, 60, 60, 60, 70, 70, 70,
    ]);
  });
});

describe('closed loads', () => {
  const levels = async (config: LoadConfig, seconds: number[]) => {
    const curve = demand({ loads: [await loadOf(config)], seed: 's' }, 1);
    return seconds.map((second) => curve.findLast(({ atMs }) => atMs <= second * 1000)?.users ?? 0);
  };

  test('a ramp starts its first user at once, and the duration includes it', async () => {
    expect(await levels({ users: 4, ramp: '8s', duration: '10s' }, [0, 1.9, 2, 6, 9.9, 10])).toEqual([
      1, 1, 2, 4, 4, 0,
    ]);
  });
  test('stages ramp, hold and ramp down', async () => {
    const stages = [
      { duration: '4s', users: 4 },
      { duration: '2s', users: 4 },
      { duration: '4s', users: 0 },
      { duration: 0, users: 2 },
      { duration: '1s', users: 2 },
    ];
    expect(await levels({ stages }, [0, 3, 6.5, 7, 9.5, 10.5, 11])).toEqual([1, 4, 4, 3, 1, 2, 0]);
  });
  test('stepping adds, holds and steps down', async () => {
    const stepping = { start: 2, add: 3, every: '1s', max: 7, hold: '3s', remove: 4 };
    expect(await levels({ stepping }, [0, 1, 2, 4.9, 5, 6])).toEqual([2, 5, 7, 7, 3, 0]);
  });
  test('the expected peak of a rate follows Little’s law, up to maxUsers', async () => {
    const peak = async (more: LoadConfig) =>
      peakOf(demand({ loads: [await loadOf({ rate: '2/s', duration: '5m', ...more })], seed: 's' }, 30_000));
    expect([await peak({}), await peak({ maxUsers: 25 })]).toEqual([60, 25]);
  });
});

describe('slices add up to the plan', () => {
  const workers = fc.integer({ min: 1, max: 9 });
  const seconds = fc.integer({ min: 1, max: 30 }).map((n) => `${n}s`);
  const count = fc.integer({ min: 1, max: 60 });
  const rate = fc.nat(9).map((n) => `${n}/s`);

  test('for every open load', async () => {
    const open = fc.oneof(
      fc.record({
        rate,
        duration: seconds,
        spacing: fc.constantFrom('even', 'poisson'),
        visits: fc.option(count, { nil: undefined }),
      }),
      fc.record({ burst: count, duration: seconds, start: seconds }),
      fc.record({ stages: fc.array(fc.record({ duration: seconds, rate }), { minLength: 1, maxLength: 4 }) }),
    );
    await fc.assert(
      fc.asyncProperty(open, workers, fc.string(), async (config, of, seed) => {
        const load = await loadOf(config as LoadConfig);
        const slices = range(of).map((n) =>
          [...arrivals(load, seed, 0)].filter(({ nth }) => owns({ index: n - 1, of }, 0, nth)),
        );
        expect(slices.flat().sort((a, b) => a.nth - b.nth)).toEqual([...arrivals(load, seed, 0)]);
        expect(slices[0]!.length - slices.at(-1)!.length).toBeLessThanOrEqual(1);
      }),
      SEEDED,
    );
  });

  test('for every closed load, at every moment', async () => {
    const stages = fc.array(fc.record({ duration: fc.integer({ min: 1, max: 9000 }), users: fc.nat(40) }), {
      minLength: 1,
      maxLength: 5,
    });
    await fc.assert(
      fc.asyncProperty(stages, workers, fc.nat(45_000), async (given, of, tick) => {
        const atMs = tick + Math.SQRT1_2;
        let [level, startMs, from] = [0, 0, 0];
        for (const { duration, users } of given) {
          if (atMs >= startMs && atMs < startMs + duration)
            level = from + ((users - from) * (atMs - startMs)) / duration;
          [startMs, from] = [startMs + duration, users];
        }
        const load = await loadOf({ stages: given });
        const users = range(of).flatMap((n) =>
          usersOf(load.shape).filter((user) => owns({ index: n - 1, of }, 0, user)),
        );
        const working = users.filter((user) =>
          activePeriods(load, user).some(({ fromMs, toMs }) => fromMs <= atMs && atMs < toMs),
        );
        expect(working.sort((a, b) => a - b)).toEqual(range(Math.ceil(level)));
      }),
      SEEDED,
    );
  });
});

describe('the roster', () => {
  const rosterOf = async (settings: any, data: any[] = [], files: (number | null)[] = []) => {
    const { schedule } = await resolveSchedule({ seed: 's', ...settings });
    schedule.scenarios.forEach((scenario, index) => (scenario.data = files[index] ?? null));
    return new Roster({ ...schedule, data });
  };
  const file = (mode: string, rows = 1000) => ({ path: '', sha256: '', rows, mode });

  test('weights are met exactly, and each file is read without a gap, in whatever order visits are asked for', async () => {
    const entries = [
      { journey: 'a', weight: 9 },
      { journey: 'b', weight: 1 },
    ];
    const roster = await rosterOf(
      { entries, load: { visits: 100 } },
      [file('unique'), file('unique')],
      [0, 1],
    );
    const visits = range(100)
      .reverse()
      .map((nth) => roster.identify(0, nth, 1))
      .reverse();
    expect(visits.map(({ id }) => id)).toEqual(range(100));
    const rows = (scenario: number) =>
      visits.filter((visit) => visit.scenario === scenario).map(({ rowIndex }) => rowIndex! + 1);
    expect([rows(0), rows(1)]).toEqual([range(90), range(10)]);
    expect([roster.rowsNeeded(0), roster.rowsNeeded(1)]).toEqual([90, 10]);
  });

  test('over several loads no id, user or row comes twice, and known counts give exactly 1…N', async () => {
    const load = fc.oneof(
      fc.record({ burst: fc.integer({ min: 1, max: 9 }) }),
      fc.record({ users: fc.integer({ min: 1, max: 3 }), visits: fc.integer({ min: 3, max: 9 }) }),
      fc.record({ users: fc.integer({ min: 1, max: 3 }), duration: fc.constant('1m') }),
    );
    await fc.assert(
      fc.asyncProperty(fc.array(load, { minLength: 1, maxLength: 4 }), async (loads) => {
        const roster = await rosterOf(
          { entries: loads.map((load) => ({ journey: 'j', load })) },
          [file('unique')],
          loads.map(() => 0),
        );
        const visits = roster.extents.flatMap(({ visits, users }, index) =>
          range(visits ?? 7).map((nth) => roster.identify(index, nth, users ? ((nth - 1) % users) + 1 : nth)),
        );
        for (const key of ['id', 'rowIndex'] as const)
          expect(new Set(visits.map((visit) => visit[key])).size).toBe(visits.length);
        expect(new Set(visits.map(({ user }) => user)).size).toBe(
          roster.extents.reduce((sum, { users, visits }) => sum + (users || visits!), 0),
        );
        if (loads.every((load) => !('duration' in load)))
          expect(visits.map(({ id }) => id)).toEqual(range(visits.length));
      }),
      SEEDED,
    );
  });

  test('loads of unknown length divide a file by their users', async () => {
    const entries = [9, 1].map((users) => ({ journey: 'j', load: { users, duration: '5m' } }));
    const roster = await rosterOf({ entries }, [file('unique')], [0, 0]);
    expect([roster.identify(0, 90, 1).rowIndex, roster.identify(1, 10, 1).rowIndex]).toEqual([98, 99]);
  });

  test('rows can go by user, in a cycle or at random', async () => {
    const rows = async (mode: string) => {
      const roster = await rosterOf(
        { entries: [{ journey: 'a' }], load: { users: 2, visits: 60 } },
        [file(mode, 3)],
        [0],
      );
      return range(60).map((nth) => roster.identify(0, nth, 2 - (nth % 2)).rowIndex);
    };
    expect((await rows('user')).slice(0, 4)).toEqual([0, 1, 0, 1]);
    expect((await rows('cycle')).slice(0, 5)).toEqual([0, 1, 2, 0, 1]);
    expect(new Set(await rows('random'))).toEqual(new Set([0, 1, 2]));
    expect(await rows('random')).toEqual(await rows('random'));
  });
});

test('pauses have the distributions that they name, also as the first draw of neighbouring visits', () => {
  const draws = (spec: any) =>
    range(8000)
      .map((id) => drawPause(parsePause(spec, 'x'), seededStream('s', id)))
      .sort((a, b) => a - b);
  const lognormal = draws({ median: '4s', p95: '15s' });
  expect(lognormal[4000]! / 4000).toBeCloseTo(1, 1);
  expect(lognormal[7600]! / 15_000).toBeCloseTo(1, 1);
  const uniform = draws(['2s', '8s']);
  expect([uniform[0], uniform[2000], uniform[7999]].map((ms) => Math.round(ms! / 500) / 2)).toEqual([
    2, 3.5, 8,
  ]);
  expect(() => parsePause(['8s', '2s'], 'think')).toThrow('longer');
});
