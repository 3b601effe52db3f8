// What the reader of a finished run should do next.
import type { RunView } from '../../../runner/core/view.ts';
import { failsFor, hasEveryVisitFailed } from './standing.ts';

/** With this share of its visits failed, a run's errors matter more than its times. */
const MANY_FAILED = 0.05;
const FIX = 'Fix that, and run again.';

function nextAfterFailure(view: RunView): string {
  const { auditFaults, visits, comparison, diagnosis } = view.summary;
  if (hasEveryVisitFailed(view))
    return 'Run the journey once with busload try, to see whether it is the journey or the load that fails.';
  const ofCalls = "Look in the app's log for the calls that Calls lists as failed.";
  if (failsFor(view, 'answers') && failsFor(view, 'calls')) return ofCalls;
  if (failsFor(view, 'answers'))
    return auditFaults
      ? "Replay a visit under Answers, and look for its answer in the app's log."
      : 'Give the config an audit, which names the visits whose answers went wrong.';
  if (view.reasons.failures.every(({ kind }) => kind === 'other'))
    return comparison?.status === 'failed' ? 'See under Comparison what got worse.' : FIX;
  const ofVisits = 'Open a failed visit under Failures, to see what went wrong for its user.';
  const [finding] = diagnosis.findings;
  // Errors that come with a slowdown are likely its timeouts.
  if (visits.failed > MANY_FAILED * visits.started && !diagnosis.slowdown) return ofVisits;
  if (finding) return finding.next;
  if (failsFor(view, 'calls')) return ofCalls;
  if (failsFor(view, 'deliveries')) return 'See under Groups which deliveries were missed.';
  if (visits.failed > 0) return ofVisits;
  return 'See on the timeline when it went wrong, and what the server was doing then.';
}

function nextAfterNoVerdict({ reasons, summary: { diagnosis, comparison, visits } }: RunView): string {
  if (visits.passed + visits.failed + visits.abandoned === 0 && reasons.doubts.length === 1)
    return 'Give the run time for whole visits, with a longer --duration.';
  if (reasons.doubts.length > 0) return FIX;
  if (reasons.isSpoiled) return diagnosis.findings[0]?.next ?? FIX;
  return comparison?.verdict === 'inconclusive' ? comparison.reasons.at(-1)! : FIX;
}

export function whatToDoNext(view: RunView): string {
  const { status, diagnosis, audit, visits } = view.summary;
  const level = view.study?.level?.verdict;
  if (level === 'generator') return 'Search again with more machines, or with a cheaper kind of user.';
  if (level === 'noise') return 'See the capacity search, which gives such a level no weight.';
  if (status === 'interrupted') return 'Let a run reach its end, to get a verdict.';
  if (status === 'failed') return nextAfterFailure(view);
  if (status === 'invalid') return nextAfterNoVerdict(view);
  if (diagnosis.findings[0]) return diagnosis.findings[0].next;
  if (level) return 'See the capacity search for how much the app holds.';
  if (visits.failed + view.warmup.visits.failed > 0) return 'See under Failures what went wrong.';
  if (diagnosis.open[0]) return diagnosis.open[0];
  return audit
    ? 'Run busload capacity to learn how large a crowd the app holds.'
    : 'Add --stored or an audit, to learn whether answers get lost.';
}
