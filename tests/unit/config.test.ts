import { describe, expect, test } from 'vitest';
import { applyFlags } from '../../runner/config/flags.ts';
import { resolveJob } from '../../runner/config/job.ts';
import { checkConfig } from '../../runner/config/schema.ts';
import { settingsOf } from '../../runner/config/settings.ts';
import { ROOT } from '../support/cli.ts';

const journey = 'journeys/survey.ts';
async function planOf(config: any, flags: any = {}, journeys: string[] = []) {
  const given = checkConfig(
    { url: 'http://app.test', scenarios: { survey: { journey } }, ...config },
    'config',
  );
  return (await resolveJob(applyFlags(settingsOf(given, ROOT), journeys, flags))).plan;
}

test.each([
  [{ treshold: {} }, 'unknown key "treshold" did you mean "thresholds"?'],
  [{ users: 4 }, '"users" belongs inside "load"'],
  [{ load: { grace: '1s' } }, 'belongs at the top level'],
  [{ scenarios: { a: { jurney: journey } } }, 'unknown key "scenarios.a.jurney" did you mean "journey"?'],
  [{ data: { file: 'x', mod: 'user' } }, 'did you mean "mode"?'],
  [{ use: { viewPort: {} } }, 'did you mean "viewport"?'],
  [{ load: { users: '4' } }, 'load.users: expected number'],
  [{ load: { users: 2, duration: '30' } }, 'did you mean 30s?'],
  [{ load: { users: 2, rate: '1/s' } }, 'both "users" and "rate"'],
  [{ load: { rate: '1/s' } }, 'a rate needs an end'],
  [{ load: { burst: 5, ramp: '1s' } }, '"ramp" has no meaning'],
  [{ load: { users: 5, ramp: '1m', duration: '30s' } }, 'ramp is longer'],
  [
    {
      load: {
        stages: [
          { duration: '1s', users: 1 },
          { duration: '1s', rate: '1/s' },
        ],
      },
    },
    'each stage',
  ],
  [{ load: { burst: 5, duration: '10s', front: '8s', tail: '5s' } }, 'front and tail'],
  [{ load: { users: 1, duration: '10s' }, warmup: '10s' }, 'warm-up takes all'],
  [{ use: { baseURL: 'http://other.test' } }, 'another app than "url"'],
  [
    { load: { visits: 9 }, scenarios: { a: { journey }, b: { journey, load: { users: 1 } } } },
    'own load has no end',
  ],
  [{ url: 'localhost:3000' }, 'did you mean http://localhost:3000?'],
  [{ probes: { generator: 'pid:1' } }, 'cannot be called'],
  [{ hosts: { block: ['*.test'] } }, "app's own host"],
  [{ hosts: { block: ['a.test, MAP * evil'] } }, 'is not a host'],
  [{ scenarios: { a: { journey: 'nope.ts' } } }, 'no journey file'],
])('%j is refused', async (config, words) => {
  const { message, hint } = await planOf(config).catch((error) => error);
  expect(`${message} ${hint}`).toContain(words);
});

describe('flags and config', () => {
  test('with no load, one user makes one visit', async () => {
    expect((await planOf({})).loads).toMatchObject([
      { shape: { kind: 'users', once: true, stages: [{ to: 1 }] } },
    ]);
  });

  test("a shape from a flag replaces the config's, and keeps its duration", async () => {
    const config = { load: { users: 40, pace: '5s', ramp: '30s', duration: '5m' } };
    expect((await planOf(config, { users: 3 })).loads).toMatchObject([
      { durationMs: 300_000, shape: { paceMs: 5000, stages: [{ to: 3, durationMs: 30_000 }] } },
    ]);
    expect((await planOf(config, { burst: 9 })).loads).toMatchObject([
      { shape: { kind: 'burst', people: 9, overMs: 300_000 } },
    ]);
  });

  test("a scenario's own load ends with the top-level one", async () => {
    const scenarios = { survey: { journey, weight: 9 }, admin: { journey, load: { users: 1, start: '1m' } } };
    const { loads } = await planOf({ scenarios, load: { burst: 50 } });
    expect(loads[1]).toMatchObject({ startMs: 60_000, durationMs: 240_000, shape: { once: false } });
    expect((await planOf({ scenarios }, { users: 7, duration: '2m' }, ['admin'])).loads).toMatchObject([
      { shape: { stages: [{ to: 7 }] } },
    ]);
  });

  test("--duration and --visits are the whole run's", async () => {
    const scenarios = { a: { journey }, b: { journey, load: { users: 1, start: '1m' } } };
    expect((await planOf({ scenarios }, { duration: '5m' })).loads).toMatchObject([
      { durationMs: 300_000 },
      { durationMs: 240_000 },
    ]);
    await expect(planOf({ scenarios }, { visits: 10 })).rejects.toThrow('cannot be divided');
  });

  test("a replay from a flag is not cut by the duration of the config's other shape", () => {
    expect(
      applyFlags({ entries: [], load: { users: 4, duration: '5m' } }, [], { arrivals: 'x.csv' }).load,
    ).toEqual({ arrivals: { file: 'x.csv' } });
  });

  test("a scenario's device wins over the top level's screen", async () => {
    const plan = await planOf({
      use: { viewport: { width: 9, height: 9 }, locale: 'de' },
      scenarios: { a: { journey, device: 'Pixel 7' } },
    });
    expect(plan.scenarios[0]!.use).toEqual({ locale: 'de' });
  });

  test("thresholds from flags add to the config's", async () => {
    const plan = await planOf(
      { thresholds: { step: ['max<9'] }, fastPath: false },
      { threshold: ['step: avg<5'], fastPath: true },
    );
    expect(plan.thresholds.map(({ testText }) => testText)).toEqual(['max<9', 'avg<5']);
    expect(plan.fastPath).toBe(false);
  });
});
