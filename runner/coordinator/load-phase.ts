import { Recorder } from '../metrics/recorder.ts';
import type { RunEvent } from '../core/events.ts';
import type { Job } from '../core/job.ts';
import type { FromWorker, Steer } from '../core/messages.ts';
import { formatDuration } from '../core/format.ts';
import { extents } from '../schedule/loads.ts';
import type { WorkerPool } from './worker-pool.ts';
import { VisitAllocator } from './visit-allocator.ts';
import { MAX_REPLACEMENTS, WorkerReplacement } from './worker-replacement.ts';
import { RunTimers } from './run-timers.ts';
import type { Samplers } from './samplers.ts';
import { Steering } from './steering.ts';
import type { MultiplayerOrder, MultiplayerReport, Route } from '../core/multiplayer.ts';
import type { Slice } from '../core/plan.ts';
import { targetsOf, type TargetName } from '../core/targets.ts';

/** Results are published this long after a second ends, by when the workers' batches for that second have come. */
const PUBLISH_OFFSET_MS = 120;
/** A shorter last sample would be mostly rounding: CPU time comes in steps of 10 ms. */
const MIN_SAMPLE_MS = 200;
/** A relayed order is backdated by at most this much. */
const LATE_ORDER_MS = 500;
/** A worker that is silent for the visit timeout, kept within these bounds, is taken to be stuck. */
const SILENCE_MS = { least: 10_000, most: 45_000 };

export interface LoadSetup extends Pick<Job, 'plan' | 'tables' | 'replay'> {
  pool: WorkerPool;
  /** Set when this machine is one of several. */
  machine?: Slice;
  samplers: Samplers;
  /** When the run begins, on `performance.now()`'s clock. */
  originMs: number;
  plannedMs: number | null;
  declaredCounts: string[];
  emit(events: RunEvent[]): void;
  /** Called about once a second. */
  publish(): void;
  /** Receives what a worker sends beside its results. */
  onAttachment(message: Extract<FromWorker, { type: 'note' | 'artifact' | 'answers' | 'multiplayer' }>): void;
  reasonToAbort(): string | undefined;
  /** Called once the results of a second are in, while visits still start. True ends the load; visits under way go on. */
  hasEnough?(second: number): boolean;
}

/** The part of a run in which there is load: from the workers' start until they have all ended. */
export class LoadPhase {
  readonly steering: Steering;
  private readonly recorders: Partial<Record<TargetName, Recorder>>;
  private isAborted = false;
  private users = 0;
  private lastEndMs = 0;
  private readonly allocator: VisitAllocator;
  private readonly replacement: WorkerReplacement;
  private readonly warned = new Set<string>();
  private readonly working: Set<number>;
  private readonly timers = new RunTimers(() => this.elapsedMs());
  private sampling: Promise<void> = Promise.resolve();
  private endedMs: number | undefined;
  private fault: Error | undefined;

  constructor(private readonly setup: LoadSetup) {
    const { plan, pool } = setup;
    this.recorders = Object.fromEntries(
      targetsOf(plan).map(({ name, mark }) => [name, new Recorder(0, this.elapsedMs, mark.old)]),
    );
    const planned = extents(plan);
    this.working = new Set(Array.from({ length: plan.workers }, (_, index) => index + 1));
    this.allocator = new VisitAllocator(setup, this.recorders, {
      closed: (load) => {
        // Deferred, so that it follows the load's last assignment, which is still to be sent.
        setImmediate(() => pool.broadcast({ type: 'close-load', load }));
        if (this.allocator.isClosed) this.cutOffAt(this.elapsedMs());
      },
      warn: (message) => this.warn(message),
      fellShort: (message) => this.emit([{ type: 'shortfall', message }]),
      // Deferred, so that the worker has the assignment before it hears of the group.
      seated: (worker, report) => queueMicrotask(() => this.runOrFail(() => this.passOn([worker], report))),
    });
    this.replacement = new WorkerReplacement(plan, planned, (load) => this.allocator.isOpen(load));
    this.steering = new Steering(plan, {
      working: () => [...this.working],
      isOpen: (load) => this.allocator.isOpen(load),
      send: (worker, order) => this.order(worker, order),
    });
    for (const name of setup.declaredCounts) this.recorders.app?.count({ metric: 'custom.count', name }, 0);
    pool.reports = {
      message: (worker, message) => this.runOrFail(() => this.onWorkerMessage(worker, message)),
      lost: (worker, reason) => this.runOrFail(() => this.onWorkerLost(worker, reason)),
    };
  }

  get hasEnded(): boolean {
    return this.endedMs !== undefined || this.setup.pool.isStopping;
  }

  /** How many visits are in progress. Undefined while new users may still come. */
  get settledUsers(): number | undefined {
    return this.steering.expectsUsers(this.elapsedMs()) ? undefined : this.users;
  }

  /** Resolves to how long the load lasted. */
  async run(): Promise<number> {
    const { pool, plannedMs } = this.setup;
    if (plannedMs !== null) this.cutOffAt(plannedMs);
    this.tick(0);
    await pool.exited;
    await this.sampling;
    this.timers.clear();
    if (this.fault) throw this.fault;
    this.endedMs ??= this.elapsedMs();
    this.emit(await this.setup.samplers.finish());
    return Math.round(this.endedMs);
  }

  /** Passes on an order that was given to this whole machine. An order that comes late takes effect from about now. */
  relay(order: Steer): void {
    const atMs = Math.max(order.atMs, Math.round(this.elapsedMs()) - LATE_ORDER_MS);
    [...this.working].forEach((worker, index, { length }) => {
      const slice = 'slice' in order && order.slice && { slice: { index, of: length } };
      this.order(worker, { ...order, ...slice, atMs });
    });
  }

  sendAlong([worker = 0, ...route]: Route, order: MultiplayerOrder): void {
    this.setup.pool.send(worker, { type: 'multiplayer', route, order });
  }

  private passOn(route: Route, report: MultiplayerReport): void {
    this.setup.onAttachment({ type: 'multiplayer', route, report });
  }

  private readonly elapsedMs = (): number => performance.now() - this.setup.originMs;

  private order(worker: number, order: Steer): void {
    this.replacement.ordered(worker, order);
    this.setup.pool.send(worker, { ...order, type: 'steer' });
  }

  /** Runs `work`. If it throws, as on a full disk, the workers are stopped and `run` rejects. */
  private runOrFail(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private fail(error: Error): void {
    this.fault ??= error;
    void this.setup.pool.stop();
  }

  private runAt(atMs: number, work: () => void): void {
    this.timers.runAt(atMs, () => this.runOrFail(work));
  }

  /** The coordinator's own counts go first, so that the log never has a visit's end without its start. */
  private emit(events: RunEvent[]): void {
    const ownCounts = Object.values(this.recorders).flatMap((recorder) => recorder.flush());
    const all = [...ownCounts, ...this.allocator.flush(), ...events];
    for (const event of all)
      if (event.type === 'batch') for (const [, change] of event.gauges.users ?? []) this.users += change;
    this.setup.emit(all);
  }

  private warn(message: string): void {
    if (!this.warned.has(message)) this.emit([{ type: 'warning', message }]);
    this.warned.add(message);
  }

  private cutOffAt(loadEndMs: number): void {
    const { graceMs } = this.setup.plan;
    if (graceMs === null) return;
    // At least 50 ms, so that an arrival that is due at the load's very end can still begin.
    this.runAt(loadEndMs + Math.max(graceMs, 50), () => {
      if (this.endedMs !== undefined) return;
      if (!this.setup.plan.isWindowed)
        this.warn(
          `Visits still in progress ${formatDuration(graceMs)} after the load's end were cut off (--grace).`,
        );
      void this.setup.pool.stop();
    });
  }

  private tick(second: number): void {
    const { plan, pool } = this.setup;
    this.runAt((second + 1) * 1000, () => {
      // After a stall, the one sample covers all the seconds that were missed.
      const ended = Math.max(second, Math.floor(this.elapsedMs() / 1000) - 1);
      if (this.endedMs === undefined) this.sample(ended);
      this.runAt(this.elapsedMs() + PUBLISH_OFFSET_MS, () => {
        const isUnderWay = !this.hasEnded && (ended + 1) * 1000 < (this.setup.plannedMs ?? Infinity);
        if (isUnderWay && this.setup.hasEnough?.(ended)) this.allocator.closeSoon();
        this.setup.publish();
        this.abortIfDue(ended);
        if (this.endedMs === undefined) this.setup.samplers.follow(ended, this.users);
        // If this process itself stalled, the workers' messages may not have been read yet.
        if (ended === second)
          pool.killSilent(Math.min(SILENCE_MS.most, Math.max(SILENCE_MS.least, plan.visitTimeoutMs)));
      });
      this.tick(ended + 1);
    });
  }

  private abortIfDue(second: number): void {
    const message = this.endedMs === undefined && !this.isAborted && this.setup.reasonToAbort();
    if (!message) return;
    this.isAborted = true;
    this.emit([{ type: 'aborted', second, message }]);
    void this.setup.pool.stop();
  }

  private sample(second: number): void {
    this.sampling = this.sampling
      .then(async () => this.emit(await this.setup.samplers.sample(second)))
      .catch((error: Error) => this.fail(error));
  }

  private finish(worker: number, atMs = this.elapsedMs()): void {
    this.lastEndMs = Math.max(this.lastEndMs, atMs);
    if (!this.working.delete(worker) || this.working.size > 0) return;
    this.endedMs = this.lastEndMs;
    if (this.setup.samplers.sinceLastMs >= MIN_SAMPLE_MS)
      this.sample(Math.floor(Math.max(0, this.elapsedMs()) / 1000));
  }

  private onWorkerMessage(worker: number, message: FromWorker): void {
    switch (message.type) {
      case 'claim': {
        this.replacement.claimed(worker, message);
        this.setup.pool.send(worker, {
          type: 'assignment',
          request: message.request,
          assignment: this.allocator.claim(worker, message.request, message),
        });
        return;
      }
      case 'release': {
        this.allocator.release(worker, message.request);
        return;
      }
      case 'note':
      case 'answers':
      case 'artifact': {
        this.setup.onAttachment(message);
        return;
      }
      case 'multiplayer': {
        this.passOn([worker, ...message.route], message.report);
        return;
      }
      case 'events': {
        this.emit(message.events);
        return;
      }
      case 'finished': {
        this.finish(worker, message.atMs);
        return;
      }
      case 'fault': {
        this.fail(Object.assign(new Error('a worker failed'), { stack: message.stack }));
        return;
      }
      default:
    }
  }

  private onWorkerLost(worker: number, reason: string): void {
    const { pool, plan } = this.setup;
    this.allocator.releaseAll(worker);
    this.passOn([worker], { kind: 'lost' });
    const atMs = Math.max(0, this.elapsedMs());
    const leavesLoadUnsent =
      this.working.has(worker) && !pool.isStopping && this.replacement.isLoadLeft(atMs);
    const isReplaced = leavesLoadUnsent && pool.canReplace && this.replacement.tryReplace(worker);
    const limit = pool.canReplace ? `, since it had been replaced ${MAX_REPLACEMENTS} times` : '';
    const leavesSeatsEmpty = leavesLoadUnsent && !isReplaced && plan.scenarios.some(({ group }) => group);
    const unsent = leavesSeatsEmpty
      ? `, and the run was ended${limit}: its groups could not be filled`
      : `, and the rest of its share of the load was not sent${limit}`;
    const consequence = isReplaced ? ', and a new worker took its place' : unsent;
    const message = `${pool.nameOf(worker)} ${reason.replace(/([^?])$/, '$1.')} Its visits in progress count as interrupted${leavesLoadUnsent ? consequence : ''}.`;
    this.emit([{ type: 'lost', second: Math.floor(atMs / 1000), source: worker, message }]);
    if (leavesSeatsEmpty) void pool.stop();
    if (!isReplaced) {
      this.finish(worker);
      return;
    }
    pool.replace(worker, (start) => [
      {
        ...start,
        epochMs: Date.now() - this.elapsedMs(),
        handover: this.replacement.handover(worker, this.elapsedMs()),
      },
      ...plan.loads.flatMap((_, load) =>
        this.allocator.isOpen(load) ? [] : { type: 'close-load' as const, load },
      ),
    ]);
  }
}
