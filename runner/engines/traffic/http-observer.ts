// Follows one browser context's requests through Chromium's events.
import { now } from '../../core/clock.ts';
import { isAllowed } from '../../metrics/calls.ts';
import { isErrorStatus, MeteredRequest } from '../../protocols/http/meter.ts';
import { codesIn } from '../../protocols/http/routes.ts';
import { isBlocked } from '../../core/hosts.ts';
import { callsCarriedBy } from '../../protocols/requests.ts';
import { Aborts } from './aborts.ts';
import { Carriers } from './carried-calls.ts';
import type { CdpEvent, CdpTarget, Params } from '../pages/cdp-events.ts';
import { CONNECT_SRC_TYPES, recordCspViolation } from './csp.ts';
import type { NetworkContext } from './network-context.ts';
import { PageRequest } from './page-request.ts';
import { transportOf } from '../../protocols/http/transports.ts';

/** The kinds of request that a page can be waiting for. Pictures and media load beside what the user does. */
const AWAITED = new Set(['Document', 'Script', 'Stylesheet', 'XHR', 'Fetch']);
/** Request types that usually run the app's code on the server, unlike static files. */
const DYNAMIC_TYPES = new Set(['Document', 'XHR', 'Fetch', 'EventSource']);
/** A request this soon after an input counts as set off by that input. It allows for a debounce. */
const INPUT_WINDOW_MS = 600;
const MAX_EARLY = 100;
/** Errors that the browser caused, or the journey, as with `setOffline`. */
const CLIENT_SIDE_ERRORS = /ERR_(CACHE_|BLOCKED_BY_(CLIENT|ORB)|INTERNET_DISCONNECTED)/;

export class HttpObserver {
  private readonly pending = new Map<string, PageRequest>();
  private readonly aborts = new Aborts();
  /** By frame: the loader of the document that it shows, which is also the id of that document's request. */
  private readonly loaders = new Map<string | undefined, string>();
  /** Requests that a `page.route()` handler may answer, by the id of their interception. */
  private readonly intercepted = new Map<string, string>();
  /** By request: statuses that the network reported before a busy page reported the request. The latest are kept. */
  private readonly early = new Map<string, { status: number; at: number }>();
  /** Requests that a `page.route()` handler answered before Chromium reported them. */
  private readonly mocked = new Set<string>();
  /** By URL: when a service worker last sent a request that no page was known to wait for. */
  private readonly sentByServiceWorker = new Map<string, number>();
  private readonly carriers: Carriers;
  private readonly appOrigin: string;
  private documentGoneAt = 0;

  constructor(private readonly host: NetworkContext) {
    this.carriers = new Carriers(host.meter);
    this.appOrigin = new URL(host.plan.url).origin;
  }

  /** The requests that the visit waits for after its journey has returned. */
  get requestsToDrain(): { name: string; from: number }[] {
    const open = [...this.pending.values()].filter((request) => request.mustDrain(now()));
    return [...[...open, ...this.aborts.requests].map(({ start }) => start), ...this.carriers.reading];
  }

  event(target: CdpTarget, { method, params }: CdpEvent): void {
    const { clock } = this.host;
    switch (method) {
      case 'Network.requestWillBeSent':
        this.begin(target, params);
        break;
      case 'Page.frameNavigated':
        this.loaders.set(params.frame.id, params.frame.loaderId);
        this.documentGone(params.frame.parentId === undefined ? target.page : undefined, params.frame.id);
        break;
      case 'Page.frameDetached':
        if (params.reason !== 'swap') this.documentGone(undefined, params.frameId, true);
        break;
      case 'busload.pageClosed':
        this.documentGone(target.page, undefined, true);
        break;
      case 'Fetch.requestPaused':
        if (params.networkId) this.intercepted.set(params.requestId, params.networkId);
        break;
      case 'busload.released':
        this.release(params);
        break;
      case 'Network.requestServedFromCache': {
        const request = this.pending.get(params.requestId);
        if (request) request.isCached = true;
        break;
      }
      case 'Network.responseReceived':
        this.respond(params);
        break;
      case 'Network.responseReceivedExtraInfo':
        this.networkStatus(params.requestId, params.statusCode, now());
        break;
      case 'Network.dataReceived':
        this.pending
          .get(params.requestId)
          ?.progress(params.encodedDataLength, params.dataLength, clock.read(params));
        this.pending.get(params.requestId)?.details.carrier?.received(params.data);
        break;
      case 'Network.loadingFinished': {
        const request = this.take(params.requestId);
        if (request) request.bytes = params.encodedDataLength;
        request?.finish(clock.read(params), !params.isUntimed);
        break;
      }
      case 'Network.loadingFailed':
        this.fail(params);
        break;
      case 'Log.entryAdded':
        recordCspViolation(this.host, params.entry);
        break;
      default:
    }
  }

  /** The visit has failed, and a navigation that it waited for is about to be stopped. */
  giveUp(): void {
    for (const [id, request] of this.pending) {
      if (request.details.type === 'Document' && request.status === undefined) this.take(id)?.giveUp(now());
    }
    this.close(true);
  }

  close(hasFailed: boolean): void {
    for (const [id, request] of [...this.pending, ...this.aborts.take(() => true)]) {
      this.pending.delete(id);
      request.abandon(now(), this.host.plan.waitTimeoutMs, !hasFailed);
    }
    this.carriers.close();
  }

  /** Removes a request from those that are pending, and returns it. */
  private take(id: string): PageRequest | undefined {
    const request = this.pending.get(id);
    this.pending.delete(id);
    return request;
  }

  private begin(target: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { meter, clock, plan, ownHosts, longPolls } = this.host;
    const { requestId, request, redirectResponse, type = 'Other', frameId, loaderId } = params;
    const from = clock.read(params);
    const earlier = this.take(requestId);
    if (redirectResponse) earlier?.respond(redirectResponse, from, clock.onWire(redirectResponse));
    earlier?.cancel(from);
    const url = /^https?:/.test(request.url) ? URL.parse(request.url) : null;
    if (!url || isBlocked(plan.hosts, url.hostname)) return;
    const wasMocked = this.mocked.delete(requestId);
    if (wasMocked) return;
    const isFirstNavigation = type === 'Document' && this.documentGoneAt === 0;
    // The run's URL may redirect to another host, which is then the app's too.
    if (earlier?.start.isOwn && isFirstNavigation) ownHosts.add(url);
    this.reportValues(url, params);

    const transport = transportOf(request.method, url);
    const isOwn = ownHosts.has(url);
    const served = target.isServiceWorker ? this.takeServedBy(url) : undefined;
    if (target.isServiceWorker && !served) this.sentByServiceWorker.set(url.href, from);
    else if (target.page && this.takeServiceWorkerMatch(url, from)) return;
    const inputAt = this.host.lastInputAt();
    const metered = new MeteredRequest(meter, this.appOrigin, {
      method: request.method,
      url,
      from,
      role: DYNAMIC_TYPES.has(type) ? 'work' : 'other',
      isTransport: transport !== undefined,
      isOwn,
      isAwaited: AWAITED.has(type) && !transport,
      page: served?.start.page ?? target.page,
      isAllowed: (route, code) => isAllowed(plan.allow, route, code),
    });
    const calls = callsCarriedBy({ ...metered.start, method: request.method, url, body: request.postData });
    const details = {
      carrier: calls && this.carriers.add(calls, target, requestId),
      url,
      type,
      frameId,
      loaderId,
      transport,
      followsWrite: earlier !== undefined && (earlier.start.writes || earlier.details.followsWrite),
      isCausedByInput: inputAt > this.documentGoneAt && from - inputAt < INPUT_WINDOW_MS,
      startsWorker: !loaderId && type === 'Script',
    };
    this.pending.set(requestId, new PageRequest(metered, details, longPolls));
    const early = this.early.get(requestId);
    this.early.delete(requestId);
    if (early) this.networkStatus(requestId, early.status, early.at);
  }

  /** Tells the meter of the values in a request, so that they are kept out of the results. */
  private reportValues(url: URL, { request, redirectResponse }: Params<'Network.requestWillBeSent'>): void {
    for (const text of [url.search, request.postData, ...(redirectResponse ? codesIn(url) : [])])
      if (text) this.host.meter.value('app', text);
  }

  /** The network's report of a status, which may come before the page's report of the request. */
  private networkStatus(id: string, status: number, at: number): void {
    const request = this.pending.get(id);
    if (request) {
      const hasEnded = request.takeNetworkStatus(status, at);
      if (hasEnded) this.take(id);
      return;
    }
    this.early.set(id, { status, at });
    const [oldest = ''] = this.early.keys();
    if (this.early.size > MAX_EARLY) this.early.delete(oldest);
  }

  /** Discards and returns the page's pending request that a service worker is forwarding, so that it is counted once. */
  private takeServedBy(url: URL): PageRequest | undefined {
    const [id = '', request] =
      [...this.pending].find(
        ([, { start, details, status }]) =>
          start.page && status === undefined && details.url.href === url.href,
      ) ?? [];
    this.take(id)?.discard();
    return request;
  }

  /** A service worker and its page are in different processes, so the worker's request may be reported before the page's. */
  private takeServiceWorkerMatch({ href }: URL, from: number): boolean {
    if (from > (this.sentByServiceWorker.get(href) ?? 0)) return false;
    this.sentByServiceWorker.delete(href);
    return true;
  }

  /** What a `page.route()` handler answers or refuses never reaches a server. */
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
    if (request?.details.type === 'Document')
      this.aborts.navigationAnswered(request.start.page, clock.read(params));
    if (!response.fromServiceWorker) request?.respond(response, clock.read(params), clock.onWire(response));
    else if (response.serviceWorkerResponseSource === 'network' || response.status >= 400)
      this.take(requestId)?.discard();
    else request?.respond({ ...response, fromDiskCache: true }, clock.read(params));
  }

  private fail(params: Params<'Network.loadingFailed'>): void {
    const { requestId, errorText, canceled, blockedReason } = params;
    const at = this.host.clock.read(params);
    const request = this.pending.get(requestId);
    if (!request || (request.isOrphan && canceled)) return;
    this.take(requestId);
    const { start, details, status } = request;
    const isPreventedRead = blockedReason !== undefined && !start.writes;
    // Chromium fails a page or a script that comes with an error's status. The status says more.
    const hasErrorStatus = isErrorStatus(status ?? 0);
    // A request that CSP blocked is recorded from the log instead.
    if (blockedReason === 'csp' && CONNECT_SRC_TYPES.has(details.type)) request.discard();
    else if (hasErrorStatus || isPreventedRead || CLIENT_SIDE_ERRORS.test(errorText)) request.cancel(at);
    else if (!canceled) request.fail(at, errorText || `blocked: ${blockedReason}`);
    // From here on the request was cancelled. One that has its status, or is a navigation, needs no more waiting.
    else if (status !== undefined || details.type === 'Document') request.cancel(at);
    else if (this.wasCutOff(request, at)) this.cutOff(requestId, request, at);
    // Only later events tell whether the page aborted a write or a navigation cut it off.
    else if (start.writes && !details.carrier?.onlyReads) this.aborts.add(requestId, request, at);
    else request.cancel(at);
  }

  /** Whether the request's document had gone at that time, or its tab had the response for the next document. */
  private wasCutOff({ start, details: { frameId, loaderId } }: PageRequest, at: number): boolean {
    if (loaderId && loaderId !== (this.loaders.get(frameId) ?? loaderId)) return true;
    return [...this.pending].some(
      ([id, { start: next, details, respondedAt = Infinity }]) =>
        details.type === 'Document' &&
        next.page === start.page &&
        respondedAt <= at &&
        this.loaders.get(details.frameId) !== id,
    );
  }

  /** The request's document has gone, and its tab has not. A write may go on, and still be answered. */
  private cutOff(id: string, request: PageRequest, at: number): void {
    const { waitTimeoutMs } = this.host.plan;
    if (request.tryOrphan(at, waitTimeoutMs)) this.pending.set(id, request);
    else request.abandon(at, waitTimeoutMs, true);
  }

  /**
   * Ends or orphans the requests of a frame whose document was unloaded. For a top frame, that is every request of
   * `page`. Chromium may say no more about them. Unless `isClosed`, the frame's `Document` request is for its new
   * document, and goes on.
   */
  private documentGone(page: object | undefined, frameId: string | undefined, isClosed = false): void {
    this.documentGoneAt = now();
    const isGone = ({ start, details }: PageRequest): boolean =>
      frameId !== undefined && details.frameId === frameId
        ? isClosed || details.type !== 'Document'
        : page !== undefined && start.page === page;
    const gone = [...this.pending].filter(([, request]) => isGone(request));
    for (const [id, request] of [...gone, ...this.aborts.take(isGone)]) {
      this.take(id);
      if (isClosed) request.abandon(now(), this.host.plan.waitTimeoutMs, true);
      else this.cutOff(id, request, now());
    }
  }
}
