// One stream of server-sent events, as a protocol journey reads it.
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { EventSourceMessage } from 'eventsource-parser';
import { Reconnection } from '../../protocols/common/reconnection.ts';
import type { EventStream } from '../../api/http.ts';
import type { Pattern, WaitOptions } from '../../api/messages.ts';
import { scopes } from '../../api/scope.ts';
import { now } from '../../core/clock.ts';
import type { Cancellable } from '../../protocols/common/client.ts';
import { Inbox, matches } from '../../protocols/common/inbox.ts';
import type { RawRequest, RawResponse } from '../../protocols/common/raw-http.ts';
import { errorCodeOrMessage } from '../../protocols/common/socket-errors.ts';
import { EVENT_STREAM, eventReader, MeteredStream } from '../../protocols/http/event-stream.ts';
import { MeteredRequest } from '../../protocols/http/meter.ts';
import { parseJson } from '../../redaction/shapes.ts';
import type { VisitClientHost } from './client-host.ts';

/** A server may send no headers until it has an event, which the journey's next action may have to cause. */
const HEADERS_MS = 1000;
/** How long Chromium's `EventSource` waits to reconnect, unless the stream says. */
const RETRY_MS = 3000;
const UNPACKERS = new Map<unknown, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

interface StreamEvent {
  name: string;
  text: string;
}

/** The request that a redirect leads to, or undefined if the response is none. Throws if it may not be followed. */
export type Follow = (request: RawRequest, response: RawResponse) => RawRequest | undefined;

function dataOf({ text }: StreamEvent): unknown {
  const parsed = parseJson(text);
  return parsed === undefined ? text : parsed;
}

export class ClientEventStream implements EventStream {
  readonly #host: VisitClientHost;
  readonly #name: string | undefined;
  readonly #follow: Follow;
  readonly #inbox: Inbox<StreamEvent>;
  #exchange: Cancellable | undefined;
  /** The request, until it is answered. */
  #request: MeteredRequest | undefined;
  /** The journey's wait in `http.events`, while that lasts. */
  #opening: { resolve(): void; reject(error: Error): void; timer: NodeJS.Timeout } | undefined;
  #isClosed = false;
  #first: RawRequest | undefined;
  #lastEventId = '';
  #retryMs = RETRY_MS;
  #reconnection: Reconnection | undefined;

  constructor(host: VisitClientHost, name: string | undefined, follow: Follow) {
    this.#host = host;
    this.#name = name;
    this.#follow = follow;
    this.#inbox = new Inbox(host);
  }

  open(request: RawRequest): Promise<void> {
    this.#first = request;
    return new Promise((resolve, reject) => {
      this.#opening = { resolve, reject, timer: setTimeout(() => this.#goOn(), HEADERS_MS) };
      this.#send(request);
    });
  }

  async receive<Data>(which?: Pattern, options?: WaitOptions): Promise<Data> {
    const isName = typeof which === 'string';
    const test = (event: StreamEvent): boolean =>
      isName ? event.name === which : matches(which, dataOf(event));
    return dataOf(
      await this.#inbox.take(isName ? `the event "${which}"` : 'an event', test, options),
    ) as Data;
  }

  close(): void {
    const request = this.#request;
    // Its server is holding the headers back, which is no fault.
    if (request) new MeteredStream(this.#host.meter, request.start.name);
    request?.end({ to: now(), outcome: 'cancelled', isTimed: false });
    this.#end(new Error('the journey has closed the stream'));
  }

  #send(request: RawRequest): void {
    const { meter, settings } = this.#host;
    const metered = new MeteredRequest(meter, settings.app.origin, {
      method: request.method,
      url: request.url,
      from: now(),
      role: 'journey',
      isOwn: true,
      isAwaited: this.#opening !== undefined,
      name: this.#name,
    });
    this.#request = metered;
    const takeStream = (response: IncomingMessage): boolean => this.#takeStream(metered, response);
    // The socket holds on to the scope in which it was made, and outlives the step that is running.
    this.#exchange = scopes.run(undefined, () =>
      this.#host.requestUnmeasured({ ...request, takeStream }, (outcome) =>
        this.#answeredOtherwise(request, metered, outcome),
      ),
    );
  }

  #takeStream(request: MeteredRequest, response: IncomingMessage): boolean {
    const { statusCode = 0, headers } = response;
    if (statusCode !== 200 || !headers['content-type']?.toLowerCase().startsWith(EVENT_STREAM)) return false;
    const { name } = request.start;
    this.#request = undefined;
    request.answered(statusCode, { to: now() });
    const metered = new MeteredStream(this.#host.meter, name);
    const { outages } = this.#host.meter;
    const onEvent = ({ event = 'message', data, id = this.#lastEventId }: EventSourceMessage): void => {
      this.#lastEventId = id;
      metered.event(data, now());
      this.#inbox.add({ name: event, text: data }, data.length);
    };
    const read = eventReader(onEvent, (ms) => (this.#retryMs = ms));
    outages.opened('socket', now());
    this.#reconnection?.end();
    const { labels = {} } = request.call ?? {};
    response.on('data', ({ length }: Buffer) => this.#host.meter.count('http.bytes', labels, length));
    const unpacker = UNPACKERS.get(headers['content-encoding']?.toLowerCase())?.();
    const body: Readable = unpacker ? pipeline(response, unpacker, () => undefined) : response;
    const lose = (cause: string): void => this.#fail(new Error(`Lost the event stream of ${name}: ${cause}`));
    body.on('data', (bytes: Buffer) => read(bytes) || lose('an event is over 16 MB'));
    const reconnects = (): boolean => {
      if (!this.#isClosed) outages.closed(now(), true);
      return this.#tryReconnect();
    };
    body.on('error', (error) => reconnects() || lose(errorCodeOrMessage(error)));
    body.on('end', () => reconnects() || this.#end(new Error('the server has ended the stream')));
    this.#goOn();
    return true;
  }

  #answeredOtherwise(request: RawRequest, metered: MeteredRequest, outcome: RawResponse | Error): void {
    const { name } = metered.start;
    this.#request = undefined;
    try {
      if (outcome instanceof Error) {
        metered.end({ to: now(), outcome: 'error', code: errorCodeOrMessage(outcome), isReported: true });
        if (this.#tryReconnect()) return;
        throw new Error(`${name} failed: ${errorCodeOrMessage(outcome)}`);
      }
      metered.answered(outcome.status, { to: now(), bytes: outcome.wireBytes, isReported: true });
      const next = this.#follow(request, outcome);
      if (!next) throw new Error(`${name} answered ${outcome.status}, and not with an event stream`);
      this.#send(next);
    } catch (error) {
      this.#fail(error as Error);
    }
  }

  #tryReconnect(): boolean {
    if (this.#isClosed) return false;
    this.#reconnection ??= new Reconnection(this.#host, () => this.#retryMs);
    return this.#reconnection.schedule(() => {
      // The visit does not stay for the answer, whose headers the server may hold back.
      this.#reconnection?.release();
      const first = this.#first as RawRequest;
      // A header is bytes, and an id is UTF-8.
      const id = Buffer.from(this.#lastEventId)
        .toString('latin1')
        .replace(/[^\t\x20-\x7e\x80-\xff]/g, '');
      this.#send({ ...first, headers: { ...first.headers, ...(id && { 'last-event-id': id }) } });
    });
  }

  /** Lets the journey go on from `http.events`. */
  #goOn(): void {
    const opening = this.#opening;
    this.#opening = undefined;
    clearTimeout(opening?.timer);
    this.#request?.call?.orphan(now());
    opening?.resolve();
  }

  /** Once the journey has gone on it may be doing something else, and must not pass for that. */
  #fail(error: Error): void {
    if (this.#isClosed) return;
    if (this.#opening) this.#opening.reject(error);
    else if (!this.#host.isOver) this.#host.fail(error);
    this.#end(error);
  }

  #end(cause: Error): void {
    this.#isClosed = true;
    this.#request = undefined;
    clearTimeout(this.#opening?.timer);
    this.#reconnection?.end();
    this.#exchange?.cancel();
    this.#inbox.end(cause);
    this.#host.streams?.delete(this);
  }
}
