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

/** An event that one protocol's recorder captures and writes. */
interface ProtocolEvent extends TimedEvent {
  protocol: string;
}

/** A path's segments and a query's pairs, both URL-decoded. */
export interface Address {
  path: string[];
  query: [string, string][];
}

/** A call on the one connection that a protocol's client makes by itself. */
export interface CapturedCall extends ProtocolEvent {
  kind: 'method' | 'subscription';
  name: string;
  params: Json[];
  result?: Json;
  /** When the result came, which may be before the call was done. */
  resultAt?: number;
  error?: string | number;
  seed?: string;
}

export interface CapturedStop extends ProtocolEvent {
  kind: 'stop';
  subscription: CapturedCall;
}

/** The beginning or the end of a connection. */
export interface CapturedLink extends ProtocolEvent {
  kind: 'connect' | 'disconnect';
  /** How it connected. */
  endpoint?: { transport: string; path: string };
}

/** The opening of a socket or a stream, of which a visit may have several. */
export interface CapturedSocket extends ProtocolEvent, Address {
  kind: 'open';
  /** Its route. */
  name: string;
  host: string;
  /** What the client is given beside the address. */
  options: JsonObject;
  /** The socket that it is a subscription on. It then has no address, and `options.params` are its arguments. */
  within?: CapturedSocket;
  /** The fields of the client's socket that the server has set. */
  result?: Json;
  resultAt?: number;
}

/** A message that the page sent on a socket. It has a `resultAt` if it was answered. */
export interface CapturedSend extends ProtocolEvent {
  kind: 'send';
  socket: CapturedSocket;
  name: string;
  params: Json[];
  result?: Json;
  resultAt?: number;
  /** The whole reply, where the client gives only a part of it as the result. */
  reply?: Json;
  /** What tells its reply from other messages, where no id does. */
  replySelector?: Json;
  /** The code of the refusal that it got. */
  error?: string;
}

/** A message that the server sent unasked. */
export interface CapturedPush extends ProtocolEvent {
  kind: 'receive';
  socket: CapturedSocket;
  name: string;
  /** What the client is given, to tell such a message from others. */
  selector: Json;
  result: Json;
  resultAt: number;
}

export interface CapturedClose extends ProtocolEvent {
  kind: 'close';
  socket: CapturedSocket;
}

export interface CapturedRequest extends TimedEvent, Address {
  /** A `page` also stands for the files that its HTML names. Nothing is read from an `asset`. */
  kind: 'request' | 'page' | 'asset';
  name: string;
  /** What it asks for, where one route serves many operations. */
  operation?: string;
  method: string;
  isDocument: boolean;
  headers: Record<string, string>;
  /** All of its cookies, if a script made one of them for this visitor. Otherwise a replay's own cookies will do. */
  cookies?: Record<string, string>;
  /** A form's field that is given several times has a list. */
  body?: { as: 'json' | 'form' | 'multipart' | 'body'; value: Json };
  /** 0 if the page left before the answer. */
  status: number;
  /** A replay must not follow its redirect, which leads to another site or sets a cookie that is needed. */
  stopsAtRedirect: boolean;
  finalUrl: string;
  /** The route that it was redirected to. */
  landing?: string;
  /** The response's headers, and the cookies that it set. */
  replyHeaders: Record<string, string>;
  replyCookies: Record<string, string>;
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

export interface CapturedLeave extends TimedEvent {
  kind: 'leave';
}

export type SocketEvent = CapturedSocket | CapturedSend | CapturedPush | CapturedClose;
export type RecorderEvent = SocketEvent | CapturedCall | CapturedStop | CapturedLink;
export type CapturedEvent = RecorderEvent | CapturedRequest | CapturedThink | CapturedStep | CapturedLeave;

/** Some text that the app gave a visit. */
export interface AppText {
  at: number;
  text: string;
  source: 'body' | 'headers' | 'message';
}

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
  /** Every push on its sockets. Only those that it needed are among its events. */
  pushes: CapturedPush[];
  /** All that the app gave it, in responses, their headers and messages. */
  received: AppText[];
  /** Its connection was lost, so some of its traffic is a repeat. */
  reconnected: boolean;
  /** What could not be kept, a sentence each. */
  omissions: string[];
  /** What it did that a replay must do and cannot, a clause each. */
  flaws: string[];
}

export function isObject(value: unknown): value is JsonObject {
  return isPlainObject(value);
}

export function parseJson(text: string | undefined): Json | undefined {
  return parseAnyJson(text ?? '') as Json | undefined;
}

function allEvents(events: CapturedEvent[]): CapturedEvent[] {
  return events.flatMap((event) => (event.kind === 'step' ? [event, ...allEvents(event.events)] : event));
}

export function eventsOf({ login, events }: CapturedVisit): CapturedEvent[] {
  return allEvents([...login, ...events]);
}
