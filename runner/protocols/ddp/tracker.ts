// The one DDP state machine: it pairs methods and subscriptions with their answers, across reconnects.
// Browsers, protocol users and the recorder all feed it. It does no I/O and reads no clock.
import type { OpenCall } from '../../core/meter.ts';
import type { Direction } from '../common/tracker.ts';
import { MALFORMED, textOf, type DdpMessage } from './messages.ts';

/** Meteor's own subscription, for hot code push. Meteor 1.9 now and then never answers it, and no user waits for it. */
export const HOUSEKEEPING = 'meteor_autoupdate_clientVersions';
/** Calls that were held back behind a sign-in are sent within this time of its answer. */
const BACKLOG_MS = 50;

export interface DdpCall {
  kind: 'method' | 'subscription';
  id: string;
  name: string;
  /** For a call that had to wait for a reconnect: when it was made. */
  sentAt: number;
  /** The size of a method's own message, counted once, and of its `result`. */
  bytes?: number;
  resultAt?: number;
  updatedAt?: number;
  endedAt?: number;
  /** `stopped` is a subscription that was ended, without an error, before it was ready. */
  outcome?: 'answered' | 'unanswered' | 'stopped';
  /** The `error` of its answer, as the server sent it. Never null. */
  error?: unknown;
  /** The protocol journey that made it has stopped waiting, since its timeout ran out. */
  isGivenUp?: boolean;
  /** Set by `DdpMeter`, from the call's beginning to its end. */
  metered?: OpenCall;
}

/** Hears what the tracker makes of the messages. A `text` is its `message` as it travelled. */
export interface DdpObserver {
  message?(direction: Direction, bytes: number, at: number): void;
  /** The server sent something that is not a JSON object. */
  malformed?(): void;
  /** A document was added, changed or removed. `subscription` is a best guess: data messages name none. */
  data?(message: DdpMessage, text: string, bytes: number, subscription: string | undefined, at: number): void;
  /** When a page made a call that it could send only after an outage, if that can be told. */
  madeAt?(lostAt: number, reconnectedAt: number): number | undefined;
  callBegan?(call: DdpCall, message: DdpMessage): void;
  /** A method got its `result`. It ends once it has its `updated` too. */
  resultReceived?(call: DdpCall, message: DdpMessage, text: string): void;
  /** A subscription that fails after its `ready` ends a second time, as a copy whose outcome is `stopped`. */
  callEnded?(call: DdpCall): void;
  /** The client sent `unsub`. */
  unsubscribed?(call: DdpCall, at: number): void;
  /** The server sent `nosub`. If that ends the call, `callEnded` comes first. */
  subscriptionClosed?(call: DdpCall, at: number): void;
  /** `askedAt` is when the client sent `connect`, from which on it sends its calls. */
  sessionOpened?(connectMs: number, isReconnect: boolean, at: number, askedAt: number): void;
  /** `isLost` unless the page or the visit ended. */
  sessionClosed?(isLost: boolean, at: number): void;
}

/** The code in a call's `error`, such as `404` or `'not-found'`. */
export function errorCodeOf({ error }: DdpCall): string | number | undefined {
  if (error === undefined) return undefined;
  const code = (error as DdpMessage).error;
  return typeof code === 'number' || (typeof code === 'string' && code !== '') ? code : 'unknown';
}

function idsIn(value: unknown): string[] {
  return Array.isArray(value) ? value.map(textOf) : [];
}

/** One socket, or one polling session. Calls are kept by their ids. */
export class DdpConnection {
  session: string | undefined;
  private isClosed = false;
  // Each map is made on first use: three empty ones would be a twentieth of an idle user's memory.
  #methods: Map<string, DdpCall> | undefined;
  #subscriptions: Map<string, DdpCall> | undefined;
  #live: Map<string, DdpCall> | undefined;
  private isReconnect = false;
  private lostAt: number | undefined;
  /** After a reconnect: the outage, and until when the client is sending what it had to hold back in it. */
  private backlog: { lostAt: number; reconnectedAt: number; until: number } | undefined;

  constructor(
    private readonly openedAt: number,
    private readonly observers: readonly DdpObserver[],
    private readonly tracker: DdpTracker,
  ) {}

  /** The calls that a user may be waiting for. */
  get openCalls(): DdpCall[] {
    return [...this.methods.values(), ...this.subscriptions.values()].filter(
      ({ name }) => name !== HOUSEKEEPING,
    );
  }

  private get methods(): Map<string, DdpCall> {
    this.#methods ??= new Map();
    return this.#methods;
  }

  /** The subscriptions that are not yet ready, oldest first. */
  private get subscriptions(): Map<string, DdpCall> {
    this.#subscriptions ??= new Map();
    return this.#subscriptions;
  }

  /** The subscriptions that were sent on this connection and have had no `nosub`, ready or not. */
  private get live(): Map<string, DdpCall> {
    this.#live ??= new Map();
    return this.#live;
  }

  handle(direction: Direction, message: DdpMessage, text: string, bytes: number, at: number): void {
    if (this.isClosed) return;
    for (const observer of this.observers) observer.message?.(direction, bytes, at);
    if (direction === 'sent') this.sent(message, bytes, at);
    else if (message !== MALFORMED) this.received(message, text, bytes, at);
    else for (const observer of this.observers) observer.malformed?.();
  }

  /** Begins a call that its client holds back until it has a connection again. */
  hold(message: DdpMessage, bytes: number, at: number): void {
    this.sent(message, bytes, at);
  }

  /** Marks the call that `message` began as one that its journey no longer waits for. */
  giveUp({ msg, id }: DdpMessage): void {
    const call = (msg === 'sub' ? this.subscriptions : this.methods).get(textOf(id));
    if (call) call.isGivenUp = true;
  }

  /** After a loss its calls stay open: the client repeats them on its next connection, and the user still waits. */
  close(at: number, isLost: boolean): void {
    if (!this.isClosed && this.session !== undefined)
      for (const observer of this.observers) observer.sessionClosed?.(isLost, at);
    this.isClosed = true;
    this.lostAt ??= at;
    if (isLost) return;
    for (const calls of [this.methods, this.subscriptions]) {
      for (const id of calls.keys()) this.end(calls, id, 'unanswered', at);
    }
  }

  private sent(message: DdpMessage, bytes: number, at: number): void {
    const id = textOf(message.id);
    if (message.msg === 'connect' && message.session) this.resume(textOf(message.session), at);
    else if (message.msg === 'method' && typeof message.id === 'string' && !this.methods.has(id)) {
      const name = textOf(message.method);
      const sentAt = name === 'login' ? at : this.madeAt(at);
      this.begin(this.methods, { kind: 'method', id, name, sentAt, bytes }, message);
    } else if (message.msg === 'sub' && typeof message.id === 'string' && !this.live.has(id)) {
      // Repeating a live subscription's id gets no answer, so it is no new call.
      const carried = this.subscriptions.get(id);
      const call = carried ?? { kind: 'subscription', id, name: textOf(message.name), sentAt: at };
      this.live.set(id, call);
      if (!carried) this.begin(this.subscriptions, call, message);
    } else if (message.msg === 'unsub') {
      this.end(this.subscriptions, id, 'stopped', at);
      const live = this.live.get(id);
      if (live) for (const observer of this.observers) observer.unsubscribed?.(live, at);
    }
  }

  private received(message: DdpMessage, text: string, bytes: number, at: number): void {
    switch (message.msg) {
      case 'connected':
        this.connected(textOf(message.session), at);
        break;
      case 'error':
        this.rejected(message, at);
        break;
      case 'result':
        this.result(message, text, bytes, at);
        break;
      case 'updated':
        for (const id of idsIn(message.methods)) this.updated(id, at);
        break;
      case 'ready':
        for (const id of idsIn(message.subs)) this.end(this.subscriptions, id, 'answered', at);
        break;
      case 'nosub':
        this.noSubscription(textOf(message.id), message.error ?? undefined, at);
        break;
      case 'added':
      case 'changed':
      case 'removed': {
        const subscription = this.subscriptionBehind(message);
        for (const observer of this.observers) observer.data?.(message, text, bytes, subscription, at);
        break;
      }
      default:
    }
  }

  private connected(session: string, at: number): void {
    if (this.session === undefined)
      for (const observer of this.observers)
        observer.sessionOpened?.(at - this.openedAt, this.isReconnect, at, this.backlog?.reconnectedAt ?? at);
    this.session = session;
    if (this.backlog && ![...this.methods.values()].some(({ name }) => name === 'login'))
      this.backlog.until = at;
  }

  /** Takes over the open calls of the connection that had the session. */
  private resume(session: string, at: number): void {
    this.isReconnect = true;
    const old = this.tracker.handOver(session, this);
    if (!old) return;
    old.close(at, true);
    // An attempt that never had a session belongs to the outage before it.
    const lostAt = (old.session === undefined ? old.backlog?.lostAt : old.lostAt) ?? at;
    this.backlog = { lostAt, reconnectedAt: at, until: Infinity };
    for (const [id, call] of old.methods) {
      // A method that has its result is not sent again, and its `updated` will never come.
      if (call.resultAt !== undefined) {
        old.end(old.methods, id, 'answered', at);
        continue;
      }
      // Any other runs again, so the old session's `updated` says nothing of its writes.
      call.updatedAt = undefined;
      this.methods.set(id, call);
    }
    for (const [id, call] of old.subscriptions) this.subscriptions.set(id, call);
    old.methods.clear();
    old.subscriptions.clear();
  }

  /** When the user made a call that is sent at `sentAt`. It is earlier if the client held the call back in an outage. */
  private madeAt(sentAt: number): number {
    const { backlog } = this;
    if (!backlog || sentAt > backlog.until) return sentAt;
    for (const observer of this.observers) {
      const madeAt = observer.madeAt?.(backlog.lostAt, backlog.reconnectedAt);
      if (madeAt !== undefined) return madeAt;
    }
    return sentAt;
  }

  /** The server could not read a call's message. */
  private rejected({ offendingMessage, reason }: DdpMessage, at: number): void {
    const id = textOf((offendingMessage as DdpMessage | null)?.id);
    const calls = this.methods.has(id) ? this.methods : this.subscriptions;
    const call = calls.get(id);
    if (call) call.error = { error: 400, reason };
    this.end(calls, id, 'answered', at);
  }

  private result(message: DdpMessage, text: string, bytes: number, at: number): void {
    const call = this.methods.get(textOf(message.id));
    if (!call) return;
    call.bytes = (call.bytes ?? 0) + bytes;
    call.resultAt ??= at;
    call.error ??= message.error ?? undefined;
    for (const observer of this.observers) observer.resultReceived?.(call, message, text);
    this.endIfAnswered(call, at);
  }

  private updated(id: string, at: number): void {
    const call = this.methods.get(id);
    if (!call) return;
    call.updatedAt ??= at;
    this.endIfAnswered(call, at);
  }

  /** Meteor may send `updated` before `result`, so a method is done only when both have come. */
  private endIfAnswered(call: DdpCall, at: number): void {
    if (call.resultAt === undefined || call.updatedAt === undefined) return;
    if (this.backlog?.until === Infinity && call.name === 'login') this.backlog.until = at + BACKLOG_MS;
    this.end(this.methods, call.id, 'answered', at);
  }

  private noSubscription(id: string, error: unknown, at: number): void {
    const waiting = this.subscriptions.get(id);
    const call = waiting ?? this.live.get(id);
    if (!call) return;
    this.live.delete(id);
    if (waiting) {
      waiting.error = error;
      this.end(this.subscriptions, id, error === undefined ? 'stopped' : 'answered', at);
    } else if (error !== undefined) {
      // It failed after it had been ready: an error, but no second wait.
      const failed: DdpCall = { ...call, outcome: 'stopped', error };
      for (const observer of this.observers) observer.callEnded?.(failed);
    }
    for (const observer of this.observers) observer.subscriptionClosed?.(call, at);
  }

  /** A session's queue runs in order, so data belongs to the oldest subscription that is not ready. */
  private subscriptionBehind({ collection }: DdpMessage): string | undefined {
    // The exception: Meteor 3 sends this one's documents after its `ready`.
    if (collection === HOUSEKEEPING) return collection;
    for (const { name } of this.subscriptions.values()) return name;
    return undefined;
  }

  private begin(calls: Map<string, DdpCall>, call: DdpCall, message: DdpMessage): void {
    calls.set(call.id, call);
    for (const observer of this.observers) observer.callBegan?.(call, message);
  }

  private end(calls: Map<string, DdpCall>, id: string, outcome: DdpCall['outcome'], at: number): void {
    const call = calls.get(id);
    if (!call) return;
    calls.delete(id);
    call.outcome = outcome;
    call.endedAt = at;
    for (const observer of this.observers) observer.callEnded?.(call);
  }
}

/** All DDP connections of one tab, or of one protocol user. */
export class DdpTracker {
  private connections: DdpConnection[] = [];
  /** By session: the latest connection that asked to resume it. */
  private resumedBy: Map<string, DdpConnection> | undefined;

  /** `observers` hear of each event in their order. */
  constructor(private readonly observers: readonly DdpObserver[]) {}

  open(at: number): DdpConnection {
    const connection = new DdpConnection(at, this.observers, this);
    // `push` would reserve room for 16 more, in each of thousands of users.
    this.connections = this.connections.concat(connection);
    return connection;
  }

  /**
   * Makes `next` the holder of a session's calls, and returns the holder before it. That may be an attempt which
   * failed before `connected`, and so never had a session of its own.
   */
  handOver(session: string, next: DdpConnection): DdpConnection | undefined {
    this.resumedBy ??= new Map();
    const holder = this.resumedBy.get(session) ?? this.connections.find((one) => one.session === session);
    this.resumedBy.set(session, next);
    return holder === next ? undefined : holder;
  }

  close(at: number): void {
    for (const connection of this.connections) connection.close(at, false);
  }
}
