// Notes a browser's requests in full, with their headers and bodies. Only a recording needs that.
import { sessionOf } from '../../protocols/http/transports.ts';
import { now, valueWithin } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { RecordedExchange } from '../../core/notes.ts';
import type { CdpEvent, NetworkClock, Params } from './cdp-events.ts';
import type { CdpTarget } from './cdp-taps.ts';

const READ_BY_THE_PAGE = new Set(['Document', 'XHR', 'Fetch']);
const MAX_BODY = 100_000;
const MAX_RESPONSE = 2_000_000;
const BODIES_MS = 2000;

export class Transcript {
  private readonly open = new Map<string, { exchange: RecordedExchange; bodies: Promise<unknown>[] }>();
  /** Requests that have ended, and whose bodies are still being fetched. */
  private readonly finishing = new Set<Promise<void>>();

  constructor(
    private readonly meter: Meter,
    private readonly clock: NetworkClock,
  ) {}

  event(target: CdpTarget, { method, params }: CdpEvent): void {
    if (method === 'Network.requestWillBeSent') {
      this.begin(target, params);
      return;
    }
    const request = 'requestId' in params ? this.open.get(params.requestId) : undefined;
    if (!request) return;
    const { exchange, bodies } = request;
    if (method === 'Network.requestServedFromCache') exchange.cached = true;
    else if (method === 'Network.responseReceived') {
      exchange.status = params.response.status;
      exchange.cached ||= params.response.fromDiskCache === true;
    } else if (method === 'Network.loadingFinished' || method === 'Network.loadingFailed') {
      const { requestId } = params;
      if (method === 'Network.loadingFinished' && READ_BY_THE_PAGE.has(exchange.type)) {
        const fetched = target.send<{ body: string; base64Encoded: boolean }>('Network.getResponseBody', {
          requestId,
        });
        bodies.push(
          fetched.then(({ body, base64Encoded }) => {
            if (!base64Encoded && body.length <= MAX_RESPONSE) exchange.response = body;
          }),
        );
      }
      this.end(requestId, this.clock.read(params));
    }
  }

  /** Must be awaited before the page closes, since the browser then drops the bodies. */
  async close(): Promise<void> {
    for (const id of this.open.keys()) this.end(id, now());
    await valueWithin(BODIES_MS, Promise.all(this.finishing));
  }

  private begin(target: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, type = 'Other' } = params;
    const redirected = this.open.get(requestId);
    if (redirected) {
      redirected.exchange.hops.push(request.url);
      return;
    }
    if (!/^https?:/.test(request.url) || sessionOf(request.url)) return;
    const { method, url, postData, hasPostData = false } = request;
    const { headers = {} } = request as { headers?: Record<string, string> };
    const from = this.clock.read(params);
    const exchange: RecordedExchange = {
      method,
      url,
      type,
      headers,
      from,
      to: from,
      hops: [],
      cached: false,
      isBodyLost: hasPostData,
    };
    // Chromium leaves files out of a multipart body, and spoils bytes that are not text.
    const isMultipart = Object.values(headers).some((value) => value.startsWith('multipart/'));
    const keep = (body: string): void => {
      if (!isMultipart && body.length <= MAX_BODY && !body.includes('\uFFFD'))
        Object.assign(exchange, { body, isBodyLost: false });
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
      this.meter.note({ kind: 'exchange', exchange: { ...request.exchange, to: at } });
    });
    this.finishing.add(finishing);
  }
}
