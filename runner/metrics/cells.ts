// Counts and histograms as bytes. A cell is one series' share of some time; cells can be joined end to end in any order.
import { Histogram } from './histogram.ts';
import { COARSE, EXACT } from './scales.ts';

const KIND = {
  count: 0,
  /** A count that is negative or has a fraction. */
  amount: 1,
  exact: 2,
  coarse: 3,
};
const KINDS = 4;

/** By exact code: a logarithm for each would be most of the work of merging. */
const coarseCodes = new Array<number | undefined>(20_000);

function toCoarse(exactCode: number): number {
  coarseCodes[exactCode] ??= COARSE.toCode(EXACT.toValue(exactCode));
  return coarseCodes[exactCode];
}

export class CellWriter {
  length = 0;
  private buffer = new Uint8Array(64);

  get bytes(): Uint8Array {
    return this.buffer.subarray(0, this.length);
  }

  write(id: number, value: number | Histogram): void {
    if (typeof value === 'number') this.count(id, value);
    else this.histogram(id, value);
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length, 1);
    this.buffer.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** Gives back the room that was kept for more. */
  trim(): this {
    this.buffer = this.buffer.slice(0, this.length);
    return this;
  }

  private count(id: number, value: number): void {
    const isWhole = Number.isSafeInteger(value) && value >= 0;
    this.whole(id * KINDS + (isWhole ? KIND.count : KIND.amount));
    if (isWhole) {
      this.whole(value);
      return;
    }
    const amount = new DataView(new ArrayBuffer(8));
    amount.setFloat64(0, value);
    this.append(new Uint8Array(amount.buffer));
  }

  /** Its bounds and its sum are stored in thousandths. */
  private histogram(id: number, histogram: Histogram): void {
    const codes = histogram.buckets.rising();
    if (codes.length === 0) return;
    const min = Math.round(1000 * histogram.min);
    this.whole(id * KINDS + (histogram.scale === COARSE ? KIND.coarse : KIND.exact));
    this.whole(min);
    this.whole(Math.round(1000 * histogram.max) - min);
    this.whole(Math.round(1000 * histogram.sum) - min);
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

  /** Writes a whole number, seven bits a byte. Not with shifts, which stop at 32 bits. */
  private whole(value: number): void {
    this.reserve(160);
    let rest = Number.isFinite(value) ? Math.max(0, value) : 0;
    for (; rest >= 128; rest = Math.floor(rest / 128)) this.buffer[this.length++] = 128 + (rest % 128);
    this.buffer[this.length++] = rest;
  }

  private reserve(room: number, growth = 1.5): void {
    if (this.length + room <= this.buffer.length) return;
    const grown = new Uint8Array(Math.ceil(growth * (this.length + room)));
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
    const amount = new DataView(this.bytes.buffer, this.bytes.byteOffset + this.at).getFloat64(0);
    this.at += 8;
    return amount;
  }

  /** Adds the next histogram to `all`, which must be coarse if that one is. */
  addTo(all: Histogram, isCoarse: boolean): void {
    const min = this.whole();
    const max = min + this.whole();
    const sum = min + this.whole();
    all.addBounds(min / 1000, max / 1000, sum / 1000);
    const needsCoarsening = !isCoarse && all.scale === COARSE;
    for (let left = this.whole(), code = 0; left > 0; left--, code++) {
      const marked = this.whole();
      if (marked % 2 === 1) code += this.whole();
      all.addToBucket(needsCoarsening ? toCoarse(code) : code, Math.floor(marked / 2));
    }
  }
}

/** Merges the cells of each series, by its id. With `coarsens`, every histogram ends up on the coarse scale. */
export function mergeCells(chunks: Uint8Array[], coarsens: boolean): Map<number, number | Histogram> {
  const merged = new Map<number, number | Histogram>();
  for (const reader of chunks.map((bytes) => new CellReader(bytes))) {
    while (reader.at < reader.bytes.length) {
      const head = reader.whole();
      const id = Math.floor(head / KINDS);
      const kind = head % KINDS;
      if (kind === KIND.count || kind === KIND.amount) {
        const amount = kind === KIND.count ? reader.whole() : reader.amount();
        merged.set(id, ((merged.get(id) as number | undefined) ?? 0) + amount);
        continue;
      }
      const isCoarse = kind === KIND.coarse;
      let all = (merged.get(id) as Histogram | undefined) ?? new Histogram(coarsens ? COARSE : EXACT);
      if (isCoarse && all.scale !== COARSE) all = Histogram.pool([all], COARSE);
      merged.set(id, all);
      reader.addTo(all, isCoarse);
    }
  }
  return merged;
}
