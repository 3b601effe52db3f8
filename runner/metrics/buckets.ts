/** Past this many entries out of order, a table with a place for every code is cheaper than a list. */
const MAX_LISTED = 128;
const MARGIN = 32;

/**
 * A histogram's counts by code. A few are kept as a list, and many as a table. Not a `Map`, whose look-ups are a third
 * of a large run's coordinator.
 */
export class Buckets {
  /** Code, count, code, count. It is empty once there is a `table`. */
  private list: number[] = [];
  private isRising = true;
  private table: Float64Array | undefined;
  private firstCode = 0;

  add(code: number, count: number): void {
    const { table, list } = this;
    if (table) {
      const at = code - this.firstCode;
      if (at >= 0 && at < table.length) (table[at] as number) += count;
      else this.makeTable([...this.rising(), code, count]);
      return;
    }
    const lastCode = list[list.length - 2] ?? -1;
    if (code === lastCode) {
      (list[list.length - 1] as number) += count;
      return;
    }
    if (code < lastCode) this.isRising = false;
    list.push(code, count);
    if (!this.isRising && list.length > 2 * MAX_LISTED) this.makeTable(list);
  }

  addAll(other: Buckets): void {
    const { table, list, firstCode } = other;
    for (let at = 0; at < list.length; at += 2) this.add(list[at] as number, list[at + 1] as number);
    if (!table) return;
    for (let at = 0; at < table.length; at++)
      if (table[at] !== 0) this.add(firstCode + at, table[at] as number);
  }

  /** Code, count, code, count: each code once, from the lowest. It must not be changed. */
  rising(): readonly number[] {
    const { table, firstCode } = this;
    if (table) {
      const list: number[] = [];
      for (let at = 0; at < table.length; at++)
        if (table[at] !== 0) list.push(firstCode + at, table[at] as number);
      return list;
    }
    if (!this.isRising) this.list = sorted(this.list);
    this.isRising = true;
    return this.list;
  }

  /** Takes no more room than its distinct codes need, until more is added. */
  compact(): void {
    this.list = this.rising().slice();
    this.table = undefined;
    this.isRising = true;
  }

  private makeTable(list: number[]): void {
    let low = Infinity;
    let high = 0;
    for (let at = 0; at < list.length; at += 2) {
      low = Math.min(low, list[at] as number);
      high = Math.max(high, list[at] as number);
    }
    // With room in proportion, so that values that keep rising have it made anew only a few times.
    const margin = MARGIN + ((high - low) >> 3);
    this.firstCode = Math.max(0, low - margin);
    const table = new Float64Array(high + margin - this.firstCode);
    for (let at = 0; at < list.length; at += 2)
      (table[(list[at] as number) - this.firstCode] as number) += list[at + 1] as number;
    this.table = table;
    this.list = [];
  }
}

function sorted(list: number[]): number[] {
  // Each code with its place in the list, as one number: a typed array sorts those without a callback.
  const keys = new Float64Array(list.length / 2);
  for (let at = 0; at < list.length; at += 2) keys[at / 2] = (list[at] as number) * list.length + at;
  const result: number[] = [];
  for (const key of keys.sort()) {
    const at = key % list.length;
    const code = list[at] as number;
    const count = list[at + 1] as number;
    if (result[result.length - 2] === code) (result[result.length - 1] as number) += count;
    else result.push(code, count);
  }
  return result;
}
