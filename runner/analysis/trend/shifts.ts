// Where the series of a history changed. docs/reference/comparing.md has an outline of the method.
import { sum, median } from '../../core/numbers.ts';
import type { TrendChange } from '../../core/trend.ts';
import { criticalT } from '../comparison/student.ts';
import type { Fit, Ramp } from './fit.ts';
import { isStray, LEAST_POINTS, leastPointsOf, type Point, robustDeviation, seriesOf } from './outliers.ts';
import { isStep, Search } from './search.ts';

/** The fewest points that can show a level before a change and one after it. */
export const LEAST_HISTORY = 2 * LEAST_POINTS;
/** Neighbouring runs share a machine's moods. A few dozen cannot show how much, so at least this is assumed. */
const LEAST_CORRELATION = 0.15;
const MOST_CORRELATION = 0.9;
/** With this many points, a series' own correlation counts as much as the one that all series share. */
const OWN_CORRELATION_POINTS = 60;
/** A single run's noise has a long tail, so a jump must be this many times what would do for normal noise. */
const JUMP_CAUTION = 1.7;
/** A creep is seldom quite straight. A step in it of less than this share of it is a bend, and no commit's doing. */
const BEND = 0.15;

/** A change, with its places as indexes of points. */
export interface Shift extends Ramp {
  kind: TrendChange['kind'];
  range: [earliest: number, latest: number];
}

export interface Shifts {
  shifts: Shift[];
  /** That of neighbouring points, which the shifts have withstood. */
  correlation: number;
}

function isBend(ramp: Ramp, fit: Fit): boolean {
  const heightOf = (one: Ramp): number => Math.abs(fit.without(one).heightOf(one).height);
  const around = fit.ramps.find((other) => !isStep(other) && other.from <= ramp.to && ramp.from <= other.to);
  return isStep(ramp) && around !== undefined && heightOf(ramp) < BEND * heightOf(around);
}

function searched(
  points: Point[],
  falseAlarmRate: number,
  correlation: number,
): { fit: Fit; shifts: Shift[] } {
  const series = seriesOf(points);
  const leastPoints = leastPointsOf(series.distances, falseAlarmRate);
  const search = new Search(series, { falseAlarmRate, leastPoints, correlation });
  const fit = search.best();
  const ramps = fit.ramps.filter((ramp) => !isBend(ramp, fit));
  const shifts = ramps.map((ramp): Shift =>
    isStep(ramp)
      ? { ...ramp, kind: 'step', range: search.rangeOf(fit, ramp) }
      : { ...ramp, kind: 'creep', range: [ramp.to, ramp.to] },
  );
  return { fit, shifts };
}

/** Whether each of the points that follow a fit stands out from its last level, on the same side. */
function isJump(newest: Point[], fit: Fit, falseAlarmRate: number): boolean {
  const last = fit.residuals.length - 1;
  const level = fit.levels[last]!;
  const levelVariance = fit.variance * fit.leverageAt(last);
  const distances = newest.map(
    ({ value, variance }) => (value - level) / Math.sqrt(levelVariance + Math.max(fit.variance, variance)),
  );
  const mean = sum(distances) / distances.length;
  const isEachOut = distances.every((distance) => isStray(distance) && distance * mean > 0);
  return isEachOut && Math.abs(mean) > JUMP_CAUTION * criticalT(falseAlarmRate / 2, fit.freedom);
}

/** How many of the newest points may be a level that has not yet lasted long enough to be a step, most first. */
function jumpCounts(points: Point[], falseAlarmRate: number): number[] {
  const { values, distances } = seriesOf(points);
  const most = Math.min(leastPointsOf(distances, falseAlarmRate) - 1, points.length - LEAST_HISTORY + 1);
  const deviation = robustDeviation(values);
  return Array.from({ length: most }, (_, fewer) => most - fewer).filter((count) => {
    const earlier = points.slice(0, -count).slice(-LEAST_HISTORY);
    const level = median(earlier.map(({ value }) => value));
    return points.slice(-count).every(({ value }) => Math.abs(value - level) > 2 * deviation);
  });
}

/** The lasting shifts; or, if the newest points are a jump, that and the lasting shifts of the points before it. */
function withJump(points: Point[], lasting: Shift[], falseAlarmRate: number, correlation: number): Shift[] {
  for (const count of jumpCounts(points, falseAlarmRate)) {
    const to = points.length - count;
    // A step just before explains these points, and they confirm it.
    if (lasting.some((shift) => shift.kind === 'step' && to - shift.to < LEAST_POINTS)) continue;
    const { fit, shifts } = searched(points.slice(0, to), falseAlarmRate, correlation);
    if (isJump(points.slice(to), fit, falseAlarmRate))
      return [...shifts, { kind: 'jump', from: to - 1, to, range: [to, to] }];
  }
  return lasting;
}

/**
 * Each series has at least `LEAST_HISTORY` points, on a scale on which noise does not grow with the value.
 * `falseAlarmRate` is for each. A first search shows how much the runs wander by themselves, and what it found must
 * then stand out from that wandering too.
 */
export function findShifts(all: Point[][], falseAlarmRate: number): Shifts[] {
  const firsts = all.map((points) => searched(points, falseAlarmRate, LEAST_CORRELATION));
  const noisy = firsts.filter(({ fit }) => fit.isNoisy).map(({ fit }) => fit.correlation);
  const shared = Math.max(LEAST_CORRELATION, noisy.length > 0 ? median(noisy) : 0);
  return firsts.map(({ fit, shifts }, index) => {
    const points = all[index]!;
    const trust = points.length / (points.length + OWN_CORRELATION_POINTS);
    const correlation = Math.min(MOST_CORRELATION, shared + trust * Math.max(0, fit.correlation - shared));
    const lasting = shifts.length > 0 ? searched(points, falseAlarmRate, correlation).shifts : [];
    return { shifts: withJump(points, lasting, falseAlarmRate, correlation), correlation };
  });
}
