// One statistic of one run, and how far chance could have moved it. docs/reference/comparing.md has an outline.
import type { Statistic } from '../../core/comparison.ts';
import {
  countsOf,
  ruleOf,
  rankOf,
  scored,
  unitOf,
  type RatioTrack,
  type TimeTrack,
  type Track,
} from './tracks.ts';
import { sum } from '../../core/numbers.ts';

export interface Estimate {
  value: number;
  samples: number;
  variance: number;
  freedom: number;
  /** What the variance would be if the samples were independent; 0 if that is unknown. */
  plainVariance: number;
  /**
   * How far each block pulls the value. Resampling whole blocks gives the sum of their squares as its variance,
   * so no draws are needed. Empty if the samples lie in too few blocks.
   */
  pulls: number[];
  /** How many times as much data it takes before anything can be said; at most 1 if there is enough. */
  dataFactorNeeded: number;
}

const MIN_BLOCKS = 3;
const MIN_SAMPLES = 5;
/** A p95 needs a few samples above it. */
const MIN_FOR_P95 = 60;
/** The relative error of a stored value, which keeps three digits. */
const RESOLUTION = 0.002;
/** How many standard errors of rank to look to either side of a percentile, for a gap that it might jump. */
const REACH = 2.5;
/** Chance seldom makes the slopes over a narrow and a wide window differ by more than this factor. */
const SLOPE_NOISE = 1.5;

const clamp = (value: number, low: number, high: number): number => Math.max(low, Math.min(high, value));
const squared = (numbers: number[]): number => sum(numbers.map((number) => number * number));

/** The effective number of blocks: how many equally full ones hold as much information as these. */
function effectiveBlocks(sizes: number[]): number {
  return sum(sizes) ** 2 / (squared(sizes) || 1);
}

/** Pulls are measured from their own centre, which makes them a little too small. */
function unbiased(pulls: number[], blocks: number): number[] {
  return blocks < MIN_BLOCKS ? [] : pulls.map((pull) => pull * Math.sqrt(blocks / (blocks - 1)));
}

/** Noise is worked out in ranks, where outliers have no weight, and turned into time by the slope of the distribution. */
function percentile(track: TimeTrack, share: number): Estimate {
  const { values, blocks } = track;
  const counts = countsOf(track);
  let samples = 0;
  const upTo = counts.map((count) => (samples += count));
  const at = (wanted: number): number => {
    const rank = rankOf(wanted, samples);
    return values[upTo.findIndex((seen) => seen >= rank)] ?? 0;
  };
  const value = at(share);
  const slopeOver = (half: number): number => {
    const below = at(share - half);
    const above = at(share + half);
    const width = Math.min(1, share + half) - Math.max(0, share - half);
    return (below > 0 ? value * Math.log(above / below) : above) / width;
  };
  const rankVariance = (share * (1 - share)) / samples;
  const wide = Math.max(REACH * Math.sqrt(rankVariance), Math.min(share, 1 - share) / 2);
  const sides = counts.map((count, index) =>
    clamp((((upTo[index] ?? 0) - count / 2) / samples - share) / (2 * wide), -0.5, 0.5),
  );
  const centre = sum(sides.map((side, index) => side * (counts[index] ?? 0))) / samples;
  const pullOf = (index: number): number => ((sides[index] ?? 0) - centre) / samples;
  const full = effectiveBlocks(blocks.map((block) => scored(block, () => 1)));
  const rankPulls = unbiased(
    blocks.map((block) => scored(block, pullOf)),
    full,
  );
  // What the blocks vary beyond what their samples would one by one is drift.
  const drift = Math.max(
    0,
    squared(rankPulls) - sum(counts.map((count, index) => count * pullOf(index) ** 2)),
  );

  // The wide window is steadier; the narrow one sees a gap that the percentile might jump, and not a second peak far from it.
  const narrowSlope = slopeOver(REACH * Math.sqrt(rankVariance + drift));
  const slope = clamp(slopeOver(wide), narrowSlope / SLOPE_NOISE, narrowSlope * SLOPE_NOISE);
  const plainVariance = Math.max(slope ** 2 * rankVariance, (value * RESOLUTION) ** 2);
  return {
    value,
    samples,
    variance: plainVariance + slope ** 2 * drift,
    freedom: full - 1,
    plainVariance,
    pulls: rankPulls.map((pull) => pull * slope),
    dataFactorNeeded: Math.max((share > 0.5 ? MIN_FOR_P95 : MIN_SAMPLES) / samples, MIN_BLOCKS / full),
  };
}

function ratio(track: RatioTrack, statistic: Statistic): Estimate {
  const { amounts, per, samples, deviation = 0 } = track;
  const { isTimed } = ruleOf(track);
  const unit = unitOf({ ...track, statistic });
  const value = sum(amounts) / sum(per);
  const full = effectiveBlocks(per);
  // One failure and one success are added: none in a few visits does not show a rate of exactly 0.
  const share = (value * samples + 1) / (samples + 2);
  const plainVariance =
    unit === 'fraction' ? (share * (1 - share)) / (samples + 2) : deviation ** 2 / Math.max(1, samples);
  const pulls = unbiased(
    amounts.map((amount, block) => (amount - value * (per[block] ?? 0)) / sum(per)),
    full,
  );
  const isPlain = plainVariance >= squared(pulls);
  return {
    value,
    samples,
    variance: isPlain ? plainVariance : squared(pulls),
    // Slow times come in bunches, whether or not these blocks happen to show it.
    freedom: isPlain && statistic !== 'tail' ? samples - 1 : full - 1,
    plainVariance,
    pulls,
    // What is counted, and not timed, can be judged from its samples alone when a run is too short for blocks.
    dataFactorNeeded: Math.max(MIN_SAMPLES / Math.max(1, samples), isTimed ? MIN_BLOCKS / full : 0),
  };
}

/** The mean of a few values whose deviation is taken as known. */
function mean({ amounts, per, samples, deviation = 0 }: RatioTrack): Estimate {
  const variance = deviation ** 2 / Math.max(1, samples);
  const value = sum(amounts) / sum(per);
  return {
    value,
    samples,
    variance,
    freedom: Infinity,
    plainVariance: variance,
    pulls: [],
    dataFactorNeeded: 0,
  };
}

/** A `tail` takes the track that `tailTrack` makes. */
export function estimate(track: Track, statistic: Statistic): Estimate {
  if ('values' in track) return percentile(track, statistic === 'med' ? 0.5 : 0.95);
  return statistic === 'mean' ? mean(track) : ratio(track, statistic);
}
