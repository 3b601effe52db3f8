// The verdict on one measure.
import type { Measure, Verdict } from '../../core/comparison.ts';
import { formatPercent } from '../../core/format.ts';
import { difference, type Difference } from './difference.ts';
import { estimate, type Estimate } from './estimate.ts';
import type { Target } from './rules.ts';
import { critical } from './student.ts';
import { ruleOf, type Track } from './tracks.ts';
import { sum } from '../../core/numbers.ts';

/** The chance, over all measures together, of calling an unchanged app regressed. */
const FALSE_ALARM = 0.02;
/** The chance left out at either end of a 90% interval. All measures must rule a slowdown out for a pass, so this needs no correction. */
const TAIL = 0.05;
/** The factors of more data that are tried, to say what would settle an inconclusive measure. */
const MORE_DATA = [1.5, 2, 3, 4, 6, 10, 20, 50];
/** Failures end early or late. With more of them than this on one side, the times are not of the same thing. */
const FAILURE_GAP = 0.05;

interface SideEstimates {
  estimates: Estimate[];
  samples: number;
  failed: number;
}

/** One measure's data. It has no `difference` if a side lacks it. */
export interface MeasureData extends Target {
  baseline: SideEstimates;
  candidate: SideEstimates;
  difference?: Difference;
}

/** Estimates one measure on both sides. `old` and `fresh` have the track of each run that has one. */
export function estimateBothSides(
  target: Target,
  old: Track[],
  fresh: Track[],
  paired: boolean,
): MeasureData {
  const sideOf = (tracks: Track[]): SideEstimates => {
    const estimates = tracks.map((track) => estimate(track, target.statistic));
    const samples = sum(estimates.map((one) => one.samples));
    return { estimates, samples, failed: sum(tracks.map((track) => ('failed' in track ? track.failed : 0))) };
  };
  const baseline = sideOf(old);
  const candidate = sideOf(fresh);
  if (old.length === 0 || fresh.length === 0) return { ...target, baseline, candidate };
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
  if (!difference || difference.shortfall > 1) return 0;
  return statistic === 'p(95)' ? 0.4 : 1;
}

export interface Criteria {
  limits(baseline: number): { tolerated: number; ruledOut: number };
  /** The weights of all measures. */
  weight: number;
  /** Whether the measure must be decided before the gate passes. With `ifWorse`, only if it looks as bad as what must be ruled out. */
  decides: 'always' | 'ifWorse' | 'never';
}

const tidy = (number: number): number => Number(number.toPrecision(6));

function blank({ metric, tags, statistic, baseline, candidate }: MeasureData): Measure {
  const value = ({ estimates }: SideEstimates): number | null =>
    estimates.length === 0 ? null : tidy(sum(estimates.map((one) => one.value)) / estimates.length);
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

function oneSided(evidence: MeasureData, { decides }: Criteria): Measure {
  const measure = blank(evidence);
  if (measure.baseline === null) return { ...measure, note: 'not in the baseline' };
  const note = 'missing from the candidate';
  if (evidence.metric === 'step') return { ...measure, verdict: 'regressed', decides: true, note };
  // A build may well stop calling a method, but a probe or traffic that is gone was not measured.
  return { ...measure, decides: decides === 'always' || evidence.statistic === 'perVisit', note };
}

function failureNote({ baseline, candidate }: MeasureData): string | null {
  const old = baseline.failed / baseline.samples;
  const fresh = candidate.failed / candidate.samples;
  const both = (baseline.failed + candidate.failed) / (baseline.samples + candidate.samples);
  const chance = 2 * Math.sqrt(both * (1 - both) * (1 / baseline.samples + 1 / candidate.samples));
  if (Math.max(old, fresh) < 0.5 && !(Math.abs(fresh - old) > Math.max(FAILURE_GAP, chance))) return null;
  return `these are partly the times of failures: ${formatPercent(100 * old)} before, ${formatPercent(100 * fresh)} now`;
}

/** Failures come in clumps, which blocks cannot prove. They look worse if they would be proved one by one. */
function hasMoreFailures({ baseline, candidate }: MeasureData, rise: number): boolean {
  const variance = ({ estimates }: SideEstimates): number =>
    sum(estimates.map(({ plainVariance }) => plainVariance)) / estimates.length ** 2;
  return rise > critical(TAIL, Infinity) * Math.sqrt(variance(baseline) + variance(candidate));
}

export function judgeMeasure(evidence: MeasureData, standard: Criteria): Measure {
  const { difference: found } = evidence;
  if (!found) return oneSided(evidence, standard);
  const { baseline, candidate, shortfall } = found;
  const { unit, moreIsBetter } = ruleOf(evidence);
  const { tolerated, ruledOut } = standard.limits(baseline);
  const worse = moreIsBetter ? baseline - candidate : candidate - baseline;
  const looksWorse =
    unit === 'fraction' ? worse > tolerated && hasMoreFailures(evidence, worse) : worse > ruledOut;
  const measure = {
    ...blank(evidence),
    baseline: tidy(baseline),
    candidate: tidy(candidate),
    change: baseline > 0 ? tidy(candidate / baseline - 1) : null,
    decides: standard.decides === 'always' || (standard.decides === 'ifWorse' && looksWorse),
  };
  if (shortfall > 1) return { ...measure, moreData: Math.ceil(shortfall), note: 'too little data' };

  const correction = standard.weight / weightOf(evidence);
  /** The least and the most by which it may be worse. */
  const bounds = (tail: number, times = 1): number[] => {
    const [low, high] = found.interval(tail, times);
    return moreIsBetter ? [-high, -low] : [low, high];
  };
  const isRuledOut = (times: number): boolean => !looksWorse && (bounds(TAIL, times)[1] ?? 0) <= ruledOut;
  const settles = (times: number): boolean =>
    isRuledOut(times) || (worse > tolerated && (bounds(FALSE_ALARM / correction, times)[0] ?? 0) > 0);
  const p = Math.min(1, found.p * correction);
  let verdict: Verdict = isRuledOut(1) ? 'same' : 'inconclusive';
  if (p <= FALSE_ALARM && Math.abs(worse) > tolerated) verdict = worse > 0 ? 'regressed' : 'improved';
  const moreData = verdict === 'inconclusive' ? (MORE_DATA.find(settles) ?? null) : null;
  const note = failureNote(evidence);
  // A candidate that fails less is not slower for doing the work, and one that fails more is not faster.
  const isExplained =
    note && (verdict !== 'regressed' || evidence.baseline.failed > evidence.candidate.failed);
  const [low, high] = found.interval(TAIL);
  return {
    ...measure,
    // With next to no freedom an end may be beyond any number, which JSON cannot hold.
    interval: Number.isFinite(high) ? [tidy(low), tidy(high)] : null,
    p: Number(p.toPrecision(2)),
    verdict: isExplained ? 'inconclusive' : verdict,
    moreData: isExplained ? null : moreData,
    note,
  };
}
