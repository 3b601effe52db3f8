import type { Gauge, Series } from '../model/events.ts';
import type { Note } from '../model/notes.ts';

export type Labels = Pick<Series, 'name' | 'step' | 'detail'>;

export interface Interval {
  from: number;
  /** Undefined while it lasts. */
  to?: number;
}

/** Several metrics with the same labels, in the present second. It must not be kept for later. */
export interface Row {
  count(metric: string, amount?: number): void;
  time(metric: string, ms: number): void;
}

/** How an engine reports on one visit. Times are ms since the epoch. */
export interface Meter {
  count(metric: string, labels?: Labels, amount?: number): void;
  time(metric: string, labels: Labels, ms: number): void;
  /** Cheaper than a `count` or `time` for each. */
  row(labels: Labels): Row;
  /** Counts one DDP message, for the run and for the visit. */
  countDdp(labels: Labels, bytes: number): void;
  gauge(gauge: Gauge, change: number): void;
  /** Tells the visit's trail, which is kept if the visit fails or is among the slowest. */
  note(note: Note): void;
  /** Makes text from the app fit to be a name: without secrets, and one of a capped number of its `kind`. */
  name(kind: string, text: string): string;
  /** The innermost step that was running at a time. */
  stepAt(at: number): string | undefined;
  /** Notes that the visit waits for the server, until the interval is given its end. */
  awaitServer(from: number): Interval;
  /** Those of a browser's waits for the server that have not ended. */
  openWaits(): Interval[];
  /** Notes a server that the visit gives work to. In a run against another build, that must not be the other one. */
  reach(url: URL | string): void;
}
