// Notices the messages that nobody asked for: a page's polls, and a server's pushes.
import type { Meter } from '../../core/meter.ts';
import { lastPartOf, PROMPT_MS, type Arrival, type Request } from './pairing.ts';

/** Parts of one burst are closer than this. */
const MIN_BEAT_MS = 15;
const MAX_KINDS = 100;
const TICKER_BEATS = 4;

interface Beat {
  at: number;
  gapMs: number;
  streak: number;
}

/** The rhythm of each kind of message in one direction of one connection. */
class Beats {
  private readonly latest = new Map<string, Beat>();

  /** When the last message of the kind came. */
  lastAt(kind: string): number | undefined {
    return this.latest.get(kind)?.at;
  }

  /** Returns how many gaps in a row have been like the one before. A gap that does not `count` only keeps the streak. */
  add(kind: string, at: number, counts = true): number {
    const before = this.latest.get(kind);
    const gapMs = at - (before?.at ?? NaN);
    const isAlike = gapMs >= MIN_BEAT_MS && Math.abs(gapMs - (before?.gapMs ?? NaN)) < 10 + 0.2 * gapMs;
    const streak = before && isAlike ? before.streak + Number(counts) : 0;
    if (before || this.latest.size < MAX_KINDS) this.latest.set(kind, { at, gapMs, streak });
    return streak;
  }
}

/** The messages that a page sends by itself. No step waits for those. */
export class Polls {
  private readonly beats = new Beats();
  private readonly starts = new Map<string, number>();

  /** Returns when the message's series began, if no input has set it off. */
  add(kind: string, at: number, inputs: Pick<Meter, 'inputBetween'>): number | undefined {
    const before = this.beats.lastAt(kind);
    const isOnBeat = this.beats.add(kind, at) > 0 && this.starts.has(kind);
    if (before === undefined) return undefined;
    if (!isOnBeat && inputs.inputBetween(before, at) !== undefined) this.starts.delete(kind);
    else if (!this.starts.has(kind)) this.starts.set(kind, before);
    return this.starts.get(kind);
  }
}

/** What a received message is taken for: a reply, one more part of one, or neither. */
export type Claim = 'reply' | 'part' | undefined;

export class Pushes {
  private readonly beats = new Beats();

  /** Tells the habit of a message's kind whether it came unasked, or on a beat. */
  learn(kind: string, arrival: Arrival, claim: Claim, lastSent: Request | undefined): void {
    const { at, step } = arrival;
    const { habit } = lastPartOf(arrival);
    const sentAt = lastSent?.at ?? -Infinity;
    const before = this.beats.lastAt(kind);
    const isAgain = before !== undefined && before > sentAt;
    const isOwnPart = claim === 'part' && step !== undefined && step === lastSent?.step;
    // A busy server's replies come on a beat too, so a reply is never taken for a tick.
    const beats = this.beats.add(kind, at, isAgain && claim !== 'reply' && !isOwnPart);
    habit.isTicker ||= beats >= TICKER_BEATS;
    if (claim !== undefined) return;
    // Just after a message, it may be the true reply, whose place a push that is not yet known has taken.
    const mayBeReply = before === undefined || lastSent?.habit.isAnsweredBy(habit) === true;
    if (isAgain || !mayBeReply || at - sentAt > PROMPT_MS) habit.unasked++;
  }
}
