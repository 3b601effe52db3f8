import { LIMITS, tooLarge } from './limits.ts';

export interface FileRow {
  /** Where the row starts in the file, from 1. */
  line: number;
  /** May be fewer than the columns. */
  cells: string[];
}

export interface Table {
  columns: string[];
  /** The further rows of a header that has several: labels, codes or units. */
  subheaders: string[][];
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

  add({ line, cells }: FileRow): void {
    if (this.size === LIMITS.rows) throw tooLarge(this.#path, 'rows');
    this.#open.push(JSON.stringify([line, cells]));
    if (this.#open.length < BLOCK_ROWS) return;
    const bytes = Buffer.alloc(this.#open.reduce((sum, row) => sum + Buffer.byteLength(row), 0));
    const ends = new Uint32Array(BLOCK_ROWS);
    let end = 0;
    for (const [index, row] of this.#open.entries()) {
      end += bytes.write(row, end);
      ends[index] = end;
    }
    this.#blocks.push({ bytes, ends });
    this.#open = [];
  }

  get(index: number): FileRow {
    const block = this.#blocks[Math.floor(index / BLOCK_ROWS)];
    const at = index % BLOCK_ROWS;
    const json = block ? block.bytes.toString('utf8', block.ends[at - 1], block.ends[at]) : this.#open[at];
    const [line, cells] = JSON.parse(json!) as [number, string[]];
    return { line, cells };
  }

  *[Symbol.iterator](): Generator<FileRow> {
    for (let index = 0; index < this.size; index++) yield this.get(index);
  }

  first(count: number): FileRow[] {
    return Array.from({ length: Math.min(count, this.size) }, (_, index) => this.get(index));
  }
}
