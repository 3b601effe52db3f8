// Deliveries that a server passes on by the clock. Their times rise and fall like the teeth of a saw, at any load.
import type { TimedOperation } from '../../metrics/observations.ts';
import { upperMedian } from '../../core/numbers.ts';
import type { RunHistory } from './run-history.ts';

const MIN_BATCHES = 2;

/** The seconds from one batch to the next, if they come so: what is sent a second later then takes a second less. */
export function batchSeconds(
  { observations }: RunHistory,
  { role, times }: TimedOperation,
): number | undefined {
  if (role !== 'delivery') return undefined;
  const points = times.flatMap((part, slice) =>
    part ? { second: slice * observations.sliceSeconds, took: part.percentileOrZero(50) / 1000 } : [],
  );
  const starts: number[] = [];
  let falls = 0;
  points.forEach(({ second, took }, index) => {
    const before = points[index - 1];
    if (!before) return;
    const slope = (took - before.took) / (second - before.second);
    if (Math.abs(slope + 1) < 0.5) falls++;
    else if (took - before.took > 1) starts.push(second + took);
  });
  if (starts.length < MIN_BATCHES || 2 * falls < points.length) return undefined;
  return upperMedian(starts.slice(1).map((second, index) => second - (starts[index] ?? 0)));
}
