// One DDP session as the journey sees it, from its first use to `disconnect`, however often it reconnects.
import { performance } from 'node:perf_hooks';
import { textOf, type DdpMessage } from '../../protocols/ddp/messages.ts';
import { randomId } from '../../protocols/ddp/ids.ts';
import type { Login } from '../../api/ddp.ts';
import { scopes } from '../../api/scope.ts';
import { messageOf } from '../../core/errors.ts';
import { Call, type Request } from './calls.ts';
import type { Store } from './documents.ts';
import { Link, type LinkOwner } from './link.ts';
import type { Requests } from './requests.ts';
import type { Visitor } from './visitor.ts';
import type { Outstanding } from './waits.ts';

/** What outlasts a conversation. */
export interface Client {
  visitor: Visitor;
  requests: Requests;
  outstanding: Outstanding;
  signedIn: Login | undefined;
  hasLostToken: boolean;
  store(): Store;
  /** The conversation could not begin. */
  forget(): void;
}

export class Conversation implements LinkOwner {
  private readonly link: Link;
  /** In the order in which the journey made them. */
  private readonly calls = new Map<string, Call>();
  private lastMethodId = 0;
  private resuming: Call | undefined;
  private hasStaleDocuments = false;
  /** One timer for all calls, left running when they are answered: one each would be a twentieth of their cost. */
  private alarm: NodeJS.Timeout | undefined;
  private alarmAt = 0;
  private connecting: ((error?: Error) => void)[] | undefined;

  constructor(private readonly client: Client) {
    this.link = new Link(client.visitor, client.requests, this);
  }

  get isLost(): boolean {
    return this.link.isLost;
  }

  /** Calls back when there is a session, or cannot be one. */
  whenConnected(callback: (error?: Error) => void): void {
    if (this.link.state === 'connected') callback();
    else (this.connecting ??= []).push(callback);
  }

  method(
    method: string,
    params: unknown,
    randomSeed: string | undefined,
    timeoutMs: number,
    endsAtResult = false,
  ): Call {
    const id = String(++this.lastMethodId);
    return this.begin({ msg: 'method', id, method, params, randomSeed }, timeoutMs, endsAtResult);
  }

  subscribe(name: string, params: unknown): Call {
    return this.begin(
      { msg: 'sub', id: randomId(), name, params },
      this.client.visitor.setup.timeoutMs,
      false,
    );
  }

  unsubscribe(call: Call): void {
    if (this.calls.get(call.request.id) !== call) return;
    if (this.link.state !== 'down') this.link.send({ msg: 'unsub', id: call.request.id });
    this.finish(call);
  }

  /** Calls that are still open get no answer, as on a page that has gone. */
  close(): Promise<void> | undefined {
    for (const call of this.calls.values()) call.end();
    this.calls.clear();
    clearTimeout(this.alarm);
    return this.link.close();
  }

  opened(): void {
    if (this.resuming) this.drop(this.resuming);
    const outstanding = [...this.calls.values()];
    // The server takes a session's messages in order, so all that follows is signed in.
    if (this.client.signedIn) this.resume(this.client.signedIn);
    for (const call of outstanding) {
      call.hasData = false;
      if (!call.hasResult) scopes.run(call.scope, () => this.link.send(call.request, call.text));
    }
  }

  connected(isReconnect: boolean): void {
    this.tellConnecting();
    if (!isReconnect) return;
    // A method that has its result is not sent again, and its `updated` will never come.
    for (const call of this.calls.values()) if (call.hasResult) this.finish(call);
    this.client.store().each('markStale');
    this.hasStaleDocuments = true;
    this.dropStaleIfCaughtUp();
  }

  heard(message: DdpMessage, text: string): void {
    switch (message.msg) {
      case 'added':
      case 'changed':
      case 'removed':
        return this.client.store().get(textOf(message.collection))?.apply(message, text);
      case 'result':
        return this.answered(message, text);
      case 'updated':
        return this.gotData(message.methods, 'method');
      case 'ready':
        this.gotData(message.subs, 'sub');
        return this.dropStaleIfCaughtUp();
      case 'nosub':
        return this.refused(message.id, message.error);
      case 'error':
        return this.refused((message.offendingMessage as DdpMessage | null)?.id, {
          error: 400,
          reason: message.reason,
        });
      default:
    }
  }

  failed(error: Error, hadSession: boolean): void {
    // Nothing need be awaiting an idle connection, and its visit must not pass.
    if (hadSession) return this.client.visitor.host.fail(error);
    this.client.forget();
    clearTimeout(this.alarm);
    this.tellConnecting(error);
    for (const call of this.calls.values()) {
      call.error = new Error(error.message);
      this.finish(call);
    }
  }

  expire(): void {
    this.alarm = undefined;
    const nowMs = performance.now();
    for (const call of this.calls.values()) {
      if (call.dueAt === undefined) continue;
      if (call.dueAt > nowMs) this.wakeBy(call.dueAt);
      else {
        this.link.giveUp(call.request);
        call.takeTimeout(this.link.state === 'connected');
        // No `unsub`: that would count it as stopped, and take its wait out of the percentiles.
        this.finish(call);
      }
    }
  }

  private begin(request: Request, timeoutMs: number, endsAtResult: boolean): Call {
    const call = new Call(request, endsAtResult, timeoutMs, this.client.outstanding);
    this.calls.set(request.id, call);
    this.wakeBy(call.begin());
    if (this.link.state === 'down') this.link.hold(request, call.text);
    else this.link.send(request, call.text);
    return call;
  }

  private wakeBy(at: number): void {
    if (this.alarm && this.alarmAt <= at) return;
    clearTimeout(this.alarm);
    this.alarmAt = at;
    this.alarm = scopes.run(undefined, () => setTimeout(expire, Math.ceil(at - performance.now()), this));
  }

  private resume({ token }: Login): void {
    const { host, setup } = this.client.visitor;
    this.resuming = this.method('login', [{ resume: token }], undefined, setup.timeoutMs);
    this.resuming.promise.catch((error) => {
      this.client.hasLostToken = true;
      host.fail(new Error(`Could not sign in again. ${messageOf(error)}`));
    });
  }

  private answered(message: DdpMessage, text: string): void {
    const call = this.calls.get(message.id as string);
    if (call?.request.msg !== 'method') return;
    call.takeResult(message, text);
    if (call.hasData) this.finish(call);
    else if (call.endsAtResult) call.settle();
  }

  private gotData(ids: unknown, kind: Request['msg']): void {
    for (const id of Array.isArray(ids) ? ids : []) {
      const call = this.calls.get(id as string);
      if (call?.request.msg !== kind) continue;
      call.hasData = true;
      if (call.hasResult) this.finish(call);
      else if (kind === 'sub') {
        call.settle();
        call.end();
      }
    }
  }

  private refused(id: unknown, error: unknown): void {
    const call = this.calls.get(id as string);
    if (!call) return;
    call.takeError(error);
    this.finish(call);
    this.dropStaleIfCaughtUp();
  }

  private finish(call: Call): void {
    call.settle();
    this.drop(call);
  }

  private drop(call: Call): void {
    call.end();
    this.calls.delete(call.request.id);
  }

  private tellConnecting(error?: Error): void {
    for (const callback of this.connecting ?? []) callback(error);
    this.connecting = undefined;
  }

  /** Like Meteor's client, it shows the old documents until every subscription is ready again. */
  private dropStaleIfCaughtUp(): void {
    if (!this.hasStaleDocuments) return;
    for (const { request, hasData } of this.calls.values()) if (request.msg === 'sub' && !hasData) return;
    this.hasStaleDocuments = false;
    this.client.store().each('dropStale');
  }
}

const expire = (conversation: Conversation): void => conversation.expire();
