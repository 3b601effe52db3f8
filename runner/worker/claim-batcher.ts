// A worker claims each visit from the coordinator, and releases it afterwards. With many users these go in batches.
import type { FromWorker } from '../core/messages.ts';

/** From this many visits at once, a message to the coordinator for each would be an eighth of a short visit's CPU. */
const BATCH_FROM_VISITS = 100;
/** A user's pause is this share of its last visit's length, up to `mostMs`. */
const PAUSE = { share: 0.02, mostMs: 20 };
/** Time allowed for a round trip to the coordinator. */
const ROUND_TRIP_MS = 3;

/**
 * How long a user pauses between two visits, so that its claim can be sent with others. It pauses the whole time even
 * if its assignment comes sooner: users who set off together would queue at the app, and be timed as its slowness.
 */
export function batchingPauseMs(lastVisitMs: number, visits: number): number {
  const ms = Math.min(PAUSE.mostMs, PAUSE.share * lastVisitMs);
  return visits >= BATCH_FROM_VISITS && ms > ROUND_TRIP_MS ? ms : 0;
}

/** Queues claims and releases in order, and sends them all when the most urgent is due. */
export class ClaimBatcher {
  private waiting: FromWorker[] = [];
  private timer: NodeJS.Timeout | undefined;
  private flushAtMs = Infinity;

  constructor(
    private readonly send: (message: FromWorker) => void,
    private readonly elapsedMs: () => number,
  ) {}

  /** `byMs` is when the message's answer is needed. */
  add(message: FromWorker, byMs: number): void {
    this.waiting.push(message);
    const waitMs = Math.floor(byMs - ROUND_TRIP_MS - this.elapsedMs());
    if (waitMs < 1) {
      this.flush();
      return;
    }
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
