// A visit's DDP messages → its calls, and what was published to it.
import { sockjsEndpoint } from '../../protocols/http/sockjs.ts';
import { parseId } from '../../protocols/ddp/ids.ts';
import type { Note } from '../../core/notes.ts';
import { isObject, parseJson } from './types.ts';
import type { Call, Capture, Change, Json, JsonObject, Mark, Stop } from './types.ts';

type Message = Extract<Note, { kind: 'message' }>;

export interface Conversation extends Pick<Capture, 'changes' | 'socket' | 'reconnected' | 'omissions'> {
  events: (Call | Stop | Mark)[];
  /** Between each connection's last message and the next one's first. */
  gaps: { from: number; to: number }[];
}

function text(value: Json | undefined): string {
  return typeof value === 'string' ? value : '';
}

function list(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

function errorCode({ error }: JsonObject): string | number | undefined {
  if (error === undefined || error === null) return undefined;
  const code = isObject(error) ? error.error : undefined;
  return typeof code === 'string' || typeof code === 'number' ? code : 'unknown';
}

function socketOf(url: URL): NonNullable<Capture['socket']> {
  const endpoint = sockjsEndpoint(url.href)?.endpoint;
  return {
    transport: endpoint === undefined ? 'websocket' : endpoint === 'websocket' ? 'sockjs' : 'xhr',
    path: url.pathname.replace(endpoint ? /sockjs(\/[^/]+){3}$/ : /websocket$/, ''),
  };
}

/** One connection. Ids mean nothing outside it. */
class Line {
  lastAt = 0;
  private readonly methods = new Map<Json | undefined, { call: Call; updatedAt?: number }>();
  private readonly subscriptions = new Map<Json | undefined, Call>();
  private readonly documents = new Map<string, Change>();

  constructor(private readonly into: Conversation) {}

  sent(message: JsonObject, at: number): void {
    const { events } = this.into;
    const common = { at, doneAt: Infinity, params: list(message.params) };
    if (message.msg === 'method') {
      const [name, [first]] = [text(message.method), common.params];
      const resumes = name === 'login' && isObject(first) && 'resume' in first;
      const call: Call = { ...common, kind: 'method', name, key: `${resumes ? 'resume' : 'method'} ${name}` };
      if (typeof message.randomSeed === 'string') call.seed = message.randomSeed;
      this.methods.set(message.id, { call });
      events.push(call);
    } else if (message.msg === 'sub' && !this.subscriptions.has(message.id)) {
      const name = text(message.name);
      const call: Call = { ...common, kind: 'subscription', name, key: `subscription ${name}` };
      this.subscriptions.set(message.id, call);
      events.push(call);
    } else if (message.msg === 'unsub') {
      const subscription = this.subscriptions.get(message.id);
      if (subscription)
        events.push({ kind: 'stop', key: `stop ${subscription.name}`, at, doneAt: at, subscription });
    }
  }

  received(message: JsonObject, at: number): void {
    switch (message.msg) {
      case 'result':
      case 'updated':
        for (const id of message.msg === 'result' ? [message.id] : list(message.methods)) {
          const method = this.methods.get(id);
          if (!method) continue;
          const { call } = method;
          if (message.msg === 'updated') method.updatedAt = at;
          else Object.assign(call, { result: message.result, resultAt: at, error: errorCode(message) });
          if (call.resultAt !== undefined && method.updatedAt !== undefined) call.doneAt = at;
        }
        return;
      case 'ready':
      case 'nosub':
        for (const id of message.msg === 'nosub' ? [message.id] : list(message.subs)) {
          const call = this.subscriptions.get(id);
          // `ready` comes again at every sign-in.
          if (call?.doneAt === Infinity) Object.assign(call, { doneAt: at, error: errorCode(message) });
        }
        return;
      case 'added':
      case 'changed':
      case 'removed':
        return this.publish(message, at);
      default:
    }
  }

  /** The documents go with their page. */
  close(at: number): void {
    for (const change of this.documents.values())
      this.into.changes.push({ ...change, at, document: undefined });
  }

  private publish(message: JsonObject, at: number): void {
    const [collection, id] = [text(message.collection), text(message.id)];
    const key = JSON.stringify([collection, id]);
    const fields = isObject(message.fields) ? message.fields : {};
    const document: JsonObject = { _id: parseId(id), ...this.documents.get(key)?.document, ...fields };
    for (const field of list(message.cleared)) delete document[text(field)];
    const change = { at, collection, id, document: message.msg === 'removed' ? undefined : document };
    this.documents.set(key, change);
    this.into.changes.push(change);
  }
}

export function readMessages(messages: Message[], app: URL): Conversation {
  const into: Conversation = {
    events: [],
    gaps: [],
    changes: [],
    socket: undefined,
    reconnected: false,
    omissions: [],
  };
  const lines = new Map<string, Line>();
  let latest: { line: Line; connect: Mark } | undefined;
  for (const { url: href = '', direction, text: raw, at } of messages) {
    const [url, message] = [URL.parse(href), parseJson(raw)];
    if (!url || !isObject(message)) continue;
    if (url.host !== app.host) {
      into.omissions.push(`DDP to ${url.host} is not replayed, since that is not the app's host.`);
      continue;
    }
    if (direction === 'sent' && message.msg === 'connect') {
      into.reconnected ||= Boolean(message.session);
      into.socket ??= socketOf(url);
      if (latest) into.gaps.push({ from: latest.line.lastAt, to: at });
      latest?.line.close(at);
      latest = { line: new Line(into), connect: { kind: 'connect', key: 'connect', at, doneAt: at } };
      lines.set(href, latest.line);
      into.events.push(latest.connect);
    }
    const line = lines.get(href);
    if (!line) continue;
    if (line !== latest?.line && direction === 'sent')
      into.omissions.push('The browser had several DDP connections at once; a replay has only one.');
    line.lastAt = at;
    if (direction === 'sent') line.sent(message, at);
    else line.received(message, at);
  }
  return into;
}
