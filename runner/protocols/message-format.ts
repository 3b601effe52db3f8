// What the results may keep of a protocol's messages. A protocol needs this only if its tracker passes messages to
// `meter.note`, which shows the last few in a visit's evidence.
import type { Scrub } from '../redaction/scrub.ts';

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
