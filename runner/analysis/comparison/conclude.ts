// From the measures' verdicts to the comparison's.
import type { Comparison, Measure, Rules } from '../../core/comparison.ts';
import type { Sides } from './compared-run.ts';
import { measureSentence, preventsPass } from './wording.ts';

/** A step that is missing has one sentence for its median and its p95. */
function sentences(measures: Measure[]): string[] {
  return [...new Set(measures.map(measureSentence))];
}

function advice(open: Measure[], { baseline, candidate, paired }: Sides): string[] {
  const needs = open.flatMap(({ moreData, note }) => moreData ?? (note ? [] : Infinity));
  if (needs.length === 0) return [];
  const most = Math.max(...needs);
  if (most === Infinity)
    return ['More data is unlikely to settle it: the noise is too large for the limits.'];
  const how =
    baseline.length + candidate.length > 2
      ? 'raise --repeat'
      : `run longer, or send more visits${paired ? '' : ', on both sides'}`;
  const isBound = open.some(({ interval, moreData }) => interval === null && moreData !== null);
  return [
    `${isBound ? 'It takes at least' : 'It should take about'} ${most} times as much data to settle it: ${how}.`,
  ];
}

/** Sentences on the measures that only one side has, where that is not a reason already. */
export function missingSideNotes(measures: Measure[]): string[] {
  const isLone = ({ baseline, candidate }: Measure): boolean => baseline === null || candidate === null;
  return sentences(
    measures.filter((one) => isLone(one) && !one.decides && /^(med|perVisit)$/.test(one.statistic)),
  );
}

export function conclude(
  measures: Measure[],
  faults: string[],
  sides: Sides,
  { passInconclusive }: Rules,
): Pick<Comparison, 'verdict' | 'status' | 'reasons'> {
  if (faults.length > 0) return { verdict: 'refused', status: 'invalid', reasons: faults };
  const regressed = measures.filter(({ verdict }) => verdict === 'regressed');
  if (regressed.length > 0) return { verdict: 'regressed', status: 'failed', reasons: sentences(regressed) };
  const open = measures.filter(preventsPass);
  if (open.length > 0) {
    const reasons = [...sentences(open), ...advice(open, sides)];
    return { verdict: 'inconclusive', status: passInconclusive ? 'passed' : 'invalid', reasons };
  }
  const isImproved = measures.some(({ verdict }) => verdict === 'improved');
  return { verdict: isImproved ? 'improved' : 'same', status: 'passed', reasons: [] };
}
