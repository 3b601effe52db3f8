// A protocol journey's socket in graphql-ws's protocol.
import type {
  GraphQlSocket,
  GraphQlSubscription,
  OperationOptions,
  Variables,
} from '../../../api/graphql.ts';
import { RefusalError, type WaitOptions } from '../../../api/messages.ts';
import { haltJourney } from '../../../api/scope.ts';
import { now } from '../../../core/clock.ts';
import { isObject } from '../../../redaction/shapes.ts';
import { AwaitedCall } from '../../common/awaited-call.ts';
import { checkOptions, timeoutOf } from '../../common/client-helpers.ts';
import type { ClientHost } from '../../common/client.ts';
import { Inbox, matches } from '../../common/inbox.ts';
import type { Backoff } from '../../common/reconnection.ts';
import { bytesOf, type Frame } from '../../common/tracker.ts';
import { Link, type LinkOwner } from '../../websocket/client/link.ts';
import { errorIn, GraphQlTracker, parseMessage, type GraphQlMessage } from '../tracker.ts';
import { parametersOf } from './parameters.ts';

const SUBPROTOCOL = 'graphql-transport-ws';

/** As in graphql-ws's client: five attempts, after 1 s and then twice as long each time, and 0.3 to 3 s more. */
const retryDelayMs: Backoff = (failures, jitter) =>
  failures < 5 ? 1000 * 2 ** failures + 300 + 2700 * jitter : undefined;

export class GraphQlJourneySocket implements GraphQlSocket, LinkOwner {
  readonly link: Link;
  readonly #host: ClientHost;
  #tracker: GraphQlTracker;
  /** By id. The greeting has none. */
  readonly #calls = new Map<unknown, AwaitedCall>();
  readonly #subscriptions = new Map<unknown, Inbox<unknown>>();
  /** By id: the greeting, and the operations that have not ended. graphql-ws's client sends them again after a reconnect. */
  readonly #sent = new Map<unknown, GraphQlMessage>();
  /** From a loss until the server has acknowledged the new socket. */
  #isSuspended = false;
  #lastId = 0;

  constructor(host: ClientHost, address: string) {
    this.#host = host;
    this.link = new Link(host, address, this);
    this.#tracker = this.#track();
  }

  async open(params: Record<string, unknown> | undefined, { timeout }: WaitOptions): Promise<void> {
    await this.link.open({ protocols: [SUBPROTOCOL], timeout }, retryDelayMs);
    await this.#ask({ type: 'connection_init', payload: params }, `The greeting of ${this.link.route}`, {
      timeout,
    });
  }

  call<Data>(query: string, variables?: Variables, options: OperationOptions = {}): Promise<Data> {
    if (this.#host.isOver) return haltJourney();
    checkOptions('call()', options, ['operationName', 'timeout']);
    const { parameters, name } = parametersOf(query, variables, options, false);
    const message = { id: String(++this.#lastId), type: 'subscribe', payload: parameters };
    return this.#ask(message, `Operation "${name}"`, options) as Promise<Data>;
  }

  subscribe(query: string, variables?: Variables, options: OperationOptions = {}): GraphQlSubscription {
    checkOptions('subscribe()', options, ['operationName']);
    const { parameters, name } = parametersOf(query, variables, options, true);
    const id = String(++this.#lastId);
    const inbox = new Inbox<unknown>(this.#host);
    if (!this.#host.isOver) this.#send({ id, type: 'subscribe', payload: parameters });
    this.#subscriptions.set(id, inbox);
    return {
      receive: <Data>(...[pattern, wait]: Parameters<GraphQlSubscription['receive']>) =>
        inbox.take(`a result of "${name}"`, (data) => matches(pattern, data), wait) as Promise<Data>,
      stop: () => {
        if (this.#subscriptions.delete(id)) this.#send({ id, type: 'complete' });
        inbox.end(new Error('it was stopped'));
      },
    };
  }

  close(): void {
    void this.link.close();
  }

  received(frame: Frame, at: number): void {
    const message = parseMessage(frame);
    const { type, id, payload } = message;
    if (typeof frame === 'string') this.#host.meter.value('app', frame);
    this.#tracker.message('received', frame, message, at);
    if (type === 'ping') this.#send({ type: 'pong' });
    if (type === 'ping' || type === 'pong' || (id === undefined && type !== 'connection_ack')) return;
    if (type === 'connection_ack' && this.#isSuspended) this.#resend();
    const code = errorIn(message);
    if (id !== undefined && (type !== 'next' || !this.#subscriptions.has(id))) this.#sent.delete(id);
    const data = isObject(payload) ? payload.data : undefined;
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (code === undefined) call?.answered(data);
    else call?.refused(code, payload);
    const inbox = this.#subscriptions.get(id);
    if (code !== undefined)
      inbox?.fail(new RefusalError(`The subscription was refused: ${code}`, code, payload));
    else if (type === 'next') inbox?.add(data, bytesOf(frame));
    if (type === 'next') return;
    inbox?.end(new Error(code === undefined ? 'the server completed it' : `it was refused: ${code}`));
    this.#subscriptions.delete(id);
  }

  suspended(): void {
    this.#isSuspended = true;
    this.#tracker.close(now(), true);
  }

  resumed(): void {
    this.#tracker = this.#track();
    const greeting = this.#sent.get(undefined);
    if (greeting) this.#write(greeting);
    else this.#isSuspended = false;
  }

  ended(cause: Error, isLost: boolean): void {
    this.#tracker.close(now(), isLost);
    for (const call of this.#calls.values()) call.cutOff(cause);
    for (const inbox of this.#subscriptions.values()) inbox.end(cause);
    this.#calls.clear();
    this.#subscriptions.clear();
  }

  #ask(message: GraphQlMessage, title: string, { timeout }: WaitOptions): Promise<unknown> {
    const { id } = message;
    const timeoutMs = timeoutOf(timeout, this.#host.settings.timeoutMs);
    this.#send(message);
    const call = new AwaitedCall(this.#host, title, timeoutMs, () => {
      this.#tracker.giveUp(id, now());
      call.timedOut();
      if (id === undefined) this.close();
      this.#calls.delete(id);
      this.#sent.delete(id);
    });
    this.#calls.set(id, call);
    return call.promise;
  }

  #track(): GraphQlTracker {
    const host = this.#host;
    const connection = {
      url: this.link.url.href,
      openedAt: now(),
      isOwn: true,
      page: undefined,
    };
    const isHeard = (id: unknown): boolean =>
      !host.isOver && (this.#calls.has(id) || this.#subscriptions.get(id)?.isAwaited === true);
    return new GraphQlTracker(connection, host.meter, isHeard);
  }

  #resend(): void {
    this.#isSuspended = false;
    for (const [id, message] of this.#sent) if (id !== undefined) this.#write(message);
  }

  #send(message: GraphQlMessage): void {
    const { type, id } = message;
    if (type === 'complete') this.#sent.delete(id);
    else if (type !== 'pong') this.#sent.set(id, message);
    if (!this.#isSuspended || !this.link.isOpen) this.#write(message);
  }

  #write(message: GraphQlMessage): void {
    const text = JSON.stringify(message);
    const at = now();
    this.link.send(text);
    this.#host.meter.value('app', text);
    this.#tracker.message('sent', text, message, at);
  }
}
