// Follows a run's events, live or from its log, and gives what a comparison needs of them.
import type { RunEvent } from '../../core/events.ts';
import type { Fold } from '../../metrics/fold.ts';
import { Slices } from './blocks.ts';
import { toComparedRun, type ComparedRun, type Sides } from './compared-run.ts';
import { isOverloaded } from './overload.ts';

export class Digest {
  private readonly own: Slices;
  private readonly old: Slices;
  private atLastLook: Sides | undefined;

  constructor(private readonly fold: Fold) {
    this.own = new Slices(fold.firstSecond);
    this.old = new Slices(fold.firstSecond);
  }

  /** Call it with each event that the fold has just been given. */
  add(event: RunEvent): void {
    (event.old ? this.old : this.own).add(event);
    if (event.type === 'look' && event.ends) this.atLastLook = this.pair((event.second + 1) * 1000);
  }

  /** The app's side, up to `elapsedMs`. */
  app(elapsedMs = this.fold.elapsedMs): ComparedRun {
    return toComparedRun(this.fold, this.fold, this.own.blocks(elapsedMs));
  }

  /** Both builds, up to `elapsedMs`. Undefined unless the run has --against. */
  pair(elapsedMs = this.fold.elapsedMs): Sides | undefined {
    const { fold, atLastLook } = this;
    if (!fold.old) return undefined;
    const baseline = [toComparedRun(fold, fold.old, this.old.blocks(elapsedMs))];
    const { minDurationMs, warmupMs, allowSaturation } = fold.run.plan;
    const sides = {
      baseline,
      candidate: [this.app(elapsedMs)],
      paired: true,
      baselineName: fold.old.run.plan.url,
      isOverloaded: !allowSaturation && isOverloaded(fold.old),
    };
    if (minDurationMs === undefined) return sides;
    const progress = Math.max(1, elapsedMs - warmupMs) / (minDurationMs - warmupMs);
    return { ...sides, sequential: { progress, atLastLook } };
  }
}
