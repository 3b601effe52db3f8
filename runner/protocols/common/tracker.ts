// What a protocol implements to be measured on a connection: frames in, calls out.
// A tracker does no I/O and reads no clock. Times are ms since the epoch.
import type { CallEnd, CallStart } from '../../core/calls.ts';
import type { Meter } from '../../core/meter.ts';
import type { Plan } from '../../core/plan.ts';

export type Direction = 'sent' | 'received';

/** A WebSocket message, or the body of a transport's poll. The app under test made it, so it may hold anything. */
export type Frame = string | Uint8Array;

/** What all connections of one worker share. */
export interface TrackerContext {
  plan: Pick<Plan, 'url' | 'websocket' | 'waitTimeoutMs'>;
  /** What trackers have learnt of the app from earlier connections, under keys that begin with their protocol's name. */
  learnt: Map<string, unknown>;
}

/** A WebSocket, or a session of a polling transport such as SockJS. */
export interface ConnectionInfo extends TrackerContext {
  url: string;
  openedAt: number;
  /** Whether it goes to one of the app's own hosts. Pass it on to `meter.call`. */
  isOwn: boolean;
  /** The browser's tab. Pass it on to `meter.call`, which finds a call's step by it. */
  page: object | undefined;
  /** The first frame that the client sent. Undefined if the server kept talking, or closed, before there was one. */
  firstSent: Frame | undefined;
  /** The trackers of the tab's earlier connections, for a protocol whose calls outlive a reconnect. */
  earlier: readonly Tracker[];
}

/** Follows one connection, and reports through `meter.call` and `meter.message`. */
export interface Tracker {
  /** Is given every frame in order, from the connection's first. It must not throw. */
  frame(direction: Direction, data: Frame, at: number): void;
  /** Is told the time a few times a second, for a protocol whose calls end in silence. */
  tick?(at: number): void;
  /** The calls that have no answer yet. A visit whose journey is over waits for them. */
  openCalls(): Iterable<Pick<CallStart, 'name' | 'from'>>;
  /**
   * The connection has ended, so open calls must be `cut`. `isLost` means that its page is still there: calls that
   * the client will repeat may then stay open, and `close` is called once more, without `isLost`, as the visit ends.
   */
  close(at: number, isLost: boolean): void;
  /** The page has tried to send on the connection after its end. The browser drops such a message. */
  unsent?(at: number): void;
  /** True if `busload record` can replay the connection's text frames. */
  readonly isReplayable?: boolean;
}

/** Returns a tracker if the connection speaks this protocol. Otherwise the next protocol is asked. */
export type TrackerFactory = (connection: ConnectionInfo, meter: Meter) => Tracker | undefined;

/** An HTTP request, as it is sent. */
export interface RequestInfo extends Pick<CallStart, 'from' | 'isOwn' | 'page'> {
  method: string;
  url: URL;
  /** Undefined if it has none that is text. */
  body: string | undefined;
}

/** How the request ended. `isReported` if a protocol journey is told of a failure that only the body shows. */
export interface RequestEnding extends Pick<CallEnd, 'to' | 'outcome' | 'code' | 'isReported'> {
  status?: number;
  /** Undefined if none came, or it could not be read. */
  body?: string;
}

/** The calls that one HTTP request carries. The request remains a call of its own. */
export interface CarriedCalls {
  /** None of them changes what the app stores, whatever the request's method. */
  onlyReads: boolean;
  /** Reports their start, and returns what ends them. It is not called for a request that reached no server. */
  begin(meter: Meter): (ending: RequestEnding) => void;
}

/** Returns the calls if the request is of this protocol. It must not throw. */
export type RequestReader = (request: RequestInfo) => CarriedCalls | undefined;

export function bytesOf(data: Frame): number {
  return typeof data === 'string' ? Buffer.byteLength(data) : data.byteLength;
}
