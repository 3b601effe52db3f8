// Turns what Lightpanda and the taps report of a page's traffic into the events that Chromium would send, so that
// the same observers measure both. Lightpanda's own times are whole seconds, so its events are timed as they arrive.
import { now, systemClockOffsetMs, valueWithin } from '../../core/clock.ts';
import { asksForEventStream } from '../../protocols/http/event-stream.ts';
import { writes } from '../../protocols/http/routes.ts';
import { transportOf } from '../../protocols/http/transports.ts';
import type { CdpEvent, Params, Response } from '../pages/cdp-events.ts';
import type { OwnHosts } from '../traffic/own-hosts.ts';
import type { Tab } from './methods.ts';
import { callAgent } from './runtime.ts';
import { Stalls } from './stalls.ts';
import { Unsupported } from './unsupported.ts';

/** A write that a navigation cuts off this soon may not have left Lightpanda. A browser would have sent it. */
const SENDING_MS = 20;
const SIZING_MS = 2000;
/** Chromium's names for the errors of libcurl, and of Node. */
const ERRORS: [RegExp, string][] = [
  [/CouldntConnect|ECONNREFUSED/, 'CONNECTION_REFUSED'],
  [/CouldntResolveHost|ENOTFOUND|EAI_AGAIN/, 'NAME_NOT_RESOLVED'],
  [/CorsBlocked/, 'FAILED'],
  [/GotNothing/, 'EMPTY_RESPONSE'],
  [/RecvError|SendError|ECONNRESET|EPIPE/, 'CONNECTION_RESET'],
  [/PartialFile/, 'CONTENT_LENGTH_MISMATCH'],
  [/Timedout|ETIMEDOUT/, 'TIMED_OUT'],
  [/TooManyRedirects/, 'TOO_MANY_REDIRECTS'],
  [/PeerFailedVerification|CERT/, 'CERT_AUTHORITY_INVALID'],
];

export function chromiumErrorOf(name: string, otherwise = name): string {
  const [, known] = ERRORS.find(([pattern]) => pattern.test(name)) ?? [];
  return known ? `net::ERR_${known}` : otherwise;
}

/** The fields that say when an event was, given as a time of `now()`. */
export function stampOf(at = now()): { timestamp: number; wallTime: number } {
  return { timestamp: at / 1000, wallTime: (at + systemClockOffsetMs()) / 1000 };
}

export interface NetworkReports {
  event(event: CdpEvent): void;
  unsupported(error: Unsupported): void;
}

interface OpenRequest {
  sent: Params<'Network.requestWillBeSent'>;
  hasResponse?: true;
  /** The size of its response's body on the network, if the headers tell it. */
  bytes?: number;
}

export class RequestEvents {
  /** Whether a page's code has made a request to another origin. */
  hasCrossedOrigins = false;
  private readonly open = new Map<string, OpenRequest>();
  /** The requests that have finished, and are reported once their page has told their size. */
  private readonly sizing = new Set<Promise<unknown>>();
  private readonly stalls: Stalls;

  constructor(
    private readonly tab: Tab,
    private readonly ownHosts: OwnHosts,
    private readonly reports: NetworkReports,
  ) {
    this.stalls = new Stalls(tab.cdp);
  }

  /** The id of the open request of an `EventSource`. */
  streamOf(url: string): string | undefined {
    return [...this.open].findLast(
      ([, { sent }]) => sent.type === 'EventSource' && sent.request.url === url,
    )?.[0];
  }

  urlOf(requestId: string): string | undefined {
    return this.open.get(requestId)?.sent.request.url;
  }

  caughtUp(): Promise<unknown> {
    return valueWithin(SIZING_MS, Promise.all(this.sizing));
  }

  event(event: CdpEvent): void {
    const { method, params } = event;
    Object.assign(params, stampOf());
    if (method === 'Network.requestWillBeSent') this.begin(params);
    else if (method === 'Network.responseReceived') this.respond(params.requestId, params.response);

    if (method === 'Network.loadingFinished') this.finish(params);
    else if (method === 'Network.loadingFailed') this.fail(params);
    // Lightpanda sends this also when it has asked the server whether its copy is fresh.
    else if (method !== 'Network.requestServedFromCache') this.reports.event(event);
  }

  private begin(sent: Params<'Network.requestWillBeSent'>): void {
    this.open.set(sent.requestId, { sent });
    this.stalls.began(sent.requestId);
    const { url, headers } = sent.request;
    const { frames } = this.tab;
    const from = (frames.get(sent.frameId) ?? frames.main).url;
    if (sent.type === 'Fetch' || sent.type === 'XHR')
      this.hasCrossedOrigins ||= URL.parse(url)?.origin !== URL.parse(from)?.origin;
    if (sent.type !== 'EventSource' && asksForEventStream(headers) && this.ownHosts.has(new URL(url)))
      this.reports.unsupported(new Unsupported('read an event stream with fetch() or XMLHttpRequest'));
  }

  private respond(requestId: string, response: Response): void {
    const { status, statusText, headers, fromDiskCache } = response;
    const request = this.open.get(requestId);
    // Lightpanda gives a body from its cache the size that it once had on the network.
    if (request)
      request.bytes = fromDiskCache || status === 204 ? 0 : response.encodedDataLength || undefined;
    if (request) request.hasResponse = true;
    response.fromDiskCache &&= statusText !== 'Not Modified';
    const isDownload = Object.entries(headers).some(([name, value]) =>
      /^content-disposition: attachment/i.test(`${name}: ${value}`),
    );
    if (request?.sent.type === 'Document' && (isDownload || status === 204))
      this.reports.unsupported(
        new Unsupported('stay on a page whose link or form is answered with a download or a 204'),
      );
  }

  private finish(params: Params<'Network.loadingFinished'>): void {
    const { sent, bytes } = this.take(params.requestId) ?? {};
    const isUntimed = this.stalls.ended(params.requestId);
    const report = (encodedDataLength: number): void =>
      this.reports.event({
        method: 'Network.loadingFinished',
        params: { ...params, encodedDataLength, isUntimed },
      });
    if (!sent || bytes !== undefined || sent.type === 'Document') {
      report(bytes ?? 0);
      return;
    }
    // Only the page knows the size of a response that has not declared it.
    const { cdp, frames } = this.tab;
    const sizing = callAgent(cdp, frames.get(sent.frameId) ?? frames.main, 'sizeOf', sent.request.url)
      .then(report, () => report(0))
      .finally(() => this.sizing.delete(sizing));
    this.sizing.add(sizing);
  }

  private fail(params: Params<'Network.loadingFailed'>): void {
    const request = this.take(params.requestId);
    this.stalls.ended(params.requestId);
    // Only an `XMLHttpRequest` has a timeout, and that is its page giving up.
    if (request?.sent.type === 'XHR' && /Timedout|TIMED_OUT/.test(params.errorText))
      Object.assign(params, { errorText: 'net::ERR_ABORTED', canceled: true });
    if (params.errorText !== 'Shutdown') {
      this.reports.event({
        method: 'Network.loadingFailed',
        params: { ...params, errorText: chromiumErrorOf(params.errorText) },
      });
      return;
    }
    // Its document is being left. The observers end it when the next one comes, as they do for a browser.
    if (!request || request.hasResponse) return;
    const {
      request: { method, url },
      timestamp,
      type,
    } = request.sent;
    const isOwnWrite =
      type !== 'Document' &&
      writes(method) &&
      !transportOf(method, new URL(url)) &&
      this.ownHosts.has(new URL(url));
    if (
      isOwnWrite &&
      (params.timestamp - timestamp) * 1000 < SENDING_MS &&
      !this.tab.frames.main.isNavigating
    )
      this.reports.unsupported(
        new Unsupported('send a write that its page makes just as it navigates, unless it has keepalive'),
      );
  }

  private take(requestId: string): OpenRequest | undefined {
    const request = this.open.get(requestId);
    this.open.delete(requestId);
    return request;
  }
}
