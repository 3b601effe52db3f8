// What the terminal, the dashboard and the report are shown. Internal.
import type { Look } from './comparison.ts';
import type { Series } from './events.ts';
import type { VisitRecord } from './evidence.ts';
import type { Scenario, Threshold } from './plan.ts';
import type { ProfileView } from './probes.ts';
import type { CapacityLevel, Study } from './study.ts';
import type { ErrorGroup, FailedCalls, Status, Summary, VisitsSummary } from './summary.ts';

/** Kinds of line that show times. `all` pools the steps, and `background` has those of background scenarios. Calls go under their kind's noun. */
export type TimeLineKind = 'step' | 'background' | 'all' | (string & {});
export type Percentiles = [p50: number, p95: number, p99: number, max: number];

/** Kinds of line that show a count per second. A second without one counted zero. */
export type Counted = 'visits' | 'work' | 'messages' | 'bytes';
/** Kinds of line that show a sample. A second without one is a gap. */
export type Sampled =
  | 'open'
  | 'generator'
  | 'cpu'
  | 'process'
  | 'memory'
  | 'heap'
  | 'pause'
  | 'host'
  | 'network'
  | 'database'
  | 'handles'
  | 'series';
export type LineKind = Counted | Sampled;
/** The highest value, the sum of value × seconds, and the seconds that have a value. */
export type Level = [peak: number, total: number, seconds: number];

/** Some seconds of a run. Unlike the summary, points include the warm-up. */
export interface Point {
  second: number;
  seconds: number;
  /** By `lineKey`. Each percentile is that of the second in which it was highest. */
  spreads: Record<string, Percentiles>;
  levels: Record<string, Level>;
  /** How many steps ended with a response in each row of the heat map. */
  heat: Record<string, number>;
  saturated: boolean;
  profiled: boolean;
}

/** In seconds from the start of the run, up to but without `to`. */
export interface Range {
  from: number;
  to: number;
}

/** Counts and histograms, as metrics/rollup.ts packs them. */
export interface Cells {
  series: Series[];
  slots: string[];
}

/** Straight lines between corners. The last level holds. */
export type PlannedCurve = [second: number, level: number][];

export interface Mark {
  second: number;
  kind: 'stage' | 'action' | 'disruption' | 'note' | 'fault';
  text: string;
}

export interface RecentFailure {
  second: number;
  visit: number;
  scenario: string;
  step: string | null;
  message: string;
  location: string | null;
}

/** Enough of a kept visit to list it. */
export type VisitHead = Pick<
  VisitRecord,
  'id' | 'scenario' | 'outcome' | 'startMs' | 'durationMs' | 'waitedMs' | 'failure'
>;

/** Counts of visits at one top-level step, which lasts until the next begins. */
export interface FunnelRow {
  /** Null before the first step. */
  step: string | null;
  reached: number;
  /** Null unless the run is going on. */
  now: number | null;
  /** A step that a visit repeats passes each time. */
  passed: number;
  failed: number;
  abandoned: number;
}

/** One reason for a run to fail. `other` is what says nothing of how the app bore the load, such as a failed teardown. */
export interface FailureReason {
  kind: 'threshold' | 'visits' | 'answers' | 'deliveries' | 'calls' | 'other';
  text: string;
}

/** The summary's reasons, sorted. While the run goes on, they leave out what only lacks data. */
export interface Reasons {
  /** Without the comparison's. */
  failures: FailureReason[];
  /** Why there is no verdict, saturation aside. */
  doubts: string[];
  /** Whether the generator has spoiled the run, so that it has no verdict whatever has failed. */
  isSpoiled: boolean;
}

/** The study that a stored run belongs to. It lies two folders up. */
export interface StudyOfRun extends Pick<Study, 'kind' | 'title'> {
  /** How a capacity search judged the run, which may differ from the run's own status. */
  level?: Pick<CapacityLevel, 'verdict' | 'reasons'>;
}

export interface RunView {
  /** The scenarios' names, the app's URL and the load, in words. */
  title: string;
  url: string;
  load: string;
  /** The run's folder, relative to where busload was started. */
  folder: string | null;
  gitCommit: string | null;
  /** Until this is true, the summary's `status` and `reasons` mean nothing, and its thresholds are "so far". */
  finished: boolean;
  reasons: Reasons;
  /** Whether it is a level of a capacity search, whose criteria its own status does not cover. */
  isLevel: boolean;
  study?: StudyOfRun;
  /** Whether a comparison is to follow the load, and has a say in the status. */
  isCompared: boolean;
  /** The old build, which gets half of the load. Its visits are in no figure here. */
  againstUrl?: string;
  /** Who was to come and did not, because the run was steered, a sentence each. */
  absences: string[];
  elapsedMs: number;
  /** When visits stop starting, if the plan says. */
  plannedMs: number | null;
  /** With --max-duration: from when the run may end sooner, and what it last found. */
  sequential?: { fromMs: number; look?: Look };
  warmupMs: number;
  /** What became of the visits that began in the warm-up, which the summary leaves out. */
  warmup: { visits: VisitsSummary; errors: ErrorGroup[]; failedCalls: FailedCalls[] };
  medianPassedMs: number | null;
  scenarios: Pick<Scenario, 'name' | 'kind' | 'background'>[];
  thresholds: Threshold[];
  /** The names of the audits that are to be made once the load has ended. */
  audits: string[];
  /** Visits in progress now. */
  users: number;
  /** Each probe's latest CPU, if it has a recent sample. */
  cpu: Record<string, number>;
  summary: Summary;
  /** Consecutive points. */
  timeline: Point[];
  /** A range begins and ends at a multiple of this. */
  snapSeconds: number;
  /** Users, and arrivals per second, as the plan and the dashboard's controls asked for them. */
  planned: { users: PlannedCurve; arrivals: PlannedCurve };
  marks: Mark[];
  /** What busload's own side has lost: a worker, a browser or a machine. */
  losses: string[];
  /** What the dashboard's user can set, and whether the load is on hold. */
  steering: { by: 'users' | 'rate' | null; isPaused: boolean };
  /** The people of the dashboard's bursts: all, those who have come, and about how many the load's end will cut off. */
  bursts: { people: number; came: number; tooLate: number };
  funnels: [scenario: string, rows: FunnelRow[]][];
  /** The latest 50, oldest first. */
  failures: RecentFailure[];
  visits: VisitHead[];
}

/** All that a finished run's page can ask for. */
export interface Archive {
  view: RunView;
  /** The summary's own histograms, and one slot for each `slotSeconds` of the run. */
  whole: Cells;
  rollup: Cells;
  slotSeconds: number;
  visits: VisitRecord[];
  profiles: ProfileView[];
  /** Data URLs by path. */
  screenshots: Record<string, string>;
}

/** The parts of a run that a page fetches only when its reader opens them. */
export interface RunDetails {
  /** The counts and histograms of a range, or with no range those of the summary. */
  cells(range?: Range): Cells;
  visit(id: number): VisitRecord | undefined;
  profiles(): ProfileView[];
}

/** What the terminal shows of a run. It has no diagnosis, which is the costliest part of a summary. */
export interface ProgressView extends Pick<
  RunView,
  'finished' | 'elapsedMs' | 'plannedMs' | 'sequential' | 'users' | 'cpu'
> {
  /** How many of the seconds asked for were saturated. */
  saturatedSeconds: number;
  measure(): Pick<Summary, 'visits' | 'steps' | 'errors' | 'warnings'>;
}

/** A run that can be watched. */
export interface RunFeed extends RunDetails {
  /** The run's folder, once it has one. */
  folder?: string;
  /** The run as it stands, with the timeline from the point that holds `fromSecond`. */
  view(fromSecond?: number): RunView;
  progress(fromSecond: number): ProgressView;
  /** Without the screenshots, which are files. */
  archive(): Archive;
  /** Calls back about once a second, and when the run finishes, with the earliest second that changed. */
  subscribe(listener: (fromSecond: number) => void): () => void;
}

/** A line in the list of stored runs. */
export interface PastRun {
  /** Its folder, from the folder of runs. */
  id: string;
  /** If it is a series of runs with one answer. */
  study?: Pick<Study, 'kind' | 'title' | 'startedAt' | 'finished'> & { answer: string | undefined };
  about?: Pick<RunView, 'title' | 'url' | 'load' | 'gitCommit'> & { startedAt: string };
  result?: {
    status: Status;
    duration: number;
    passed: number;
    failed: number;
    peakUsers: number;
    /** The step with the highest p95. Null if there is none, or that one may be withheld. */
    slowest: { step: string; p95: number } | null;
  };
}
