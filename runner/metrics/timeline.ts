import type { Batch, Gauge, GaugeChange, MachineSample, Usage } from '../model/events.ts';
import type { Percentiles } from '../model/view.ts';
import { Histogram } from './histogram.ts';
import { entry } from './series.ts';

/** A second's histograms are kept this long for late batches, which is longer than a worker may stay silent. */
const OPEN_SECONDS = 60;

/** How a gauge moved within a second, from its level at the second's start. */
class Movement {
  net = 0;
  rise = 0;
  private changes: GaugeChange[] = [];
  private settled = { net: 0, rise: 0 };

  add(changes: GaugeChange[]): void {
    // Within one ms, closings come first: one that hands over to another is not two at once.
    this.changes = [...this.changes, ...changes].sort(([a, up], [b, down]) => a - b || up - down);
    ({ net: this.net, rise: this.rise } = this.settled);
    for (const [, change] of this.changes) this.rise = Math.max(this.rise, (this.net += change));
  }

  settle(): void {
    this.settled = { net: this.net, rise: this.rise };
    this.changes = [];
  }
}

/** One second's timings by name, which shrink to their percentiles once the second is old. */
class Spread {
  readonly percentiles = new Map<string, Percentiles>();
  private histograms: Map<string, Histogram> | undefined = new Map();

  add(name: string, data: Batch['timings'][number][1]): void {
    if (!this.histograms) return;
    const histogram = entry(this.histograms, name, () => new Histogram()).merge(data);
    const at = (percent: number): number => histogram.percentile(percent) ?? 0;
    this.percentiles.set(name, { count: histogram.count, p50: at(50), p95: at(95), max: at(100) });
  }

  settle(): void {
    this.histograms = undefined;
  }
}

export class Moment {
  readonly visits = { passed: 0, failed: 0, dropped: 0 };
  readonly steps = new Spread();
  /** Without those of background scenarios. */
  stepsEnded = 0;
  /** The generator's own delays by kind and worker, such as `loop 1`: one worker that is stuck must not be averaged away. */
  readonly delays = new Spread();
  readonly gauges: Record<Gauge, Movement> = { users: new Movement(), sessions: new Movement() };
  readonly probes = new Map<string, Usage>();
  machine: MachineSample | undefined;
}

/** The run, second by second, the warm-up included. */
export class Timeline {
  readonly moments: Moment[] = [];

  constructor(private readonly background: ReadonlySet<string> = new Set()) {}

  at(second: number): Moment {
    while (this.moments.length <= second) {
      const old = this.moments[this.moments.length - OPEN_SECONDS];
      if (old) for (const part of [old.steps, old.delays, ...Object.values(old.gauges)]) part.settle();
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
        moment.steps.add(name, data);
        moment.stepsEnded += data.buckets.reduce((sum, count, at) => sum + (at % 2) * count, 0);
      } else if (metric === 'generator.delay') moment.delays.add(`${name} ${source}`, data);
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
