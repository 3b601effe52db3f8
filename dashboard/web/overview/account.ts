// A run in plain words, for a reader who was not there.
import { STORED, type AuditSummary } from '../../../runner/core/audit.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import type { Comparison } from '../../../runner/core/comparison.ts';
import { sumOf } from '../../../runner/core/numbers.ts';
import type { Summary } from '../../../runner/core/summary.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { formatDay, formatElapsed, USER_KINDS } from '../parts/words.ts';
import { failsFor, hasEveryVisitFailed } from './standing.ts';
import { missSentence } from './threshold-words.ts';

const AND = new Intl.ListFormat('en-GB');

const TIME_UNITS: Record<string, string> = { s: 'a second', m: 'a minute', h: 'an hour' };

/** Spells out a rate such as `30/m`. */
function inWords(load: string): string {
  return load.replace(
    /(\d[\d,.]*)\/([smh])\b/g,
    (_, count: string, unit: string) =>
      `${count} ${count === '1' ? 'arrival' : 'arrivals'} ${TIME_UNITS[unit]}`,
  );
}

export function whatWasSent({ summary, scenarios, title, url, load, marks, warmup }: RunView): string {
  const kinds = AND.format(new Set(scenarios.map(({ kind }) => USER_KINDS[kind].name)));
  const steered = marks.some(({ kind }) => kind === 'action')
    ? ', until it was steered from the dashboard'
    : '';
  const sent = `On ${formatDay(summary.startedAt)}, busload sent ${kinds} through “${title}” at ${url}. The load was ${inWords(load)}${steered}.`;
  if (summary.visits.started === 0) return sent;
  const early = warmup.visits.started > 0 ? ` and ${formatCount(warmup.visits.started)} in the warm-up` : '';
  return `${sent} It made ${plural(summary.visits.started, 'visit')}${early} in ${formatElapsed(summary.duration)}, with up to ${plural(summary.users.peak, 'user')} at once.`;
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
  return sentences.join(' ') || 'Nothing checked whether they were all stored.';
}

function missedThresholds({ summary, thresholds }: RunView): string[] {
  const [first, ...others] = summary.thresholds.flatMap(({ ok, value }, index) =>
    ok || value === null ? [] : missSentence(value, thresholds[index]!),
  );
  if (first === undefined) return [];
  return others.length > 0 ? [first, `It missed ${plural(others.length, 'other threshold')} too.`] : [first];
}

function ofWarmup({ warmup: { visits, failedCalls } }: RunView): string[] {
  const calls = sumOf(failedCalls, ({ count }) => count);
  const failed = [
    visits.failed > 0 && plural(visits.failed, 'visit'),
    calls > 0 && plural(calls, 'call'),
  ].filter((part) => part !== false);
  return failed.length > 0 ? [`In the warm-up, which is not judged, ${AND.format(failed)} failed.`] : [];
}

const COMPARED: Record<Comparison['verdict'], string> = {
  same: 'it did as well',
  improved: 'it did better',
  regressed: 'it did worse',
  inconclusive: 'the data cannot tell whether it did worse',
  refused: 'it could not be judged',
};

function ofComparison({ comparison }: Summary): string[] {
  if (!comparison) return [];
  const { paired, baseline, verdict, reasons } = comparison;
  const other = [paired ? 'the old build at' : 'the baseline', baseline?.name].filter(Boolean).join(' ');
  const why = verdict === 'regressed' || verdict === 'refused' ? reasons.slice(0, 1) : [];
  return [`Against ${baseline ? other : 'its baseline'}, ${COMPARED[verdict]}.`, ...why];
}

function ofStatus(view: RunView): string[] {
  const { summary, reasons, study } = view;
  const level = study?.level;
  // A search gives a failed run's own reasons, which are put more plainly below.
  if (level && level.verdict !== 'holds' && (level.verdict !== 'fails' || summary.status !== 'failed'))
    return level.reasons.slice(0, 1);
  if (summary.status === 'passed') return [];
  if (summary.status === 'interrupted') return summary.reasons.slice(0, 1);
  const others = reasons.failures.filter(({ kind }) => kind === 'other').map(({ text }) => text);
  return [...reasons.doubts.slice(0, 2), ...missedThresholds(view), ...others.slice(0, 1)];
}

/** A search compares a level with a calm run. The diagnosis sees the level alone, in which nothing need have changed. */
function ofDiagnosis({ summary: { diagnosis, status }, study }: RunView): string[] {
  const isBeside =
    study?.level?.verdict === 'fails' && status === 'passed' && diagnosis.bottleneck === 'none';
  return isBeside ? [] : [diagnosis.text];
}

export function whyThisVerdict(view: RunView): string {
  return [...ofStatus(view), ...ofComparison(view.summary), ...ofDiagnosis(view), ...ofWarmup(view)].join(
    ' ',
  );
}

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
  if (diagnosis.findings[0]) return diagnosis.findings[0].next;
  if (failsFor(view, 'calls')) return ofCalls;
  if (failsFor(view, 'deliveries')) return 'See under Groups which deliveries were missed.';
  if (visits.failed > 0) return 'Open a failed visit under Failures, to see what went wrong for its user.';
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
