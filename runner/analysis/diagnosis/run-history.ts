// A run as the diagnosis reads it: the load in each second, and the times and samples of any period.
import type { Fold } from '../../metrics/fold.ts';
import type { Load } from '../../core/plan.ts';
import type { SampleEvent } from '../../core/probes.ts';
import type { Measurements } from '../../core/summary.ts';
import { isSaturated } from '../saturation.ts';
import type { Observations, Role, TimedOperation } from '../../metrics/observations.ts';
import { lengthOf, meanOver, split, sumOver, type Period } from './periods.ts';
import { Histogram } from '../../metrics/histogram.ts';
import { MEDIUM } from '../../metrics/scales.ts';
import type { ActivityCount } from '../../metrics/timeline.ts';

/** In a run's first seconds an app compiles, and fills its caches. */
export const COLD_SECONDS = 3;
const MIN_STEADY_SECONDS = 15;
/** A load is constant while it stays within this share of its level. */
const WOBBLE = 0.1;

/** A paced user is mostly between visits, where the gauge of users does not see it. */
function pacedUsers({ shape, startMs, durationMs }: Load, second: number): number {
  let ms = 1000 * second + 500 - startMs;
  if (shape.kind !== 'users' || shape.paceMs === 0 || ms < 0 || ms > (durationMs ?? Infinity)) return 0;
  for (const { durationMs, from, to } of shape.stages) {
    if (ms < durationMs) return Math.ceil(from + ((to - from) * ms) / durationMs);
    ms -= durationMs;
  }
  return shape.stages.at(-1)?.to ?? 0;
}

/** The times of several slices together. The result must not be changed, since it may be one of them. */
export function poolTimes(parts: (Histogram | undefined)[]): Histogram {
  const known = parts.filter((part) => part !== undefined);
  return known.length === 1 && known[0] ? known[0] : Histogram.pool(known, MEDIUM);
}

export class RunHistory {
  readonly observations: Observations;
  /** The run after its warm-up. */
  readonly whole: Period;
  /** The most users at once, by second. */
  readonly users: number[];
  readonly mostUsers: number;
  /** Whether the load is open. Its arrivals do not wait for the app, so slowness makes users pile up. */
  readonly isOpen: boolean;
  /** By second, what the app was asked to bear: users, or in an open load arrivals. */
  readonly load: number[];
  /** By second: 1 if the generator was saturated. */
  readonly saturated: number[];
  readonly probes: string[];
  readonly operations: TimedOperation[];
  private readonly samplesOf: Map<string, SampleEvent[]>;

  constructor(
    readonly fold: Fold,
    readonly measured: Measurements,
  ) {
    const { timeline, observations, run, controls } = fold;
    const { loads = [] } = run.plan;
    const { peaks } = timeline.levels('users');
    const isPlanned = controls.every(({ action }) => action.kind === 'note');
    this.observations = observations;
    this.whole = { from: Math.min(fold.firstSecond, peaks.length), to: peaks.length };
    this.users = peaks.map((users, second) =>
      Math.max(users, isPlanned ? loads.reduce((sum, load) => sum + pacedUsers(load, second), 0) : 0),
    );
    this.mostUsers = this.users.reduce((a, b) => Math.max(a, b), 0);
    this.isOpen = loads.some(({ shape }) => shape.kind !== 'users');
    this.load = this.isOpen ? this.activity('arrivals') : this.users;
    this.saturated = timeline.moments.map((moment) => Number(isSaturated(moment)));
    this.probes = Object.keys(run.plan.probes);
    this.samplesOf = new Map(this.probes.map((name) => [name, fold.probes.samples(name)]));
    this.operations = observations.operations();
  }

  operationsOf(role: Role): TimedOperation[] {
    return this.operations.filter((operation) => operation.role === role);
  }

  /** A count for each second. */
  activity(activity: ActivityCount): number[] {
    return this.fold.timeline.moments.map((moment) => moment.activity[activity]);
  }

  /** The slices that begin in a period. */
  slices({ from, to }: Period): [from: number, to: number] {
    const { sliceSeconds } = this.observations;
    return [Math.ceil(from / sliceSeconds), Math.ceil(to / sliceSeconds)];
  }

  times(operation: TimedOperation, period: Period): Histogram {
    return poolTimes(operation.times.slice(...this.slices(period)));
  }

  /** A probe's samples that cover a part of the period. A blocked process answers late, so one sample may cover many seconds. */
  samples(probe: string, { from, to }: Period): SampleEvent[] {
    const all = this.samplesOf.get(probe) ?? [];
    const firstAt = (second: number): number => {
      let low = 0;
      let high = all.length;
      while (low < high) {
        const middle = (low + high) >> 1;
        if ((all[middle]?.second ?? 0) < second) low = middle + 1;
        else high = middle;
      }
      return low;
    };
    const end = firstAt(to);
    const next = all[end];
    const reachesBack = next && next.second + 1 - Math.round(next.overMs / 1000) < to;
    return all.slice(firstAt(from), reachesBack ? end + 1 : end);
  }

  usersIn(period: Period): number {
    return Math.max(1, Math.round(meanOver(this.users, period)));
  }

  /** Whether the summary withholds this figure of a wait, as largely the generator's own delay. */
  isWithheld({ role, name }: TimedOperation, figure: 'p50' | 'p95'): boolean {
    const { steps, http } = this.measured;
    const timing = role === 'step' ? steps[name]?.response : role === 'request' && http[name]?.duration;
    return !!timing && timing.count > 0 && timing[figure] === null;
  }

  /** A step's name, with its scenario if that is needed to tell it from another. */
  label({ role, name, scenario }: TimedOperation): string {
    const isShared = this.operations.some(
      (other) =>
        other.name === name && other.scenario !== scenario && (other.role === role || role === 'background'),
    );
    const title = role === 'delivery' ? `delivery ${name}` : name;
    return isShared ? `${title} (${scenario})` : title;
  }

  /** The longest period of constant load, without its first seconds. */
  steady(): Period | undefined {
    const start = Math.max(this.whole.from, COLD_SECONDS);
    const all = { from: start, to: this.whole.to };
    const blocks = split(all, Math.min(60, lengthOf(all)));
    const levels = blocks.map((block) => meanOver(this.load, block));
    // Arrivals come by chance, so their number in a block scatters by about its square root.
    const slack = (level: number, block: Period): number =>
      WOBBLE * level + (this.isOpen ? 3 * Math.sqrt(level / lengthOf(block)) : 0);
    let best: Period = { from: 0, to: 0 };
    blocks.forEach(({ from }, first) => {
      let low = Infinity;
      let high = 0;
      let sum = 0;
      for (const [at, block] of blocks.slice(first).entries()) {
        const level = levels[first + at] ?? 0;
        low = Math.min(low, level);
        high = Math.max(high, level);
        sum += level;
        if (high - low > 2 * slack(sum / (at + 1), block)) break;
        const period = { from, to: block.to };
        if (level > 0 && lengthOf(period) > lengthOf(best)) best = period;
      }
    });
    const period = { from: best.from + Math.max(2, Math.round(lengthOf(best) / 10)), to: best.to - 1 };
    return lengthOf(period) >= MIN_STEADY_SECONDS && this.isLevel(period) ? period : undefined;
  }

  /** The load has no trend, and no queue of users builds up. */
  private isLevel(period: Period): boolean {
    const [early = period, , late = period] = split(period, 3);
    const before = sumOver(this.load, early) / lengthOf(early);
    const after = meanOver(this.load, late);
    const chance = this.isOpen ? 2 * Math.sqrt(before / lengthOf(early)) : 0;
    if (after > (1 + WOBBLE) * before + chance) return false;
    const piledUp = meanOver(this.users, late) - meanOver(this.users, early);
    return !this.isOpen || piledUp <= Math.max(2, 0.2 * meanOver(this.users, early));
  }
}
