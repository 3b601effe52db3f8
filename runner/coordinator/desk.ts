import type { Recorder } from '../metrics/recorder.ts';
import type { Rows } from '../model/job.ts';
import type { Claim } from '../model/messages.ts';
import type { Plan, Ticket } from '../model/plan.ts';
import { Roster } from '../schedule/roster.ts';

export interface DeskReports {
  /** The load will grant no more tickets. */
  closed(load: number): void;
  warn(message: string): void;
}

/**
 * Hands out tickets. Workers keep their own time, but what must hold over all of them is decided here: the number
 * of visits, `maxUsers`, and that no row is used twice. A worker therefore only ever holds the rows of its visits.
 */
export class Desk {
  private readonly roster: Roster;
  private readonly loads: { issued: number; inProgress: number; isClosed: boolean }[];
  private readonly inProgress = new Map<number, { load: number; worker: number }>();

  constructor(
    private readonly plan: Plan,
    private readonly tables: Rows[],
    private readonly recorder: Recorder,
    private readonly reports: DeskReports,
  ) {
    this.roster = new Roster(plan);
    this.loads = plan.loads.map(() => ({ issued: 0, inProgress: 0, isClosed: false }));
  }

  /** `dueMs` is when the visit was planned to start. */
  claim(worker: number, { load: index, nth, dueMs }: Claim): Ticket | null {
    const [load, state] = [this.plan.loads[index], this.loads[index]];
    if (!load || !state || state.isClosed) return null;
    const isClosedLoad = load.shape.kind === 'users';
    const nthVisit = load.shape.kind === 'users' && !load.shape.once ? state.issued + 1 : nth;
    const { id, user, scenario, rowIndex } = this.roster.identify(index, nthVisit, nth);
    const { name = '', data = null } = this.plan.scenarios[scenario] ?? {};
    const source = data === null ? undefined : this.plan.data[data];
    if (source && rowIndex !== null && rowIndex >= source.rows) {
      this.reports.warn(
        `The ${source.rows} rows of ${source.path} ran out${this.plan.loads.length > 1 ? ` for "${name}" (loads that share a file divide it by their users)` : ''}, so no more visits were started.`,
      );
      this.close(index);
      return null;
    }

    const warmup = dueMs < this.plan.warmupMs;
    const tags = { scenario: name, ...(warmup && { warmup: true as const }) };
    if (state.inProgress >= (load.maxUsers ?? Infinity)) {
      this.recorder.count({ metric: 'visit.dropped', ...tags });
      this.reports.warn(
        `Arrivals were dropped, because ${load.maxUsers} visits (maxUsers) were in progress.`,
      );
      return null;
    }
    state.issued++;
    state.inProgress++;
    this.inProgress.set(id, { load: index, worker });
    this.recorder.count({ metric: 'visit.started', ...tags });
    this.recorder.gauge('users', 1);
    if (isClosedLoad && state.issued === load.visits) this.close(index);
    const row = data === null || rowIndex === null ? {} : (this.tables[data]?.row(rowIndex) ?? {});
    return { id, user, scenario, warmup, row };
  }

  release(id: number): void {
    const state = this.loads[this.inProgress.get(id)?.load ?? -1];
    if (!state) return;
    this.inProgress.delete(id);
    state.inProgress--;
    this.recorder.gauge('users', -1);
  }

  releaseAll(worker: number): void {
    for (const [id, visit] of this.inProgress) if (visit.worker === worker) this.release(id);
  }

  closeAll(): void {
    this.loads.forEach((_, index) => this.close(index));
  }

  get isClosed(): boolean {
    return this.loads.every(({ isClosed }) => isClosed);
  }

  private close(index: number): void {
    const state = this.loads[index];
    if (!state || state.isClosed) return;
    state.isClosed = true;
    this.reports.closed(index);
  }
}
