import type { Batch, Failure, RunEvent, RunRecord, Usage } from '../model/events.ts';
import type { RecentFailure } from '../model/view.ts';
import { causeOf } from './recorder.ts';
import { entry } from './series.ts';
import { Timeline } from './timeline.ts';
import { Totals } from './totals.ts';

const RECENT_FAILURES = 50;

/** The state of a run after some of its events. Every screen, file and verdict is read from this. */
export class Fold {
  /** Visits that began after the warm-up, and those that began in it. */
  readonly totals = new Totals();
  readonly warmup = new Totals();
  readonly timeline = new Timeline();
  readonly failures = new Map<string, Failure>();
  readonly recentFailures: RecentFailure[] = [];
  readonly losses = new Set<string>();
  readonly warnings = new Set<string>();
  readonly hookFailures: string[] = [];
  strayErrors = 0;
  end: Extract<RunEvent, { type: 'end' }> | undefined;
  private readonly openSessions = new Map<number, number>();

  constructor(readonly run: RunRecord) {}

  get elapsedMs(): number {
    return this.end?.elapsedMs ?? this.timeline.moments.length * 1000;
  }

  /** The first second after the warm-up. */
  get firstSecond(): number {
    return Math.ceil(this.run.plan.warmupMs / 1000);
  }

  add(event: RunEvent): void {
    switch (event.type) {
      case 'run':
        return;
      case 'batch':
        return this.addBatch(event);
      case 'probe':
        this.timeline.at(event.second).probes.set(event.name, event);
        return;
      case 'generator':
        this.timeline.at(event.second).machine = event;
        return;
      case 'lost':
        this.losses.add(event.message);
        if (event.source === undefined) return;
        this.timeline
          .at(event.second)
          .gauges.sessions.add([[999, -(this.openSessions.get(event.source) ?? 0)]]);
        this.openSessions.delete(event.source);
        return;
      case 'stray':
        this.strayErrors += event.failure.count;
        return this.addFailure(event.failure, Math.max(0, this.timeline.moments.length - 1));
      case 'hook-failed':
        this.hookFailures.push(event.message);
        return;
      case 'warning':
        this.warnings.add(event.message);
        return;
      case 'end':
        this.end = event;
    }
  }

  /** A probe's samples after the warm-up. */
  samples(probe: string): Usage[] {
    return this.timeline.moments.slice(this.firstSecond).flatMap(({ probes }) => probes.get(probe) ?? []);
  }

  private addBatch(batch: Batch): void {
    for (const [totals, warmup] of [
      [this.totals, undefined],
      [this.warmup, true],
    ] as const) {
      totals.add(
        batch.counts.filter(([series]) => series.warmup === warmup),
        batch.timings.filter(([series]) => series.warmup === warmup),
      );
    }
    this.timeline.add(batch);
    for (const failure of batch.failures) this.addFailure(failure, batch.second);
    for (const [, change] of batch.gauges.sessions ?? []) {
      this.openSessions.set(batch.source, (this.openSessions.get(batch.source) ?? 0) + change);
    }
  }

  private addFailure(failure: Failure, second: number): void {
    const { visit, scenario, step, message, location } = failure;
    this.recentFailures.push({ second, visit, scenario, step, message, location });
    if (this.recentFailures.length > RECENT_FAILURES) this.recentFailures.shift();
    if (failure.warmup) return;
    entry(this.failures, causeOf(failure), () => ({ ...failure, count: 0 })).count += failure.count;
  }
}
