// One request of a page or a worker, from its sending until it is counted.
import { isAllowed } from '../../metrics/calls.ts';
import type { Interval, Meter, OpenCall } from '../../core/meter.ts';
import type { Allow, CallEnd, CallStart } from '../../core/calls.ts';
import type { Response } from './cdp-events.ts';
import type { TransportRequest } from '../../protocols/http/transports.ts';

/** These ask a server for more than a file. */
const WORK = new Set(['Document', 'XHR', 'Fetch', 'EventSource']);
/** These stay open by design, so their time is to the start of the response. */
const STREAMS = new Set(['Media', 'EventSource']);
/** Chromium tells of the end of these for sure. Of a prefetch or a preflight, for one, it may not. */
const FOLLOWED = new Set(['Document', 'XHR', 'Fetch', 'Script', 'Stylesheet', 'Image', 'Font']);
/** A body that has made no progress for this long is one that the page does not read. */
const STALLED_MS = 1000;
/** A fetch outlives its document only with `keepalive`, which Chromium does not report. This long is given to find out. */
const KEEPALIVE_MS = 2000;

export interface Sending {
  url: URL;
  type: string;
  frameId: string | undefined;
  loaderId: string;
  transport: TransportRequest | undefined;
  /** A write was redirected to it. */
  followsWrite: boolean;
  /** An input set it off, and not the page's own code. */
  isPrompted: boolean;
  /** It gets a worker's script, and may end unseen. */
  startsWorker: boolean;
}

export class Request {
  status: number | undefined;
  isCached = false;
  bytes = 0;
  respondedAt: number | undefined;
  /** When its document went, if it may have gone on without one. */
  private orphanedAt: number | undefined;
  /** The status that the network has had, which a page that is leaving may never get. */
  private heard: { status: number; at: number } | undefined;
  /** A transport's request becomes a call only by failing. */
  private call: OpenCall | undefined;
  private progressAt = 0;
  private isStream: boolean;
  private bodyLeft = 0;

  /** `longPolls` are the routes that the worker's pages have been seen to poll. */
  constructor(
    private readonly meter: Meter,
    readonly start: CallStart,
    readonly sending: Sending,
    private readonly longPolls: Set<string>,
    private readonly allow: Allow,
  ) {
    this.isStream = STREAMS.has(sending.type);
    if (!sending.transport) this.call = meter.call(start);
    if (this.call?.repeats && !start.writes) longPolls.add(this.route);
  }

  get isOrphan(): boolean {
    return this.orphanedAt !== undefined;
  }

  /** Whether a visit that is over stays for it. */
  isStayedFor(now: number): boolean {
    const { transport, type, startsWorker } = this.sending;
    if (!this.start.isOwn) return false;
    if (this.orphanedAt !== undefined) return type === 'Ping' || now - this.orphanedAt < KEEPALIVE_MS;
    if (this.status !== undefined)
      return !this.isStream && this.bodyLeft > 0 && now - this.progressAt < STALLED_MS;
    if (transport) return transport.sends;
    return this.start.writes || (FOLLOWED.has(type) && !startsWorker && !this.isPoll);
  }

  respond(
    { status, encodedDataLength, fromDiskCache, mimeType, headers }: Response,
    at: number,
    onWire?: Required<Interval>,
  ): void {
    this.status = status;
    this.respondedAt = this.progressAt = at;
    this.bytes += encodedDataLength;
    this.isCached ||= fromDiskCache === true;
    this.isStream ||= mimeType === 'text/event-stream';
    this.bodyLeft = Number(headers['Content-Length'] ?? headers['content-length'] ?? 0);
    this.call?.respond(at, onWire);
  }

  /** True if that ends it. */
  hear(status: number, at: number): boolean {
    if (!this.start.writes || (status >= 300 && status < 400)) return false;
    this.heard = { status, at };
    if (this.isOrphan) this.cancel(at);
    return this.isOrphan;
  }

  /** Its document has gone. True if it may still be answered, as a beacon is. */
  outlive(at: number, timeoutMs: number): boolean {
    const { start, sending, status, heard } = this;
    const mayGoOn = start.writes && (sending.type === 'Ping' || sending.type === 'Fetch');
    if (mayGoOn && status === undefined && !heard && at - start.from < timeoutMs) {
      this.orphanedAt ??= at;
      this.call?.orphan(at);
    }
    return this.isOrphan;
  }

  progress(encodedBytes: number, bytes: number, at: number): void {
    this.bytes += encodedBytes;
    this.bodyLeft -= bytes;
    this.progressAt = at;
  }

  /** It has its status. */
  finish(at: number): void {
    const { status = 0, respondedAt = at } = this;
    this.end({
      to: this.isStream ? respondedAt : at,
      outcome: status >= 400 ? 'error' : 'ok',
      code: String(status),
      followsWrite: this.sending.followsWrite,
    });
  }

  fail(at: number, code: string): void {
    this.end({ to: at, outcome: 'error', code });
  }

  giveUp(at: number): void {
    this.end({ to: at, outcome: 'unanswered' });
  }

  /** Nobody waits for it any more. What its server has said so far stands. */
  cancel(at: number): void {
    if (this.status === undefined && this.heard)
      [this.status, this.progressAt] = [this.heard.status, this.heard.at];
    if (this.status !== undefined) this.finish(this.progressAt);
    else
      this.end({ to: this.orphanedAt ?? at, outcome: 'cancelled', isTimed: !this.isPoll && !this.isStream });
  }

  /** Its page or its visit has gone. `mayBePoll` unless the visit failed, which may be for want of this answer. */
  leave(at: number, timeoutMs: number, mayBePoll: boolean): void {
    const { type, isPrompted } = this.sending;
    const isOverdue = at - this.start.from >= timeoutMs && !this.isOrphan && !this.heard;
    // A read that the page made by itself, and that no journey missed, is held open by its server on purpose.
    if (isOverdue && mayBePoll && !isPrompted && !this.start.writes && (type === 'XHR' || type === 'Fetch'))
      this.longPolls.add(this.route);
    if (isOverdue && this.status === undefined && this.isStayedFor(at)) this.giveUp(at);
    else this.cancel(at);
  }

  /** It is answered by a mock, or by a service worker whose own request is counted. */
  discard(): void {
    this.call?.discard();
  }

  private get route(): string {
    return this.call?.labels.name ?? '';
  }

  private get isPoll(): boolean {
    return !this.start.writes && this.sending.type !== 'Document' && this.longPolls.has(this.route);
  }

  private end(end: CallEnd): void {
    const { meter, isCached } = this;
    const { url, type, transport } = this.sending;
    const { code = '' } = end;
    // A 4xx on a read only warns, so a visit that got nothing else must not count as having tested the app.
    const isTurnedAway =
      !this.start.writes && code.startsWith('4') && !isAllowed(this.allow, this.route, code);
    if (WORK.has(type) && !isTurnedAway) meter.reach(url);
    if (transport && (end.outcome === 'ok' || end.outcome === 'cancelled')) return;
    const call = this.call ?? meter.call(this.start);
    meter.count('http.bytes', call.labels, this.bytes);
    call.end({ ...end, isCached, ...(transport && { isTimed: false }) });
  }
}
