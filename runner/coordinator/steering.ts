// Turns an action from the dashboard into orders for the workers.
import { steeredLoad, type Action } from '../core/control.ts';
import type { Steer } from '../core/messages.ts';
import { MAX_USERS, type Load, type Plan } from '../core/plan.ts';
import { sumOf } from '../core/numbers.ts';
import { defaultBurst } from '../schedule/arrivals.ts';
import { extents } from '../schedule/loads.ts';

const MAX_RATE = 100_000;
const MAX_BURST_MS = 3_600_000;
const MAX_NOTE_LENGTH = 500;
const MAX_ACTIONS = 1000;

/** Validates an action from outside. Returns a copy with only its known keys, or the reason that it is invalid. */
export function readAction(given: unknown): Action | string {
  const { kind, users, perSecond, people, overMs, text } = (given ?? {}) as Record<string, unknown>;
  const isUpTo = (value: unknown, most: number): value is number =>
    typeof value === 'number' && value > 0 && value <= most;
  const isCount = (value: unknown): value is number => isUpTo(value, MAX_USERS) && Number.isInteger(value);
  switch (kind) {
    case 'users':
      return isCount(users) ? { kind, users } : 'Give a whole number of users, from 1 to 1,000,000.';
    case 'rate':
      return isUpTo(perSecond, MAX_RATE)
        ? { kind, perSecond }
        : 'Give a rate above 0, and up to 100,000 a second.';
    case 'burst':
      if (!isCount(people)) return 'Give a whole number of people, from 1 to 1,000,000.';
      return isUpTo(overMs, MAX_BURST_MS)
        ? { kind, people, overMs }
        : 'Give the burst a length of up to an hour.';
    case 'note':
      return typeof text === 'string' && text.trim() !== '' && text.length <= MAX_NOTE_LENGTH
        ? { kind, text: text.trim() }
        : `A note has from 1 to ${MAX_NOTE_LENGTH} characters.`;
    case 'pause':
    case 'resume':
    case 'stop':
      return { kind };
    default:
      return 'There is no such action.';
  }
}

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
  private isPaused = false;
  /** When the last user of the plan, or of a burst, first comes. */
  private lastArrivalMs: number;
  private actions = 0;

  constructor(
    private readonly plan: Plan,
    private readonly run: SteeredRun,
  ) {
    this.load = steeredLoad(plan);
    this.endsMs = extents(plan).map(({ endMs }) => endMs ?? Infinity);
    this.lastArrivalMs = Math.max(
      ...plan.loads.map(({ shape, startMs }, load) =>
        shape.kind === 'users'
          ? startMs + sumOf(shape.stages, ({ durationMs }) => durationMs)
          : (this.endsMs[load] ?? 0),
      ),
    );
  }

  /** Whether a user may yet come who is not here now. */
  expectsUsers(atMs: number): boolean {
    const mayHaveRestingUsers = ({ shape }: Load, load: number): boolean =>
      (this.isPaused || (shape.kind === 'users' && shape.paceMs > 0)) &&
      this.run.isOpen(load) &&
      atMs < (this.endsMs[load] ?? 0);
    return atMs <= this.lastArrivalMs || this.plan.loads.some(mayHaveRestingUsers);
  }

  /** Carries the action out. Returns the reason if it cannot. */
  apply(action: Action, atMs: number): string | undefined {
    if (action.kind === 'stop') return undefined;
    if (++this.actions > MAX_ACTIONS) return `A run takes at most ${MAX_ACTIONS} actions.`;
    if (action.kind === 'note') return undefined;
    const isLive = (load: number): boolean => this.run.isOpen(load) && atMs < (this.endsMs[load] ?? 0);
    const loads = [...this.plan.loads.keys()].filter(isLive);
    if (loads.length === 0 || this.run.working().length === 0) return 'The load has ended.';
    if (action.kind === 'pause' || action.kind === 'resume') {
      if (this.isPaused === (action.kind === 'pause'))
        return `The run is ${this.isPaused ? 'already' : 'not'} paused.`;
      this.isPaused = !this.isPaused;
      for (const load of loads) this.sendOrders(load, atMs);
      return undefined;
    }
    if (!isLive(this.load)) return 'The load has ended.';
    // Unlike a worker, a machine cannot take over another's arrivals: their ids and rows went with its share.
    if (this.plan.machines && this.run.working().length < this.plan.workers)
      return 'A machine has already ended, so its share would not come.';
    const { shape } = this.plan.loads[this.load] as Load;
    if (action.kind === 'burst') return this.burst(action.people, action.overMs, atMs);
    if ((action.kind === 'users') !== (shape.kind === 'users'))
      return shape.kind === 'users'
        ? 'This load has users, not a rate.'
        : 'This load has arrivals, not a number of users.';
    const level = action.kind === 'users' ? action.users : action.perSecond;
    const stages = [{ durationMs: 0, from: level, to: level }];
    if (shape.kind !== 'users') {
      this.shape = { kind: 'rate', stages, spacing: shape.kind === 'rate' ? shape.spacing : 'even' };
    } else if (shape.once)
      return 'Each user of this run makes one visit. Give it a --duration to change their number.';
    else if (this.run.working().length < this.plan.workers)
      return 'A worker has already ended, so its users would not come.';
    else this.shape = { ...shape, stages };
    if (!this.isPaused) this.sendOrders(this.load, atMs);
    return undefined;
  }

  private burst(people: number, overMs: number, atMs: number): string | undefined {
    if (this.isPaused) return 'The run is paused.';
    const shape = defaultBurst(people, overMs);
    this.lastArrivalMs = Math.max(this.lastArrivalMs, atMs + overMs);
    this.run.working().forEach((worker, index, { length }) => {
      this.run.send(worker, { kind: 'add', load: this.load, atMs, shape, slice: { index, of: length } });
    });
    return undefined;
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
