// Every series over time, in bounded memory: what the tables of a time range are worked out from.
import type { Batch, Failure, HistogramData, Series } from '../core/events.ts';
import type { Cells, Range } from '../core/view.ts';
import { CellWriter, decode, encode, gather } from './cells.ts';
import { SeriesMap } from './series-map.ts';
import { Totals } from './totals.ts';

/** Past either limit, slots become twice as long. As base64, the bytes are half of what a report may weigh. */
const MAX_SLOTS = 1024;
const MAX_BYTES = 3_300_000;
/** Longer slots keep their percentiles to within 2.5%. Counts, means and extremes stay exact. */
export const EXACT_SECONDS = 16;

/** The metric under which failures are counted by cause. */
export const FAILURE = 'failure';

/** Cells are appended as they come, and those of one series are merged now and then. */
class Slot {
  cells = new CellWriter();
  /** The length after the last merging. */
  tidy = 0;

  get isTidy(): boolean {
    return this.cells.length === this.tidy;
  }

  merge(isCoarse: boolean): void {
    const cells = new CellWriter();
    for (const [id, value] of gather([this.cells.bytes], isCoarse)) cells.write(id, value);
    this.cells = cells.trim();
    this.tidy = cells.length;
  }
}

export class Rollup {
  /** The length of every slot: a power of two. */
  slotSeconds = 1;
  private slots: Slot[] = [];
  private readonly series: Series[] = [];
  /** A range holds what happened in it, so the warm-up is not kept apart. */
  private readonly newId = (series: Series): number => this.series.push({ ...series, warmup: undefined }) - 1;
  private readonly counted = new SeriesMap(this.newId);
  private readonly timed = new SeriesMap(this.newId);

  constructor(private readonly maxBytes = MAX_BYTES) {}

  add({
    second,
    counts,
    timings,
    failures,
  }: Pick<Batch, 'second' | 'counts' | 'timings' | 'failures'>): void {
    while (second >= MAX_SLOTS * this.slotSeconds) this.widen();
    const index = Math.floor(second / this.slotSeconds);
    while (this.slots.length <= index) this.slots.push(new Slot());
    const slot = this.slots[index] as Slot;
    for (const [series, count] of counts.concat(failures.map(asCount)))
      slot.cells.write(this.counted.at(series), count);
    for (const [series, data] of timings) slot.cells.write(this.timed.at(series), encode(data));
    if (slot.cells.length > 4 * slot.tidy + 100_000) slot.merge(this.isCoarse);
    else this.tidyOne();
  }

  /** Does at once the work that `add` spreads out, so that the limits hold. */
  settle(): void {
    while (this.tidyOne(this.slots.length));
  }

  /** The slots that touch the range, one entry each. */
  cells({ from, to }: Range = { from: 0, to: Infinity }): Cells {
    const chosen = this.slots.slice(Math.floor(from / this.slotSeconds), Math.ceil(to / this.slotSeconds));
    return { series: this.series, slots: chosen.map(({ cells }) => toBase64(cells.bytes)) };
  }

  private get isCoarse(): boolean {
    return this.slotSeconds > EXACT_SECONDS;
  }

  /**
   * One slot at a time, since visits wait for the coordinator. By default not the newest, which is
   * still filling. Says whether more work is left.
   */
  private tidyOne(before = this.slots.length - 1): boolean {
    const [untidy, next] = this.slots.filter((slot, index) => index < before && !slot.isTidy);
    untidy?.merge(this.isCoarse);
    if (next) return true;
    const bytes = this.slots.reduce((sum, { tidy }) => sum + tidy, 0);
    if (bytes <= this.maxBytes || this.slots.length === 1) return false;
    this.widen();
    return true;
  }

  private widen(): void {
    const narrow = this.slots;
    this.slotSeconds *= 2;
    this.slots = Array.from({ length: Math.ceil(narrow.length / 2) }, (_, index) => {
      const slot = new Slot();
      for (const half of narrow.slice(2 * index, 2 * index + 2)) slot.cells.append(half.cells.bytes);
      return slot;
    });
  }
}

function asCount({ message, scenario, step, location, count }: Failure): [Series, number] {
  return [
    { metric: FAILURE, name: message, scenario, step: step ?? undefined, detail: location ?? undefined },
    count,
  ];
}

function toBase64(bytes: Uint8Array): string {
  let text = '';
  for (let at = 0; at < bytes.length; at += 8192)
    text += String.fromCharCode.apply(null, bytes.subarray(at, at + 8192) as unknown as number[]);
  return btoa(text);
}

function fromBase64(base64: string): Uint8Array {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** Some totals as one slot, with nothing lost. */
export function cellsOf(values: [Series, number | HistogramData][]): Cells {
  const cells = new CellWriter();
  values.forEach(([, value], id) => cells.write(id, typeof value === 'number' ? value : encode(value)));
  return { series: values.map(([series]) => series), slots: [toBase64(cells.bytes)] };
}

export function totalsOf({ series, slots }: Cells, background?: ReadonlySet<string>): Totals {
  const totals = new Totals(background);
  // In the order of first appearance in the run, so that rows keep their places from range to range.
  for (const [id, value] of [...gather(slots.map(fromBase64), false)].sort(([a], [b]) => a - b)) {
    const one = series[id] as Series;
    if (typeof value === 'number') totals.add([[one, value]], []);
    else totals.add([], [[one, decode(value)]]);
  }
  return totals;
}
