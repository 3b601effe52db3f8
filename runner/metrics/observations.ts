// The times, and the amounts of data, that the diagnosis follows through a run. It reads the rest from the timeline and the fold.
import type { Batch, Series } from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import { Histogram } from './histogram.ts';
import { callKindNamed, RESPONSE_METRICS } from './registry.ts';
import { MEDIUM } from './scales.ts';
import { SeriesMap } from './series-map.ts';
import { TimeSeries } from './time-series.ts';

const MAX_SLICES = 256;
/** How many steps or calls of each role are followed. Those that appear later are not. */
export const MAX_OPERATIONS_PER_ROLE = 50;

/** Steps and deliveries tell what people feel. The steps of background scenarios, and then calls, stand in for them. */
export const ROLES = ['step', 'delivery', 'background', 'call', 'request'] as const;
export type Role = (typeof ROLES)[number];

export interface OperationName {
  role: Role;
  name: string;
  scenario: string;
}

/** Something that users wait for. Each is only ever compared with itself, so a changing mix is no slowdown. */
export interface TimedOperation extends OperationName {
  /** The times in each slice. */
  times: (Histogram | undefined)[];
  /** By slice: how much of a step's time passed with no call outstanding. */
  pageMs: number[];
}

/** What each wait took in a few seconds of the run. */
type TimeSlice = Map<OperationName, { times: Histogram; pageMs: number }>;

function sampleOf(slice: TimeSlice, operation: OperationName): { times: Histogram; pageMs: number } {
  return getOrCreate(slice, operation, () => ({ times: new Histogram(MEDIUM), pageMs: 0 }));
}

function joinSlices(earlier: TimeSlice, later: TimeSlice): TimeSlice {
  for (const [operation, { times, pageMs }] of later) {
    const sample = sampleOf(earlier, operation);
    sample.times.merge(times);
    sample.pageMs += pageMs;
  }
  return earlier;
}

function compact(slice: TimeSlice): TimeSlice {
  for (const { times } of slice.values()) times.buckets.compact();
  return slice;
}

const AMOUNT_METRICS = new Set(
  PROTOCOLS.flatMap(({ updates }) =>
    updates ? [updates.metric, updates.bytesMetric, updates.initialMetric] : [],
  ),
);

/** The counts of a few seconds of the run, by metric and subject. */
type AmountSlice = Map<string, number>;

function joinAmounts(earlier: AmountSlice, later: AmountSlice): AmountSlice {
  for (const [key, amount] of later) earlier.set(key, (earlier.get(key) ?? 0) + amount);
  return earlier;
}

export class Observations {
  /** Whether there were more steps or calls than are followed. */
  hasUnfollowed = false;
  private readonly slices: TimeSeries<TimeSlice> = new TimeSeries({
    create: () => this.openSlice(),
    limit: { maxSlots: MAX_SLICES, join: (earlier, later) => compact(joinSlices(earlier, later)) },
  });
  private readonly amountSlices = new TimeSeries<AmountSlice>({
    create: () => new Map(),
    limit: { maxSlots: MAX_SLICES, join: joinAmounts },
  });
  private readonly byRole = new Map(ROLES.map((role) => [role, new Map<string, OperationName>()]));
  private readonly bySeries = new SeriesMap((series) => this.follow(series) ?? null);

  /** `background` names the background scenarios. */
  constructor(private readonly background: ReadonlySet<string | undefined>) {}

  get sliceSeconds(): number {
    return this.slices.slotSeconds;
  }

  /** All that are followed, in the order of `ROLES` and then of their first appearance. */
  operations(): TimedOperation[] {
    const names = [...this.byRole.values()].flatMap((operations) => [...operations.values()]);
    return names.map((name) => {
      const samples = this.slices.slots.map((slice) => slice.get(name));
      return {
        ...name,
        times: samples.map((sample) => (sample?.times.count ? sample.times : undefined)),
        pageMs: samples.map((sample) => sample?.pageMs ?? 0),
      };
    });
  }

  /** The step or call that a series has the times of, if that is followed. It is the same object each time. */
  operationOf(series: Series): OperationName | undefined {
    return series.metric === 'step.page' ? undefined : (this.bySeries.at(series) ?? undefined);
  }

  /** Each one's times, from the slice that holds this second on. */
  timesSince(second: number): Map<OperationName, Histogram> {
    const pooled: TimeSlice = new Map();
    for (const slice of this.slices.slots.slice(Math.floor(second / this.sliceSeconds)))
      joinSlices(pooled, slice);
    return new Map([...pooled].map(([operation, { times }]) => [operation, times]));
  }

  /** By slice: one of a protocol's `updates` metrics, for the data about one subject, such as a collection. */
  amounts(metric: string, subject: string): number[] {
    return this.amountSlices.slots.map((slice) => slice.get(`${metric} ${subject}`) ?? 0);
  }

  add({ second, counts, timings }: Batch): void {
    const amounts = this.amountSlices.at(second);
    for (const [{ metric, name, detail }, amount] of counts) {
      if (!AMOUNT_METRICS.has(metric)) continue;
      const key = `${metric} ${detail ?? name}`;
      amounts.set(key, (amounts.get(key) ?? 0) + amount);
    }
    const slice = this.slices.at(second);
    for (const [series, data] of timings) {
      const operation = this.bySeries.at(series);
      if (!operation) continue;
      const sample = sampleOf(slice, operation);
      if (series.metric === 'step.page') sample.pageMs += data.sum;
      else sample.times.merge(data);
    }
  }

  /** The newest slice may still get late batches, but the one before it is as good as complete. */
  private openSlice(): TimeSlice {
    const complete = this.slices.slots.at(-2);
    if (complete) compact(complete);
    return new Map();
  }

  private roleOf({ metric, scenario }: Series): Role | undefined {
    if (metric === 'step' || metric === 'step.page')
      return this.background.has(scenario) ? 'background' : 'step';
    if (RESPONSE_METRICS.includes(metric)) return 'delivery';
    const kind = callKindNamed(metric);
    return kind && (kind.hasStatus ? 'request' : 'call');
  }

  private follow(series: Series): OperationName | undefined {
    const role = this.roleOf(series);
    const operations = role && this.byRole.get(role);
    if (!role || !operations) return undefined;
    const { metric, name = '', scenario = '' } = series;
    const key = JSON.stringify([role === 'call' && metric, name, scenario]);
    if (!operations.has(key)) {
      if (operations.size < MAX_OPERATIONS_PER_ROLE) operations.set(key, { role, name, scenario });
      else this.hasUnfollowed ||= role !== 'request';
    }
    return operations.get(key);
  }
}
