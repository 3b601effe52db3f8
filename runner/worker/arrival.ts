// When a delivery was sent and when it came, from what the journey did inside `send` and `receive`.
import type { Activity, Stamp } from '../core/response.ts';

/** A function that returns sooner than this found what it wanted already there. */
const WAITED_MS = 25;

export interface Arrival {
  at: number;
  /** Set if the visit did not see it come: it may also have come at any time up to this. */
  unsureUntil: number | undefined;
}

/** The last input or navigation. A protocol user has none, and sends at once, or after its last pause. */
export function sentAt(activities: Activity[], beganAt: number): number {
  const inputs = activities.flatMap(({ actedAt }) => actedAt ?? []);
  if (inputs.length > 0) return Math.max(...inputs);
  // Something that the journey does by a script of its own in the page has no input either.
  return Math.max(beganAt, ...activities.map(({ kind, ended }) => (kind === 'pause' && ended?.at) || 0));
}

function byDriver(beganAt: number, endedAt: number): Arrival {
  return { at: endedAt, unsureUntil: endedAt - beganAt > WAITED_MS ? undefined : endedAt };
}

function arrivalOf({ awaited, began, ended = began }: Activity): Arrival {
  if (!awaited) return byDriver(began.at, ended.at);
  const { at, exact, wasSeenComing, quietMs = 0 } = awaited;
  if (at === null) return { at: began.at, unsureUntil: began.at };
  return { at, unsureUntil: wasSeenComing ? undefined : at - (exact ? quietMs : 0) };
}

/** The last of the states that were awaited. What is only read afterwards, such as the key, does not count. */
export function arrivedAt(activities: Activity[], began: Stamp, ended: Stamp): Arrival {
  const done = activities.filter(({ failed, ended }) => ended && !failed);
  const waits = done.filter(({ kind, isOwnWork }) => kind === 'wait' && !isOwnWork);
  const reads = done.filter(({ kind, awaited }) => kind === 'read' && awaited);
  const all = (waits.length > 0 ? waits : reads).map(arrivalOf);
  // A journey that asks again and again, by requests or by reads that wait for nothing, has only Node's clock.
  const hasPolled = waits.length === 0 && done.some(({ kind }) => kind === 'pause' || kind === 'wait');
  if (all.length === 0 || hasPolled)
    return {
      at: ended.at,
      unsureUntil: ended.turn === began.turn && ended.at - began.at < 1 ? ended.at : undefined,
    };
  const seen = all.filter(({ unsureUntil }) => unsureUntil === undefined);
  const latest = (seen.length > 0 ? seen : all).reduce((a, b) => (b.at > a.at ? b : a));
  if (seen.length > 0) return latest;
  return { at: latest.at, unsureUntil: Math.max(...all.map(({ unsureUntil = 0 }) => unsureUntil)) };
}
