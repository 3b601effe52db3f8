import type { HistogramData } from '../core/events.ts';
import type { Timing } from '../core/summary.ts';
import { Buckets } from './buckets.ts';
import { EXACT } from './scales.ts';

/**
 * A sparse HDR histogram: values keep three significant digits, so a percentile is within 0.5% and a histogram
 * holds at most 900 buckets a decade. Count, minimum, maximum and mean are exact.
 *
 * Not hdr-histogram-js: it takes 0.3 ms to encode and merge one, and we send one per series, worker and second.
 */
export class Histogram {
  count = 0;
  sum = 0;
  min = Infinity;
  max = -Infinity;
  private readonly buckets = new Buckets();

  record(value: number): void {
    this.addToBucket(EXACT.toCode(value), 1);
    this.widen(value, value, value);
  }

  merge(other: Histogram | HistogramData): this {
    if (other instanceof Histogram) {
      const codes = other.buckets.rising();
      for (let at = 0; at < codes.length; at += 2) this.addToBucket(codes[at] ?? 0, codes[at + 1] ?? 0);
    } else {
      const values = other.buckets;
      for (let at = 0; at < values.length; at += 2)
        this.addToBucket(EXACT.toCode(values[at] ?? 0), values[at + 1] ?? 0);
    }
    this.widen(other.min, other.max, other.sum);
    return this;
  }

  /** The samples from `least` up. Where that leaves some out, the sum and minimum are to three digits. */
  atLeast(least: number): Histogram {
    if (this.min >= least) return this;
    const kept = new Histogram();
    const codes = this.buckets.rising();
    for (let at = 0; at < codes.length; at += 2) {
      const value = Math.min(this.max, EXACT.toValue(codes[at] ?? 0));
      const count = codes[at + 1] ?? 0;
      if (value < least) continue;
      kept.addToBucket(codes[at] ?? 0, count);
      kept.widen(value, this.max, value * count);
    }
    return kept;
  }

  /** By nearest rank: the smallest value that at least `percent` of the samples do not exceed. */
  percentile(percent: number): number | null {
    return this.percentiles([percent])[0] ?? null;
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
      .map((number, at) => (at % 2 === 0 ? EXACT.toValue(number) : number));
    return {
      min: round(this.min),
      max: round(this.max),
      sum: round(this.sum),
      buckets,
    };
  }

  /** In one walk, so `percents` must rise. None, if there is no sample. */
  private percentiles(percents: number[]): number[] {
    if (this.count === 0) return [];
    const codes = this.buckets.rising();
    let [seen, next] = [0, 0];
    return percents.map((percent) => {
      const rank = Math.ceil((percent * this.count) / 100 - 1e-9);
      if (rank <= 1) return round(this.min);
      if (rank >= this.count) return round(this.max);
      for (; seen < rank && next < codes.length; next += 2) seen += codes[next + 1] ?? 0;
      return round(Math.min(this.max, Math.max(this.min, EXACT.toValue(codes[next - 2] ?? 0))));
    });
  }

  private addToBucket(code: number, count: number): void {
    this.buckets.add(code, count);
    this.count += count;
  }

  private widen(min: number, max: number, sum: number): void {
    this.min = Math.min(this.min, min);
    this.max = Math.max(this.max, max);
    this.sum += sum;
  }
}

/** To a thousandth, which for times is a microsecond. */
export function round(value: number): number {
  return Math.round(value * 1000) / 1000;
}
