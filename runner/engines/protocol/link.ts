// A DDP session's line to the server: the handshake, heartbeats and reconnecting, all by the numbers of Meteor's client.
import type { Direction } from '../../protocols/tracker.ts';
import { parseMessage, textOf, type DdpMessage } from '../../protocols/ddp/messages.ts';
import { randomBits } from '../../protocols/ddp/ids.ts';
import { DdpMeter } from '../../protocols/ddp/metering.ts';
import { DdpTracker, type DdpConnection } from '../../protocols/ddp/tracker.ts';
import { now } from '../../core/clock.ts';
import { scopes } from '../../api/scope.ts';
import type { Interval } from '../../core/meter.ts';
import { formatDuration } from '../../core/format.ts';
import { reasonOf } from './network.ts';
import type { Requests } from './requests.ts';
import { socketOf } from './server.ts';
import { SockjsWire } from './sockjs.ts';
import type { Visitor } from './visitor.ts';
import { WebSocketWire } from './websocket/socket.ts';
import type { Wire, WireListener } from './wire.ts';

const HEARTBEAT_MS = 17_500;
const PONG_MS = 15_000;
const REDIAL_TIMEOUT_MS = 10_000;
const CONNECT = { msg: 'connect', version: '1', support: ['1', 'pre2', 'pre1'] };
const CONNECT_TEXT = JSON.stringify(CONNECT);

/** Twice almost at once, then ever more slowly, each time a quarter more or less. `jitter` is from 0 to 1. */
export function retryDelayMs(failures: number, jitter: number): number {
  return failures < 2 ? 10 : Math.min(300_000, 1000 * 2.2 ** failures) * (0.75 + jitter / 2);
}

export interface LinkOwner {
  /** Messages can be sent, and all that is outstanding must be. */
  opened(): void;
  connected(isReconnect: boolean): void;
  heard(message: DdpMessage, text: string): void;
  /** The link has given up. `hadSession` unless it never connected. */
  failed(error: Error, hadSession: boolean): void;
}

export class Link implements WireListener {
  state: 'down' | 'open' | 'connected' = 'down';
  private readonly tracker: DdpTracker;
  private wire: Wire | undefined;
  private connection: DdpConnection | undefined;
  private session: string | undefined;
  private failures = 0;
  private hasHeard = false;
  /** The DDP server's root, once that is known. */
  private server: URL | undefined;
  private dialledAt = 0;
  /** Whichever is next: the end of an attempt, a new attempt, or a heartbeat. */
  private timer: NodeJS.Timeout | undefined;
  private wait: Interval | undefined;

  constructor(
    private readonly visitor: Visitor,
    private readonly requests: Requests,
    private readonly owner: LinkOwner,
  ) {
    const { meter } = visitor.host;
    this.tracker = new DdpTracker([new DdpMeter(meter, this)]);
    this.wait = meter.awaitServer(now());
    const server = visitor.setup.server.find(visitor);
    if (server instanceof URL) this.dialFirst(server);
    else void server.then((found) => this.wait && this.dialFirst(found));
  }

  /** Whether it has had a session, and is without one now. */
  get isLost(): boolean {
    return this.session !== undefined && this.state !== 'connected';
  }

  isListening(): boolean {
    return !this.visitor.host.isOver;
  }

  /** A call that is made between two connections is timed from now. */
  hold(message: DdpMessage, text: string): void {
    this.connection?.hold(message, Buffer.byteLength(text), now());
  }

  /** The journey waits for that call no longer. */
  giveUp(message: DdpMessage): void {
    this.connection?.giveUp(message);
  }

  /** `message` is what the tracker needs of `text`. */
  send(message: DdpMessage, text = JSON.stringify(message)): void {
    this.measure('sent', message, text, Buffer.byteLength(text), now());
    this.wire?.send(text);
  }

  close(): Promise<void> | undefined {
    this.tracker.close(now());
    this.endWait();
    return this.hangUp();
  }

  opened(): void {
    this.state = 'open';
    this.connection = this.tracker.open(this.wire?.dialledAt ?? now());
    if (this.session === undefined) this.send(CONNECT, CONNECT_TEXT);
    else this.send({ ...CONNECT, session: this.session });
    this.owner.opened();
  }

  received(text: string, bytes: number): void {
    const at = now();
    const message = parseMessage(text);
    this.hasHeard = true;
    this.measure('received', message, text, bytes, at);
    if (message.msg === 'ping') this.send({ msg: 'pong', id: message.id });
    else if (message.msg === 'connected') this.connected(textOf(message.session));
    else if (message.msg === 'failed') this.closed(new Error('the server does not speak version 1 of DDP'));
    else this.owner.heard(message, text);
  }

  closed(cause: Error): void {
    const wasOpen = this.state !== 'down';
    void this.hangUp();
    if (this.visitor.isShortage(cause)) return;
    const { options } = this.visitor.setup;
    const hadSession = this.session !== undefined;
    if (hadSession && !wasOpen) this.countFailedRedial(cause);
    this.connection?.close(now(), true);
    // A first connection is not tried again: a wrong URL, or a server that refuses, should be said at once.
    if (hadSession && options.reconnect !== false) {
      return this.after(retryDelayMs(this.failures++, randomBits() / 2 ** 32), redial);
    }
    void this.close();
    const place = `${this.server?.host}${this.server?.pathname.slice(0, -1)}`;
    const what = hadSession ? 'Lost the DDP connection to' : 'Could not connect DDP to';
    this.owner.failed(new Error(`${what} ${place}: ${reasonOf(cause)}`), hadSession);
  }

  dial(): void {
    const { options, timeoutMs } = this.visitor.setup;
    const server = this.server as URL;
    this.dialledAt = now();
    const { transport = 'websocket', compression = true } = options;
    // Sockets and timers hold on to the scope in which they were made, and these outlive the step that is running.
    this.wire = scopes.run(undefined, () =>
      transport === 'websocket'
        ? new WebSocketWire(this.visitor, socketOf(server), compression, this)
        : new SockjsWire(this.visitor, this.requests, server, this),
    );
    const limitMs = this.session === undefined ? timeoutMs : Math.max(timeoutMs, REDIAL_TIMEOUT_MS);
    this.after(limitMs, (link) => link.closed(new Error(`no answer within ${formatDuration(limitMs)}`)));
  }

  /** Pings a server that has been silent since the last beat, and gives up on one that stays so. */
  beat(hasPinged: boolean): void {
    if (this.hasHeard) {
      // A pong also counts for the beat that follows it.
      this.hasHeard = hasPinged;
      this.after(hasPinged ? HEARTBEAT_MS - PONG_MS : HEARTBEAT_MS, beat);
    } else if (hasPinged) this.closed(new Error(`no answer to a ping within ${formatDuration(PONG_MS)}`));
    else {
      this.send({ msg: 'ping' });
      this.after(PONG_MS, expectPong);
    }
  }

  private dialFirst(server: URL): void {
    this.server = server;
    const { host, setup } = this.visitor;
    // A server that the app's own page names is the app.
    host.meter.reach(setup.options.url === undefined ? setup.app : server);
    this.dial();
  }

  /** A server that takes no connection is down, though no call need be open to show it. */
  private countFailedRedial(cause: Error): void {
    const reason = reasonOf(cause);
    const code = reason.startsWith('no answer')
      ? 'unanswered'
      : (/answered (\d{3})/.exec(reason)?.[1] ?? /\bE[A-Z_]{4,}\b/.exec(reason)?.[0] ?? 'closed');
    const route = `GET ${this.server?.pathname}websocket`;
    this.requests.countFailedTransport(route, code, this.dialledAt, false);
  }

  private measure(direction: Direction, message: DdpMessage, text: string, bytes: number, at: number): void {
    const { meter } = this.visitor.host;
    meter.note({ kind: 'message', protocol: 'ddp', direction, text, at });
    // Documents are asked of the store, which has all that the journey can have read.
    if (
      message.msg === 'method' ||
      message.msg === 'sub' ||
      message.msg === 'result' ||
      message.msg === 'nosub'
    )
      meter.value('app', text);
    this.connection?.handle(direction, message, text, bytes, at);
  }

  private connected(session: string): void {
    const isReconnect = this.session !== undefined;
    this.state = 'connected';
    this.session = session;
    this.failures = 0;
    this.endWait();
    this.after(HEARTBEAT_MS, beat);
    this.owner.connected(isReconnect);
  }

  private endWait(): void {
    if (this.wait) this.wait.to = now();
    this.wait = undefined;
  }

  private hangUp(): Promise<void> | undefined {
    const { wire } = this;
    clearTimeout(this.timer);
    this.state = 'down';
    this.wire = undefined;
    return wire?.close();
  }

  private after(ms: number, act: (link: Link) => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(act, ms, this);
  }
}

const redial = (link: Link): void => link.dial();
const beat = (link: Link): void => link.beat(false);
const expectPong = (link: Link): void => link.beat(true);
