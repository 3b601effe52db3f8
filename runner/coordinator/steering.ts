// Turns an action from the dashboard into orders for the workers.
import { steeredLoad, type Action } from '../core/control.ts';
import type { Steer } from '../core/messages.ts';
import type { Load, Plan } from '../core/plan.ts';
import { sumOf } from '../core/numbers.ts';
import { arrivals, defaultBurst } from '../schedule/arrivals.ts';
import { extents, isOpen } from '../schedule/loads.ts';

/** The actions that change what is sent. */
export type LoadAction = Exclude<Action, { kind: 'stop' | 'note' }>;

/** What steering needs of the run in progress. */
export interface SteeredRun {
  /** The workers that still have visits to make. */
  working(): number[];
  isOpen(load: number): boolean;
  send(worker: number, order: Steer): void;
}

export class Steering {
  private readonly load: number;
  private readonly endsMs: number[];
  private shape: Load['shape'] | undefined;
  private pausedAtMs: number | undefined;
  /** The arrivals of the present pause up to the last change of rate in it. */
  private skipped = { count: 0, untilMs: 0 };
  /** When the last user of the plan first comes, and the last of the bursts. */
  private readonly lastPlannedMs: number;
  private lastOfBurstsMs = -Infinity;

  constructor(
    private readonly plan: Plan,
    private readonly run: SteeredRun,
  ) {
    this.load = steeredLoad(plan);
    this.endsMs = extents(plan).map(({ endMs }) => endMs ?? Infinity);
    this.lastPlannedMs = Math.max(
      ...plan.loads.map(({ shape, startMs }, load) =>
        shape.kind === 'users'
          ? startMs + sumOf(shape.stages, ({ durationMs }) => durationMs)
          : (this.endsMs[load] ?? 0),
      ),
    );
  }

  /** When the load that is steered stops starting visits. Infinity if the plan does not say. */
  get endMs(): number {
    return this.endsMs[this.load] ?? 0;
  }

  /** Whether a user may yet come who is not here now. */
  expectsUsers(atMs: number): boolean {
    const mayHaveRestingUsers = ({ shape }: Load, load: number): boolean =>
      (this.isPaused || (shape.kind === 'users' && shape.paceMs > 0)) && this.isLive(load, atMs);
    const lastMs = Math.max(this.lastPlannedMs, Math.min(this.lastOfBurstsMs, this.endMs));
    return atMs <= lastMs || this.plan.loads.some(mayHaveRestingUsers);
  }

  /** How many arrivals have fallen into the present pause. Unlike a burst's people, they do not come later. */
  arrivalsInPause(atMs: number): number {
    if (!this.isPaused) return 0;
    const { plan } = this;
    const fromMs = this.skipped.untilMs;
    let { count } = this.skipped;
    plan.loads.forEach((load, index) => {
      if (!isOpen(load) || !this.run.isOpen(index)) return;
      if (index === this.load && this.shape?.kind === 'rate') {
        const pausedMs = Math.min(atMs, this.endMs) - Math.max(fromMs, load.startMs);
        count += Math.round((this.shape.stages[0]!.to * Math.max(0, pausedMs)) / 1000);
        return;
      }
      for (const arrival of arrivals(load, plan.seed, index)) {
        if (arrival.atMs >= atMs) return;
        if (arrival.atMs >= fromMs) count++;
      }
    });
    return count;
  }

  /** Why the action does not fit the run as it stands, if it does not. */
  whyNot(action: LoadAction, atMs: number): string | undefined {
    const { plan } = this;
    const working = this.run.working().length;
    if (working === 0 || this.liveLoads(atMs).length === 0) return 'The load has ended.';
    if (action.kind === 'pause') return this.isPaused ? 'The run is already paused.' : undefined;
    if (action.kind === 'resume') return this.isPaused ? undefined : 'The run is not paused.';
    if (!this.isLive(this.load, atMs)) return 'The load has ended.';
    // Unlike a worker, a machine cannot take over another's arrivals: their ids and rows went with its share.
    if (plan.machines && working < plan.workers)
      return 'A machine has already ended, so its share would not come.';
    if (action.kind === 'burst') return this.isPaused ? 'The run is paused. Resume it first.' : undefined;
    const { shape } = plan.loads[this.load] as Load;
    if (shape.kind !== 'users')
      return action.kind === 'rate' ? undefined : 'This load has arrivals, not a number of users.';
    if (action.kind === 'rate') return 'This load has users, not a rate.';
    if (shape.once)
      return 'Each user of this run makes one visit. Give it a --duration to change their number.';
    return working < plan.workers ? 'A worker has already ended, so its users would not come.' : undefined;
  }

  /** For an action against which `whyNot` has nothing. */
  carryOut(action: LoadAction, atMs: number): void {
    if (action.kind === 'burst') this.burst(action.people, action.overMs, atMs);
    else if (action.kind === 'users') this.setLevel(action.users, atMs);
    else if (action.kind === 'rate') this.setLevel(action.perSecond, atMs);
    else this.setPaused(action.kind === 'pause', atMs);
  }

  private get isPaused(): boolean {
    return this.pausedAtMs !== undefined;
  }

  private isLive(load: number, atMs: number): boolean {
    return this.run.isOpen(load) && atMs < (this.endsMs[load] ?? 0);
  }

  private liveLoads(atMs: number): number[] {
    return [...this.plan.loads.keys()].filter((load) => this.isLive(load, atMs));
  }

  private setPaused(isPaused: boolean, atMs: number): void {
    const { pausedAtMs = atMs } = this;
    if (this.lastOfBurstsMs > pausedAtMs) this.lastOfBurstsMs += atMs - pausedAtMs;
    this.pausedAtMs = isPaused ? atMs : undefined;
    this.skipped = { count: 0, untilMs: atMs };
    for (const load of this.liveLoads(atMs)) this.sendOrders(load, atMs);
  }

  private setLevel(level: number, atMs: number): void {
    const { shape } = this.plan.loads[this.load] as Load;
    this.skipped = { count: this.arrivalsInPause(atMs), untilMs: atMs };
    const stages = [{ durationMs: 0, from: level, to: level }];
    if (shape.kind === 'users') this.shape = { ...shape, stages };
    else this.shape = { kind: 'rate', stages, spacing: shape.kind === 'rate' ? shape.spacing : 'even' };
    if (!this.isPaused) this.sendOrders(this.load, atMs);
  }

  private burst(people: number, overMs: number, atMs: number): void {
    const shape = defaultBurst(people, overMs);
    this.lastOfBurstsMs = Math.max(this.lastOfBurstsMs, atMs + overMs);
    this.run.working().forEach((worker, index, { length }) => {
      this.run.send(worker, { kind: 'add', load: this.load, atMs, shape, slice: { index, of: length } });
    });
  }

  private sendOrders(load: number, atMs: number): void {
    const shape = load === this.load ? this.shape : undefined;
    this.run.working().forEach((worker, index, { length }) => {
      // A user stays with its worker. Arrivals go to those that are left.
      const slice = shape?.kind === 'rate' ? { index, of: length } : undefined;
      this.run.send(
        worker,
        this.isPaused ? { kind: 'hold', load, atMs } : { kind: 'follow', load, atMs, shape, slice },
      );
    });
  }
}
