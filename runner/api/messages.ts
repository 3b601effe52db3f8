// What the clients of sockets and streams have in common.
import type { Duration } from '../core/duration.ts';
import type { Unchecked } from './unchecked.ts';

/**
 * Says which message is meant: a partial object, whose fields are patterns in their turn; a regular expression for its
 * text; a test; or a value that it must equal.
 */
export type Pattern = object | RegExp | ((message: Unchecked) => unknown) | string | number | boolean | null;

export interface WaitOptions {
  /** Replaces the run's `--timeout`. */
  timeout?: Duration;
}

/** The server answered a call with a refusal, such as `{ error: 'full' }` or GraphQL's `errors`. */
export class RefusalError extends Error {
  override name = 'RefusalError';

  constructor(
    message: string,
    /** The code under which the results count it. */
    readonly code: string,
    /** The whole answer. */
    readonly reply: Unchecked,
  ) {
    super(message);
  }
}
