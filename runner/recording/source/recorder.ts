// What the recorder needs to know of a socket protocol. A recording replays HTTP and one such protocol.
import type { Note } from '../../core/notes.ts';
import type { AlignedNode } from '../capture/align.ts';
import type { CapturedCall, CapturedVisit, Marker, CapturedStop } from '../capture/types.ts';
import type { Code, Variable } from '../code/code.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import type { ValueEncoder } from '../values/encoder.ts';

export type MessageNote = Extract<Note, { kind: 'message' }>;

/** What one visit did on its connections. */
export interface SocketCapture extends Pick<
  CapturedVisit,
  'changes' | 'socket' | 'reconnected' | 'omissions'
> {
  events: (CapturedCall | CapturedStop | Marker)[];
  /** The times between each connection's last message and the next one's first. */
  gaps: { from: number; to: number }[];
}

/** Writes the protocol's part of one recording. It is given the nodes in the order of the journey. */
export interface CallWriter {
  /** The expression for a call, or for stopping one. `variable` will hold its result. */
  write(node: AlignedNode<CapturedCall | CapturedStop>, variable: Variable): Code;
  /** The journey's options, each as `key: value`. Called last. It may add to `warnings`. */
  options(visits: CapturedVisit[], app: URL, warnings: string[]): Code[];
}

export interface ProtocolRecorder extends ValueEncoder {
  /** The protocol's name. Its client has the same name among a journey's tools, with `connect` and `disconnect`. */
  protocol: string;
  /** As it is written for people. */
  title: string;
  /** Whether a request only sets up or carries the protocol's connection, which a replay's client does by itself. */
  isTransport(url: URL): boolean;
  /** Reads one visit's messages. With `app`, it leaves out connections to other hosts, and says so. */
  capture(messages: MessageNote[], app?: URL): SocketCapture;
  /** Heartbeats, and the size of greetings, differ between a browser and a faithful replay. Undefined if malformed. */
  roleOf(text: string): 'heartbeat' | 'greeting' | 'content' | undefined;
  createWriter(scope: ReplayScope, values: ValueWriter): CallWriter;
}
