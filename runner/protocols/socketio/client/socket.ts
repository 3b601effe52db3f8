// One namespace, as a journey uses it.
import { PacketType } from 'socket.io-parser';
import type { Pattern, WaitOptions } from '../../../api/messages.ts';
import { haltJourney } from '../../../api/scope.ts';
import type { SocketIoSocket } from '../../../api/socketio.ts';
import { now } from '../../../core/clock.ts';
import type { Interval } from '../../../core/meter.ts';
import { AwaitedCall } from '../../common/awaited-call.ts';
import type { ClientHost } from '../../common/client.ts';
import { Inbox, matches } from '../../common/inbox.ts';
import { LINGER_MS } from '../../common/late-refusals.ts';
import type { Frame } from '../../common/tracker.ts';
import type { ReadPacket } from '../packets.ts';
import { framesOf, type Connection, type Member } from './connection.ts';

/** A server drops the connection of a client that emits one of these. */
const RESERVED = /^(connect|connect_error|disconnect|disconnecting|newListener|removeListener)$/;

/** An event that awaits its acknowledgement, or the request to join. */
interface Request {
  call: AwaitedCall;
  /** Whether the journey gets every argument of the acknowledgement, and not only the first. */
  takesAll: boolean;
}

function checkEvent(method: string, event: unknown, args: unknown[]): void {
  if ((typeof event !== 'string' && typeof event !== 'number') || RESERVED.test(String(event)))
    throw new TypeError(`${method}() takes the name of an event first, and none that Socket.IO reserves`);
  if (args.some((one) => typeof one === 'function'))
    throw new TypeError(`${method}() takes no callback; await call() for an acknowledgement`);
}

export class NamespaceSocket implements SocketIoSocket, Member {
  id = '';
  readonly #host: ClientHost;
  readonly #connection: Connection;
  readonly #namespace: string;
  readonly #inbox: Inbox<unknown[]>;
  /** By id. The request to join has none. */
  readonly #requests = new Map<number | undefined, Request>();
  #auth: object | undefined;
  /** What a server with connection state recovery needs to send the events that were missed. */
  #recovery: { pid: unknown; offset?: string } | undefined;
  /** From a loss until it has joined again: what the journey has sent meanwhile, by its id if it is a call. */
  #held: { id: number | undefined; frames: Frame[]; wait: Interval | undefined }[] | undefined;
  #nextId = 0;
  #isLeaving = false;
  #endedBy: Error | undefined;

  constructor(host: ClientHost, connection: Connection, namespace: string) {
    this.#host = host;
    this.#connection = connection;
    this.#namespace = namespace;
    this.#inbox = new Inbox(host);
    connection.add(namespace, this);
  }

  /** `frames` are those of the CONNECT packet. */
  join(frames: Frame[], auth: object | undefined, timeoutMs: number): Promise<SocketIoSocket> {
    this.#auth = auth;
    const title = `Socket.IO's connect to "${this.#namespace}"`;
    const call = new AwaitedCall(this.#host, title, timeoutMs, () => this.#expire(undefined));
    return this.#request(undefined, { call, takesAll: false }, frames);
  }

  call<Result>(event: string, ...args: unknown[]): Promise<Result> {
    return this.#call(event, args, false);
  }

  callAll<Results>(event: string, ...args: unknown[]): Promise<Results> {
    return this.#call(event, args, true);
  }

  emit(event: string, ...args: unknown[]): void {
    if (this.#host.isOver) return;
    checkEvent('emit', event, args);
    const unsent = this.#errorIfClosed(`Event "${event}"`);
    if (unsent) throw unsent;
    this.#send(PacketType.EVENT, [event, ...args]);
    this.#host.lingerUntil = now() + LINGER_MS;
  }

  async receive<Payload>(event: string, pattern?: Pattern, options?: WaitOptions): Promise<Payload> {
    checkEvent('receive', event, []);
    const test = ([name, payload]: unknown[]): boolean => name === event && matches(pattern, payload);
    const [, payload] = await this.#inbox.take(`the event "${event}"`, test, options);
    return payload as Payload;
  }

  /** It leaves once its calls have been answered. */
  close(): void {
    this.#isLeaving = true;
    if (this.#endedBy || this.#held || this.#requests.size > 0) return;
    this.#send(PacketType.DISCONNECT);
    this.end(new Error('the journey has closed the socket'));
  }

  packet({ type, id, data, bytes }: ReadPacket, refusal: string | undefined): boolean {
    if (type === PacketType.EVENT) {
      // A server that asks for an acknowledgement may hold something open until it has one.
      if (id !== undefined) this.#send(PacketType.ACK, [], id);
      const offset = (data as unknown[]).at(-1);
      if (this.#recovery && typeof offset === 'string') this.#recovery.offset = offset;
      return this.#inbox.add(data as unknown[], bytes);
    }
    if (type === PacketType.ACK && id !== undefined) this.#answer(id, data as unknown[], refusal);
    else if (type === PacketType.CONNECT) {
      const { sid = '', pid } = (data ?? {}) as { sid?: string; pid?: unknown };
      this.id = sid;
      if (pid !== undefined) this.#recovery = { ...this.#recovery, pid };
      this.#sendHeld();
      this.#answer(undefined, [this], undefined);
    } else if (type === PacketType.CONNECT_ERROR) {
      // After a reconnect no call of the journey's awaits this answer.
      if (this.#held && !this.#requests.has(undefined))
        this.#host.fail(new Error(`Socket.IO's reconnect to "${this.#namespace}" was refused: ${refusal}`));
      this.#answer(undefined, [data], refusal);
      this.end(new Error('the server has refused the socket'));
    } else if (type === PacketType.DISCONNECT) this.end(new Error('the server has disconnected the socket'));
    return false;
  }

  /** As in Socket.IO's client, a call that was sent is not sent again, and rejects. */
  suspend(cause: Error): void {
    if (this.#held) return;
    this.#held = [];
    for (const id of this.#requests.keys()) if (id !== undefined) this.#take(id)?.call.cutOff(cause);
  }

  rejoin(): void {
    const data = this.#recovery ? { ...this.#recovery, ...this.#auth } : this.#auth;
    this.#connection.send(framesOf({ type: PacketType.CONNECT, nsp: this.#namespace, data }));
  }

  end(cause: Error): void {
    if (this.#endedBy) return;
    this.#endedBy = cause;
    for (const { call } of this.#requests.values()) call.cutOff(cause);
    this.#requests.clear();
    for (const { wait } of this.#held ?? []) if (wait) wait.to = now();
    this.#inbox.end(cause);
    this.#connection.remove(this.#namespace);
  }

  #call<Result>(event: string, args: unknown[], takesAll: boolean): Promise<Result> {
    if (this.#host.isOver) return haltJourney();
    checkEvent('call', event, args);
    const title = `Event "${event}"`;
    const unsent = this.#errorIfClosed(title);
    if (unsent) return Promise.reject(unsent);
    const id = this.#nextId++;
    const frames = framesOf({ type: PacketType.EVENT, nsp: this.#namespace, id, data: [event, ...args] });
    const call = new AwaitedCall(this.#host, title, this.#host.settings.timeoutMs, () => this.#expire(id));
    return this.#request(id, { call, takesAll }, frames);
  }

  #errorIfClosed(title: string): Error | undefined {
    if (!this.#endedBy && !this.#isLeaving) return undefined;
    return new Error(
      `${title} cannot be sent: ${this.#endedBy?.message ?? 'the journey has closed the socket'}`,
    );
  }

  #send(type: PacketType, data?: unknown[], id?: number): void {
    this.#sendOrHold(undefined, framesOf({ type, nsp: this.#namespace, id, data }));
  }

  #sendOrHold(id: number | undefined, frames: Frame[]): void {
    if (!this.#held) this.#connection.send(frames);
    else
      this.#held.push({
        id,
        frames,
        wait: id === undefined ? undefined : this.#host.meter.awaitServer(now()),
      });
  }

  /** A call whose time ran out meanwhile is not sent. */
  #sendHeld(): void {
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const { wait } of held) if (wait) wait.to = now();
    for (const { id, frames } of held)
      if (id === undefined || this.#requests.has(id)) this.#connection.send(frames);
  }

  #request<Result>(id: number | undefined, request: Request, frames: Frame[]): Promise<Result> {
    this.#requests.set(id, request);
    if (id === undefined) this.#connection.send(frames);
    else this.#sendOrHold(id, frames);
    return request.call.promise as Promise<Result>;
  }

  #expire(id: number | undefined): void {
    this.#connection.giveUp(this.#namespace, id);
    this.#take(id)?.call.timedOut();
    if (id === undefined) this.end(new Error('it was never connected'));
  }

  #answer(id: number | undefined, args: unknown[], refusal: string | undefined): void {
    const request = this.#take(id);
    const reply = request?.takesAll ? args : args[0];
    if (refusal === undefined) request?.call.answered(reply);
    else request?.call.refused(refusal, reply);
  }

  #take(id: number | undefined): Request | undefined {
    const request = this.#requests.get(id);
    this.#requests.delete(id);
    if (this.#isLeaving) this.close();
    return request;
  }
}
