// Closed loads: when each user is active.
import type { Load, UsersShape } from '../core/plan.ts';

/** A user starts visits from `fromMs` until before `toMs`, both counted from the start of the run. */
export interface ActivePeriod {
  fromMs: number;
  toMs: number;
}

export function peakUsers({ stages }: UsersShape): number {
  return stages.reduce((peak, { from, to }) => Math.max(peak, from, to), 0);
}

/** The users' numbers, from 1. */
export function usersOf(shape: UsersShape): number[] {
  return Array.from({ length: peakUsers(shape) }, (_, index) => index + 1);
}

/** User n is active while the level is above n − 1: a ramp's first user starts at once, and its last leaves at its end. */
export function activePeriods(
  { shape, startMs, durationMs }: Load<UsersShape>,
  user: number,
): ActivePeriod[] {
  const endMs = startMs + (durationMs ?? Infinity);
  const lastLevel = shape.stages.at(-1)?.to ?? 0;
  const result: ActivePeriod[] = [];
  let stageMs = startMs;
  for (const { durationMs, from, to } of [
    ...shape.stages,
    { durationMs: Infinity, from: lastLevel, to: lastLevel },
  ]) {
    if (Math.max(from, to) >= user) {
      const crossingMs = stageMs + (durationMs * (user - 1 - from)) / (to - from);
      const fromMs = from >= user ? stageMs : crossingMs;
      const toMs = Math.min(endMs, to >= user ? stageMs + durationMs : crossingMs);
      const previous = result.at(-1);
      if (fromMs < toMs && previous?.toMs === fromMs) previous.toMs = toMs;
      else if (fromMs < toMs) result.push({ fromMs, toMs });
    }
    stageMs += durationMs;
  }
  return result;
}
