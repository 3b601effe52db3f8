// Which load a capacity search tries next: it doubles, halves the gap, and runs both ends a second time.
import type { Capacity, CapacityLevel } from '../../core/study.ts';
import { formatRate, formatCount, plural } from '../../core/format.ts';
import { FULL } from '../diagnosis/fullness.ts';
import { limitOf } from './run-figures.ts';

/** The gap is closed to this share. Where the generator gave out, the exact place matters less. */
const RESOLUTION = { fails: 0.05, generator: 0.25 };
const MAX_LEVELS = 40;

export interface Range {
  searched: Capacity['searched'];
  least: number;
  first: number;
  most: number;
  /** A number of users is a multiple of this, so that they make whole groups. */
  step?: number;
}

type Tried = Pick<CapacityLevel, 'load' | 'verdict'>;

interface Standing {
  /** 0 if nothing has held. */
  held: number;
  broke?: { load: number; by: 'fails' | 'generator' };
  /** By load: the runs that held, less those that did not. */
  margins: Map<number, number>;
}

function standing(levels: Tried[]): Standing {
  const margins = new Map<number, number>();
  for (const { load, verdict } of levels)
    margins.set(load, (margins.get(load) ?? 0) + (verdict === 'holds' ? 1 : -1));
  const loads = (test: (margin: number) => boolean): number[] =>
    [...margins].flatMap(([load, margin]) => (test(margin) ? load : []));
  const load = Math.min(...loads((margin) => margin < 0));
  const held = Math.max(0, ...loads((margin) => margin > 0).filter((lower) => lower < load));
  if (load === Infinity) return { held, margins };
  const count = (verdict: CapacityLevel['verdict']): number =>
    levels.filter((level) => level.load === load && level.verdict === verdict).length;
  return { held, margins, broke: { load, by: count('fails') > count('generator') ? 'fails' : 'generator' } };
}

export function nextLoad(
  levels: Tried[],
  { searched, least, first, most, step = 1 }: Range,
): number | undefined {
  if (levels.length >= MAX_LEVELS) return undefined;
  const { held, broke, margins } = standing(levels);
  const tie = [...margins].find(([, margin]) => margin === 0);
  if (tie) return tie[0];
  const roundLoad = (load: number): number =>
    searched === 'users' ? step * Math.round(load / step) : Number(load.toPrecision(3));
  if (!broke && held < most) return Math.min(most, held === 0 ? first : roundLoad(2 * held));
  if (broke) {
    const middle = Math.max(least, roundLoad((held + broke.load) / 2));
    if (broke.load - held > RESOLUTION[broke.by] * broke.load && middle > held && middle < broke.load)
      return middle;
  }
  const runs = (load: number): number => levels.filter((level) => level.load === load).length;
  return [held, broke?.by === 'fails' ? broke.load : 0].find((load) => load > 0 && runs(load) < 2);
}

function limitInWords(bottleneck: string, failing: CapacityLevel): string {
  if (bottleneck === 'unknown')
    return `the limit is not known${Object.keys(failing.probes).length === 0 ? ', since nothing was probed' : ''}`;
  if (bottleneck === 'audit') return `the audit found ${failing.auditProblem}`;
  if (bottleneck === 'deliveries') return 'deliveries were missed';
  if (bottleneck === 'waiting')
    return 'no probe was busy, so the app waits for something: a queue, a lock or another service';
  // A probe is also the limit when it runs out of files, or pauses to collect garbage.
  return `the limit is ${bottleneck}${(failing.probes[bottleneck]?.full ?? 0) >= FULL ? "'s CPU" : ''}`;
}

/** Null while the search has levels left to try. */
function whyEnded(levels: CapacityLevel[], range: Range): Capacity['endedBy'] {
  if (nextLoad(levels, range) !== undefined) return null;
  if (levels.length >= MAX_LEVELS) return 'unsteady';
  const { broke } = standing(levels);
  if (!broke) return 'bound';
  return broke.by === 'fails' ? 'app' : 'generator';
}

/** `cutShort` is what ended the search early, if anything did. */
export function conclude(
  levels: CapacityLevel[],
  range: Range,
  cutShort?: 'no-recovery' | 'signal',
): Omit<Capacity, 'criteria'> {
  const { searched } = range;
  const { held, broke } = standing(levels);
  const endedBy = cutShort ?? whyEnded(levels, range);
  const failing =
    broke?.by === 'fails'
      ? levels.findLast(({ load, verdict }) => load === broke.load && verdict === 'fails')
      : undefined;
  const otherLimit = broke ? 'generator' : 'none';
  const bottleneck = failing ? limitOf(failing) : otherLimit;
  const amount = (load: number): string => (searched === 'users' ? plural(load, 'user') : formatRate(load));
  const bare = (load: number): string => (searched === 'users' ? formatCount(load) : formatRate(load));
  const atBound = endedBy === 'bound' ? ', where the search was told to end' : '';
  const found = failing
    ? `${held > 0 ? `Holds ${amount(held)}, fails at ${bare(failing.load)}` : `Fails at ${amount(failing.load)} already`}; ${limitInWords(bottleneck, failing)}.`
    : `${held > 0 ? `Holds at least ${amount(held)}` : 'No level has held'}${broke ? `; the generator gave out at ${bare(broke.load)}` : atBound}.`;
  const doubts = {
    'no-recovery':
      ' The app did not recover from the last level, so this was neither narrowed down nor confirmed.',
    unsteady: ' The levels kept contradicting each other, so this is not confirmed. Try a longer --duration.',
    signal: ' The search was stopped, so this is not confirmed.',
  } as Record<string, string | undefined>;
  const isShaky =
    failing &&
    levels.every(({ load }) => load <= failing.load) &&
    levels.some(({ load, verdict }) => load === failing.load && verdict === 'holds');
  const shaky = isShaky
    ? ` It also held once at ${bare(failing.load)}, and nothing higher was tried, so this may be noise. Try a longer --duration.`
    : '';
  const shared = failing?.competed
    ? ' The generator and the app competed for the same cores, so on its own the app may hold more.'
    : '';
  return {
    searched,
    users: searched === 'users' ? held : (levels.findLast(({ load }) => load === held)?.users ?? 0),
    ...(searched === 'rate' && { rate: held }),
    failsAt: failing?.load ?? null,
    endedBy,
    bottleneck,
    answer: found + (doubts[endedBy ?? ''] ?? shaky) + shared,
    levels,
  };
}
