// Keeps a DDP session connected: the handshake, heartbeats and reconnecting, with the timings of Meteor's client.
// Every message goes to the tracker, which tells the session of its calls and documents.
import { scopes } from '../../../api/scope.ts';
import { now } from '../../../core/clock.ts';
import { formatDuration } from '../../../core/format.ts';
import type { Wait } from '../../../core/meter.ts';
import type { ClientHost, ClientSocket, SocketListener } from '../../common/client.ts';
import { MeteredRequest } from '../../http/meter.ts';
import { randomBits } from '../../common/random-bits.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import type { Direction } from '../../common/tracker.ts';
import { parseMessage, textOf, type DdpMessage } from '../messages.ts';
import { DdpMeter, type DdpCaller } from '../metering.ts';
import type { DdpObserver, SessionStart } from '../observer.ts';
import { DdpTracker, type DdpConnection } from '../tracker.ts';
import type { DdpServer, ServerLocator } from './server.ts';
import { SockjsSocket } from './sockjs.ts';

const HEARTBEAT_MS = 17_500;
const PONG_MS = 15_000;
const REDIAL_TIMEOUT_MS = 10_000;
/** Until a session: the socket and `connect`, and with SockJS its info before them. */
const ROUND_TRIPS = { websocket: 2, sockjs: 3, xhr: 3 };
const CONNECT = { msg: 'connect', version: '1', support: ['1', 'pre2', 'pre1'] };
const CONNECT_TEXT = JSON.stringify(CONNECT);

/** Twice almost at once, then ever more slowly, each time a quarter more or less. `jitter` is from 0 to 1. */
export function retryDelayMs(failures: number, jitter: number): number {
  return failures < 2 ? 10 : Math.min(300_000, 1000 * 2.2 ** failures) * (0.75 + jitter / 2);
}

export interface ConnectionOwner extends DdpObserver {
  /** Messages can be sent now, and the owner must send all its open calls. */
  socketOpened(): void;
  connected(start: SessionStart): void;
  /** The connection will not try again. `hadSession` unless it never connected. */
  failed(error: Error, hadSession: boolean): void;
}

export class ReconnectingConnection implements SocketListener, DdpCaller {
  /** `open` is between the socket's opening and the server's `connected`. */
  state: 'down' | 'open' | 'connected' = 'down';
  private readonly tracker: DdpTracker;
  private socket: ClientSocket | undefined;
  /** The tracker's view of the latest socket that opened. */
  private tracked: DdpConnection | undefined;
  private session: string | undefined;
  /** The session's messages, without pings and pongs. A server resumes it only if it has sent just as many. */
  private receivedCount = 0;
  private failures = 0;
  private hasReceivedSinceHeartbeat = false;
  private server: DdpServer | undefined;
  private dialledAt = 0;
  /** For whichever is next: the timeout of an attempt, a new attempt, or a heartbeat. */
  private timer: NodeJS.Timeout | undefined;
  /** The visit's wait for its first session, while that lasts. */
  private wait: Wait | undefined;

  constructor(
    private readonly host: ClientHost,
    locator: ServerLocator,
    private readonly owner: ConnectionOwner,
  ) {
    this.tracker = new DdpTracker([new DdpMeter(host.meter, this), owner]);
    this.wait = host.meter.awaitServer(now());
    this.wait.roundTrips = ROUND_TRIPS[host.settings.options.transport ?? 'websocket'];
    const server = locator.find(host);
    if (server instanceof Promise) void server.then((found) => this.dialFirst(found));
    else this.dialFirst(server);
  }

  /** Whether it has had a session, and is without one now. */
  get isLost(): boolean {
    return this.session !== undefined && this.state !== 'connected';
  }

  isListening(): boolean {
    return !this.host.isOver;
  }

  /** Tells the tracker of a call that is made, or a subscription that is stopped, between two sockets. */
  hold(message: DdpMessage, text = JSON.stringify(message)): void {
    this.tracked?.hold(message, Buffer.byteLength(text), now());
  }

  /** The journey no longer waits for the call that `message` began. */
  giveUp(message: DdpMessage): void {
    this.tracked?.giveUp(message);
  }

  /** `message` needs only the fields of `text` that the tracker reads. */
  send(message: DdpMessage, text = JSON.stringify(message)): void {
    this.track('sent', message, text, Buffer.byteLength(text), now());
    this.socket?.send(text);
  }

  close(): Promise<void> | undefined {
    this.failures = 0;
    this.tracker.close(now());
    this.endWait();
    return this.closeSocket();
  }

  /** Like Meteor's client, it does not wait out its back-off once the network is back. */
  online(): void {
    if (!this.socket && this.failures > 0) this.dial();
  }

  opened(): void {
    this.state = 'open';
    this.tracked = this.tracker.open(this.socket?.dialledAt ?? now());
    if (this.session === undefined) this.send(CONNECT, CONNECT_TEXT);
    else this.send({ ...CONNECT, session: this.session, receivedCount: this.receivedCount });
    this.owner.socketOpened();
  }

  received(text: string, bytes: number): void {
    const at = now();
    const message = parseMessage(text);
    this.hasReceivedSinceHeartbeat = true;
    // Older servers begin with `{ server_id }`, which is no message.
    if (message.msg && message.msg !== 'ping' && message.msg !== 'pong') this.receivedCount++;
    this.track('received', message, text, bytes, at);
    if (message.msg === 'ping') this.send({ msg: 'pong', id: message.id });
    else if (message.msg === 'connected') this.connected(textOf(message.session));
    else if (message.msg === 'failed') this.closed(new Error('the server does not speak version 1 of DDP'));
  }

  closed(cause: Error): void {
    const wasOpen = this.state !== 'down';
    void this.closeSocket();
    if (this.host.isShortage(cause)) return;
    const hadSession = this.session !== undefined;
    if ((hadSession || this.failures > 0) && !wasOpen) this.countFailedRedial(cause);
    this.tracked?.close(now(), true);
    // A first connection is not tried again: a wrong URL, or a server that refuses, should be reported at once.
    const wasDisrupted = this.failures > 0 || this.host.meter.outages.isDisrupted;
    if ((hadSession || wasDisrupted) && this.host.settings.options.reconnect !== false) {
      this.schedule(retryDelayMs(this.failures, randomBits() / 2 ** 32), redial);
      this.failures++;
      return;
    }
    void this.close();
    const { root } = this.server as DdpServer;
    const what = hadSession ? 'Lost the DDP connection to' : 'Could not connect DDP to';
    const message = `${what} ${root.host}${root.pathname.slice(0, -1)}: ${errorCodeOrMessage(cause)}`;
    this.owner.failed(new Error(message), hadSession);
  }

  dial(): void {
    const { host } = this;
    const { options, timeoutMs } = host.settings;
    const { root, socket } = this.server as DdpServer;
    this.dialledAt = now();
    const { transport = 'websocket', compression = true } = options;
    // Sockets and timers hold on to the scope in which they were made, and these outlive the step that is running.
    this.socket = scopes.run(undefined, () =>
      transport === 'websocket'
        ? host.openWebSocket(socket, { compression }, this)
        : new SockjsSocket(host, root, this),
    );
    const limitMs = this.session === undefined ? timeoutMs : Math.max(timeoutMs, REDIAL_TIMEOUT_MS);
    this.schedule(limitMs, (connection) =>
      connection.closed(new Error(`no answer within ${formatDuration(limitMs)}`)),
    );
  }

  /** Pings a server that has been silent since the last heartbeat, and gives up on one that stays silent. */
  heartbeat(hasPinged: boolean): void {
    if (this.hasReceivedSinceHeartbeat) {
      // A pong also counts for the heartbeat that follows it.
      this.hasReceivedSinceHeartbeat = hasPinged;
      this.schedule(hasPinged ? HEARTBEAT_MS - PONG_MS : HEARTBEAT_MS, heartbeat);
    } else if (hasPinged) this.closed(new Error(`no answer to a ping within ${formatDuration(PONG_MS)}`));
    else {
      this.send({ msg: 'ping' });
      this.schedule(PONG_MS, expectPong);
    }
  }

  private dialFirst(server: DdpServer): void {
    // The connection was closed while its server was being looked for.
    if (!this.wait) return;
    this.server = server;
    const { meter, settings } = this.host;
    // A server that the app's own page names counts as the app.
    meter.reach(settings.options.url === undefined ? settings.app : server.root);
    this.dial();
  }

  /** A server that takes no connection is down, though no call need be open to show it. */
  private countFailedRedial(cause: Error): void {
    const reason = errorCodeOrMessage(cause);
    const code = reason.startsWith('no answer')
      ? 'unanswered'
      : (/answered (\d{3})/.exec(reason)?.[1] ?? /\bE[A-Z_]{4,}\b/.exec(reason)?.[0] ?? 'closed');
    const request = { method: 'GET', url: (this.server as DdpServer).socket, from: this.dialledAt };
    MeteredRequest.failedTransport(this.host.meter, request, { to: now(), code, isReported: false });
  }

  private track(direction: Direction, message: DdpMessage, text: string, bytes: number, at: number): void {
    const { meter } = this.host;
    const { msg } = message;
    meter.note({ kind: 'message', protocol: 'ddp', direction, text, at });
    // The values of documents are reported later, from the store, which has all that the journey can have read.
    if (msg === 'method' || msg === 'sub' || msg === 'result' || msg === 'nosub') meter.value('app', text);
    this.tracked?.handle(direction, message, text, bytes, at);
  }

  private connected(session: string): void {
    let start: SessionStart = 'first';
    if (this.session !== undefined) start = session === this.session ? 'resumed' : 'replaced';
    // A new session's count begins with its `connected`.
    if (start !== 'resumed') this.receivedCount = 1;
    this.state = 'connected';
    this.session = session;
    this.failures = 0;
    this.endWait();
    this.schedule(HEARTBEAT_MS, heartbeat);
    this.owner.connected(start);
  }

  private endWait(): void {
    if (this.wait) this.wait.to = now();
    this.wait = undefined;
  }

  private closeSocket(): Promise<void> | undefined {
    const { socket } = this;
    clearTimeout(this.timer);
    this.state = 'down';
    this.socket = undefined;
    return socket?.close();
  }

  /** Replaces whatever was scheduled. */
  private schedule(ms: number, action: (connection: ReconnectingConnection) => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(action, ms, this);
  }
}

// Shared by all connections, so that an idle user's timer holds no closure of its own.
const redial = (connection: ReconnectingConnection): void => connection.dial();
const heartbeat = (connection: ReconnectingConnection): void => connection.heartbeat(false);
const expectPong = (connection: ReconnectingConnection): void => connection.heartbeat(true);
