// One browser visit, as the recorder sees it. Times are ms since the epoch.
import type { Draw } from '../../core/notes.ts';
import type { Pause } from '../../core/plan.ts';
import { isObject as isPlainObject, parseJson as parseAnyJson } from '../../redaction/shapes.ts';

/** JSON as it was sent, not decoded further: a date is still `{ $date }`. */
export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** The driver's clock and the network's agree to about this. */
export const SKEW_MS = 1;

interface TimedEvent {
  /** Equal for the same event in another visit. */
  key: string;
  at: number;
  /** Infinity if it never ended. */
  doneAt: number;
}

export interface CapturedCall extends TimedEvent {
  kind: 'method' | 'subscription';
  name: string;
  params: Json[];
  result?: Json;
  /** When the result came, which may be before the call was done. */
  resultAt?: number;
  error?: string | number;
  seed?: string;
}

export interface CapturedStop extends TimedEvent {
  kind: 'stop';
  subscription: CapturedCall;
}

export interface CapturedRequest extends TimedEvent {
  /** A `page` also stands for the files that its HTML names. Nothing is read from an `asset`. */
  kind: 'request' | 'page' | 'asset';
  name: string;
  method: string;
  isDocument: boolean;
  /** The path's segments and the query's pairs, both URL-decoded. */
  path: string[];
  query: [string, string][];
  headers: Record<string, string>;
  body?: { as: 'json' | 'form' | 'body'; value: Json };
  status: number;
  /** It redirected to another site. */
  leavesApp: boolean;
  finalUrl: string;
  /** The response's body. */
  text?: string;
}

export interface CapturedThink extends TimedEvent {
  kind: 'think';
  /** What the journey asked for. Typing and watching have only their length. */
  pause?: Pause;
  ms: number;
}

export interface CapturedStep extends TimedEvent {
  kind: 'step';
  name: string;
  events: CapturedEvent[];
}

export interface Marker extends TimedEvent {
  kind: 'connect' | 'disconnect' | 'leave';
}

export type CapturedEvent =
  CapturedCall | CapturedStop | CapturedRequest | CapturedThink | CapturedStep | Marker;

/** A published document from `at` on; `document` is undefined once it has been removed. */
export interface DocumentChange {
  at: number;
  collection: string;
  id: string;
  document: JsonObject | undefined;
}

export interface CapturedVisit {
  id: number;
  user: number;
  row: Record<string, string>;
  beganAt: number;
  /** What the journey's `login` option did. */
  login: CapturedEvent[];
  /** What the journey's body did. */
  events: CapturedEvent[];
  /** By the draw's line in the journey, and how many times the visit had come to that line. */
  draws: Map<string, Draw>;
  /** What the server published to it, in order. */
  changes: DocumentChange[];
  /** What was typed into password fields. */
  passwords: string[];
  /** The name of the socket protocol that it spoke. */
  protocol: string;
  /** How it connected. Undefined if it made only HTTP requests. */
  socket: { transport: 'websocket' | 'sockjs' | 'xhr'; path: string } | undefined;
  /** Its connection was lost, so some of its traffic is a repeat. */
  reconnected: boolean;
  /** What could not be kept, a sentence each. */
  omissions: string[];
}

export function isObject(value: unknown): value is JsonObject {
  return isPlainObject(value);
}

export function parseJson(text: string | undefined): Json | undefined {
  return parseAnyJson(text ?? '') as Json | undefined;
}

export function allEvents(events: CapturedEvent[]): CapturedEvent[] {
  return events.flatMap((event) => (event.kind === 'step' ? [event, ...allEvents(event.events)] : event));
}
