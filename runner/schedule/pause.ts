import { randomLogNormal } from 'd3-random';
import { UsageError } from '../core/errors.ts';
import type { Pause } from '../core/plan.ts';
import { MAX_DURATION_MS, parseDuration, type Duration } from '../core/duration.ts';
import type { RandomSource } from './seeds.ts';

/** A length of time: fixed, uniform between two, or lognormal. */
export type PauseSpec = Duration | [min: Duration, max: Duration] | { median: Duration; p95: Duration };

/** The standard normal's 95th percentile. */
const Z95 = 1.6448536269514722;

export function parsePause(spec: PauseSpec, what: string): Pause {
  if (typeof spec !== 'object') return { kind: 'fixed', ms: parseDuration(spec, what) };
  if (Array.isArray(spec)) {
    const minMs = parseDuration(spec[0], what);
    const maxMs = parseDuration(spec[1], what);
    if (minMs > maxMs)
      throw new UsageError(`${what}: ${spec[0]} is longer than ${spec[1]}`, 'give the shorter first');
    return { kind: 'uniform', minMs, maxMs };
  }
  const medianMs = parseDuration(spec.median, `${what}.median`);
  const p95Ms = parseDuration(spec.p95, `${what}.p95`);
  if (medianMs === 0 || p95Ms < medianMs) {
    throw new UsageError(
      `${what}: the median must be above 0, and p95 no less than it`,
      "{ median: '4s', p95: '15s' }",
    );
  }
  return { kind: 'lognormal', medianMs, p95Ms };
}

/** A lognormal factor with a median of 1. */
export function drawFactor(sigma: number, source: RandomSource): number {
  return randomLogNormal.source(source)(0, sigma)();
}

export function drawPause(pause: Pause, source: RandomSource): number {
  switch (pause.kind) {
    case 'fixed':
      return pause.ms;
    case 'uniform':
      return pause.minMs + source() * (pause.maxMs - pause.minMs);
    case 'lognormal': {
      const sigma = Math.log(pause.p95Ms / pause.medianMs) / Z95;
      return Math.min(MAX_DURATION_MS, pause.medianMs * drawFactor(sigma, source));
    }
  }
}
