// What the charts show, in bounded memory. An old point covers many seconds and holds the highest of them.
import type { Batch, RunEvent } from '../core/events.ts';
import type { SampleEvent } from '../core/probes.ts';
import type { Level, Measure, Point, Spread, Timed } from '../core/view.ts';
import { Histogram } from './histogram.ts';
import { readingsOf } from './readings.ts';
import { entry } from '../core/maps.ts';

/** A second's histograms are kept this long for late batches, which is longer than a worker may stay silent. */
export const OPEN_SECONDS = 60;
/** Past either limit, old points become twice as long. */
const MAX_POINTS = 1024;
const MAX_JSON_LENGTH = 2_000_000;
const MIN_POINTS = 64;
export const HEAT_ROWS_PER_DECADE = 5;

/** The counts that are drawn, each as the line of this name. */
const COUNTED: Record<string, [Measure, string]> = {
  'visit.started': ['visits', 'started'],
  'visit.passed': ['visits', 'passed'],
  'visit.failed': ['visits', 'failed'],
  'visit.dropped': ['visits', 'dropped'],
  'step.passed': ['work', 'steps'],
  'step.failed': ['work', 'steps'],
  'ddp.method.calls': ['work', 'DDP methods'],
  'ddp.subscription.calls': ['work', 'DDP subscriptions'],
  'http.calls': ['work', 'HTTP requests'],
};
const TRAFFIC: Record<string, Measure> = { 'ddp.messages': 'messages', 'ddp.bytes': 'bytes' };

/** The key of a line in a point. Never a bare name, which might be `__proto__`. */
export function lineKey(kind: Measure | Timed, name: string): string {
  return `${kind} ${name}`;
}

export function emptyPoint(second: number, seconds = 1): Point {
  return { second, seconds, spreads: {}, levels: {}, heat: {}, saturated: false, profiled: false };
}

function short(value: number): number {
  return Math.round(value * 1000) / 1000;
}

/** Adds what `other` holds to `point`, whose own time stays as it is. */
export function absorb(point: Point, other: Point): Point {
  for (const key in other.spreads) {
    const [spread, known] = [other.spreads[key] as Spread, point.spreads[key]];
    point.spreads[key] = known ? (known.map((ms, at) => Math.max(ms, spread[at] ?? 0)) as Spread) : spread;
  }
  for (const key in other.levels) addLevel(point, key, other.levels[key] as Level);
  for (const row in other.heat) point.heat[row] = (point.heat[row] ?? 0) + (other.heat[row] ?? 0);
  point.saturated ||= other.saturated;
  point.profiled ||= other.profiled;
  return point;
}

export function addLevel({ levels }: Point, key: string, level: Level): void {
  const known = levels[key];
  levels[key] = known
    ? [Math.max(known[0], level[0]), short(known[1] + level[1]), short(known[2] + level[2])]
    : level;
}

/** A value that held for some seconds. */
export function levelOf(value: number, seconds = 1): Level {
  return [short(value), short(value * seconds), short(seconds)];
}

/** Joins the points that begin within each `width` seconds. It changes none of those given. */
export function thin(points: Point[], width: number): Point[] {
  const groups = new Map<number, Point[]>();
  for (const point of points) entry(groups, Math.floor(point.second / width), () => []).push(point);
  return [...groups.values()].map((group) => {
    const [first, last] = [group[0] as Point, group.at(-1) as Point];
    if (first === last) return first;
    return group.reduce(absorb, emptyPoint(first.second, last.second + last.seconds - first.second));
  });
}

/** A second that batches and samples may still add to. */
class OpenSecond {
  private readonly histograms = new Map<string, Histogram>();
  private readonly counts = new Map<string, number>();
  private readonly rest: Point;
  private made: Point | undefined;

  constructor(second: number) {
    this.rest = emptyPoint(second);
  }

  add({ counts, timings }: Batch, background: ReadonlySet<string | undefined>): void {
    this.made = undefined;
    for (const [{ metric, detail = '' }, amount] of counts) {
      const line = COUNTED[metric] ?? (TRAFFIC[metric] && ([TRAFFIC[metric], detail] as const));
      const key = line && lineKey(line[0], line[1]);
      if (key) this.counts.set(key, (this.counts.get(key) ?? 0) + amount);
    }
    for (const [{ metric, name = '', scenario }, data] of timings) {
      const merge = (kind: Timed, line: string): unknown =>
        entry(this.histograms, lineKey(kind, line), () => new Histogram()).merge(data);
      if (metric === 'ddp.method') merge('method', name);
      else if (metric === 'ddp.subscription') merge('subscription', name);
      else if (metric === 'step' && background.has(scenario)) merge('background', name);
      else if (metric === 'step') {
        merge('step', name);
        merge('all', 'steps');
      }
    }
  }

  note(change: (point: Point) => void): void {
    this.made = undefined;
    change(this.rest);
  }

  get point(): Point {
    if (this.made) return this.made;
    const point = absorb(emptyPoint(this.rest.second), this.rest);
    for (const [key, count] of this.counts) point.levels[key] = levelOf(count);
    for (const [key, histogram] of this.histograms) {
      const { p50, p95, p99, max } = histogram.timing();
      point.spreads[key] = [p50 ?? 0, p95 ?? 0, p99 ?? 0, max ?? 0];
    }
    const buckets = this.histograms.get(lineKey('all', 'steps'))?.data().buckets ?? [];
    for (let at = 0; at < buckets.length; at += 2) {
      const row = Math.floor(HEAT_ROWS_PER_DECADE * Math.log10(Math.max(1, buckets[at] ?? 0)) + 1e-9);
      point.heat[row] = (point.heat[row] ?? 0) + (buckets[at + 1] ?? 0);
    }
    return (this.made = point);
  }
}

function unpack(point: Point | string): Point {
  return typeof point === 'string' ? (JSON.parse(point) as Point) : point;
}

export class Points {
  /** The length of the old points: a power of two. */
  pointSeconds = 1;
  /** Those that are complete are kept as JSON, which takes a third of the room. */
  private past: (Point | string)[] = [];
  private readonly open: OpenSecond[] = [];
  private firstOpen = 0;
  /** Of the old points as JSON, without the one that is still filling. */
  private length = 0;
  private readonly processes = new Set<string>();

  /** `background` names the scenarios whose steps are drawn apart. */
  constructor(private readonly background: ReadonlySet<string | undefined>) {}

  add(event: RunEvent): void {
    switch (event.type) {
      case 'batch':
        return this.change(event.second, (open) => open.add(event, this.background));
      case 'probe':
        return this.addSample(event);
      case 'profiling':
        return this.change(event.second, (open) => open.note((point) => (point.profiled = true)));
      default:
        return;
    }
  }

  /** Makes sure that the points reach this second. */
  reach(second: number): void {
    while (this.firstOpen + this.open.length <= second) {
      this.open.push(new OpenSecond(this.firstOpen + this.open.length));
      if (this.open.length <= OPEN_SECONDS) continue;
      this.firstOpen++;
      this.store((this.open.shift() as OpenSecond).point);
    }
  }

  /** Consecutive points, from the one that holds this second. */
  from(second: number): Point[] {
    const past = second < this.firstOpen ? this.past.slice(Math.floor(second / this.pointSeconds)) : [];
    return past
      .map(unpack)
      .concat(this.open.slice(Math.max(0, second - this.firstOpen)).map(({ point }) => point));
  }

  private addSample(sample: SampleEvent): void {
    const { second, overMs } = sample;
    const add = (point: Point): void => {
      for (const [measure, line, value] of readingsOf(sample, this.processes))
        addLevel(point, lineKey(measure, line), levelOf(value, overMs / 1000));
    };
    if (overMs >= 1) this.change(second, (open) => open.note(add));
  }

  private change(second: number, apply: (open: OpenSecond) => void): void {
    this.reach(second);
    const open = this.open[second - this.firstOpen] ?? new OpenSecond(second);
    apply(open);
    if (second < this.firstOpen) this.store(open.point);
  }

  private store(point: Point): void {
    const index = Math.floor(point.second / this.pointSeconds);
    if (index === this.past.length && index > 0) this.pack(index - 1);
    const kept = absorb(unpack(this.past[index] ?? emptyPoint(point.second)), point);
    kept.seconds = Math.max(kept.seconds, point.second + 1 - kept.second);
    this.past[index] = kept;
    if (this.past.length <= (this.length > MAX_JSON_LENGTH ? MIN_POINTS : MAX_POINTS)) return;
    this.past = thin(this.past.map(unpack), (this.pointSeconds *= 2));
    this.length = 0;
    for (let at = 0; at < this.past.length - 1; at++) this.pack(at);
  }

  private pack(index: number): void {
    this.length += (this.past[index] = JSON.stringify(unpack(this.past[index] as Point | string))).length;
  }
}
