// The lines of events.jsonl. Internal, but stored: every later version must still read them.
import type { Plan } from './plan.ts';
import type { AuditFault } from './audit.ts';
import type { Disruption } from './disruptions.ts';
import type { Action } from './control.ts';
import type { VisitRecord } from './evidence.ts';
import type { ProbeEvent } from './probes.ts';
import type { Comparison, Look } from './comparison.ts';
import type { MachineEvent } from './machines.ts';

export const FORMAT = 1;

/** run.json. Its plan holds no secret. */
export interface RunRecord {
  format: number;
  startedAt: string;
  seed: string;
  /** The load in words, and when it stops starting visits. */
  load: string;
  plannedMs: number | null;
  plan: Plan;
  versions: Record<string, string>;
  gitCommit: string | null;
  machine?: { cpu: string; cores: number; platform: string };
  /** By scenario: the SHA-256 of its file, whichever line ends that has. */
  journeys?: Record<string, string>;
}

/** What a number is about. */
export interface Series {
  metric: string;
  name?: string;
  scenario?: string;
  step?: string;
  /** A subdivision, such as an error's code or a response's status. */
  detail?: string;
  warmup?: true;
}

/** `buckets` alternates values, rounded to three significant digits, with their counts. */
export interface HistogramData {
  min: number;
  max: number;
  sum: number;
  buckets: number[];
}

/** Things that are open or not. Their changes travel with a time, so that the peak over all workers is exact. */
export type Gauge = 'users' | 'sessions';
export type GaugeChange = [msIntoSecond: number, change: number];

export interface Failure {
  /** The first of the visits that failed so. */
  visit: number;
  count: number;
  scenario: string;
  step: string | null;
  message: string;
  location: string | null;
  warmup?: true;
}

/** What one source recorded in one second. A second may come in several batches. */
export interface Batch {
  type: 'batch';
  /** A worker's number from 1; 0 is the coordinator. */
  source: number;
  second: number;
  counts: [Series, number][];
  timings: [Series, HistogramData][];
  gauges: Partial<Record<Gauge, GaugeChange[]>>;
  failures: Failure[];
}

export interface ResourceUsage {
  /** CPU time used in the `overMs` before the sample. */
  cpuMs: number;
  overMs: number;
  memory: number;
}

export interface MachineSample extends ResourceUsage {
  /** The cores that the generator may use, and the share of them that anything at all kept busy. */
  cores: number;
  busy: number;
  /** The share of those cores that a hypervisor gave to others. `busy` includes it. Absent if there was none. */
  steal?: number;
  /** The share of its cgroup's periods in which the generator was throttled. Absent if it never was. */
  throttled?: number;
  freeMemory: number;
  /** One of several machines judges that itself. */
  saturated?: boolean;
}

/** A visit has a word in a route that may be a code of its own. An id that is known by its shape comes without `word`. */
export interface Sighting {
  word?: string;
  length: number;
  /** The path before the word. */
  place: string;
  isFile?: boolean;
  visit: number;
}

/** With `old`, an event is about the build that the app is compared with. `machine` is where it comes from, if there are several. */
export type RunEvent = { old?: true; machine?: number } & (
  | MachineEvent
  | { type: 'run'; run: RunRecord }
  | Batch
  | ProbeEvent
  /** It goes from a worker to the coordinator, and is never stored. */
  | ({ type: 'sighting' } & Sighting)
  | { type: 'visit'; second: number; visit: VisitRecord }
  /** Who made the visits that began, so that any of them can be replayed; and the ids and one-time rows used so far. */
  | {
      type: 'tickets';
      spent?: Plan['skip'];
      tickets: [
        id: number,
        user: number,
        scenario: number,
        rowIndex: number | null,
        group?: number,
        seat?: number,
      ][];
    }
  /** A burst's `untilMs` is the end of its load, if it has one. */
  | { type: 'control'; second: number; atMs: number; action: Action; untilMs?: number }
  | { type: 'disruption'; second: number; index: number; disruption: Disruption }
  /** A disruption's command has ended, and the app answers. `downUntilMs` is when it began to, if it had stopped. */
  | { type: 'disruption-over'; second: number; index: number; downUntilMs: number | null }
  /** The first of an audit's faults. Its counts are in batches. */
  | { type: 'audit'; faults: AuditFault[] }
  | ({ type: 'look' } & Look)
  | { type: 'comparison'; comparison: Comparison }
  /** A threshold ended the run early. */
  | { type: 'aborted'; second: number; message: string }
  | ({ type: 'generator'; second: number } & MachineSample)
  /** A worker or a browser died. With `source`, all that it held open is gone. */
  | { type: 'lost'; second: number; message: string; source?: number }
  /** Fails the run: an error in the user's code that no visit in progress can be charged with. */
  | { type: 'stray'; failure: Failure }
  /** The run did not do what was asked, so it cannot pass. */
  | { type: 'shortfall'; message: string }
  /** Fails the run too. */
  | { type: 'hook-failed' | 'app-down'; message: string }
  /** An absence tells of people who were to come and did not. */
  | { type: 'warning'; message: string; isAbsence?: true }
  /** `line` is its own number in the log, by which a reader knows that none is missing. */
  | { type: 'end'; elapsedMs: number; interruptedBy: string | null; awaitsComparison?: true; line?: number }
);
