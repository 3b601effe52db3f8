// What the terminal, the dashboard and the report are shown. Internal.
import type { Summary } from './summary.ts';

export interface Percentiles {
  count: number;
  p50: number;
  p95: number;
  max: number;
}

/** One second of a run. Unlike the summary, it includes the warm-up. */
export interface Point {
  second: number;
  /** The most that were in progress, or open, at one moment of this second. */
  users: number;
  sessions: number;
  /** Visits that ended so, or were dropped, in this second. */
  passed: number;
  failed: number;
  dropped: number;
  /** Responses of the steps that ended in this second. */
  steps: Record<string, Percentiles>;
  /** A probe with no sample in this second is absent: a gap, not a zero. */
  probes: Record<string, { cpu: number; memory: number }>;
  generatorCpu: number | null;
  saturated: boolean;
}

export interface RecentFailure {
  second: number;
  visit: number;
  scenario: string;
  step: string | null;
  message: string;
  location: string | null;
}

export interface RunView {
  /** The scenarios' names, the app's URL and the load, in words. */
  title: string;
  url: string;
  load: string;
  /** Until this is true, the summary's `status` and `reasons` mean nothing, and its thresholds are "so far". */
  finished: boolean;
  elapsedMs: number;
  /** When visits stop starting, if the plan says. */
  plannedMs: number | null;
  warmupMs: number;
  /** Visits in progress now. */
  users: number;
  /** Each probe's latest CPU, if it has a recent sample. */
  cpu: Record<string, number>;
  summary: Summary;
  /** Consecutive seconds. */
  timeline: Point[];
  /** The latest 50, oldest first. */
  failures: RecentFailure[];
}

/** All that a finished run's page can ask for. */
export interface Archive {
  view: RunView;
}

/** A run that can be watched. */
export interface RunFeed {
  /** The run's folder, once it has one. */
  folder?: string;
  /** The run as it stands, with the timeline from `fromSecond` on. */
  view(fromSecond?: number): RunView;
  /** Calls back about once a second, and when the run finishes, with the earliest second that changed. */
  subscribe(listener: (fromSecond: number) => void): () => void;
}
