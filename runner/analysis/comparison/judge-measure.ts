// The verdict on one measure.
import type { Measure, Verdict } from '../../core/comparison.ts';
import { formatPercent } from '../../core/format.ts';
import { difference, type Difference } from './difference.ts';
import { estimate, type Estimate } from './estimate.ts';
import type { MeasureKey } from './rules.ts';
import { criticalT } from './student.ts';
import { ruleOf, type Track } from './tracks.ts';
import { sum } from '../../core/numbers.ts';

/** The chance, over all measures together, of calling an unchanged app regressed. */
const FALSE_POSITIVE_RATE = 0.02;
/** The chance left out at either end of a 90% interval. All measures must rule a slowdown out for a pass, so this needs no correction. */
const TAIL = 0.05;
/** Multiples of the present data, tried in order to find how much would decide an inconclusive measure. */
const MORE_DATA = [1.5, 2, 3, 4, 6, 10, 20, 50];
/**
 * Failed calls take untypical times. If the sides' failure rates differ by more than this, and by more than chance,
 * their times are not comparable.
 */
const FAILURE_GAP = 0.05;

interface SideEstimates {
  estimates: Estimate[];
  samples: number;
  failed: number;
}

/** One measure's data. It has no `difference` if a side lacks it. */
export interface MeasureData extends MeasureKey {
  baseline: SideEstimates;
  candidate: SideEstimates;
  difference?: Difference;
}

/** Estimates one measure on both sides. `before` and `after` have the track of each run that has one. */
export function estimateBothSides(
  target: MeasureKey,
  before: Track[],
  after: Track[],
  paired: boolean,
): MeasureData {
  const sideOf = (tracks: Track[]): SideEstimates => {
    const estimates = tracks.map((track) => estimate(track, target.statistic));
    const samples = sum(estimates.map((one) => one.samples));
    return { estimates, samples, failed: sum(tracks.map((track) => ('failed' in track ? track.failed : 0))) };
  };
  const baseline = sideOf(before);
  const candidate = sideOf(after);
  if (before.length === 0 || after.length === 0) return { ...target, baseline, candidate };
  const options = { paired, isRelative: ruleOf(target).unit !== 'fraction' };
  return {
    ...target,
    baseline,
    candidate,
    difference: difference(baseline.estimates, candidate.estimates, options),
  };
}

/** A measure's share of the false alarms. A p95 gets less: it is the noisier, and mostly moves with its median. */
export function weightOf({ difference, statistic }: MeasureData): number {
  if (!difference || difference.dataFactorNeeded > 1) return 0;
  return statistic === 'p(95)' ? 0.4 : 1;
}

export interface Criteria {
  /** A change below `tolerated` is never a regression. For `same`, the interval must exclude a worsening above `ruledOut`. */
  limits(baseline: number): { tolerated: number; ruledOut: number };
  /** The weights of all measures. */
  weight: number;
  /** Whether the measure must be decided before the gate passes. With `ifWorse`, only if it looks as bad as what must be ruled out. */
  decides: 'always' | 'ifWorse' | 'never';
}

const toSixDigits = (number: number): number => Number(number.toPrecision(6));

function unjudgedMeasure({ metric, tags, statistic, baseline, candidate }: MeasureData): Measure {
  const value = ({ estimates }: SideEstimates): number | null =>
    estimates.length === 0 ? null : toSixDigits(sum(estimates.map((one) => one.value)) / estimates.length);
  return {
    metric,
    tags,
    statistic,
    unit: ruleOf({ metric, tags }).unit,
    baseline: value(baseline),
    candidate: value(candidate),
    samples: { baseline: baseline.samples, candidate: candidate.samples },
    change: null,
    interval: null,
    p: null,
    verdict: 'inconclusive',
    decides: false,
    moreData: null,
    note: null,
  };
}

function judgeMissingSide(data: MeasureData, { decides }: Criteria): Measure {
  const measure = unjudgedMeasure(data);
  if (measure.baseline === null) return { ...measure, note: 'not in the baseline' };
  const note = 'missing from the candidate';
  if (data.metric === 'step') return { ...measure, verdict: 'regressed', decides: true, note };
  // A build may well stop calling a method, but a probe or traffic that is gone was not measured.
  return { ...measure, decides: decides === 'always' || data.statistic === 'perVisit', note };
}

function failureNote({ baseline, candidate }: MeasureData): string | null {
  const before = baseline.failed / baseline.samples;
  const after = candidate.failed / candidate.samples;
  const both = (baseline.failed + candidate.failed) / (baseline.samples + candidate.samples);
  const chance = 2 * Math.sqrt(both * (1 - both) * (1 / baseline.samples + 1 / candidate.samples));
  const isMostlyFailures = !(Math.max(before, after) < 0.5);
  const ratesDiffer = Math.abs(after - before) > Math.max(FAILURE_GAP, chance);
  if (!isMostlyFailures && !ratesDiffer) return null;
  return `these are partly the times of failures: ${formatPercent(100 * before)} before, ${formatPercent(100 * after)} now`;
}

/**
 * Whether the rise in the failure rate would be significant if samples were independent. Failures cluster in time,
 * so the test by blocks can miss a real rise.
 */
function hasMoreFailures({ baseline, candidate }: MeasureData, rise: number): boolean {
  const variance = ({ estimates }: SideEstimates): number =>
    sum(estimates.map(({ plainVariance }) => plainVariance)) / estimates.length ** 2;
  return rise > criticalT(TAIL, Infinity) * Math.sqrt(variance(baseline) + variance(candidate));
}

export function judgeMeasure(data: MeasureData, criteria: Criteria): Measure {
  const { difference: found } = data;
  if (!found) return judgeMissingSide(data, criteria);
  const { baseline, candidate, dataFactorNeeded: shortfall } = found;
  const { unit, moreIsBetter } = ruleOf(data);
  const { tolerated, ruledOut } = criteria.limits(baseline);
  const worse = moreIsBetter ? baseline - candidate : candidate - baseline;
  const looksWorse =
    unit === 'fraction' ? worse > tolerated && hasMoreFailures(data, worse) : worse > ruledOut;
  const measure = {
    ...unjudgedMeasure(data),
    baseline: toSixDigits(baseline),
    candidate: toSixDigits(candidate),
    change: baseline > 0 ? toSixDigits(candidate / baseline - 1) : null,
    decides: criteria.decides === 'always' || (criteria.decides === 'ifWorse' && looksWorse),
  };
  if (shortfall > 1) return { ...measure, moreData: Math.ceil(shortfall), note: 'too little data' };

  const correction = criteria.weight / weightOf(data);
  /** The least and the most by which it may be worse. */
  const bounds = (tail: number, dataFactor = 1): number[] => {
    const [low, high] = found.interval(tail, dataFactor);
    return moreIsBetter ? [-high, -low] : [low, high];
  };
  const isRuledOut = (dataFactor: number): boolean =>
    !looksWorse && (bounds(TAIL, dataFactor)[1] ?? 0) <= ruledOut;
  const settles = (dataFactor: number): boolean =>
    isRuledOut(dataFactor) ||
    (worse > tolerated && (bounds(FALSE_POSITIVE_RATE / correction, dataFactor)[0] ?? 0) > 0);
  const p = Math.min(1, found.p * correction);
  let verdict: Verdict = isRuledOut(1) ? 'same' : 'inconclusive';
  if (p <= FALSE_POSITIVE_RATE && Math.abs(worse) > tolerated) verdict = worse > 0 ? 'regressed' : 'improved';
  const moreData = verdict === 'inconclusive' ? (MORE_DATA.find(settles) ?? null) : null;
  const note = failureNote(data);
  // Different failure rates can explain a change in time, so the verdict is inconclusive. A regression stands unless the
  // baseline had more failures.
  const isConfounded = note && (verdict !== 'regressed' || data.baseline.failed > data.candidate.failed);
  const [low, high] = found.interval(TAIL);
  return {
    ...measure,
    // With very few degrees of freedom the upper bound may be infinite, which JSON cannot hold.
    interval: Number.isFinite(high) ? [toSixDigits(low), toSixDigits(high)] : null,
    p: Number(p.toPrecision(2)),
    verdict: isConfounded ? 'inconclusive' : verdict,
    moreData: isConfounded ? null : moreData,
    note,
  };
}
