// What the charts show, in bounded memory. As a run grows its points are merged, and a merged point keeps each
// percentile's highest value, and each level's peak and total.
import type { Batch, RunEvent, Series } from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';
import { round, sumOf } from '../core/numbers.ts';
import type { SampleEvent } from '../core/probes.ts';
import type { Level, LineKind, Point, Percentiles, TimeLineKind } from '../core/view.ts';
import { Histogram } from './histogram.ts';
import { lineValuesOf } from './probe-lines.ts';
import { callKindNamed, metricNamed } from './registry.ts';
import { TimeSeries } from './time-series.ts';

/** A second's histograms are kept this long for late batches, which is longer than a worker may stay silent. */
export const OPEN_SECONDS = 60;
/** When either limit is exceeded, closed points are merged in pairs. */
const MAX_POINTS = 1024;
const MAX_JSON_LENGTH = 2_000_000;
const MIN_POINTS = 64;
export const HEAT_ROWS_PER_DECADE = 5;
const ALL_STEPS = lineKey('all', 'steps');

/** The names of the background scenarios. */
type Background = ReadonlySet<string | undefined>;

/** The key of a line in a point. Never a bare name, which might be `__proto__`. */
export function lineKey(kind: LineKind | TimeLineKind, name: string): string {
  return `${kind} ${name}`;
}

export function emptyPoint(second: number, seconds = 1): Point {
  return { second, seconds, spreads: {}, levels: {}, heat: {}, saturated: false, profiled: false };
}

/** Adds what `other` holds to `point`, whose own time stays as it is. */
export function mergeInto(point: Point, other: Point): Point {
  for (const key in other.spreads) {
    const spread = other.spreads[key] as Percentiles;
    const known = point.spreads[key];
    point.spreads[key] = known
      ? (known.map((ms, at) => Math.max(ms, spread[at] ?? 0)) as Percentiles)
      : spread;
  }
  for (const key in other.levels) addLevel(point, key, other.levels[key] as Level);
  for (const row in other.heat) point.heat[row] = (point.heat[row] ?? 0) + (other.heat[row] ?? 0);
  point.saturated ||= other.saturated;
  point.profiled ||= other.profiled;
  return point;
}

export function addLevel({ levels }: Point, key: string, level: Level): void {
  const [peak, total, seconds] = level;
  const known = levels[key];
  levels[key] = known
    ? [Math.max(known[0], peak), round(known[1] + total), round(known[2] + seconds)]
    : level;
}

/** The `Level` of a value that was constant for `seconds`. */
export function levelOf(value: number, seconds = 1): Level {
  return [round(value), round(value * seconds), round(seconds)];
}

/** Joins the points that begin within each `width` seconds. It changes none of those given. */
export function downsample(points: Point[], width: number): Point[] {
  const groups = new Map<number, Point[]>();
  for (const point of points) getOrCreate(groups, Math.floor(point.second / width), () => []).push(point);
  return [...groups.values()].map((group) => {
    const first = group[0] as Point;
    const last = group.at(-1) as Point;
    if (first === last) return first;
    return group.reduce(mergeInto, emptyPoint(first.second, last.second + last.seconds - first.second));
  });
}

/** The key of the line to which a count adds, if the registry has it drawn. */
function countLineOf({ metric, detail }: Series): string | undefined {
  const declared = metricNamed(metric);
  const chart = declared?.type === 'count' ? declared.chart : undefined;
  const line = chart?.line ?? detail;
  return chart && line !== undefined ? lineKey(chart.panel, line) : undefined;
}

/** The keys of the lines to which a time adds. */
function timeLinesOf({ metric, name = '', scenario }: Series, background: Background): string[] {
  if (metric === 'step')
    return background.has(scenario) ? [lineKey('background', name)] : [lineKey('step', name), ALL_STEPS];
  const declared = metricNamed(metric);
  if (declared?.type === 'time' && declared.chartTitle) return [lineKey(metric, name)];
  const kind = callKindNamed(metric);
  // A page has too many routes for a line each.
  return kind ? [lineKey(kind.noun, kind.hasStatus ? 'all requests' : name)] : [];
}

/** A second that batches and samples may still add to. */
class OpenSecond {
  private readonly histograms = new Map<string, Histogram>();
  private readonly counts = new Map<string, number>();
  /** Holds what probes have added. */
  private readonly sampled: Point;
  private cached: Point | undefined;

  constructor(second: number) {
    this.sampled = emptyPoint(second);
  }

  addBatch({ counts, timings }: Batch, background: Background): void {
    this.cached = undefined;
    for (const [series, amount] of counts) {
      const key = countLineOf(series);
      if (key) this.counts.set(key, (this.counts.get(key) ?? 0) + amount);
    }
    for (const [series, data] of timings) {
      for (const key of timeLinesOf(series, background))
        getOrCreate(this.histograms, key, () => new Histogram()).merge(data);
    }
  }

  addLevel(key: string, level: Level): void {
    this.cached = undefined;
    addLevel(this.sampled, key, level);
  }

  markProfiled(): void {
    this.cached = undefined;
    this.sampled.profiled = true;
  }

  get point(): Point {
    this.cached ??= this.toPoint();
    return this.cached;
  }

  private toPoint(): Point {
    const point = mergeInto(emptyPoint(this.sampled.second), this.sampled);
    for (const [key, count] of this.counts) point.levels[key] = levelOf(count);
    for (const [key, histogram] of this.histograms) {
      const { p50, p95, p99, max } = histogram.timing();
      point.spreads[key] = [p50 ?? 0, p95 ?? 0, p99 ?? 0, max ?? 0];
    }
    this.histograms.get(ALL_STEPS)?.forEach((ms, count) => {
      // The 1e-9 keeps a value on a row's boundary from being rounded into the row below.
      const row = Math.floor(HEAT_ROWS_PER_DECADE * Math.log10(Math.max(1, ms)) + 1e-9);
      point.heat[row] = (point.heat[row] ?? 0) + count;
    });
    return point;
  }
}

/** A point of seconds that are closed. Once it is complete it is kept as JSON, which takes a third of the room. */
class ClosedPoint {
  constructor(private content: Point | string) {}

  get point(): Point {
    return typeof this.content === 'string' ? (JSON.parse(this.content) as Point) : this.content;
  }

  /** 0 while it is not packed. */
  get jsonLength(): number {
    return typeof this.content === 'string' ? this.content.length : 0;
  }

  add(other: Point): this {
    const point = mergeInto(this.point, other);
    point.seconds = Math.max(point.seconds, other.second + other.seconds - point.second);
    this.content = point;
    return this;
  }

  pack(): this {
    if (typeof this.content !== 'string') this.content = JSON.stringify(this.content);
    return this;
  }
}

export class Points {
  private readonly closed = new TimeSeries({
    create: (second) => new ClosedPoint(emptyPoint(second)),
    // Packed at once: if all were open together, the heap would grow by megabytes, and keep them.
    limit: { maxSlots: MAX_POINTS, join: (earlier, later) => earlier.add(later.point).pack() },
  });
  private readonly open: OpenSecond[] = [];
  private firstOpen = 0;
  /** The names of the processes that have a line. */
  private readonly processes = new Set<string>();

  /** `background` names the scenarios whose steps are drawn apart. */
  constructor(private readonly background: Background) {}

  /** How many seconds each closed point covers: a power of two. */
  get pointSeconds(): number {
    return this.closed.slotSeconds;
  }

  add(event: RunEvent): void {
    if (event.type === 'batch')
      this.updateSecond(event.second, (open) => open.addBatch(event, this.background));
    else if (event.type === 'probe') this.addSample(event);
    else if (event.type === 'profiling') this.updateSecond(event.second, (open) => open.markProfiled());
  }

  /** Makes sure that the points reach this second. */
  extendTo(second: number): void {
    while (this.firstOpen + this.open.length <= second) {
      this.open.push(new OpenSecond(this.firstOpen + this.open.length));
      if (this.open.length <= OPEN_SECONDS) continue;
      this.firstOpen++;
      this.store((this.open.shift() as OpenSecond).point);
    }
  }

  /** Consecutive points, from the one that holds this second. */
  from(second: number): Point[] {
    const closed =
      second < this.firstOpen ? this.closed.slots.slice(Math.floor(second / this.pointSeconds)) : [];
    return closed
      .map(({ point }) => point)
      .concat(this.open.slice(Math.max(0, second - this.firstOpen)).map(({ point }) => point));
  }

  private addSample(sample: SampleEvent): void {
    const { second, overMs } = sample;
    if (overMs < 1) return;
    this.updateSecond(second, (open) => {
      for (const [measure, line, value] of lineValuesOf(sample, this.processes))
        open.addLevel(lineKey(measure, line), levelOf(value, overMs / 1000));
    });
  }

  private updateSecond(second: number, apply: (open: OpenSecond) => void): void {
    this.extendTo(second);
    // A late event for a closed second is collected separately, and then merged into its point.
    const open = this.open[second - this.firstOpen] ?? new OpenSecond(second);
    apply(open);
    if (second < this.firstOpen) this.store(open.point);
  }

  private store(point: Point): void {
    const { closed } = this;
    closed.at(point.second).add(point);
    const isTooLarge = sumOf(closed.slots, ({ jsonLength }) => jsonLength) > MAX_JSON_LENGTH;
    if (isTooLarge && closed.slots.length > MIN_POINTS) closed.widen();
    for (const complete of closed.slots.slice(0, -1)) complete.pack();
  }
}
