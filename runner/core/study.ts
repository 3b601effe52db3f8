// A study is a series of runs with one answer: a capacity search or a sweep. This is its study.json.
import type { Status } from './summary.ts';

/** One combination of a sweep's settings. */
export type Cell = Record<string, string | number | boolean>;

/** One run, in brief. */
export interface RunFigures {
  /** The run's folder, relative to the study's. */
  run: string;
  status: Status;
  /** The most users at once. */
  users: number;
  /** Visits that passed after the warm-up, whenever they began. */
  passed: number;
  /** Of the visits that ended or were dropped; null if there were none. */
  failureRate: number | null;
  /** Passed visits a second, after the warm-up. */
  throughput: number;
  /** Of all steps together; with no steps, of all calls and requests. */
  p50: number | null;
  p95: number | null;
  /** Of all deliveries together. Both are absent in a run with none. */
  deliveryP95?: number | null;
  missed?: number | null;
  /** `full` is the percent used of what the probe can use: for a Node process, of one core. */
  probes: Record<string, { cpu: number | null; cpuMsPerVisit: number | null; full: number | null }>;
  bottleneck: string;
  /** The cores that the generator shares with a probed server were full. */
  competed: boolean;
  /** What its audits found, in a sentence. Absent if they found nothing. */
  auditProblem?: string;
  /** The commonest error of its visits. Absent if none failed. */
  error?: string;
}

/** One criterion of a capacity search, as one level measured it. */
export interface Check {
  /** Such as `p95 of submit`, or a threshold as it was written. */
  criterion: string;
  /** Null if there was no data, which fails. */
  value: number | null;
  limit: number;
  /** Of both. A `share` is from 0 to 1. */
  unit: 'ms' | 'percent' | 'share' | 'bytes' | 'number';
  ok: boolean;
  /**
   * How much of its limit the value used: 1.2 is 20% too much. For a lower limit it is the limit over the value.
   * Null if that has no meaning, as with a limit of 0.
   */
  ratio: number | null;
  /** For a limit that was itself measured: its standard error, as a share of it. */
  limitError?: number;
}

export interface CapacityLevel extends RunFigures {
  /** Users, or arrivals a second. */
  load: number;
  /** `generator` and `noise`: the level did not hold, and that says nothing about the app. */
  verdict: 'holds' | 'fails' | 'generator' | 'noise';
  reasons: string[];
  /** The worst first. Absent in a study that an earlier version stored. */
  checks?: Check[];
  /** If the app runs on this machine: the time that fixed work took on its cores meanwhile, over their best time. */
  hostSlowdown?: number;
}

export interface Capacity {
  searched: 'users' | 'rate';
  /** The most that it holds, up to the edge; in a search for the rate, how many were there at once at that rate. */
  users: number;
  /** In a search for the rate: the highest that held, in arrivals a second. */
  rate?: number;
  /** The lowest load above that which failed. Null if the app's limit was not found, and it holds at least so many. */
  failsAt: number | null;
  /**
   * The 95% interval of the edge, the load at which a level holds as often as it fails. It includes the load that it
   * holds. Null unless one load held and one failed. This and `failed` are absent in a study that an earlier version stored.
   */
  interval?: [low: number, high: number] | null;
  /** The criterion that failed worst at `failsAt`; of several runs, in the middle one. */
  failed?: Check | null;
  /** What ended the search; null while it goes on. */
  endedBy: 'app' | 'generator' | 'noise' | 'bound' | 'no-recovery' | 'unsteady' | 'signal' | null;
  bottleneck: string;
  /** The answer in a sentence. */
  answer: string;
  /** What a level had to meet. */
  criteria: string[];
  /** In the order in which they ran. */
  levels: CapacityLevel[];
}

/** One run or capacity search of one cell. */
export interface Attempt {
  cell: number;
  round: number;
  tookMs: number;
  /** With a capacity search, the highest level that held. */
  reading?: RunFigures;
  capacity?: Omit<Capacity, 'levels' | 'criteria'> & { study: string };
  /** Why it did not run. */
  error?: string;
}

/** A cell's valid runs, averaged. */
export interface SweepRow extends Omit<
  RunFigures,
  'run' | 'status' | 'users' | 'passed' | 'throughput' | 'auditProblem' | 'error'
> {
  cell: Cell;
  users: number | null;
  passed: number | null;
  /** With capacity searches: users or arrivals a second. `interval` spans those of the searches, if each has one. */
  capacity?: { held: number; atLeast: boolean; interval?: [low: number, high: number] };
  /** The runs' folders, relative to the study's. */
  runs: string[];
  /** What kept runs out of the figures. */
  problems: string[];
}

/** What changing one setting did, with the others fixed. */
export interface Effect {
  setting: string;
  from: Cell[string];
  to: Cell[string];
  others: Cell;
  /** The ratio of passed visits a second, or of capacity. */
  ratio: number;
  /** The ratio's 95% interval. Null with one run a cell, when the noise is not known. */
  interval: [low: number, high: number] | null;
  p95Ratio: number | null;
}

export interface Sweep {
  matrix: Record<string, Cell[string][]>;
  repeat: number;
  /** How many runs or searches there are in all. */
  planned: number;
  rows: SweepRow[];
  effects: Effect[];
  /** The effects in sentences, and what the sweep cannot show. */
  answers: string[];
  attempts: Attempt[];
  /** A hash of all that must be the same for the sweep to be resumed. */
  fingerprint: string;
}

export type Study = { format: 1; startedAt: string; seed: string; title: string; finished: boolean } & (
  ({ kind: 'capacity' } & Capacity) | ({ kind: 'sweep' } & Sweep)
);
