import { LIMITS, tooLarge } from './limits.ts';

export interface Row {
  /** Where the row starts in the file, from 1. */
  line: number;
  /** May be fewer than the columns. */
  cells: string[];
}

export interface Table {
  columns: string[];
  rows: RowStore;
}

const BLOCK_ROWS = 1024;

/** Keeps rows as blocks of UTF-8 outside the JavaScript heap, at little more than their size in the file. */
export class RowStore {
  readonly #path: string;
  readonly #blocks: { bytes: Buffer; ends: Uint32Array }[] = [];
  #open: string[] = [];

  constructor(path: string) {
    this.#path = path;
  }

  get size(): number {
    return this.#blocks.length * BLOCK_ROWS + this.#open.length;
  }

  add({ line, cells }: Row): void {
    if (this.size === LIMITS.rows) throw tooLarge(this.#path, 'rows');
    this.#open.push(JSON.stringify([line, cells]));
    if (this.#open.length < BLOCK_ROWS) return;
    let end = 0;
    const ends = Uint32Array.from(this.#open, (row) => (end += Buffer.byteLength(row)));
    const bytes = Buffer.alloc(end);
    this.#open.reduce((at, row) => at + bytes.write(row, at), 0);
    this.#blocks.push({ bytes, ends });
    this.#open = [];
  }

  get(index: number): Row {
    const block = this.#blocks[Math.floor(index / BLOCK_ROWS)];
    const at = index % BLOCK_ROWS;
    const json = block ? block.bytes.toString('utf8', block.ends[at - 1], block.ends[at]) : this.#open[at];
    const [line, cells] = JSON.parse(json!) as [number, string[]];
    return { line, cells };
  }

  *[Symbol.iterator](): Generator<Row> {
    for (let index = 0; index < this.size; index++) yield this.get(index);
  }

  first(count: number): Row[] {
    return Array.from({ length: Math.min(count, this.size) }, (_, index) => this.get(index));
  }
}
