// What a protocol declares. The registry derives its metrics from this, and so every output shows it.
import type { CallEnd, CallStart } from '../../core/calls.ts';
import type { Metric, MetricReader } from '../../core/metric.ts';
import type { CallSummary, Tables } from '../../core/summary.ts';
import type { Scrub } from '../../redaction/scrub.ts';
import type { ProtocolReport } from './report.ts';
import type { RequestReader, TrackerFactory } from './tracker.ts';

/** What a failed call does to its run. */
export type FailureEffect = 'fails' | 'warns';

/** One kind of call, such as an HTTP request. */
export interface CallKind {
  /** The `kind` that is given to `meter.call`, and the name of its time metric: `PROTOCOL.NOUN`. */
  name: string;
  /** What a step's `calls` and a visit's waterfall call it, such as `event`. No two kinds share one. */
  noun: string;
  /** Its key in the protocol's part of the summary, such as `events`. */
  plural: string;
  /** The word that begins a sentence about one, such as `Event`. */
  title: string;
  /** Marks its rows in the terminal's table, in place of `noun`. */
  abbreviation?: string;
  /** When its time stops, for the reference: "until …". */
  timedUntil: string;
  /**
   * Every call ends with a status, and is counted under it at its end. Such calls also fetch a page's files, so there
   * are many names: they are not charted or compared one by one.
   */
  hasStatus?: true;
  /** Time metrics of the same calls that stop sooner, at a part of the answer. */
  partialTimes?: string[];
  /** What its failure on one of the app's own hosts does. By default it fails the run. */
  effectOf?(
    call: Pick<CallStart, 'name' | 'writes'>,
    end: Pick<CallEnd, 'code' | 'followsWrite'>,
  ): FailureEffect | undefined;
  /** Finds its calls in a summary. Needed only if the protocol's `summarize` does not keep them at `PROTOCOL.PLURAL`. */
  callsIn?(tables: Tables): Record<string, CallSummary>;
}

/** How the diagnosis finds messages that a server sends to many users for each write. */
export interface Updates {
  /** Counts the messages that carry data, with the name of what they are about. */
  metric: string;
  /** Counts their bytes, with the same names. */
  bytesMetric: string;
  /** Counts those that a user gets on joining, which are no updates: by the call that asked, with `metric`'s name as the detail. */
  initialMetric: string;
  /** The kind of call that asks for them. */
  source: CallKind;
  /** Such a call that the framework makes for itself, and so asks for nothing of the app's. */
  housekeeping?: string;
  /** What `metric`'s names are of, such as `collection`. */
  noun: string;
  /** The kind of call that causes updates. */
  cause: CallKind;
  /** What to try if they grow with the number of users. */
  advice: string;
}

/** The metrics of a protocol whose server takes a session's calls in turn. Each has the name of the earlier call. */
export interface CallQueue {
  /** How long a later call, which the detail names, waited for it. */
  held: string;
  /** How long that later call then took. */
  afterHeld: string;
  /** Counts the times that a later call was answered first. */
  overtaken: string;
  /** The framework's own calls, which have to hold the queue. */
  builtIn: string[];
}

/** What a visit's evidence may keep of a protocol's messages. */
export interface MessageFormat {
  /** Heartbeats are not kept, or they would push out all else that a waiting visit has said. */
  isHeartbeat(text: string): boolean;
  /** A short JSON text that stands for a message too long to hold. */
  outline(text: string): string;
  /** The message with a type and a size in the place of each of the app's values. */
  shapeOf(text: string, scrubKey: Scrub): string;
  /** The app's values in a parsed message, without the protocol's own fields. Undefined if it is not of this protocol. */
  payloadOf(message: object): unknown[] | undefined;
}

/** What a summary needs that no counter or histogram holds. */
export interface SummaryContext {
  peakSessions: number;
}

/** Everything here is pure, since the dashboard's page is bundled with it. */
export interface Protocol {
  /** The first word of its metrics, and its key in the summary. */
  name: string;
  /** As it is written for people. */
  title: string;
  calls: CallKind[];
  /** Measures a WebSocket or a polling session that speaks it. */
  createTracker?: TrackerFactory;
  /** Measures its calls that travel in HTTP requests. */
  readRequest?: RequestReader;
  /** Its `createTracker` takes every connection, so it is asked last. */
  acceptsAny?: true;
  /** With this, the last few messages that its tracker passes to `meter.note` show in a visit's evidence. */
  messageFormat?: MessageFormat;
  /** Its tracker reports each message with `meter.message`, which gives it `NAME.messages` and `NAME.bytes`. */
  hasMessages?: true;
  /** Its other metrics that thresholds, exports or the gate should know. */
  metrics?: Metric[];
  /**
   * The sorts of name, as given to `meter.name`, that the app's code spells out, so that they hold nothing of a visit's.
   * A kind of call's sort is its `plural`. All other names have the visit's values taken out.
   */
  fixedNames?: string[];
  /** The time metric of opening a session, if its tracker moves the `sessions` gauge. */
  connectMetric?: string;
  updates?: Updates;
  queue?: CallQueue;
  /** Its part of the summary. By default that is a table for each kind of call, and its traffic. */
  summarize?(metrics: MetricReader, context: SummaryContext): Partial<Tables>;
  /** What the dashboard and the terminal show of that part. By default, those tables. */
  report?(tables: Tables, isRange: boolean): ProtocolReport | undefined;
  /** Sentences on what went wrong without failing the run. */
  warnings?(metrics: MetricReader): string[];
  /** Sentences on why the run did not check what it was asked to. With one, it has no verdict. */
  shortfalls?(metrics: MetricReader): string[];
}
