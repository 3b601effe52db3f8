// One Engine.IO session of a protocol user, which its namespaces share. It is made again only after a disruption.
import { Encoder, type Packet } from 'socket.io-parser';
import { scopes } from '../../../api/scope.ts';
import { MAX_TIMER_MS, now } from '../../../core/clock.ts';
import { formatDuration } from '../../../core/format.ts';
import { isObject, parseJson } from '../../../redaction/shapes.ts';
import type { ClientHost } from '../../common/client.ts';
import { Reconnection, type Backoff } from '../../common/reconnection.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import type { Direction, Frame } from '../../common/tracker.ts';
import type { EnginePacket } from '../engine-packets.ts';
import type { ReadPacket } from '../packets.ts';
import { SocketIoTracker, type SessionListener } from '../tracker.ts';
import type { Address } from './address.ts';
import { Transport, type Greeting, type TransportOwner } from './transport.ts';

const MESSAGE = '4';
const PONG = '3';
const ENCODER = new Encoder();
/** Socket.IO's client gives an attempt up after this. */
const ATTEMPT_MS = 20_000;

/** As in Socket.IO's client: 1 s, then twice as long each time, half more or less, and at most 5 s. */
const retryDelayMs: Backoff = (failures, jitter) => Math.min(5000, 1000 * 2 ** failures * (0.5 + jitter));

/** A namespace, as its connection sees it. */
export interface Member {
  /** True if it is an event that the journey awaited. */
  packet(packet: ReadPacket, refusal: string | undefined): boolean;
  /** The connection is lost, and will be made again. */
  suspend(cause: Error): void;
  rejoin(): void;
  /** Nothing more will come. */
  end(cause: Error): void;
}

function frameOf(part: string | ArrayBuffer | ArrayBufferView): Frame {
  if (typeof part === 'string') return MESSAGE + part;
  // It is copied, since the journey may change it before it is sent.
  if (ArrayBuffer.isView(part)) return new Uint8Array(part.buffer, part.byteOffset, part.byteLength).slice();
  if (part instanceof ArrayBuffer) return new Uint8Array(part).slice();
  throw new TypeError('Give binary data as a Buffer, a typed array or an ArrayBuffer');
}

/** Throws if the packet holds what cannot be sent. */
export function framesOf(packet: Packet): Frame[] {
  return (ENCODER.encode(packet) as Parameters<typeof frameOf>[0][]).map(frameOf);
}

export class Connection implements SessionListener, TransportOwner {
  isClosed = false;
  /** By namespace. */
  private readonly members = new Map<string, Member>();
  private tracker: SocketIoTracker;
  private transport: Transport;
  private reconnection: Reconnection | undefined;
  private hasJoined = false;
  private isGreeted = false;
  /** Whether the visit is kept waiting for what has not left yet. */
  private isSending = false;
  private heartbeat: NodeJS.Timeout | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly host: ClientHost,
    readonly address: Address,
    private readonly learnt: Map<string, unknown>,
  ) {
    host.meter.reach(address.url);
    this.tracker = this.track([]);
    this.transport = this.dial();
  }

  /** As in Socket.IO's own client, a namespace that is joined twice gets a second connection. */
  accepts({ url, mayUpgrade, namespace }: Address): boolean {
    const isSame = url.href === this.address.url.href && mayUpgrade === this.address.mayUpgrade;
    return isSame && !this.isClosed && !this.members.has(namespace);
  }

  add(namespace: string, member: Member): void {
    this.members.set(namespace, member);
  }

  /** The connection closes after its last namespace, once all has been sent. */
  remove(namespace: string): void {
    this.members.delete(namespace);
    if (this.members.size === 0 && (this.transport.isFlushed || !this.isGreeted)) void this.close();
  }

  send(frames: Frame[]): void {
    // Between two attempts there is no transport, and `rejoin` asks for each namespace anew.
    if (this.isClosed || this.transport.isClosed) return;
    if (!this.isSending) this.host.pending.add();
    this.isSending = true;
    this.transport.send(frames);
  }

  giveUp(namespace: string, id: number | undefined): void {
    this.tracker.giveUp(namespace, id, now());
  }

  /** Drops the connection, as closing a tab does. */
  close(cause = new Error('the connection was closed'), isLost = false): Promise<void> | undefined {
    if (this.isClosed) return this.closing;
    this.isClosed = true;
    clearTimeout(this.heartbeat);
    this.reconnection?.end();
    this.tracker.close(now(), isLost);
    this.closing = this.transport.close(isLost);
    for (const member of this.members.values()) member.end(cause);
    this.endSending();
    return this.closing;
  }

  frame(direction: Direction, data: Frame): void {
    const at = now();
    this.tracker.tick(at);
    this.tracker.frame(direction, data, at);
  }

  flushed(): void {
    this.endSending();
    if (this.members.size === 0) void this.close();
  }

  fail(cause: Error): void {
    if (this.isClosed) return;
    const { host, pathname } = this.address.url;
    const reason = `${host}${pathname}: ${errorCodeOrMessage(cause)}`;
    if (
      this.members.size > 0 &&
      this.tryReconnect(new Error(`the connection was lost: ${errorCodeOrMessage(cause)}`))
    )
      return;
    // The journey may be doing something else, or only holding its connection, and must not pass for that.
    if (this.hasJoined && this.members.size > 0 && !this.host.isOver) {
      this.tracker.close(now(), true);
      this.host.fail(new Error(`Lost the Socket.IO connection to ${reason}`));
    }
    void this.close(new Error(`there is no connection to ${reason}`), true);
  }

  isListening(): boolean {
    return !this.host.isOver;
  }

  control({ type, data }: EnginePacket): void {
    if (type === 'open') this.greeted(parseJson(String(data)));
    else if (type === 'pong') this.transport.probed();
    else if (type === 'close') this.fail(new Error('the server closed the connection'));
    else if (type === 'ping') {
      this.heartbeat?.refresh();
      this.transport.send([PONG]);
    }
  }

  packet(packet: ReadPacket, refusal: string | undefined): boolean {
    this.hasJoined ||= refusal === undefined;
    this.reconnection?.end();
    return this.members.get(packet.nsp)?.packet(packet, refusal) ?? false;
  }

  /** `lost` has the tracker of the connection that this one replaces. */
  private track(lost: SocketIoTracker[]): SocketIoTracker {
    const { host, address, learnt } = this;
    const plan = { waitTimeoutMs: host.settings.timeoutMs };
    const info = { url: address.url.href, openedAt: now(), isOwn: true, page: undefined, plan, learnt };
    return new SocketIoTracker(info, host.meter, lost, this);
  }

  private dial(): Transport {
    // Sockets and timers hold on to the scope in which they were made, and these outlive the step that is running.
    return scopes.run(undefined, () => new Transport(this.host, this.address, this));
  }

  private tryReconnect(cause: Error): boolean {
    this.reconnection ??= new Reconnection(this.host, retryDelayMs);
    if (!this.reconnection.schedule(() => this.redial())) return false;
    clearTimeout(this.heartbeat);
    this.isGreeted = false;
    this.tracker.close(now(), true);
    void this.transport.close(true);
    this.endSending();
    for (const member of this.members.values()) member.suspend(cause);
    return true;
  }

  private redial(): void {
    this.tracker = this.track([this.tracker]);
    this.transport = this.dial();
    this.heartbeat = setTimeout(
      () => this.fail(new Error(`no answer within ${formatDuration(ATTEMPT_MS)}`)),
      ATTEMPT_MS,
    );
    for (const member of this.members.values()) member.rejoin();
  }

  private greeted(greeting: unknown): void {
    if (this.isGreeted || !isObject(greeting) || typeof greeting.sid !== 'string') return;
    this.isGreeted = true;
    clearTimeout(this.heartbeat);
    const silenceMs = Math.min(Number(greeting.pingInterval) + Number(greeting.pingTimeout), MAX_TIMER_MS);
    const expire = (): void =>
      this.fail(new Error(`the server sent no ping for ${formatDuration(silenceMs)}`));
    this.heartbeat = setTimeout(expire, silenceMs > 0 ? silenceMs : MAX_TIMER_MS);
    this.transport.greeted(greeting as object as Greeting);
  }

  private endSending(): void {
    if (this.isSending) this.host.pending.remove();
    this.isSending = false;
  }
}
