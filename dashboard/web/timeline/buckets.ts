// Thins a run to what a chart can show. A bucket holds the highest of its seconds, so no spike is lost.
import type { Percentiles, Point } from '../../../runner/model/view.ts';

const MAX_BUCKETS = 400;

export type Percentile = Exclude<keyof Percentiles, 'count'>;

export interface Level {
  highest: number;
  /** Whether some of the bucket's seconds have no sample. */
  gap: boolean;
}

export interface Bucket {
  second: number;
  seconds: number;
  users: number;
  sessions: number;
  passed: number;
  failed: number;
  dropped: number;
  /** Maps, since a step or a probe may be called `constructor`. */
  steps: Map<string, Record<Percentile, number>>;
  probes: Map<string, Level>;
  generatorCpu: Level | undefined;
  saturated: boolean;
}

function levelOf(samples: number[], seconds: number): Level {
  return { highest: Math.max(...samples), gap: samples.length < seconds };
}

function fold(points: Point[]): Bucket {
  const highest = (of: (point: Point) => number): number => Math.max(...points.map(of));
  const steps: Bucket['steps'] = new Map();
  const cpus = new Map<string, number[]>();
  for (const point of points) {
    for (const [name, step] of Object.entries(point.steps)) {
      const { p50, p95, max } = steps.get(name) ?? step;
      steps.set(name, {
        p50: Math.max(p50, step.p50),
        p95: Math.max(p95, step.p95),
        max: Math.max(max, step.max),
      });
    }
    for (const [name, { cpu }] of Object.entries(point.probes)) {
      const samples = cpus.get(name) ?? [];
      samples.push(cpu);
      cpus.set(name, samples);
    }
  }
  const generator = points.flatMap((point) => point.generatorCpu ?? []);
  return {
    second: points[0]!.second,
    seconds: points.length,
    users: highest((point) => point.users),
    sessions: highest((point) => point.sessions),
    passed: highest((point) => point.passed),
    failed: highest((point) => point.failed),
    dropped: highest((point) => point.dropped),
    steps,
    probes: new Map([...cpus].map(([name, samples]) => [name, levelOf(samples, points.length)])),
    generatorCpu: generator.length > 0 ? levelOf(generator, points.length) : undefined,
    saturated: points.some((point) => point.saturated),
  };
}

// An update replaces every point from some second on, so a bucket is unchanged while its last point is.
const folded = new WeakMap<Point, Bucket>();

export function toBuckets(timeline: Point[]): Bucket[] {
  // A power of two, so that the buckets' edges seldom move.
  const size = 2 ** Math.max(0, Math.ceil(Math.log2(timeline.length / MAX_BUCKETS)));
  const buckets: Bucket[] = [];
  for (let start = 0; start < timeline.length; start += size) {
    const end = Math.min(start + size, timeline.length);
    const last = timeline[end - 1]!;
    const known = folded.get(last);
    const bucket = known?.seconds === end - start ? known : fold(timeline.slice(start, end));
    folded.set(last, bucket);
    buckets.push(bucket);
  }
  return buckets;
}
