// A binary reply may be many messages, with the server's work between them. Nothing in them says which is the last.
import type { ReceivedHabit } from './habits.ts';
import { lastPartOf, type Arrival, type Pair } from './pairing.ts';

/** Binary messages this close together are the parts of one reply. */
export const PARTS_MS = 250;
/** The same for a reply outside any step, whose last part is not known yet. */
const UNKNOWN_PARTS_MS = 1000;
const MAX_KINDS = 50;

/** Whether earlier replies have gone on after a part like this one's last. */
export function isUnfinished(reply: Arrival): boolean {
  return reply.isOpaque && lastPartOf(reply).habit.isMiddlePart;
}

/**
 * Whether a binary message at that time, in that step, would be one more part of the reply. `isOvertaken` if a later
 * message of the client's may be waiting for it.
 */
export function mayGoOn(
  { request, reply }: Pick<Pair, 'request' | 'reply'>,
  isOvertaken: boolean,
  { at, step }: Pick<Arrival, 'at' | 'step'>,
): boolean {
  const last = lastPartOf(reply);
  if (!reply.isOpaque || last.habit.isPush) return false;
  if (last.habit.isMiddlePart) return true;
  if (isOvertaken) return false;
  if (at - last.at <= PARTS_MS) return true;
  if (request.step !== undefined) return request.step === step;
  return last.habit.last === 0 && at - last.at <= UNKNOWN_PARTS_MS;
}

export function addPart({ parts }: Arrival, habit: ReceivedHabit, at: number): void {
  const [oldest] = parts.keys();
  // Deleting it first moves the kind to the end.
  parts.delete(habit);
  parts.set(habit, at);
  if (oldest && parts.size > MAX_KINDS) parts.delete(oldest);
}

/** Tells the habits of a whole reply's parts which of them was its last. */
export function learnParts(reply: Arrival): void {
  if (!reply.isOpaque) return;
  const last = lastPartOf(reply).habit;
  for (const part of reply.parts.keys()) {
    if (part === last) part.last++;
    else part.followed++;
  }
}
