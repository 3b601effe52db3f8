// One namespace, as a journey uses it.
import { PacketType } from 'socket.io-parser';
import { RefusalError, type Pattern, type WaitOptions } from '../../../api/messages.ts';
import { haltJourney, scopes, type Scope } from '../../../api/scope.ts';
import type { SocketIoSocket } from '../../../api/socketio.ts';
import { formatDuration } from '../../../core/format.ts';
import { rejectionInJourney } from '../../common/client-helpers.ts';
import type { ClientHost } from '../../common/client.ts';
import { Inbox, matches } from '../../common/inbox.ts';
import type { Frame } from '../../common/tracker.ts';
import type { ReadPacket } from '../packets.ts';
import { framesOf, type Connection, type Member } from './connection.ts';

/** A server drops the connection of a client that emits one of these. */
const RESERVED = /^(connect|connect_error|disconnect|disconnecting|newListener|removeListener)$/;

/** An event that awaits its acknowledgement, or the request to join. */
interface Request {
  /** Begins the sentence of its error. */
  title: string;
  resolve(value: unknown): void;
  timer: NodeJS.Timeout;
  /** Node 24 blames an error that nothing awaited on the scope in which it was thrown. */
  scope: Scope | undefined;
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
  join(frames: Frame[], timeoutMs: number): Promise<SocketIoSocket> {
    return this.#request(undefined, `Socket.IO's connect to "${this.#namespace}"`, frames, timeoutMs);
  }

  call<Result>(event: string, ...args: unknown[]): Promise<Result> {
    if (this.#host.isOver) return haltJourney();
    checkEvent('call', event, args);
    const title = `Event "${event}"`;
    const unsent = this.#errorIfClosed(title);
    if (unsent) return Promise.reject(unsent);
    const id = this.#nextId++;
    const frames = framesOf({ type: PacketType.EVENT, nsp: this.#namespace, id, data: [event, ...args] });
    return this.#request(id, title, frames, this.#host.settings.timeoutMs);
  }

  emit(event: string, ...args: unknown[]): void {
    if (this.#host.isOver) return;
    checkEvent('emit', event, args);
    const unsent = this.#errorIfClosed(`Event "${event}"`);
    if (unsent) throw unsent;
    this.#send(PacketType.EVENT, [event, ...args]);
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
    if (this.#endedBy || this.#requests.size > 0) return;
    this.#send(PacketType.DISCONNECT);
    this.end(new Error('the journey has closed the socket'));
  }

  packet({ type, id, data, bytes }: ReadPacket, refusal: string | undefined): void {
    if (type === PacketType.EVENT) {
      // A server that asks for an acknowledgement may hold something open until it has one.
      if (id !== undefined) this.#send(PacketType.ACK, [], id);
      this.#inbox.add(data as unknown[], bytes);
    } else if (type === PacketType.ACK && id !== undefined) this.#answer(id, (data as unknown[])[0], refusal);
    else if (type === PacketType.CONNECT) {
      this.id = (data as { sid?: string } | undefined)?.sid ?? '';
      this.#settle(undefined, this);
    } else if (type === PacketType.CONNECT_ERROR) {
      this.#answer(undefined, data, refusal);
      this.end(new Error('the server has refused the socket'));
    } else if (type === PacketType.DISCONNECT) this.end(new Error('the server has disconnected the socket'));
  }

  end(cause: Error): void {
    if (this.#endedBy) return;
    this.#endedBy = cause;
    for (const [id, { title }] of this.#requests)
      this.#settle(id, new Error(`${title} got no answer: ${cause.message}`));
    this.#inbox.end(cause);
    this.#connection.remove(this.#namespace);
  }

  #errorIfClosed(title: string): Error | undefined {
    if (!this.#endedBy && !this.#isLeaving) return undefined;
    return new Error(
      `${title} cannot be sent: ${this.#endedBy?.message ?? 'the journey has closed the socket'}`,
    );
  }

  #send(type: PacketType, data?: unknown[], id?: number): void {
    this.#connection.send(framesOf({ type, nsp: this.#namespace, id, data }));
  }

  #request<Result>(
    id: number | undefined,
    title: string,
    frames: Frame[],
    timeoutMs: number,
  ): Promise<Result> {
    return new Promise((resolve) => {
      const expire = (): void => {
        const error = new Error(`${title} got no answer within ${formatDuration(timeoutMs)}`);
        this.#connection.giveUp(this.#namespace, id);
        this.#settle(id, error);
        if (id === undefined) this.end(error);
      };
      this.#requests.set(id, {
        title,
        resolve,
        timer: setTimeout(expire, timeoutMs),
        scope: scopes.getStore(),
      });
      this.#host.pending.add();
      this.#connection.send(frames);
    });
  }

  #answer(id: number | undefined, reply: unknown, refusal: string | undefined): void {
    if (refusal === undefined) {
      this.#settle(id, reply);
      return;
    }
    const title = this.#requests.get(id)?.title ?? '';
    this.#settle(id, new RefusalError(`${title} was refused: ${refusal}`, refusal, reply));
  }

  /** Once the visit is over nothing settles, which stops the journey's code. */
  #settle(id: number | undefined, outcome: unknown): void {
    const request = this.#requests.get(id);
    if (!request) return;
    this.#requests.delete(id);
    clearTimeout(request.timer);
    if (!this.#host.isOver)
      scopes.run(request.scope, () =>
        request.resolve(outcome instanceof Error ? rejectionInJourney(outcome) : outcome),
      );
    if (this.#isLeaving) this.close();
    this.#host.pending.remove();
  }
}
