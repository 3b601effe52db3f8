// Follows one Engine.IO session, whichever transports carry it. Browsers and protocol users both feed it.
// It does no I/O and reads no clock.
import { PacketType } from 'socket.io-parser';
import { UNSENT } from '../../core/calls.ts';
import type { Meter } from '../../core/meter.ts';
import { lingering } from '../common/late-refusals.ts';
import { codeOfError } from '../common/refusal.ts';
import type { ConnectionInfo, Direction, Frame, Tracker, TrackerFactory } from '../common/tracker.ts';
import { engineIoUrl } from '../http/engineio.ts';
import { enginePackets, type EnginePacket } from './engine-packets.ts';
import { OpenEvents } from './events.ts';
import { valuesOfPacket } from './format.ts';
import { Holds } from './holds.ts';
import { CONNECT } from './names.ts';
import { PacketReader, type ReadPacket } from './packets.ts';

/** Socket.IO's client tries again within 1.5 s by default, and never waits longer than 5 s. */
const RECONNECT_MS = 6000;
/** For a client to ask for a namespace, or to finish an upgrade. */
const CLIENT_MS = 2000;
/** Socket.IO's client gives a handshake up after 20 s, and begins another. */
const HANDSHAKE_MS = 19_500;
const MAX_NAMESPACES = 1000;

export type SessionInfo = Pick<ConnectionInfo, 'url' | 'openedAt' | 'isOwn' | 'page' | 'learnt'> & {
  plan: Pick<ConnectionInfo['plan'], 'waitTimeoutMs'>;
};

/** A protocol user's client, which is told what the server has sent, so that nothing is parsed twice. */
export interface SessionListener {
  /** Whether the journey is still running, and so would be told of a failure. */
  isListening(): boolean;
  /** One of Engine.IO's own packets. */
  control(packet: EnginePacket): void;
  /** `refusal` is the code of an acknowledgement that refuses, or of a namespace that does. True if the journey awaited it. */
  packet(packet: ReadPacket, refusal: string | undefined): boolean;
}

export class SocketIoTracker implements Tracker {
  readonly isReplayable = true;
  private readonly version: number;
  private readonly endpoint: string;
  private readonly readers = { sent: new PacketReader(), received: new PacketReader() };
  private readonly events: OpenEvents;
  private readonly holds: Holds;
  /** A namespace's hold has the namespace's name. */
  private readonly namespaces = new Map<string, 'asked' | 'joined'>();
  private hasSession = false;
  private isClosed = false;
  /** When the outage began that this connection has caused or not yet ended, until another takes its place. */
  private lostAt: number | undefined;
  private isReconnect = false;
  private now = 0;

  /** `siblings` are the tab's connections, to which later ones are added. */
  constructor(
    private readonly info: SessionInfo,
    private readonly meter: Meter,
    private readonly siblings: readonly Tracker[],
    private readonly listener?: SessionListener,
  ) {
    const { url, openedAt } = info;
    const { version = 4, endpoint = '' } = engineIoUrl(url) ?? {};
    this.version = version;
    this.endpoint = endpoint;
    this.events = new OpenEvents(info, meter, () => listener?.isListening() ?? false);
    this.holds = new Holds(meter);
    const lost = this.alike().findLast((one) => one.isClosed && one.lostAt !== undefined);
    const lostAt = lost?.handOver(openedAt);
    this.replace(lostAt);
    this.holds.awaitServer('handshake', openedAt, lostAt);
  }

  frame(direction: Direction, data: Frame, at: number): void {
    for (const packet of enginePackets(data, this.version)) {
      if (this.isClosed) return;
      if (packet.type === 'message') this.message(direction, packet.data ?? '', at);
      else if (packet.type === 'error') this.meter.count('socketio.unreadable');
      else this.control(direction, packet, at);
    }
  }

  tick(at: number): void {
    this.now = at;
    this.holds.tick(at);
  }

  openCalls(): { name: string; from: number }[] {
    if (!this.info.isOwn) return [];
    const { calls, lastEmit } = this.events;
    return [...calls, ...this.holds.pending, ...lingering(lastEmit, this.now, this.meter)];
  }

  /** A protocol journey's timeout for an event has run out. Without `id`, that for joining the namespace has. */
  giveUp(namespace: string, id: number | undefined, at: number): void {
    if (id === undefined) this.leave(namespace, at, true);
    else this.events.giveUp(namespace, id, at);
  }

  close(at: number, isLost: boolean): void {
    if (this.isClosed) {
      if (!isLost) this.failIfMissed(this.handOver(at), at);
      return;
    }
    this.isClosed = true;
    // A client that has left every namespace has no more use for its connection.
    const isMissed = isLost && (this.namespaces.size > 0 || (this.isReconnect && !this.hasSession));
    this.events.drop(undefined, at, isLost);
    // A page that gives a join up says nothing, and only closes. So it takes a second loss to blame the server.
    const isJoinLost = isLost && (this.isReconnect || this.listener !== undefined);
    for (const namespace of this.namespaces.keys()) this.leave(namespace, at, isJoinLost);
    const dialledAt = this.holds.end('handshake', at) ?? at;
    if (at - dialledAt >= Math.min(HANDSHAKE_MS, this.info.plan.waitTimeoutMs))
      this.events.fail('/', CONNECT, dialledAt, { to: at, outcome: 'unanswered' });
    this.holds.endAll(at);
    if (this.hasSession) this.meter.gauge('sessions', -1);
    if (this.hasSession && this.info.isOwn) this.meter.outages.closed(at, isMissed);
    this.lostAt = isMissed ? (this.lostAt ?? at) : undefined;
    if (!isMissed) return;
    if (this.hasSession) this.meter.count('socketio.disconnects');
    // A browser reports a loss a moment late, when its page may have connected again.
    const next = this.alike().find((one) => one !== this && one.info.openedAt > at && !one.isReconnect);
    if (next) next.replace(this.handOver(at));
    else this.holds.awaitClient('reconnect', at, RECONNECT_MS);
  }

  /** A client keeps its events until it is connected again, so those of any input since the loss never left. */
  private failIfMissed(lostAt: number | undefined, at: number): void {
    const inputAt = lostAt === undefined ? undefined : this.meter.inputBetween(lostAt, at);
    if (inputAt !== undefined)
      this.events.fail('/', CONNECT, inputAt, { to: at, outcome: 'error', code: UNSENT, isTimed: false });
  }

  /** The tab's connections to the same server. */
  private alike(): SocketIoTracker[] {
    return this.siblings.filter(
      (one): one is SocketIoTracker => one instanceof SocketIoTracker && one.endpoint === this.endpoint,
    );
  }

  /** Takes the place of a connection that was lost at that time. */
  private replace(lostAt: number | undefined): void {
    this.isReconnect = lostAt !== undefined;
    if (this.hasSession) this.meter.count('socketio.reconnects');
    else this.lostAt = lostAt;
  }

  /** Stops waiting for a reconnect. Returns when the outage began. */
  private handOver(at: number): number | undefined {
    const { lostAt } = this;
    this.lostAt = undefined;
    this.holds.endAll(at);
    return lostAt;
  }

  private control(direction: Direction, packet: EnginePacket, at: number): void {
    const { holds } = this;
    const { type, data } = packet;
    if (direction === 'sent') {
      if (type === 'upgrade') holds.end('upgrade', at);
      return;
    }
    if (type === 'open') {
      holds.awaitClient('greeting', at, CLIENT_MS);
      holds.end('handshake', at);
      if (typeof data === 'string') this.meter.value('app', data);
    } else if (type === 'pong' && data === 'probe') holds.awaitServer('upgrade', at, at, CLIENT_MS);
    this.listener?.control(packet);
    if (type === 'close') this.close(at, true);
  }

  private message(direction: Direction, message: Frame, at: number): void {
    const { meter, info } = this;
    const { url, openedAt, page } = info;
    const isText = typeof message === 'string';
    if (direction === 'sent' && !isText && page && info.isOwn)
      meter.note({ kind: 'unreplayable', url: url.split('?', 1)[0] ?? '' });
    const packet = this.readers[direction].read(message, at);
    if (packet === undefined) return;
    if (packet === 'unreadable') {
      meter.count('socketio.unreadable');
      if (isText) meter.value('app', message);
      return;
    }
    const { text, bytes } = packet;
    meter.message('socketio', { detail: direction, step: meter.stepAt(at, page) }, bytes);
    meter.note({ kind: 'message', protocol: 'socketio', direction, at, text, url, openedAt });
    const refusal = direction === 'received' ? this.refusalIn(packet) : undefined;
    meter.value('app', valuesOfPacket(text, refusal));
    if (direction === 'sent') {
      this.sent(packet);
      return;
    }
    this.received(packet, refusal, at);
    const isAwaited = this.listener?.packet(packet, refusal) ?? false;
    if (packet.type === PacketType.EVENT && !isAwaited)
      this.events.blame(packet.nsp, packet.data as unknown[], at);
  }

  private refusalIn({ type, nsp, id, data }: ReadPacket): string | undefined {
    if (type === PacketType.CONNECT_ERROR) return codeOfError(data);
    return type === PacketType.ACK && id !== undefined
      ? this.events.judge(nsp, id, data as unknown[])
      : undefined;
  }

  private sent({ type, nsp, id, data, beganAt: at }: ReadPacket): void {
    if (type === PacketType.CONNECT && !this.namespaces.has(nsp) && this.namespaces.size < MAX_NAMESPACES) {
      this.namespaces.set(nsp, 'asked');
      this.holds.awaitServer(nsp, at);
      this.holds.end('greeting', at);
    } else if (type === PacketType.DISCONNECT) this.leave(nsp, at, false);
    else if (type === PacketType.EVENT && id !== undefined) {
      this.holds.callSent(at);
      this.events.begin(nsp, id, String((data as [string | number])[0]), at);
    } else if (type === PacketType.EVENT)
      this.events.lastEmit = { namespace: nsp, name: String((data as [string | number])[0]), from: at };
  }

  private received({ type, nsp, id }: ReadPacket, refusal: string | undefined, at: number): void {
    if (type === PacketType.ACK && id !== undefined) this.events.acknowledge(nsp, id, refusal, at);
    else if (type === PacketType.CONNECT_ERROR) this.refused(nsp, refusal, at);
    else if (type === PacketType.CONNECT) this.joined(nsp, at);
    else if (type === PacketType.DISCONNECT) this.leave(nsp, at, true);
  }

  private joined(namespace: string, at: number): void {
    // Before Socket.IO 3, the server put every client in the main namespace unasked.
    if (namespace !== '/' && !this.namespaces.has(namespace)) return;
    this.namespaces.set(namespace, 'joined');
    this.holds.end(namespace, at);
    this.holds.end('greeting', at);
    if (this.hasSession) return;
    this.hasSession = true;
    this.lostAt = undefined;
    this.meter.gauge('sessions', 1);
    if (this.info.isOwn) this.meter.outages.opened('session', at);
    this.meter.time('socketio.connect', {}, at - this.info.openedAt);
    if (this.isReconnect) this.meter.count('socketio.reconnects');
  }

  private refused(namespace: string, code: string | undefined, at: number): void {
    const from = this.holds.end(namespace, at) ?? at;
    if (this.namespaces.get(namespace) === 'asked') this.namespaces.delete(namespace);
    this.events.fail(namespace, CONNECT, from, { to: at, outcome: 'error', code });
  }

  /** `isLost` unless the client chose to leave. */
  private leave(namespace: string, at: number, isLost: boolean): void {
    const askedAt = this.holds.end(namespace, at);
    this.namespaces.delete(namespace);
    this.events.drop(namespace, at, isLost);
    if (askedAt !== undefined && (isLost || at - askedAt >= this.info.plan.waitTimeoutMs))
      this.events.fail(namespace, CONNECT, askedAt, { to: at, outcome: 'unanswered' });
  }
}

/** Accepts every Engine.IO session, by its URL. */
export const createSocketIoTracker: TrackerFactory = (connection, meter) =>
  engineIoUrl(connection.url) && new SocketIoTracker(connection, meter, connection.earlier);
