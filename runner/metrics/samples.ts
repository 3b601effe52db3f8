// Two kinds of time are no plain samples. Their series say so in `detail`.
import type { Timing } from '../core/summary.ts';
import { Histogram } from './histogram.ts';

/** The wait ended before its answer came, so the true time is longer. */
export const UNFINISHED = 'unfinished';
/** The page waited for the generator's cores, so the true time is shorter. `unhinderedMetric` has an estimate of it. */
export const HINDERED = 'hindered';

/** A figure is spoiled if the generator added both this share of it and this many ms. */
const SPOILED = { share: 1 / 3, ms: 25 };

export function unhinderedMetric(metric: string): string {
  return `${metric}.unhindered`;
}

/**
 * A long wait that was given up must stay in the percentiles, or a stalled app would look fast. A short one must not,
 * since a quick failure is no quick answer. The line between the two is the median of the finished ones.
 */
export function withUnfinished(finished: Histogram, unfinished: Histogram): Histogram {
  return new Histogram().merge(finished).merge(unfinished.atLeast(finished.percentile(50) ?? 0));
}

export function isSpoiled(measured: number | null, unhindered: number | null): boolean {
  if (measured === null || unhindered === null) return false;
  return measured - unhindered > Math.max(SPOILED.ms, SPOILED.share * measured);
}

/** The timing, with null for each figure that is largely the generator's own delay. */
export function withoutSpoiled(measured: Timing, unhindered: Timing): Timing {
  const timing = { ...measured };
  for (const figure of ['min', 'mean', 'p50', 'p90', 'p95', 'p99', 'max'] as const)
    if (isSpoiled(measured[figure], unhindered[figure])) timing[figure] = null;
  return timing;
}

export function hasWithheld(timing: Timing): boolean {
  return timing.count > 0 && Object.values(timing).includes(null);
}
