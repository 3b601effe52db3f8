// Tames the stray runs of a series, so that they neither pass for a step nor hide one.
import { sum, median } from '../../core/numbers.ts';
import type { Series } from './fit.ts';

/** A level that lasts fewer points than this is taken for stray runs. */
export const LEAST_POINTS = 3;
/** How many standard deviations from its neighbours a point may lie before it is stray. */
const REACH = 3;
/** When more points than this stand out, that is the series' noise. */
const MOST_STRAY = 0.1;
/** The median distance between two normal values, in standard deviations. */
const MEDIAN_GAP = 0.954;

export interface Point {
  value: number;
  /** What the run's own samples say of the value's uncertainty. Above 0. */
  variance: number;
}

/** The standard deviation from point to point, which a few steps and stray points do not raise. */
export function robustDeviation(values: number[]): number {
  return median(values.slice(1).map((value, at) => Math.abs(value - values[at]!))) / MEDIAN_GAP;
}

/** The median of each point's surroundings. It follows a level that lasts `LEAST_POINTS`, and no shorter one. */
function runningMedians(values: number[]): number[] {
  const width = 2 * LEAST_POINTS - 1;
  return values.map((_, at) => {
    const start = Math.max(0, Math.min(values.length - width, at - LEAST_POINTS + 1));
    return median(values.slice(start, start + width));
  });
}

interface Tamed {
  /** With each stray point pulled in to the edge of the noise. */
  values: number[];
  /** For each point, how many standard deviations it lay above its surroundings. */
  distances: number[];
}

export const isStray = (distance: number): boolean => Math.abs(distance) > REACH;

function tame(values: number[], deviations: number[]): Tamed {
  const centres = runningMedians(values);
  const distances = values.map((value, at) => (value - centres[at]!) / deviations[at]!);
  const furthestFirst = distances.map(Math.abs).sort((a, b) => b - a);
  const reach = Math.max(REACH, furthestFirst[Math.ceil(MOST_STRAY * values.length)] ?? 0);
  return {
    values: values.map((value, at) =>
      Math.abs(distances[at]!) > reach
        ? centres[at]! + Math.sign(distances[at]!) * reach * deviations[at]!
        : value,
    ),
    distances,
  };
}

/** A point weighs less if its own samples leave it more in doubt than is usual. */
export function seriesOf(points: Point[]): Series & Tamed {
  const values = points.map(({ value }) => value);
  const usual = Math.max(robustDeviation(values) ** 2, median(points.map(({ variance }) => variance)));
  const variances = points.map(({ variance }) => Math.max(usual, variance));
  const weights = variances.map((variance) => usual / variance);
  const leastVariance = sum(points.map(({ variance }, at) => variance * weights[at]!)) / points.length;
  return { ...tame(values, variances.map(Math.sqrt)), weights, leastVariance };
}

/** How many points a level must last, so that stray points as common as these make one only at `rate`. */
export function leastPointsOf(distances: number[], rate: number): number {
  const share = distances.filter(isStray).length / distances.length;
  const needed = Math.log(rate / distances.length) / Math.log(Math.min(0.5, share));
  return Math.max(LEAST_POINTS, Math.min(Math.round(needed), Math.floor(distances.length / 4)));
}
