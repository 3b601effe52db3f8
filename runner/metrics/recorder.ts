// A worker's side of the metrics: it gathers samples and counts into the batches that travel to the fold.
import type { Batch, Failure, Gauge, Series } from '../core/events.ts';
import { Histogram } from './histogram.ts';
import type { Labels, LabelledMeter } from '../core/meter.ts';
import { getOrCreate } from '../core/maps.ts';

/** What all series of one visit share. */
export type VisitTags = Pick<Series, 'scenario' | 'warmup'>;

/** The series of one second that differ only in their metric. */
class SeriesGroup implements LabelledMeter {
  private readonly counts = new Map<string, [Series, number]>();
  private readonly timings = new Map<string, Histogram>();

  constructor(
    private readonly second: Second,
    private readonly parts: Omit<Series, 'metric'>,
  ) {}

  count(metric: string, amount = 1): void {
    let count = this.counts.get(metric);
    if (!count) {
      count = [{ metric, ...this.parts }, 0];
      this.counts.set(metric, count);
      this.second.counts.push(count);
    }
    count[1] += amount;
  }

  time(metric: string, ms: number): void {
    let histogram = this.timings.get(metric);
    if (!histogram) {
      histogram = new Histogram();
      this.timings.set(metric, histogram);
      this.second.timings.push([{ metric, ...this.parts }, histogram]);
    }
    histogram.record(Math.max(0, ms));
  }
}

/** A tree with a level for each part of a series. Walking it allocates nothing, as making a key would for every sample. */
class Branch {
  family: SeriesGroup | undefined;
  private children: Map<unknown, Branch> | undefined;
  /** Most parts are absent, or the same as last time. */
  private lastPart: unknown;
  private last: Branch | undefined;

  child(part: unknown): Branch {
    if (this.last && part === this.lastPart) return this.last;
    this.lastPart = part;
    this.children ??= new Map();
    this.last = getOrCreate(this.children, part, newBranch);
    return this.last;
  }
}

const newBranch = (): Branch => new Branch();

class Second {
  readonly counts: [Series, number][] = [];
  readonly timings: [Series, Histogram][] = [];
  readonly gauges = new Map<Gauge, Map<number, number>>();
  readonly failures = new Map<string, Failure>();
  private readonly root = new Branch();

  row({ name, step, detail }: Labels, { scenario, warmup }: VisitTags): LabelledMeter {
    const leaf = this.root.child(warmup).child(scenario).child(name).child(step).child(detail);
    return (leaf.family ??= new SeriesGroup(this, { name, step, detail, scenario, warmup }));
  }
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

  count(series: Series, amount = 1, atMs?: number): void {
    this.current(atMs).row(series, series).count(series.metric, amount);
  }

  time(series: Series, ms: number, atMs?: number): void {
    this.current(atMs).row(series, series).time(series.metric, ms);
  }

  row(labels: Labels, tags: VisitTags): LabelledMeter {
    return this.current().row(labels, tags);
  }

  gauge(gauge: Gauge, change: number): void {
    const nowMs = Math.max(0, Math.floor(this.elapsedMs()));
    const changes = getOrCreate(this.current(nowMs).gauges, gauge, () => new Map());
    changes.set(nowMs % 1000, (changes.get(nowMs % 1000) ?? 0) + change);
  }

  fail(failure: Failure): void {
    getOrCreate(this.current().failures, causeOf(failure), () => ({ ...failure, count: 0 })).count +=
      failure.count;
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
      counts,
      timings: timings.map(([series, histogram]) => [series, histogram.data()]),
      gauges: Object.fromEntries([...gauges].map(([gauge, changes]) => [gauge, [...changes]])),
      failures: [...failures.values()],
    }));
  }

  private current(nowMs = this.elapsedMs()): Second {
    return getOrCreate(this.seconds, Math.max(0, Math.floor(nowMs / 1000)), newSecond);
  }
}

const newSecond = (): Second => new Second();
