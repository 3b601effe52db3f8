import type { FromWorker } from '../core/messages.ts';

/** From this many visits at once, a trip to the desk for each would be an eighth of what a short one costs. */
const BATCH_FROM_VISITS = 100;
const PAUSE = { share: 0.02, mostMs: 20 };
/** For the answer to come back. */
const ROUND_TRIP_MS = 3;

/**
 * How long a user may rest between two visits, so that its claim can travel with others. It rests the whole time even
 * if its assignment comes sooner: users who set off together would queue at the app, and be timed as its slowness.
 */
export function batchingPauseMs(lastVisitMs: number, visits: number): number {
  const ms = Math.min(PAUSE.mostMs, PAUSE.share * lastVisitMs);
  return visits >= BATCH_FROM_VISITS && ms > ROUND_TRIP_MS ? ms : 0;
}

/** A worker's claims and releases, in order. They go together when the first of them must. */
export class ClaimBatcher {
  private waiting: FromWorker[] = [];
  private timer: NodeJS.Timeout | undefined;
  private flushAtMs = Infinity;

  constructor(
    private readonly send: (message: FromWorker) => void,
    private readonly elapsedMs: () => number,
  ) {}

  /** `byMs` is when its answer is wanted. */
  add(message: FromWorker, byMs: number): void {
    this.waiting.push(message);
    const waitMs = Math.floor(byMs - ROUND_TRIP_MS - this.elapsedMs());
    if (waitMs < 1) return this.flush();
    if (byMs - ROUND_TRIP_MS >= this.flushAtMs) return;
    this.flushAtMs = byMs - ROUND_TRIP_MS;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.flush, waitMs);
  }

  readonly flush = (): void => {
    const { waiting } = this;
    clearTimeout(this.timer);
    this.waiting = [];
    this.flushAtMs = Infinity;
    for (const message of waiting) this.send(message);
  };
}
