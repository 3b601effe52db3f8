// Every series over time, in bounded memory: what the tables of a time range are worked out from.
import type { Batch, Failure, HistogramData, Series } from '../core/events.ts';
import { sumOf } from '../core/numbers.ts';
import type { Cells, Range } from '../core/view.ts';
import { CellWriter, mergeCells } from './cells.ts';
import { Histogram } from './histogram.ts';
import { SeriesMap } from './series-map.ts';
import { slotsIn, TimeSeries } from './time-series.ts';
import { Totals } from './totals.ts';

/** When either limit is exceeded, slots are merged in pairs. As base64, the bytes are half of what a report may weigh. */
const MAX_SLOTS = 1024;
const MAX_BYTES = 3_300_000;
/** Longer slots keep their percentiles to within 2.5%. Counts, means and extremes stay exact. */
export const EXACT_SECONDS = 16;

/** The metric under which failures are counted by cause. */
export const FAILURE = 'failure';

/** Cells are appended as they come, and those of one series are merged now and then. */
class Slot {
  cells = new CellWriter();
  /** The length of `cells` after the last merging. */
  mergedLength = 0;

  static join(earlier: Slot, later: Slot): Slot {
    earlier.cells.append(later.cells.bytes);
    return earlier;
  }

  get isMerged(): boolean {
    return this.cells.length === this.mergedLength;
  }

  merge(coarsens: boolean): void {
    const cells = new CellWriter();
    for (const [id, value] of mergeCells([this.cells.bytes], coarsens)) cells.write(id, value);
    this.cells = cells.trim();
    this.mergedLength = cells.length;
  }
}

export class Rollup {
  private readonly store = new TimeSeries({
    create: () => new Slot(),
    limit: { maxSlots: MAX_SLOTS, join: (earlier, later) => Slot.join(earlier, later) },
  });
  private readonly series: Series[] = [];
  /** A range holds what happened in it, so the warm-up is not kept apart. */
  private readonly newId = (series: Series): number => this.series.push({ ...series, warmup: undefined }) - 1;
  private readonly counted = new SeriesMap(this.newId);
  private readonly timed = new SeriesMap(this.newId);

  constructor(private readonly maxBytes = MAX_BYTES) {}

  get slotSeconds(): number {
    return this.store.slotSeconds;
  }

  add({
    second,
    counts,
    timings,
    failures,
  }: Pick<Batch, 'second' | 'counts' | 'timings' | 'failures'>): void {
    const slot = this.store.at(second);
    for (const [series, count] of counts.concat(failures.map(asCount)))
      slot.cells.write(this.counted.at(series), count);
    for (const [series, data] of timings)
      slot.cells.write(this.timed.at(series), new Histogram().merge(data));
    if (slot.cells.length > 4 * slot.mergedLength + 100_000) slot.merge(this.isCoarse);
    else this.compactOneSlot();
  }

  /** Does at once the work that `add` spreads out, so that the limits hold. */
  settle(): void {
    while (this.compactOneSlot(this.store.slots.length));
  }

  /** The slots that touch the range, one entry each. */
  cells(range: Range = { from: 0, to: Infinity }): Cells {
    const chosen = slotsIn(this.store.slots, this.slotSeconds, range);
    return { series: this.series, slots: chosen.map(({ cells }) => toBase64(cells.bytes)) };
  }

  private get isCoarse(): boolean {
    return this.slotSeconds > EXACT_SECONDS;
  }

  /**
   * Merges one slot only, since visits wait for the coordinator. By default it leaves out the newest, which is still
   * filling. Says whether more work is left.
   */
  private compactOneSlot(before = this.store.slots.length - 1): boolean {
    const { slots } = this.store;
    const [unmerged, next] = slots.filter((slot, index) => index < before && !slot.isMerged);
    unmerged?.merge(this.isCoarse);
    if (next) return true;
    const bytes = sumOf(slots, ({ mergedLength }) => mergedLength);
    if (bytes <= this.maxBytes || slots.length === 1) return false;
    this.store.widen();

    return true;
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
  values.forEach(([, value], id) =>
    cells.write(id, typeof value === 'number' ? value : new Histogram().merge(value)),
  );
  return { series: values.map(([series]) => series), slots: [toBase64(cells.bytes)] };
}

export function totalsOf({ series, slots }: Cells, background?: ReadonlySet<string>): Totals {
  const totals = new Totals(background);
  // In the order of first appearance in the run, so that rows keep their places from range to range.
  for (const [id, value] of [...mergeCells(slots.map(fromBase64), false)].sort(([a], [b]) => a - b)) {
    const one = series[id] as Series;
    if (typeof value === 'number') totals.add([[one, value]], []);
    else totals.add([], [[one, value.data()]]);
  }
  return totals;
}
