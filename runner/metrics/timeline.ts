import type { Batch, Gauge, GaugeChange, HistogramData, MachineSample, Usage } from '../model/events.ts';
import { Histogram } from './histogram.ts';
import { OPEN_SECONDS } from './points.ts';
import { entry } from './series.ts';

/** How a gauge moved within a second, from its level at the second's start. Worked out when read: batches are many. */
class Movement {
  private changes: GaugeChange[] = [];
  private settled = { net: 0, rise: 0 };
  private known: { net: number; rise: number } | undefined = this.settled;

  add(changes: GaugeChange[]): void {
    for (const change of changes) this.changes.push(change);
    if (changes.length > 0) this.known = undefined;
  }

  get net(): number {
    return this.measure().net;
  }

  get rise(): number {
    return this.measure().rise;
  }

  settle(): void {
    this.settled = this.measure();
    this.changes = [];
  }

  private measure(): { net: number; rise: number } {
    if (this.known) return this.known;
    let { net, rise } = this.settled;
    // Within one ms, closings come first: one that hands over to another is not two at once.
    for (const [, change] of this.changes.sort(([a, up], [b, down]) => a - b || up - down))
      rise = Math.max(rise, (net += change));
    return (this.known = { net, rise });
  }
}

interface Worst {
  p50: number;
  p95: number;
}

function worstOf(histograms: Histogram[]): Worst {
  const at = (percent: number): number =>
    histograms.reduce((most, one) => Math.max(most, one.percentile(percent) ?? 0), 0);
  return { p50: at(50), p95: at(95) };
}

/** One second's delays of the generator. One worker that is stuck must not be averaged away, so each has its own. */
class Delays {
  private histograms: Map<string, Map<number, Histogram>> | undefined = new Map();
  private worst: Map<string, Worst> | undefined;

  add(kind: string, source: number, data: HistogramData): void {
    if (!this.histograms) return;
    entry(
      entry(this.histograms, kind, () => new Map()),
      source,
      () => new Histogram(),
    ).merge(data);
    this.worst = undefined;
  }

  /** By kind, such as `loop`: each percentile in the worker where it was worst. */
  get percentiles(): Map<string, Worst> {
    return (this.worst ??= new Map(
      [...(this.histograms ?? [])].map(([kind, bySource]) => [kind, worstOf([...bySource.values()])]),
    ));
  }

  settle(): void {
    this.worst = this.percentiles;
    this.histograms = undefined;
  }
}

export class Moment {
  readonly visits = { passed: 0, failed: 0, dropped: 0 };
  /** Without those of background scenarios. */
  stepsEnded = 0;
  readonly delays = new Delays();
  readonly gauges: Record<Gauge, Movement> = { users: new Movement(), sessions: new Movement() };
  readonly probes = new Map<string, Usage>();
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
