// What the recorder needs to know of a protocol. A recording replays HTTP, and any number of these.
import type { Note } from '../../core/notes.ts';
import type { Plan } from '../../core/plan.ts';
import type { AlignedNode } from '../capture/align.ts';
import type { CapturedRequest, CapturedVisit, RecorderEvent } from '../capture/types.ts';
import type { Code, Variable } from '../code/code.ts';
import type { ValueWriter } from '../values/value-writer.ts';
import type { ReplayScope } from '../values/scope.ts';
import type { ValueEncoder } from '../values/encoder.ts';

export type MessageNote = Extract<Note, { kind: 'message' }>;

export interface CaptureSetting {
  /** With it, connections to other hosts may be left out. */
  app?: URL;
  /** The config's `websocket`. */
  rules?: Plan['websocket'];
}

/** What one visit did on its connections. */
export interface SocketCapture extends Pick<
  CapturedVisit,
  'changes' | 'reconnected' | 'omissions' | 'flaws'
> {
  /** With every push. Those that the page did not need are taken out later. */
  events: RecorderEvent[];
  /** For a client with one connection: the times between each connection's last message and the next one's first. */
  gaps: { protocol: string; from: number; to: number }[];
}

/** Writes the protocol's part of one recording. It is given the nodes in the order of the journey. */
export interface CallWriter {
  /** The expression for one of the protocol's events. `variable` will hold its result. */
  write(node: AlignedNode<RecorderEvent>, variable: Variable): Code;
  /** The journey's options, each as `key: value`. Called last. It may add to `warnings`. */
  options?(visits: CapturedVisit[], app: URL, warnings: string[]): Code[];
}

export interface ProtocolRecorder {
  /** The protocol's name, as in its messages' notes. Its client, if it has one, has the same name among a journey's tools. */
  protocol: string;
  /** The function that defines the journey, if the protocol's users know another than `protocolJourney`. */
  defineJourney?: string;
  encoder?: ValueEncoder;
  /** Whether a request only sets up or carries the protocol's connection, which a replay's client does by itself. */
  isTransport?(url: URL): boolean;
  /** The name of the protocol's operation that an HTTP request carries, if it carries one. */
  operationIn?(request: CapturedRequest): string | undefined;
  /** Picks the protocol's part from one visit's notes. */
  capture(notes: Note[], setting: CaptureSetting): SocketCapture;
  /** Heartbeats, and the size of greetings, differ between a browser and a faithful replay. Undefined if malformed. */
  roleOf(text: string): 'heartbeat' | 'greeting' | 'content' | undefined;
  createWriter(scope: ReplayScope, values: ValueWriter): CallWriter;
}

export function emptyCapture(): SocketCapture {
  return { events: [], gaps: [], changes: [], reconnected: false, omissions: [], flaws: [] };
}

export function messagesOf(notes: Note[], protocol: string): MessageNote[] {
  return notes.filter((note): note is MessageNote => note.kind === 'message' && note.protocol === protocol);
}
