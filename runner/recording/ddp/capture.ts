// Feeds a visit's DDP messages to the tracker, and keeps its calls and what was published to it.
import type { Note } from '../../core/notes.ts';
import { parseId } from '../../protocols/ddp/ids.ts';
import { MALFORMED, parseMessage, textOf, type DdpMessage } from '../../protocols/ddp/messages.ts';
import { errorCodeOf, type DdpCall, type DdpObserver } from '../../protocols/ddp/observer.ts';
import { DdpTracker } from '../../protocols/ddp/tracker.ts';
import { sockjsEndpoint } from '../../protocols/http/sockjs.ts';
import {
  isObject,
  type CapturedCall,
  type CapturedLink,
  type DocumentChange,
  type Json,
  type JsonObject,
} from '../capture/types.ts';
import {
  emptyCapture,
  messagesOf,
  type CaptureSetting,
  type MessageNote,
  type SocketCapture,
} from '../source/recorder.ts';

const protocol = 'ddp';
const SECOND_FACTOR =
  'signing in takes a two-factor code, which soon expires and is not recorded: make a new one where the file has an empty "code", with a TOTP package, or use accounts without a second factor';

function listOf(value: unknown): Json[] {
  return Array.isArray(value) ? (value as Json[]) : [];
}

/** Whether it is what `login` takes with `accounts-2fa`: a code beside a password, or beside a passwordless token. */
function hasSecondFactor(request: Json | undefined): request is JsonObject {
  return isObject(request) && 'code' in request && ('password' in request || 'token' in request);
}

function endpointOf(url: URL): CapturedLink['endpoint'] {
  const endpoint = sockjsEndpoint(url.href)?.endpoint;
  if (endpoint === undefined) return { transport: 'websocket', path: url.pathname.replace(/websocket$/, '') };
  return {
    transport: endpoint === 'websocket' ? 'sockjs' : 'xhr',
    path: url.pathname.replace(/sockjs(\/[^/]+){3}$/, ''),
  };
}

/** Adds what happens on one connection to a capture. */
class ConnectionCapture implements DdpObserver {
  lastMessageAt = 0;
  private readonly connection = new DdpTracker([this]).open(0);
  private readonly calls = new Map<DdpCall, CapturedCall>();
  /** The latest change to each document, by its collection and id. */
  private readonly documents = new Map<string, DocumentChange>();

  constructor(private readonly into: SocketCapture) {}

  add({ direction, text, at }: MessageNote, message: DdpMessage): void {
    this.lastMessageAt = at;
    this.connection.handle(direction, message, text, text.length, at);
  }

  /** The documents go with their page. */
  close(at: number): void {
    for (const change of this.documents.values())
      this.into.changes.push({ ...change, at, document: undefined });
  }

  callBegan(tracked: DdpCall, message: DdpMessage): void {
    const { kind, name, sentAt } = tracked;
    const params = listOf(message.params);
    if (kind === 'method' && name === 'login' && hasSecondFactor(params[0])) {
      params[0].code = '';
      this.into.flaws.push(SECOND_FACTOR);
    }
    const isResume = kind === 'method' && name === 'login' && isObject(params[0]) && 'resume' in params[0];
    const key = `${isResume ? 'resume' : kind} ${name}`;
    const call: CapturedCall = { kind, protocol, name, key, params, at: sentAt, doneAt: Infinity };
    if (typeof message.randomSeed === 'string') call.seed = message.randomSeed;
    this.calls.set(tracked, call);
    this.into.events.push(call);
  }

  resultReceived(tracked: DdpCall, { result }: DdpMessage): void {
    const call = this.calls.get(tracked);
    if (call) Object.assign(call, { result, resultAt: tracked.resultAt, error: errorCodeOf(tracked) });
  }

  callEnded(tracked: DdpCall): void {
    const call = this.calls.get(tracked);
    if (call && tracked.outcome === 'answered')
      Object.assign(call, { doneAt: tracked.endedAt, error: errorCodeOf(tracked) });
  }

  unsubscribed(tracked: DdpCall, at: number): void {
    const subscription = this.calls.get(tracked);
    if (subscription)
      this.into.events.push({
        kind: 'stop',
        protocol,
        key: `stop ${subscription.name}`,
        at,
        doneAt: at,
        subscription,
      });
  }

  /** One that was stopped before it was ready is done only now, or a replay would await it before stopping it. */
  subscriptionClosed(tracked: DdpCall, at: number): void {
    const call = this.calls.get(tracked);
    if (call?.doneAt === Infinity) call.doneAt = at;
  }

  data(message: DdpMessage, _text: string, _bytes: number, _subscription: unknown, at: number): void {
    const collection = textOf(message.collection);
    const id = textOf(message.id);
    const key = JSON.stringify([collection, id]);
    const fields = isObject(message.fields) ? message.fields : {};
    const document: JsonObject = { _id: parseId(id), ...this.documents.get(key)?.document, ...fields };
    for (const field of listOf(message.cleared)) delete document[textOf(field)];
    const change = { at, collection, id, document: message.msg === 'removed' ? undefined : document };
    this.documents.set(key, change);
    this.into.changes.push(change);
  }
}

export function captureDdp(notes: Note[], { app }: CaptureSetting): SocketCapture {
  const into = emptyCapture();
  /** By URL. A protocol user's messages have none. */
  const connections = new Map<string | undefined, ConnectionCapture>();
  let latest: ConnectionCapture | undefined;
  for (const note of messagesOf(notes, protocol)) {
    const { direction, at } = note;
    const url = URL.parse(note.url ?? '');
    const message = parseMessage(note.text);
    if (message === MALFORMED) continue;
    if (app && url && url.host !== app.host) {
      into.omissions.push(`DDP to ${url.host} is not replayed, since that is not the app's host.`);
      continue;
    }
    if (direction === 'sent' && message.msg === 'connect') {
      into.reconnected ||= Boolean(message.session);
      if (latest) into.gaps.push({ protocol, from: latest.lastMessageAt, to: at });
      latest?.close(at);
      latest = new ConnectionCapture(into);
      connections.set(note.url, latest);
      const endpoint = url ? endpointOf(url) : undefined;
      into.events.push({ kind: 'connect', protocol, key: 'connect', at, doneAt: at, endpoint });
    }
    const connection = connections.get(note.url);
    if (connection && connection !== latest && direction === 'sent')
      into.omissions.push('The browser had several DDP connections at once; a replay has only one.');
    connection?.add(note, message);
  }
  return into;
}
