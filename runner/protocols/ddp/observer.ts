// What the DDP tracker reports: calls, and the events of a session.
import type { OpenCall } from '../../core/meter.ts';
import type { Direction } from '../common/tracker.ts';
import type { DdpMessage } from './messages.ts';
import type { QueuedCall, QueueObserver } from './queue.ts';

/** Meteor's own subscription, for hot code push. Meteor 1.9 now and then never answers it, and no user waits for it. */
export const HOUSEKEEPING = 'meteor_autoupdate_clientVersions';

/** A client's first session, a new one in the place of a lost one, or the lost one itself, which Meteor 3.5 can resume. */
export type SessionStart = 'first' | 'replaced' | 'resumed';

export interface DdpCall extends QueuedCall {
  id: string;
  /** For a call that had to wait for a reconnect: when it was made. */
  sentAt: number;
  /** The size of a method's own message, counted once, and of its `result`. */
  bytes?: number;
  resultAt?: number;
  updatedAt?: number;
  endedAt?: number;
  /** `stopped` is a subscription that was ended, without an error, before it was ready. */
  outcome?: 'answered' | 'unanswered' | 'stopped';
  /** The `error` of its answer, as the server sent it. Never null. */
  error?: unknown;
  /** The protocol journey that made it has stopped waiting, since its timeout ran out. */
  isGivenUp?: boolean;
  /** A method that was open at a loss, and that its client has yet to send again. */
  awaitsResend?: boolean;
  /** Set by `DdpMeter`, from the call's beginning to its end. */
  metered?: OpenCall;
}

/** Hears what the tracker makes of the messages. A `text` is its `message` as it travelled. */
export interface DdpObserver extends QueueObserver {
  message?(direction: Direction, bytes: number, at: number): void;
  /** The server sent something that is not a JSON object. */
  malformed?(): void;
  /** A document was added, changed or removed. `subscription` is a best guess: data messages name none. */
  data?(message: DdpMessage, text: string, bytes: number, subscription: string | undefined, at: number): void;
  /** When a page made a call that it could send only after an outage, if that can be told. */
  madeAt?(lostAt: number, reconnectedAt: number): number | undefined;
  callBegan?(call: DdpCall, message: DdpMessage): void;
  /** A method got its first `result`. It ends once it has its `updated` too. */
  resultReceived?(call: DdpCall, message: DdpMessage, text: string): void;
  /** A subscription that fails after its `ready` ends a second time, as a copy whose outcome is `stopped`. */
  callEnded?(call: DdpCall): void;
  /** The client sent `unsub`. */
  unsubscribed?(call: DdpCall, at: number): void;
  /** The server sent `nosub`. If that ends the call, `callEnded` comes first. */
  subscriptionClosed?(call: DdpCall, at: number): void;
  /** `askedAt` is when the client sent `connect`, from which on it sends its calls. */
  sessionOpened?(connectMs: number, start: SessionStart, at: number, askedAt: number): void;
  /** `isLost` unless the page or the visit ended, or the client sent `disconnect`. */
  sessionClosed?(isLost: boolean, at: number): void;
}

/** The code in a call's `error`, such as `404` or `'not-found'`. */
export function errorCodeOf({ error }: DdpCall): string | number | undefined {
  if (error === undefined) return undefined;
  const code = (error as DdpMessage).error;
  return typeof code === 'number' || (typeof code === 'string' && code !== '') ? code : 'unknown';
}
