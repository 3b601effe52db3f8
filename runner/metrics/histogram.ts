import type { HistogramData } from '../core/events.ts';
import { round } from '../core/numbers.ts';
import type { Timing } from '../core/summary.ts';
import { Buckets } from './buckets.ts';
import { EXACT, type Scale } from './scales.ts';

/**
 * The one histogram. On the default scale it is a sparse HDR histogram: values keep three significant digits, so a
 * percentile is within 0.5%. Count, minimum, maximum and mean are exact on every scale.
 *
 * Not hdr-histogram-js: it takes 0.3 ms to encode and merge one, and we send one per series, worker and second.
 */
export class Histogram {
  count = 0;
  sum = 0;
  min = Infinity;
  max = -Infinity;
  readonly buckets = new Buckets();

  constructor(readonly scale: Scale = EXACT) {}

  /** A new histogram with the samples of all the parts. */
  static pool(parts: Iterable<Histogram | undefined>, scale: Scale = EXACT): Histogram {
    const pooled = new Histogram(scale);
    for (const part of parts) if (part) pooled.merge(part);
    return pooled;
  }

  record(value: number): void {
    this.addToBucket(this.scale.toCode(value), 1);
    this.addBounds(value, value, value);
  }

  merge(other: Histogram | HistogramData): this {
    const { scale } = this;
    if (!(other instanceof Histogram)) {
      const { buckets } = other;
      for (let at = 0; at < buckets.length; at += 2)
        this.addToBucket(scale.toCode(buckets[at] ?? 0), buckets[at + 1] ?? 0);
    } else if (other.scale === scale) {
      this.buckets.addAll(other.buckets);
      this.count += other.count;
    } else other.forEach((value, count) => this.addToBucket(scale.toCode(value), count));
    this.addBounds(other.min, other.max, other.sum);
    return this;
  }

  /** Adds samples by their code. The caller adds their bounds and sum with `addBounds`. */
  addToBucket(code: number, count: number): void {
    this.buckets.add(code, count);
    this.count += count;
  }

  addBounds(min: number, max: number, sum: number): void {
    this.min = Math.min(this.min, min);
    this.max = Math.max(this.max, max);
    this.sum += sum;
  }

  /** Calls back with the value and the count of each bucket, from the lowest. */
  forEach(visit: (value: number, count: number) => void): void {
    const codes = this.buckets.rising();
    for (let at = 0; at < codes.length; at += 2)
      visit(this.scale.toValue(codes[at] ?? 0), codes[at + 1] ?? 0);
  }

  /** The number of samples from `from` up to, and without, `to`. */
  countBetween(from: number, to: number): number {
    let total = 0;
    this.forEach((value, count) => {
      if (value >= from && value < to) total += count;
    });
    return total;
  }

  /** The samples from `least` up. Where that leaves some out, the sum and minimum are only as fine as the scale. */
  atLeast(least: number): Histogram {
    if (this.min >= least) return this;
    const kept = new Histogram(this.scale);
    this.forEach((bucketValue, count) => {
      const value = Math.min(this.max, bucketValue);
      if (value < least) return;
      kept.addToBucket(this.scale.toCode(bucketValue), count);
      kept.addBounds(value, this.max, value * count);
    });
    return kept;
  }

  /** By nearest rank: the smallest value that at least `percent` of the samples do not exceed. */
  percentile(percent: number): number | null {
    return this.percentiles([percent])[0] ?? null;
  }

  /** Like `percentile`, but 0 if there is no sample. It is for code that has checked the count. */
  percentileOrZero(percent: number): number {
    return this.percentile(percent) ?? 0;
  }

  get mean(): number | null {
    return this.count === 0 ? null : round(this.sum / this.count);
  }

  timing(): Timing {
    const [min = null, p50 = null, p90 = null, p95 = null, p99 = null, max = null] = this.percentiles([
      0, 50, 90, 95, 99, 100,
    ]);
    return { count: this.count, min, mean: this.mean, p50, p90, p95, p99, max };
  }

  data(): HistogramData {
    const buckets = this.buckets
      .rising()
      .map((number, at) => (at % 2 === 0 ? this.scale.toValue(number) : number));
    return { min: round(this.min), max: round(this.max), sum: round(this.sum), buckets };
  }

  /** In one walk, so `percents` must rise. The list is empty if there is no sample. */
  private percentiles(percents: number[]): number[] {
    if (this.count === 0) return [];
    const codes = this.buckets.rising();
    let seen = 0;
    let next = 0;
    return percents.map((percent) => {
      const rank = Math.ceil((percent * this.count) / 100 - 1e-9);
      if (rank <= 1) return round(this.min);
      if (rank >= this.count) return round(this.max);
      for (; seen < rank && next < codes.length; next += 2) seen += codes[next + 1] ?? 0;
      return round(Math.min(this.max, Math.max(this.min, this.scale.toValue(codes[next - 2] ?? 0))));
    });
  }
}

/** The number of samples in a histogram that has come as data. */
export function countOf({ buckets }: HistogramData): number {
  let count = 0;
  for (let at = 1; at < buckets.length; at += 2) count += buckets[at] ?? 0;
  return count;
}
