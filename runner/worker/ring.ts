/** Up to this many rows the array is kept at its exact size. `push` would make room for 16 more cells. */
const FITTED_ROWS = 3;

/**
 * Keeps the first `head` rows and the last `tail`, at a cost that does not depend on how many came. The rows lie end to end
 * in one array: as objects, those of 10,000 visits would be most of what the garbage collector has to move.
 */
export class Ring<Tuple extends unknown[]> {
  private count = 0;
  private width = 0;
  private cells: unknown[] = [];

  constructor(
    private readonly tail: number,
    private readonly head = 0,
  ) {}

  get omitted(): number {
    return Math.max(0, this.count - this.head - this.tail);
  }

  add(row: Tuple): void {
    this.width = row.length;
    if (this.count++ < FITTED_ROWS && this.omitted === 0) this.cells = this.cells.concat(row);
    else this.replaceLatest(row);
  }

  replaceLatest(row: Tuple): void {
    const start = this.startOf(this.count - 1);
    for (let index = 0; index < row.length; index++) this.cells[start + index] = row[index];
  }

  list(): Tuple[] {
    const { count, head, omitted } = this;
    return Array.from({ length: count - omitted }, (_, index) => {
      const start = this.startOf(index < head ? index : index + omitted);
      return this.cells.slice(start, start + this.width) as Tuple;
    });
  }

  private startOf(nth: number): number {
    return this.width * (nth < this.head ? nth : this.head + ((nth - this.head) % this.tail));
  }
}
