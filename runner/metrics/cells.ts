// Counts and histograms as bytes. A cell is one series' share of some time; cells can be joined end to end in any order.
import type { HistogramData } from '../model/events.ts';

export type CellValue = number | HistogramData;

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

export class CellWriter {
  length = 0;
  private buffer = new Uint8Array(64);

  get bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  write(id: number, value: CellValue, isCoarse = false): void {
    if (typeof value !== 'number') return this.histogram(id, value, isCoarse);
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

  private histogram(id: number, { min, max, sum, buckets }: HistogramData, isCoarse: boolean): void {
    if (buckets.length === 0) return;
    const scale = isCoarse ? COARSE : EXACT;
    const counts = new Map<number, number>();
    for (let at = 0; at < buckets.length; at += 2) {
      const code = scale.toCode(buckets[at] ?? 0);
      counts.set(code, (counts.get(code) ?? 0) + (buckets[at + 1] ?? 0));
    }
    this.whole(id * KINDS + (isCoarse ? KIND.coarse : KIND.exact));
    const least = Math.round(min * 1000);
    this.whole(least);
    this.whole(Math.round(max * 1000) - least);
    this.whole(Math.round(sum * 1000) - least);
    this.whole(counts.size);
    let next = 0;
    for (const code of Int32Array.from(counts.keys()).sort()) {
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

export function readCells(bytes: Uint8Array, onCell: (id: number, value: CellValue) => void): void {
  let at = 0;
  const whole = (): number => {
    for (let [value, weight] = [0, 1]; ; weight *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte % 128) * weight;
      if (byte < 128) return value;
    }
  };
  const histogram = (scale: Scale): HistogramData => {
    const least = whole();
    const [min, max, sum] = [least / 1000, (least + whole()) / 1000, (least + whole()) / 1000];
    const buckets: number[] = [];
    for (let [left, code] = [whole(), 0]; left > 0; left--, code++) {
      const marked = whole();
      if (marked % 2 === 1) code += whole();
      buckets.push(scale.toValue(code), Math.floor(marked / 2));
    }
    return { min, max, sum, buckets };
  };
  while (at < bytes.length) {
    const head = whole();
    const [id, kind] = [Math.floor(head / KINDS), head % KINDS];
    if (kind === KIND.count) onCell(id, whole());
    else if (kind !== KIND.amount) onCell(id, histogram(kind === KIND.exact ? EXACT : COARSE));
    else onCell(id, new DataView(bytes.buffer, bytes.byteOffset + (at += 8) - 8).getFloat64(0));
  }
}
