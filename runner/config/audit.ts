import { STORED, type AuditSpec } from '../core/audit.ts';
import { parseDuration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
import type { Plan } from '../core/plan.ts';
import type { Settings } from './settings.ts';

export function resolveAudit({
  audit: readers = {},
  stored,
  timeouts = {},
  recordedAt,
}: Settings): AuditSpec | undefined {
  if (!stored && Object.keys(readers).length === 0) return undefined;
  if (stored?.command.trim() === '')
    throw new UsageError(
      '--stored has no command',
      "give one that prints a count, such as 'wc -l < answers.jsonl'",
    );
  if (stored && Object.hasOwn(readers, STORED))
    throw new UsageError(
      `"${STORED}" is the name of the audit that --stored makes`,
      "give the config's audit another name",
    );
  return {
    readers,
    stored,
    timeoutMs: Math.max(1, parseDuration(timeouts.audit ?? '30s', 'timeouts.audit')),
    settleMs: parseDuration(timeouts.settle ?? '10s', 'timeouts.settle'),
    earlierVisitsAt: recordedAt,
  };
}

/** Refuses a threshold that would have nothing to test. `mayBeSteered` if a disruption may come from the dashboard. */
export function checkAnswerThresholds(
  { thresholds, audits = [], countsStored, disruptions = [] }: Plan,
  mayBeSteered: boolean,
): void {
  const known = [...audits, ...(countsStored ? [STORED] : [])];
  for (const {
    metric,
    metricText,
    tags: { name },
  } of thresholds) {
    const isNamed = (one: string): boolean => one === (name ?? one);
    if (metric.startsWith('audit.') && !known.some(isNamed))
      throw new UsageError(
        `threshold "${metricText}": the run has no such audit`,
        known.length > 0 ? `it has ${known.join(', ')}` : 'add --stored, or give the config an "audit"',
      );
    const isOfDisruption = metric === 'recovery' || metric.startsWith('disruption.');
    if (isOfDisruption && !mayBeSteered && !disruptions.some(({ kind }) => isNamed(kind)))
      throw new UsageError(
        `threshold "${metricText}": the run has no such disruption`,
        metric === 'recovery'
          ? "add one, as with --disrupt 'disconnect@1m'; for a metric of your own, write custom{name:recovery}"
          : "add one, as with --disrupt 'disconnect@1m'",
      );
  }
}
