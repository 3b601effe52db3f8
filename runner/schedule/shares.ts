// Cuts a plan among machines. Each user and arrival belongs to exactly one, by its number alone.
import type { Share } from '../core/machines.ts';
import type { Schedule, Slice } from '../core/plan.ts';
import { WeightedRoundRobin, Roster } from './roster.ts';

/** Shares are exact to one part in this many. */
const PERIOD = 1000;

/** The rank, from 0, of the `nth` user or arrival (from 1) among the machine's own; -1 if it is another machine's. */
function rankOf(share: Share | undefined, nth: number): number {
  if (!share) return nth - 1;
  const place = share.places.indexOf((nth - 1) % share.period);
  return place < 0 ? -1 : Math.floor((nth - 1) / share.period) * share.places.length + place;
}

/** The reverse of `rankOf`. */
export function nthOf(share: Share | undefined, rank: number): number {
  if (!share) return rank + 1;
  const { period, places } = share;
  return Math.floor(rank / places.length) * period + (places[rank % places.length] ?? Infinity) + 1;
}

/** How many of the first `count` are the machine's. */
export function countOf(share: Share | undefined, count: number): number {
  if (!share) return count;
  const { period, places } = share;
  return Math.floor(count / period) * places.length + places.filter((place) => place < count % period).length;
}

export function owns({ index, of, shares }: Slice, load: number, nth: number): boolean {
  const rank = rankOf(shares?.[load], nth);
  return rank >= 0 && rank % of === index;
}

/** Divides each load among machines by their weights. The result is indexed by machine, and then by load. */
export function dealShares(schedule: Schedule, weights: number[]): Share[][] {
  const order = new WeightedRoundRobin(weights.map((weight, machine) => ({ id: machine, weight })));
  const byLoad = new Roster(schedule).extents.map(({ users }) => {
    // A closed load's visits are dealt as its users are, so that none falls to a machine that has no user.
    const period = Math.min(users || Infinity, PERIOD * Math.ceil(weights.length / 20));
    const shares = weights.map((): Share => ({ period, places: [] }));
    for (let place = 0; place < period; place++) shares[order.choiceFor(place + 1)]?.places.push(place);
    return shares;
  });
  return weights.map((_, machine) => byLoad.map((shares) => shares[machine] as Share));
}

/**
 * By data file: the machine that each row goes to, or undefined if the file's rows repeat and all need all of them.
 * Rows that the plan does not use are dealt in turn, for the people who may be added from the dashboard.
 */
export function dealRows(schedule: Schedule, shares: Share[][]): (Uint16Array | undefined)[] {
  const roster = new Roster(schedule);
  return schedule.data.map(({ rows, mode }, file) => {
    if (mode === 'cycle' || mode === 'random') return undefined;
    const owners = Uint16Array.from({ length: rows }, (_, row) => row % shares.length);
    roster.extents.forEach(({ visits, users }, load) => {
      if (!schedule.scenarios.some((scenario) => scenario.load === load && scenario.data === file)) return;
      const machineAt: number[] = [];
      shares.forEach((own, machine) => own[load]?.places.forEach((place) => (machineAt[place] = machine)));
      const isByUser = mode === 'user' && users > 0;
      for (let nth = 1; nth <= (isByUser ? users : (visits ?? Infinity)); nth++) {
        if (!isByUser && schedule.scenarios[roster.scenarioOf(load, nth)]?.data !== file) continue;
        const row = roster.rowOf(file, load, nth, nth);
        if (row >= rows) break;
        owners[row] = machineAt[(nth - 1) % machineAt.length] ?? 0;
      }
    });
    return owners;
  });
}
