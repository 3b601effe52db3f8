// Turns a visit that has ended into evidence, if it is worth keeping.
import type { Captured } from '../engines/engine.ts';
import { now } from '../journey/clock.ts';
import type { Failure } from '../model/events.ts';
import type { VisitRecord } from '../model/evidence.ts';
import type { Ticket } from '../model/plan.ts';
import { sourceLine } from './evidence.ts';
import type { VisitMeter } from './meter.ts';
import type { Workplace } from './workplace.ts';

export interface Ended {
  ticket: Ticket;
  meter: VisitMeter;
  outcome: VisitRecord['outcome'];
  failure: Failure | undefined;
  /** Since the epoch, and from the start of the run. */
  beganAt: number;
  startMs: number;
  durationMs: number;
  thoughtMs: number;
}

/** Takes one of the places for examples of the failure, if there is one left. */
export function isEvidence(
  { follow, evidence }: Workplace,
  ticket: Ticket,
  failure: Failure | undefined,
): boolean {
  return !ticket.old && (follow !== undefined || (failure !== undefined && evidence.admits(failure)));
}

function recordOf(ended: Ended, waitedMs: number): VisitRecord {
  const { ticket, meter, outcome, failure } = ended;
  const source = failure && sourceLine(failure.location);
  return {
    id: ticket.id,
    user: ticket.user,
    scenario: meter.tags.scenario ?? '',
    rowIndex: ticket.rowIndex,
    outcome,
    startMs: Math.round(ended.startMs),
    durationMs: Math.round(ended.durationMs),
    waitedMs,
    ...meter.trail.tell(ended.beganAt, meter.scrub),
    ...(failure && {
      failure: {
        step: failure.step,
        message: failure.message,
        location: meter.shown(failure.location),
        source: source ? meter.scrub(source) : null,
      },
    }),
  };
}

export function testify(
  { evidence, follow }: Workplace,
  ended: Ended,
  isKept: boolean,
  captured?: Captured,
): void {
  const { ticket, failure, outcome } = ended;
  const waitedMs = Math.max(0, Math.round(ended.durationMs - ended.thoughtMs));
  if (isKept) {
    const record = recordOf(ended, waitedMs);
    evidence.keep(record, captured);
    return follow?.(ticket.id, { kind: 'end', at: now(), record });
  }
  const mayBeSlow = !failure && !ticket.old && !ticket.warmup && outcome !== 'interrupted';
  const { scenario = '' } = ended.meter.tags;
  if (mayBeSlow && evidence.isAmongSlowest(scenario, waitedMs))
    evidence.keepSlow(scenario, waitedMs, () => recordOf(ended, waitedMs));
}
