// Response time and CPU against users, for the chart.
import { getOrCreate } from '../../core/maps.ts';
import type { Curve } from '../../core/diagnosis.ts';
import { poolTimes, type RunHistory } from './run-history.ts';
import type { TimedOperation } from '../../metrics/observations.ts';
import type { Server } from './servers.ts';
import { lengthOf, meanOver, sumOver, type Period } from './periods.ts';
import { sumOf } from '../../core/numbers.ts';

const MAX_POINTS = 24;
const MIN_TIMES_IN_POINT = 10;

export function curveOf(history: RunHistory, servers: Server[], operation: TimedOperation): Curve {
  const { users, whole, observations } = history;
  const slices: Period[] = [];
  for (let from = 0; from < whole.to; from += observations.sliceSeconds)
    slices.push({ from, to: Math.min(whole.to, from + observations.sliceSeconds) });
  // As the last users leave, the slowest responses come in. They belong to the crowd that was there before.
  const most = slices.reduce((high, slice) => Math.max(high, meanOver(users, slice)), 0);
  const end = slices.findLastIndex((slice) => meanOver(users, slice) >= 0.9 * most);
  const count = sumOf(operation.times, (times) => times?.count ?? 0);
  const points = Math.max(4, Math.min(MAX_POINTS, Math.floor(count / MIN_TIMES_IN_POINT)));

  const levels = new Map<number, Period[]>();
  for (const slice of slices.slice(0, end + 1)) {
    const level = meanOver(users, slice);
    if (level > 0)
      getOrCreate(
        levels,
        Math.ceil((points * Math.round(level)) / Math.max(1, Math.round(most))) || 1,
        () => [],
      ).push(slice);
  }
  return {
    name: history.label(operation),
    points: [...levels]
      .sort(([a], [b]) => a - b)
      .map(([, periods]) => {
        const seconds = sumOf(periods, lengthOf);
        const times = poolTimes(periods.map((period) => history.times(operation, period)));
        const at = (percent: number): number | null =>
          times.count === 0 ? null : Number(times.percentileOrZero(percent).toPrecision(3));
        const cpu = servers.flatMap(({ name }): [string, number][] => {
          const samples = periods
            .flatMap((period) => history.samples(name, period))
            .filter(({ cpuMs }) => cpuMs !== undefined);
          const overMs = sumOf(samples, (sample) => sample.overMs);
          return overMs === 0
            ? []
            : [[name, Math.round((1000 * sumOf(samples, ({ cpuMs = 0 }) => cpuMs)) / overMs) / 10]];
        });
        return {
          users: Number((sumOf(periods, (period) => sumOver(users, period)) / seconds).toFixed(1)),
          seconds,
          p50: at(50),
          p95: at(95),
          cpu: Object.fromEntries(cpu),
        };
      }),
  };
}
