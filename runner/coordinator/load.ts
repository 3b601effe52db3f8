import { Recorder } from '../metrics/recorder.ts';
import type { RunEvent } from '../model/events.ts';
import type { Rows } from '../model/job.ts';
import type { FromWorker } from '../model/messages.ts';
import type { Plan } from '../model/plan.ts';
import { formatDuration } from '../outputs/format.ts';
import type { Sampler } from '../probes/sampler.ts';
import type { Crew } from './crew.ts';
import { Desk } from './desk.ts';

/** The watchers are told this long after a second's end, when the workers' batches for it have come. */
const PUBLISH_OFFSET_MS = 120;
/** A shorter last sample would be mostly rounding: CPU time comes in steps of 10 ms. */
const MIN_SAMPLE_MS = 200;
const SILENCE_MS = { least: 10_000, most: 45_000 };

export interface LoadSetup {
  plan: Plan;
  tables: Rows[];
  crew: Crew;
  sampler: Sampler;
  /** When the run begins, on `performance.now()`'s clock. */
  originMs: number;
  plannedMs: number | null;
  declaredCounts: string[];
  emit(events: RunEvent[]): void;
  publish(): void;
}

/** The part of a run in which there is load: from the workers' start until they have all ended. */
export class LoadPhase {
  private readonly recorder: Recorder;
  private readonly desk: Desk;
  private readonly warned = new Set<string>();
  private readonly working: Set<number>;
  private readonly timers = new Set<NodeJS.Timeout>();
  private sampling: Promise<void> = Promise.resolve();
  private endedMs: number | undefined;
  private fault: Error | undefined;

  constructor(private readonly setup: LoadSetup) {
    const { plan, tables, crew } = setup;
    this.recorder = new Recorder(0, this.elapsedMs);
    this.working = new Set(crew.pids.map((_, index) => index + 1));
    this.desk = new Desk(plan, tables, this.recorder, {
      closed: (load) => {
        // After the ticket that closed it, which is still to be sent.
        setImmediate(() => crew.tellAll({ type: 'close-load', load }));
        if (this.desk.isClosed) this.cutOffAt(this.elapsedMs());
      },
      warn: (message) => this.warn(message),
    });
    for (const name of setup.declaredCounts) this.recorder.count({ metric: 'custom.count', name }, 0);
    crew.reports = {
      message: (worker, message) => this.guarded(() => this.hear(worker, message)),
      lost: (worker, reason) => this.guarded(() => this.lose(worker, reason)),
    };
  }

  /** Resolves to how long the load lasted. */
  async run(): Promise<number> {
    const { crew, plannedMs } = this.setup;
    if (plannedMs !== null) this.cutOffAt(plannedMs);
    this.tick(0);
    await crew.gone;
    await this.sampling;
    for (const timer of this.timers) clearTimeout(timer);
    if (this.fault) throw this.fault;
    this.emit([]);
    return Math.round(this.endedMs ?? this.elapsedMs());
  }

  private readonly elapsedMs = (): number => performance.now() - this.setup.originMs;

  /** A fault here, such as a full disk, must still stop the workers. */
  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private fail(error: Error): void {
    this.fault ??= error;
    void this.setup.crew.stop();
  }

  private at(atMs: number, work: () => void): void {
    const timer = setTimeout(
      () => {
        this.timers.delete(timer);
        if (this.elapsedMs() < atMs) this.at(atMs, work);
        else this.guarded(work);
      },
      Math.min(2 ** 31 - 1, Math.ceil(atMs - this.elapsedMs())),
    );
    this.timers.add(timer);
  }

  /** Our own counts go first, so that the log never has a visit's end without its start. */
  private emit(events: RunEvent[]): void {
    this.setup.emit([...this.recorder.flush(), ...events]);
  }

  private warn(message: string): void {
    if (!this.warned.has(message)) this.emit([{ type: 'warning', message }]);
    this.warned.add(message);
  }

  private cutOffAt(loadEndMs: number): void {
    const { graceMs } = this.setup.plan;
    if (graceMs === null) return;
    // Never before a last arrival that is due at that very moment has begun.
    this.at(loadEndMs + Math.max(graceMs, 50), () => {
      if (this.endedMs !== undefined) return;
      this.warn(
        `Visits still in progress ${formatDuration(graceMs)} after the load's end were cut off (--grace).`,
      );
      void this.setup.crew.stop();
    });
  }

  private tick(second: number): void {
    const { plan, crew } = this.setup;
    this.at((second + 1) * 1000, () => {
      // After a stall, the one sample covers all the seconds that were missed.
      const ended = Math.max(second, Math.floor(this.elapsedMs() / 1000) - 1);
      if (this.endedMs === undefined) this.sample(ended);
      this.at(this.elapsedMs() + PUBLISH_OFFSET_MS, () => {
        this.setup.publish();
        // If we were the ones who stood still, the workers' messages may not have been read yet.
        if (ended === second)
          crew.killSilent(Math.min(SILENCE_MS.most, Math.max(SILENCE_MS.least, plan.visitTimeoutMs)));
      });
      this.tick(ended + 1);
    });
  }

  private sample(second: number): void {
    this.sampling = this.sampling
      .then(async () => this.emit(await this.setup.sampler.sample(second)))
      .catch((error: Error) => this.fail(error));
  }

  private finish(worker: number): void {
    if (!this.working.delete(worker) || this.working.size > 0) return;
    this.endedMs = this.elapsedMs();
    if (this.setup.sampler.sinceLastMs >= MIN_SAMPLE_MS)
      this.sample(Math.floor(Math.max(0, this.endedMs) / 1000));
  }

  private hear(worker: number, message: FromWorker): void {
    switch (message.type) {
      case 'claim':
        return this.setup.crew.tell(worker, {
          type: 'ticket',
          request: message.request,
          ticket: this.desk.claim(worker, message),
        });
      case 'release':
        return this.desk.release(message.visit);
      case 'events':
        return this.emit(message.events);
      case 'finished':
        return this.finish(worker);
      case 'fault':
        return this.fail(Object.assign(new Error('a worker failed'), { stack: message.stack }));
      default:
    }
  }

  private lose(worker: number, reason: string): void {
    this.desk.releaseAll(worker);
    const second = Math.floor(Math.max(0, this.elapsedMs()) / 1000);
    const message = `Worker ${worker} ${reason.replace(/([^?])$/, '$1.')} Its visits in progress count as interrupted, and its share of the load was not sent.`;
    this.emit([{ type: 'lost', second, source: worker, message }]);
    this.finish(worker);
  }
}
