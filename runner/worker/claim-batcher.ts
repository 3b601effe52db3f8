import type { FromWorker } from '../core/messages.ts';

/** From this many visits at once, a trip to the desk for each would be an eighth of what a short one costs. */
const CROWD = 100;
const REST = { share: 0.02, mostMs: 20 };
/** For the answer to come back. */
const TRIP_MS = 3;

/**
 * How long a user may rest between two visits, so that its claim can travel with others. It rests the whole time even
 * if its assignment comes sooner: users who set off together would queue at the app, and be timed as its slowness.
 */
export function restMs(lastVisitMs: number, visits: number): number {
  const ms = Math.min(REST.mostMs, REST.share * lastVisitMs);
  return visits >= CROWD && ms > TRIP_MS ? ms : 0;
}

/** A worker's claims and releases, in order. They go together when the first of them must. */
export class ClaimBatcher {
  private waiting: FromWorker[] = [];
  private timer: NodeJS.Timeout | undefined;
  private leavesMs = Infinity;

  constructor(
    private readonly send: (message: FromWorker) => void,
    private readonly elapsedMs: () => number,
  ) {}

  /** `byMs` is when its answer is wanted. */
  add(message: FromWorker, byMs: number): void {
    this.waiting.push(message);
    const waitMs = Math.floor(byMs - TRIP_MS - this.elapsedMs());
    if (waitMs < 1) return this.flush();
    if (byMs - TRIP_MS >= this.leavesMs) return;
    this.leavesMs = byMs - TRIP_MS;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.flush, waitMs);
  }

  readonly flush = (): void => {
    const { waiting } = this;
    clearTimeout(this.timer);
    [this.waiting, this.leavesMs] = [[], Infinity];
    for (const message of waiting) this.send(message);
  };
}
