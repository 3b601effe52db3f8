// Counts and histograms as bytes. A cell is one series' share of some time; cells can be joined end to end in any order.
import type { HistogramData } from '../model/events.ts';

/** A histogram whose values are codes of a scale. Its other numbers are in thousandths. */
interface Coded {
  isCoarse: boolean;
  min: number;
  max: number;
  sum: number;
  /** Counts by code. */
  counts: Map<number, number>;
}

const KIND = {
  count: 0,
  /** A count that is negative or has a fraction. */
  amount: 1,
  exact: 2,
  coarse: 3,
};
const KINDS = 4;

/** Numbers the values that a histogram's buckets can have, from low to high. */
interface Scale {
  toCode(value: number): number;
  toValue(code: number): number;
}

/** Every value of a `Histogram`: thousandths below 1, then 900 for each decade. */
const EXACT: Scale = {
  toCode(value) {
    if (value < 1) return Math.round(value * 1000);
    const decade = Math.floor(Math.log10(value) + 1e-9);
    return 900 + 900 * decade + Math.round((value * 100) / 10 ** decade);
  },
  toValue(code) {
    if (code < 1000) return code / 1000;
    const decade = Math.floor((code - 1000) / 900);
    return ((code - 900 - 900 * decade) * 10 ** decade) / 100;
  },
};

/** Each value is 4% above the last, so that none moves by more than 2%, however often it is stored again. */
const STEP = Math.log(1.04);
const COARSE: Scale = {
  toCode: (value) => (value < 0.001 ? 0 : 1 + Math.round(Math.log(value * 1000) / STEP)),
  toValue: (code) => (code === 0 ? 0 : Math.exp((code - 1) * STEP) / 1000),
};

export function encode({ min, max, sum, buckets }: HistogramData): Coded {
  const counts = new Map<number, number>();
  for (let at = 0; at < buckets.length; at += 2) {
    const code = EXACT.toCode(buckets[at] ?? 0);
    counts.set(code, (counts.get(code) ?? 0) + (buckets[at + 1] ?? 0));
  }
  return {
    isCoarse: false,
    min: Math.round(1000 * min),
    max: Math.round(1000 * max),
    sum: Math.round(1000 * sum),
    counts,
  };
}

export function decode({ isCoarse, min, max, sum, counts }: Coded): HistogramData {
  const buckets: number[] = [];
  counts.forEach((count, code) => buckets.push((isCoarse ? COARSE : EXACT).toValue(code), count));
  return { min: min / 1000, max: max / 1000, sum: sum / 1000, buckets };
}

const coarseCodes = new Array<number | undefined>(20_000);

function toCoarse(exactCode: number): number {
  return (coarseCodes[exactCode] ??= COARSE.toCode(EXACT.toValue(exactCode)));
}

/** Most histograms of one second have a few values, for which a typed array costs more than it saves. */
function rising(counts: Map<number, number>): Iterable<number> {
  const codes = [...counts.keys()];
  return codes.length < 16 ? codes.sort((a, b) => a - b) : new Int32Array(codes).sort();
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
    if (counts.size === 0) return;
    this.whole(id * KINDS + (isCoarse ? KIND.coarse : KIND.exact));
    this.whole(min);
    this.whole(max - min);
    this.whole(sum - min);
    this.whole(counts.size);
    let next = 0;
    for (const code of rising(counts)) {
      // The lowest bit says whether any codes are skipped. In a full histogram few are.
      this.whole((counts.get(code) ?? 0) * 2 + Number(code > next));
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
      const exact = all.counts;
      const counts = (all.counts = new Map<number, number>());
      exact.forEach((count, code) => counts.set(toCoarse(code), (counts.get(toCoarse(code)) ?? 0) + count));
      all.isCoarse = true;
    }
    for (let left = this.whole(), code = 0; left > 0; left--, code++) {
      const marked = this.whole();
      if (marked % 2 === 1) code += this.whole();
      const key = all.isCoarse === isCoarse ? code : toCoarse(code);
      all.counts.set(key, (all.counts.get(key) ?? 0) + Math.floor(marked / 2));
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
        if (!merged.has(id)) merged.set(id, { isCoarse, min: Infinity, max: 0, sum: 0, counts: new Map() });
        reader.addTo(merged.get(id) as Coded, kind === KIND.coarse);
      }
    }
  }
  return merged;
}
