// What the stacked charts show. To add a chart, add a panel here.
import type { RunView } from '../../../runner/model/view.ts';
import { formatCount, formatMs, formatPercent } from '../../../runner/outputs/format.ts';
import type { Bucket, Percentile } from './buckets.ts';

/** How many `--series-N` colours there are. More lines than this cannot be told apart. */
const COLOURS = 8;
const SHAPES = ['circle', 'rect', 'triangle', 'rectRot'] as const;
const DASHES = [[], [7, 3], [9, 3, 2, 3], [3, 2]];

export type Shape = (typeof SHAPES)[number];

/** Each series of a chart differs from the next in its mark as well as its colour. */
export type Mark =
  | { kind: 'line'; dash: number[]; filled: boolean }
  /** Joined across empty seconds. */
  | { kind: 'points'; shape: Shape }
  | { kind: 'bars'; down: boolean; hollow: boolean };

export interface Series {
  /** Unique among all panels, which a name is not. */
  id: string;
  name: string;
  /** A CSS variable. */
  colour: string;
  mark: Mark;
  value: (bucket: Bucket) => number | undefined;
  /** Whether the line breaks in a bucket that has a value. */
  breaks?: (bucket: Bucket) => boolean | undefined;
  /** Not drawn until asked for. */
  spare?: boolean;
}

export interface Panel {
  id: 'users' | 'visits' | 'steps' | 'cpu';
  title: string;
  format: (value: number | null) => string;
  /** The axis reaches at least this far, so that noise does not look like a peak. */
  floor: number;
  series: Series[];
}

function colourAt(index: number): string {
  return `--series-${index % COLOURS}`;
}

function namesIn(buckets: Bucket[], key: 'steps' | 'probes', first: object): string[] {
  const names = new Set(Object.keys(first));
  for (const bucket of buckets) for (const name of bucket[key].keys()) names.add(name);
  return [...names];
}

export function peakOf(
  series: Pick<Series, 'value'>,
  buckets: Bucket[],
): { value: number; second: number } | undefined {
  let peak: { value: number; second: number } | undefined;
  for (const bucket of buckets) {
    const value = series.value(bucket);
    if (value !== undefined && (!peak || value > peak.value)) peak = { value, second: bucket.second };
  }
  return peak;
}

function usersPanel(buckets: Bucket[]): Panel {
  const series: Series[] = [
    {
      id: 'users',
      name: 'users',
      colour: colourAt(0),
      mark: { kind: 'line', dash: [], filled: true },
      value: (bucket) => bucket.users,
    },
  ];
  if (buckets.some((bucket) => bucket.sessions > 0)) {
    series.push({
      id: 'sessions',
      name: 'DDP sessions',
      colour: '--muted',
      mark: { kind: 'line', dash: [3, 3], filled: false },
      value: (bucket) => bucket.sessions,
    });
  }
  return { id: 'users', title: 'Active users', format: formatCount, floor: 2, series };
}

function visitsPanel(buckets: Bucket[]): Panel {
  const bars = (outcome: 'passed' | 'failed' | 'dropped', colour: string): Series => ({
    id: outcome,
    name: outcome,
    colour,
    mark: { kind: 'bars', down: outcome !== 'passed', hollow: outcome === 'dropped' },
    value: (bucket) => bucket[outcome],
  });
  const series = [bars('passed', '--good-mark'), bars('failed', '--bad-mark')];
  if (buckets.some((bucket) => bucket.dropped > 0)) series.push(bars('dropped', '--warn'));
  return { id: 'visits', title: 'Visits per second', format: formatCount, floor: 2, series };
}

function stepsPanel(view: RunView, buckets: Bucket[], percentile: Percentile): Panel {
  const steps = namesIn(buckets, 'steps', view.summary.steps).map((name) => {
    const value: Series['value'] = (bucket) => bucket.steps.get(name)?.[percentile];
    return { name, value, peak: peakOf({ value }, buckets)?.value ?? 0 };
  });
  const slowest = new Set(steps.toSorted((a, b) => b.peak - a.peak).slice(0, COLOURS));
  const series = steps
    .toSorted((a, b) => Number(slowest.has(b)) - Number(slowest.has(a)))
    .map(({ name, value }, index): Series => ({
      id: `step:${name}`,
      name,
      colour: colourAt(index),
      // Shifted on each round of the colours, so that a colour comes back with another shape.
      mark: { kind: 'points', shape: SHAPES[(index + Math.floor(index / COLOURS)) % SHAPES.length]! },
      value,
      spare: index >= COLOURS,
    }));
  return { id: 'steps', title: 'Step response', format: formatMs, floor: 100, series };
}

function cpuPanel(view: RunView, buckets: Bucket[]): Panel {
  const series = namesIn(buckets, 'probes', view.summary.probes).map((name, index): Series => ({
    id: `probe:${name}`,
    name,
    colour: colourAt(index + 3),
    mark: { kind: 'line', dash: DASHES[index % DASHES.length]!, filled: index === 0 },
    value: (bucket) => bucket.probes.get(name)?.highest,
    breaks: (bucket) => bucket.probes.get(name)?.gap,
  }));
  series.push({
    id: 'generator',
    name: 'generator',
    // Browsers use many times the CPU of the app that they visit, and would flatten its line.
    spare: series.length > 0,
    colour: '--muted',
    mark: { kind: 'line', dash: [1.5, 3], filled: false },
    value: (bucket) => bucket.generatorCpu?.highest,
    breaks: (bucket) => bucket.generatorCpu?.gap,
  });
  return { id: 'cpu', title: 'Server CPU', format: formatPercent, floor: 100, series };
}

export function toPanels(view: RunView, buckets: Bucket[], percentile: Percentile): Panel[] {
  return [
    usersPanel(buckets),
    visitsPanel(buckets),
    stepsPanel(view, buckets, percentile),
    cpuPanel(view, buckets),
  ];
}
