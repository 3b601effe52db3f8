// What the recorder needs to know of a socket protocol. A recording replays HTTP and one such protocol.
import type { Note } from '../core/notes.ts';
import type { AlignedNode } from './align.ts';
import type { CapturedCall, CapturedVisit, JsonObject, Marker, CapturedStop } from './capture/types.ts';
import type { Code, Variable } from './source/code.ts';
import type { ValueWriter } from './values/value-writer.ts';
import type { ReplayScope } from './values/scope.ts';
import type { Slot } from './values/origins.ts';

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

export interface ProtocolRecorder {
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
  /** The expression for an object that the protocol's client encodes, such as a date. Undefined for any other. */
  writeEncoded(slot: Slot<JsonObject>, scope: ReplayScope, values: ValueWriter): Code | undefined;
  /** The expression for a new random id of letters and digits. */
  writeFreshId(length: number): Code;
  /** Whether the text has only the characters of the ids that `writeFreshId` gives, and could be no plainer kind of id. */
  looksLikeOwnId(text: string): boolean;
  /** The expression for the published documents of that name. */
  writeCollection(name: string): Code;
}
