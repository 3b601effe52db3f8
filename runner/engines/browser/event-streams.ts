// Counts the server-sent events of a browser context, whether an `EventSource` reads them or the page's own code.
import { now, valueWithin } from '../../core/clock.ts';
import { isBlocked } from '../../core/hosts.ts';
import {
  asksForEventStream,
  EVENT_STREAM,
  eventReader,
  MeteredStream,
} from '../../protocols/http/event-stream.ts';
import { routeOf } from '../../protocols/http/routes.ts';
import { transportOf } from '../../protocols/http/transports.ts';
import { bodyOf } from './bodies.ts';
import type { CdpEvent, Params } from './cdp-events.ts';
import type { CdpTarget } from './cdp-taps.ts';
import type { NetworkContext } from './http-observer.ts';

const STREAM_TYPES = new Set<unknown>(['EventSource', 'Fetch', 'XHR']);
/** How long the browser gets to hand over the start of a stream. */
const BODIES_MS = 1000;

/** A request that may be answered with a stream. */
interface Candidate {
  method: string;
  url: string;
  /** It takes nothing else, so it is a stream even while its server holds the headers back. */
  isDeclared: boolean;
  metered?: MeteredStream;
  /** Set if the browser does not parse the stream itself. */
  read?: (bytes: Uint8Array) => unknown;
}

export class EventStreamObserver {
  /** By request id. */
  private readonly requests = new Map<string, Candidate>();
  private readonly fetching = new Set<Promise<unknown>>();

  constructor(private readonly host: NetworkContext) {}

  event(target: CdpTarget, { method, params }: CdpEvent): void {
    switch (method) {
      case 'Network.requestWillBeSent':
        // A service worker passes a stream on to its page, where it is counted.
        if (STREAM_TYPES.has(params.type) && !target.isServiceWorker) this.begin(params);
        break;
      case 'Network.responseReceived':
        this.respond(target, params);
        break;
      case 'Network.eventSourceMessageReceived': {
        const request = this.requests.get(params.requestId);
        if (!request?.read) request?.metered?.event(params.data, this.host.clock.read(params));
        break;
      }
      case 'Network.dataReceived':
        if (params.data) this.requests.get(params.requestId)?.read?.(Buffer.from(params.data, 'base64'));
        break;
      case 'Network.loadingFinished':
      case 'Network.loadingFailed':
        this.end(params.requestId, method === 'Network.loadingFailed' && params.canceled === true);
        break;
      default:
    }
  }

  /** Resolves when every event that the pages have had is counted. */
  async caughtUp(): Promise<void> {
    if (this.fetching.size > 0) await valueWithin(BODIES_MS, Promise.all(this.fetching));
  }

  close(): void {
    for (const requestId of this.requests.keys()) this.end(requestId, true);
  }

  private begin({ requestId, request, type }: Params<'Network.requestWillBeSent'>): void {
    const isDeclared = type === 'EventSource' || asksForEventStream(request.headers);
    this.requests.set(requestId, { method: request.method, url: request.url, isDeclared });
  }

  private respond(
    target: CdpTarget,
    { requestId, response, type }: Params<'Network.responseReceived'>,
  ): void {
    const request = this.requests.get(requestId);
    const isStream = response.mimeType === EVENT_STREAM && response.status < 300;
    const metered = request && isStream ? this.open(request) : undefined;
    if (!request || !metered) {
      this.requests.delete(requestId);
      return;
    }
    request.metered = metered;
    if (type !== 'EventSource') this.readBody(target, requestId, request);
  }

  /** Has the browser send the body as it comes. What came before is asked for, and must be read first. */
  private readBody(target: CdpTarget, requestId: string, request: Candidate): void {
    const read = eventReader(({ data }) => request.metered?.event(data, now()));
    const later: Uint8Array[] = [];
    request.read = (bytes) => later.push(bytes);
    const fetching = target
      .send<{ bufferedData: string }>('Network.streamResourceContent', { requestId })
      .then(({ bufferedData }) => Buffer.from(bufferedData, 'base64'))
      // It fails if the stream has ended already.
      .catch(async () => Buffer.from(await bodyOf(target, requestId).catch(() => '')))
      .then((start) => {
        for (const bytes of [start, ...later]) read(bytes);
        request.read = read;
        this.fetching.delete(fetching);
      });
    this.fetching.add(fetching);
  }

  private end(requestId: string, isCancelled: boolean): void {
    const request = this.requests.get(requestId);
    this.requests.delete(requestId);
    if (isCancelled && request?.isDeclared && !request.metered) this.open(request);
  }

  private open({ method, url: address }: Candidate): MeteredStream | undefined {
    const { meter, plan } = this.host;
    const url = /^https?:/.test(address) ? URL.parse(address) : null;
    if (!url || isBlocked(plan.hosts, url.hostname) || transportOf(method, url)) return undefined;
    return new MeteredStream(meter, routeOf(method, url, new URL(plan.url).origin));
  }
}
