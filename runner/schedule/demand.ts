import type { Schedule } from '../model/plan.ts';
import { arrivals } from './arrivals.ts';
import { isClosed, isOpen } from './loads.ts';
import { shifts, usersOf } from './users.ts';

export type Curve = { atMs: number; users: number }[];

/** How many visits are in progress after each change, if every arrival stays for `visitMs`. */
export function demand({ loads, seed }: Pick<Schedule, 'loads' | 'seed'>, visitMs: number): Curve {
  const changes = new Map<number, number>();
  const add = (fromMs: number, toMs: number): void => {
    changes.set(fromMs, (changes.get(fromMs) ?? 0) + 1);
    if (toMs < Infinity) changes.set(toMs, (changes.get(toMs) ?? 0) - 1);
  };
  loads.forEach((load, index) => {
    if (isClosed(load)) {
      for (const user of usersOf(load.shape)) {
        for (const { fromMs, toMs } of shifts(load, user))
          add(fromMs, load.shape.once ? fromMs + visitMs : toMs);
      }
    } else if (isOpen(load)) {
      const leaving: number[] = [];
      let left = 0;
      for (const { atMs } of arrivals(load, seed, index)) {
        while ((leaving[left] ?? Infinity) <= atMs) left++;
        if (leaving.length - left >= (load.maxUsers ?? Infinity)) continue;
        leaving.push(atMs + visitMs);
        add(atMs, atMs + visitMs);
      }
    }
  });
  let users = 0;
  return [...changes].sort(([a], [b]) => a - b).map(([atMs, change]) => ({ atMs, users: (users += change) }));
}

export function peakOf(curve: Curve): number {
  return curve.reduce((peak, { users }) => Math.max(peak, users), 0);
}
