import type { Schedule } from '../core/plan.ts';
import type { Identity, Roster } from './roster.ts';

/** Where the plan's own numbers have no known end, spare ones begin here, which no run reaches. */
const FAR = 1e9;

/**
 * Identities for the visits and users that the dashboard adds to a run. Their numbers come after the plan's, and their
 * rows from the end of the data file, so that no visit of the plan changes.
 */
export class Spares {
  private lastId: number;
  private lastUser: number;
  /** By data file: rows below `planned` are the plan's, and those from `spare` on are taken here. */
  private readonly rows: { planned: number; spare: number }[];
  private readonly users = new Map<string, Pick<Identity, 'user' | 'rowIndex'>>();

  constructor(
    private readonly schedule: Schedule,
    private readonly roster: Roster,
    /** Machines take spare numbers in turn, and spare rows from their own. */
    private readonly machine: { index: number; of: number; has(file: number, row: number): boolean },
  ) {
    const total = (sizes: (number | null)[]): number =>
      sizes.reduce<number>((sum, size) => sum + (size ?? NaN), 0) || FAR;
    this.lastId =
      total(roster.extents.map(({ visits }) => visits)) +
      (schedule.skip?.visits ?? 0) +
      machine.index +
      1 -
      machine.of;
    this.lastUser =
      total(roster.extents.map(({ users, visits }) => users || visits)) + machine.index + 1 - machine.of;
    this.rows = schedule.data.map(({ rows }, file) => ({ planned: roster.rowsNeeded(file), spare: rows }));
  }

  /** The `nth` arrival that was added to a load. */
  arrival(load: number, nth: number): Identity {
    this.lastId += this.machine.of;
    const id = this.lastId;
    const scenario = this.roster.scenarioOf(load, nth);
    return { id, user: this.nextUser(), scenario, rowIndex: this.row(scenario, id) };
  }

  /** A visit of a closed load, made by a user beyond the plan's. */
  asUser(visit: Identity, load: number, nthUser: number): Identity {
    const key = `${load} ${nthUser}`;
    const own = this.users.get(key) ?? { user: this.nextUser(), rowIndex: null };
    this.users.set(key, own);
    if (this.source(visit.scenario)?.mode !== 'user') return this.planned({ ...visit, user: own.user });
    own.rowIndex ??= this.row(visit.scenario, visit.id);
    return { ...visit, ...own };
  }

  /** A visit of the plan, whose row has run out if a spare one took it. */
  planned(visit: Identity): Identity {
    const source = this.source(visit.scenario);
    const rows = source && this.rows[this.schedule.data.indexOf(source)];
    if (!rows || visit.rowIndex === null || source.mode === 'cycle' || source.mode === 'random') return visit;
    rows.planned = Math.max(rows.planned, visit.rowIndex + 1);
    return visit.rowIndex < rows.spare ? visit : { ...visit, rowIndex: Infinity };
  }

  private nextUser(): number {
    this.lastUser += this.machine.of;
    return this.lastUser;
  }

  private source(scenario: number): Schedule['data'][number] | undefined {
    return this.schedule.data[this.schedule.scenarios[scenario]?.data ?? -1];
  }

  private row(scenario: number, id: number): number | null {
    const source = this.source(scenario);
    const rows = source && this.rows[this.schedule.data.indexOf(source)];
    if (!rows) return null;
    if (source.mode === 'cycle' || source.mode === 'random') return (id - 1) % source.rows;
    while (rows.spare > rows.planned) {
      rows.spare--;
      if (this.machine.has(this.rows.indexOf(rows), rows.spare)) return rows.spare;
    }
    return Infinity;
  }
}
