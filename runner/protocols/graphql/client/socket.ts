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
import { bytesOf, type Frame } from '../../common/tracker.ts';
import { Link, type LinkOwner } from '../../websocket/client/link.ts';
import { errorIn, GraphQlTracker, parseMessage, type GraphQlMessage } from '../tracker.ts';
import { parametersOf } from './parameters.ts';

const SUBPROTOCOL = 'graphql-transport-ws';

export class GraphQlJourneySocket implements GraphQlSocket, LinkOwner {
  readonly link: Link;
  readonly #host: ClientHost;
  readonly #tracker: GraphQlTracker;
  /** By id. The greeting has none. */
  readonly #calls = new Map<unknown, AwaitedCall>();
  readonly #subscriptions = new Map<unknown, Inbox<unknown>>();
  #lastId = 0;

  constructor(host: ClientHost, address: string) {
    this.#host = host;
    this.link = new Link(host, address, this);
    const connection = {
      url: this.link.url.href,
      openedAt: this.link.openedAt,
      isOwn: true,
      page: undefined,
    };
    const isHeard = (id: unknown): boolean =>
      !host.isOver && (this.#calls.has(id) || this.#subscriptions.get(id)?.isAwaited === true);
    this.#tracker = new GraphQlTracker(connection, host.meter, isHeard);
  }

  async open(params: Record<string, unknown> | undefined, { timeout }: WaitOptions): Promise<void> {
    await this.link.open({ protocols: [SUBPROTOCOL], timeout });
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
    const code = errorIn(message);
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
    });
    this.#calls.set(id, call);
    return call.promise;
  }

  #send(message: GraphQlMessage): void {
    const text = JSON.stringify(message);
    const at = now();
    this.link.send(text);
    this.#host.meter.value('app', text);
    this.#tracker.message('sent', text, message, at);
  }
}
