// Estimates how many users a schedule has at once, over time.
import type { Schedule } from '../core/plan.ts';
import { arrivals } from './arrivals.ts';
import { isClosed, isOpen } from './loads.ts';
import { activePeriods, usersOf } from './users.ts';

export type Curve = { atMs: number; users: number }[];

/** With nothing better to go by, an open load is sized as if its visits took this long. */
export const ASSUMED_VISIT_MS = 60_000;
/** A curve with more changes keeps only the peak and the end of each stretch. */
const MAX_POINTS = 100_000;

/** A list of times that may run to millions. */
class TimeList {
  length = 0;
  private values = new Float64Array(1024);

  add(ms: number): void {
    if (this.length === this.values.length) {
      const longer = new Float64Array(2 * this.length);
      longer.set(this.values);
      this.values = longer;
    }
    this.values[this.length++] = ms;
  }

  at(index: number): number {
    return index < this.length ? (this.values[index] as number) : Infinity;
  }

  sort(): void {
    this.values.subarray(0, this.length).sort();
  }
}

function curveOf(starts: TimeList, ends: TimeList): Curve {
  for (const times of [starts, ends]) times.sort();
  const stretch = Math.ceil((starts.length + ends.length) / MAX_POINTS);
  const curve: Curve = [];
  let started = 0;
  let ended = 0;
  let count = 0;
  let peak: Curve[number] | undefined;
  while (started < starts.length || ended < ends.length) {
    const atMs = Math.min(starts.at(started), ends.at(ended));
    while (starts.at(started) === atMs) started++;
    while (ends.at(ended) === atMs) ended++;
    const point = { atMs, users: started - ended };
    if (!peak || point.users >= peak.users) peak = point;
    count++;
    if (count % stretch !== 0 && started + ended < starts.length + ends.length) continue;
    curve.push(...new Set([peak, point]));
    peak = undefined;
  }
  return curve;
}

/** How many visits are in progress after each change, if every arrival waits for `visitMs`. */
export function demand({ loads, seed }: Pick<Schedule, 'loads' | 'seed'>, visitMs: number): Curve {
  const starts = new TimeList();
  const ends = new TimeList();
  const add = (fromMs: number, toMs: number): void => {
    starts.add(fromMs);
    if (toMs < Infinity) ends.add(toMs);
  };
  loads.forEach((load, index) => {
    if (isClosed(load)) {
      for (const user of usersOf(load.shape)) {
        for (const { fromMs, toMs } of activePeriods(load, user))
          add(fromMs, load.shape.once ? fromMs + visitMs : toMs);
      }
    } else if (isOpen(load)) {
      let left = ends.length;
      for (const { atMs } of arrivals(load, seed, index)) {
        while (ends.at(left) <= atMs) left++;
        if (ends.length - left >= (load.maxUsers ?? Infinity)) continue;
        add(atMs, atMs + visitMs);
      }
    }
  });
  return curveOf(starts, ends);
}

export function peakOf(curve: Curve): number {
  return curve.reduce((peak, { users }) => Math.max(peak, users), 0);
}
