// Lightpanda reads a response only between a page's scripts, so a request's time may be a script's and not the
// server's. Pings, which the same thread answers, show when that was so.
import { now, sleep } from '../../core/clock.ts';
import type { Interval } from '../../core/meter.ts';
import type { Cdp } from '../pages/cdp-events.ts';

/** A delay matters from this length on, and from this share of the request's time. */
const MATTERS = { ms: 5, share: 0.2 };
/** A response that is read this soon after a ping's answer has waited with it. */
const TOGETHER_MS = 3;
/** An older request is a long poll, or so slow that no script matters. */
const WATCHED_MS = 5000;

export class Stalls {
  /** When each open request began. */
  private readonly open = new Map<string, number>();
  private pings: Interval[] = [];
  /** Ends the wait between two pings. Undefined while none are being sent. */
  private waiting: AbortController | undefined;

  constructor(private readonly cdp: Cdp) {}

  began(requestId: string): void {
    this.open.set(requestId, now());
    if (this.waiting) this.waiting.abort();
    // It fails only when the visit is over.
    else this.keepPinging().catch(() => undefined);
  }

  /** Returns whether the request's answer had to wait for the page. */
  ended(requestId: string): boolean {
    const at = now();
    const began = this.open.get(requestId) ?? at;
    this.open.delete(requestId);
    const limitMs = Math.max(MATTERS.ms, MATTERS.share * (at - began));
    return this.pings.some(
      ({ from, to = at }) => at - to < TOGETHER_MS && to - Math.max(from, began) > limitMs,
    );
  }

  private youngestMs(): number {
    return now() - Math.max(...this.open.values());
  }

  private async keepPinging(): Promise<void> {
    while (this.youngestMs() < WATCHED_MS) {
      const ping: Interval = { from: now() };
      this.pings = [...this.pings.slice(-1), ping];
      this.waiting = new AbortController();
      await this.cdp.send('Runtime.getIsolateId');
      ping.to = now();
      if (this.open.size === 0) break;
      await sleep(Math.max(MATTERS.ms, MATTERS.share * this.youngestMs()), this.waiting.signal);
    }
    this.waiting = undefined;
  }
}
