// Gives a visit's clients their sockets and requests, and reports the requests to the HTTP meter.
import { now } from '../../core/clock.ts';
import { formatDuration } from '../../core/format.ts';
import type { Meter } from '../../core/meter.ts';
import { PendingCount } from '../../protocols/common/client-helpers.ts';
import type {
  Cancellable,
  ClientHost,
  ClientSettings,
  ClientWebSocket,
  MeasureOptions,
  SocketListener,
  SocketOffer,
} from '../../protocols/common/client.ts';
import { isErrorStatus, MeteredRequest } from '../../protocols/http/meter.ts';
import { decodedBody, type RawRequest, type RawResponse } from '../../protocols/common/raw-http.ts';
import { errorCodeOrMessage } from '../../protocols/common/socket-errors.ts';
import type { RequestEnding } from '../../protocols/common/tracker.ts';
import { callsCarriedBy } from '../../protocols/requests.ts';
import { HttpExchange } from './exchange.ts';
import type { Visitor } from './visitor.ts';
import { WebSocketClient } from './websocket/socket.ts';

interface OpenRequest {
  exchange: HttpExchange;
  timer: NodeJS.Timeout;
  metered: MeteredRequest;
  endCarried: ((ending: RequestEnding) => void) | undefined;
}

function endingOf(response: RawResponse, isReported: boolean): RequestEnding {
  const { status } = response;
  const ending = { to: now(), status, code: String(status), isReported };
  try {
    return {
      ...ending,
      outcome: isErrorStatus(status) ? 'error' : 'ok',
      body: decodedBody(response).toString(),
    };
  } catch {
    return { ...ending, outcome: 'error', code: 'undecodable', isReported: false };
  }
}

export class VisitClientHost implements ClientHost {
  readonly pending = new PendingCount();
  lingerUntil = 0;
  readonly meter: Meter;
  /** The event streams that are open. */
  streams: Set<{ close(): void }> | undefined;
  /** The last page that it got. */
  page: { url: URL; name: string | undefined } | undefined;
  private openRequests: Set<OpenRequest> | undefined;

  constructor(private readonly visitor: Visitor) {
    this.meter = visitor.host.meter;
  }

  get settings(): ClientSettings {
    return this.visitor.setup;
  }

  get isOver(): boolean {
    return this.visitor.host.isOver;
  }

  mayReach(url: URL): boolean {
    return this.visitor.mayReach(url);
  }

  openWebSocket(url: URL, offer: SocketOffer, listener: SocketListener): ClientWebSocket {
    return new WebSocketClient(this.visitor, url, offer, listener);
  }

  /** After `close` the promise never settles. */
  request(request: RawRequest, options: MeasureOptions = {}): Promise<RawResponse> {
    const { meter, settings, visitor } = this;
    const { name, expected, timeoutMs = settings.timeoutMs } = options;
    const metered = new MeteredRequest(meter, settings.app.origin, {
      method: request.method,
      url: request.url,
      from: now(),
      role: 'journey',
      isOwn: true,
      isAwaited: true,
      name,
      expected,
    });
    const { method, url } = request;
    const body = typeof request.body === 'string' ? request.body : undefined;
    const endCarried = callsCarriedBy({ method, url, body, from: metered.start.from, isOwn: true })?.begin(
      meter,
    );
    return new Promise((resolve, reject) => {
      const fail = (outcome: 'error' | 'unanswered', code: string, what: string): void => {
        this.forget(open);
        metered.end({ to: now(), outcome, code, isReported: !this.isOver });
        endCarried?.({ to: now(), outcome, code });
        reject(new Error(`${metered.start.name} ${what}`));
      };
      const onResponse = (response: RawResponse | Error): void => {
        if (response instanceof Error) {
          fail('error', errorCodeOrMessage(response), `failed: ${errorCodeOrMessage(response)}`);
          return;
        }
        this.forget(open);
        if (
          method === 'GET' &&
          response.status === 200 &&
          response.headers['content-type']?.startsWith('text/html')
        )
          this.page = { url, name };
        metered.call?.respond(response.respondedAt);
        metered.answered(response.status, { to: now(), bytes: response.wireBytes, isReported: !this.isOver });
        endCarried?.(endingOf(response, options.readsBody === true && !this.isOver));
        if (visitor.host.sendsAllNotes && /json/.test(response.headers['content-type'] ?? ''))
          meter.note({ kind: 'reply', name: metered.storedName, text: decodedBody(response).toString() });
        resolve(response);
      };
      const onTimeout = (): void =>
        fail('unanswered', 'timeout', `got no answer within ${formatDuration(timeoutMs)}`);
      const open = {
        exchange: new HttpExchange(visitor, request, onResponse),
        timer: setTimeout(onTimeout, timeoutMs),
        metered,
        endCarried,
      };
      this.openRequests ??= new Set();
      this.openRequests.add(open);
    });
  }

  requestUnmeasured(request: RawRequest, done: (outcome: RawResponse | Error) => void): Cancellable {
    return new HttpExchange(this.visitor, request, done);
  }

  isShortage(error: Error): boolean {
    return this.visitor.isShortage(error);
  }

  fail(error: Error): void {
    this.visitor.host.fail(error);
  }

  warn(message: string): void {
    this.visitor.engine.warn(message);
  }

  /** Cancels the measured requests and the streams that are still open. */
  close(): void {
    for (const stream of this.streams ?? []) stream.close();
    for (const open of this.openRequests ?? []) {
      this.forget(open);
      open.metered.call?.cut(now());
      open.endCarried?.({ to: now(), outcome: 'cancelled' });
    }
  }

  private forget(open: OpenRequest): void {
    this.openRequests?.delete(open);
    open.exchange.cancel();
    clearTimeout(open.timer);
  }
}
