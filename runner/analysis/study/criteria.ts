// Whether the app held one level of a capacity search.
import type { Fold } from '../../metrics/fold.ts';
import type { CapacityLevel, RunFigures } from '../../core/study.ts';
import type { Summary } from '../../core/summary.ts';
import { formatMs } from '../../core/format.ts';
import { timesByName } from './run-figures.ts';
import type { Histogram } from '../../metrics/histogram.ts';

const MAX_FULL = 80;
/** Twice a few ms is noise, so a time may always grow by this much. */
const FLOOR_MS = 25;
/** A step with fewer times than this has no sound p95, and is judged by its fastest time. */
const MIN_SAMPLES = 10;

export const DEFAULT_THRESHOLDS = { 'visit.failed': 'rate<0.01' };
export const DEFAULT_CRITERIA = [
  'under 1% of the visits fail, no call of the others does, and no delivery is missed',
  `each probe's CPU is at most ${MAX_FULL}% of what it can use`,
  `each step's and delivery's p95 is at most twice its calm value, or ${FLOOR_MS} ms above it`,
];

/** By name, with one user: p95, and for steps the p95 of the part that was spent waiting for the server. */
export type Calm = Map<string, { p95: number; server: number | undefined }>;

/** With under twenty times the p95 is the slowest one, and one hiccup would raise the bar for the whole search. So that one is left out. */
function calmP95(times: Histogram): number {
  const { count } = times;
  return times.percentile(count > 3 ? Math.min(95, (100 * (count - 1)) / count) : 95) ?? 0;
}

export function calmOf(fold: Fold, summary: Summary): Calm {
  return new Map(
    [...timesByName(fold)].map(([name, times]) => [
      name,
      { p95: calmP95(times), server: summary.steps[name]?.server.p95 ?? undefined },
    ]),
  );
}

function allowed(calmMs: number): number {
  return Math.max(2 * calmMs, calmMs + FLOOR_MS);
}

export function slowed(fold: Fold, calm: Calm): { name: string; reason: string }[] {
  return [...timesByName(fold)].flatMap(([name, times]) => {
    const calmMs = calm.get(name)?.p95 ?? Infinity;
    const isFew = times.count < MIN_SAMPLES;
    const ms = times.percentile(isFew ? 0 : 95) ?? 0;
    if (ms <= allowed(calmMs)) return [];
    return {
      name,
      reason: `${name} took ${formatMs(ms)} ${isFew ? 'or more' : 'at p95'}, against ${formatMs(calmMs)} when calm.`,
    };
  });
}

/** The pages got slower and the server did not, while the generator was busy: that may well be its own delay. */
function isOwnDelay({ generator, steps }: Summary, calm: Calm, names: string[]): boolean {
  const isBusy = generator.saturatedSeconds > 0 || (generator.cpu.mean ?? 0) > 50 * generator.cores;
  const serverKeptUp = (name: string): boolean =>
    (steps[name]?.server.p95 ?? Infinity) <= allowed(calm.get(name)?.server ?? 0);
  return isBusy && names.length > 0 && names.every(serverKeptUp);
}

/** `usesDefaults` is false if the run had the user's own thresholds. */
export function judgeLevel(
  fold: Fold,
  summary: Summary,
  reading: RunFigures,
  calm: Calm,
  usesDefaults: boolean,
): Pick<CapacityLevel, 'verdict' | 'reasons'> {
  const { generator, reasons, status } = summary;
  const slow = slowed(fold, calm);
  const full = Object.entries(reading.probes).flatMap(([name, { full }]) =>
    (full ?? 0) > MAX_FULL ? `${name} used ${full}% of the CPU that it can use.` : [],
  );
  const breaches = [
    ...(status === 'passed' ? [] : reasons),
    ...(usesDefaults ? [...full, ...slow.map(({ reason }) => reason)] : []),
  ];
  if (breaches.length === 0) return { verdict: 'holds', reasons: [] };
  // --allow-saturation lets a level hold in spite of the generator. It never lets the app be blamed for it.
  const isWithheld = status === 'invalid' && summary.thresholds.some(({ withheld }) => withheld);
  if (generator.saturated || fold.losses.size > 0 || isWithheld)
    return {
      verdict: 'generator',
      reasons: status === 'invalid' ? reasons : ['The generator was saturated.'],
    };
  const isOnlySlow = full.length === 0 && !reading.failureRate && !summary.failedCalls && !reading.missed;
  if (
    isOnlySlow &&
    isOwnDelay(
      summary,
      calm,
      slow.map(({ name }) => name),
    )
  )
    return {
      verdict: 'generator',
      reasons: ['The pages slowed down while the generator was busy, and the server did not.'],
    };
  if (isOnlySlow && reading.competed)
    return {
      verdict: 'generator',
      reasons: ['The cores that the app shares with the generator were full, and the app itself was not.'],
    };
  return { verdict: 'fails', reasons: breaches };
}
