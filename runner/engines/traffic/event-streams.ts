// Counts the server-sent events of a browser context, whether an `EventSource` reads them or the page's own code.
import { now, valueWithin } from '../../core/clock.ts';
import { isBlocked } from '../../core/hosts.ts';
import type { Interval } from '../../core/meter.ts';
import {
  asksForEventStream,
  EVENT_STREAM,
  eventReader,
  MeteredStream,
} from '../../protocols/http/event-stream.ts';
import { routeOf, writes } from '../../protocols/http/routes.ts';
import { transportOf } from '../../protocols/http/transports.ts';
import type { CdpEvent, CdpTarget, Params } from '../pages/cdp-events.ts';
import type { NetworkContext } from './network-context.ts';
import { LiveBody } from './live-body.ts';

const STREAM_TYPES = new Set<unknown>(['EventSource', 'Fetch', 'XHR']);
/** How long the browser gets to hand over the start of a stream. */
const BODIES_MS = 1000;

/** A request that may be answered with a stream. */
interface Candidate {
  method: string;
  url: string;
  /** It takes nothing else, so it is a stream even while its server holds the headers back. */
  isDeclared: boolean;
  page: object | undefined;
  /** A step waits for a stream that answers a write, as a chat's does. */
  wait?: Interval;
  metered?: MeteredStream;
  isKept?: boolean;
  /** Set if the browser does not parse the stream itself. */
  body?: LiveBody;
}

/** Gives a request that takes nothing but an event stream the type of an `EventSource`'s, for which nothing waits. */
export function asEventSource(event: CdpEvent): CdpEvent {
  const { method, params } = event;
  if (method !== 'Network.requestWillBeSent' || !asksForEventStream(params.request.headers)) return event;
  return { method, params: { ...params, type: 'EventSource' } };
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
        if (STREAM_TYPES.has(params.type) && !target.isServiceWorker) this.begin(target, params);
        break;
      case 'Network.responseReceived':
        this.respond(target, params);
        break;
      case 'Network.eventSourceMessageReceived': {
        const request = this.requests.get(params.requestId);
        if (!request?.body) request?.metered?.event(params.data, this.host.clock.read(params));
        break;
      }
      case 'Network.dataReceived':
        this.requests.get(params.requestId)?.body?.add(params.data);
        break;
      case 'Network.loadingFinished':
      case 'Network.loadingFailed':
        this.end(params.requestId, method === 'Network.loadingFailed' && params.canceled === true);
        break;
      case 'Page.frameNavigated':
        if (params.frame.parentId !== undefined) break;
        for (const [requestId, { page }] of this.requests)
          if (page === target.page) this.end(requestId, true);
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

  private begin({ page }: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { meter, clock } = this.host;
    const { method, url, headers } = params.request;
    const isDeclared = params.type === 'EventSource' || asksForEventStream(headers);
    // A redirected request keeps its id.
    this.end(params.requestId, false);
    const wait = isDeclared && writes(method) ? meter.awaitServer(clock.read(params)) : undefined;
    this.requests.set(params.requestId, { method, url, isDeclared, page, wait });
  }

  private respond(
    target: CdpTarget,
    { requestId, response, type }: Params<'Network.responseReceived'>,
  ): void {
    const request = this.requests.get(requestId);
    const isStream = response.mimeType === EVENT_STREAM && response.status < 300;
    const metered = request && isStream ? this.open(request) : undefined;
    if (!request || !metered) {
      this.end(requestId, false);
      return;
    }
    request.metered = metered;
    // A stream that answers a write is not one that a page keeps.
    request.isKept = !request.wait && this.host.ownHosts.has(new URL(request.url));
    if (request.isKept) this.host.meter.outages.opened('socket', now());
    if (type === 'EventSource') return;
    request.body = new LiveBody(
      target,
      requestId,
      eventReader(({ data }) => metered.event(data, now())),
    );
    this.follow(request.body.started);
  }

  private follow(promise: Promise<unknown>): void {
    const forget = (): unknown => this.fetching.delete(settled);
    const settled: Promise<unknown> = promise.then(forget, forget);
    this.fetching.add(settled);
  }

  private end(requestId: string, isCancelled: boolean): void {
    const request = this.requests.get(requestId);
    this.requests.delete(requestId);
    if (request?.body) this.follow(request.body.finish());
    if (request?.isKept) this.host.meter.outages.closed(now(), !isCancelled);
    if (request?.wait) request.wait.to = now();
    if (isCancelled && request?.isDeclared && !request.metered) this.open(request);
  }

  private open({ method, url: address }: Candidate): MeteredStream | undefined {
    const { meter, plan } = this.host;
    const url = /^https?:/.test(address) ? URL.parse(address) : null;
    if (!url || isBlocked(plan.hosts, url.hostname) || transportOf(method, url)) return undefined;
    return new MeteredStream(meter, routeOf(method, url, new URL(plan.url).origin));
  }
}
