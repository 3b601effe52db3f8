import type { Schedule } from '../core/plan.ts';
import { arrivals } from './arrivals.ts';
import { isClosed, isOpen } from './loads.ts';
import { shifts, usersOf } from './users.ts';

export type Curve = { atMs: number; users: number }[];

/** With nothing better to go by, an open load is sized as if its visits took this long. */
export const ASSUMED_VISIT_MS = 60_000;
/** A curve with more changes keeps only the peak and the end of each stretch. */
const MAX_POINTS = 100_000;

/** A list of times that may run to millions. */
class Times {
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

function curveOf(comings: Times, goings: Times): Curve {
  for (const times of [comings, goings]) times.sort();
  const stretch = Math.ceil((comings.length + goings.length) / MAX_POINTS);
  const curve: Curve = [];
  let came = 0;
  let went = 0;
  let count = 0;
  let peak: Curve[number] | undefined;
  while (came < comings.length || went < goings.length) {
    const atMs = Math.min(comings.at(came), goings.at(went));
    while (comings.at(came) === atMs) came++;
    while (goings.at(went) === atMs) went++;
    const point = { atMs, users: came - went };
    if (!peak || point.users >= peak.users) peak = point;
    if (++count % stretch !== 0 && came + went < comings.length + goings.length) continue;
    curve.push(...new Set([peak, point]));
    peak = undefined;
  }
  return curve;
}

/** How many visits are in progress after each change, if every arrival stays for `visitMs`. */
export function demand({ loads, seed }: Pick<Schedule, 'loads' | 'seed'>, visitMs: number): Curve {
  const comings = new Times();
  const goings = new Times();
  const add = (fromMs: number, toMs: number): void => {
    comings.add(fromMs);
    if (toMs < Infinity) goings.add(toMs);
  };
  loads.forEach((load, index) => {
    if (isClosed(load)) {
      for (const user of usersOf(load.shape)) {
        for (const { fromMs, toMs } of shifts(load, user))
          add(fromMs, load.shape.once ? fromMs + visitMs : toMs);
      }
    } else if (isOpen(load)) {
      let left = goings.length;
      for (const { atMs } of arrivals(load, seed, index)) {
        while (goings.at(left) <= atMs) left++;
        if (goings.length - left >= (load.maxUsers ?? Infinity)) continue;
        add(atMs, atMs + visitMs);
      }
    }
  });
  return curveOf(comings, goings);
}

export function peakOf(curve: Curve): number {
  return curve.reduce((peak, { users }) => Math.max(peak, users), 0);
}
