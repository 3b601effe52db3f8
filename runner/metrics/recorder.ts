import type { Batch, Failure, Gauge, Series } from '../model/events.ts';
import { Histogram } from './histogram.ts';
import { entry, keyOf } from './series.ts';

class Second {
  readonly counts = new Map<string, [Series, number]>();
  readonly timings = new Map<string, [Series, Histogram]>();
  readonly gauges = new Map<Gauge, Map<number, number>>();
  readonly failures = new Map<string, Failure>();
}

export function causeOf({ scenario, step, message, location, warmup }: Failure): string {
  return JSON.stringify([scenario, step, message, location, warmup]);
}

/** Gathers one source's measurements into a batch a second. */
export class Recorder {
  private seconds = new Map<number, Second>();

  constructor(
    private readonly source: number,
    private readonly elapsedMs: () => number,
    private readonly old?: true,
  ) {}

  count(series: Series, amount = 1): void {
    entry(this.current().counts, keyOf(series), (): [Series, number] => [series, 0])[1] += amount;
  }

  time(series: Series, ms: number, atMs?: number): void {
    entry(this.current(atMs).timings, keyOf(series), (): [Series, Histogram] => [
      series,
      new Histogram(),
    ])[1].record(Math.max(0, ms));
  }

  gauge(gauge: Gauge, change: number): void {
    const nowMs = Math.max(0, Math.floor(this.elapsedMs()));
    const changes = entry(this.current(nowMs).gauges, gauge, () => new Map());
    changes.set(nowMs % 1000, (changes.get(nowMs % 1000) ?? 0) + change);
  }

  fail(failure: Failure): void {
    entry(this.current().failures, causeOf(failure), () => ({ ...failure, count: 0 })).count += failure.count;
  }

  /** All that was recorded since the last call. */
  flush(): (Batch & { old?: true })[] {
    const { seconds } = this;
    this.seconds = new Map();
    return [...seconds].map(([second, { counts, timings, gauges, failures }]) => ({
      type: 'batch',
      source: this.source,
      ...(this.old && { old: true }),
      second,
      counts: [...counts.values()],
      timings: [...timings.values()].map(([series, histogram]) => [series, histogram.data()]),
      gauges: Object.fromEntries([...gauges].map(([gauge, changes]) => [gauge, [...changes]])),
      failures: [...failures.values()],
    }));
  }

  private current(nowMs = this.elapsedMs()): Second {
    return entry(this.seconds, Math.max(0, Math.floor(nowMs / 1000)), () => new Second());
  }
}
