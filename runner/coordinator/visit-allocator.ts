import type { Recorder } from '../metrics/recorder.ts';
import type { RunEvent } from '../core/events.ts';
import type { Job } from '../core/job.ts';
import type { Claim } from '../core/messages.ts';
import type { Load, Slice, VisitAssignment } from '../core/plan.ts';
import { Roster, type Identity } from '../schedule/roster.ts';
import { stream } from '../schedule/seeds.ts';
import { Spares } from '../schedule/spares.ts';
import { countOf, nthOf } from '../schedule/shares.ts';

/** The log says who made this many of a run's visits. Later ones can be replayed only if they are kept as evidence. */
const LOGGED_TICKETS = 100_000;

export interface AllocatorReports {
  /** The load will grant no more tickets. */
  closed(load: number): void;
  warn(message: string): void;
  /** The load cannot be sent as it was planned. */
  fellShort(message: string): void;
}

interface Tally {
  issued: number;
  extras: number;
  inProgress: number;
  isClosed: boolean;
  /** An added arrival whose twin has yet to go to the other build. */
  halfPair?: Identity;
}

/**
 * Hands out visits. Workers keep their own time, but what must hold over all of them is decided here: the number
 * of visits, `maxUsers`, and that no row is used twice. A worker therefore only ever holds the rows of its visits.
 */
export class VisitAllocator {
  private readonly roster: Roster;
  private readonly spares: Spares;
  private readonly loads: Tally[];
  /** By worker and request. */
  private readonly inProgress = new Map<number, Map<number, { tally: Tally; recorder: Recorder }>>();
  private tickets: Extract<RunEvent, { type: 'tickets' }>['tickets'] = [];
  private logged = 0;
  private readonly spent = { visits: 0, rows: 0 };
  private hasIssued = false;

  constructor(
    private readonly job: Pick<Job, 'plan' | 'tables' | 'replay'> & { machine?: Slice },
    private readonly recorders: { app: Recorder; old: Recorder },
    private readonly reports: AllocatorReports,
  ) {
    this.roster = new Roster(job.plan);
    this.spares = new Spares(job.plan, this.roster, {
      ...(job.machine ?? { index: 0, of: 1 }),
      has: (file, row) => job.tables[file]?.has?.(row) ?? true,
    });
    this.loads = job.plan.loads.map(() => ({ issued: 0, extras: 0, inProgress: 0, isClosed: false }));
  }

  claim(worker: number, request: number, claim: Claim): VisitAssignment | null {
    const { plan, tables, replay, machine } = this.job;
    const share = machine?.shares?.[claim.load];
    const [load, tally] = [plan.loads[claim.load], this.loads[claim.load]];
    if (!load || !tally || tally.isClosed) return null;
    const quota = load.visits === null ? Infinity : countOf(share, load.visits);
    // A machine may have users, and none of the visits.
    if (quota === 0) return (this.close(claim.load), null);
    const { id, user, scenario, rowIndex, old } = this.identify(claim, load, tally);
    const { name = '', data = null } = plan.scenarios[scenario] ?? {};
    const source = data === null ? undefined : plan.data[data];
    if (source && rowIndex !== null && rowIndex >= source.rows) {
      const isAdded = claim.extra || claim.nth > (this.roster.extents[claim.load]?.users || Infinity);
      const shared =
        plan.loads.length > 1 ? ` for "${name}" (loads that share a file divide it by their users)` : '';
      const ranOut = `The ${source.rows} rows of ${source.path} ran out`;
      if (isAdded) this.reports.warn(`${ranOut}, so not all who were added came.`);
      else {
        this.reports.fellShort(
          `${ranOut}${shared}, so the load stopped early. Add rows, limit --visits, or let rows repeat with --data-mode cycle.`,
        );
        this.close(claim.load);
      }
      return null;
    }

    const recorder = this.recorders[old ? 'old' : 'app'];
    const warmup = !plan.isWindowed && claim.dueMs < plan.warmupMs;
    const tags = { scenario: name, ...(warmup && { warmup: true as const }) };
    if (claim.missed) return (recorder.count({ metric: 'visit.dropped', ...tags }), null);
    if (
      tally.inProgress >= (load.maxUsers === null ? Infinity : Math.max(1, countOf(share, load.maxUsers)))
    ) {
      recorder.count({ metric: 'visit.dropped', ...tags });
      this.reports.warn(
        `Arrivals were dropped, because ${load.maxUsers} visits (maxUsers) were in progress.`,
      );
      return null;
    }
    tally.inProgress++;
    this.hasIssued = true;
    this.spent.visits = Math.max(this.spent.visits, id);
    if (source?.mode === 'unique') this.spent.rows = Math.max(this.spent.rows, (rowIndex ?? -1) + 1);
    const held = this.inProgress.get(worker) ?? new Map<number, { tally: Tally; recorder: Recorder }>();
    this.inProgress.set(worker, held.set(request, { tally, recorder }));
    recorder.count({ metric: 'visit.started', ...tags });
    recorder.gauge('users', 1);
    if (!claim.extra || load.shape.kind !== 'users') tally.issued++;
    if (tally.issued === quota && (load.shape.kind === 'users' || tally.extras > 0)) this.close(claim.load);
    if (!old && this.logged++ < LOGGED_TICKETS / (machine?.of ?? 1))
      this.tickets.push([id, user, scenario, rowIndex]);
    const row = data === null || rowIndex === null ? {} : (tables[data]?.row(rowIndex) ?? {});
    return { id, user, scenario, warmup, row, rowIndex, ...(old && { old }), ...replay };
  }

  release(worker: number, request: number): void {
    const held = this.inProgress.get(worker);
    const { tally, recorder } = held?.get(request) ?? {};
    if (!tally) return;
    held?.delete(request);
    tally.inProgress--;
    recorder?.gauge('users', -1);
  }

  releaseAll(worker: number): void {
    for (const request of this.inProgress.get(worker)?.keys() ?? []) this.release(worker, request);
  }

  /** What the log should say of the tickets since the last call. */
  flush(): RunEvent[] {
    const { tickets, hasIssued } = this;
    [this.tickets, this.hasIssued] = [[], false];
    return hasIssued ? [{ type: 'tickets', spent: { ...this.spent }, tickets }] : [];
  }

  isOpen(load: number): boolean {
    return this.loads[load]?.isClosed === false;
  }

  get isClosed(): boolean {
    return this.loads.every(({ isClosed }) => isClosed);
  }

  private identify(
    { load: index, nth, extra }: Claim,
    { shape }: Load,
    tally: Tally,
  ): Identity & { old?: true } {
    const { seed, isPaired } = this.job.plan;
    const loops = shape.kind === 'users' && !shape.once;
    const turn = extra
      ? ++tally.extras
      : loops
        ? nthOf(this.job.machine?.shares?.[index], tally.issued)
        : nth;
    const place = isPaired ? Math.ceil(turn / 2) : turn;
    // A coin decides which build of a pair goes first, so that no rhythm of the load or the machine favours one.
    const isOld = isPaired && stream(seed, 'first', index, place)() < 0.5 === (turn % 2 === 1);
    const side = isOld ? { old: true as const } : {};
    if (extra) {
      const identity = tally.halfPair ?? this.spares.arrival(index, place);
      tally.halfPair = isPaired && !tally.halfPair ? identity : undefined;
      return { ...identity, ...side };
    }
    const identity = this.roster.identify(index, place, loops ? nth : place);
    const isAdded = loops && nth > (this.roster.extents[index]?.users ?? 0);
    return {
      ...(isAdded ? this.spares.asUser(identity, index, nth) : this.spares.planned(identity)),
      ...side,
    };
  }

  private close(index: number): void {
    const tally = this.loads[index];
    if (!tally || tally.isClosed) return;
    tally.isClosed = true;
    this.reports.closed(index);
  }
}
