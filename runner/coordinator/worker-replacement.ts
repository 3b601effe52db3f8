// Tracks what the replacement for a lost worker must know, so that the load returns to plan and nothing is sent twice.
import type { Claim, Handover, Steer } from '../core/messages.ts';
import type { Plan } from '../core/plan.ts';
import { getOrCreate } from '../core/maps.ts';
import { isClosed, type Extent } from '../schedule/loads.ts';

/** How often each worker may be replaced. A journey that always brings its worker down must not keep the run going. */
export const MAX_REPLACEMENTS = 3;

interface WorkerSlot {
  replacements: number;
  /** How far the worker had come with each load. */
  progress: Handover['progress'];
}

export class WorkerReplacement {
  private readonly slots = new Map<number, WorkerSlot>();
  /** By load: the plan's arrivals, or its users who make one visit, that are still to come. */
  private readonly remaining: (number | undefined)[];

  constructor(
    private readonly plan: Plan,
    private readonly extents: Extent[],
    private readonly isOpen: (load: number) => boolean,
  ) {
    this.remaining = plan.loads.map((load, index) =>
      isClosed(load) && !load.shape.once ? undefined : (extents[index]?.visits ?? 0),
    );
  }

  claimed(worker: number, { load, nth, extra }: Claim): void {
    const progress = this.slotOf(worker).progress[load];
    const remaining = this.remaining[load];
    if (extra || !progress || remaining === undefined) return;
    progress.lastNth = Math.max(progress.lastNth, nth);
    this.remaining[load] = remaining - 1;
  }

  ordered(worker: number, order: Steer): void {
    const progress = this.slotOf(worker).progress[order.load];
    if (progress && order.kind !== 'add') progress.order = order;
  }

  isLoadLeft(atMs: number): boolean {
    return this.extents.some(({ endMs }, load) => {
      const remaining = this.remaining[load];
      return this.isOpen(load) && (remaining === undefined ? atMs < (endMs ?? Infinity) : remaining > 0);
    });
  }

  /** Uses up one of the worker's replacements. False if none was left. */
  tryReplace(worker: number): boolean {
    return this.slotOf(worker).replacements++ < MAX_REPLACEMENTS;
  }

  handover(worker: number, atMs: number): Handover {
    return { atMs, progress: this.slotOf(worker).progress };
  }

  private slotOf(worker: number): WorkerSlot {
    return getOrCreate(this.slots, worker, this.newSlot);
  }

  private readonly newSlot = (): WorkerSlot => ({
    replacements: 0,
    progress: this.plan.loads.map(() => ({ lastNth: 0 })),
  });
}
