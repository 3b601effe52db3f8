import type { HistogramData } from '../core/events.ts';

/** Each bucket is 2% wider than the last, and the first holds all under `LEAST_MS`. */
const STEP = Math.log(1.02);
const LEAST_MS = 0.1;

/** A coarse histogram, good to 1%. The diagnosis keeps thousands and pools them each second, which `Histogram` is too fine for. */
export class Times {
  count = 0;
  sum = 0;
  /** The counts of the buckets from `first` on. */
  private counts = new Float32Array(0);
  private first = 0;
  private min = Infinity;
  private max = 0;

  static of(parts: (Times | undefined)[]): Times {
    const known = parts.filter((part) => part !== undefined);
    return known.length === 1 && known[0]
      ? known[0]
      : known.reduce((all, part) => all.merge(part), new Times());
  }

  add({ min, max, sum, buckets }: HistogramData): void {
    if (buckets.length === 0) return;
    this.widen(min, max, sum);
    for (let at = 0; at < buckets.length; at += 2) {
      const count = buckets[at + 1] ?? 0;
      const place = bucketOf(Math.min(max, Math.max(min, buckets[at] ?? 0))) - this.first;
      this.counts[place] = (this.counts[place] ?? 0) + count;
      this.count += count;
    }
  }

  /** By nearest rank; 0 if there is no sample. */
  percentile(percent: number): number {
    let left = Math.max(1, Math.ceil((percent * this.count) / 100));
    for (let at = 0; at < this.counts.length; at++) {
      left -= this.counts[at] ?? 0;
      if (left <= 0)
        return Math.min(this.max, Math.max(this.min, LEAST_MS * Math.exp((this.first + at) * STEP)));
    }
    return this.max;
  }

  private merge({ min, max, sum, count, counts, first }: Times): this {
    if (count === 0) return this;
    this.widen(min, max, sum);
    const [own, shift] = [this.counts, first - this.first];
    for (let at = 0; at < counts.length; at++) own[at + shift] = (own[at + shift] ?? 0) + (counts[at] ?? 0);
    this.count += count;
    return this;
  }

  private widen(min: number, max: number, sum: number): void {
    this.sum += sum;
    if (min >= this.min && max <= this.max) return;
    [this.min, this.max] = [Math.min(this.min, min), Math.max(this.max, max)];
    const first = bucketOf(this.min);
    const counts = new Float32Array(bucketOf(this.max) - first + 1);
    if (this.counts.length > 0) counts.set(this.counts, this.first - first);
    [this.first, this.counts] = [first, counts];
  }
}

function bucketOf(ms: number): number {
  return Math.round(Math.log(Math.max(1, ms / LEAST_MS)) / STEP);
}
