// One DDP session as the journey sees it, from its first use to `disconnect`, however often it reconnects.
// The tracker pairs calls with their answers; this settles the journey's promises, and repeats calls after a loss.
import { performance } from 'node:perf_hooks';
import type { Login } from '../../../api/ddp.ts';
import { scopes } from '../../../api/scope.ts';
import { messageOf } from '../../../core/errors.ts';
import type { ClientHost } from '../../common/client.ts';
import { randomId } from '../ids.ts';
import { textOf, type DdpMessage } from '../messages.ts';
import type { DdpCall, SessionStart } from '../observer.ts';
import { ReconnectingConnection, type ConnectionOwner } from './connection.ts';
import type { DocumentStore } from './documents.ts';
import { PendingCall, type CallMessage } from './pending-call.ts';
import type { ServerLocator } from './server.ts';

/** The visit's client, which outlasts its sessions. */
export interface SessionOwner {
  readonly host: ClientHost;
  readonly locator: ServerLocator;
  signedIn: Login | undefined;
  hasLostSignIn: boolean;
  store(): DocumentStore;
  /** The session could not begin, so the client's next use must make a new one. */
  forgetSession(): void;
}

export class DdpSession implements ConnectionOwner {
  private readonly connection: ReconnectingConnection;
  /** By id, in the order in which the journey made them. */
  private readonly calls = new Map<string, PendingCall>();
  private lastMethodId = 0;
  /** The latest call that signs in by token. */
  private tokenLogin: PendingCall | undefined;
  private hasStaleDocuments = false;
  /** One timer for all calls, left running when they are answered: one each would be a twentieth of their cost. */
  private timer: NodeJS.Timeout | undefined;
  private timerDueAt = 0;
  private connectCallbacks: ((error?: Error) => void)[] | undefined;

  constructor(private readonly owner: SessionOwner) {
    this.connection = new ReconnectingConnection(owner.host, owner.locator, this);
  }

  get isLost(): boolean {
    return this.connection.isLost;
  }

  online(): void {
    this.connection.online();
  }

  /** Calls back when the server has given a session, or with an error when it cannot. */
  whenConnected(callback: (error?: Error) => void): void {
    if (this.connection.state === 'connected') callback();
    else (this.connectCallbacks ??= []).push(callback);
  }

  method(
    method: string,
    params: unknown,
    randomSeed: string | undefined,
    timeoutMs: number,
    settlesAtResult = false,
  ): PendingCall {
    this.lastMethodId++;
    const id = String(this.lastMethodId);
    return this.begin({ msg: 'method', id, method, params, randomSeed }, timeoutMs, settlesAtResult);
  }

  subscribe(name: string, params: unknown): PendingCall {
    return this.begin(
      { msg: 'sub', id: randomId(), name, params },
      this.owner.host.settings.timeoutMs,
      false,
    );
  }

  unsubscribe(call: PendingCall): void {
    if (this.calls.get(call.message.id) !== call) return;
    const message = { msg: 'unsub', id: call.message.id };
    // As with Meteor's client, the server never hears of a stop in an outage.
    if (this.connection.state === 'down') this.connection.hold(message);
    else this.connection.send(message);
    this.finish(call);
    this.dropStaleIfCaughtUp();
  }

  /** The promises of open calls never settle, as on a page that has gone. */
  close(): Promise<void> | undefined {
    for (const call of this.calls.values()) call.endWait();
    this.calls.clear();
    clearTimeout(this.timer);
    return this.connection.close();
  }

  socketOpened(): void {
    const open = [...this.calls.values()].filter((call) => call !== this.tokenLogin && !call.hasResult);
    // The server takes a session's messages in order, so all that follows is signed in.
    if (this.owner.signedIn) this.signInAgain(this.owner.signedIn);
    for (const call of open) scopes.run(call.scope, () => this.connection.send(call.message, call.text));
  }

  /** A resumed session goes on where it was: it sends what it owes, and nothing that it has sent before. */
  connected(start: SessionStart): void {
    this.runConnectCallbacks();
    if (start !== 'replaced') return;
    for (const call of this.calls.values()) {
      call.isReady = false;
      // A method that has its result is not sent again, and its `updated` will never come.
      if (call.hasResult) this.finish(call);
    }
    this.owner.store().each('markStale');
    this.hasStaleDocuments = true;
    this.dropStaleIfCaughtUp();
  }

  failed(error: Error, hadSession: boolean): void {
    if (hadSession) {
      // Nothing need be awaiting an idle connection, and its visit must not pass.
      this.owner.host.fail(error);
      return;
    }
    this.owner.forgetSession();
    clearTimeout(this.timer);
    this.runConnectCallbacks(error);
    for (const call of this.calls.values()) {
      call.error = new Error(error.message);
      this.finish(call);
    }
  }

  data(message: DdpMessage, text: string): void {
    this.owner.store().get(textOf(message.collection))?.apply(message, text);
  }

  resultReceived({ id }: DdpCall, message: DdpMessage, text: string): void {
    const call = this.calls.get(id);
    call?.setResult(message, text);
    if (call?.settlesAtResult) call.settle();
  }

  callEnded({ id, kind, outcome, error, resultAt, updatedAt }: DdpCall): void {
    const call = this.calls.get(id);
    if (!call || outcome !== 'answered') return;
    // A new session has ended it, and the journey goes on in `connected`.
    if (resultAt !== undefined && updatedAt === undefined) return;
    call.setError(error);
    if (kind === 'method' || error !== undefined) this.finish(call);
    else {
      call.isReady = true;
      call.settle();
      call.endWait();
    }
    this.dropStaleIfCaughtUp();
  }

  subscriptionClosed({ id }: DdpCall): void {
    const call = this.calls.get(id);
    if (!call) return;
    this.finish(call);
    this.dropStaleIfCaughtUp();
  }

  /** Fails the calls whose time is up, and sets the timer for the next. */
  expireCalls(): void {
    this.timer = undefined;
    const nowMs = performance.now();
    for (const call of this.calls.values()) {
      if (call.dueAt === undefined) continue;
      if (call.dueAt > nowMs) this.wakeBy(call.dueAt);
      else {
        this.connection.giveUp(call.message);
        call.setTimedOut(this.connection.state === 'connected');
        // No `unsub`: that would count it as stopped, and take its wait out of the percentiles.
        this.finish(call);
      }
    }
    this.dropStaleIfCaughtUp();
  }

  private begin(message: CallMessage, timeoutMs: number, settlesAtResult: boolean): PendingCall {
    const call = new PendingCall(message, settlesAtResult, timeoutMs, this.owner.host.pending);
    this.calls.set(message.id, call);
    this.wakeBy(call.beginWait());
    if (this.connection.state === 'down') this.connection.hold(message, call.text);
    else this.connection.send(message, call.text);
    return call;
  }

  private wakeBy(at: number): void {
    if (this.timer && this.timerDueAt <= at) return;
    clearTimeout(this.timer);
    this.timerDueAt = at;
    this.timer = scopes.run(undefined, () =>
      setTimeout(expireCalls, Math.ceil(at - performance.now()), this),
    );
  }

  private signInAgain({ token }: Login): void {
    const { host } = this.owner;
    const earlier = this.tokenLogin;
    // One that a failed attempt left open is repeated, or it would stay unanswered.
    if (earlier && !earlier.hasResult && this.calls.has(earlier.message.id)) {
      this.connection.send(earlier.message, earlier.text);
      return;
    }
    this.tokenLogin = this.method('login', [{ resume: token }], undefined, host.settings.timeoutMs);
    this.tokenLogin.promise.catch((error) => {
      this.owner.hasLostSignIn = true;
      host.fail(new Error(`Could not sign in again. ${messageOf(error)}`));
    });
  }

  private finish(call: PendingCall): void {
    call.settle();
    this.drop(call);
  }

  private drop(call: PendingCall): void {
    call.endWait();
    this.calls.delete(call.message.id);
  }

  private runConnectCallbacks(error?: Error): void {
    for (const callback of this.connectCallbacks ?? []) callback(error);
    this.connectCallbacks = undefined;
  }

  /** Like Meteor's client, it keeps the old session's documents until every subscription is ready again. */
  private dropStaleIfCaughtUp(): void {
    if (!this.hasStaleDocuments) return;
    for (const { message, isReady } of this.calls.values()) if (message.msg === 'sub' && !isReady) return;
    this.hasStaleDocuments = false;
    this.owner.store().each('dropStale');
  }
}

const expireCalls = (session: DdpSession): void => session.expireCalls();
