import { now, valueWithin } from '../../core/clock.ts';

/** Playwright's client makes a `TimeoutError` of an error with this name, and prints its log. */
export class TimedOut extends Error {
  override readonly name = 'TimeoutError';
  log: string[] = [];
}

/** The timeout of one call of Playwright's API. */
export class Deadline {
  private readonly at: number;

  /** A timeout of 0 means none. */
  constructor(private readonly timeoutMs: number) {
    this.at = timeoutMs > 0 ? now() + timeoutMs : Infinity;
  }

  get remainingMs(): number {
    return this.at - now();
  }

  error(): TimedOut {
    return new TimedOut(`Timeout ${this.timeoutMs}ms exceeded.`);
  }

  /** `graceMs` is for work that ends by the deadline by itself. */
  async race<Value>(work: Promise<Value>, graceMs = 0): Promise<Value> {
    if (this.at === Infinity) return work;
    const done = await valueWithin(
      Math.max(0, this.remainingMs) + graceMs,
      work.then((value) => ({ value })),
    );
    if (!done) throw this.error();
    return done.value;
  }
}
