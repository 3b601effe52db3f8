import { sockjsEndpoint } from '../../ddp/framing.ts';
import { now } from '../../journey/clock.ts';
import type { Interval, Labels, Meter } from '../../metrics/meter.ts';
import { routeOf } from '../../metrics/routes.ts';
import type { Plan } from '../../model/plan.ts';
import type { CdpEvent, NetworkClock, Params } from './cdp-events.ts';
import { isBlocked } from '../../model/hosts.ts';

/** The kinds of request that a page can be waiting for. Pictures and media load beside what the user does. */
const AWAITED = new Set(['Document', 'Script', 'Stylesheet', 'XHR', 'Fetch']);
/** These ask a server for more than a file. */
const WORK = new Set(['Document', 'XHR', 'Fetch', 'EventSource']);
/** These stay open by design, so their time is to the start of the response. */
const STREAMS = new Set(['Media', 'EventSource']);

interface Pending {
  labels: Labels;
  sentAt: number;
  type: string;
  frameId: string | undefined;
  isPoll: boolean;
  wait: Interval | undefined;
  status?: number;
  respondedAt?: number;
  bytes: number;
  cached: boolean;
}

/** Measures one visit's requests. */
export class HttpObserver {
  private readonly pending = new Map<string, Pending>();
  private readonly appOrigin: string;

  constructor(
    private readonly meter: Meter,
    private readonly clock: NetworkClock,
    private readonly plan: Pick<Plan, 'url' | 'hosts'>,
  ) {
    this.appOrigin = new URL(plan.url).origin;
  }

  event({ method, params }: CdpEvent): void {
    if (method === 'Network.requestWillBeSent') return this.begin(params);
    if (method === 'Page.frameNavigated') return this.leave(params.frame);
    const request = 'requestId' in params ? this.pending.get(params.requestId) : undefined;
    if (!request) return;
    if (method === 'Network.requestServedFromCache') request.cached = true;
    else if (method === 'Network.dataReceived') request.bytes += params.encodedDataLength;
    else if (method === 'Network.responseReceived') {
      request.status = params.response.status;
      request.respondedAt = this.clock.read(params);
      request.bytes += params.response.encodedDataLength;
      request.cached ||= params.response.fromDiskCache === true;
    } else if (method === 'Network.loadingFinished') {
      request.bytes = params.encodedDataLength;
      this.end(params.requestId, this.clock.read(params));
    } else if (method === 'Network.loadingFailed') {
      this.end(params.requestId, this.clock.read(params), params.canceled ? undefined : params.errorText);
    }
  }

  close(failed: boolean): void {
    for (const [id, { status, isPoll }] of this.pending) {
      this.end(id, now(), failed && status === undefined && !isPoll ? 'unanswered' : undefined);
    }
  }

  private begin(params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, redirectResponse, type = 'Other', frameId } = params;
    const sentAt = this.clock.read(params);
    const redirected = this.pending.get(requestId);
    if (redirected && redirectResponse) {
      Object.assign(redirected, {
        status: redirectResponse.status,
        bytes: redirectResponse.encodedDataLength,
      });
      this.end(requestId, sentAt);
    }
    const url = /^https?:/.test(request.url) ? URL.parse(request.url) : null;
    if (!url || isBlocked(this.plan.hosts, url.hostname)) return;
    if (WORK.has(type)) this.meter.reach(url);
    const poll = sockjsEndpoint(request.url);
    const route = poll
      ? `POST /sockjs/:id/:id/${poll.endpoint}`
      : routeOf(request.method, url, this.appOrigin);
    this.pending.set(requestId, {
      labels: { name: this.meter.name('routes', route), step: this.meter.stepAt(sentAt) },
      wait: AWAITED.has(type) && !poll ? this.meter.awaitServer(sentAt) : undefined,
      isPoll: poll !== undefined,
      sentAt,
      type,
      frameId,
      bytes: 0,
      cached: false,
    });
  }

  /** Chromium says no more about the requests of a document that has been replaced. */
  private leave(frame: { id: string; loaderId: string }): void {
    for (const [id, { frameId, type }] of this.pending) {
      if (frameId === frame.id && type !== 'Document' && type !== 'Ping') this.end(id, now());
    }
  }

  private end(id: string, at: number, error?: string): void {
    const request = this.pending.get(id);
    if (!request) return;
    this.pending.delete(id);
    const { labels, sentAt, status, wait, cached } = request;
    if (wait) wait.to = at;
    const failed = error !== undefined || (status ?? 0) >= 400;
    // SockJS's polls are measured as DDP. Only their failures, such as a missing sticky session, show here.
    if (request.isPoll && !failed) return;
    this.meter.note({
      kind: 'http',
      name: labels.name ?? '',
      step: labels.step,
      from: sentAt,
      to: at,
      failed,
      cached,
    });
    this.meter.count('http.calls', { ...labels, detail: error ?? String(status ?? 'cancelled') });
    this.meter.count('http.bytes', labels, request.bytes);
    if (failed) this.meter.count('http.errors', labels);
    if (cached) this.meter.count('http.cached', labels);
    else
      this.meter.time(
        'http',
        labels,
        (STREAMS.has(request.type) ? (request.respondedAt ?? at) : at) - sentAt,
      );
  }
}
