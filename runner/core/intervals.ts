import type { Interval } from './meter.ts';

/** How much of `from`…`to` the intervals cover, counting no moment twice. */
export function covered(intervals: Interval[], from: number, to: number): number {
  let total = 0;
  let cursor = from;
  for (const interval of intervals.length > 1 ? intervals.toSorted((a, b) => a.from - b.from) : intervals) {
    const end = Math.min(to, interval.to ?? to);
    total += Math.max(0, end - Math.max(cursor, interval.from));
    cursor = Math.max(cursor, end);
  }
  return total;
}
