// Follows a browser context's WebSockets and polling sessions, and hands their frames to the protocols' trackers.
import { TrackerSet, type TrackedConnection } from '../../protocols/connection.ts';
import { engineIoUrl, isClosingBody, UPGRADE_PACKET } from '../../protocols/http/engineio.ts';
import { sessionOf } from '../../protocols/http/transports.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import type { Direction, Frame } from '../../protocols/common/tracker.ts';
import { now, sleep, valueWithin } from '../../core/clock.ts';
import { getOrCreate } from '../../core/maps.ts';
import type { CdpEvent, CdpTarget, Params } from '../pages/cdp-events.ts';
import type { NetworkContext } from './network-context.ts';
import { FrameQueue, PollAnswer, type TimedFrame } from './frame-queue.ts';
import { Navigations } from './navigations.ts';

/** How long the browser gets to hand over the bodies of polls. */
const BODIES_MS = 1000;
/** How long a visit waits for a transport's greeting. A client that is silent for longer waits for its app to speak. */
const GREETING_MS = 2000;
/** A socket that closes this near to its document's end was not lost. */
const LEAVING_MS = 100;
const BINARY_OPCODE = 2;
const TICK_MS = 250;
/** What Chromium logs when it drops a message. It does not say on which socket. */
export const UNSENT_LOG = 'WebSocket is already in CLOSING or CLOSED state.';

/** A WebSocket, or a polling session with the WebSocket that it upgrades to. */
interface PageConnection {
  target: CdpTarget;
  url: string;
  frameId?: string;
  /** When the browser's report of its opening arrived. */
  reportedAt?: number;
  tracked?: TrackedConnection;
  queue: FrameQueue;
  /** Its first poll has been answered, and its next URL will be the first to have the session's id. */
  awaitsKey?: boolean;
}

/** A request or a WebSocket that carries the frames of a polling session. */
interface Carrier {
  connection: PageConnection;
  /** An `upgrade` is a WebSocket on trial, whose end does not end the session. */
  role: Direction | 'upgrade' | 'socket';
  status?: number;
  answer?: PollAnswer;
}

export class SocketObserver {
  /** By tab, since a call belongs to a step that uses its tab. */
  private readonly trackers = new Map<object | undefined, TrackerSet>();
  /** By a WebSocket's request id, or by a polling session's key. */
  private readonly connections = new Map<string, PageConnection>();
  /** By request id. */
  private readonly carriers = new Map<string, Carrier>();
  private readonly navigations = new Navigations();
  /** Connections that have ended, while it is not yet known whether their document has too. */
  private readonly closing = new Map<PageConnection, Promise<void>>();
  /** By target, the WebSocket that closed last. */
  private readonly lastClosed = new Map<CdpTarget, PageConnection>();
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

  event(target: CdpTarget, event: CdpEvent): void {
    const { method, params } = event;
    const { clock } = this.host;
    this.navigations.event(target, event);
    switch (method) {
      case 'Network.webSocketCreated':
        this.socketCreated(target, params);
        break;
      case 'Network.webSocketWillSendHandshakeRequest':
        this.open(this.connections.get(params.requestId), clock.read(params));
        break;
      case 'Network.webSocketHandshakeResponseReceived':
        this.connections.get(params.requestId)?.tracked?.accepted(now());
        break;
      case 'Network.webSocketFrameSent':
      case 'Network.webSocketFrameReceived': {
        const { opcode, payloadData } = params.response;
        this.socketFrame(
          params.requestId,
          method === 'Network.webSocketFrameSent' ? 'sent' : 'received',
          opcode === BINARY_OPCODE ? Buffer.from(payloadData, 'base64') : payloadData,
          clock.read(params),
        );
        break;
      }
      case 'Network.webSocketClosed':
        this.socketClosed(params.requestId, clock.read(params));
        break;
      case 'Log.entryAdded':
        if (params.entry.text === UNSENT_LOG) this.lastClosed.get(target)?.tracked?.unsent(now());
        break;
      case 'Network.requestWillBeSent':
        this.requestBegan(target, params);
        break;
      case 'Network.responseReceived': {
        const carrier = this.carriers.get(params.requestId);
        if (!carrier) break;
        carrier.status = params.response.status;
        carrier.connection.awaitsKey = this.connections.has(params.requestId);
        break;
      }
      case 'Network.dataReceived':
        this.carriers.get(params.requestId)?.answer?.add(params.data);
        break;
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
    const queues = [...this.connections.values()].flatMap(({ queue }) => queue.pending ?? []);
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

  private add(key: string, target: CdpTarget, url: string, frameId?: string): PageConnection {
    const queue = new FrameQueue((frame) => this.frame(connection, frame));
    const connection: PageConnection = { target, url, frameId, queue };
    this.connections.set(key, connection);
    return connection;
  }

  private frame(connection: PageConnection, { direction, data, at }: TimedFrame): void {
    if (!connection.tracked) return;
    const { url, tracked } = connection;
    tracked.frame(direction, data, at);
    const { plan, ownHosts, meter } = this.host;
    if (!plan.sendsAllNotes || direction !== 'sent' || (tracked.isReplayable && typeof data === 'string'))
      return;
    if (ownHosts.has(new URL(url))) meter.note({ kind: 'unreplayable', url: url.split('?', 1)[0] ?? '' });
  }

  private socketCreated(target: CdpTarget, { requestId, url }: Params<'Network.webSocketCreated'>): void {
    const sid = engineIoUrl(url)?.sid;
    const connection = sid === undefined ? undefined : this.sessionWithKey(target, sid, url);
    if (connection) this.carriers.set(requestId, { connection, role: 'upgrade' });
    else if (sid === undefined) this.add(requestId, target, url);
  }

  private socketFrame(requestId: string, direction: Direction, data: Frame, at: number): void {
    const carrier = this.carriers.get(requestId);
    if (carrier && direction === 'sent' && data === UPGRADE_PACKET) carrier.role = 'socket';
    (carrier?.connection ?? this.connections.get(requestId))?.queue.add({ direction, data, at });
  }

  private socketClosed(requestId: string, at: number): void {
    const carrier = this.carriers.get(requestId);
    this.carriers.delete(requestId);
    const connection = carrier?.role === 'socket' ? carrier.connection : this.connections.get(requestId);
    if (connection) this.lastClosed.set(connection.target, connection);
    this.ended(connection, at);
  }

  /**
   * Engine.IO names a session in the body of its first poll, which may reach us after the page's next request. So a new
   * key goes to the session that last began there. Two that begin at once may be swapped, which changes no call.
   */
  private sessionWithKey(target: CdpTarget, key: string, url: string): PageConnection | undefined {
    const known = this.connections.get(key);
    if (known) return known;
    const endpoint = engineIoUrl(url)?.endpoint;
    const [requestId = '', connection] =
      [...this.connections].findLast(
        ([, one]) => one.awaitsKey && one.target === target && engineIoUrl(one.url)?.endpoint === endpoint,
      ) ?? [];
    if (!connection) return undefined;
    connection.awaitsKey = false;
    this.connections.delete(requestId);
    this.connections.set(key, connection);
    return connection;
  }

  private requestBegan(target: CdpTarget, params: Params<'Network.requestWillBeSent'>): void {
    const { requestId, request, frameId } = params;
    const { url } = request;
    const { key, carries } = sessionOf(url, request.method) ?? {};
    // A redirected request keeps its id.
    if (!carries || this.carriers.has(requestId)) return;
    const at = this.host.clock.read(params);
    let connection = key === undefined ? undefined : this.sessionWithKey(target, key, url);
    if (!connection && carries === 'received' && !engineIoUrl(url)?.sid) {
      connection = this.add(key ?? requestId, target, url, frameId);
      this.open(connection, at);
    }
    if (!connection) return;
    const answer = carries === 'received' ? new PollAnswer(target, requestId, connection.queue) : undefined;
    this.carriers.set(requestId, { connection, role: carries, answer });
    if (answer) return;
    const body =
      request.postData ??
      target
        .send<{ postData: string }>('Network.getRequestPostData', { requestId })
        .then(({ postData }) => postData);
    connection.queue.add(Promise.resolve(body).then((data) => ({ direction: 'sent', data, at })));
    if (isClosingBody(request.postData)) this.ended(connection, at);
  }

  private requestEnded(requestId: string, at: number, isFinished: boolean): void {
    const carrier = this.carriers.get(requestId);
    if (!carrier) return;
    this.carriers.delete(requestId);
    const { connection, answer, status = 0 } = carrier;
    if (isFinished && status >= 200 && status < 300) answer?.finish(at);
    else {
      answer?.drop();
      this.ended(connection, at);
    }
  }

  /** The browser may report a socket's end just before its document's, so whether it was lost is decided a moment later. */
  private ended(connection: PageConnection | undefined, at: number): void {
    const [key] = [...this.connections].find(([, one]) => one === connection) ?? [];
    if (!connection || key === undefined) return;
    this.connections.delete(key);
    const endReportedAt = now();
    const closing = sleep(LEAVING_MS).then(async () => {
      await connection.queue.pending;
      const isNewer = (connection.reportedAt ?? 0) > this.documentGoneAt;
      const hasPage = isNewer || endReportedAt - this.documentGoneAt > LEAVING_MS;
      // Some clients close their connection as soon as the page sets out for the next one.
      connection.tracked?.close(at, hasPage && !this.navigations.isUnderWay(connection.target.page));
      this.closing.delete(connection);
    });
    this.closing.set(connection, closing);
  }

  /** A frame's document is gone. For a top frame `page` is given, since all else in its tab has gone too. */
  private documentGone(frameId: string, page: object | undefined): void {
    this.documentGoneAt = now();
    const isGone = (connection: PageConnection): boolean =>
      (page !== undefined && connection.target.page === page) || connection.frameId === frameId;
    for (const [requestId, { connection, answer }] of this.carriers) {
      if (!isGone(connection)) continue;
      this.carriers.delete(requestId);
      answer?.drop();
    }
    for (const connection of this.closing.keys())
      if (isGone(connection) || connection.frameId === undefined) this.left(connection);
    for (const [key, connection] of this.connections) {
      if (!isGone(connection)) continue;
      this.connections.delete(key);
      this.left(connection);
    }
  }

  /** Closes a connection that has ended with its document, after the frames that are still in its queue. */
  private left(connection: PageConnection): void {
    const { queue, tracked } = connection;
    const at = now();
    if (!queue.pending) {
      tracked?.close(at, false);
      return;
    }
    const closing = queue.pending.then(() => {
      tracked?.close(at, false);
      this.closing.delete(connection);
    });
    this.closing.set(connection, closing);
  }
}
