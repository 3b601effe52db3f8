// From a run's points to the lines of a chart.
import { lineKey, downsample } from '../../../runner/metrics/chart-points.ts';
import type {
  Counted,
  PlannedCurve,
  LineKind,
  Point,
  Range,
  Sampled,
  TimeLineKind,
} from '../../../runner/core/view.ts';
import type { SeriesStyle, Sample } from '../charts/series-style.ts';
import type { Format } from '../charts/scale.ts';
import { pointsIn } from '../data/shown.ts';
import type { Choice } from '../parts/inputs.tsx';
import { PERCENTILES } from '../parts/table.tsx';

export type Percentile = (typeof PERCENTILES)[number];

export interface Line extends SeriesStyle {
  /** Unique in its chart, which a name may not be. */
  id: string;
  name: string;
  samples: Sample[];
  /** Where the samples are means of several seconds, the highest of those. */
  peaks?: Sample[];
  peak?: { value: number; second: number };
  at: (second: number) => number | undefined;
  /** Not drawn until asked for. */
  spare?: boolean;
}

export interface Panel {
  id: string;
  title: string;
  format: Format;
  /** The format of the axis's labels, where those need fewer digits. */
  tickFormat?: Format;
  /** The axis reaches at least this far, so that noise does not look like a peak. */
  floor: number;
  lines: Line[];
  limits?: { value: number; text: string }[];
  choice?: Choice;
  tall?: boolean;
}

/** The points in a range, joined until there are at most `most`. */
export function toBuckets(points: Point[], range: Range | undefined, most: number): Point[] {
  const chosen = pointsIn(points, range);
  const seconds = chosen.reduce((sum, point) => sum + point.seconds, 0);
  // A power of two, so that the edges seldom move, and fall on those of the points.
  const least = 2 ** Math.ceil(Math.log2(seconds / most));
  return downsample(chosen, Math.max(least, widthOf(chosen)));
}

/** The points' length in seconds. It is that of the longest, since the first and the last may be cut short. */
export function widthOf(points: Point[]): number {
  return points.reduce((width, { seconds }) => Math.max(width, 2 ** Math.ceil(Math.log2(seconds))), 1);
}

export function middleOf({ second, seconds }: Pick<Point, 'second' | 'seconds'>): number {
  return second + seconds / 2;
}

export function bucketAt<Span extends Pick<Point, 'second' | 'seconds'>>(
  buckets: Span[],
  at: number,
): Span | undefined {
  return buckets.find(({ second, seconds }) => at >= second && at < second + seconds);
}

/** The names of one kind's lines, in the order of their first appearance. */
export function namesOf(buckets: Point[], kind: LineKind | TimeLineKind): string[] {
  const prefix = lineKey(kind, '');
  const names = new Set<string>();
  for (const { spreads, levels } of buckets) {
    for (const lines of [spreads, levels])
      for (const key in lines) if (key.startsWith(prefix)) names.add(key.slice(prefix.length));
  }
  return [...names];
}

type Read = (bucket: Point) => number | undefined;

interface Readers {
  value: Read;
  highest?: Read;
  /** Whether some of the bucket's seconds have no sample. */
  hasGap?: (bucket: Point) => boolean;
}

function lineOf(
  buckets: Point[],
  id: string,
  name: string,
  seriesStyle: SeriesStyle,
  { value, highest, hasGap }: Readers,
): Line {
  const sign = seriesStyle.mark.kind === 'bars' && seriesStyle.mark.down ? -1 : 1;
  const samplesOf = (read: Read): Sample[] =>
    buckets.flatMap((bucket): Sample[] => {
      const x = middleOf(bucket);
      const y = read(bucket);
      if (y === undefined) return seriesStyle.mark.kind === 'points' ? [] : [{ x, y: null }];
      return [{ x, y: sign * y }, ...(hasGap?.(bucket) ? [{ x, y: null }] : [])];
    });
  let peak: Line['peak'];
  for (const bucket of buckets) {
    const top = (highest ?? value)(bucket);
    if (top !== undefined && (!peak || top > peak.value)) peak = { value: top, second: bucket.second };
  }
  return {
    ...seriesStyle,
    id,
    name,
    samples: samplesOf(value),
    peaks: highest && buckets.some(({ seconds }) => seconds > 1) ? samplesOf(highest) : undefined,
    peak,
    at(second) {
      const bucket = bucketAt(buckets, second);
      return bucket && value(bucket);
    },
  };
}

export function timeLine(
  buckets: Point[],
  kind: TimeLineKind,
  name: string,
  percentile: Percentile,
  seriesStyle: SeriesStyle,
): Line {
  const key = lineKey(kind, name);
  const index = PERCENTILES.indexOf(percentile);
  return lineOf(buckets, key, name, seriesStyle, { value: ({ spreads }) => spreads[key]?.[index] });
}

export function countLine(buckets: Point[], kind: Counted, name: string, seriesStyle: SeriesStyle): Line {
  const key = lineKey(kind, name);
  return lineOf(buckets, key, name, seriesStyle, {
    value: ({ levels, seconds }) => (levels[key]?.[1] ?? 0) / seconds,
    highest: ({ levels }) => levels[key]?.[0] ?? 0,
  });
}

/** With `isRate` the line shows means and, paler, peaks. Without, only peaks. */
export function sampleLine(
  buckets: Point[],
  kind: Sampled,
  name: string,
  seriesStyle: SeriesStyle,
  isRate = false,
): Line {
  const key = lineKey(kind, name);
  const highest: Read = ({ levels }) => levels[key]?.[0];
  const mean: Read = ({ levels: { [key]: level } }) => level && level[1] / level[2];
  return lineOf(buckets, key, name, seriesStyle, {
    ...(isRate ? { value: mean, highest } : { value: highest }),
    hasGap: ({ levels, seconds }) => (levels[key]?.[2] ?? 0) < seconds - 1.5,
  });
}

export function curveLine(
  curve: PlannedCurve,
  { from, to }: Range,
  name: string,
  seriesStyle: SeriesStyle,
): Line {
  const at = (second: number): number => {
    const next = curve.findIndex(([corner]) => corner > second);
    const before = next < 0 ? curve.at(-1) : curve[next - 1];
    const after = curve[next];
    if (!before || !after) return before?.[1] ?? 0;
    return before[1] + ((after[1] - before[1]) * (second - before[0])) / (after[0] - before[0]);
  };
  const samples = [
    from,
    ...curve.map(([second]) => second).filter((second) => second > from && second < to),
    to,
  ].map((x) => ({ x, y: at(x) }));
  const top = samples.reduce((best, one) => (one.y > best.y ? one : best));
  return { ...seriesStyle, id: name, name, samples, at, peak: { value: top.y, second: top.x } };
}
