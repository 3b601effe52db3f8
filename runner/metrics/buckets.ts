/** Past this many, a table with a place for every code between the lowest and the highest is cheaper than a list. */
const LISTED = 128;
const MARGIN = 32;

/** Counts by the codes of a scale. Not a `Map`, whose look-ups are a third of a large run's coordinator. */
export class Buckets {
  /** Code, count, code, count. With a `table`, it is only kept from one reading to the next. */
  private list: number[] | undefined = [];
  private isRising = true;
  private table: Float64Array | undefined;
  private firstCode = 0;

  add(code: number, count: number): void {
    const { table, list } = this;
    if (table || !list) {
      const at = code - this.firstCode;
      if (table && at >= 0 && at < table.length) (table[at] as number) += count;
      else this.spread([...this.rising(), code, count]);
      this.list = undefined;
    } else {
      if (list.length > 0 && code <= (list[list.length - 2] as number)) this.isRising = false;
      if (list.push(code, count) > 2 * LISTED && !this.isRising) this.spread(list);
    }
  }

  /** Code, count, code, count: each code once, from the lowest. It must not be changed. */
  rising(): readonly number[] {
    if (!this.list) this.list = this.readTable();
    else if (!this.isRising) this.list = sorted(this.list);
    this.isRising = true;
    return this.list;
  }

  private readTable(): number[] {
    const { table = [], firstCode } = this;
    const list: number[] = [];
    for (let at = 0; at < table.length; at++)
      if (table[at] !== 0) list.push(firstCode + at, table[at] as number);
    return list;
  }

  private spread(list: number[]): void {
    let [low, high] = [Infinity, 0];
    for (let at = 0; at < list.length; at += 2) {
      low = Math.min(low, list[at] as number);
      high = Math.max(high, list[at] as number);
    }
    // With room in proportion, so that values that keep rising have it made anew only a few times.
    const margin = MARGIN + ((high - low) >> 3);
    this.firstCode = Math.max(0, low - margin);
    const table = (this.table = new Float64Array(high + margin - this.firstCode));
    for (let at = 0; at < list.length; at += 2)
      (table[(list[at] as number) - this.firstCode] as number) += list[at + 1] as number;
    this.list = undefined;
  }
}

function sorted(list: number[]): number[] {
  // Each code with its place in the list, as one number: a typed array sorts those without a callback.
  const keys = new Float64Array(list.length / 2);
  for (let at = 0; at < list.length; at += 2) keys[at / 2] = (list[at] as number) * list.length + at;
  const result: number[] = [];
  for (const key of keys.sort()) {
    const at = key % list.length;
    const [code, count] = [list[at] as number, list[at + 1] as number];
    if (result.length > 0 && result[result.length - 2] === code)
      (result[result.length - 1] as number) += count;
    else result.push(code, count);
  }
  return result;
}
