// What audits and disruptions add to a run's verdict.
import { recoveriesOf } from '../analysis/recovery.ts';
import { STORED, type AuditFault } from '../core/audit.ts';
import { titleOfDisruption, type DisruptionSummary } from '../core/disruptions.ts';
import { formatCount, listFirst, plural } from '../core/format.ts';
import type { Threshold } from '../core/plan.ts';
import type { Measurements } from '../core/summary.ts';
import type { Fold } from '../metrics/fold.ts';

const FAULTS = ['lost', 'duplicated'] as const;

export function limitsAudit(
  thresholds: Pick<Threshold, 'metric' | 'tags'>[],
  fault: AuditFault['fault'],
  name: string,
): boolean {
  return thresholds.some(({ metric, tags }) => metric === `audit.${fault}` && (tags.name ?? name) === name);
}

/** A sentence for each kind of fault in each audit, unless a threshold sets a limit on it. */
export function auditFailures({ run: { plan }, auditFaults }: Fold, { audit = {} }: Measurements): string[] {
  return Object.entries(audit).flatMap(([name, counts]) =>
    FAULTS.flatMap((fault) => {
      const count = counts[fault];
      if (count === 0 || limitsAudit(plan.thresholds, fault, name)) return [];
      if (name === STORED && plan.countsStored)
        return fault === 'lost'
          ? `${formatCount(count)} of the ${plural(counts.saved, 'visit')} that passed ${count === 1 ? 'was' : 'were'} lost: the app's stored count did not rise for ${count === 1 ? 'it' : 'them'}.`
          : `${plural(count, 'visit')} ${count === 1 ? 'was' : 'were'} duplicated: the app's stored count rose by more than the visits that were made.`;
      const own = auditFaults.filter((one) => one.audit === name && one.fault === fault);
      const visits = [...new Set(own.map(({ visit }) => String(visit)))];
      const where = `${visits.length === 1 ? 'visit' : 'visits'} ${listFirst(visits)}`;
      return `The audit "${name}" found ${plural(count, `${fault} answer`)} among ${formatCount(counts.saved)} saved, in ${where}`.replace(
        /[^…]$/,
        '$&.',
      );
    }),
  );
}

/** The planned disruptions that tested nothing. */
export function missedDisruptions(fold: Fold): string[] {
  const recoveries = recoveriesOf(fold);
  return (fold.run.plan.disruptions ?? []).flatMap(({ kind, atMs }, index) => {
    const made = recoveries.find(({ disruption }) => disruption.index === index);
    if (made && (made.summary.users > 0 || kind === 'command')) return [];
    const title = titleOfDisruption({ kind, second: Math.floor(atMs / 1000) });
    return made
      ? `The ${title} hit no user. Move it to a time when users are in a visit, or raise its share.`
      : `The run had ended before the ${title}. Make it earlier, or the load longer.`;
  });
}

export function answerWarnings(
  { run: { plan }, totals, warmup }: Fold,
  disruptions: DisruptionSummary[],
): string[] {
  const unchecked = new Set([totals, warmup].flatMap((part) => part.values('name', 'audit.unchecked')));
  const brokenWrites = plan.audits ? 0 : totals.count('disruption.writes');
  return [
    ...[...unchecked].map(
      (name) => `Nothing checked the answers saved as "${name}". Give the config an "audit" of that name.`,
    ),
    ...(brokenWrites > 0
      ? [
          `Disruptions broke ${plural(brokenWrites, 'write')}, and the run has no audit to say whether the app has them. Add --stored, or an "audit".`,
        ]
      : []),
    ...disruptions.flatMap((one) => [
      ...(one.recoveredMs === null
        ? [`Responses were not seen to recover from the ${titleOfDisruption(one)}.`]
        : []),
      ...(one.notReconnected > 0
        ? [
            `After the ${titleOfDisruption(one)}, ${plural(one.notReconnected, 'visit')} ended without having reconnected.`,
          ]
        : []),
    ]),
  ];
}
