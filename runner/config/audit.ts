import { STORED, type AuditSpec } from '../core/audit.ts';
import { parseDuration } from '../core/duration.ts';
import { UsageError } from '../core/errors.ts';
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
