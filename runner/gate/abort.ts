import type { Fold } from '../metrics/fold.ts';
import { formatDuration, formatValue } from '../core/format.ts';
import { evaluate } from './evaluate.ts';

/** A threshold with no data yet may still get some, so it ends nothing. */
export function reasonToAbort(fold: Fold): string | undefined {
  const { thresholds, warmupMs } = fold.run.plan;
  // The fold's latest second has only begun.
  const elapsedMs = Math.max(0, fold.elapsedMs - 1000);
  for (const threshold of thresholds) {
    if (threshold.abortAfterMs === undefined || elapsedMs < warmupMs + threshold.abortAfterMs) continue;
    const { metric, test, value, ok } = evaluate(fold, threshold);
    if (!ok && value !== null)
      return `Threshold ${metric}: ${test} was at ${formatValue(value)} after ${formatDuration(elapsedMs)}, and ended the run.`;
  }
  return undefined;
}
