// Counts and histograms as bytes. A cell is one series' share of some time; cells can be joined end to end in any order.
import type { HistogramData } from '../core/events.ts';
import { Buckets } from './buckets.ts';
import { COARSE, EXACT } from './scales.ts';

/** A histogram whose values are codes of a scale. Its other numbers are in thousandths. */
interface Coded {
  isCoarse: boolean;
  min: number;
  max: number;
  sum: number;
  counts: Buckets;
}

const KIND = {
  count: 0,
  /** A count that is negative or has a fraction. */
  amount: 1,
  exact: 2,
  coarse: 3,
};
const KINDS = 4;

export function encode({ min, max, sum, buckets }: HistogramData): Coded {
  const counts = new Buckets();
  for (let at = 0; at < buckets.length; at += 2)
    counts.add(EXACT.toCode(buckets[at] ?? 0), buckets[at + 1] ?? 0);
  return {
    isCoarse: false,
    min: Math.round(1000 * min),
    max: Math.round(1000 * max),
    sum: Math.round(1000 * sum),
    counts,
  };
}

export function decode({ isCoarse, min, max, sum, counts }: Coded): HistogramData {
  const scale = isCoarse ? COARSE : EXACT;
  const buckets = counts.rising().map((number, at) => (at % 2 === 0 ? scale.toValue(number) : number));
  return { min: min / 1000, max: max / 1000, sum: sum / 1000, buckets };
}

const coarseCodes = new Array<number | undefined>(20_000);

function toCoarse(exactCode: number): number {
  return (coarseCodes[exactCode] ??= COARSE.toCode(EXACT.toValue(exactCode)));
}

export class CellWriter {
  length = 0;
  private buffer = new Uint8Array(64);

  get bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  write(id: number, value: number | Coded): void {
    if (typeof value !== 'number') return this.histogram(id, value);
    const isWhole = Number.isSafeInteger(value) && value >= 0;
    this.whole(id * KINDS + (isWhole ? KIND.count : KIND.amount));
    if (isWhole) return this.whole(value);
    const amount = new DataView(new ArrayBuffer(8));
    amount.setFloat64(0, value);
    this.append(new Uint8Array(amount.buffer));
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Gives back the room that was kept for more. */
  trim(): this {
    this.buffer = this.buffer.slice(0, this.length);
    return this;
  }

  private histogram(id: number, { isCoarse, min, max, sum, counts }: Coded): void {
    const codes = counts.rising();
    if (codes.length === 0) return;
    this.whole(id * KINDS + (isCoarse ? KIND.coarse : KIND.exact));
    this.whole(min);
    this.whole(max - min);
    this.whole(sum - min);
    this.whole(codes.length / 2);
    let next = 0;
    for (let at = 0; at < codes.length; at += 2) {
      const code = codes[at] ?? 0;
      // The lowest bit says whether any codes are skipped. In a full histogram few are.
      this.whole((codes[at + 1] ?? 0) * 2 + Number(code > next));
      if (code > next) this.whole(code - next);
      next = code + 1;
    }
  }

  /** Seven bits a byte. Not with shifts, which stop at 32 bits. */
  private whole(value: number): void {
    this.reserve(160);
    let rest = Number.isFinite(value) ? Math.max(0, value) : 0;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.buffer[this.length++] = 128 + (rest % 128);
    this.buffer[this.length++] = rest;
  }

  private reserve(room: number): void {
    if (this.length + room <= this.buffer.length) return;
    const grown = new Uint8Array(Math.ceil(1.5 * (this.length + room)));
    grown.set(this.bytes);
    this.buffer = grown;
  }
}

class CellReader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  whole(): number {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.bytes[this.at++] ?? 0;
      value += (byte & 127) * weight;
      if (byte < 128) return value;
    }
  }

  amount(): number {
    return new DataView(this.bytes.buffer, this.bytes.byteOffset + (this.at += 8) - 8).getFloat64(0);
  }

  /** Adds the next histogram to `all`, which becomes coarse if that one is. */
  addTo(all: Coded, isCoarse: boolean): void {
    const min = this.whole();
    all.min = Math.min(all.min, min);
    all.max = Math.max(all.max, min + this.whole());
    all.sum += min + this.whole();
    if (isCoarse && !all.isCoarse) {
      const exact = all.counts.rising();
      all.counts = new Buckets();
      for (let at = 0; at < exact.length; at += 2)
        all.counts.add(toCoarse(exact[at] ?? 0), exact[at + 1] ?? 0);
      all.isCoarse = true;
    }
    for (let left = this.whole(), code = 0; left > 0; left--, code++) {
      const marked = this.whole();
      if (marked % 2 === 1) code += this.whole();
      const key = all.isCoarse === isCoarse ? code : toCoarse(code);
      all.counts.add(key, Math.floor(marked / 2));
    }
  }
}

/** Merges the cells of each series. With `isCoarse`, every histogram ends up so. */
export function gather(chunks: Uint8Array[], isCoarse: boolean): Map<number, number | Coded> {
  const merged = new Map<number, number | Coded>();
  for (const reader of chunks.map((bytes) => new CellReader(bytes))) {
    while (reader.at < reader.bytes.length) {
      const head = reader.whole();
      const [id, kind] = [Math.floor(head / KINDS), head % KINDS];
      if (kind === KIND.count || kind === KIND.amount) {
        merged.set(
          id,
          ((merged.get(id) as number | undefined) ?? 0) +
            (kind === KIND.count ? reader.whole() : reader.amount()),
        );
      } else {
        if (!merged.has(id))
          merged.set(id, { isCoarse, min: Infinity, max: 0, sum: 0, counts: new Buckets() });
        reader.addTo(merged.get(id) as Coded, kind === KIND.coarse);
      }
    }
  }
  return merged;
}
