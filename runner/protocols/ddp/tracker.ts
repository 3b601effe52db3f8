// The one DDP state machine: it pairs methods and subscriptions with their answers, across reconnects.
// Browsers, protocol users and the recorder all feed it. It does no I/O and reads no clock.
import type { Direction } from '../common/tracker.ts';
import { MALFORMED, textOf, type DdpMessage } from './messages.ts';
import { HOUSEKEEPING, type DdpCall, type DdpObserver, type SessionStart } from './observer.ts';
import { SessionQueue } from './queue.ts';
import { ResumeRequest } from './resume-request.ts';

/** Calls that were held back behind a sign-in are sent within this time of its answer. */
const BACKLOG_MS = 50;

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
  private callsBegun = 0;
  /** Only while calls overlap, as it holds on to one. */
  private queue: SessionQueue | undefined;
  private isReconnect = false;
  /** Only until `connected`. */
  private resumeRequest: ResumeRequest | undefined;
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

  /** The subscriptions that were sent in this session and have had no `nosub`, ready or not. */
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
    this.leaveSession(at, isLost);
    if (isLost) return;
    for (const calls of [this.methods, this.subscriptions]) {
      for (const id of calls.keys()) this.end(calls, id, 'unanswered', at);
    }
  }

  private leaveSession(at: number, isLost: boolean): void {
    if (!this.isClosed && this.session !== undefined)
      for (const observer of this.observers) observer.sessionClosed?.(isLost, at);
    this.isClosed = true;
    this.lostAt ??= at;
  }

  private sent(message: DdpMessage, bytes: number, at: number): void {
    const { msg, id } = message;
    if (msg === 'connect' && message.session) this.takeOver(message, at);
    else if (msg === 'method' && typeof id === 'string') this.methodSent(id, message, bytes, at);
    else if (msg === 'sub' && typeof id === 'string') this.subscriptionSent(id, message, at);
    else if (msg === 'unsub') this.unsubscribed(textOf(id), at);
    // `Meteor.disconnect()`. The open calls wait for `Meteor.reconnect()`.
    else if (msg === 'disconnect') this.leaveSession(at, false);
  }

  private methodSent(id: string, message: DdpMessage, bytes: number, at: number): void {
    const open = this.methods.get(id);
    if (open) {
      open.awaitsResend = false;
      return;
    }
    const name = textOf(message.method);
    const sentAt = name === 'login' ? at : this.madeAt(at);
    this.begin(this.methods, { kind: 'method', id, name, sentAt, bytes }, message);
  }

  private subscriptionSent(id: string, message: DdpMessage, at: number): void {
    // Repeating a live subscription's id gets no answer, so it is no new call.
    if (this.live.has(id)) return;
    const carried = this.subscriptions.get(id);
    if (carried) {
      this.live.set(id, carried);
      return;
    }
    const call: DdpCall = { kind: 'subscription', id, name: textOf(message.name), sentAt: at };
    if (this.resumeRequest?.subscriptions.has(id)) {
      call.order = ++this.callsBegun;
      this.live.set(id, this.resumeRequest.repeat(call, message));
    } else {
      this.live.set(id, call);
      this.begin(this.subscriptions, call, message);
    }
  }

  private unsubscribed(id: string, at: number): void {
    // One that was repeated, and is stopped before `connected`, never became a call.
    if (this.resumeRequest?.repeats.delete(id)) this.live.delete(id);
    this.end(this.subscriptions, id, 'stopped', at);
    const live = this.live.get(id);
    if (live) for (const observer of this.observers) observer.unsubscribed?.(live, at);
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
        for (const id of idsIn(message.subs)) this.ready(id, at);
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
    const request = this.resumeRequest;
    const askedAt = this.backlog?.reconnectedAt ?? at;
    this.resumeRequest = undefined;
    let start: SessionStart = this.isReconnect ? 'replaced' : 'first';
    if (request?.session === session) {
      start = 'resumed';
      for (const [id, call] of request.subscriptions) this.live.set(id, call);
    } else if (request) {
      this.endHalfAnswered(askedAt);
      this.beginRepeats(request);
    }
    if (this.session === undefined)
      for (const observer of this.observers) observer.sessionOpened?.(at - this.openedAt, start, at, askedAt);
    this.session = session;
    if (this.backlog && ![...this.methods.values()].some(({ name }) => name === 'login'))
      this.backlog.until = at;
  }

  /** Takes over the open calls of the connection that had the session which `connect` names. */
  private takeOver(connect: DdpMessage, at: number): void {
    const session = textOf(connect.session);
    this.isReconnect = true;
    const old = this.tracker.handOver(session, this);
    // Older clients name their session too, but no server resumes one without the count.
    const mayResume = typeof connect.receivedCount === 'number';
    if (mayResume) this.resumeRequest = old?.resumeRequest ?? new ResumeRequest(session);
    if (!old) return;
    old.close(at, true);
    // An attempt that never had a session belongs to the outage before it.
    const lostAt = (old.session === undefined ? old.backlog?.lostAt : old.lostAt) ?? at;
    this.backlog = { lostAt, reconnectedAt: at, until: Infinity };
    for (const [id, call] of old.methods) {
      this.methods.set(id, call);
      if (call.resultAt !== undefined) continue;
      // It runs again, so an `updated` that it has had says nothing of its writes.
      call.updatedAt = undefined;
      call.awaitsResend = true;
    }
    for (const [id, call] of old.subscriptions) this.subscriptions.set(id, call);
    if (old.session !== undefined)
      for (const [id, call] of old.live) this.resumeRequest?.subscriptions.set(id, call);
    old.methods.clear();
    old.subscriptions.clear();
    old.live.clear();
    old.resumeRequest = undefined;
    if (!mayResume) this.endHalfAnswered(at);
  }

  /** A method that has its result is not sent again, and a new session will never send its `updated`. */
  private endHalfAnswered(at: number): void {
    for (const [id, { resultAt }] of this.methods)
      if (resultAt !== undefined) this.end(this.methods, id, 'answered', at);
  }

  /** Begins the subscriptions that a new session runs again, and puts all that wait in the order of their sending. */
  private beginRepeats({ repeats }: ResumeRequest): void {
    for (const [id, call] of this.live) {
      const repeat = repeats.get(id);
      if (repeat) this.begin(this.subscriptions, call, repeat.message);
      else if (this.subscriptions.delete(id)) this.subscriptions.set(id, call);
    }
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

  /**
   * The open method with that id, unless it has yet to be sent again. Meteor's client holds such a method back while it
   * signs in, drops the answers that a resumed session had queued for it, and waits for those of its second run.
   */
  private answerable(id: string): DdpCall | undefined {
    const call = this.methods.get(id);
    return call?.awaitsResend ? undefined : call;
  }

  private result(message: DdpMessage, text: string, bytes: number, at: number): void {
    const call = this.answerable(textOf(message.id));
    // On a resumed session a method may run twice, and its client keeps the first result.
    if (!call || call.resultAt !== undefined) return;
    call.bytes = (call.bytes ?? 0) + bytes;
    this.leaveQueue(call, at);
    call.resultAt = at;
    call.error = message.error ?? undefined;
    for (const observer of this.observers) observer.resultReceived?.(call, message, text);
    this.endIfAnswered(call, at);
  }

  private ready(id: string, at: number): void {
    const call = this.subscriptions.get(id);
    if (call) this.leaveQueue(call, at);
    this.end(this.subscriptions, id, 'answered', at);
  }

  private leaveQueue(call: DdpCall, at: number): void {
    const isAlone = (this.#methods?.size ?? 0) + (this.#subscriptions?.size ?? 0) === 1;
    // A call that is sent again after an outage has waited for the connection.
    if (call.sentAt < this.openedAt || (isAlone && !this.queue)) return;
    this.queue ??= new SessionQueue();
    this.queue.answered(call, at, this.observers);
    if (isAlone) this.queue = undefined;
  }

  private updated(id: string, at: number): void {
    const call = this.answerable(id);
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
    call.order ??= ++this.callsBegun;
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
