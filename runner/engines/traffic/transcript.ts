// Notes a browser's requests in full, with their headers and bodies, and its WebSockets. Only a recording needs that.
import { sessionOf } from '../../protocols/http/transports.ts';
import { now, valueWithin } from '../../core/clock.ts';
import { getOrCreate } from '../../core/maps.ts';
import type { Meter } from '../../core/meter.ts';
import type { ExchangeLeg, RecordedExchange, RecordedSocket } from '../../core/notes.ts';
import type { CdpEvent, CdpTarget, NetworkClock, Params } from '../pages/cdp-events.ts';

/** The longest response that is kept, by resource type. A script that is made for one visitor is short. */
const MAX_RESPONSE: Record<string, number> = { Document: 2e6, XHR: 2e6, Fetch: 2e6, Script: 20_000 };
const MAX_BODY = 1_000_000;
const MAX_STREAM_EVENTS = 1000;
const BODIES_MS = 2000;

type Headers = Record<string, string>;

/** The events and fields of Chromium's that only a transcript reads. */
type DetailEvent =
  | { method: 'Network.requestWillBeSentExtraInfo'; params: { requestId: string; headers: Headers } }
  | { method: 'Network.responseReceivedExtraInfo'; params: { requestId: string; headers: Headers } }
  | {
      method: 'Network.webSocketWillSendHandshakeRequest';
      params: { requestId: string; timestamp: number; request: { headers: Headers } };
    }
  | {
      method: 'Network.eventSourceMessageReceived';
      params: { requestId: string; timestamp: number; eventName: string; data: string };
    };

/** Headers as they were on the wire, one set for each leg. Chromium reports them apart, before or after the rest. */
interface WireHeaders {
  sent: Headers[];
  received: Headers[];
}

interface OpenExchange {
  exchange: RecordedExchange & { legs: ExchangeLeg[] };
  bodies: Promise<unknown>[];
}

function inLowerCase(headers: Headers): Headers {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}

/** Chromium leaves files out of a multipart body, and spoils bytes that are not text. */
function isWhole(body: string, headers: Headers): boolean {
  const isMultipart = Object.values(headers).some((value) => value.startsWith('multipart/'));
  return (
    body.length <= MAX_BODY && !body.includes('\uFFFD') && !(isMultipart && body.includes('; filename="'))
  );
}

export class Transcript {
  private readonly open = new Map<string, OpenExchange>();
  private readonly wire = new Map<string, WireHeaders>();
  private readonly sockets = new Map<string, Partial<RecordedSocket>>();
  /** Requests that have ended, and whose bodies are still being fetched. */
  private readonly finishing = new Set<Promise<void>>();

  constructor(
    private readonly meter: Meter,
    private readonly clock: NetworkClock,
  ) {}

  event(target: CdpTarget, event: CdpEvent): void {
    const { method, params } = event;
    this.addDetail(event as unknown as DetailEvent);
    if (method === 'Network.requestWillBeSent') this.begin(target, params);
    else if (method === 'Network.webSocketCreated') this.sockets.set(params.requestId, { url: params.url });
    else if (method === 'Network.webSocketHandshakeResponseReceived')
      this.updateSocket(params.requestId, { acceptedAt: this.clock.read(params) });
    else if (method === 'Network.webSocketClosed')
      this.updateSocket(params.requestId, { closedAt: this.clock.read(params) });
    else if ('requestId' in params) this.advance(target, event, this.open.get(params.requestId));
  }

  /** Must be awaited before the page closes, since the browser then drops the bodies. */
  async close(): Promise<void> {
    for (const [id, { exchange }] of this.open) {
      exchange.isOpen = true;
      this.end(id, now());
    }
    for (const socket of this.sockets.values()) {
      if (socket.at !== undefined && socket.acceptedAt !== undefined)
        this.meter.note({ kind: 'socket', socket: socket as RecordedSocket });
    }
    this.sockets.clear();
    await valueWithin(BODIES_MS, Promise.all(this.finishing));
  }

  private updateSocket(id: string, fields: Partial<RecordedSocket>): void {
    Object.assign(this.sockets.get(id) ?? {}, fields);
  }

  private addDetail({ method, params }: DetailEvent): void {
    const wire = (): WireHeaders =>
      getOrCreate(this.wire, params.requestId, () => ({ sent: [], received: [] }));
    if (method === 'Network.requestWillBeSentExtraInfo') wire().sent.push(inLowerCase(params.headers));
    else if (method === 'Network.responseReceivedExtraInfo')
      wire().received.push(inLowerCase(params.headers));
    else if (method === 'Network.webSocketWillSendHandshakeRequest') {
      const { cookie, 'sec-websocket-protocol': offered } = inLowerCase(params.request.headers);
      const protocols = offered?.split(/\s*,\s*/) ?? [];
      this.updateSocket(params.requestId, { at: this.clock.read(params), protocols, cookie });
    } else if (method === 'Network.eventSourceMessageReceived') {
      const exchange = this.open.get(params.requestId)?.exchange;
      const events = exchange && (exchange.events ??= []);
      if (events && events.length < MAX_STREAM_EVENTS)
        events.push({ at: this.clock.read(params), name: params.eventName, data: params.data });
    }
  }

  private advance(target: CdpTarget, { method, params }: CdpEvent, request: OpenExchange | undefined): void {
    if (!request) return;
    const { exchange, bodies } = request;
    if (method === 'Network.requestServedFromCache') exchange.cached = true;
    else if (method === 'Network.responseReceived') {
      const { status, headers, fromDiskCache } = params.response;
      exchange.status = status;
      exchange.cached ||= fromDiskCache === true;
      Object.assign(exchange.legs.at(-1) ?? {}, { status, headers: inLowerCase(headers) });
    } else if (method === 'Network.loadingFinished' || method === 'Network.loadingFailed') {
      const { requestId } = params;
      const most = MAX_RESPONSE[exchange.type] ?? 0;
      if (method === 'Network.loadingFinished' && !exchange.cached && params.encodedDataLength < most) {
        const fetched = target.send<{ body: string; base64Encoded: boolean }>('Network.getResponseBody', {
          requestId,
        });
        bodies.push(
          fetched.then(({ body, base64Encoded }) => {
            if (!base64Encoded && body.length <= most) exchange.response = body;
          }),
        );
      }
      this.end(requestId, this.clock.read(params));
    }
  }

  private begin(target: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, redirectResponse, type = 'Other' } = params;
    const from = this.clock.read(params);
    const redirected = this.open.get(requestId)?.exchange;
    if (redirected) {
      const { status, headers = {} } = redirectResponse ?? {};
      Object.assign(redirected.legs.at(-1) ?? {}, { status, headers: inLowerCase(headers) });
      redirected.hops.push(request.url);
      redirected.legs.push({ at: from });
      return;
    }
    if (!/^https?:/.test(request.url) || sessionOf(request.url)) return;
    const { method, url, postData, hasPostData = false } = request;
    const { headers = {} } = request as { headers?: Headers };
    const exchange: OpenExchange['exchange'] = {
      method,
      url,
      type,
      headers,
      from,
      to: from,
      hops: [],
      legs: [{ at: from }],
      cached: false,
      isBodyLost: hasPostData,
    };
    const keep = (body: string): void => {
      if (isWhole(body, headers)) Object.assign(exchange, { body, isBodyLost: false });
    };
    const bodies = [];
    if (postData !== undefined) keep(postData);
    else if (hasPostData) {
      const fetched = target.send<{ postData: string }>('Network.getRequestPostData', { requestId });
      bodies.push(fetched.then((answer) => keep(answer.postData)).catch(() => undefined));
    }
    this.open.set(requestId, { exchange, bodies });
  }

  private end(id: string, at: number): void {
    const request = this.open.get(id);
    if (!request) return;
    this.open.delete(id);
    const finishing = Promise.allSettled(request.bodies).then(() => {
      this.finishing.delete(finishing);
      const wire = this.wire.get(id);
      this.wire.delete(id);
      const legs = request.exchange.legs.map((leg, index) => ({
        ...leg,
        cookie: wire?.sent[index]?.cookie,
        headers: wire?.received[index] ?? leg.headers,
      }));
      // Chromium says that a form with no fields has a body, and then has none to give.
      const isEmpty = request.exchange.isBodyLost && wire?.sent[0]?.['content-length'] === '0';
      const empty = isEmpty && { body: '', isBodyLost: false };
      this.meter.note({ kind: 'exchange', exchange: { ...request.exchange, ...empty, legs, to: at } });
    });
    this.finishing.add(finishing);
  }
}
