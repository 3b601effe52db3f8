// A run in plain words, for a reader who was not there.
import { STORED, type AuditSummary } from '../../../runner/core/audit.ts';
import { formatCount, plural } from '../../../runner/core/format.ts';
import type { Comparison } from '../../../runner/core/comparison.ts';
import { sumOf } from '../../../runner/core/numbers.ts';
import type { Summary } from '../../../runner/core/summary.ts';
import type { RunView } from '../../../runner/core/view.ts';
import { isPending } from '../../../runner/gate/pending.ts';
import { formatDay, formatElapsed, USER_KINDS } from '../parts/words.ts';
import { failsFor } from './standing.ts';
import { missSentence } from './threshold-words.ts';

/** At most this many are named here, since the warnings list them all. */
const MAX_ABSENCES = 2;
const MAX_ERROR_LENGTH = 120;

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

function whatWasMade({ summary: { visits, duration, users }, warmup, againstUrl }: RunView): string[] {
  if (visits.started === 0) return [];
  const who = againstUrl ? `Half of it went to the old build at ${againstUrl}. This build got` : 'It made';
  const early =
    warmup.visits.started > 0 ? `, besides ${plural(warmup.visits.started, 'visit')} of the warm-up` : '';
  return [
    `${who} ${plural(visits.started, 'visit')} in ${formatElapsed(duration)}, with up to ${plural(users.peak, 'user')} at once${early}.`,
  ];
}

export function whatWasSent(view: RunView): string {
  const { summary, scenarios, title, url, load, marks, absences } = view;
  const kinds = AND.format(new Set(scenarios.map(({ kind }) => USER_KINDS[kind].name)));
  const steered = marks.some(({ kind }) => kind === 'action')
    ? ', until it was steered from the dashboard'
    : '';
  const unfilled = summary.groups?.unfilled;
  return [
    `On ${formatDay(summary.startedAt)}, busload sent ${kinds} through “${title}” at ${url}.`,
    `The load was ${inWords(load)}${steered}.`,
    ...whatWasMade(view),
    ...absences.slice(-MAX_ABSENCES),
    ...(unfilled ? [`${plural(unfilled, 'user')} found no group.`] : []),
  ].join(' ');
}

const be = (count: number): string => (count === 1 ? 'was' : 'were');

function auditSentence(
  name: string,
  { saved, lost, duplicated }: AuditSummary,
  { summary: { visits }, warmup }: RunView,
): string {
  const isCount = name === STORED;
  const all = plural(saved, isCount ? 'finished visit' : 'answer');
  const source = isCount ? "By the app's own count" : `By the audit “${name}”`;
  const by = warmup.visits.started > 0 ? `${source}, which includes the warm-up` : source;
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

export function whatWasStored(view: RunView): string {
  const { audits, summary } = view;
  const { audit = {} } = summary;
  const unmade = audits.filter((name) => !Object.hasOwn(audit, name));
  const sentences = Object.entries(audit).map(([name, counts]) => auditSentence(name, counts, view));
  if (unmade.length > 0)
    sentences.push(`Whether all of “${unmade.join('”, “')}” were stored could not be checked.`);
  return sentences.join(' ') || 'Nothing checked whether they were all stored.';
}

export function missedThresholds({ summary, thresholds, finished }: RunView): string[] {
  const [first, ...others] = summary.thresholds.flatMap((result, index) => {
    const threshold = thresholds[index]!;
    if (result.ok || result.value === null || (!finished && isPending(result, threshold))) return [];
    return missSentence(result.value, threshold);
  });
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
  return [...reasons.doubts.slice(0, 2), ...others.slice(0, 1)];
}

/** A search compares a level with a calm run. The diagnosis sees the level alone, in which nothing need have changed. */
function ofDiagnosis({ summary: { diagnosis, status }, study }: RunView): string[] {
  const isBeside =
    study?.level?.verdict === 'fails' && status === 'passed' && diagnosis.bottleneck === 'none';
  return isBeside ? [] : [diagnosis.text];
}

function ofErrors({ errors: [commonest] }: Summary): string[] {
  if (!commonest) return [];
  const [line = ''] = commonest.message.split('\n');
  return [
    `The commonest error was: ${line.length > MAX_ERROR_LENGTH ? `${line.slice(0, MAX_ERROR_LENGTH)}…` : line.replace(/\.?$/, '.')}`,
  ];
}

/** Visits that fail the run come first. The diagnosis begins with how many did. */
export function whyThisVerdict(view: RunView): string {
  const { summary } = view;
  const limits = [...missedThresholds(view), ...ofComparison(summary)];
  const measured = failsFor(view, 'visits')
    ? [...ofDiagnosis(view), ...ofErrors(summary), ...limits]
    : [...limits, ...ofDiagnosis(view)];
  return [...ofStatus(view), ...measured, ...ofWarmup(view)].join(' ');
}
