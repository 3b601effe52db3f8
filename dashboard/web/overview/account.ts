// A run in plain words, for a reader who was not there.
import { STORED, type AuditSummary } from '../../../runner/core/audit.ts';
import { formatCount, formatMs, plural } from '../../../runner/core/format.ts';
import type { Summary } from '../../../runner/core/summary.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { formatDay, formatElapsed, USER_KINDS } from '../parts/words.ts';
import { hasAppFailed, hasEveryVisitFailed, missedThresholds } from './standing.ts';
import { missSentence } from './threshold-words.ts';

const AND = new Intl.ListFormat('en-GB');

export function whatWasSent({ summary, scenarios, title, url, load, marks, warmup }: RunView): string {
  const kinds = AND.format(new Set(scenarios.map(({ kind }) => USER_KINDS[kind].name)));
  const steered = marks.some(({ kind }) => kind === 'action')
    ? ', until it was steered from the dashboard'
    : '';
  const sent = `On ${formatDay(summary.startedAt)}, busload sent ${kinds} through “${title}” at ${url}. The load was ${load}${steered}.`;
  if (summary.visits.started === 0) return sent;
  const ofWarmup =
    warmup.visits.started > 0 ? ` and ${formatCount(warmup.visits.started)} in the warm-up` : '';
  return `${sent} It made ${plural(summary.visits.started, 'visit')}${ofWarmup} in ${formatElapsed(summary.duration)}, with up to ${plural(summary.users.peak, 'user')} at once.`;
}

const be = (count: number): string => (count === 1 ? 'was' : 'were');

function auditSentence(name: string, { saved, lost, duplicated }: AuditSummary, { visits }: Summary): string {
  const isCount = name === STORED;
  const all = plural(saved, isCount ? 'finished visit' : 'answer');
  const by = isCount ? "By the app's own count" : `By the audit “${name}”`;
  const faults = [
    ...(lost > 0 ? [`${formatCount(lost)} of ${all} ${be(lost)} lost`] : []),
    ...(duplicated > 0
      ? [`${formatCount(duplicated)} of ${all} ${be(duplicated)} stored more than once`]
      : []),
  ];
  if (faults.length > 0) return `${by}, ${AND.format(faults)}.`;
  if (saved === 0) return `There was no ${isCount ? 'finished visit' : `answer “${name}”`} to check.`;
  const doubt =
    isCount && visits.started > visits.passed ? ', though those that did not finish could hide a loss' : '';
  return `${by}, ${saved === 1 ? 'the' : 'all'} ${all} ${be(saved)} stored${doubt}.`;
}

export function whatWasStored({ audits, summary }: RunView): string {
  const { audit = {} } = summary;
  const unmade = audits.filter((name) => !Object.hasOwn(audit, name));
  const sentences = Object.entries(audit).map(([name, counts]) => auditSentence(name, counts, summary));
  if (unmade.length > 0)
    sentences.push(`Whether all of “${unmade.join('”, “')}” were stored could not be checked.`);
  return sentences.join(' ') || 'Whether every answer was stored was not checked.';
}

function slowestStep({ steps }: Summary): string[] {
  const timed = Object.entries(steps).filter(([, { response }]) => response.count > 0);
  if (timed.some(([, { response }]) => response.p95 === null)) return [];
  const [slowest] = timed.sort(([, a], [, b]) => b.response.p95! - a.response.p95!);
  return slowest
    ? [`The slowest step, ${slowest[0]}, took up to ${formatMs(slowest[1].response.p95)} in 95% of cases.`]
    : [];
}

/** The reasons for the verdict that the diagnosis, which follows them, does not give. */
export function whyThisVerdict(view: RunView): string[] {
  const { summary, study } = view;
  const { status, reasons, comparison, diagnosis } = summary;
  if (study?.level && study.level.verdict !== 'holds' && status !== 'failed')
    return study.level.reasons.slice(0, 1);
  if (status === 'passed') return slowestStep(summary);
  if (status !== 'failed')
    return diagnosis.bottleneck === 'generator' && status === 'invalid' ? [] : reasons.slice(0, 1);
  const [first, ...others] = missedThresholds(view);
  const sentences = [
    ...(first ? [missSentence(first.value, first.threshold)] : []),
    ...(others.length > 0 ? [`It missed ${plural(others.length, 'other threshold')} too.`] : []),
    ...(comparison?.status === 'failed' ? comparison.reasons.slice(0, 1) : []),
  ];
  return sentences.length > 0 || hasAppFailed(view) ? sentences : reasons.slice(0, 1);
}

function nextAfterFailure(view: RunView): string | undefined {
  const { audit = {}, auditFaults, visits, failedCalls, comparison, diagnosis } = view.summary;
  if (hasEveryVisitFailed(view))
    return 'Run the journey once with busload try, to see whether it is the journey or the load that fails.';
  if (auditFaults) return "Replay a visit under Answers, and look for its answer in the app's log.";
  if (Object.values(audit).some(({ lost, duplicated }) => lost + duplicated > 0))
    return 'Give the config an audit, which names the visits whose answers went wrong.';
  if (diagnosis.findings[0]) return diagnosis.findings[0].next;
  if (visits.failed > 0) return 'Open a failed visit under Failures, to see what its user saw.';
  if (failedCalls) return "Look for the calls that Calls lists as failed in the app's log.";
  if (comparison?.status === 'failed') return 'See under Comparison what got worse.';
  return missedThresholds(view).length > 0
    ? 'See on the timeline when it went over the threshold.'
    : undefined;
}

export function whatToDoNext(view: RunView): string {
  const { status, diagnosis, audit } = view.summary;
  const [finding] = diagnosis.findings;
  if (status === 'interrupted') return 'Let a run reach its end, to get a verdict.';
  if (status === 'failed') return nextAfterFailure(view) ?? 'Fix that, and run again.';
  if (status === 'invalid') return finding?.kind === 'generator' ? finding.next : 'Fix that, and run again.';
  if (finding) return finding.next;
  if (view.study?.level) return 'See the capacity search for how much the app holds.';
  if (diagnosis.open[0]) return diagnosis.open[0];
  return audit
    ? 'Run busload capacity to learn how large a crowd the app holds.'
    : 'Add --stored or an audit, to learn whether answers get lost.';
}
