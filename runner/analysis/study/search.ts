// Which load a capacity search tries next: it doubles until a level fails, and then tries where the edge is thought to be.
import { sumOf } from '../../core/numbers.ts';
import type { Capacity, CapacityLevel } from '../../core/study.ts';
import { breachOf } from './checks.ts';
import { CLEAR, fitEdge, type Edge, type Observation } from './edge.ts';

/** The gap between the load that held and the one that failed is closed to this share. Where the generator gave out, the exact place matters less. */
const RESOLUTION = { fails: 0.05, generator: 0.25 };
/** An interval is narrow enough when its ends are in this ratio: about 5% either way. */
const NARROW = 1.105;
/** After so many levels near the edge, from the first failure on, an interval is given as it is, if its ends are within `VAGUE`. */
const BUDGET = 28;
const VAGUE = 2;
/** An interval whose ends are further apart than this ratio is wide. */
export const WIDE = 1.25;
/** Fewer levels than this near a blurred edge may agree by luck. */
const LEAST_NEAR = 10;
/** Levels lie at these multiples of the blur from the edge, up to `MAX_REACH`. The outer ones tell how steep it is. */
const OFFSETS = [-1, 1, -0.3, 0.3];
const MAX_REACH = 0.1;
/** How far from the edge's estimate a level is put, as a share of it. */
const ASIDE = 0.012;
export const MAX_LEVELS = 40;
/** So many disturbed runs in a row end the search. */
export const NOISY_RUNS = 3;

export interface Range {
  searched: Capacity['searched'];
  least: number;
  first: number;
  most: number;
  /** A number of users is a multiple of this, so that they make whole groups. */
  step?: number;
}

export type Tried = Pick<CapacityLevel, 'load' | 'verdict' | 'checks'>;

export interface Standing {
  /** The highest load up to the edge at which most runs held; 0 if there is none. */
  held: number;
  /** The lowest load beyond the edge at which most runs did not. */
  broke?: { load: number; by: 'fails' | 'generator' };
  /** Absent until the app has failed. */
  edge?: Edge;
}

/** Keeps a value that is just at its limit on the side of its verdict. */
const LEAST_STRAIN = 1e-6;

function observationsOf(levels: Tried[]): Observation[] {
  // A criterion that never ends a level says nothing of the edge, however near to its limit it is.
  const deciding = new Set(
    levels.flatMap((level) => (level.verdict === 'fails' ? (breachOf(level)?.criterion ?? []) : [])),
  );
  const observations = levels.map(({ load, verdict, checks = [] }) => {
    if (verdict === 'fails') {
      const ratio = breachOf({ checks })?.ratio;
      return { load, strain: Math.max(LEAST_STRAIN, Math.log(ratio ?? Infinity)) };
    }
    const ratio = checks.find(({ criterion }) => deciding.has(criterion))?.ratio;
    return { load, strain: Math.min(-LEAST_STRAIN, Math.log(ratio ?? 0)) };
  });
  // A criterion that is 0 at one level and near its limit at another counts rare events, which follow no smooth curve.
  const isLumpy =
    levels.some(({ checks = [] }) =>
      checks.some(({ criterion, ratio }) => ratio === 0 && deciding.has(criterion)),
    ) && observations.some(({ strain }) => Math.abs(strain) < CLEAR);
  return isLumpy
    ? observations.map(({ load, strain }) => ({ load, strain: strain * Infinity }))
    : observations;
}

/** The runs that held at this load, less those that failed. */
export function leadOf(levels: Tried[], load: number): number {
  const verdicts = levels.flatMap((level) => (level.load === load ? level.verdict : []));
  return sumOf(verdicts, (verdict) => Number(verdict === 'holds') - Number(verdict === 'fails'));
}

export function standing(levels: Tried[]): Standing {
  const count = (load: number, verdict: Tried['verdict']): number =>
    levels.filter((level) => level.load === load && level.verdict === verdict).length;
  const loads = [...new Set(levels.map(({ load }) => load))].sort((a, b) => a - b);
  const ceiling =
    loads.find(
      (load) => count(load, 'generator') >= Math.max(1, count(load, 'fails'), count(load, 'holds') + 1),
    ) ?? Infinity;
  const ofApp = levels.filter(
    ({ load, verdict }) => load < ceiling && (verdict === 'holds' || verdict === 'fails'),
  );
  const edge = ofApp.some(({ verdict }) => verdict === 'fails') ? fitEdge(observationsOf(ofApp)) : undefined;
  const lead = (load: number): number => leadOf(levels, load);
  const below = loads.filter((load) => load < ceiling);
  const held = below.findLast((load) => lead(load) > 0 && load <= (edge?.estimate ?? Infinity)) ?? 0;
  const failed = below.find((load) => lead(load) < 0 && load > (edge?.estimate ?? Infinity));
  if (failed !== undefined) return { held, edge, broke: { load: failed, by: 'fails' } };
  return { held, edge, ...(ceiling < Infinity && { broke: { load: ceiling, by: 'generator' } }) };
}

export function roundLoad(load: number, { searched, step = 1 }: Range, round = Math.round): number {
  const unit = searched === 'users' ? step : 10 ** (Math.floor(Math.log10(load)) - 2);
  return Number((unit * round(load / unit)).toPrecision(12));
}

export function isHostNoisy(levels: Tried[]): boolean {
  return levels.length >= NOISY_RUNS && levels.slice(-NOISY_RUNS).every(({ verdict }) => verdict === 'noise');
}

function nearestLoad(load: number, range: Range): number {
  return Math.min(range.most, Math.max(range.least, roundLoad(load, range)));
}

function runsAt(levels: Tried[], load: number): number {
  return levels.filter((level) => level.load === load).length;
}

function firstUnconfirmed(levels: Tried[], loads: number[]): number | undefined {
  return loads.find((load) => load > 0 && runsAt(levels, load) < 2);
}

/** Undefined if the gap is closed. */
function middleOf(held: number, broke: Required<Standing>['broke'], range: Range): number | undefined {
  const middle = nearestLoad((held + broke.load) / 2, range);
  const isOpen =
    broke.load - held > RESOLUTION[broke.by] * broke.load && middle > held && middle < broke.load;
  return isOpen ? middle : undefined;
}

/** To either side of a blurred edge in turn, and further out while its interval is wide. */
function loadAround({ estimate, low, high, blur }: Edge, turn: number, range: Range): number {
  const reach = Math.max(Math.min(blur, MAX_REACH), Math.log(high / low) / 6);
  return nearestLoad(estimate * Math.exp(reach * OFFSETS[turn % OFFSETS.length]!), range);
}

/** `isLast` says that `MAX_LEVELS` leaves room for no more than this level. */
function nextNearEdge(
  levels: Tried[],
  { held, broke, edge }: Required<Standing>,
  range: Range,
  isLast: boolean,
): number | undefined {
  const { estimate, low, high } = edge;
  const middle = middleOf(held, broke, range);
  const isClosed = middle === undefined;
  const sinceFailure = levels.slice(levels.findIndex(({ verdict }) => verdict === 'fails'));
  const near = sinceFailure.filter(({ load }) => load >= estimate / VAGUE && load <= estimate * VAGUE).length;
  if ((near >= BUDGET || isLast) && held > 0 && high <= VAGUE * low) return undefined;

  const isMixed = levels.some(({ load, verdict }) =>
    verdict === 'fails' ? load <= held : load >= broke.load,
  );
  // A handful of users, or of groups, cannot be divided any finer.
  const gap = broke.load - held;
  const isCoarse = broke.load > NARROW * held && !isMixed && low >= held - gap && high <= broke.load + gap;
  if (isClosed && isCoarse) return firstUnconfirmed(levels, [held, broke.load]);

  const isNarrow = high <= NARROW * low;
  if (edge.isBlurred && (isMixed || isClosed))
    return isNarrow && near >= LEAST_NEAR && held > 0 ? undefined : loadAround(edge, levels.length, range);
  if (isClosed && isNarrow) return firstUnconfirmed(levels, [held, broke.load]);
  if (isClosed) return runsAt(levels, held) <= runsAt(levels, broke.load) ? held : broke.load;
  // A little to the side on which the answer's end is further from the edge, so that both ends come near to it.
  const isBelow = estimate ** 2 > held * broke.load;
  // Each level in a row that went the other way doubles the step.
  const wanted = isBelow ? 'holds' : 'fails';
  const misses = levels.length - 1 - levels.findLastIndex(({ verdict }) => verdict === wanted);
  const factor = (1 + ASIDE) ** (2 ** misses);
  const aside = nearestLoad(isBelow ? estimate / factor : estimate * factor, range);
  return aside > held && aside < broke.load ? aside : middle;
}

/** Undefined when the search is over. */
export function nextLoad(all: Tried[], range: Range): number | undefined {
  if (all.length >= MAX_LEVELS || isHostNoisy(all)) return undefined;
  const last = all.at(-1);
  if (last?.verdict === 'noise') return last.load;
  const levels = all.filter(({ verdict }) => verdict !== 'noise');
  const { held, broke, edge } = standing(levels);
  if (!broke) {
    if (held >= range.most) return firstUnconfirmed(levels, [held]);
    // Here a level has failed, and the others outweigh it. Go on from the estimate, but never more than double.
    if (edge)
      return nearestLoad(Math.min(2 * (held || Infinity), roundLoad(edge.estimate, range, Math.ceil)), range);
    return held === 0 ? Math.min(range.most, range.first) : nearestLoad(2 * held, range);
  }
  if (!edge || broke.by === 'generator')
    return middleOf(held, broke, range) ?? firstUnconfirmed(levels, [held]);
  if (held === 0 && broke.load <= range.least) return firstUnconfirmed(levels, [broke.load]);
  if (levels.every(({ verdict }) => verdict !== 'holds'))
    return nearestLoad(roundLoad(broke.load / 2, range, Math.floor), range);
  return nextNearEdge(levels, { held, broke, edge }, range, all.length === MAX_LEVELS - 1);
}
