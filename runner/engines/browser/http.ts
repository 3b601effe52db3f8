// Follows one browser context's requests through Chromium's events.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import { codesIn, routeOf, writes } from '../../protocols/http/routes.ts';
import { isBlocked } from '../../core/hosts.ts';
import type { Plan } from '../../core/plan.ts';
import { Aborts } from './aborts.ts';
import type { CdpEvent, NetworkClock, Params } from './cdp-events.ts';
import type { Target } from './wiretap.ts';
import type { OwnHosts } from './own-hosts.ts';
import { Request } from './request.ts';
import { transportOf } from '../../protocols/http/transports.ts';

/** The kinds of request that a page can be waiting for. Pictures and media load beside what the user does. */
const AWAITED = new Set(['Document', 'Script', 'Stylesheet', 'XHR', 'Fetch']);
/** A request this soon after an input is that input's. It allows for a debounce. */
const PROMPT_MS = 600;
const MAX_EARLY = 100;
/** The browser's own doing, or the journey's, as with `setOffline`. */
const NOT_THE_SERVERS = /ERR_(CACHE_|BLOCKED_BY_(CLIENT|ORB)|INTERNET_DISCONNECTED)/;

/** What a page's `connect-src` governs. A request that it forbids may have no event but this line in the log. */
const CONNECTS = new Set(['XHR', 'Fetch', 'Ping', 'EventSource']);
const FORBIDDEN = /^(?:Connecting|Refused to connect) to '(https?:\S+)' (?!.*report-only)/;

export interface HttpHost {
  meter: Meter;
  clock: NetworkClock;
  plan: Pick<Plan, 'url' | 'hosts' | 'allow' | 'waitTimeoutMs' | 'isFollowed'>;
  ownHosts: OwnHosts;
  longPolls: Set<string>;
  /** When the user last used the keyboard or the mouse. */
  lastInputAt(): number;
}

export class HttpObserver {
  private readonly pending = new Map<string, Request>();
  private readonly aborts = new Aborts();
  /** By frame: the loader of the document that it shows, which is also the id of that document's request. */
  private readonly loaders = new Map<string | undefined, string>();
  /** Requests that a route of the journey's may answer, by the id of their interception. */
  private readonly intercepted = new Map<string, string>();
  /** By request: statuses that the network told of before a busy page told of the request. The latest are kept. */
  private readonly early = new Map<string, { status: number; at: number }>();
  private readonly mocked = new Set<string>();
  /** By URL: when a service worker last sent a request that no page was known to wait for. */
  private readonly sentByWorker = new Map<string, number>();
  private readonly appOrigin: string;
  private leftAt = 0;

  constructor(private readonly host: HttpHost) {
    this.appOrigin = new URL(host.plan.url).origin;
  }

  /** Those that a visit that is over stays for. */
  get awaited(): { name: string; from: number }[] {
    const open = [...this.pending.values()].filter((request) => request.isStayedFor(now()));
    return [...open, ...this.aborts.requests].map(({ start }) => start);
  }

  event(target: Target, { method, params }: CdpEvent): void {
    switch (method) {
      case 'Network.requestWillBeSent':
        return this.begin(target, params);
      case 'Page.frameNavigated':
        this.loaders.set(params.frame.id, params.frame.loaderId);
        return this.leave(params.frame.parentId === undefined ? target.page : undefined, params.frame.id);
      case 'Page.frameDetached':
        return params.reason === 'swap' ? undefined : this.leave(undefined, params.frameId, true);
      case 'busload.pageClosed':
        return this.leave(target.page, undefined, true);
      case 'Fetch.requestPaused':
        if (params.networkId) this.intercepted.set(params.requestId, params.networkId);
        return;
      case 'busload.released':
        return this.release(params);
      case 'Network.requestServedFromCache':
        return void Object.assign(this.pending.get(params.requestId) ?? {}, { isCached: true });
      case 'Network.responseReceived':
        return this.respond(params);
      case 'Network.responseReceivedExtraInfo':
        return this.hear(params.requestId, params.statusCode, now());
      case 'Network.dataReceived':
        return this.pending
          .get(params.requestId)
          ?.progress(params.encodedDataLength, params.dataLength, this.host.clock.read(params));
      case 'Network.loadingFinished': {
        const request = this.take(params.requestId);
        if (request) request.bytes = params.encodedDataLength;
        return request?.finish(this.host.clock.read(params));
      }
      case 'Network.loadingFailed':
        return this.fail(params);
      case 'Log.entryAdded':
        return this.forbidden(params.entry);
      default:
    }
  }

  /** The visit has failed, and a navigation that it waited for is about to be stopped. */
  giveUp(): void {
    for (const [id, request] of this.pending) {
      if (request.sending.type === 'Document' && request.status === undefined) this.take(id)?.giveUp(now());
    }
    this.close(true);
  }

  close(hasFailed: boolean): void {
    for (const [id, request] of [...this.pending, ...this.aborts.take(() => true)]) {
      this.pending.delete(id);
      request.leave(now(), this.host.plan.waitTimeoutMs, !hasFailed);
    }
  }

  private take(id: string): Request | undefined {
    const request = this.pending.get(id);
    this.pending.delete(id);
    return request;
  }

  private begin(target: Target, params: Params<'Network.requestWillBeSent'>): void {
    const { meter, clock, plan, ownHosts, longPolls } = this.host;
    const { requestId, request, redirectResponse, type = 'Other', frameId, loaderId } = params;
    const from = clock.read(params);
    const earlier = this.take(requestId);
    if (redirectResponse) earlier?.respond(redirectResponse, from, clock.onWire(redirectResponse));
    earlier?.cancel(from);
    const url = /^https?:/.test(request.url) ? URL.parse(request.url) : null;
    if (!url || isBlocked(plan.hosts, url.hostname) || this.mocked.delete(requestId)) return;
    // The app's URL may only lead to where the app is.
    if (earlier?.start.isOwn && type === 'Document' && this.leftAt === 0) ownHosts.add(url);
    for (const text of [url.search, request.postData, ...(redirectResponse ? codesIn(url) : [])])
      if (text) meter.value('app', text);

    const transport = transportOf(request.method, url);
    const isOwn = ownHosts.has(url);
    if (plan.isFollowed && isOwn && transport?.sends && !url.pathname.includes('/sockjs/'))
      meter.note({ kind: 'unreplayable', url: url.origin + transport.path });
    const served = target.isServiceWorker ? this.takeServedBy(url) : undefined;
    if (target.isServiceWorker && !served) this.sentByWorker.set(url.href, from);
    else if (target.page && this.wasPassedOn(url, from)) return;
    const inputAt = this.host.lastInputAt();
    const start = {
      kind: 'http',
      name: routeOf(request.method, transport ? new URL(transport.path, url) : url, this.appOrigin),
      from,
      writes: !transport && writes(request.method),
      isOwn,
      isAwaited: AWAITED.has(type) && !transport,
      page: served?.start.page ?? target.page,
    } as const;
    const sending = {
      url,
      type,
      frameId,
      loaderId,
      transport,
      followsWrite: earlier !== undefined && (earlier.start.writes || earlier.sending.followsWrite),
      isPrompted: inputAt > this.leftAt && from - inputAt < PROMPT_MS,
      startsWorker: !loaderId && type === 'Script',
    };
    this.pending.set(requestId, new Request(meter, start, sending, longPolls, plan.allow));
    const early = this.early.get(requestId);
    this.early.delete(requestId);
    if (early) this.hear(requestId, early.status, early.at);
  }

  private hear(id: string, status: number, at: number): void {
    const request = this.pending.get(id);
    if (request?.hear(status, at)) this.take(id);
    if (request || this.early.set(id, { status, at }).size <= MAX_EARLY) return;
    const [oldest = ''] = this.early.keys();
    this.early.delete(oldest);
  }

  /** A page's request that its service worker passes on is one request, and not two. */
  private takeServedBy(url: URL): Request | undefined {
    const [id = '', request] =
      [...this.pending].find(
        ([, { start, sending, status }]) =>
          start.page && status === undefined && sending.url.href === url.href,
      ) ?? [];
    this.take(id)?.discard();
    return request;
  }

  /** The two are in different processes, so word of the worker's request may come before that of the page's. */
  private wasPassedOn({ href }: URL, from: number): boolean {
    return from <= (this.sentByWorker.get(href) ?? 0) && this.sentByWorker.delete(href);
  }

  /** What a route of the journey's answers or refuses never reaches a server. */
  private release({ requestId, isMocked }: Params<'busload.released'>): void {
    const id = this.intercepted.get(requestId);
    this.intercepted.delete(requestId);
    if (id === undefined || !isMocked) return;
    const request = this.take(id);
    if (request) request.discard();
    else this.mocked.add(id);
  }

  private respond(params: Params<'Network.responseReceived'>): void {
    const { requestId, response } = params;
    const request = this.pending.get(requestId);
    const { clock } = this.host;
    if (request?.sending.type === 'Document')
      this.aborts.navigationAnswered(request.start.page, clock.read(params));
    if (!response.fromServiceWorker)
      return request?.respond(response, clock.read(params), clock.onWire(response));
    if (response.serviceWorkerResponseSource === 'network' || response.status >= 400)
      return this.take(requestId)?.discard();
    request?.respond({ ...response, fromDiskCache: true }, clock.read(params));
  }

  private fail(params: Params<'Network.loadingFailed'>): void {
    const { requestId, errorText, canceled, blockedReason } = params;
    const at = this.host.clock.read(params);
    const request = this.pending.get(requestId);
    if (!request || (request.isOrphan && canceled)) return;
    this.take(requestId);
    const { start, sending, status } = request;
    if (blockedReason === 'csp' && CONNECTS.has(sending.type)) return request.discard();
    const isPreventedRead = blockedReason !== undefined && !start.writes;
    // Chromium fails a page or a script that comes with an error's status. The status says more.
    if ((status ?? 0) >= 400 || isPreventedRead || NOT_THE_SERVERS.test(errorText)) return request.cancel(at);
    if (!canceled) return request.fail(at, errorText || `blocked: ${blockedReason}`);
    if (status !== undefined || sending.type === 'Document') return request.cancel(at);
    if (this.wasCutOff(request, at)) this.cutOff(requestId, request, at);
    else if (start.writes) this.aborts.add(requestId, request, at);
    else request.cancel(at);
  }

  /** The log does not name the method, so the request counts as one that may write. */
  private forbidden({ source, text }: Params<'Log.entryAdded'>['entry']): void {
    const { meter, plan, ownHosts } = this.host;
    const url = source === 'security' && URL.parse(FORBIDDEN.exec(text)?.[1] ?? '');
    if (!url || isBlocked(plan.hosts, url.hostname)) return;
    const name = routeOf('ANY', url, this.appOrigin);
    meter
      .call({ kind: 'http', name, from: now(), writes: true, isOwn: ownHosts.has(url), isAwaited: false })
      .end({ to: now(), outcome: 'error', code: 'content-security-policy', isTimed: false });
  }

  /** Whether the request's document had gone at that time, or its tab had the next one in hand. */
  private wasCutOff({ start, sending: { frameId, loaderId } }: Request, at: number): boolean {
    if (loaderId && loaderId !== (this.loaders.get(frameId) ?? loaderId)) return true;
    return [...this.pending].some(
      ([id, { start: next, sending, respondedAt = Infinity }]) =>
        sending.type === 'Document' &&
        next.page === start.page &&
        respondedAt <= at &&
        this.loaders.get(sending.frameId) !== id,
    );
  }

  /** The request's document has gone, and its tab has not. A write may go on, and its answer still be heard. */
  private cutOff(id: string, request: Request, at: number): void {
    const { waitTimeoutMs } = this.host.plan;
    if (request.outlive(at, waitTimeoutMs)) this.pending.set(id, request);
    else request.leave(at, waitTimeoutMs, true);
  }

  /**
   * A frame's document is gone, and with a top frame's all else in its `page`. Chromium may say no more about their
   * requests. Unless `isClosed`, one of them is for the new document.
   */
  private leave(page: object | undefined, frameId: string | undefined, isClosed = false): void {
    this.leftAt = now();
    const isGone = ({ start, sending }: Request): boolean =>
      frameId !== undefined && sending.frameId === frameId
        ? isClosed || sending.type !== 'Document'
        : page !== undefined && start.page === page;
    const gone = [...this.pending].filter(([, request]) => isGone(request));
    for (const [id, request] of [...gone, ...this.aborts.take(isGone)]) {
      this.take(id);
      if (isClosed) request.leave(now(), this.host.plan.waitTimeoutMs, true);
      else this.cutOff(id, request, now());
    }
  }
}
