// What a worker that takes a lost one's place must know, so that the load returns to plan and nothing is sent twice.
import type { Claim, Handover, Steer } from '../core/messages.ts';
import type { Plan } from '../core/plan.ts';
import { entry } from '../core/maps.ts';
import { isClosed, type Extent } from '../schedule/loads.ts';

/** For each worker. A journey that always brings its worker down must not keep the run going. */
export const MAX_REPLACEMENTS = 3;

interface WorkerSlot {
  replacements: number;
  /** By load. */
  progress: Handover['progress'];
}

export class WorkerReplacement {
  private readonly posts = new Map<number, WorkerSlot>();
  /** By load: the plan's arrivals, or its users who make one visit, that are still to come. */
  private readonly toCome: (number | undefined)[];

  constructor(
    private readonly plan: Plan,
    private readonly extents: Extent[],
    private readonly isOpen: (load: number) => boolean,
  ) {
    this.toCome = plan.loads.map((load, index) =>
      isClosed(load) && !load.shape.once ? undefined : (extents[index]?.visits ?? 0),
    );
  }

  claimed(worker: number, { load, nth, extra }: Claim): void {
    const progress = this.postOf(worker).progress[load];
    const toCome = this.toCome[load];
    if (extra || !progress || toCome === undefined) return;
    progress.lastNth = Math.max(progress.lastNth, nth);
    this.toCome[load] = toCome - 1;
  }

  ordered(worker: number, order: Steer): void {
    const progress = this.postOf(worker).progress[order.load];
    if (progress && order.kind !== 'add') progress.order = order;
  }

  isLoadLeft(atMs: number): boolean {
    return this.extents.some(({ endMs }, load) => {
      const toCome = this.toCome[load];
      return this.isOpen(load) && (toCome === undefined ? atMs < (endMs ?? Infinity) : toCome > 0);
    });
  }

  /** Takes one of the worker's replacements, if there is one left. */
  tryReplace(worker: number): boolean {
    return this.postOf(worker).replacements++ < MAX_REPLACEMENTS;
  }

  handover(worker: number, atMs: number): Handover {
    return { atMs, progress: this.postOf(worker).progress };
  }

  private postOf(worker: number): WorkerSlot {
    return entry(this.posts, worker, this.newPost);
  }

  private readonly newPost = (): WorkerSlot => ({
    replacements: 0,
    progress: this.plan.loads.map(() => ({ lastNth: 0 })),
  });
}
