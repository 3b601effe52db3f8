import type { HistogramData } from '../model/events.ts';
import type { Timing } from '../model/summary.ts';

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
  /** By value in thousandths: a map finds whole numbers several times faster than fractions. */
  private readonly buckets = new Map<number, number>();
  private sorted: Float64Array | undefined;

  record(value: number): void {
    this.addToBucket(bucketOf(value), 1);
    this.widen(value, value, value);
  }

  merge(other: Histogram | HistogramData): this {
    if (other instanceof Histogram) other.buckets.forEach((count, value) => this.addToBucket(value, count));
    else {
      for (let index = 0; index < other.buckets.length; index += 2) {
        this.addToBucket(Math.round(1000 * (other.buckets[index] ?? 0)), other.buckets[index + 1] ?? 0);
      }
    }
    this.widen(other.min, other.max, other.sum);
    return this;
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
    const buckets: number[] = [];
    this.buckets.forEach((count, key) => buckets.push(key / 1000, count));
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
    if (this.sorted?.length !== this.buckets.size)
      this.sorted = new Float64Array([...this.buckets.keys()]).sort();
    const { sorted } = this;
    let [seen, next] = [0, 0];
    return percents.map((percent) => {
      const rank = Math.ceil((percent * this.count) / 100 - 1e-9);
      if (rank <= 1) return round(this.min);
      if (rank >= this.count) return round(this.max);
      while (seen < rank && next < sorted.length) seen += this.buckets.get(sorted[next++] as number) ?? 0;
      return round(Math.min(this.max, Math.max(this.min, (sorted[next - 1] as number) / 1000)));
    });
  }

  private addToBucket(value: number, count: number): void {
    this.buckets.set(value, (this.buckets.get(value) ?? 0) + count);
    this.count += count;
  }

  private widen(min: number, max: number, sum: number): void {
    this.min = Math.min(this.min, min);
    this.max = Math.max(this.max, max);
    this.sum += sum;
  }
}

/** Three significant digits, and thousandths below 1. `toPrecision` is slow, so it is left for the rare large values. */
function bucketOf(value: number): number {
  if (value >= 1000) return 1000 * Number(value.toPrecision(3));
  const width = value < 1 ? 1 : value < 10 ? 10 : value < 100 ? 100 : 1000;
  return Math.round(value * (1000 / width)) * width;
}

/** To a thousandth, which for times is a microsecond. */
export function round(value: number): number {
  return Math.round(value * 1000) / 1000;
}
