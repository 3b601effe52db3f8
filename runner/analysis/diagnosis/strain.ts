// The part of a run in which to look for a cause, and what each cause's rule gives back.
import type { Finding } from '../../core/diagnosis.ts';
import type { TimedOperation } from '../../metrics/observations.ts';
import { busiest, isPlainlyFull, pressure } from './cpu.ts';
import { FULL } from './fullness.ts';
import { usagesIn } from './limit.ts';
import { maxBy, type Period } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import type { Server, ServerUsage } from './servers.ts';
import type { SlowPeriod } from './slowdown.ts';
import { alwaysSlow } from './waiting.ts';

/** A server that is this full will be the limit at two or three times the load. */
const WORKING_HARD = 40;

export interface Strain {
  period: Period;
  /** False if the app kept up, and was only working hard. */
  isSlow: boolean;
  /** What the slowest step or call took there beyond its calm time: for one user, and for all users together. */
  addedMs: number;
  waitedMs: number;
  usages: ServerUsage[];
}

export interface Cause {
  finding: Finding;
  /** The server that it keeps busy, if it is known. */
  server?: string;
}

export function strainOf(
  history: RunHistory,
  servers: Server[],
  slow: SlowPeriod | undefined,
): Strain | undefined {
  const strain = (period: Period, isSlow: boolean, operation?: TimedOperation): Strain => {
    const times = operation && history.times(operation, period);
    const calm = slow && history.times(slow.operation, slow.calm);
    const calmMean = calm ? calm.sum / Math.max(1, calm.count) : 0;
    const addedMs = slow ? slow.slowMs - slow.calmMs : (times?.percentileOrZero(50) ?? 0);
    const waitedMs = times ? Math.max(addedMs, times.sum - calmMean * times.count) : Infinity;
    return { period, isSlow, addedMs, waitedMs, usages: usagesIn(history, servers, period) };
  };
  if (slow) return strain(slow.worst, true, slow.operation);
  const always = alwaysSlow(history);
  if (always) return strain(always.period, true, always.operation);
  const peak = busiest(history, servers);
  if (!peak || Math.max(pressure(peak), peak.cpu) < WORKING_HARD) return undefined;
  const longest = maxBy(history.operations, (operation) => history.times(operation, peak.period).sum);
  return strain(peak.period, isPlainlyFull(peak), longest);
}

/** Whether `ms` of a server's work in the period can be why responses were slow. */
export function canExplain({ waitedMs }: Strain, usage: ServerUsage, ms: number): boolean {
  return pressure(usage) >= FULL || ms >= 0.3 * waitedMs;
}
