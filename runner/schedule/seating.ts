// Which group each visit of a plan is in. Like a visit's id, that follows from the plan alone.
import type { GroupSeat } from '../core/multiplayer.ts';
import type { Load, Schedule } from '../core/plan.ts';
import { arrivals } from './arrivals.ts';
import { isClosed, isOpen, usersLoop } from './loads.ts';
import { turnsPerVisit } from './pairs.ts';
import { position, type Roster } from './roster.ts';
import { activePeriods } from './users.ts';

/** How long after its arrival time a member's seat counts as empty. */
const LATE_MS = 10_000;

export class Seating {
  /** By load: how many groups it has, or null if that depends on the app. */
  private readonly counts: (number | null)[];
  /** By load: the arrivals that are still to be read, and for each group so far the time of its last. */
  private readonly lastArrivals = new Map<
    number,
    { rest: Iterator<{ nth: number; atMs: number }>; times: number[] }
  >();

  constructor(
    private readonly schedule: Schedule,
    private readonly roster: Roster,
  ) {
    this.counts = roster.extents.map(({ visits }, load) => {
      if (!schedule.scenarios.some((scenario) => scenario.load === load && scenario.group)) return 0;
      return visits === null ? null : roster.placeOf(load, Math.max(1, visits)).groups;
    });
  }

  /** The seat of the load's `nth` visit, if its journey has groups. */
  seatOf(load: number, nth: number): GroupSeat | undefined {
    const size = this.schedule.scenarios[this.roster.scenarioOf(load, nth)]?.group;
    if (size === undefined) return undefined;
    const { groups, seat } = this.roster.placeOf(load, nth);
    // The runs of a series go to one app, which may remember an earlier run's groups.
    const id = (this.schedule.skip?.visits ?? 0) + position(this.counts, load, groups);
    return { id, seat, size };
  }

  /** The load's turn, as pairs.ts counts them, that completes the group of its `nth` visit for every build. */
  lastTurnOf(load: number, nth: number): number {
    const { seat = 1, size = 1 } = this.seatOf(load, nth) ?? {};
    return (nth - seat + size) * turnsPerVisit(this.schedule);
  }

  /** By when the group of the load's `nth` visit must be full. Null if the plan does not say. */
  fullByMs(index: number, nth: number): number | null {
    const load = this.schedule.loads[index] as Load;
    if (usersLoop(load)) return load.durationMs === null ? null : load.startMs + load.durationMs;
    const lastMs = isClosed(load)
      ? activePeriods(load, this.lastTurnOf(index, nth))[0]?.fromMs
      : this.lastArrivalMs(index, this.roster.placeOf(index, nth).groups);
    return lastMs === undefined ? null : lastMs + LATE_MS;
  }

  private lastArrivalMs(index: number, group: number): number | undefined {
    const { schedule, roster } = this;
    const load = schedule.loads[index] as Load;
    if (!isOpen(load)) return undefined;
    const known = this.lastArrivals.get(index) ?? {
      rest: arrivals(load, schedule.seed, index)[Symbol.iterator](),
      times: [],
    };
    this.lastArrivals.set(index, known);
    while (known.times.length < group) {
      const next = known.rest.next();
      if (next.done) break;
      const visit = next.value.nth / turnsPerVisit(schedule);
      if (!Number.isInteger(visit)) continue;
      const size = schedule.scenarios[roster.scenarioOf(index, visit)]?.group;
      if (roster.placeOf(index, visit).seat === size) known.times.push(next.value.atMs);
    }
    return known.times[group - 1];
  }
}
