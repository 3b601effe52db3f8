// Makes a run's summary, and decides its status.
import { diagnose } from '../analysis/diagnosis/diagnose.ts';
import { generatorSummary } from '../analysis/saturation.ts';
import type { Fold } from '../metrics/fold.ts';
import { measurements } from '../metrics/measurements.ts';

import type { Threshold } from '../core/plan.ts';
import type {
  FailedCalls,
  GeneratorSummary,
  Measurements,
  Status,
  Summary,
  ThresholdResult,
} from '../core/summary.ts';
import { formatValue, plural } from '../core/format.ts';
import { foldRepeated } from '../core/repeated.ts';
import type { FailureReason, Reasons } from '../core/view.ts';
import { recoveriesOf } from '../analysis/recovery.ts';
import { answerWarnings, auditFailures } from './answers.ts';
import { failedCalls, limitsVisits, reasonsFor } from './calls.ts';
import { missFailures, multiplayerWarnings } from './multiplayer.ts';
import { evaluate } from './evaluate.ts';
import { isPending } from './pending.ts';
import { whyInvalid } from '../analysis/validity.ts';

function saturationReason({ saturatedSeconds, capacity }: GeneratorSummary): string {
  const advice =
    capacity === null
      ? 'Send fewer users, or use a larger machine'
      : `This machine can carry about ${plural(capacity, 'user')} of this journey`;
  return `The generator was saturated for ${saturatedSeconds} s, so the times are partly its own. ${advice}; --allow-saturation accepts the run as it is.`;
}

/** The comparison's reasons, if it gives the run this status. A run that was cut short has its status from that. */
function fromComparison({ comparison, aborted, end }: Fold, status: Status): string[] {
  return comparison?.status === status && !aborted && !end?.interruptedBy ? comparison.reasons : [];
}

/** Visits that failed or were dropped in scenarios for which no threshold sets a limit on that. */
function unallowed(thresholds: Threshold[], measured: Measurements, what: 'failed' | 'dropped'): number {
  return Object.entries(measured.scenarios)
    .filter(([scenario]) => !limitsVisits(thresholds, what, scenario))
    .reduce((sum, [, { visits }]) => sum + visits[what], 0);
}

function whyMissed(
  fold: Fold,
  measured: Measurements,
  { metric, test, value, ok, withheld }: ThresholdResult,
  threshold: Threshold | undefined,
): string | undefined {
  if (ok || withheld) return undefined;
  if (value !== null) return `Threshold ${metric}: ${test} failed, at ${formatValue(value)}.`;
  // An audit that could not be made has given its own reason, and no verdict.
  if (threshold?.metric.startsWith('audit.') && fold.shortfalls.size > 0) return undefined;
  if (threshold?.metric === 'recovery' && fold.disruptions.all.length > 0)
    return `Threshold ${metric}: ${test} failed, since responses were not seen to recover.`;
  const steps = threshold?.metric.startsWith('step') ? Object.keys(measured.steps).slice(0, 12) : [];
  const known = steps.length > 0 ? ` The steps were: ${steps.join(', ')}.` : '';
  return `Threshold ${metric}: ${test} had no data.${known}`;
}

function whyFailed(
  fold: Fold,
  measured: Measurements,
  results: ThresholdResult[],
  calls: FailedCalls[],
): FailureReason[] {
  const { thresholds } = fold.run.plan;
  const of = (kind: FailureReason['kind'], texts: (string | false | undefined)[]): FailureReason[] =>
    texts.flatMap((text) => (text ? { kind, text } : []));
  const failed = unallowed(thresholds, measured, 'failed');
  const dropped = unallowed(thresholds, measured, 'dropped');
  const strays = fold.unhandledErrors;
  return [
    ...results.flatMap((result, index) =>
      of(result.value === null ? 'other' : 'threshold', [
        whyMissed(fold, measured, result, thresholds[index]),
      ]),
    ),
    ...of('visits', [failed > 0 && `${plural(failed, 'visit')} failed.`]),
    ...of('answers', auditFailures(fold, measured)),
    ...of('deliveries', missFailures(fold, measured)),
    ...of('calls', reasonsFor(calls)),
    ...of('visits', [
      dropped > 0 && `${plural(dropped, 'arrival')} could not start, and counted as dropped.`,
    ]),
    ...of('other', [
      strays > 0 && `${plural(strays, 'error')} came from code that no visit awaited.`,
      ...fold.otherFailures,
      fold.aborted,
    ]),
  ];
}

function whyUndecided(fold: Fold, results: ThresholdResult[]): string[] {
  const withheld = results.flatMap(({ metric, test, withheld }) =>
    withheld
      ? `Threshold ${metric}: ${test} cannot be judged, since pages waited for the generator's cores. Send fewer browsers at once; --allow-saturation accepts the times as they are.`
      : [],
  );
  return [...fold.shortfalls, ...withheld];
}

export function reasonsOf(fold: Fold, summary: Summary): Reasons {
  const { thresholds, allowSaturation, comparison } = fold.run.plan;
  const isUnfit = !fold.end && comparison?.allowMismatch === false && fold.isSteered;
  const results = summary.thresholds.map((result, index) =>
    !fold.end && isPending(result, thresholds[index]!) ? { ...result, ok: true } : result,
  );
  return {
    failures: whyFailed(fold, summary, results, summary.failedCalls ?? []),
    doubts: [
      ...(fold.end ? whyInvalid(fold, summary) : foldRepeated(fold.losses)),
      ...whyUndecided(fold, summary.thresholds),
      ...(isUnfit ? ['It was steered from the dashboard, so its comparison will be refused.'] : []),
    ],
    isSpoiled: fold.losses.size > 0 || (summary.generator.saturated && !allowSaturation),
  };
}

/** The summary of a run as it stands. Its status is final once the fold has the run's end. */
export function summarize(fold: Fold): Summary {
  const measured = { ...measurements(fold), generator: generatorSummary(fold) };
  const thresholds = fold.run.plan.thresholds.map((threshold) => evaluate(fold, threshold));
  const interruptedBy = fold.end?.interruptedBy;
  const isSaturated = measured.generator.saturated && !fold.run.plan.allowSaturation;
  const saturation = isSaturated ? [saturationReason(measured.generator)] : [];
  const calls = failedCalls(fold);
  const failures = [
    ...whyFailed(fold, measured, thresholds, calls).map(({ text }) => text),
    ...fromComparison(fold, 'failed'),
  ];
  const undecided = whyUndecided(fold, thresholds);
  const disruptions = recoveriesOf(fold).map(({ summary }) => summary);
  // What is certain is told before what a comparison left open.
  const cases: [Status, string[]][] = [
    ['interrupted', interruptedBy ? [`Stopped by ${interruptedBy}; these are the results so far.`] : []],
    ['invalid', [...whyInvalid(fold, measured), ...saturation]],
    ['failed', failures],
    // What did fail has failed, however little else was tested.
    [failures.length > 0 ? 'failed' : 'invalid', undecided],
    ['invalid', fromComparison(fold, 'invalid')],
  ];
  const applies = (status: Status): boolean =>
    cases.some(([one, { length }]) => one === status && length > 0);
  return {
    format: 1,
    status: (['interrupted', 'invalid', 'failed'] as const).find(applies) ?? 'passed',
    reasons: cases.flatMap(([, reasons]) => reasons),
    seed: fold.run.seed,
    startedAt: fold.run.startedAt,
    duration: fold.elapsedMs,
    ...measured,
    warnings: [
      ...measured.warnings,
      ...(fold.end ? [...answerWarnings(fold, disruptions), ...multiplayerWarnings(fold, measured)] : []),
    ],
    thresholds,
    ...(fold.auditFaults.length > 0 && { auditFaults: fold.auditFaults }),
    ...(disruptions.length > 0 && { disruptions }),
    ...(calls.length > 0 && { failedCalls: calls }),
    diagnosis: diagnose(fold, measured, calls),
    ...(fold.comparison && { comparison: fold.comparison }),
  };
}
