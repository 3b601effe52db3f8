// Turns the end of a visit into metrics.
import type { Failure } from '../core/events.ts';
import type { VisitMeter } from './meter.ts';
import { NONE } from './small-lists.ts';
import type { StepOutcome } from './steps.ts';

interface VisitEnd {
  outcome: StepOutcome;
  /** The last step that it reached. */
  step: string | undefined;
  failure: Failure | undefined;
  /** Why its group let it go, if it did. */
  releasedBy: string | undefined;
  durationMs: number;
  /** The time in which it thought, or waited for other people. */
  idleMs: number;
}

export function recordOutcome(
  meter: VisitMeter,
  { outcome, step, failure, releasedBy, durationMs, idleMs }: VisitEnd,
): void {
  meter.count(`visit.${outcome}`, { step: outcome === 'passed' ? undefined : step });
  if (releasedBy) meter.count('visit.released', { detail: releasedBy });
  meter.time('visit.think', {}, idleMs);
  if (outcome !== 'interrupted') meter.time('visit', {}, durationMs);
  if (outcome === 'passed') meter.time('visit.passedIn', {}, durationMs);
  if (failure) meter.fail(failure);
  meter.outages.end(outcome === 'failed');
  if (meter.failedCalls && outcome !== 'failed') meter.count('visit.withFailedCalls');
  // A limit on failed visits covers what went wrong in them.
  for (const { kind, labels } of (outcome === 'failed' && meter.failedCalls) || NONE)
    meter.count(`${kind}.failures.ofFailedVisits`, labels);
  if (outcome === 'passed') meter.recordTraffic();
}
