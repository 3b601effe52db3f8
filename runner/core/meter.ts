// The interface through which every engine and protocol reports what it measures.
import type { CallEnd, CallStart } from './calls.ts';
import type { Gauge, Series } from './events.ts';
import type { Note } from './notes.ts';

export type Labels = Pick<Series, 'name' | 'step' | 'detail'>;

export interface Interval {
  from: number;
  /** Undefined while it lasts. */
  to?: number;
}

/** A time in which a visit waits for the server. */
export interface Wait extends Interval {
  /** When the first of its series began, if it is one of a poll's repeats. */
  since?: number;
  /** The part of it from the sending to the answer's first byte, where the rest is the browser's own work. */
  onWire?: Required<Interval>;
  /** When the answer began to come. */
  respondedAt?: number;
  /** How often it crosses the network and back, if more than once. */
  roundTrips?: number;
}

/** A call that has begun. Its engine calls one of `end`, `cut` and `discard`. */
export interface OpenCall extends Readonly<CallStart> {
  readonly labels: Labels;
  /** How many calls of its name the page has made in a row, by itself. */
  readonly repeats: number;
  /** The answer has begun to come. `onWire` is the time from the sending until then, as the network saw it. */
  respond(at: number, onWire?: Required<Interval>): void;
  /** No step waits for it from then on, since its page has gone or it is a stream. It may still be answered. */
  orphan(at: number): void;
  end(end: CallEnd): void;
  /** Its sender has gone. It is unanswered if it had waited for the whole timeout, and otherwise cancelled. */
  cut(at: number, isReported?: boolean): void;
  /** Drops it unmeasured, because it turned out to be no call to a server. */
  discard(): void;
}

/** Records several metrics with the same labels, in the present second. It must not be kept for later. */
export interface LabelledMeter {
  count(metric: string, amount?: number): void;
  time(metric: string, ms: number): void;
}

/** A `session` is a protocol's own, such as DDP's. A `socket` is any WebSocket or event stream. */
export type ConnectionLevel = 'socket' | 'session';

/** Is told of a visit's lasting connections to the app, to time its reconnects after a disruption. */
export interface ConnectionMeter {
  /** Whether a disruption may be breaking the visit's connections now. */
  readonly isDisrupted: boolean;
  /** `usableAt` is when calls could first be sent on it, if that was earlier. */
  opened(level: ConnectionLevel, at: number, usableAt?: number): void;
  /** `isLost` unless the page, the journey or the visit's end closed it. */
  closed(at: number, isLost: boolean): void;
}

/** How an engine reports on one visit. Times are ms since the epoch. */
export interface Meter {
  readonly outages: ConnectionMeter;
  /** The one way in which every kind of user reports every kind of call. */
  call(start: CallStart): OpenCall;
  count(metric: string, labels?: Labels, amount?: number): void;
  time(metric: string, labels: Labels, ms: number): void;
  /** Records a time in which a page worked, and what the generator's own load may have added to it. */
  timePage(metric: string, labels: Labels, ms: number, work: PageWork[]): void;
  /** Notes a sign that the visit's pages were at work: an event, or a long task. */
  busy(from: number, to?: number): void;
  /** For several metrics with the same labels, which is cheaper than a `count` or `time` for each. */
  row(labels: Labels): LabelledMeter;
  /** Counts one message of a protocol, for the run and for the visit. `labels.detail` is its direction. */
  message(protocol: string, labels: Labels, bytes: number): void;
  gauge(gauge: Gauge, change: number): void;
  /** Adds to the visit's trail, which is kept if the visit fails or is among the slowest. */
  note(note: Note): void;
  /** Reports text that the visit typed or got from the app, so that it can be kept out of the results. */
  value(source: 'keyboard' | 'app', text: string): void;
  /** Makes text from the app fit to be a name: without values, and one of a capped number of its `kind`, which is a plural such as `steps`. */
  name(kind: string, text: string): string;
  /** The innermost step that a message at that time, in that tab, belongs to. */
  stepAt(at: number, page?: object): string | undefined;
  /** Notes that the visit waits for the server outside any call, until the interval is given its end. */
  awaitServer(from: number): Wait;
  /** A browser's waits for the server that have not ended. */
  openWaits(): Interval[];
  /** Notes that the user has set off an input or a navigation. */
  input(at: number): void;
  /** Notes that the journey has loaded a page, connected or subscribed. What was sent before, it has not been delivered. */
  joined(at: number): void;
  /** The latest input or navigation between two times. */
  inputBetween(from: number, to: number): number | undefined;
  /** Notes an address that the visit gives work to. A run must reach its app, and not the build that it is compared with. */
  reach(url: URL | string): void;
}

/** `ms` of a browser's own work, done between two times. */
export interface PageWork extends Required<Interval> {
  ms: number;
  /** Some of it may be waiting that needs no core, as for a timer. */
  mayIdle?: boolean;
}
