import { Channel } from '../../protocols/ddp/channel.ts';
import { sockjsEndpoint } from '../../protocols/ddp/framing.ts';
import { meterDdp, meterOtherTraffic } from '../../protocols/ddp/metering.ts';
import { DdpTracker } from '../../protocols/ddp/tracker.ts';
import { now, sleep, within } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import { entry } from '../../core/maps.ts';
import { bodyOf } from './bodies.ts';
import type { CdpEvent, NetworkClock, Params } from './cdp-events.ts';
import type { HttpHost } from './http.ts';
import type { Target } from './wiretap.ts';

/** How long the browser gets to hand over the bodies of polls. */
const BODIES_MS = 1000;
/** A SockJS client that has not spoken this long after its opening is waiting for its server to speak. */
const GREETING_MS = 2000;
/** A socket that closes this near to its document's end was not lost. */
const LEAVING_MS = 100;
const BINARY = 2;

/** A WebSocket, or a SockJS polling session. */
interface Line {
  target: Target;
  url: string;
  frameId?: string;
  /** When we heard of its opening. */
  heardAt?: number;
  channel?: Channel;
  /** Poll bodies must be fetched from the browser, and still be handled in order. */
  queue: Promise<void>;
}

/** Follows one visit's WebSockets and SockJS polling, in its frames and workers. */
export class SocketObserver {
  private readonly meter: Meter;
  private readonly clock: NetworkClock;
  /** By tab, since a call belongs to a step that uses its tab. */
  private readonly trackers = new Map<object | undefined, DdpTracker>();
  /** By a WebSocket's request id, or by a polling session's URL. */
  private readonly lines = new Map<string, Line>();
  private readonly polls = new Map<string, { session: string; status?: number }>();
  /** Lines that have ended, while it is not yet known whether their document has too. */
  private readonly closing = new Map<Line, Promise<void>>();
  private leftAt = 0;

  constructor(private readonly host: HttpHost) {
    this.meter = host.meter;
    this.clock = host.clock;
  }

  /** The calls that a visit that is over stays for, and the sessions that are about to make some. */
  get awaited(): { name: string; from: number }[] {
    const calls = [...this.trackers.values()].flatMap(({ openCalls }) => openCalls);
    const greeting = [...this.lines.values()].filter(
      ({ url, channel, heardAt = 0 }) =>
        channel?.isUndecided && sockjsEndpoint(url) && now() - heardAt < GREETING_MS,
    );
    return [
      ...calls.map(({ name, sentAt }) => ({ name, from: sentAt })),
      ...greeting.map(({ url, heardAt = 0 }) => ({ name: url, from: heardAt })),
    ];
  }

  event(target: Target, { method, params }: CdpEvent): void {
    switch (method) {
      case 'Network.webSocketCreated':
        this.lines.set(params.requestId, { target, url: params.url, queue: Promise.resolve() });
        return;
      case 'Network.webSocketWillSendHandshakeRequest':
        return this.open(this.lines.get(params.requestId), this.clock.read(params));
      case 'Network.webSocketFrameSent':
      case 'Network.webSocketFrameReceived': {
        const { opcode, payloadData } = params.response;
        const line = this.lines.get(params.requestId);
        if (line && opcode !== BINARY && !sockjsEndpoint(line.url)) this.meter.value('app', payloadData);
        return line?.channel?.frame(
          method === 'Network.webSocketFrameSent' ? 'sent' : 'received',
          opcode === BINARY ? Buffer.from(payloadData, 'base64') : payloadData,
          this.clock.read(params),
        );
      }
      case 'Network.webSocketClosed':
        return this.drop(params.requestId, this.clock.read(params));
      case 'Network.requestWillBeSent':
        return this.request(target, params);
      case 'Network.responseReceived': {
        const poll = this.polls.get(params.requestId);
        if (poll) poll.status = params.response.status;
        return;
      }
      case 'Network.loadingFinished':
      case 'Network.loadingFailed':
        return this.polled(params.requestId, this.clock.read(params), method === 'Network.loadingFinished');
      case 'Page.frameNavigated':
        return this.leave(params.frame.id, params.frame.parentId === undefined ? target.page : undefined);
      case 'Page.frameDetached':
        return this.leave(params.frameId, undefined);
      case 'busload.pageClosed':
        return this.leave('', target.page);
      default:
    }
  }

  close(): void {
    for (const { channel } of this.lines.values()) channel?.close(now(), false);
    this.lines.clear();
    for (const tracker of this.trackers.values()) tracker.close(now());
  }

  /** Resolves when all that the browser has told of so far is handled. */
  async caughtUp(): Promise<void> {
    await within(
      BODIES_MS,
      Promise.all([...this.closing.values(), ...[...this.lines.values()].map(({ queue }) => queue)]),
    );
  }

  private open(line: Line | undefined, at: number): void {
    if (!line) return;
    line.heardAt = now();
    const { meter, host } = this;
    const {
      url,
      target: { page },
    } = line;
    const framing = sockjsEndpoint(url) ? 'sockjs' : 'raw';
    const tracker = entry(this.trackers, page, () => new DdpTracker(meterDdp(meter, { page })));
    const other = meterOtherTraffic(meter);
    line.channel = new Channel(framing, at, tracker, {
      ...other,
      ddp(direction, text, at) {
        meter.note({ kind: 'message', direction, text, at, url });
        if (framing === 'sockjs') meter.value('app', text);
      },
      message(direction, bytes, at) {
        other.message(direction, bytes, at);
        if (host.plan.isFollowed && direction === 'sent' && host.ownHosts.has(new URL(url)))
          meter.note({ kind: 'unreplayable', url: url.split('?', 1)[0] ?? '' });
      },
    });
  }

  private request(target: Target, params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, frameId } = params;
    const { session, endpoint } = sockjsEndpoint(request.url) ?? {};
    if (!session || request.method !== 'POST') return;
    const at = this.clock.read(params);
    if (endpoint === 'xhr') {
      this.polls.set(requestId, { session });
      if (this.lines.has(session)) return;
      this.lines.set(session, { target, url: request.url, frameId, queue: Promise.resolve() });
      return this.open(this.lines.get(session), at);
    }
    const body =
      request.postData ??
      target
        .send<{ postData: string }>('Network.getRequestPostData', { requestId })
        .then(({ postData }) => postData);
    this.enqueue(this.lines.get(session), 'sent', body, at);
  }

  private polled(requestId: string, at: number, finished: boolean): void {
    const poll = this.polls.get(requestId);
    const line = poll && this.lines.get(poll.session);
    this.polls.delete(requestId);
    if (!line) return;
    if (!finished || poll.status !== 200) return this.drop(poll.session, at);
    this.enqueue(line, 'received', bodyOf(line.target, requestId), at);
  }

  private enqueue(
    line: Line | undefined,
    direction: 'sent' | 'received',
    body: string | Promise<string>,
    at: number,
  ): void {
    // A body is gone once its document is.
    const fetched = Promise.resolve(body).catch(() => undefined);
    if (!line) return;
    line.queue = line.queue.then(async () => {
      const data = await fetched;
      if (data !== undefined) line.channel?.frame(direction, data, at);
    });
  }

  /** The browser may report a socket's end just before that of its document, so the verdict waits a moment. */
  private drop(key: string, at: number): void {
    const line = this.lines.get(key);
    if (!line) return;
    this.lines.delete(key);
    const heardAt = now();
    const closing = Promise.all([line.queue, sleep(LEAVING_MS)]).then(() => {
      line.channel?.close(at, (line.heardAt ?? 0) > this.leftAt || heardAt - this.leftAt > LEAVING_MS);
      this.closing.delete(line);
    });
    this.closing.set(line, closing);
  }

  /** A frame's document is gone, and with a top frame's all else in its `page`. */
  private leave(frameId: string, page: object | undefined): void {
    this.leftAt = now();
    for (const line of this.closing.keys()) line.channel?.close(now(), false);
    for (const [key, line] of this.lines) {
      if ((page === undefined || line.target.page !== page) && line.frameId !== frameId) continue;
      this.lines.delete(key);
      line.channel?.close(now(), false);
    }
  }
}
