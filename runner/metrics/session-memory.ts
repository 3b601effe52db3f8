import { sumOf } from '../core/numbers.ts';
import type { Fold } from './fold.ts';
import { CONNECT_METRICS } from './registry.ts';

/** With fewer sessions than this, the ups and downs of a server's heap outweigh them. */
const MIN_SESSIONS = 1000;
/** Beyond this many openings for each session at the peak, sessions came and went, and left garbage behind. */
const MAX_TURNOVER = 1.1;
const AT_PEAK = 0.99;
const MIN_SAMPLES = 3;

/**
 * For a run that opened many sessions and held them: how far a probe's memory had grown while they were all
 * open, by the median, for each one that was added since its first sample.
 */
export function memoryPerSession(fold: Fold, probe: string): number | undefined {
  const { peaks } = fold.timeline.levels('sessions');
  const peak = peaks.reduce((most, sessions) => Math.max(most, sessions), 0);
  const rises = sumOf(fold.timeline.moments, ({ gauges }) => gauges.sessions.rise);
  const opened = Math.max(
    rises,
    sumOf(CONNECT_METRICS, (metric) => fold.totals.count(metric)),
  );
  const samples = fold.probes
    .samples(probe)
    .flatMap(({ second, memory }) => (memory === undefined ? [] : { memory, sessions: peaks[second] ?? 0 }));
  const [first] = samples;
  const held = samples
    .filter(({ sessions }) => sessions >= AT_PEAK * peak)
    .sort((a, b) => a.memory - b.memory);
  const median = held[held.length >> 1];
  if (!first || !median || held.length < MIN_SAMPLES || opened > MAX_TURNOVER * peak) return undefined;
  const added = median.sessions - first.sessions;
  if (added < Math.max(MIN_SESSIONS, peak / 2) || median.memory <= first.memory) return undefined;
  return Math.round((median.memory - first.memory) / added);
}
