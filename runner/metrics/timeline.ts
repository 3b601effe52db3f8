// A run second by second: users, sessions, visits and the generator's own delays.
import type {
  Batch,
  Gauge,
  GaugeChange,
  HistogramData,
  MachineSample,
  ResourceUsage,
} from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import { countOf, Histogram } from './histogram.ts';
import { OPEN_SECONDS } from './chart-points.ts';
import { CALL_KINDS, callKindNamed } from './registry.ts';
import { UNFINISHED } from './samples.ts';
import { TimeSeries } from './time-series.ts';

/** How a gauge moved within a second, from its level at the second's start. Worked out when read: batches are many. */
class GaugeMovement {
  /** Absent while nothing has come since it was settled, as in all but the newest seconds. */
  private changes: GaugeChange[] | undefined;
  private measured: { net: number; rise: number } | undefined;
  private settledNet = 0;
  private settledRise = 0;

  add(changes: GaugeChange[]): void {
    if (changes.length === 0) return;
    this.changes ??= [];
    for (const change of changes) this.changes.push(change);
    this.measured = undefined;
  }

  /** The level at the second's end. */
  get net(): number {
    return this.measure()?.net ?? this.settledNet;
  }

  /** The highest level within the second. */
  get rise(): number {
    return this.measure()?.rise ?? this.settledRise;
  }

  /** Lets go of the single changes. */
  settle(): void {
    const { net, rise } = this;
    this.settledNet = net;
    this.settledRise = rise;
    this.changes = undefined;
    this.measured = undefined;
  }

  private measure(): { net: number; rise: number } | undefined {
    if (!this.changes || this.measured) return this.measured;
    let net = this.settledNet;
    let rise = this.settledRise;
    // Within one ms, closings come first: one that hands over to another is not two at once.
    for (const [, change] of this.changes.sort(([a, up], [b, down]) => a - b || up - down)) {
      net += change;
      rise = Math.max(rise, net);
    }
    this.measured = { net, rise };
    return this.measured;
  }
}

const DELAYS = ['loop', 'page', 'start', 'answer'] as const;
const PERCENTS = [50, 95] as const;

/** One second's delays of the generator. One worker that is stuck must not be averaged away, so each has its own. */
class Delays {
  private histograms: Map<string, Map<number, Histogram>> | undefined = new Map();
  /** Each of `PERCENTS` for each of `DELAYS`, in one list: a run keeps one for every second. */
  private known: number[] | undefined;

  add(kind: string, source: number, data: HistogramData): void {
    if (!this.histograms) return;
    const bySource = getOrCreate(this.histograms, kind, () => new Map<number, Histogram>());
    getOrCreate(bySource, source, () => new Histogram()).merge(data);
    this.known = undefined;
  }

  /** A percentile of one kind of delay, in the worker where it was worst. */
  worst(kind: (typeof DELAYS)[number], percent: (typeof PERCENTS)[number] = 50): number {
    return this.measure()[PERCENTS.length * DELAYS.indexOf(kind) + PERCENTS.indexOf(percent)] ?? 0;
  }

  settle(): void {
    this.measure();
    this.histograms = undefined;
  }

  private measure(): number[] {
    this.known ??= DELAYS.flatMap((kind) => {
      const all = [...(this.histograms?.get(kind)?.values() ?? [])];
      return PERCENTS.map((percent) =>
        all.reduce((most, one) => Math.max(most, one.percentileOrZero(percent)), 0),
      );
    }).slice();
    return this.known;
  }
}

export type ActivityCount = 'arrivals' | 'calls' | 'updateCauses' | 'updates' | 'answers' | 'faults';

/** By metric: what it adds to, or takes from, a second's activity. */
const ACTIVITY = new Map<string, [ActivityCount, sign: number][]>();

function countsAs(metric: string, activity: ActivityCount, sign = 1): void {
  getOrCreate(ACTIVITY, metric, () => []).push([activity, sign]);
}

countsAs('visit.started', 'arrivals');
countsAs('visit.dropped', 'arrivals');
countsAs('visit.failed', 'faults');
for (const { name } of PROTOCOLS) countsAs(`${name}.disconnects`, 'faults');
for (const { name } of CALL_KINDS) {
  countsAs(`${name}.calls`, 'calls');
  countsAs(`${name}.errors`, 'faults');
}
for (const updates of PROTOCOLS.flatMap((protocol) => protocol.updates ?? [])) {
  countsAs(`${updates.cause.name}.calls`, 'updateCauses');
  countsAs(updates.metric, 'updates');
  countsAs(updates.initialMetric, 'updates', -1);
}

/** One second of a run. */
export class Moment {
  readonly visits = { passed: 0, failed: 0, dropped: 0 };
  readonly activity: Record<ActivityCount, number> = {
    arrivals: 0,
    calls: 0,
    updateCauses: 0,
    updates: 0,
    answers: 0,
    faults: 0,
  };
  /** Without those of background scenarios. */
  stepsEnded = 0;
  readonly delays = new Delays();
  readonly gauges: Record<Gauge, GaugeMovement> = {
    users: new GaugeMovement(),
    sessions: new GaugeMovement(),
  };
  machine: MachineSample | undefined;
}

/** The run, second by second, the warm-up included. Nothing here grows with the number of steps: that is in `Points`. */
export class Timeline {
  private readonly store = new TimeSeries({ create: (second) => this.open(second) });

  constructor(private readonly background: ReadonlySet<string> = new Set()) {}

  get moments(): Moment[] {
    return this.store.slots;
  }

  at(second: number): Moment {
    return this.store.at(second);
  }

  add({ source, second, counts, timings, gauges }: Batch): void {
    const moment = this.at(second);
    for (const [{ metric }, amount] of counts) {
      if (metric === 'visit.passed') moment.visits.passed += amount;
      else if (metric === 'visit.failed') moment.visits.failed += amount;
      else if (metric === 'visit.dropped') moment.visits.dropped += amount;
      for (const [activity, sign] of ACTIVITY.get(metric) ?? []) moment.activity[activity] += sign * amount;
    }
    for (const [{ metric, name = '', scenario = '', detail }, data] of timings) {
      if (metric === 'step' && !this.background.has(scenario)) moment.stepsEnded += countOf(data);
      else if (metric === 'generator.delay') moment.delays.add(name, source, data);
      const isWait = metric === 'step' || callKindNamed(metric) !== undefined;
      if (isWait && detail !== UNFINISHED) moment.activity.answers += countOf(data);
    }
    for (const gauge of ['users', 'sessions'] as const) moment.gauges[gauge].add(gauges[gauge] ?? []);
  }

  /** A gauge's highest level in each second, and its level now. */
  levels(gauge: Gauge): { peaks: number[]; now: number } {
    let now = 0;
    const peaks = this.moments.map(({ gauges }) => {
      const peak = now + gauges[gauge].rise;
      now += gauges[gauge].net;
      return peak;
    });
    return { peaks, now };
  }

  /** Makes a new second's moment, and settles the one for which no more batches can come. */
  private open(second: number): Moment {
    const closed = this.moments[second - OPEN_SECONDS];
    if (closed) for (const part of [closed.delays, ...Object.values(closed.gauges)]) part.settle();
    return new Moment();
  }
}

export function cpuPercent({ cpuMs, overMs }: ResourceUsage): number {
  return Math.round((1000 * cpuMs) / overMs) / 10;
}
