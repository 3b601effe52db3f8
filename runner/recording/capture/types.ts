// One browser visit, as the recorder sees it. Times are ms since the epoch.
import type { Draw } from '../../core/notes.ts';
import type { Pause } from '../../core/plan.ts';

/** As it travelled: a date is still `{ $date }`. */
export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

interface Timed {
  /** What makes it the same thing in another visit. */
  key: string;
  at: number;
  /** Infinity if it never ended. */
  doneAt: number;
}

export interface Call extends Timed {
  kind: 'method' | 'subscription';
  name: string;
  params: Json[];
  result?: Json;
  /** A result can be used before its call is done. */
  resultAt?: number;
  error?: string | number;
  seed?: string;
}

export interface Stop extends Timed {
  kind: 'stop';
  subscription: Call;
}

export interface Request extends Timed {
  /** A `page` also stands for the files that its HTML names. Nothing is read from an `asset`. */
  kind: 'request' | 'page' | 'asset';
  name: string;
  method: string;
  isDocument: boolean;
  /** Both decoded. */
  path: string[];
  query: [string, string][];
  headers: Record<string, string>;
  body?: { as: 'json' | 'form' | 'body'; value: Json };
  status: number;
  /** It redirected to another site. */
  leavesApp: boolean;
  finalUrl: string;
  text?: string;
}

export interface Think extends Timed {
  kind: 'think';
  /** What the journey asked for. Typing and watching have only their length. */
  pause?: Pause;
  ms: number;
}

export interface Step extends Timed {
  kind: 'step';
  name: string;
  events: Event[];
}

export interface Mark extends Timed {
  kind: 'connect' | 'disconnect' | 'leave';
}

export type Event = Call | Stop | Request | Think | Step | Mark;

/** A published document from `at` on; `document` is undefined once it has been removed. */
export interface Change {
  at: number;
  collection: string;
  id: string;
  document: JsonObject | undefined;
}

export interface Capture {
  id: number;
  user: number;
  row: Record<string, string>;
  beganAt: number;
  /** What the journey's `login` option did, and then its body. */
  login: Event[];
  events: Event[];
  /** The key is the draw's place in the journey, and how often that had been passed. */
  draws: Map<string, Draw>;
  changes: Change[];
  /** What was typed into password fields. */
  passwords: string[];
  /** Undefined if it spoke no DDP. */
  socket: { transport: 'websocket' | 'sockjs' | 'xhr'; path: string } | undefined;
  /** Its connection was lost, so some of its traffic is a repeat. */
  reconnected: boolean;
  /** What could not be kept, a sentence each. */
  omissions: string[];
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseJson(text: string | undefined): Json | undefined {
  try {
    return JSON.parse(text ?? '') as Json;
  } catch {
    return undefined;
  }
}

export function allEvents(events: Event[]): Event[] {
  return events.flatMap((event) => (event.kind === 'step' ? [event, ...allEvents(event.events)] : event));
}
