// The regression gate: compares every measure of a candidate with its baseline.
import { getOrCreate } from '../../core/maps.ts';
import type { Comparison, Rules, Selector } from '../../core/comparison.ts';
import { profileDifference } from '../../metrics/profile-difference.ts';
import { missingSideNotes, conclude } from './conclude.ts';
import type { Sides } from './compared-run.ts';
import { skippedSteps } from './skipped-steps.ts';
import { fitness } from './fitness.ts';
import {
  judgeMeasure,
  estimateBothSides,
  weightOf,
  type MeasureData,
  type Criteria,
} from './judge-measure.ts';
import { judgesTimes, limitsOf, matches, type MeasureKey } from './rules.ts';
import { keyOf, ruleOf, COMPARISON_RULES, type Track } from './tracks.ts';
import { sum } from '../../core/numbers.ts';

/** For each subject, its track in each run of each side. */
type Gathered = { subject: Track } & Record<'baseline' | 'candidate', (Track | undefined)[]>;

function gather(sides: Sides): Gathered[] {
  const gathered = new Map<string, Gathered>();
  for (const side of ['baseline', 'candidate'] as const) {
    sides[side].forEach(({ tracks }, run) => {
      for (const track of tracks)
        getOrCreate(gathered, keyOf(track), () => ({ subject: track, baseline: [], candidate: [] }))[side][
          run
        ] = track;
    });
  }
  const order = [...COMPARISON_RULES.keys()];
  return [...gathered.values()].sort(
    (a, b) => order.indexOf(a.subject.metric) - order.indexOf(b.subject.metric),
  );
}

function dataOf(target: MeasureKey, { baseline, candidate }: Gathered, paired: boolean): MeasureData {
  const present = (tracks: Gathered['baseline']): Track[] => tracks.flatMap((track) => track ?? []);
  const arePairs = baseline.length === candidate.length && [...baseline, ...candidate].every(Boolean);
  return estimateBothSides(target, present(baseline), present(candidate), paired && arePairs);
}

/** A call that never failed would only add a row of zeros. */
function isIdle({ metric, statistic, baseline, candidate }: MeasureData): boolean {
  const estimates = [...baseline.estimates, ...candidate.estimates];
  return statistic === 'rate' && metric !== 'visit.failed' && estimates.every(({ value }) => value === 0);
}

/** Without one of its steps a visit is cheaper in every way, so this counts whatever else is compared. */
function hasVanished({ metric, candidate }: MeasureData): boolean {
  return metric === 'step' && candidate.estimates.length === 0;
}

/** Which measures must be decided before the gate passes. They are what users wait for: the steps, or without any, what else was timed. Ordinary runs are too short to decide a p95. */
function roleOf({ metric, statistic }: MeasureKey, hasSteps: boolean): Criteria['decides'] {
  if (statistic === 'p(95)' || metric === 'throughput') return 'never';
  return metric === 'step' || metric === 'visit' || (statistic === 'med' && !hasSteps) ? 'always' : 'ifWorse';
}

function profilesOf({ baseline, candidate }: Sides): Pick<Comparison, 'profiles'> {
  const found = [...(candidate.at(-1)?.profiles ?? [])].flatMap(([probe, after]) => {
    const before = baseline.at(-1)?.profiles?.get(probe);
    return before ? [[probe, profileDifference(before, after)] as const] : [];
  });
  return found.length > 0 ? { profiles: Object.fromEntries(found) } : {};
}

export function compare(sides: Sides, rules: Rules): Comparison {
  const runs = [...sides.baseline, ...sides.candidate];
  const scenario = sides.candidate[0]?.conditions.scenarios ?? '';
  const picks = (selectors: Selector[], target: MeasureKey): boolean =>
    selectors.some((selector) => matches(selector, target, scenario));
  // The visits still under way at the end weigh more in a shorter run.
  const isEvenlyLong = new Set(runs.map(({ conditions }) => conditions.length)).size === 1;
  const all = gather(sides).flatMap((gathered) => {
    const { metric, tags } = gathered.subject;
    if (metric === 'throughput' && !isEvenlyLong) return [];
    return ruleOf(gathered.subject).statistics.map((statistic) =>
      dataOf({ metric, tags, statistic }, gathered, sides.paired),
    );
  });
  const isChosen = rules.only.length > 0;
  const chosen = all.filter(
    (one) =>
      (isChosen ? picks(rules.only, one) || hasVanished(one) : !isIdle(one)) && !picks(rules.ignore, one),
  );
  const weight = sum(chosen.map(weightOf));
  const hasSteps = chosen.some(({ metric, difference }) => metric === 'step' && difference);
  const measures = chosen.map((one) => {
    // Naming `step` does not ask for a p95 to decide; naming the p95 does.
    const isNamed = picks(
      one.statistic === 'p(95)' ? rules.only.filter(({ statistic }) => statistic) : rules.only,
      one,
    );
    return judgeMeasure(one, {
      weight,
      limits: (baseline) => limitsOf(one, baseline, rules, scenario),
      decides: isNamed ? 'always' : roleOf(one, hasSteps),
    });
  });

  const { faults, notes } = fitness(sides, judgesTimes(rules));
  if (rules.allowMismatch) notes.unshift(...faults.splice(0));
  else if (faults.length > 0) faults.push('--allow-mismatch compares them all the same.');
  const unmatched = (selectors: Selector[], among: MeasureData[]): string[] =>
    selectors.filter((selector) => !among.some((one) => picks([selector], one))).map(({ text }) => text);
  const inBaseline = all.filter(({ baseline }) => baseline.estimates.length > 0);
  faults.push(...unmatched(rules.only, inBaseline).map((text) => `The baseline has no measure "${text}".`));
  const adjusted = [...rules.ignore, ...rules.tolerances.flatMap(({ of }) => of ?? [])];
  notes.push(...unmatched(adjusted, all).map((text) => `No measure matches "${text}".`));
  if (!measures.some(({ decides }) => decides) && faults.length === 0)
    faults.push(
      'No step or call is left that both sides have. Name the measures that should decide with --only.',
    );

  const { verdict, status, reasons } = conclude(measures, faults, sides, rules);
  return {
    verdict,
    status,
    reasons,
    notes: [...notes, ...missingSideNotes(measures), ...skippedSteps(measures, sides)],
    paired: sides.paired,
    runs: { baseline: sides.baseline.length, candidate: sides.candidate.length },
    measures,
    ...profilesOf(sides),
  };
}
