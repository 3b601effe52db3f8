// The verdict on one measure.
import type { Measure, Verdict } from '../../core/comparison.ts';
import { formatPercent } from '../../core/format.ts';
import { sum } from '../../core/numbers.ts';
import type { Difference } from './difference.ts';
import type { MeasureData } from './measure-data.ts';
import type { Role } from './roles.ts';
import type { Limits } from './rules.ts';
import { ONE_LOOK, type Test } from './significance.ts';
import { ruleOf, unitOf } from './tracks.ts';

/** The chance, over all measures together, of calling an unchanged app regressed. */
const FALSE_POSITIVE_RATE = 0.02;
/** The chance left out at either end of a 90% interval. All measures must rule a slowdown out for a pass, so this needs no correction. */
const TAIL = 0.05;
/** The chance beyond one standard error. */
const ONE_ERROR = 0.16;
/** Multiples of the present data, tried in order to find how much would decide an inconclusive measure. */
const MORE_DATA = [1.5, 2, 3, 4, 6, 10, 20, 50];
/**
 * Failed calls take untypical times. If the sides' failure rates differ by more than this, and by more than chance,
 * their times are not comparable.
 */
const FAILURE_GAP = 0.05;
/** A time with too few samples for a test looks worse only if it has doubled, and grown by this much. */
const GLARING_MS = 100;
/** A step that the baseline has taken this often, and the candidate never, is not worth waiting for. */
const SURELY_MISSED = 20;

export interface Criteria extends Role {
  limits(baseline: number): Limits;
  /** Set in a run with --max-duration. */
  sequentialTest?: Test;
  isOverloaded?: boolean;
}

/** A measure that both sides have. `worse` is by how much, and is below 0 if it is better. */
interface Change extends Limits {
  data: MeasureData;
  found: Difference;
  worse: number;
}

const toSixDigits = (number: number): number => Number(number.toPrecision(6));

function unjudgedMeasure(data: MeasureData): Measure {
  const { metric, tags, statistic, baseline, candidate, tail } = data;
  const value = ({ estimates }: MeasureData['baseline']): number | null =>
    estimates.length === 0 ? null : toSixDigits(sum(estimates.map((one) => one.value)) / estimates.length);
  return {
    metric,
    tags,
    statistic,
    unit: unitOf(data),
    ...(tail && { beyondMs: tail.beyondMs }),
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
  const variance = ({ estimates }: MeasureData['baseline']): number =>
    sum(estimates.map(({ plainVariance }) => plainVariance)) / estimates.length ** 2;
  return rise > ONE_LOOK.critical(TAIL, Infinity) * Math.sqrt(variance(baseline) + variance(candidate));
}

/** Whether it is too suspect to pass, though it may not be proved worse. Among many noisy times, a large change is not enough. */
function looksWorse(
  { data, found, worse, tolerated, ruledOut }: Change,
  { correctionAmongLike }: Role,
): boolean {
  if (data.statistic === 'rate') return worse > tolerated && hasMoreFailures(data, worse);
  if (!ruleOf(data).isTimed) return worse > ruledOut;
  if (found.dataFactorNeeded > 1) return worse > Math.max(ruledOut, found.baseline, GLARING_MS);
  const isLarge = worse > (data.statistic === 'tail' ? tolerated : ruledOut);
  return isLarge && found.p(ONE_LOOK) * correctionAmongLike <= TAIL;
}

/** The least and the most by which it may be worse. */
function bounds(
  { data, found }: Change,
  test: Test,
  tail: number,
  dataFactor = 1,
): [least: number, most: number] {
  const [low, high] = found.interval(test, tail, dataFactor);
  return ruleOf(data).moreIsBetter ? [-high, -low] : [low, high];
}

/** Whether a run with --max-duration should go on for this measure's sake. */
function isOpen(change: Change, { verdict, decides }: Measure, role: Role, test: Test): boolean {
  const { worse, tolerated, sought } = change;
  const [least] = bounds(change, ONE_LOOK, ONE_ERROR);
  // A change near the tolerance is measured further, so that a lucky moment does not decide on which side it lies.
  if (verdict === 'regressed') return least <= tolerated;
  if (decides) return verdict === 'inconclusive' || bounds(change, test, TAIL)[1] > sought;
  return role.decides === 'ifWorse' && worse > tolerated && least > 0;
}

function judgeChange(change: Change, criteria: Criteria): Measure {
  const { data, found, worse, tolerated, ruledOut, sought } = change;
  const { correction, sequentialTest } = criteria;
  const isSuspect = looksWorse(change, criteria);
  const measure = {
    ...unjudgedMeasure(data),
    baseline: toSixDigits(found.baseline),
    candidate: toSixDigits(found.candidate),
    change: found.baseline > 0 ? toSixDigits(found.candidate / found.baseline - 1) : null,
    decides: criteria.decides === 'always' || (criteria.decides === 'ifWorse' && isSuspect),
  };
  if (found.dataFactorNeeded > 1)
    return { ...measure, moreData: Math.ceil(found.dataFactorNeeded), note: 'too little data' };

  const test = sequentialTest ?? ONE_LOOK;
  // A run that was told to look for a smaller slowdown does not pass one that it seems to have found.
  const mayPass = !isSuspect && (!sequentialTest || worse <= sought);
  // Only the run's end is judged by a limit above the one that is sought, and that is one look.
  const passTest = ruledOut > sought ? ONE_LOOK : test;
  const isRuledOut = (dataFactor: number): boolean =>
    mayPass && bounds(change, passTest, TAIL, dataFactor)[1] <= ruledOut;
  const settles = (dataFactor: number): boolean =>
    isRuledOut(dataFactor) ||
    (worse > tolerated && bounds(change, test, FALSE_POSITIVE_RATE / correction, dataFactor)[0] > 0);
  const p = Math.min(1, found.p(test) * correction);
  let verdict: Verdict = isRuledOut(1) ? 'same' : 'inconclusive';
  if (p <= FALSE_POSITIVE_RATE && Math.abs(worse) > tolerated) verdict = worse > 0 ? 'regressed' : 'improved';
  const moreData = verdict === 'inconclusive' ? (MORE_DATA.find(settles) ?? null) : null;
  const isQueueing = criteria.isOverloaded && ruleOf(data).isTimed && data.statistic !== 'perVisit';
  const note = isQueueing ? 'the old build was overloaded' : failureNote(data);
  // Different failure rates can explain a change in time, so the verdict is inconclusive. A regression stands unless the
  // baseline had more failures.
  const isConfounded =
    isQueueing || (note && (verdict !== 'regressed' || data.baseline.failed > data.candidate.failed));
  const most = unitOf(data) === 'fraction' ? 1 : Infinity;
  const [low, high] = found.interval(test, TAIL);
  return {
    ...measure,
    // With very few degrees of freedom the upper bound may be infinite, which JSON cannot hold.
    interval: Number.isFinite(high)
      ? [toSixDigits(Math.max(-most, low)), toSixDigits(Math.min(most, high))]
      : null,
    p: Number(p.toPrecision(2)),
    verdict: isConfounded ? 'inconclusive' : verdict,
    moreData: isConfounded ? null : moreData,
    note,
  };
}

export function judgeMeasure(data: MeasureData, criteria: Criteria): Measure {
  const { difference: found } = data;
  const { sequentialTest } = criteria;
  const marked = (measure: Measure, open: boolean): Measure =>
    sequentialTest && open ? { ...measure, open } : measure;
  if (!found) {
    const measure = judgeMissingSide(data, criteria);
    // The candidate's visits may only be behind.
    return marked(
      measure,
      measure.decides && (measure.verdict !== 'regressed' || data.baseline.samples < SURELY_MISSED),
    );
  }
  const rise = found.candidate - found.baseline;
  const change = {
    data,
    found,
    worse: ruleOf(data).moreIsBetter ? -rise : rise,
    ...criteria.limits(found.baseline),
  };
  const measure = judgeChange(change, criteria);
  if (!sequentialTest) return measure;
  return marked(
    measure,
    measure.p === null ? measure.decides : isOpen(change, measure, criteria, sequentialTest),
  );
}
