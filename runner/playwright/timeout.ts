import { clearTimeout, setTimeout } from 'node:timers';

/** A timeout that can be changed while it runs, and that think time does not use up. */
export class PausableTimeout {
  /** Rejects when time is up. */
  readonly expiry: Promise<never>;
  hasExpired = false;
  private reject!: (error: unknown) => void;
  private timer: NodeJS.Timeout | undefined;
  private spentMs = 0;
  private since = performance.now();
  private pauses = 0;

  /** A limit of 0 is none. */
  constructor(
    private readonly what: string,
    private ms: number,
  ) {
    this.expiry = new Promise((_, reject) => (this.reject = reject));
    this.expiry.catch(() => undefined);
    this.arm();
  }

  get limitMs(): number {
    return this.ms;
  }

  set limitMs(ms: number) {
    this.ms = ms;
    this.arm();
  }

  /** Stops the clock until the returned function is called. */
  pause(): () => void {
    if (this.pauses++ === 0) this.spentMs += performance.now() - this.since;
    this.arm();
    return () => {
      if (--this.pauses === 0) this.since = performance.now();
      this.arm();
    };
  }

  /** Runs `work`, rejects if the time is up first, and then stops the clock for good. */
  async run<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    try {
      return await Promise.race([work(), this.expiry]);
    } finally {
      this.pause();
    }
  }

  expire(error: unknown): void {
    this.hasExpired = true;
    this.reject(error);
  }

  private arm(): void {
    clearTimeout(this.timer);
    if (this.pauses > 0 || !(this.ms > 0)) return;
    const leftMs = this.ms - this.spentMs - (performance.now() - this.since);
    this.timer = setTimeout(
      () => this.expire(new Error(`${this.what} timeout of ${this.ms}ms exceeded`)),
      Math.max(0, Math.min(leftMs, 2 ** 31 - 1)),
    );
  }
}
