// The one HTTP meter. Pages, Playwright's `request` and protocol users all report their requests here, so a request's
// name, whether it writes, its outcome, its bytes and whether it reached the app are decided once. No I/O.
import type { CallEnd, CallStart } from '../../core/calls.ts';
import type { Meter, OpenCall } from '../../core/meter.ts';
import { routeOf, writes } from './routes.ts';
import { transportOf } from './transports.ts';

export interface RequestStart extends Pick<CallStart, 'from' | 'isOwn' | 'isAwaited' | 'page'> {
  method: string;
  url: URL;
  /**
   * What the request is, which decides whether its visit has reached the app:
   * - `journey`: the journey's own code sent it. It reaches the app as it is sent.
   * - `socket`: the handshake of a page's WebSocket, which does the same.
   * - `work`: a page asked for more than a file. It reaches the app as it ends, unless it is a refused read.
   * - `other`: a page's file, for one. It never counts.
   */
  role: 'journey' | 'socket' | 'work' | 'other';
  /** It only carries a connection's messages, or opens its socket. It is then a call only if it fails, and is not timed. */
  isTransport?: boolean;
  /** The journey's name for it, in place of its route. */
  name?: string;
  /** Statuses from 400 up that the journey expects, and that are therefore no errors. */
  expected?: readonly number[];
  /** Whether the config's `allow` excuses that code on that route. */
  isAllowed?(route: string, code: string): boolean;
}

/** `bytes` is what was received, where that is known. */
export type RequestEnd = CallEnd & { bytes?: number };

export function isErrorStatus(status: number, expected?: readonly number[]): boolean {
  return status >= 400 && !expected?.includes(status);
}

/** One request, from its sending until `answered`, `end`, or its call's `cut` or `discard`. */
export class MeteredRequest {
  readonly start: CallStart;
  /** Undefined for a transport's request. */
  readonly call: OpenCall | undefined;

  /** A route has its host in its name unless it is at `appOrigin`. */
  constructor(
    private readonly meter: Meter,
    appOrigin: string,
    private readonly request: RequestStart,
  ) {
    const { method, url, from, isOwn, isAwaited, page, role, isTransport } = request;
    const transport = isTransport ? transportOf(method, url) : undefined;
    const name = request.name ?? routeOf(method, transport ? new URL(transport.path, url) : url, appOrigin);
    this.start = { kind: 'http', name, from, writes: !isTransport && writes(method), isOwn, isAwaited, page };
    this.call = isTransport ? undefined : meter.call(this.start);
    if (role === 'journey' || role === 'socket') meter.reach(url);
  }

  /** Counts a poll or a handshake of a protocol user's connection that has failed. Its route never has a host. */
  static failedTransport(
    meter: Meter,
    request: Pick<RequestStart, 'method' | 'url' | 'from'>,
    end: Pick<CallEnd, 'to' | 'code' | 'isReported'>,
  ): void {
    const start = { ...request, role: 'other', isTransport: true, isOwn: true, isAwaited: true } as const;
    new MeteredRequest(meter, request.url.origin, start).end({ ...end, outcome: 'error' });
  }

  /** Its name as the results have it, without the visit's values. Empty for a transport's request. */
  get storedName(): string {
    return this.call?.labels.name ?? '';
  }

  /** Ends the request with the outcome that its status means. */
  answered(status: number, end: Omit<RequestEnd, 'outcome' | 'code'>): void {
    const outcome = isErrorStatus(status, this.request.expected) ? 'error' : 'ok';
    this.end({ outcome, code: String(status), ...end });
  }

  end(end: RequestEnd): void {
    const { meter, request } = this;
    if (request.role === 'work' && !this.isRefusedRead(end)) meter.reach(request.url);
    if (request.isTransport && (end.outcome === 'ok' || end.outcome === 'cancelled')) return;
    const call = this.call ?? meter.call(this.start);
    if (end.bytes !== undefined) meter.count('http.bytes', call.labels, end.bytes);
    call.end(request.isTransport ? { ...end, isTimed: false, isTransport: true } : end);
  }

  /** A 4xx on a read only warns, so a visit that got nothing else must not count as having tested the app. */
  private isRefusedRead({ code = '' }: RequestEnd): boolean {
    return !this.start.writes && code.startsWith('4') && !this.request.isAllowed?.(this.storedName, code);
  }
}
