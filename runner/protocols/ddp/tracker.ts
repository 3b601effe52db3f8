// Pairs DDP requests with their answers. It is given every time, and reads no clock.
import { MALFORMED, type Direction, type Message } from './framing.ts';

/** Meteor's own subscription, for hot code push. Meteor 1.9 now and then never answers it, and no user waits for it. */
export const HOUSEKEEPING = 'meteor_autoupdate_clientVersions';
/** Calls that were held back behind a sign-in are sent within this time of its answer. */
const BACKLOG_MS = 50;

export interface Call {
  kind: 'method' | 'subscription';
  name: string;
  /** For a call that had to wait for a reconnect: when it was made. */
  sentAt: number;
  /** Of a method's own message, sent once, and of its `result`. */
  bytes?: number;
  resultAt?: number;
  updatedAt?: number;
  endedAt?: number;
  /** `stopped` is a subscription that was ended, without an error, before it was ready. */
  outcome?: 'answered' | 'unanswered' | 'stopped';
  errorCode?: string;
  /** A protocol journey's own time for it ran out. */
  isGivenUp?: boolean;
  /** The observer's own, from the call's beginning to its end. */
  memo?: unknown;
}

export interface DdpObserver {
  message(direction: Direction, bytes: number, at: number): void;
  /** A document was added, changed or removed. `subscription` is a best guess: data messages name none. */
  data(collection: string, bytes: number, subscription: string | undefined, added: boolean): void;
  /** The server sent something that is no JSON object. */
  malformed(): void;
  /** When a page made a call that it could send only after an outage, if that can be told. */
  madeAt?(lostAt: number, reconnectedAt: number): number | undefined;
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
  #live: Map<string, Call> | undefined;
  private isReconnect = false;
  private lostAt: number | undefined;
  /** After a reconnect: the outage, and until when the client is sending what it had to hold back in it. */
  private backlog: { lostAt: number; reconnectedAt: number; until: number } | undefined;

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

  private get live(): Map<string, Call> {
    return (this.#live ??= new Map<string, Call>());
  }

  handle(direction: Direction, message: Message, bytes: number, at: number): void {
    if (this.isClosed) return;
    this.observer.message(direction, bytes, at);
    if (direction === 'sent') this.sent(message, bytes, at);
    else if (message === MALFORMED) this.observer.malformed();
    else this.received(message, bytes, at);
  }

  /** Begins a call that its client holds back until it has a connection again. */
  hold(message: Message, bytes: number, at: number): void {
    this.sent(message, bytes, at);
  }

  /** After a loss its calls stay open: the client repeats them on its next connection, and the user still waits. */
  close(at: number, lost: boolean): void {
    if (!this.isClosed && this.session !== undefined) this.observer.sessionClosed(lost);
    this.isClosed = true;
    this.lostAt ??= at;
    if (lost) return;
    for (const calls of [this.methods, this.subscriptions]) {
      for (const id of calls.keys()) this.end(calls, id, 'unanswered', at);
    }
  }

  private sent(message: Message, bytes: number, at: number): void {
    const id = textOf(message.id);
    if (message.msg === 'connect' && message.session) this.resume(textOf(message.session), at);
    else if (message.msg === 'method' && typeof message.id === 'string' && !this.methods.has(id)) {
      const name = textOf(message.method);
      const sentAt = name === 'login' ? at : this.madeAt(at);
      this.begin(this.methods, id, { kind: 'method', name, sentAt, bytes });
    } else if (message.msg === 'sub' && typeof message.id === 'string' && !this.live.has(id)) {
      // Repeating a live subscription's id gets no answer, so it is no new call.
      const carried = this.subscriptions.get(id);
      const call = carried ?? { kind: 'subscription', name: textOf(message.name), sentAt: at };
      this.live.set(id, call);
      if (!carried) this.begin(this.subscriptions, id, call);
    } else if (message.msg === 'unsub') this.end(this.subscriptions, id, 'stopped', at);
  }

  private received(message: Message, bytes: number, at: number): void {
    const id = textOf(message.id);
    switch (message.msg) {
      case 'connected':
        if (this.session === undefined) this.observer.sessionOpened(at - this.openedAt, this.isReconnect);
        this.session = textOf(message.session);
        if (this.backlog && ![...this.methods.values()].some(({ name }) => name === 'login'))
          this.backlog.until = at;
        return;
      case 'error':
        return this.reject(textOf((message.offendingMessage as Message | null)?.id), at);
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
    // An attempt that never had a session belongs to the outage before it.
    const lostAt = (old.session === undefined ? old.backlog?.lostAt : old.lostAt) ?? at;
    this.backlog = { lostAt, reconnectedAt: at, until: Infinity };
    for (const [id, call] of old.methods) {
      // A method that has its result is not sent again, and its `updated` will never come.
      if (call.resultAt === undefined) this.methods.set(id, call);
      else old.end(old.methods, id, 'answered', at);
    }
    for (const [id, call] of old.subscriptions) this.subscriptions.set(id, call);
    old.methods.clear();
    old.subscriptions.clear();
  }

  private madeAt(sentAt: number): number {
    const { backlog } = this;
    if (!backlog || sentAt > backlog.until) return sentAt;
    return this.observer.madeAt?.(backlog.lostAt, backlog.reconnectedAt) ?? sentAt;
  }

  /** The server could not read the call. */
  private reject(id: string, at: number): void {
    const calls = this.methods.has(id) ? this.methods : this.subscriptions;
    const call = calls.get(id);
    if (call) call.errorCode = '400';
    this.end(calls, id, 'answered', at);
  }

  /** Meteor may send `updated` before `result`, so a call is done only when both have come. */
  private answer(id: string, at: number, note: (call: Call) => void): void {
    const call = this.methods.get(id);
    if (!call) return;
    note(call);
    if (call.resultAt === undefined || call.updatedAt === undefined) return;
    if (this.backlog?.until === Infinity && call.name === 'login') this.backlog.until = at + BACKLOG_MS;
    this.end(this.methods, id, 'answered', at);
  }

  private noSubscription(id: string, code: string | undefined, at: number): void {
    const call = this.subscriptions.get(id);
    const live = this.live.get(id);
    this.live.delete(id);
    if (call) {
      call.errorCode = code;
      this.end(this.subscriptions, id, code === undefined ? 'stopped' : 'answered', at);
    } else if (code !== undefined && live) {
      // It failed after it had been ready: an error, but no second wait.
      this.observer.callEnded({ ...live, outcome: 'stopped', errorCode: code });
    }
  }

  /** A session's queue runs in order, so data belongs to the oldest subscription that is not ready. */
  private cause({ collection }: Message): string | undefined {
    // The exception: Meteor 3 sends this one's documents after its `ready`.
    if (collection === HOUSEKEEPING) return collection;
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

  /** The calls that a user may be waiting for, also those of a lost connection. */
  get openCalls(): Call[] {
    return this.connections
      .flatMap(({ methods, subscriptions }) => [...methods.values(), ...subscriptions.values()])
      .filter(({ name }) => name !== HOUSEKEEPING);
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
