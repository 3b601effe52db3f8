// Follows one slice of a load: asks for an assignment whenever a visit is due, and makes the visit.
import type { Claim, Handover, Steer } from '../core/messages.ts';
import type { Load, OpenShape, Slice, UsersShape } from '../core/plan.ts';
import { arrivals } from '../schedule/arrivals.ts';
import { extentOf, isClosed, isOpen } from '../schedule/loads.ts';
import { activePeriods, usersOf } from '../schedule/users.ts';
import { owns } from '../schedule/shares.ts';
import type { TaskGroup } from './tasks.ts';

export interface SchedulerHost {
  seed: string;
  slice: Slice;
  /** Shared by all of the worker's loads, so that one whose arrivals have ended can be steered while another goes on. */
  tasks: TaskGroup;
  elapsedMs(): number;
  /**
   * Resolves when the visit has ended, or to false if the coordinator refused it. `lastVisitMs` is the length of the
   * user's previous visit, if this one follows it with no pause.
   */
  visit(claim: Claim, lastVisitMs?: number): Promise<boolean>;
}

/** The time for which one load shape is followed. Ending it wakes every sleeper, without an abort listener for each. */
class ShapePeriod {
  isOver = false;
  private readonly sleepers = new Map<NodeJS.Timeout, () => void>();

  constructor(private readonly host: SchedulerHost) {}

  /** Sleeps until `atMs`. False if the period ended first. */
  async until(atMs: number): Promise<boolean> {
    // Timers may fire a little early, and cannot be longer than 24 days.
    while (!this.isOver && this.host.elapsedMs() < atMs) {
      await new Promise<void>((resolve) => {
        const wake = (): void => {
          this.sleepers.delete(timer);
          resolve();
        };
        const timer = setTimeout(wake, Math.min(2 ** 31 - 1, Math.ceil(atMs - this.host.elapsedMs())));
        this.sleepers.set(timer, resolve);
      });
    }
    return !this.isOver;
  }

  end(): void {
    this.isOver = true;
    for (const [timer, wake] of this.sleepers) {
      clearTimeout(timer);
      wake();
    }
    this.sleepers.clear();
  }
}

export class VisitScheduler {
  private period: ShapePeriod;
  /** Since when the load is on hold, if it is, and for how long it was before. */
  private heldSinceMs: number | undefined;
  private heldMs = 0;
  private knownEndMs: number | undefined;
  /** By user: resolves, when its loop has ended, to the earliest time for its next visit. */
  private readonly users = new Map<number, Promise<number>>();

  /** The number of the last planned arrival that was sent, or of the last one-visit user that a lost worker started. */
  private arrived = 0;
  /** When this worker took a lost one's place. */
  private joinedMs = 0;
  private isClosed = false;

  constructor(
    private readonly host: SchedulerHost,
    private readonly load: Load,
    private readonly index: number,
  ) {
    this.period = new ShapePeriod(host);
  }

  start(handover?: Handover): void {
    const { lastNth = 0, order } = handover?.progress[this.index] ?? {};
    this.arrived = lastNth;
    this.joinedMs = handover?.atMs ?? 0;
    if (order) this.steer(order);
    else this.follow(this.load, this.host.slice, 0, false);
    this.track(Promise.resolve());
  }

  /** From now on it starts no visit. */
  close(): void {
    this.isClosed = true;
    this.period.end();
  }

  steer(order: Steer): void {
    if (this.isClosed || this.host.tasks.isDone) return;
    const { load, host } = this;
    const fromMs = Math.max(order.atMs, load.startMs);
    if (order.kind === 'add') {
      const burst = { ...load, shape: order.shape, startMs: order.atMs, durationMs: null, visits: null };
      if (isOpen(burst)) this.track(this.runBurst(burst, order.slice));
      return;
    }
    this.heldMs += order.atMs - (this.heldSinceMs ?? order.atMs);
    this.heldSinceMs = order.kind === 'hold' ? order.atMs : undefined;
    const { endMs, period: ended } = this;
    this.period = new ShapePeriod(host);
    // With nothing to do now, the worker must still stay for the next change.
    if (order.kind === 'hold' || endMs < Infinity) this.track(this.period.until(endMs));
    if (order.kind === 'follow' && !order.shape) this.follow(load, host.slice, fromMs, false);
    else if (order.kind === 'follow' && order.shape && fromMs < endMs) {
      const durationMs = endMs < Infinity ? endMs - fromMs : null;
      const changed = { ...load, shape: order.shape, startMs: fromMs, durationMs };
      this.follow(changed, order.slice ?? host.slice, fromMs, true);
    }
    ended.end();
  }

  /** Worked out on demand, since it takes a pass over all of the load's arrivals. */
  private get endMs(): number {
    this.knownEndMs ??= extentOf(this.load, this.host.seed, this.index).endMs ?? Infinity;
    return this.knownEndMs;
  }

  private owns(slice: Slice, nth: number): boolean {
    return owns({ ...slice, shares: this.host.slice.shares }, this.index, nth);
  }

  private track(work: Promise<unknown>): void {
    this.host.tasks.add(work);
  }

  private follow(load: Load, slice: Slice, fromMs: number, isChanged: boolean): void {
    if (isOpen(load)) {
      this.track(this.runArrivals(load, slice, fromMs, isChanged, this.period));
      return;
    }
    if (!isClosed(load)) return;
    for (const nth of usersOf(load.shape)) {
      if (!this.owns(slice, nth) || nth <= this.arrived) continue;
      const userLoop = this.runUser(load, nth, Math.max(fromMs, this.joinedMs), this.period);
      this.users.set(nth, userLoop);
      this.track(userLoop);
    }
  }

  private async runUser(
    load: Load<UsersShape>,
    nth: number,
    sinceMs: number,
    period: ShapePeriod,
  ): Promise<number> {
    const { host } = this;
    // After a change, a user first finishes the visit that it is making.
    const before = this.users.get(nth);
    let earliestMs = before ? await before : 0;
    for (const { fromMs, toMs } of activePeriods(load, nth)) {
      let lastVisitMs = 0;
      for (let dueMs = Math.max(fromMs, earliestMs, sinceMs); dueMs < toMs; dueMs = earliestMs) {
        if (!(await period.until(dueMs))) return earliestMs;
        if (!(await host.visit({ load: this.index, nth, dueMs }, lastVisitMs)) || load.shape.once)
          return Infinity;
        earliestMs = Math.max(host.elapsedMs(), dueMs + load.shape.paceMs);
        lastVisitMs = load.shape.paceMs > 0 ? 0 : earliestMs - dueMs;
      }
    }
    return earliestMs;
  }

  /** Starts each arrival at its time, whether or not the visits before it have ended. */
  private async runArrivals(
    load: Load<OpenShape>,
    slice: Slice,
    fromMs: number,
    isExtra: boolean,
    period: ShapePeriod,
  ): Promise<void> {
    const { host, index } = this;
    const seed = isExtra ? `${host.seed} ${load.startMs}` : host.seed;
    for (const { nth, atMs } of arrivals(load, seed, index)) {
      if (!this.owns(slice, nth) || atMs < fromMs || (!isExtra && nth <= this.arrived)) continue;
      const isMissed = atMs < this.joinedMs;
      if (isMissed && isExtra) continue;
      if (!(await period.until(atMs))) break;
      if (!isExtra) this.arrived = nth;
      const claim: Claim = { load: index, nth, dueMs: atMs };
      if (isExtra) claim.extra = true;
      if (isMissed) claim.missed = true;
      this.track(host.visit(claim));
    }
  }

  /** Its people wait out each hold, and those whom that leaves after the load's end do not come. */
  private async runBurst(burst: Load<OpenShape>, slice: Slice): Promise<void> {
    const { host, index, endMs, heldMs: heldBeforeMs } = this;
    for (const { nth, atMs } of arrivals(burst, `${host.seed} ${burst.startMs}`, index)) {
      if (!this.owns(slice, nth)) continue;
      let dueMs;
      // Each order ends the period, and may have moved the time.
      do {
        if (this.isClosed) return;
        dueMs = this.heldSinceMs === undefined ? atMs + this.heldMs - heldBeforeMs : Infinity;
      } while (!(await this.period.until(Math.min(dueMs, endMs))));
      if (dueMs >= endMs) return;
      this.track(host.visit({ load: index, nth, dueMs, extra: true, isOfBurst: true }));
    }
  }
}
