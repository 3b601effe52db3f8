// Follows a browser context's WebSockets and polling sessions, and hands their frames to the protocols' trackers.
import { TrackerSet, type TrackedConnection } from '../../protocols/connection.ts';
import { sessionOf } from '../../protocols/http/transports.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import type { Direction, Frame } from '../../protocols/common/tracker.ts';
import { now, sleep, valueWithin } from '../../core/clock.ts';
import { getOrCreate } from '../../core/maps.ts';
import { bodyOf } from './bodies.ts';
import type { CdpEvent, Params } from './cdp-events.ts';
import type { NetworkContext } from './http-observer.ts';
import type { CdpTarget } from './cdp-taps.ts';

/** How long the browser gets to hand over the bodies of polls. */
const BODIES_MS = 1000;
/** How long a visit waits for a transport's greeting. A client that is silent for longer waits for its app to speak. */
const GREETING_MS = 2000;
/** A socket that closes this near to its document's end was not lost. */
const LEAVING_MS = 100;
const BINARY_OPCODE = 2;
const TICK_MS = 250;

/** A WebSocket, or a polling session. */
interface PageConnection {
  target: CdpTarget;
  url: string;
  frameId?: string;
  /** When the browser's report of its opening arrived. */
  reportedAt?: number;
  tracked?: TrackedConnection;
  /** The bodies of polls must be fetched from the browser, and still be handled in order. */
  queue: Promise<void>;
}

export class SocketObserver {
  /** By tab, since a call belongs to a step that uses its tab. */
  private readonly trackers = new Map<object | undefined, TrackerSet>();
  /** By a WebSocket's request id, or by a polling session's key. */
  private readonly connections = new Map<string, PageConnection>();
  /** The polls under way, by request id. */
  private readonly polls = new Map<string, { session: string; status?: number }>();
  /** Connections that have ended, while it is not yet known whether their document has too. */
  private readonly closing = new Map<PageConnection, Promise<void>>();
  private documentGoneAt = 0;
  private ticker: NodeJS.Timeout | undefined;

  constructor(private readonly host: NetworkContext) {}

  /** What a visit whose journey is over waits for: open calls, and sessions that are about to make some. */
  get awaited(): { name: string; from: number }[] {
    const starting = [...this.connections.values()].filter(
      ({ tracked, reportedAt = 0 }) => tracked?.awaitsGreeting && now() - reportedAt < GREETING_MS,
    );
    return [
      ...[...this.trackers.values()].flatMap((trackers) => trackers.openCalls()),
      ...starting.map(({ url, reportedAt = 0 }) => ({ name: url, from: reportedAt })),
    ];
  }

  event(target: CdpTarget, { method, params }: CdpEvent): void {
    const { clock } = this.host;
    switch (method) {
      case 'Network.webSocketCreated':
        this.connections.set(params.requestId, { target, url: params.url, queue: Promise.resolve() });
        break;
      case 'Network.webSocketWillSendHandshakeRequest':
        this.open(this.connections.get(params.requestId), clock.read(params));
        break;
      case 'Network.webSocketFrameSent':
      case 'Network.webSocketFrameReceived': {
        const { opcode, payloadData } = params.response;
        this.frame(
          this.connections.get(params.requestId),
          method === 'Network.webSocketFrameSent' ? 'sent' : 'received',
          opcode === BINARY_OPCODE ? Buffer.from(payloadData, 'base64') : payloadData,
          clock.read(params),
        );
        break;
      }
      case 'Network.webSocketClosed':
        this.ended(params.requestId, clock.read(params));
        break;
      case 'Network.requestWillBeSent':
        this.requestBegan(target, params);
        break;
      case 'Network.responseReceived': {
        const poll = this.polls.get(params.requestId);
        if (poll) poll.status = params.response.status;
        break;
      }
      case 'Network.loadingFinished':
      case 'Network.loadingFailed':
        this.requestEnded(params.requestId, clock.read(params), method === 'Network.loadingFinished');
        break;
      case 'Page.frameNavigated':
        this.documentGone(params.frame.id, params.frame.parentId === undefined ? target.page : undefined);
        break;
      case 'Page.frameDetached':
        this.documentGone(params.frameId, undefined);
        break;
      case 'busload.pageClosed':
        this.documentGone('', target.page);
        break;
      default:
    }
  }

  close(): void {
    clearInterval(this.ticker);
    for (const { tracked } of [...this.connections.values(), ...this.closing.keys()])
      tracked?.close(now(), false);
    this.connections.clear();
    for (const trackers of this.trackers.values()) trackers.close(now());
  }

  /** Resolves when every frame that the browser has reported so far is handled. */
  async caughtUp(): Promise<void> {
    const queues = [...this.connections.values()].map(({ queue }) => queue);
    await valueWithin(BODIES_MS, Promise.all([...this.closing.values(), ...queues]));
  }

  private open(connection: PageConnection | undefined, openedAt: number): void {
    if (!connection) return;
    const { meter, ownHosts, plan, learnt } = this.host;
    const { url } = connection;
    const { page } = connection.target;
    const trackers = getOrCreate(this.trackers, page, () => new TrackerSet(PROTOCOLS, meter));
    connection.reportedAt = now();
    const isOwn = ownHosts.has(new URL(url));
    connection.tracked = trackers.open({ url, openedAt, isOwn, page, plan, learnt });
    this.ticker ??= setInterval(() => {
      for (const ofTab of this.trackers.values()) ofTab.tick(now());
    }, TICK_MS);
  }

  private frame(connection: PageConnection | undefined, direction: Direction, data: Frame, at: number): void {
    if (!connection?.tracked) return;
    const { url, tracked } = connection;
    tracked.frame(direction, data, at);
    const { plan, ownHosts, meter } = this.host;
    if (!plan.sendsAllNotes || direction !== 'sent' || (tracked.isReplayable && typeof data === 'string'))
      return;
    if (ownHosts.has(new URL(url))) meter.note({ kind: 'unreplayable', url: url.split('?', 1)[0] ?? '' });
  }

  private requestBegan(target: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, frameId } = params;
    const session = sessionOf(request.url);
    if (!session || request.method !== 'POST') return;
    const at = this.host.clock.read(params);
    if (session.receives) {
      this.polls.set(requestId, { session: session.key });
      if (this.connections.has(session.key)) return;
      const connection = { target, url: request.url, frameId, queue: Promise.resolve() };
      this.connections.set(session.key, connection);
      this.open(connection, at);
      return;
    }
    const body =
      request.postData ??
      target
        .send<{ postData: string }>('Network.getRequestPostData', { requestId })
        .then(({ postData }) => postData);
    this.enqueue(this.connections.get(session.key), 'sent', body, at);
  }

  private requestEnded(requestId: string, at: number, isFinished: boolean): void {
    const poll = this.polls.get(requestId);
    const connection = poll && this.connections.get(poll.session);
    this.polls.delete(requestId);
    if (!connection) return;
    if (isFinished && poll.status === 200)
      this.enqueue(connection, 'received', bodyOf(connection.target, requestId), at);
    else this.ended(poll.session, at);
  }

  private enqueue(
    connection: PageConnection | undefined,
    direction: Direction,
    body: string | Promise<string>,
    at: number,
  ): void {
    // Fetching a body fails once its document is gone.
    const fetched = Promise.resolve(body).catch(() => undefined);
    if (!connection) return;
    connection.queue = connection.queue.then(async () => {
      const data = await fetched;
      if (data !== undefined) this.frame(connection, direction, data, at);
    });
  }

  /** The browser may report a socket's end just before its document's, so whether it was lost is decided a moment later. */
  private ended(key: string, at: number): void {
    const connection = this.connections.get(key);
    if (!connection) return;
    this.connections.delete(key);
    const endReportedAt = now();
    const closing = Promise.all([connection.queue, sleep(LEAVING_MS)]).then(() => {
      const isNewer = (connection.reportedAt ?? 0) > this.documentGoneAt;
      connection.tracked?.close(at, isNewer || endReportedAt - this.documentGoneAt > LEAVING_MS);
      this.closing.delete(connection);
    });
    this.closing.set(connection, closing);
  }

  /** A frame's document is gone. For a top frame `page` is given, since all else in its tab has gone too. */
  private documentGone(frameId: string, page: object | undefined): void {
    this.documentGoneAt = now();
    for (const { tracked } of this.closing.keys()) tracked?.close(now(), false);
    for (const [key, connection] of this.connections) {
      const isInPage = page !== undefined && connection.target.page === page;
      if (!isInPage && connection.frameId !== frameId) continue;
      this.connections.delete(key);
      connection.tracked?.close(now(), false);
    }
  }
}
