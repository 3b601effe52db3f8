// Pairs DDP requests with their answers. It is given every time, and reads no clock.
import { MALFORMED, type Direction, type Message } from './framing.ts';

export interface Call {
  kind: 'method' | 'subscription';
  name: string;
  sentAt: number;
  /** Of a method's own message, sent once, and of its `result`. */
  bytes?: number;
  resultAt?: number;
  updatedAt?: number;
  endedAt?: number;
  /** `stopped` is a subscription that was ended, without an error, before it was ready. */
  outcome?: 'answered' | 'unanswered' | 'stopped';
  errorCode?: string;
  /** The observer's own, from the call's beginning to its end. */
  memo?: unknown;
}

export interface DdpObserver {
  message(direction: Direction, bytes: number, at: number): void;
  /** A document was added, changed or removed. `subscription` is a best guess: data messages name none. */
  data(collection: string, bytes: number, subscription: string | undefined, added: boolean): void;
  /** The server sent something that is no JSON object. */
  malformed(): void;
  callBegan(call: Call): void;
  callEnded(call: Call): void;
  sessionOpened(connectMs: number, isReconnect: boolean): void;
  /** `lost` unless the page or the visit ended. */
  sessionClosed(lost: boolean): void;
}

/** `String()` would throw for an object such as `{"toString":1}`. */
export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

function list(value: unknown): string[] {
  return Array.isArray(value) ? value.map(textOf) : [];
}

function errorCode({ error }: Message): string | undefined {
  if (error === undefined || error === null) return undefined;
  return textOf((error as Message).error) || 'unknown';
}

/** One socket, or one polling session. */
export class Connection {
  session: string | undefined;
  isClosed = false;
  // Each map is made on first use: three empty ones would be a twentieth of what an idle user weighs.
  #methods: Map<string, Call> | undefined;
  #subscriptions: Map<string, Call> | undefined;
  #live: Map<string, string> | undefined;
  private isReconnect = false;

  constructor(
    private readonly openedAt: number,
    private readonly observer: DdpObserver,
    private readonly tracker: DdpTracker,
  ) {}

  get methods(): Map<string, Call> {
    return (this.#methods ??= new Map<string, Call>());
  }

  /** Those not yet ready, oldest first. */
  get subscriptions(): Map<string, Call> {
    return (this.#subscriptions ??= new Map<string, Call>());
  }

  private get live(): Map<string, string> {
    return (this.#live ??= new Map<string, string>());
  }

  handle(direction: Direction, message: Message, bytes: number, at: number): void {
    if (this.isClosed) return;
    this.observer.message(direction, bytes, at);
    if (direction === 'sent') this.sent(message, bytes, at);
    else if (message === MALFORMED) this.observer.malformed();
    else this.received(message, bytes, at);
  }

  /** After a loss its calls stay open: the client repeats them on its next connection, and the user still waits. */
  close(at: number, lost: boolean): void {
    if (!this.isClosed && this.session !== undefined) this.observer.sessionClosed(lost);
    this.isClosed = true;
    if (lost) return;
    for (const calls of [this.methods, this.subscriptions]) {
      for (const id of calls.keys()) this.end(calls, id, 'unanswered', at);
    }
  }

  private sent(message: Message, bytes: number, at: number): void {
    const id = textOf(message.id);
    if (message.msg === 'connect' && message.session) this.resume(textOf(message.session), at);
    else if (message.msg === 'method' && typeof message.id === 'string' && !this.methods.has(id)) {
      this.begin(this.methods, id, { kind: 'method', name: textOf(message.method), sentAt: at, bytes });
    } else if (message.msg === 'sub' && typeof message.id === 'string' && !this.live.has(id)) {
      // Repeating a live subscription's id gets no answer, so it is no new call.
      this.live.set(id, textOf(message.name));
      if (this.subscriptions.has(id)) return;
      this.begin(this.subscriptions, id, { kind: 'subscription', name: textOf(message.name), sentAt: at });
    } else if (message.msg === 'unsub') this.end(this.subscriptions, id, 'stopped', at);
  }

  private received(message: Message, bytes: number, at: number): void {
    const id = textOf(message.id);
    switch (message.msg) {
      case 'connected':
        if (this.session === undefined) this.observer.sessionOpened(at - this.openedAt, this.isReconnect);
        this.session = textOf(message.session);
        return;
      case 'result':
        return this.answer(id, at, (call) => {
          call.bytes = (call.bytes ?? 0) + bytes;
          call.resultAt ??= at;
          call.errorCode ??= errorCode(message);
        });
      case 'updated':
        for (const method of list(message.methods))
          this.answer(method, at, (call) => (call.updatedAt ??= at));
        return;
      case 'ready':
        for (const subscription of list(message.subs))
          this.end(this.subscriptions, subscription, 'answered', at);
        return;
      case 'nosub':
        return this.noSubscription(id, errorCode(message), at);
      case 'added':
      case 'changed':
      case 'removed':
        return this.observer.data(
          textOf(message.collection),
          bytes,
          this.cause(message),
          message.msg === 'added',
        );
    }
  }

  private resume(session: string, at: number): void {
    this.isReconnect = true;
    const old = this.tracker.predecessor(session, this);
    if (!old) return;
    old.close(at, true);
    for (const [id, call] of old.methods) {
      // A method that has its result is not sent again, and its `updated` will never come.
      if (call.resultAt === undefined) this.methods.set(id, call);
      else old.end(old.methods, id, 'answered', at);
    }
    for (const [id, call] of old.subscriptions) this.subscriptions.set(id, call);
    old.methods.clear();
    old.subscriptions.clear();
  }

  /** Meteor may send `updated` before `result`, so a call is done only when both have come. */
  private answer(id: string, at: number, note: (call: Call) => void): void {
    const call = this.methods.get(id);
    if (!call) return;
    note(call);
    if (call.resultAt !== undefined && call.updatedAt !== undefined)
      this.end(this.methods, id, 'answered', at);
  }

  private noSubscription(id: string, code: string | undefined, at: number): void {
    const [call, name] = [this.subscriptions.get(id), this.live.get(id)];
    this.live.delete(id);
    if (call) {
      call.errorCode = code;
      this.end(this.subscriptions, id, code === undefined ? 'stopped' : 'answered', at);
    } else if (code !== undefined && name !== undefined) {
      // It failed after it had been ready: an error, but no second wait.
      this.observer.callEnded({
        kind: 'subscription',
        name,
        sentAt: at,
        endedAt: at,
        outcome: 'stopped',
        errorCode: code,
      });
    }
  }

  /** A session's queue runs in order, so data belongs to the oldest subscription that is not ready. */
  private cause({ collection }: Message): string | undefined {
    // The exception: Meteor 3 sends this one's documents after its `ready`.
    if (collection === 'meteor_autoupdate_clientVersions') return collection;
    for (const { name } of this.subscriptions.values()) return name;
    return undefined;
  }

  private begin(calls: Map<string, Call>, id: string, call: Call): void {
    calls.set(id, call);
    this.observer.callBegan(call);
  }

  private end(calls: Map<string, Call>, id: string, outcome: Call['outcome'], at: number): void {
    const call = calls.get(id);
    if (!call) return;
    calls.delete(id);
    this.observer.callEnded(Object.assign(call, { outcome, endedAt: at }));
  }
}

/** All DDP connections of one visit. */
export class DdpTracker {
  private connections: Connection[] = [];
  private heirs: Map<string, Connection> | undefined;

  constructor(private readonly observer: DdpObserver) {}

  /** Whether an open connection still owes an answer. */
  get isWaiting(): boolean {
    return this.connections.some((one) => !one.isClosed && one.methods.size + one.subscriptions.size > 0);
  }

  open(at: number): Connection {
    const connection = new Connection(at, this.observer, this);
    this.connections = this.connections.concat(connection);
    return connection;
  }

  /** An attempt that failed before `connected` has taken over the calls, and passes them on in its turn. */
  predecessor(session: string, connection: Connection): Connection | undefined {
    this.heirs ??= new Map();
    const heir = this.heirs.get(session) ?? this.connections.find((one) => one.session === session);
    this.heirs.set(session, connection);
    return heir === connection ? undefined : heir;
  }

  close(at: number): void {
    for (const connection of this.connections) connection.close(at, false);
  }
}
