import { MAX_TIMER_MS } from '../core/clock.ts';

/** Timers on a run's clock. None fires early, however far off it is. */
export class RunTimers {
  private readonly timers = new Set<NodeJS.Timeout>();

  constructor(private readonly elapsedMs: () => number) {}

  runAt(atMs: number, work: () => void): void {
    const delayMs = Math.min(MAX_TIMER_MS, Math.ceil(atMs - this.elapsedMs()));
    const timer = setTimeout(() => {
      this.timers.delete(timer);
      if (this.elapsedMs() < atMs) this.runAt(atMs, work);
      else work();
    }, delayMs);
    this.timers.add(timer);
  }

  clear(): void {
    for (const timer of this.timers) clearTimeout(timer);
  }
}
