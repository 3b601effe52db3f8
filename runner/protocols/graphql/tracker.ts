// GraphQL over a WebSocket: graphql-ws's protocol, and that of subscriptions-transport-ws before it.
import type { CallEnd } from '../../core/calls.ts';
import type { Meter, OpenCall, Wait } from '../../core/meter.ts';
import { isObject, parseJson } from '../../redaction/shapes.ts';
import {
  bytesOf,
  type ConnectionInfo,
  type Direction,
  type Frame,
  type Tracker,
  type TrackerFactory,
} from '../common/tracker.ts';
import { codeOfErrors, operationOf, type Operation } from './operations.ts';

const INIT = 'connection_init';
const MAX_OPEN = 10_000;

export interface GraphQlMessage {
  type?: unknown;
  id?: unknown;
  payload?: unknown;
}

interface OpenOperation extends Operation {
  /** Undefined once a subscription has had a result. */
  call: OpenCall | undefined;
}

export function parseMessage(frame: Frame | undefined): GraphQlMessage {
  const message = typeof frame === 'string' ? parseJson(frame) : undefined;
  return isObject(message) ? message : {};
}

/** The code of the error that a server's message reports, if it does. */
export function errorIn({ type, payload }: GraphQlMessage): string | undefined {
  const errors = isObject(payload) ? payload.errors : undefined;
  if (type === 'error' || type === 'connection_error') return codeOfErrors(errors ?? payload) ?? 'error';
  return type === 'next' || type === 'data' ? codeOfErrors(errors) : undefined;
}

export class GraphQlTracker implements Tracker {
  readonly isReplayable = true;
  private readonly open = new Map<unknown, OpenOperation>();
  /** The wait for the server's acknowledgement, without which the client sends no operation. */
  private greeting: Wait | undefined;

  /** `isHeard` says whether a protocol journey is told of an operation's failure. */
  constructor(
    private readonly connection: Pick<ConnectionInfo, 'url' | 'openedAt' | 'isOwn' | 'page'>,
    private readonly meter: Meter,
    private readonly isHeard: (id: unknown) => boolean = () => false,
  ) {}

  frame(direction: Direction, data: Frame, at: number): void {
    this.message(direction, data, parseMessage(data), at);
  }

  /** `frame`, for a caller that has parsed it. */
  message(direction: Direction, data: Frame, message: GraphQlMessage, at: number): void {
    const { meter } = this;
    const { url, openedAt, page } = this.connection;
    meter.message('graphql', { detail: direction, step: meter.stepAt(at, page) }, bytesOf(data));
    if (typeof data === 'string')
      meter.note({ kind: 'message', protocol: 'graphql', direction, text: data, at, url, openedAt });
    if (direction === 'sent') this.sent(message, at);
    else this.received(message, at);
  }

  /** A subscription has no answer to wait for. */
  openCalls(): { name: string; from: number }[] {
    const calls = [...this.open.values()].flatMap(({ type, call }) =>
      call && type !== 'subscription' ? call : [],
    );
    return this.greeting ? [{ name: INIT, from: this.greeting.from }, ...calls] : calls;
  }

  /** A protocol journey waits no longer for the operation. */
  giveUp(id: unknown, at: number): void {
    this.finish(id, { to: at, outcome: 'unanswered' });
  }

  close(at: number, isLost: boolean): void {
    if (isLost) this.endGreeting(at, 'refused');
    else if (this.greeting)
      this.begin({ name: INIT, type: 'query' }, this.greeting.from, false).cut(at, this.isHeard(undefined));
    this.endGreeting(at, undefined);
    for (const [id, { type, call }] of this.open) {
      if (type === 'subscription') this.stop(id, at);
      else if (isLost) this.giveUp(id, at);
      else call?.cut(at, this.isHeard(id));
    }
    this.open.clear();
  }

  private sent({ type, id, payload }: GraphQlMessage, at: number): void {
    if (type === INIT) this.greeting ??= this.meter.awaitServer(at);
    else if (type === 'complete' || type === 'stop') this.stop(id, at);
    else if (type === 'subscribe' || type === 'start') {
      const operation = operationOf(payload) ?? { name: '(unreadable)', type: 'query' };
      const [oldest] = this.open.keys();
      if (this.open.size < MAX_OPEN || this.open.has(id)) this.stop(id, at);
      else if (this.open.get(oldest)?.type === 'subscription') this.stop(oldest, at);
      else this.giveUp(oldest, at);
      this.open.set(id, { ...operation, call: this.begin(operation, at, operation.type !== 'subscription') });
    }
  }

  private received(message: GraphQlMessage, to: number): void {
    const { type, id } = message;
    const code = errorIn(message);
    if (type === 'connection_ack' || type === 'connection_error') this.endGreeting(to, code);
    const operation = this.open.get(id);
    const isResult = type === 'next' || type === 'data';
    if (!operation || !(isResult || type === 'error' || type === 'complete')) return;
    // When a subscription's result comes is up to whoever causes it, so that is no response time.
    const isTimed = operation.type !== 'subscription';
    if (code !== undefined) operation.call ??= this.begin(operation, to, false);
    operation.call?.end({
      to,
      outcome: code === undefined ? 'ok' : 'error',
      code,
      isTimed,
      isReported: this.isHeard(id),
    });
    operation.call = undefined;
    if (!isResult) this.open.delete(id);
  }

  private stop(id: unknown, to: number): void {
    this.finish(id, { to, outcome: 'cancelled', isTimed: this.open.get(id)?.type !== 'subscription' });
  }

  private finish(id: unknown, end: CallEnd): void {
    this.open.get(id)?.call?.end({ ...end, isReported: this.isHeard(id) });
    this.open.delete(id);
  }

  /** Like a socket's handshake, the greeting is a call only if it fails. */
  private endGreeting(to: number, code: string | undefined): void {
    const { greeting } = this;
    if (!greeting) return;
    this.greeting = undefined;
    greeting.to = to;
    if (code === undefined) return;
    const call = this.begin({ name: INIT, type: 'query' }, greeting.from, false);
    call.end({ to, outcome: 'error', code, isTimed: false, isReported: this.isHeard(undefined) });
  }

  private begin({ name, type }: Operation, from: number, isAwaited: boolean): OpenCall {
    const { isOwn, page } = this.connection;
    return this.meter.call({
      kind: 'graphql.operation',
      name,
      from,
      writes: type === 'mutation',
      isOwn,
      isAwaited,
      page,
    });
  }
}

export const createGraphQlTracker: TrackerFactory = (connection, meter) =>
  parseMessage(connection.firstSent).type === INIT ? new GraphQlTracker(connection, meter) : undefined;
