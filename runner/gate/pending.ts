import type { Threshold } from '../core/plan.ts';
import type { ThresholdResult } from '../core/summary.ts';

/** Whether a threshold of a run in progress is unmet only for now: it has no data, or its total has yet to reach the limit. */
export function isPending(
  { ok, value }: ThresholdResult,
  { aggregate, operator, limit }: Threshold,
): boolean {
  if (ok || value === null) return !ok;
  return (aggregate === 'count' || aggregate === 'max') && value <= limit && operator !== '<';
}
