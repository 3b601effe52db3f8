import { describe, expect, test } from 'vitest';
import { journeyOf } from '../support/cli.ts';
import { fixture, project } from '../support/scratch.ts';

const config = (settings: object) => ({ 'busload.config.ts': `export default ${JSON.stringify(settings)};` });

describe("the server's log of arrivals matches the plan", () => {
  // Each shape has a stretch of the run to itself, so that opening one page does not delay the next.
  const LOADS = {
    even: { rate: '2/s', visits: 3 },
    poisson: { rate: '2/s', spacing: 'poisson', visits: 3, start: '1500ms' },
    staged: { stages: [{ duration: '2s', rate: '3/s' }], start: '3500ms' },
    burst: { burst: 4, duration: '4s', start: '6s' },
    replay: { arrivals: 'times.txt', speed: 10, start: '9s' },
    paced: { users: 2, ramp: '1s', pace: '2s', duration: '3s', start: '11500ms' },
    stepping: {
      stepping: { start: 1, add: 1, every: '700ms', max: 3, hold: '700ms' },
      pace: '1m',
      start: '15s',
    },
    stages: {
      stages: [
        { duration: '1400ms', users: 2 },
        { duration: '600ms', users: 0 },
      ],
      pace: '1m',
      start: '17500ms',
    },
  };
  const BY_HAND = {
    even: [0, 500, 1000],
    staged: [3500, 4654, 5132],
    replay: [9000, 9600, 10_500],
    paced: [11_500, 12_000, 13_500, 14_000],
    stepping: [15_000, 15_700, 16_400],
    stages: [17_500, 18_200],
  };

  async function expectArrivals(workers: number) {
    const app = await fixture();
    const scenarios = Object.fromEntries(
      Object.entries(LOADS).map(([name, load]) => [name, { journey: `${name}.ts`, load }]),
    );
    const journeys = Object.keys(LOADS).map((name) => [
      `${name}.ts`,
      journeyOf(`await page.goto('/?${name}', { waitUntil: 'commit' });`),
    ]);
    const folder = project({
      ...config({ seed: 's', scenarios }),
      ...Object.fromEntries(journeys),
      'times.txt': '09:00:21\n09:00:06\n09:00:12\n',
    });
    const planned = JSON.parse((await folder.cli('plan', '--json')).stdout).arrivals;
    const { summary, code } = await folder.run('--url', app.url, '--workers', `${workers}`);
    const arrivals = (await app.log()).arrivals.map(({ at, url }) => ({
      atMs: at - Date.parse(summary.startedAt),
      name: url.slice(2),
    }));
    const check = (names: string[], times: number[]) => {
      const lateness = arrivals
        .filter(({ name }) => names.includes(name))
        .map(({ atMs }, index) => atMs - times[index]!);
      expect(lateness, names.join()).toHaveLength(times.length);
      // Never early; and as late only as the generator itself has measured, plus the time to send a request.
      expect(Math.min(...lateness), names.join()).toBeGreaterThan(-5);
      expect(Math.max(...lateness), names.join()).toBeLessThan(
        summary.generator.startDelay.max! + summary.http['GET /']!.duration.max! + 400,
      );
    };
    expect(code).toBe(0);
    for (const [name, times] of Object.entries(BY_HAND)) check([name], times);
    check(['even', 'poisson', 'staged', 'burst', 'replay'], planned);
  }

  test('for each shape, with one worker and with three', () => Promise.all([1, 3].map(expectArrivals)));
});
