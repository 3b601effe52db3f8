// A run's disruptions, and from the first one on, how many responses in each second were slower than before.
import type { Disruption } from '../core/disruptions.ts';
import type { Batch, RunEvent } from '../core/events.ts';
import { getOrCreate } from '../core/maps.ts';
import { Histogram } from './histogram.ts';
import type { Observations, OperationName, Role } from './observations.ts';
import { HINDERED, UNFINISHED } from './samples.ts';

/** What responses were is taken from this long before a disruption, or from the whole run if that has too few. */
const BEFORE_SECONDS = 30;
const MIN_SAMPLES = 10;
/** A disruption that comes sooner after another is compared with the time before that one. */
const CALM_SECONDS = 60;

export interface LoggedDisruption extends Disruption {
  index: number;
  second: number;
  /** For a command, once the app answers steadily. */
  over?: { second: number; downUntilMs: number | null };
}

export interface Responses {
  all: number;
  slow: number;
}

export interface DisruptedSecond {
  responses: Map<Role, Responses>;
  /** Calls that waited for their user to reconnect. */
  heldCalls: number;
}

function slowAbove(before: Histogram): number {
  const p95 = before.percentileOrZero(95);
  return Math.max(1.5 * p95, p95 + 50);
}

export class DisruptionLog {
  /** In the order of their start. */
  readonly all: LoggedDisruption[] = [];
  readonly seconds = new Map<number, DisruptedSecond>();
  private limits = new Map<OperationName, number>();
  /** The second of a disruption for which the limits are still to be taken. */
  private dueSecond = Infinity;

  constructor(private readonly observations: Observations) {}

  /** A batch must come here before it comes to the observations. */
  add(event: RunEvent): void {
    if (event.type === 'batch') this.addBatch(event);
    else if (event.type === 'disruption') {
      const { second, index, disruption } = event;
      const last = this.all.at(-1);
      const lastSecond = last ? (last.over?.second ?? last.second + last.forMs / 1000) : -Infinity;
      if (second > lastSecond + CALM_SECONDS) this.dueSecond = second;
      this.all.push({ ...disruption, index, second });
    } else if (event.type === 'disruption-over') {
      const { second, downUntilMs } = event;
      for (const one of this.all) if (one.index === event.index) one.over = { second, downUntilMs };
    }
  }

  private addBatch({ second, counts, timings }: Batch): void {
    if (second < (this.all[0]?.second ?? Infinity) || timings.length === 0) return;
    if (second >= this.dueSecond) this.takeLimits();
    const own = getOrCreate(this.seconds, second, () => ({ responses: new Map(), heldCalls: 0 }));
    for (const [{ metric }, amount] of counts) if (metric === 'disruption.heldCalls') own.heldCalls += amount;
    for (const [series, data] of timings) {
      const operation = series.detail === HINDERED ? undefined : this.observations.operationOf(series);
      const limit = operation && this.limits.get(operation);
      if (!operation || limit === undefined) continue;
      const times = new Histogram().merge(data);
      const slow = times.atLeast(limit).count;
      const responses = getOrCreate(own.responses, operation.role, () => ({ all: 0, slow: 0 }));
      // A wait that was given up early is no sign of health.
      responses.all += series.detail === UNFINISHED ? slow : times.count;
      responses.slow += slow;
    }
  }

  private takeLimits(): void {
    const recent = this.observations.timesSince(Math.max(0, this.dueSecond - BEFORE_SECONDS));
    this.dueSecond = Infinity;
    this.limits = new Map();
    for (const [operation, ever] of this.observations.timesSince(0)) {
      const lately = recent.get(operation);
      const before = lately && lately.count >= MIN_SAMPLES ? lately : ever;
      if (before.count > 0) this.limits.set(operation, slowAbove(before));
    }
  }
}
