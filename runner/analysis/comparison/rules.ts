// Applies the user's rules of comparison: which measures count, and how large a change must be.
import type { Rules, Selector, Statistic, Subject } from '../../core/comparison.ts';
import { ruleOf } from './tracks.ts';

export const DEFAULT_RULES: Rules = {
  tolerances: [],
  ruleOut: 0.25,
  passInconclusive: false,
  only: [],
  ignore: [],
  allowMismatch: false,
};

const TOLERANCE = 0.1;
/** A share of a failure rate near 0 is nothing, so there the data must rule out this many points more. */
const RULE_OUT_FAILURES = 0.05;

export type MeasureKey = Subject & { statistic: Statistic };

/** Whether a selector picks a measure. In a run with one scenario, measures have no such tag, and `scenario` stands in for it. */
export function matches(
  selector: Selector,
  { metric, tags, statistic }: MeasureKey,
  scenario: string,
): boolean {
  const own: Record<string, string | undefined> = { scenario, ...tags };
  return (
    selector.metric === metric &&
    (selector.statistic ?? statistic) === statistic &&
    Object.entries(selector.tags).every(([tag, value]) => own[tag] === value)
  );
}

/** In the measure's unit: the change that counts, and the one that the data must rule out. */
export function limitsOf(
  target: MeasureKey,
  baseline: number,
  rules: Rules,
  scenario: string,
): { tolerated: number; ruledOut: number } {
  const kind = ruleOf(target);
  let share = TOLERANCE;
  let floor = kind.floor;
  for (const tolerance of rules.tolerances) {
    if (tolerance.of && !matches(tolerance.of, target, scenario)) continue;
    share = tolerance.share ?? share;
    // A floor for every measure is a time.
    if (tolerance.of || kind.unit === 'ms') floor = tolerance.floor ?? floor;
  }
  const tolerated = Math.max(share * baseline, floor);
  const least = kind.unit === 'fraction' ? RULE_OUT_FAILURES : 0;
  return { tolerated, ruledOut: Math.max(rules.ruleOut * baseline, tolerated, least) };
}

/** Whether anything is compared that a faster or busier machine would change. */
export function judgesTimes({ only }: Rules): boolean {
  return only.length === 0 || only.some((selector) => ruleOf(selector).isTimed);
}
