// When a delivery was sent and when it came, from what the journey did inside `send` and `receive`.
import type { Activity } from '../core/response.ts';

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

function onNodeClock(beganAt: number, endedAt: number): Arrival {
  return { at: endedAt, unsureUntil: endedAt - beganAt > WAITED_MS ? undefined : endedAt };
}

function arrivalOf({ awaited, began, ended = began }: Activity): Arrival {
  if (!awaited) return onNodeClock(began.at, ended.at);
  const { at, exact, wasSeenComing, quietMs = 0 } = awaited;
  if (at === null) return { at: began.at, unsureUntil: began.at };
  const isSure = wasSeenComing || at - began.at > WAITED_MS || quietMs === Infinity;
  return { at, unsureUntil: isSure ? undefined : at - (exact ? quietMs : 0) };
}

/**
 * The last of the states that were awaited. What is only read afterwards, such as the key, does not count. `hasAsked`
 * if the visit made a call meanwhile.
 */
export function arrivedAt(
  activities: Activity[],
  beganAt: number,
  endedAt: number,
  hasAsked: boolean,
): Arrival {
  const done = activities.filter(({ failed, ended }) => ended && !failed);
  const waits = done.filter(({ kind, isOwnWork }) => kind === 'wait' && !isOwnWork);
  const reads = done.filter(({ kind, awaited }) => kind === 'read' && awaited);
  const all = (waits.length > 0 ? waits : reads).map(arrivalOf);
  // A journey that asks the server, or looks again and again, has it when it has its last answer.
  const hasPolled = waits.length === 0 && done.some(({ kind }) => kind === 'pause' || kind === 'wait');
  if (hasPolled || (all.length === 0 && hasAsked)) return { at: endedAt, unsureUntil: undefined };
  if (all.length === 0) return onNodeClock(beganAt, endedAt);
  const sure = all.filter(({ unsureUntil }) => unsureUntil === undefined);
  const latest = (sure.length > 0 ? sure : all).reduce((a, b) => (b.at > a.at ? b : a));
  if (sure.length > 0) return latest;
  return { at: latest.at, unsureUntil: Math.max(...all.map(({ unsureUntil = 0 }) => unsureUntil)) };
}
