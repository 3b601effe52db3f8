// How much a busy machine slows the generator's pages down.
import { cpus } from 'node:os';
import { now } from '../core/clock.ts';
import { covered } from '../core/intervals.ts';
import type { Interval, PageWork } from '../core/meter.ts';
import { readText } from '../probes/hosts/processes.ts';

const SAMPLE_MS = 20;
const KEPT_SAMPLES = 30_000;
/** Threads for each core that a single page keeps ready to run. That much of a queue is not the crowd's doing. */
const CALM_QUEUE = 1.5;

/** A page is taken to work for this long after each sign of life, and before the end of what is timed. */
const WAKE_MS = 80;
const KEPT_SPANS = 500;

/** When one visit's pages were at work. A page that waits for a timer or a server loses nothing to a busy machine. */
export class BusySpans {
  private spans: Required<Interval>[] = [];

  add(from: number, to = from + WAKE_MS): void {
    const last = this.spans.at(-1);
    if (last && from >= last.from && from <= last.to) last.to = Math.max(last.to, to);
    else if (this.spans.push({ from, to }) > 2 * KEPT_SPANS) this.spans = this.spans.slice(-KEPT_SPANS);
  }

  /** The work, less the time in which the pages showed no sign of life. */
  withoutIdling(work: PageWork): PageWork {
    const { from, to, ms, mayIdle } = work;
    if (!mayIdle) return work;
    const spans = [...this.spans.filter((span) => span.to > from), { from: to - WAKE_MS, to }];
    return { from, to, ms: Math.min(ms, covered(spans, from, to)) };
  }
}

/** Samples the queue for the machine's cores. Only Linux reports its length. */
export class CpuContention {
  private readonly cores = cpus().length;
  /** `speed` is the share of its calm speed at which a page works. */
  private samples: { at: number; speed: number }[] = [];
  private timer: NodeJS.Timeout | undefined;

  start(): void {
    this.timer = setInterval(() => this.sample(), SAMPLE_MS);
  }

  stop(): void {
    clearInterval(this.timer);
  }

  /** An estimate of how much of the work was waiting for a core. */
  delayOf(work: PageWork[]): number {
    return work.reduce(
      (sum, { from, to, ms }) => sum + (ms > 0 ? ms * (1 - this.speedBetween(from, to)) : 0),
      0,
    );
  }

  private sample(): void {
    // The count of runnable threads includes this one.
    const others = Number(/ (\d+)\//.exec(readText('/proc/loadavg') ?? '')?.[1] ?? 1) - 1;
    const speed = Math.min(1, (CALM_QUEUE * this.cores) / Math.max(1, others));
    if (this.samples.push({ at: now(), speed }) > 2 * KEPT_SAMPLES)
      this.samples = this.samples.slice(-KEPT_SAMPLES);
  }

  private speedBetween(from: number, to: number): number {
    const first = this.samples.findLastIndex(({ at }) => at < from);
    const samples = this.samples.slice(
      Math.max(0, first),
      this.samples.findLastIndex(({ at }) => at <= to) + 1,
    );
    return samples.length === 0 ? 1 : samples.reduce((sum, { speed }) => sum + speed, 0) / samples.length;
  }
}
