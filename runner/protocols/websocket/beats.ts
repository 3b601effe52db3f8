// Notices messages that come on a timer.

/** Parts of one burst are closer than this. */
const MIN_BEAT_MS = 15;
const MAX_KINDS = 100;

interface Beat {
  at: number;
  gapMs: number;
  streak: number;
}

/** The rhythm of each kind of message in one direction of one connection. */
export class Beats {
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
