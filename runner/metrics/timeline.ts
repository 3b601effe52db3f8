import type { Batch, Gauge, GaugeChange, HistogramData, MachineSample, Usage } from '../core/events.ts';
import { Histogram } from './histogram.ts';
import { OPEN_SECONDS } from './points.ts';
import { entry } from '../core/maps.ts';

/** How a gauge moved within a second, from its level at the second's start. Worked out when read: batches are many. */
class Movement {
  /** Absent while nothing has come since it was settled, as in all but the newest seconds. */
  private open: { changes: GaugeChange[]; known?: [net: number, rise: number] } | undefined;
  private settledNet = 0;
  private settledRise = 0;

  add(changes: GaugeChange[]): void {
    if (changes.length === 0) return;
    this.open = { changes: this.open?.changes ?? [] };
    for (const change of changes) this.open.changes.push(change);
  }

  get net(): number {
    return this.measure()?.[0] ?? this.settledNet;
  }

  get rise(): number {
    return this.measure()?.[1] ?? this.settledRise;
  }

  settle(): void {
    [this.settledNet, this.settledRise] = [this.net, this.rise];
    this.open = undefined;
  }

  private measure(): [net: number, rise: number] | undefined {
    const { open } = this;
    if (!open || open.known) return open?.known;
    let [net, rise] = [this.settledNet, this.settledRise];
    // Within one ms, closings come first: one that hands over to another is not two at once.
    for (const [, change] of open.changes.sort(([a, up], [b, down]) => a - b || up - down))
      rise = Math.max(rise, (net += change));
    return (open.known = [net, rise]);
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
    const bySource = entry(this.histograms, kind, () => new Map<number, Histogram>());
    entry(bySource, source, () => new Histogram()).merge(data);
    this.known = undefined;
  }

  /** In the worker where it was worst. */
  worst(kind: (typeof DELAYS)[number], percent: (typeof PERCENTS)[number] = 50): number {
    return this.measure()[PERCENTS.length * DELAYS.indexOf(kind) + PERCENTS.indexOf(percent)] ?? 0;
  }

  settle(): void {
    this.measure();
    this.histograms = undefined;
  }

  private measure(): number[] {
    return (this.known ??= DELAYS.flatMap((kind) => {
      const all = [...(this.histograms?.get(kind)?.values() ?? [])];
      return PERCENTS.map((percent) =>
        all.reduce((most, one) => Math.max(most, one.percentile(percent) ?? 0), 0),
      );
    }).slice());
  }
}

export class Moment {
  readonly visits = { passed: 0, failed: 0, dropped: 0 };
  /** Without those of background scenarios. */
  stepsEnded = 0;
  readonly delays = new Delays();
  readonly gauges: Record<Gauge, Movement> = { users: new Movement(), sessions: new Movement() };
  machine: MachineSample | undefined;
}

/** The run, second by second, the warm-up included. Nothing here grows with the number of steps: that is in `Points`. */
export class Timeline {
  readonly moments: Moment[] = [];

  constructor(private readonly background: ReadonlySet<string> = new Set()) {}

  at(second: number): Moment {
    while (this.moments.length <= second) {
      const old = this.moments[this.moments.length - OPEN_SECONDS];
      if (old) for (const part of [old.delays, ...Object.values(old.gauges)]) part.settle();
      this.moments.push(new Moment());
    }
    return this.moments[second] as Moment;
  }

  add({ source, second, counts, timings, gauges }: Batch): void {
    const moment = this.at(second);
    for (const [{ metric }, amount] of counts) {
      if (metric === 'visit.passed') moment.visits.passed += amount;
      else if (metric === 'visit.failed') moment.visits.failed += amount;
      else if (metric === 'visit.dropped') moment.visits.dropped += amount;
    }
    for (const [{ metric, name = '', scenario = '' }, data] of timings) {
      if (metric === 'step' && !this.background.has(scenario)) {
        moment.stepsEnded += data.buckets.reduce((sum, count, at) => sum + (at % 2) * count, 0);
      } else if (metric === 'generator.delay') moment.delays.add(name, source, data);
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
}

export function cpuPercent({ cpuMs, overMs }: Usage): number {
  return Math.round((1000 * cpuMs) / overMs) / 10;
}
