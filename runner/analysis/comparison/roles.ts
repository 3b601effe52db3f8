// What each measure counts for among the others: whether the pass waits for it, and its share of the false alarms.
import type { Selector } from '../../core/comparison.ts';
import { sumOf } from '../../core/numbers.ts';
import { hasEnoughData, type MeasureData } from './measure-data.ts';
import { ruleOf } from './tracks.ts';

export interface Role {
  /** Whether it must be decided before the gate passes. With `ifWorse`, only if it looks worse. */
  decides: 'always' | 'ifWorse' | 'never';
  /** Its p-value times this holds for all measures together (Bonferroni's rule). */
  correction: number;
  /** The same among its like: all tails, or the other names of its metric. */
  correctionAmongLike: number;
}

/** A p95 gets less: it is the noisier, and mostly moves with its median. */
function weightOf(data: MeasureData): number {
  if (!hasEnoughData(data)) return 0;
  return data.statistic === 'p(95)' ? 0.4 : 1;
}

function likenessOf({ metric, statistic }: MeasureData): string {
  return statistic === 'tail' ? statistic : `${metric} ${statistic}`;
}

function isSound(data: MeasureData): boolean {
  const { baseline } = data;
  return !ruleOf(data).isIncidental || (hasEnoughData(data) && baseline.failed < baseline.samples / 2);
}

/**
 * Whether a selector of --only that picks a measure also makes it decide. `step` does not ask that of a p95 or a tail,
 * nor `http` of a route that is rare, nor `http.failed` of each route.
 */
export function asksToDecide({ statistic, tags }: Selector, data: MeasureData): boolean {
  if (!statistic && (data.statistic === 'p(95)' || data.statistic === 'tail')) return false;
  if (tags.name !== undefined || data.tags.name === undefined) return true;
  return isSound(data) && !ruleOf(data).isPooledToo;
}

/** Calls are not kept by scenario, so those of all scenarios stand in for the steps of one that has none. */
export function hasScenarioWithoutSteps(all: MeasureData[]): boolean {
  const scenariosOf = (metric: string): (string | undefined)[] =>
    all.flatMap((one) => (one.metric === metric ? [one.tags.scenario] : []));
  const withSteps = new Set(scenariosOf('step'));
  return scenariosOf('visit.failed').some((scenario) => !withSteps.has(scenario));
}

/** `isNamed` says whether --only asks for a measure to decide. `lacksSteps` is `hasScenarioWithoutSteps`, before any is left out. */
export function rolesOf(
  all: MeasureData[],
  isNamed: (data: MeasureData) => boolean,
  lacksSteps: boolean,
): (data: MeasureData) => Role {
  const weight = sumOf(all, weightOf);
  const medians = all.filter(({ statistic, difference }) => statistic === 'med' && difference);
  const hasSteps = !lacksSteps && medians.some(({ metric }) => metric === 'step');
  const hasCalls = medians.some((one) => ruleOf(one).decides === 'withoutSteps' && isSound(one));
  const likes = new Map<string, number>();
  for (const one of all.filter(hasEnoughData))
    likes.set(likenessOf(one), (likes.get(likenessOf(one)) ?? 0) + 1);

  const decides = (data: MeasureData): Role['decides'] => {
    if (isNamed(data)) return 'always';
    // Ordinary runs are too short to decide a p95, or to rule a tail out.
    if (data.statistic === 'p(95)') return 'never';
    if (data.statistic === 'tail') return 'ifWorse';
    const declared = ruleOf(data).decides;
    if (declared === 'withoutSteps') return !hasSteps && isSound(data) ? 'always' : 'ifWorse';
    if (declared === 'alone') return data.tags.scenario !== undefined || !hasCalls ? 'always' : 'ifWorse';
    return declared;
  };
  return (data) => {
    const cuts = data.tail?.cuts ?? 1;
    return {
      decides: decides(data),
      correction: (cuts * weight) / weightOf(data),
      correctionAmongLike: cuts * (likes.get(likenessOf(data)) ?? 1),
    };
  };
}
