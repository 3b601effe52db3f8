// Visits and calls that failed. They come first in a diagnosis, since a quick error is no quick answer.
import { formatCount, formatPercent, plural } from '../../core/format.ts';
import { sumOf } from '../../core/numbers.ts';
import type { ErrorGroup, FailedCalls } from '../../core/summary.ts';
import { describeFailure, titleOf } from '../../metrics/calls.ts';
import { maxBy } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { sentences } from './words.ts';

/** With more of its visits failed, a run was not well, however quick its answers. */
const FAILED_SHARE = 0.05;
/** The commonest errors, among whose steps the worst is sought. */
const MAX_ERRORS = 50;

export function failureSentences({ measured }: RunHistory, calls: FailedCalls[]): string[] {
  const { passed, failed, dropped, abandoned } = measured.visits;
  const all = plural(passed + failed + dropped + abandoned, 'visit');
  const failuresIn = ({ step }: ErrorGroup): number =>
    sumOf(measured.errors, (error) => (error.step === step ? error.count : 0));
  const step = maxBy(measured.errors.slice(0, MAX_ERRORS), failuresIn)?.step;
  const [top] = calls;
  const rest = sumOf(calls.slice(1), ({ count }) => count);
  return sentences(
    failed > 0 && `${formatCount(failed)} of ${all} failed${step ? `, most often in ${step}` : ''}.`,
    dropped > 0 && `${formatCount(dropped)} of ${all} could not start.`,
    top &&
      `${titleOf(top.kind, top.name)} ${describeFailure(top.code)}, ${top.count === 1 ? 'once' : plural(top.count, 'time')}${rest > 0 ? `, and ${plural(rest, 'other call')} failed` : ''}.`,
  );
}

/** What would settle why they failed, if so many did that "nothing slowed down" would mislead. */
export function failureDoubt({ measured, fold }: RunHistory, calls: FailedCalls[]): string | undefined {
  const { passed, failed, dropped, abandoned } = measured.visits;
  const all = Math.max(1, passed + failed + dropped + abandoned);
  const share = (failed + dropped) / all;
  if (share <= FAILED_SHARE)
    return sumOf(calls, ({ count }) => count) > FAILED_SHARE * all
      ? "Calls failed, and nothing that was measured says why. See their errors, and the server's log."
      : undefined;
  const ofDisruptions = fold.totals.count('disruption.failedVisits');
  const cause =
    2 * ofDisruptions >= failed + dropped
      ? `and a disruption had hit ${ofDisruptions} of them. See their errors, and whether they pass without it.`
      : "and nothing that was measured says why. See their errors, and the server's log.";
  return `${formatPercent(100 * share)} of the visits failed or were dropped, ${cause}`;
}
