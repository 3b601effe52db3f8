// A run that a test plays by hand, one second at a time, into a real fold.
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Fold } from '../../runner/metrics/fold.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import type { Failure, RunEvent, RunRecord, Series } from '../../runner/core/events.ts';
import type { VisitRecord } from '../../runner/core/evidence.ts';
import type { Plan, Scenario } from '../../runner/core/plan.ts';
import type { RunView } from '../../runner/core/view.ts';
import { Feed } from '../../runner/outputs/feed.ts';

export function scenario(name: string, more: Partial<Scenario> = {}): Scenario {
  const people = { speedSigma: 0, patience: null, returning: 0 };
  return {
    name,
    kind: 'browser',
    journey: 'survey.ts',
    test: name,
    load: 0,
    data: null,
    weight: 1,
    use: {},
    device: null,
    network: null,
    people,
    ...more,
  };
}

/** Eight users for two minutes, unless `plan` says otherwise. */
export function record(plan: Partial<Plan> = {}): RunRecord {
  const shape = { kind: 'users', stages: [{ durationMs: 0, from: 8, to: 8 }], paceMs: 0, once: false };
  const whole = {
    seed: 'scripted',
    url: 'http://localhost:3000/',
    loads: [{ shape, startMs: 0, durationMs: 120_000, visits: null, maxUsers: null }],
    scenarios: [scenario('survey')],
    data: [],
    warmupMs: 0,
    think: { kind: 'fixed', ms: 0 },
    thinkScale: 1,
    hosts: { block: [], allow: null },
    probes: { app: { kind: 'port', port: 3000 } },
    thresholds: [],
    workers: 1,
    ...plan,
  } as Plan;
  const plannedMs = whole.loads[0]!.durationMs;
  return {
    format: 1,
    startedAt: '2025-01-01T12:00:00.000Z',
    seed: whole.seed,
    load: '8 users, for 2m',
    plannedMs,
    plan: whole,
    versions: {},
    gitCommit: null,
  };
}

export function visitRecord(id: number, more: Partial<VisitRecord> = {}): VisitRecord {
  const times = { startMs: 0, durationMs: 1000, waitedMs: 100, spans: [], omittedSpans: 0 };
  return {
    id,
    user: 1,
    scenario: 'survey',
    rowIndex: null,
    outcome: 'passed',
    ...times,
    consoleErrors: [],
    messages: [],
    ...more,
  };
}

export interface Tick {
  /** The level from this second on. */
  users?: number;
  passed?: number;
  failures?: Partial<Failure>[];
  /** Responses in ms, by step. */
  steps?: Record<string, number[]>;
  /** Of the probe `app`. */
  cpu?: number;
  saturated?: boolean;
  /** Whether the visits began in the warm-up. */
  warmup?: true;
  more?(recorder: Recorder): void;
}

export class ScriptedFeed extends Feed {
  /** What a log would hold. */
  readonly events: RunEvent[];
  second = 0;
  /** How often the run has been asked for, and how many watch it. */
  views = 0;
  watchers = 0;
  private users = 0;

  constructor(plan: Partial<Plan> = {}) {
    super(new Fold(record(plan)));
    this.events = [{ type: 'run', run: this.fold.run }];
  }

  override add(event: RunEvent): void {
    this.events.push(event);
    super.add(event);
  }

  override view(fromSecond = 0): RunView {
    this.views++;
    return super.view(fromSecond);
  }

  override subscribe(listener: (fromSecond: number) => void): () => void {
    const unsubscribe = super.subscribe(listener);
    this.watchers++;
    return () => void (unsubscribe(), this.watchers--);
  }

  /** Adds the next second, or more to an earlier one. */
  tick(
    { users = this.users, passed = 0, failures = [], steps = {}, cpu, saturated, warmup, more }: Tick = {},
    second = this.second++,
  ): void {
    const recorder = new Recorder(1, () => 1000 * second);
    const tags = { scenario: this.fold.run.plan.scenarios[0]!.name, ...(warmup && { warmup }) };
    const count = (series: Series, amount: number) =>
      amount > 0 && recorder.count({ ...tags, ...series }, amount);
    recorder.gauge('users', users - this.users);
    count({ metric: 'visit.started' }, users - this.users + passed + failures.length);
    count({ metric: 'visit.passed' }, passed);
    this.users = users;
    for (const failure of failures) {
      count({ metric: 'visit.failed', step: failure.step ?? undefined }, 1);
      recorder.fail({
        ...tags,
        visit: 1,
        count: 1,
        step: null,
        message: 'Timeout',
        location: null,
        ...failure,
      });
    }
    for (const [name, times] of Object.entries(steps)) {
      count({ metric: 'step.passed', name }, times.length);
      count({ metric: 'visit.reached', step: name }, times.length);
      for (const ms of times) recorder.time({ metric: 'step', name, ...tags }, ms);
    }
    if (saturated) recorder.time({ metric: 'generator.delay', name: 'loop' }, 500);
    more?.(recorder);
    for (const batch of recorder.flush()) this.add(batch);
    if (cpu !== undefined)
      this.add({ type: 'probe', name: 'app', second, overMs: 1000, cpuMs: 10 * cpu, memory: 1e8 });
    this.publish();
  }

  finish(more = {}): void {
    this.add({ type: 'end', elapsedMs: 1000 * this.second, interruptedBy: null, ...more });
    this.publish();
  }

  /** Writes the log, dated so that it does not pass for that of a run in progress. */
  storeLog(folder: string): void {
    const log = join(folder, 'events.jsonl');
    mkdirSync(join(folder, 'artifacts'), { recursive: true });
    writeFileSync(log, this.events.map((event) => `${JSON.stringify(event)}\n`).join(''));
    utimesSync(log, 0, 0);
  }
}
