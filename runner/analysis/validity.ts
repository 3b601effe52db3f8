import type { Fold } from '../metrics/fold.ts';
import { finishedVisits } from '../metrics/tables.ts';
import { foldRepeated } from '../core/repeated.ts';
import type { Measurements } from '../core/summary.ts';

/** Why a run has no verdict, but for saturation, which spoils only its times. */
export function whyInvalid(
  fold: Fold,
  { visits, warmup }: Pick<Measurements, 'visits' | 'warmup'>,
): string[] {
  const reasons = foldRepeated(fold.losses);
  const finished = finishedVisits(fold.totals);
  // A threshold that ended the run has given a verdict, however early.
  if (finished + fold.totals.count('visit.resting', { detail: 'last' }) === 0 && !fold.aborted) {
    const what = visits.started === 0 ? 'No visit ran' : 'No visit finished';
    reasons.push(`${what}${warmup?.visits ? ' after the warm-up' : ''}, so there is nothing to judge.`);
  }
  if (finished > 0 && fold.totals.count('visit.skipped') === finished)
    reasons.push('Every visit was skipped by its test, so there is nothing to judge.');
  return reasons;
}
