import type { Recorder } from '../metrics/recorder.ts';
import type { RunEvent } from '../core/events.ts';
import type { Job } from '../core/job.ts';
import type { Claim } from '../core/messages.ts';
import type { Load, Slice, VisitAssignment } from '../core/plan.ts';
import { APP, type TargetName } from '../core/targets.ts';
import { groupKeyOf, type GroupReport, type GroupSeat } from '../core/multiplayer.ts';
import { extents, usersLoop } from '../schedule/loads.ts';
import { Seating } from '../schedule/seating.ts';
import { targetOfTurn, turnsPerVisit, visitOfTurn } from '../schedule/pairs.ts';
import { Roster, type Identity } from '../schedule/roster.ts';
import { Spares } from '../schedule/spares.ts';
import { countOf, nthOf } from '../schedule/shares.ts';

/** The log says who made this many of a run's visits. Later ones can be replayed only if they are kept as evidence. */
const LOGGED_ASSIGNMENTS = 100_000;

export interface AllocatorReports {
  /** The load will start no more visits. */
  closed(load: number): void;
  warn(message: string): void;
  /** The load cannot be sent as it was planned. */
  fellShort(message: string): void;
  /** A group's member has been given its visit, or has been refused it. */
  seated(worker: number, report: GroupReport): void;
}

interface LoadProgress {
  issued: number;
  extras: number;
  inProgress: number;
  isClosed: boolean;
  /** The highest of the planned turns that have been taken. */
  turn: number;
  /** Set by `closeSoon`: the turn that fills the last group. */
  lastTurn?: number;
  /** The arrival that was last added, which is sent once to each target. */
  lastExtra?: Identity;
  /** The id of the group that added arrivals are filling. */
  extraGroup?: number;
}

/**
 * Hands out visits. Workers keep their own time, but what must hold over all of them is decided here: the number
 * of visits, `maxUsers`, and that no row is used twice. A worker therefore only ever holds the rows of its visits.
 */
export class VisitAllocator {
  private readonly roster: Roster;
  private readonly spares: Spares;
  private readonly seating: Seating;
  /** By load: how many turns it has, if that is known. */
  private readonly turns: (number | null)[];
  private readonly loads: LoadProgress[];
  /** The visits in progress, by worker and request. */
  private readonly inProgress = new Map<
    number,
    Map<number, { progress: LoadProgress; recorder: Recorder }>
  >();
  /** Assignments that are not yet logged. The log calls them tickets. */
  private tickets: Extract<RunEvent, { type: 'tickets' }>['tickets'] = [];
  private logged = 0;
  private readonly spent = { visits: 0, rows: 0 };
  private hasIssued = false;

  constructor(
    private readonly job: Pick<Job, 'plan' | 'tables' | 'replay'> & { machine?: Slice },
    private readonly recorders: Partial<Record<TargetName, Recorder>>,
    private readonly reports: AllocatorReports,
  ) {
    this.roster = new Roster(job.plan);
    this.seating = new Seating(job.plan, this.roster);
    this.turns = extents(job.plan).map(({ visits }) => visits);
    this.spares = new Spares(job.plan, this.roster, {
      ...(job.machine ?? { index: 0, of: 1 }),
      has: (file, row) => job.tables[file]?.has?.(row) ?? true,
    });
    this.loads = job.plan.loads.map(() => ({
      issued: 0,
      extras: 0,
      inProgress: 0,
      isClosed: false,
      turn: 0,
    }));
  }

  /** Null if the visit must not start: the load has closed, the rows have run out, or the arrival is dropped. */
  claim(worker: number, request: number, claim: Claim): VisitAssignment | null {
    const { plan, tables, replay, machine } = this.job;
    const share = machine?.shares?.[claim.load];
    const load = plan.loads[claim.load];
    const progress = this.loads[claim.load];
    if (!load || !progress || progress.isClosed) return null;
    const quota = load.visits === null ? Infinity : countOf(share, load.visits);
    // A machine may have users, and none of the visits.
    if (quota === 0) {
      this.close(claim.load);
      return null;
    }
    const turn = this.takeTurn(claim, load, progress);
    if (!claim.extra) {
      if (turn > (progress.lastTurn ?? Infinity)) return null;
      progress.turn = Math.max(progress.turn, turn);
      // Deferred, so that the claims that came with this one are still served.
      if (turn === progress.lastTurn) setImmediate(() => this.close(claim.load));
    }
    const target = targetOfTurn(plan, claim.load, turn);
    const { id, user, scenario, rowIndex } = this.identify(claim, load, progress, turn);
    const { name = '', data = null } = plan.scenarios[scenario] ?? {};
    const recorder = this.recorders[target.name]!;
    const warmup = !plan.isWindowed && claim.dueMs < plan.warmupMs;
    const tags = { scenario: name, ...(warmup && { warmup: true as const }) };
    const nthVisit = visitOfTurn(plan, turn);
    const group = this.seatOf(claim, progress, nthVisit, id);
    if (
      group &&
      !claim.extra &&
      this.seating.lastTurnOf(claim.load, nthVisit) > (this.turns[claim.load] ?? Infinity)
    ) {
      recorder.count({ metric: 'group.remainder', ...tags });
      return null;
    }
    const seat = (isAbsent?: true): null => {
      if (!group) return null;
      this.reports.seated(worker, {
        kind: 'seated',
        group: groupKeyOf(group, target.mark.old),
        seat: group.seat,
        size: group.size,
        origin: { ...tags, ...target.mark },
        fullByMs: claim.extra ? null : this.seating.fullByMs(claim.load, nthVisit),
        isAbsent,
      });
      return null;
    };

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
      return seat(true);
    }
    if (claim.missed) {
      recorder.count({ metric: 'visit.dropped', ...tags });
      return seat(true);
    }
    if (
      progress.inProgress >= (load.maxUsers === null ? Infinity : Math.max(1, countOf(share, load.maxUsers)))
    ) {
      recorder.count({ metric: 'visit.dropped', ...tags });
      this.reports.warn(
        `Arrivals were dropped, because ${load.maxUsers} visits (maxUsers) were in progress.`,
      );
      return seat(true);
    }
    progress.inProgress++;
    this.hasIssued = true;
    this.spent.visits = Math.max(this.spent.visits, id);
    if (source?.mode === 'unique') this.spent.rows = Math.max(this.spent.rows, (rowIndex ?? -1) + 1);
    const held =
      this.inProgress.get(worker) ?? new Map<number, { progress: LoadProgress; recorder: Recorder }>();
    this.inProgress.set(worker, held.set(request, { progress, recorder }));
    recorder.count({ metric: 'visit.started', ...tags });
    if (claim.isOfBurst) recorder.count({ metric: 'visit.ofBurst', ...tags });
    recorder.gauge('users', 1);
    if (!claim.extra || load.shape.kind !== 'users') progress.issued++;
    if (progress.issued === quota && (load.shape.kind === 'users' || progress.extras > 0))
      this.close(claim.load);
    if (target === APP && this.logged < LOGGED_ASSIGNMENTS / (machine?.of ?? 1)) {
      this.logged++;
      this.tickets.push(
        group ? [id, user, scenario, rowIndex, group.id, group.seat] : [id, user, scenario, rowIndex],
      );
    }
    const row = data === null || rowIndex === null ? {} : (tables[data]?.row(rowIndex) ?? {});
    seat();
    const replayed = replay?.visits[(group?.seat ?? 1) - 1];
    return { id, user, scenario, warmup, row, rowIndex, group, ...target.mark, ...replayed };
  }

  /** Ends every load before its time. A group that has begun is still filled, for both builds. */
  closeSoon(): void {
    this.loads.forEach((progress, load) => {
      const nth = visitOfTurn(this.job.plan, Math.max(1, progress.turn));
      progress.lastTurn = this.seating.seatOf(load, nth) ? this.seating.lastTurnOf(load, nth) : progress.turn;
      if (progress.turn >= progress.lastTurn || progress.turn === 0) this.close(load);
    });
  }

  release(worker: number, request: number): void {
    const held = this.inProgress.get(worker);
    const { progress, recorder } = held?.get(request) ?? {};
    if (!progress) return;
    held?.delete(request);
    progress.inProgress--;
    recorder?.gauge('users', -1);
  }

  releaseAll(worker: number): void {
    for (const request of this.inProgress.get(worker)?.keys() ?? []) this.release(worker, request);
  }

  /** The event that logs the assignments made since the last call, if there were any. */
  flush(): RunEvent[] {
    const { tickets, hasIssued } = this;
    this.tickets = [];
    this.hasIssued = false;
    return hasIssued ? [{ type: 'tickets', spent: { ...this.spent }, tickets }] : [];
  }

  isOpen(load: number): boolean {
    return this.loads[load]?.isClosed === false;
  }

  get isClosed(): boolean {
    return this.loads.every(({ isClosed }) => isClosed);
  }

  /** The claim's number among the load's planned visits, or among its added ones, from 1. */
  private takeTurn({ load: index, nth, extra }: Claim, load: Load, progress: LoadProgress): number {
    if (extra) return ++progress.extras;
    return usersLoop(load) ? nthOf(this.job.machine?.shares?.[index], progress.issued) : nth;
  }

  private identify(
    { load: index, nth, extra }: Claim,
    load: Load,
    progress: LoadProgress,
    turn: number,
  ): Identity {
    const { plan } = this.job;
    const nthVisit = visitOfTurn(plan, turn);
    if (extra) {
      const isNewVisit = (turn - 1) % turnsPerVisit(plan) === 0;
      if (isNewVisit) progress.lastExtra = this.spares.arrival(index, nthVisit);
      return progress.lastExtra!;
    }
    const loops = usersLoop(load);
    const identity = this.roster.identify(index, nthVisit, loops ? nth : nthVisit);
    const isAddedUser = loops && nth > (this.roster.extents[index]?.users ?? 0);
    return isAddedUser ? this.spares.asUser(identity, index, nth) : this.spares.planned(identity);
  }

  /** Added arrivals make groups of their own, which take their first member's id. */
  private seatOf(
    { load, extra }: Claim,
    progress: LoadProgress,
    nth: number,
    id: number,
  ): GroupSeat | undefined {
    const { plan, replay } = this.job;
    const group = this.seating.seatOf(load, nth);
    if (!group) return undefined;
    if (extra && group.seat === 1) progress.extraGroup = id;
    group.id = replay?.groupId ?? (extra ? (progress.extraGroup ?? id) : group.id);
    if (!extra && usersLoop(plan.loads[load] as Load)) group.startsTogether = true;
    return group;
  }

  private close(index: number): void {
    const progress = this.loads[index];
    if (!progress || progress.isClosed) return;
    progress.isClosed = true;
    this.reports.closed(index);
  }
}
