// Turns a visit that has ended into evidence, if it is worth keeping.
import type { Captured } from '../engines/engine.ts';
import { now } from '../core/clock.ts';
import type { Failure } from '../core/events.ts';
import type { VisitRecord } from '../core/evidence.ts';
import type { VisitAssignment } from '../core/plan.ts';
import type { Build } from './builds.ts';
import { sourceLine } from './evidence.ts';
import type { VisitMeter } from './meter.ts';
import type { WorkerContext } from './context.ts';

export interface EndedVisit {
  assignment: VisitAssignment;
  build: Build;
  meter: VisitMeter;
  outcome: VisitRecord['outcome'];
  /** Why the visit failed; or else the first of its calls that did. */
  failure: Failure | undefined;
  /** The failure's message before it was scrubbed of values. */
  fullMessage: string;
  /** When the visit began, since the epoch. */
  beganAt: number;
  /** The same, from the start of the run. */
  startMs: number;
  durationMs: number;
  /** The time in which it thought, or waited for other people. */
  idleMs: number;
}

/** Whether the visit is to be kept. A failed one then counts as one of the few examples of its cause. */
export function tryReserveEvidence(
  { sendNote: follow, evidence }: WorkerContext,
  build: Build,
  failure: Failure | undefined,
): boolean {
  return (
    build.keepsEvidence && (follow !== undefined || (failure !== undefined && evidence.tryReserve(failure)))
  );
}

function recordOf(ended: EndedVisit, waitedMs: number, showsValues: boolean): VisitRecord {
  const { assignment, meter, outcome, failure } = ended;
  const { values } = meter;
  const scrub = showsValues ? values.scrubSecrets : values.scrubText;
  // The source of a replay is made of what the recorded visits sent.
  const source = failure && (showsValues || !meter.isReplay) && sourceLine(failure.location);
  return {
    id: assignment.id,
    user: assignment.user,
    scenario: meter.tags.scenario ?? '',
    rowIndex: assignment.rowIndex,
    ...(assignment.group && { group: { id: assignment.group.id, seat: assignment.group.seat } }),
    outcome,
    startMs: Math.round(ended.startMs),
    durationMs: Math.round(ended.durationMs),
    waitedMs,
    ...meter.trail.toRecord(ended.beganAt, values, showsValues),
    ...(failure && {
      failure: {
        step: failure.step,
        message: failure.message,
        location: meter.shown(failure.location),
        source: source ? scrub(source) : null,
      },
    }),
  };
}

export function keepEvidence(
  { evidence, sendNote: follow, plan }: WorkerContext,
  ended: EndedVisit,
  isKept: boolean,
  captured?: Captured,
): void {
  const { assignment, failure, outcome } = ended;
  const waitedMs = Math.max(0, Math.round(ended.durationMs - ended.idleMs));
  if (isKept) {
    const stored = recordOf(ended, waitedMs, plan.evidence.values);
    evidence.keep(stored, captured);
    if (!follow) return;
    // `busload try` shows this record, with its values, and does not store it.
    const record = { ...stored, ...recordOf(ended, waitedMs, true) };
    if (record.failure) record.failure.message = ended.meter.values.scrubSecrets(ended.fullMessage);
    follow(assignment.id, { kind: 'end', at: now(), record });
    return;
  }
  const mayBeSlow = !failure && ended.build.keepsEvidence && !assignment.warmup && outcome !== 'interrupted';
  const { scenario = '' } = ended.meter.tags;
  if (mayBeSlow && evidence.isAmongSlowest(scenario, waitedMs))
    evidence.keepSlow(scenario, waitedMs, () => recordOf(ended, waitedMs, plan.evidence.values));
}
