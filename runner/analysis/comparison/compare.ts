// The regression gate: compares every measure of a candidate with its baseline.
import type { Comparison, Measure, Rules, Selector } from '../../core/comparison.ts';
import { sumOf } from '../../core/numbers.ts';
import { profileDifference } from '../../metrics/profile-difference.ts';
import type { Sides } from './compared-run.ts';
import { conclude, missingSideNotes, stillOpenNotes } from './conclude.ts';
import { fitness } from './fitness.ts';
import { judgeMeasure } from './judge-measure.ts';
import { measuresOf, type LimitsOf, type MeasureData } from './measure-data.ts';
import { asksToDecide, hasScenarioWithoutSteps, rolesOf } from './roles.ts';
import { judgesTimes, limitsOf, matches, type MeasureKey } from './rules.ts';
import { anyLooks } from './significance.ts';
import { skippedSteps } from './skipped-steps.ts';
import { ruleOf } from './tracks.ts';
import { measureLabel, preventsPass } from './wording.ts';

/** Fewer slow samples than this, on both sides together, prove nothing. */
const MIN_IN_TAIL = 2;

/** A call that never failed, or a time with no tail, would only add a row of zeros. */
function isIdle({ metric, statistic, baseline, candidate }: MeasureData): boolean {
  const count = sumOf([...baseline.estimates, ...candidate.estimates], ({ value, samples }) =>
    Math.round(value * samples),
  );
  if (statistic === 'tail') return count < MIN_IN_TAIL;
  return statistic === 'rate' && metric !== 'visit.failed' && count === 0;
}

/** Without one of its steps a visit is cheaper in every way, so this counts whatever else is compared. */
function hasVanished({ metric, candidate }: MeasureData): boolean {
  return metric === 'step' && candidate.estimates.length === 0;
}

function profilesOf({ baseline, candidate }: Sides): Pick<Comparison, 'profiles'> {
  const found = [...(candidate.at(-1)?.profiles ?? [])].flatMap(([probe, after]) => {
    const before = baseline.at(-1)?.profiles?.get(probe);
    return before ? [[probe, profileDifference(before, after)] as const] : [];
  });
  return found.length > 0 ? { profiles: Object.fromEntries(found) } : {};
}

function baselineOf({ baselineName: name, baseline, paired }: Sides): Pick<Comparison, 'baseline'> {
  const last = baseline.at(-1);
  if (name === undefined || !last) return {};
  return { baseline: { name, startedAt: last.startedAt, gitCommit: paired ? null : last.gitCommit } };
}

function pickerFor(
  { candidate }: Sides,
  rules: Rules,
): { picks: (selectors: Selector[], target: MeasureKey) => boolean; limits: LimitsOf } {
  const scenario = candidate[0]?.conditions.scenarios ?? '';
  return {
    picks: (selectors, target) => selectors.some((selector) => matches(selector, target, scenario)),
    limits: (target, baseline) => limitsOf(target, baseline, rules, scenario),
  };
}

/** `all` has every measure's data, and `measures` the verdicts on those that the rules choose. */
function judge(sides: Sides, rules: Rules): { all: MeasureData[]; measures: Measure[] } {
  const { picks, limits } = pickerFor(sides, rules);
  const all = measuresOf(sides, limits);
  const isNamed = (one: MeasureData): boolean =>
    picks(
      rules.only.filter((selector) => asksToDecide(selector, one)),
      one,
    );
  const isChosen = (one: MeasureData): boolean =>
    isNamed(one) || hasVanished(one) || (!isIdle(one) && (rules.only.length === 0 || picks(rules.only, one)));
  const chosen = all.filter((one) => isChosen(one) && !picks(rules.ignore, one));
  const roleOf = rolesOf(chosen, isNamed, hasScenarioWithoutSteps(all));
  const sequentialTest = sides.sequential && anyLooks(sides.sequential.progress);
  const measures = chosen.map((one) =>
    judgeMeasure(one, {
      ...roleOf(one),
      limits: (baseline) => limits(one, baseline),
      sequentialTest,
      isOverloaded: sides.isOverloaded,
    }),
  );
  return { all, measures };
}

/**
 * The visits that are under way when a look ends the load still add data. They may show a regression, but they cannot
 * reopen what the look had decided: then the measure is given as it was at that look.
 */
function withDecided(measures: Measure[], atLastLook: Measure[]): Measure[] {
  const decided = new Map(
    atLastLook.flatMap((one) => (one.open || one.p === null ? [] : [[measureLabel(one), one]])),
  );
  return measures.map((measure) => {
    const earlier = decided.get(measureLabel(measure));
    if (!earlier) return measure;
    const isReopened = earlier.verdict === 'regressed' || (earlier.decides && preventsPass(measure));
    if (isReopened && measure.verdict !== 'regressed') return earlier;
    const settled = { ...measure };
    delete settled.open;
    return settled;
  });
}

/** With `isUnderWay`, the load has not ended, so a measure that comes last is not missed yet. */
export function compare(sides: Sides, rules: Rules, isUnderWay = false): Comparison {
  const { picks } = pickerFor(sides, rules);
  const { all, measures: atEnd } = judge(sides, rules);
  const atLastLook = sides.sequential?.atLastLook;
  const measures = atLastLook ? withDecided(atEnd, judge(atLastLook, rules).measures) : atEnd;

  const { faults, notes } = fitness(sides, judgesTimes(rules));
  if (rules.allowMismatch) notes.unshift(...faults.splice(0));
  else if (faults.length > 0) faults.push('--allow-mismatch compares them all the same.');
  const unmatched = (selectors: Selector[], among: MeasureData[]): string[] =>
    selectors.filter((selector) => !among.some((one) => picks([selector], one))).map(({ text }) => text);
  const inBaseline = all.filter(({ baseline }) => baseline.estimates.length > 0);
  const due = rules.only.filter((selector) => !(isUnderWay && ruleOf(selector).comesLast));
  faults.push(...unmatched(due, inBaseline).map((text) => `The baseline has no measure "${text}".`));
  const adjusted = [...rules.ignore, ...rules.tolerances.flatMap(({ of }) => of ?? [])];
  notes.push(...unmatched(adjusted, all).map((text) => `No measure matches "${text}".`));
  if (!measures.some(({ decides }) => decides) && faults.length === 0 && due.length === rules.only.length)
    faults.push(
      'No step or call is left that both sides have. Name the measures that should decide with --only.',
    );

  const { verdict, status, reasons } = conclude(measures, faults, sides, rules);
  return {
    verdict,
    status,
    reasons,
    notes: [
      ...notes,
      ...missingSideNotes(measures),
      ...skippedSteps(measures, sides),
      ...(status === 'passed' ? stillOpenNotes(measures) : []),
    ],
    paired: sides.paired,
    runs: { baseline: sides.baseline.length, candidate: sides.candidate.length },
    ...baselineOf(sides),
    measures,
    ...profilesOf(sides),
  };
}
