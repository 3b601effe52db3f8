// Brings the two sides' tracks together, and estimates each measure on both.
import type { Subject } from '../../core/comparison.ts';
import { getOrCreate } from '../../core/maps.ts';
import { sum, sumOf } from '../../core/numbers.ts';
import type { Sides } from './compared-run.ts';
import { difference, type Difference } from './difference.ts';
import { estimate, type Estimate } from './estimate.ts';
import type { Limits, MeasureKey } from './rules.ts';
import { ONE_LOOK } from './significance.ts';
import { tailCuts, tailTrack } from './tail.ts';
import {
  COMPARISON_RULES,
  keyOf,
  ruleOf,
  statisticsOf,
  unitOf,
  type TimeTrack,
  type Track,
} from './tracks.ts';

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
  /** For a tail: where it begins, and of how many such times that was the worst. */
  tail?: { beyondMs: number; cuts: number };
}

export type LimitsOf = (target: MeasureKey, baseline: number) => Limits;

/** A subject's track in each run that has one. `paired` if the two lists match run by run. */
interface Tracks<Kind extends Track = Track> {
  before: Kind[];
  after: Kind[];
  paired: boolean;
}

function gather(sides: Sides): (Tracks & { subject: Track })[] {
  const gathered = new Map<string, { subject: Track; baseline: Track[]; candidate: Track[] }>();
  for (const side of ['baseline', 'candidate'] as const) {
    sides[side].forEach(({ tracks }, run) => {
      for (const track of tracks) {
        const own = getOrCreate(gathered, keyOf(track), () => ({
          subject: track,
          baseline: [],
          candidate: [],
        }));
        own[side][run] = track;
      }
    });
  }
  const order = [...COMPARISON_RULES.keys()];
  return [...gathered.values()]
    .sort((a, b) => order.indexOf(a.subject.metric) - order.indexOf(b.subject.metric))
    .map(({ subject, baseline, candidate }) => {
      const arePairs = baseline.length === candidate.length && [...baseline, ...candidate].every(Boolean);
      return {
        subject,
        before: baseline.filter(Boolean),
        after: candidate.filter(Boolean),
        paired: sides.paired && arePairs,
      };
    });
}

function estimateBothSides(target: MeasureKey, { before, after, paired }: Tracks): MeasureData {
  const sideOf = (tracks: Track[]): SideEstimates => {
    const estimates = tracks.map((track) => estimate(track, target.statistic));
    const samples = sumOf(estimates, (one) => one.samples);
    return { estimates, samples, failed: sum(tracks.map((track) => ('failed' in track ? track.failed : 0))) };
  };
  const baseline = sideOf(before);
  const candidate = sideOf(after);
  if (before.length === 0 || after.length === 0) return { ...target, baseline, candidate };
  const isRelative = unitOf(target) !== 'fraction' && target.statistic !== 'mean';
  return {
    ...target,
    baseline,
    candidate,
    difference: difference(baseline.estimates, candidate.estimates, { paired, isRelative }),
  };
}

function estimateShares(
  subject: Subject,
  { before, after, paired }: Tracks<TimeTrack>,
  beyondMs: number,
): MeasureData {
  const beyond = (tracks: TimeTrack[]): Track[] => tracks.map((track) => tailTrack(track, beyondMs));
  return estimateBothSides(
    { ...subject, statistic: 'tail' },
    { before: beyond(before), after: beyond(after), paired },
  );
}

/**
 * A few stalls can make a p95 leap, further than its slope suggests. So a change in it is only as sure as the change in
 * the share of times beyond the middle of the two.
 */
function estimateP95(target: MeasureKey, tracks: Tracks<TimeTrack>): MeasureData {
  const data = estimateBothSides(target, tracks);
  const found = data.difference;
  const shares = found && estimateShares(target, tracks, (found.baseline + found.candidate) / 2).difference;
  if (!found || !shares) return data;
  return { ...data, difference: { ...found, p: (test) => Math.max(found.p(test), shares.p(test)) } };
}

/** The tail at whichever cut it has grown most surely, by enough to count. There is none unless both sides have times. */
function estimateTail(target: MeasureKey, tracks: Tracks<TimeTrack>, limitsOf: LimitsOf): MeasureData[] {
  if (tracks.before.length === 0 || tracks.after.length === 0) return [];
  const cuts = tailCuts(tracks.before, (ms) => limitsOf({ ...target, statistic: 'p(95)' }, ms).tolerated);
  const all = cuts.map((beyondMs) => ({
    ...estimateShares(target, tracks, beyondMs),
    tail: { beyondMs, cuts: cuts.length },
  }));
  const doubt = ({ difference: found }: MeasureData): number =>
    found && found.candidate > found.baseline ? found.p(ONE_LOOK) : 1;
  const counts = ({ difference: found }: MeasureData): number =>
    Number(!!found && found.candidate - found.baseline > limitsOf(target, found.baseline).tolerated);
  return all.sort((a, b) => counts(b) - counts(a) || doubt(a) - doubt(b)).slice(0, 1);
}

export function measuresOf(sides: Sides, limitsOf: LimitsOf): MeasureData[] {
  const runs = [...sides.baseline, ...sides.candidate];
  // The visits still under way at the end weigh more in a shorter run.
  const isEvenlyLong = new Set(runs.map(({ conditions }) => conditions.length)).size === 1;
  return gather(sides).flatMap(({ subject, ...tracks }) => {
    const { metric, tags } = subject;
    if (metric === 'throughput' && !isEvenlyLong) return [];
    return statisticsOf(ruleOf(subject)).flatMap((statistic) => {
      const target = { metric, tags, statistic };
      if (statistic === 'tail') return estimateTail(target, tracks as Tracks<TimeTrack>, limitsOf);
      return statistic === 'p(95)'
        ? estimateP95(target, tracks as Tracks<TimeTrack>)
        : estimateBothSides(target, tracks);
    });
  });
}

export function hasEnoughData({ difference: found }: MeasureData): boolean {
  return found !== undefined && found.dataFactorNeeded <= 1;
}
