// A run that a test plays by hand, one second at a time.
import type { StepSummary, Summary, Timing, Traffic } from '../../runner/model/summary.ts';
import type { Point, RunFeed, RunView } from '../../runner/model/view.ts';

/** A timing whose p95 is twice its median, its p99 three times and its max four times. */
export function timing(p50: number, count = 10): Timing {
  return { count, min: p50 / 2, mean: p50, p50, p90: p50 * 1.5, p95: p50 * 2, p99: p50 * 3, max: p50 * 4 };
}

const NO_TIMING: Timing = {
  count: 0,
  min: null,
  mean: null,
  p50: null,
  p90: null,
  p95: null,
  p99: null,
  max: null,
};

export function traffic(sent: number, received: number): Traffic {
  return {
    sent: { messages: sent, bytes: sent * 100 },
    received: { messages: received, bytes: received * 100 },
  };
}

export function step(p50: number, more: Partial<StepSummary> = {}): StepSummary {
  return {
    passed: 10,
    failed: 0,
    interrupted: 0,
    response: timing(p50),
    wall: timing(p50 + 20),
    server: timing(p50 * 0.75),
    page: timing(p50 * 0.25),
    driverClock: 0,
    calls: [],
    ...more,
  };
}

function emptySummary(): Summary {
  return {
    format: 1,
    status: 'passed',
    reasons: [],
    seed: 'scripted',
    startedAt: '2025-01-01T12:00:00.000Z',
    duration: 0,
    thresholds: [],
    diagnosis: { bottleneck: 'unknown' },
    visits: {
      started: 0,
      passed: 0,
      failed: 0,
      abandoned: 0,
      interrupted: 0,
      dropped: 0,
      duration: NO_TIMING,
    },
    users: { peak: 0 },
    steps: {},
    scenarios: {},
    http: {},
    vitals: {},
    pageErrors: [],
    metrics: { counts: {}, times: {} },
    probes: {},
    generator: {
      saturated: false,
      saturatedSeconds: 0,
      cores: 2,
      cpu: { mean: null, max: null },
      cpuMsPerVisit: null,
      memory: { max: null },
      loopDelay: NO_TIMING,
      pageDelay: NO_TIMING,
      startDelay: NO_TIMING,
      capacity: null,
    },
    errors: [],
    warnings: [],
  };
}

export class ScriptedFeed implements RunFeed {
  /** Change it freely: pages hear of it at the next `tick`, `publish` or `finish`. */
  readonly run: RunView = {
    title: 'survey',
    url: 'http://localhost:3000',
    load: '8 users for 2m',
    finished: false,
    elapsedMs: 0,
    plannedMs: 120_000,
    warmupMs: 0,
    users: 0,
    cpu: {},
    summary: emptySummary(),
    timeline: [],
    failures: [],
  };
  readonly listeners = new Set<(fromSecond: number) => void>();
  /** How often the run has been asked for. */
  views = 0;

  view(fromSecond = 0): RunView {
    this.views++;
    return { ...this.run, timeline: this.run.timeline.slice(fromSecond) };
  }

  subscribe(listener: (fromSecond: number) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  publish(fromSecond: number): void {
    for (const listener of this.listeners) listener(fromSecond);
  }

  /** Adds a second, and counts its users and visits into the summary. */
  tick(values: Partial<Point> = {}): void {
    const { run } = this;
    const point: Point = {
      second: run.timeline.length,
      users: 0,
      sessions: 0,
      passed: 0,
      failed: 0,
      dropped: 0,
      steps: {},
      probes: {},
      generatorCpu: null,
      saturated: false,
      ...values,
    };
    run.timeline.push(point);
    run.elapsedMs = run.summary.duration = run.timeline.length * 1000;
    run.users = point.users;
    const { visits, users } = run.summary;
    users.peak = Math.max(users.peak, point.users);
    visits.passed += point.passed;
    visits.failed += point.failed;
    visits.dropped += point.dropped;
    visits.started = visits.passed + visits.failed + point.users;
    this.publish(point.second);
  }

  finish(verdict: Partial<Summary> = {}): void {
    Object.assign(this.run.summary, verdict);
    this.run.finished = true;
    this.run.users = 0;
    this.publish(this.run.timeline.length);
  }
}
