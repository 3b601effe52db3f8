// A call is one thing that a user asks of a server. docs/reference/verdict.md says which ones fail a run.

/** A call is `cancelled` if its sender stopped waiting before the time was up, so that nobody knows how it ended. */
export type CallOutcome = 'ok' | 'error' | 'unanswered' | 'cancelled';

export interface CallStart {
  /** The name of a kind that a protocol declares. */
  kind: string;
  /** As the app spells it. It is made fit to store when it is metered. */
  name: string;
  /** Ms since the epoch. */
  from: number;
  /** Whether it may change what the app stores. */
  writes: boolean;
  /** Whether it goes to one of the app's own hosts. */
  isOwn: boolean;
  /** Whether a step can be waiting for it. Pictures, for one, load beside what the user does. */
  isAwaited: boolean;
  /** The browser's tab that sent it. */
  page?: object;
}

export interface CallEnd {
  to: number;
  outcome: CallOutcome;
  /** A response's status, or an error's code. */
  code?: string;
  /** A protocol journey is told of the failure, and so either catches it or fails. */
  isReported?: boolean;
  /** A write was redirected to this read, so the status is that write's too. */
  followsWrite?: boolean;
  /** The browser's cache answered it. */
  isCached?: boolean;
  /** It is a poll or a handshake, which only carries a connection. */
  isTransport?: boolean;
  /** False if no time belongs to it, as for a poll or an error that follows a subscription's `ready`. */
  isTimed?: boolean;
}

/** The failures that are expected: codes by the call's name. In both, `*` stands for anything. */
export type Allow = Record<string, string[]>;

/** The code of a write that the page's own code gave up. */
export const ABORTED = 'aborted';
/** The code of a message that a page sent when its connection had gone. */
export const UNSENT = 'unsent';
