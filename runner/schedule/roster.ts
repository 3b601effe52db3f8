import type { Schedule } from '../core/plan.ts';
import { extents, type Extent } from './loads.ts';
import { visitOfTurn } from './pairs.ts';
import { seededStream } from './seeds.ts';

/** In a load with more visits than this, a scenario that gets none is noticed only at the run's end. */
const MAX_DEALT_AHEAD = 10_000;

export interface Identity {
  id: number;
  user: number;
  scenario: number;
  /** An index into the scenario's data file. It may lie past the end, when the rows have run out. */
  rowIndex: number | null;
}

export interface Place {
  /** How many groups have been begun, this visit's own included. */
  groups: number;
  /** From 1. */
  seat: number;
}

/**
 * Assigns visits to scenarios or machines, always to the one furthest behind its weight: 9 to 1 is exact every ten.
 * A choice with a `group` gets that many in a row, so that no group waits for another to fill.
 */
export class WeightedRoundRobin {
  private readonly dealt: number[];
  private readonly order: number[] = [];
  /** Like `order`, and kept only if there are groups. A list of numbers takes far less room than one of objects. */
  private readonly places: Record<keyof Place, number[]> | undefined;

  constructor(private readonly choices: { id: number; weight: number; group?: number }[]) {
    this.dealt = choices.map(() => 0);
    this.places = choices.some(({ group }) => group) ? { groups: [], seat: [] } : undefined;
  }

  /** The id of the choice that gets the `nth` visit, from 1. */
  choiceFor(nth: number): number {
    if (this.choices.length === 1) return this.choices[0]?.id ?? 0;
    while (this.order.length < nth) this.deal();
    return this.order[nth - 1] ?? 0;
  }

  placeOf(nth: number): Place {
    const { group = 1 } = this.choices[0] ?? {};
    if (this.choices.length === 1) return { groups: Math.ceil(nth / group), seat: ((nth - 1) % group) + 1 };
    this.choiceFor(nth);
    return { groups: this.places?.groups[nth - 1] ?? 0, seat: this.places?.seat[nth - 1] ?? 1 };
  }

  private deal(): void {
    const { choices, dealt, places } = this;
    const due = choices.map(({ weight, group = 1 }, index) => ((dealt[index] ?? 0) + group / 2) / weight);
    const next = due.indexOf(Math.min(...due));
    const { id = 0, group } = choices[next] ?? {};
    const groups = (places?.groups.at(-1) ?? 0) + (group ? 1 : 0);
    for (let seat = 1; seat <= (group ?? 1); seat++) {
      dealt[next] = (dealt[next] ?? 0) + 1;
      this.order.push(id);
      places?.groups.push(groups);
      places?.seat.push(seat);
    }
  }
}

/**
 * Numbers things from several loads without gaps where it can: loads of known size take a block each, and the
 * others take `turns` of so many numbers after those. A number then depends on nothing but the load and the place within it.
 */
export function position(
  sizes: (number | null)[],
  load: number,
  nth: number,
  turns = sizes.map(() => 1),
): number {
  const total = (some: (number | null)[]): number => some.reduce<number>((sum, size) => sum + (size ?? 0), 0);
  if (sizes[load] !== null) return total(sizes.slice(0, load)) + nth;
  const takes = sizes.map((size, index) => (size === null ? (turns[index] ?? 1) : 0));
  const own = takes[load] ?? 1;
  return (
    total(sizes) +
    Math.floor((nth - 1) / own) * total(takes) +
    total(takes.slice(0, load)) +
    ((nth - 1) % own) +
    1
  );
}

/** Who each visit is. Its id, scenario and row follow from the plan alone, not from workers or timing. */
export class Roster {
  readonly extents: Extent[];
  private readonly scenarioOrders: WeightedRoundRobin[];
  /** By data file and load: how many of the load's first n visits read that file. */
  private readonly readers = new Map<string, number[]>();

  constructor(private readonly schedule: Schedule) {
    this.extents = extents(schedule).map((extent) =>
      extent.visits === null ? extent : { ...extent, visits: visitOfTurn(schedule, extent.visits) },
    );
    this.scenarioOrders = schedule.loads.map(
      (_, index) =>
        new WeightedRoundRobin(
          schedule.scenarios.flatMap(({ load, weight, group }, scenario) =>
            load === index ? { id: scenario, weight, group } : [],
          ),
        ),
    );
  }

  /** The `nth` visit of a load, made by its `nthUser` user. In an open load every visit has a user of its own. */
  identify(load: number, nth: number, nthUser: number): Identity {
    const id =
      (this.schedule.skip?.visits ?? 0) +
      position(
        this.extents.map(({ visits }) => visits),
        load,
        nth,
      );
    const user = position(
      this.extents.map(({ users, visits }) => users || visits),
      load,
      nthUser,
    );
    const scenario = this.scenarioOf(load, nth);
    const file = this.schedule.scenarios[scenario]?.data ?? null;
    const source = file === null ? undefined : this.schedule.data[file];
    if (file === null || !source) return { id, user, scenario, rowIndex: null };
    if (source.mode === 'random') {
      return {
        id,
        user,
        scenario,
        rowIndex: Math.floor(seededStream(this.schedule.seed, id, 'row')() * source.rows),
      };
    }
    const index = this.rowOf(file, load, nth, nthUser);
    return { id, user, scenario, rowIndex: source.mode === 'cycle' ? index % source.rows : index };
  }

  /** The row of a visit that reads this file in order. */
  rowOf(file: number, load: number, nth: number, nthUser: number): number {
    const byUser = this.schedule.data[file]?.mode === 'user' && (this.extents[load]?.users ?? 0) > 0;
    const turns = this.extents.map(({ users }) => users || 1);
    return (
      position(this.rowsByLoad(file), load, byUser ? nthUser : this.readersAmong(file, load, nth), turns) -
      1 +
      this.skippedRows(file)
    );
  }

  /** The rows that a data file must have, as far as the plan can tell. */
  rowsNeeded(file: number): number {
    const mode = this.schedule.data[file]?.mode;
    if (mode === 'cycle' || mode === 'random') return 1;
    // Where the app's speed decides the number of visits, each user makes one at least.
    const least = (load: number): number =>
      this.readersAmong(file, load, visitOfTurn(this.schedule, this.extents[load]?.users ?? 0));
    return this.rowsByLoad(file).reduce<number>(
      (sum, rows, load) => sum + (rows ?? least(load)),
      this.skippedRows(file),
    );
  }

  /** The first scenario that a load with some visits is too small for, or -1. */
  unvisited(): number {
    const dealt = this.extents.map(({ visits }, load) =>
      visits === null || visits === 0 || visits > MAX_DEALT_AHEAD
        ? undefined
        : new Set(Array.from({ length: visits }, (_, index) => this.scenarioOf(load, index + 1))),
    );
    return this.schedule.scenarios.findIndex(({ load }, index) => dealt[load]?.has(index) === false);
  }

  private skippedRows(file: number): number {
    return this.schedule.data[file]?.mode === 'unique' ? (this.schedule.skip?.rows ?? 0) : 0;
  }

  scenarioOf(load: number, nth: number): number {
    return this.scenarioOrders[load]?.choiceFor(nth) ?? 0;
  }

  placeOf(load: number, nth: number): Place {
    return (this.scenarioOrders[load] as WeightedRoundRobin).placeOf(nth);
  }

  private rowsByLoad(file: number): (number | null)[] {
    return this.extents.map(({ visits, users }, load) => {
      if (!this.schedule.scenarios.some((scenario) => scenario.load === load && scenario.data === file))
        return 0;
      if (this.schedule.data[file]?.mode === 'user' && users > 0) return users;
      return visits === null ? null : this.readersAmong(file, load, visits);
    });
  }

  private readersAmong(file: number, load: number, visits: number): number {
    const { scenarios } = this.schedule;
    if (scenarios.every((scenario) => scenario.load !== load || scenario.data === file)) return visits;
    const counts = this.readers.get(`${file}:${load}`) ?? [0];
    this.readers.set(`${file}:${load}`, counts);
    while (counts.length <= visits) {
      const reads = scenarios[this.scenarioOf(load, counts.length)]?.data === file;
      counts.push((counts.at(-1) ?? 0) + Number(reads));
    }
    return counts[visits] ?? 0;
  }
}
