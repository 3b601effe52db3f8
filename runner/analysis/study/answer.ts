// The answer of a capacity search, from its levels.
import { plural } from '../../core/format.ts';
import type { Capacity, CapacityLevel } from '../../core/study.ts';
import { FULL } from '../diagnosis/fullness.ts';
import { breachOf, describeBreach } from './checks.ts';
import type { Edge } from './edge.ts';
import { slowCoresNote } from './noise.ts';
import { limitOf, mean } from './run-figures.ts';
import {
  isHostNoisy,
  leadOf,
  MAX_LEVELS,
  nextLoad,
  roundLoad,
  standing,
  WIDE,
  type Range,
  type Standing,
} from './search.ts';
import { formatLoad } from './table.ts';

/** What may end a search before its levels do. */
export type CutShort = 'no-recovery' | 'noise' | 'signal';

/** So many standard errors, either way, hold 95% of a normal distribution. */
const Z_95 = 1.96;

/** From this percent of its CPU, a probe's own queue reaches a p95. */
const WORKING = 20;

const DOUBTS: Partial<Record<NonNullable<Capacity['endedBy']>, string>> = {
  'no-recovery':
    'The app did not recover from the last level, so this was neither narrowed down nor confirmed.',
  unsteady: 'The levels kept contradicting each other, so this is not confirmed. Try a longer --duration.',
  signal: 'The search was stopped, so this is not confirmed.',
  noise: 'The app is not to blame for that. Search again when the host is quiet.',
};

/**
 * Whether most visits failed before the app had done their work. Users whose visits fail at once come straight back,
 * which fills a CPU although it is not what made them fail.
 */
function wereTurnedAway(failing: CapacityLevel, held: CapacityLevel | undefined): boolean {
  const isCheap = ([name, { cpuMsPerVisit }]: [string, CapacityLevel['probes'][string]]): boolean =>
    (cpuMsPerVisit ?? Infinity) < (held?.probes[name]?.cpuMsPerVisit ?? 0) / 2;
  const full = Object.entries(failing.probes).filter(([, probe]) => (probe.full ?? 0) >= FULL);
  return (failing.failureRate ?? 0) > 0.5 && full.length > 0 && full.every(isCheap);
}

function limitInWords(bottleneck: string, failing: CapacityLevel): string {
  if (bottleneck === 'unknown')
    return `the limit is not known${Object.keys(failing.probes).length === 0 ? ', since nothing was probed' : ''}`;
  if (bottleneck === 'audit') return `the audit found ${failing.auditProblem}`;
  if (bottleneck === 'deliveries') return 'deliveries were missed';
  if (bottleneck === 'waiting' && Object.values(failing.probes).some(({ full }) => (full ?? 0) >= WORKING))
    return 'no probe was full, but calls may queue for a CPU long before it is';
  if (bottleneck === 'waiting')
    return 'no probe was busy, so the app waits for something: a queue, a lock or another service';
  // A probe is also the limit when it runs out of files, or pauses to collect garbage.
  return `the limit is ${bottleneck}${(failing.probes[bottleneck]?.full ?? 0) >= FULL ? "'s CPU" : ''}`;
}

/** Null while the search has levels left to try. */
function whyEnded(levels: CapacityLevel[], range: Range, { broke }: Standing): Capacity['endedBy'] {
  if (isHostNoisy(levels)) return 'noise';
  if (levels.length >= MAX_LEVELS) return 'unsteady';
  if (nextLoad(levels, range) !== undefined) return null;
  if (!broke) return 'bound';
  return broke.by === 'fails' ? 'app' : 'generator';
}

/** Of the lowest load above `held` at which most runs failed, the failure in the middle by how bad it was. */
function firstFailure(levels: CapacityLevel[], held: number): CapacityLevel | undefined {
  const load = Math.min(
    ...levels.flatMap(({ load }) => (load > held && leadOf(levels, load) < 0 ? load : [])),
  );
  const severity = (level: CapacityLevel): number => breachOf(level)?.ratio ?? Number.MAX_VALUE;
  const failures = levels
    .filter((level) => level.load === load && level.verdict === 'fails')
    .sort((a, b) => severity(a) - severity(b));
  return failures[Math.floor(failures.length / 2)];
}

/** All levels share the calm values, so no number of levels narrows the part of the interval that comes from those. */
function withLimitError(
  { estimate, low, high, sensitivity }: Edge,
  levels: CapacityLevel[],
): [number, number] {
  const breaches = levels.flatMap((level) => (level.verdict === 'fails' ? (breachOf(level) ?? []) : []));
  const shift = Z_95 * sensitivity * (mean(breaches.map(({ limitError = 0 }) => limitError)) ?? 0);
  const reach = (end: number): number => Math.exp(Math.hypot(Math.log(end / estimate), shift));
  return [estimate / reach(low), estimate * reach(high)];
}

/** The edge in the earlier and in the later half of the search, if it plainly moved, as it may when a database grows. */
function driftOf(levels: CapacityLevel[]): [Edge, Edge] | undefined {
  const start = levels.findIndex(({ verdict }) => verdict === 'fails');
  const middle = Math.ceil((start + levels.length) / 2);
  const [early, late] = [levels.slice(0, middle), levels.slice(middle)].map((half) => standing(half).edge);
  if (!early || !late) return undefined;
  return late.high < early.low || late.low > early.high ? [early, late] : undefined;
}

/**
 * The load that is said to hold. Near a blurred edge, which of the levels held is a matter of luck, and the fit of all of
 * them repeats better.
 */
function holdingLoad({ held, broke, edge }: Standing, levels: CapacityLevel[], range: Range): number {
  if (!edge?.isBlurred || held === 0 || broke?.by !== 'fails') return held;
  const everHeld = Math.max(...levels.flatMap(({ load, verdict }) => (verdict === 'holds' ? load : [])));
  return Math.min(everHeld, roundLoad(edge.estimate, range, Math.floor));
}

/** The level that stands for a load which is said to hold. At a blurred edge that load need not have been tried. */
export function nearestHeld(levels: CapacityLevel[], load: number): CapacityLevel | undefined {
  const held = levels.filter(({ verdict }) => load > 0 && verdict === 'holds');
  return held.sort((a, b) => Math.abs(b.load - load) - Math.abs(a.load - load)).at(-1);
}

function usersAtRate(levels: CapacityLevel[], rate: number): number {
  const level = nearestHeld(levels, rate);
  return level ? Math.round((level.users * rate) / level.load) : 0;
}

function intervalOf(
  { held, broke, edge }: Standing,
  levels: CapacityLevel[],
  range: Range,
  drift: Edge[] = [],
): [number, number] | null {
  if (!edge || held === 0 || broke?.by !== 'fails') return null;
  const ends = [edge, ...drift].flatMap((one) => withLimitError(one, levels));
  const low = Math.min(...ends);
  const high = Math.max(...ends);
  // The edge need not lie at a whole group.
  const rounded = (load: number): number => roundLoad(load, { ...range, step: 1 });
  // Nothing is known between the ends of a sharp edge. Beyond a blurred one, the next failure may be anywhere.
  return [Math.min(held, rounded(low)), Math.max(edge.isBlurred ? held : broke.load, rounded(high))];
}

/** The loads from the lowest that ever failed to the highest that ever held, if that is the higher one. */
function mixedLoads(levels: CapacityLevel[]): [number, number] | undefined {
  const loadsThat = (verdict: CapacityLevel['verdict']): number[] =>
    levels.flatMap((level) => (level.verdict === verdict ? level.load : []));
  const lowestFailed = Math.min(...loadsThat('fails'));
  const highestHeld = Math.max(...loadsThat('holds'));
  return lowestFailed <= highestHeld ? [lowestFailed, highestHeld] : undefined;
}

/** `calmDisturbance` says what disturbed every calm run, if the limits rest on those. */
export function conclude(
  levels: CapacityLevel[],
  range: Range,
  cutShort?: CutShort,
  calmDisturbance?: string,
): Omit<Capacity, 'criteria'> {
  const { searched } = range;
  const found = standing(levels);
  const { broke } = found;
  const held = holdingLoad(found, levels, range);
  const endedBy = cutShort ?? whyEnded(levels, range, found);
  const isNoisy = endedBy === 'noise';
  const failing = broke?.by === 'fails' && !isNoisy ? firstFailure(levels, held) : undefined;
  const failed = failing && breachOf(failing);
  const mixed = mixedLoads(levels);
  const drift = failing && driftOf(levels);
  const interval = failing ? intervalOf({ ...found, held }, levels, range, drift) : null;
  const otherLimit = broke ? 'generator' : 'none';
  const notApp = isNoisy ? 'unknown' : otherLimit;
  const isTurnedAway = failing && wereTurnedAway(failing, nearestHeld(levels, held));
  const limit = failing ? limitOf(failing) : notApp;
  const bottleneck = isTurnedAway ? 'unknown' : limit;

  const amount = (load: number): string =>
    searched === 'users' ? plural(load, 'user') : formatLoad(searched, load);
  const bare = (load: number): string => formatLoad(searched, load);
  const headline = (): string => {
    if (failing && held === 0)
      return `Fails at ${amount(failing.load)} already; ${limitInWords(bottleneck, failing)}.`;
    if (isTurnedAway)
      return `Holds ${amount(held)}; at ${bare(failing.load)} the app turned most visits away, perhaps for want of seats and not because of the load.`;
    if (failing)
      return `Holds ${amount(held)}, fails at ${bare(failing.load)}; ${limitInWords(bottleneck, failing)}.`;
    const atLeast = held > 0 ? `Holds at least ${amount(held)}` : 'No level has held';
    if (isNoisy) return `${atLeast}; the host was too noisy to tell more.`;
    if (broke) return `${atLeast}; the generator gave out at ${bare(broke.load)}.`;
    return endedBy === 'bound' ? `${atLeast}, where the search was told to end.` : `${atLeast}.`;
  };
  const about = ({ estimate }: Edge): string => bare(roundLoad(estimate, range));
  const setAside = levels.filter(({ verdict }) => verdict === 'noise').length;
  const isTimed = failed?.unit === 'ms' || failed?.unit === 'percent';
  const slowCores = isTimed && slowCoresNote(levels.filter(({ load }) => load > held / 2));
  const isWide = interval && interval[0] < held && interval[1] > WIDE * interval[0];
  const sentences = [
    headline(),
    interval && `The edge is between ${bare(interval[0])} and ${amount(interval[1])} (95% interval).`,
    failing && failed && `At ${bare(failing.load)}, ${describeBreach(failed)}.`,
    failing?.error && `The commonest error there was: ${failing.error.replace(/\.?$/, '.')}`,
    mixed &&
      `Some levels held and some failed ${mixed[0] === mixed[1] ? 'at' : `from ${bare(mixed[0])} to`} ${bare(mixed[1])}.`,
    drift &&
      `The edge moved during the search, from about ${about(drift[0])} to ${about(drift[1])}${slowCores ? '' : ': the app or its data changes as it is used'}.`,
    slowCores,
    endedBy === 'app' && isWide && !drift && !slowCores && 'A longer --duration narrows the interval.',
    !isNoisy && setAside > 0 && `The host was disturbed in ${plural(setAside, 'run')}, which did not count.`,
    isNoisy && (levels.findLast(({ verdict }) => verdict === 'noise')?.reasons[0] ?? calmDisturbance),
    calmDisturbance && 'The calm runs were disturbed, so the limits on times may be too lenient.',
    endedBy && DOUBTS[endedBy],
    failing?.competed &&
      'The generator and the app competed for the same cores, so on its own the app may hold more.',
  ];
  return {
    searched,
    users: searched === 'users' ? held : usersAtRate(levels, held),
    ...(searched === 'rate' && { rate: held }),
    failsAt: failing?.load ?? null,
    interval,
    failed: failed ?? null,
    endedBy,
    bottleneck,
    answer: sentences.filter(Boolean).join(' '),
    levels,
  };
}
