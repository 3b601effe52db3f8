// What can be known about a load before it runs.
import { UsageError } from '../core/errors.ts';
import type { Load, OpenShape, Schedule, UsersShape } from '../core/plan.ts';
import { arrivals } from './arrivals.ts';
import { peakUsers, activePeriods, usersOf } from './users.ts';

export const MAX_ARRIVALS = 10_000_000;

export function isClosed(load: Load): load is Load<UsersShape> {
  return load.shape.kind === 'users';
}

export function isOpen(load: Load): load is Load<OpenShape> {
  return load.shape.kind !== 'users';
}

/** Whether each user makes one visit after another. */
export function usersLoop({ shape }: Load): boolean {
  return shape.kind === 'users' && !shape.once;
}

export interface Extent {
  /** Null when it depends on how fast the app is. */
  visits: number | null;
  /** When the load stops starting visits, from the start of the run; null when that depends on the app too. */
  endMs: number | null;
  /** A closed load's users; 0 for an open load. */
  users: number;
}

function closedExtent(load: Load<UsersShape>): Extent {
  const users = peakUsers(load.shape);
  const endMs = load.durationMs === null ? null : load.startMs + load.durationMs;
  if (!load.shape.once) return { users, endMs, visits: endMs === null ? load.visits : null };
  const working = usersOf(load.shape).filter((user) => activePeriods(load, user).length > 0);
  return { users, endMs, visits: working.length };
}

function openExtent(load: Load<OpenShape>, seed: string, index: number): Extent {
  let visits = 0;
  let lastMs = load.startMs;
  for (const { nth, atMs } of arrivals(load, seed, index)) {
    visits = nth;
    lastMs = atMs;
    if (visits > MAX_ARRIVALS) {
      throw new UsageError(
        'the load has more than 10,000,000 arrivals',
        'lower the rate, or shorten the run',
      );
    }
  }
  const runsItsTime = load.durationMs !== null && visits !== load.visits;
  return { users: 0, visits, endMs: runsItsTime ? load.startMs + (load.durationMs ?? 0) : lastMs };
}

export function extentOf(load: Load, seed: string, index: number): Extent {
  return isClosed(load) ? closedExtent(load) : openExtent(load as Load<OpenShape>, seed, index);
}

export function extents({ loads, seed }: Pick<Schedule, 'loads' | 'seed'>): Extent[] {
  return loads.map((load, index) => extentOf(load, seed, index));
}

/** When the last load stops starting visits, if that is known. */
export function plannedEndMs(all: Extent[]): number | null {
  return all.some(({ endMs }) => endMs === null) ? null : Math.max(...all.map(({ endMs }) => endMs ?? 0));
}
