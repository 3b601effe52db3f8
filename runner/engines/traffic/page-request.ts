// One request of a page or a worker, from when it is sent until it is counted.
import type { CallEnd, CallStart } from '../../core/calls.ts';
import type { Interval } from '../../core/meter.ts';
import { EVENT_STREAM } from '../../protocols/http/event-stream.ts';
import { isErrorStatus, type MeteredRequest } from '../../protocols/http/meter.ts';
import type { TransportRequest } from '../../protocols/http/transports.ts';
import type { Carrier } from './carried-calls.ts';
import type { Response } from '../pages/cdp-events.ts';

/** Requests of these types stay open by design, so their time is to the start of the response. */
const STREAMS = new Set(['Media', 'EventSource']);
/** Chromium always reports the end of these types. It may not for others, such as a prefetch or a preflight. */
const ALWAYS_ENDED = new Set(['Document', 'XHR', 'Fetch', 'Script', 'Stylesheet', 'Image', 'Font']);
/** A body that has made no progress for this long is one that the page does not read. */
const STALLED_MS = 1000;
/** A fetch outlives its document only with `keepalive`, which Chromium does not report. This long is given to find out. */
const KEEPALIVE_MS = 2000;

/** What Chromium says of a request as it is sent, beyond what the HTTP meter needs. */
export interface RequestDetails {
  url: URL;
  type: string;
  frameId: string | undefined;
  loaderId: string;
  transport: TransportRequest | undefined;
  /** A write was redirected to it. */
  followsWrite: boolean;
  /** An input set it off, and not the page's own code. */
  isCausedByInput: boolean;
  /** It fetches a worker's script, whose end Chromium may not report. */
  startsWorker: boolean;
  /** Set if it carries calls of another protocol. */
  carrier: Carrier | undefined;
}

export class PageRequest {
  status: number | undefined;
  isCached = false;
  bytes = 0;
  respondedAt: number | undefined;
  /** When its document went, if it may have gone on without one. */
  private orphanedAt: number | undefined;
  /** The status that the network has seen, which a page that is leaving may never get. */
  private networkStatus: { status: number; at: number } | undefined;
  private progressAt = 0;
  private isStream: boolean;
  private bodyLeft = 0;

  /** `longPolls` are the routes that the worker's pages have been seen to poll. */
  constructor(
    private readonly metered: MeteredRequest,
    readonly details: RequestDetails,
    private readonly longPolls: Set<string>,
  ) {
    this.isStream = STREAMS.has(details.type);
    if (metered.call?.repeats && !metered.start.writes) longPolls.add(metered.storedName);
  }

  get start(): CallStart {
    return this.metered.start;
  }

  get isOrphan(): boolean {
    return this.orphanedAt !== undefined;
  }

  /** Whether a visit whose journey is over waits for this request. */
  mustDrain(now: number): boolean {
    const { transport, type, startsWorker } = this.details;
    if (!this.start.isOwn) return false;
    if (this.orphanedAt !== undefined) return type === 'Ping' || now - this.orphanedAt < KEEPALIVE_MS;
    if (this.status !== undefined)
      return !this.isStream && this.bodyLeft > 0 && now - this.progressAt < STALLED_MS;
    if (transport) return transport.sends;
    if (this.isStream) return this.start.writes && now - this.start.from < STALLED_MS;
    return this.start.writes || (ALWAYS_ENDED.has(type) && !startsWorker && !this.isPoll);
  }

  respond(
    { status, encodedDataLength, fromDiskCache, mimeType, headers }: Response,
    at: number,
    onWire?: Required<Interval>,
  ): void {
    this.status = status;
    this.respondedAt = at;
    this.progressAt = at;
    this.bytes += encodedDataLength;
    this.isCached ||= fromDiskCache === true;
    this.isStream ||= mimeType === EVENT_STREAM;
    // A stream that is only read stays open beside what the user does, so no step waits for it.
    if (mimeType === EVENT_STREAM && !this.start.writes) {
      this.metered.call?.orphan(at);
      this.longPolls.add(this.metered.storedName);
    }
    // A body that says how calls ended is waited for, whatever its length.
    const length = headers['Content-Length'] ?? headers['content-length'] ?? 0;
    this.bodyLeft = this.details.carrier ? Infinity : Number(length);
    this.metered.call?.respond(at, onWire);
  }

  /** Takes the status that the network has seen, before the page has it. Returns true if that ends the request. */
  takeNetworkStatus(status: number, at: number): boolean {
    if (!this.start.writes || (status >= 300 && status < 400)) return false;
    this.networkStatus = { status, at };
    if (this.isOrphan) this.cancel(at);
    return this.isOrphan;
  }

  /** Its document has gone. True if it may still be answered, as a beacon is. */
  tryOrphan(at: number, timeoutMs: number): boolean {
    const { start, details, status, networkStatus } = this;
    const mayGoOn = start.writes && (details.type === 'Ping' || details.type === 'Fetch');
    if (mayGoOn && status === undefined && !networkStatus && at - start.from < timeoutMs) {
      this.orphanedAt ??= at;
      this.metered.call?.orphan(at);
    }
    return this.isOrphan;
  }

  progress(encodedBytes: number, bytes: number, at: number): void {
    this.bytes += encodedBytes;
    this.bodyLeft -= bytes;
    this.progressAt = at;
  }

  /** Ends a request that has its status. */
  finish(at: number, isTimed = true): void {
    const { status = 0, respondedAt = at, bytes, isCached } = this;
    const to = this.isStream ? respondedAt : at;
    // A step waits for all of a stream that answers a write.
    this.metered.call?.orphan(at);
    this.metered.answered(status, { to, bytes, isCached, isTimed, followsWrite: this.details.followsWrite });
    this.details.carrier?.end({
      to,
      status,
      code: String(status),
      outcome: isErrorStatus(status) ? 'error' : 'ok',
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
    if (this.status === undefined && this.networkStatus) {
      this.status = this.networkStatus.status;
      this.progressAt = this.networkStatus.at;
    }
    if (this.status !== undefined) this.finish(this.progressAt);
    else
      this.end({
        to: this.orphanedAt ?? at,
        outcome: 'cancelled',
        isTimed: !this.isPoll && !this.isStream,
        isReported: this.isStream,
      });
  }

  /** Its page or its visit has gone. `mayBePoll` unless the visit failed, which may be for want of this answer. */
  abandon(at: number, timeoutMs: number, mayBePoll: boolean): void {
    const { type, isCausedByInput } = this.details;
    const isOverdue = at - this.start.from >= timeoutMs && !this.isOrphan && !this.networkStatus;
    // A read that the page made by itself, and that no journey missed, is held open by its server on purpose.
    if (
      isOverdue &&
      mayBePoll &&
      !isCausedByInput &&
      !this.start.writes &&
      (type === 'XHR' || type === 'Fetch')
    )
      this.longPolls.add(this.metered.storedName);
    if (isOverdue && this.status === undefined && this.mustDrain(at)) this.giveUp(at);
    else this.cancel(at);
  }

  /** It is answered by a mock, or by a service worker whose own request is counted. */
  discard(): void {
    this.metered.call?.discard();
  }

  private get isPoll(): boolean {
    return (
      !this.start.writes && this.details.type !== 'Document' && this.longPolls.has(this.metered.storedName)
    );
  }

  private end(end: CallEnd): void {
    this.metered.end({ ...end, bytes: this.bytes, isCached: this.isCached });
    this.details.carrier?.end(end);
  }
}
