// One WebSocket of a protocol user, from its opening until it is closed or lost.
import type { SocketOptions } from '../../../api/websocket.ts';
import { scopes } from '../../../api/scope.ts';
import { now } from '../../../core/clock.ts';
import { formatDuration } from '../../../core/format.ts';
import { resolveUrl, timeoutOf } from '../../common/client-helpers.ts';
import type { ClientHost, ClientWebSocket, SocketListener, SocketOffer } from '../../common/client.ts';
import { Reconnection, type Backoff } from '../../common/reconnection.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import type { Frame } from '../../common/tracker.ts';
import { socketRouteOf } from '../tracker.ts';

/** What HTTP allows in a token, which keeps a subprotocol from adding a header. */
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** A server that says goodbye with one of these has not failed. */
const CLEAN_CLOSE = /with code (1000|1005|[34]\d{3})$/;

export interface LinkOwner {
  received(frame: Frame, at: number): void;
  /** The socket is lost, and will be opened again. What is sent meanwhile waits for that. */
  suspended(cause: Error): void;
  /** It is open again, and what waited is sent next. */
  resumed?(): void;
  /** No more will come. `isLost` unless the journey or the visit's end closed it. */
  ended(cause: Error, isLost: boolean): void;
}

export class Link implements SocketListener {
  readonly url: URL;
  /** Such as `/live`. */
  readonly route: string;
  readonly openedAt = now();
  private socket: ClientWebSocket | undefined;
  private opening: { settle(error?: Error): void } | undefined;
  private offer: SocketOffer | undefined;
  private backoff: Backoff | undefined;
  private reconnection: Reconnection | undefined;
  private held: Frame[] | undefined;
  private timer: NodeJS.Timeout | undefined;
  private endedBy: Error | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly host: ClientHost,
    address: string,
    private readonly owner: LinkOwner,
  ) {
    this.url = resolveUrl(address, host);
    this.route = socketRouteOf(this.url, host.settings.app);
  }

  get isOpen(): boolean {
    return this.endedBy === undefined;
  }

  /** The wait is the server's time in its step. Once the visit is over it never settles. With a `backoff`, it reconnects after a disruption. */
  open({ protocols, timeout }: SocketOptions, backoff?: Backoff): Promise<void> {
    const { host, url } = this;
    const timeoutMs = timeoutOf(timeout, host.settings.timeoutMs);
    if (protocols !== undefined && !(Array.isArray(protocols) && protocols.every((one) => TOKEN.test(one))))
      throw new TypeError(`"protocols" is a list of names, such as ['v1.chat']`);
    if (url.search) host.meter.value('app', url.search);
    host.meter.reach(url);
    const wait = host.meter.awaitServer(now());
    const { compression = true } = host.settings.options;
    host.pending.add();
    this.offer = { compression, protocols };
    this.backoff = backoff;
    this.dial(timeoutMs);
    return new Promise((done, reject) => {
      const settle = (error?: Error): void => {
        this.opening = undefined;
        wait.to = now();
        if (!error) done();
        else if (!host.isOver)
          reject(new Error(`Could not open the WebSocket ${this.route}: ${errorCodeOrMessage(error)}`));
        host.pending.remove();
      };
      this.opening = { settle };
    });
  }

  /** Throws once the socket has ended. */
  send(frame: Frame): void {
    if (this.endedBy) throw new Error(`Cannot send: ${this.endedBy.message}`);
    if (this.held) this.held.push(frame);
    else if (typeof frame === 'string') this.socket?.send(frame);
    else this.socket?.sendBytes(frame);
  }

  /** Returns a promise if the socket takes a moment to close. */
  close(): Promise<void> | undefined {
    this.end(new Error(`the WebSocket ${this.route} was closed`), false);
    return this.closing;
  }

  opened(): void {
    const { held } = this;
    clearTimeout(this.timer);
    this.held = undefined;
    this.host.meter.outages.opened('socket', now());
    this.opening?.settle();
    if (!held) return;
    this.owner.resumed?.();
    for (const frame of held) this.send(frame);
    this.reconnection?.end();
  }

  received(text: string): void {
    this.owner.received(text, now());
  }

  receivedBytes(data: Buffer): void {
    this.owner.received(data, now());
  }

  closed(cause: Error): void {
    if (this.host.isShortage(cause)) return;
    const { host, held } = this;
    const wasOpen = !this.opening && !held;
    const lost = new Error(`the WebSocket ${this.route} was lost: ${errorCodeOrMessage(cause)}`);
    if (wasOpen) host.meter.outages.closed(now(), true);
    if (this.tryReconnect(lost)) return;
    this.opening?.settle(cause);
    this.end(lost, true);
    // A user who only holds the socket would not notice, and a server that has crashed would pass. A disruption is
    // no crash: like a page, the journey may connect again.
    if (held || (wasOpen && !CLEAN_CLOSE.test(cause.message) && !host.meter.outages.isDisrupted))
      host.fail(new Error(`Lost the WebSocket ${this.route}: ${errorCodeOrMessage(cause)}`));
  }

  private dial(timeoutMs: number): void {
    const { host, url, offer } = this;
    // Sockets hold on to the scope in which they were made, and this one outlives the step that is running.
    this.socket = scopes.run(undefined, () => host.openWebSocket(url, offer as SocketOffer, this));
    this.timer = setTimeout(
      () => this.closed(new Error(`no answer within ${formatDuration(timeoutMs)}`)),
      timeoutMs,
    );
  }

  private tryReconnect(cause: Error): boolean {
    const { host, backoff } = this;
    if (backoff) this.reconnection ??= new Reconnection(host, backoff);
    if (!this.reconnection?.schedule(() => this.dial(host.settings.timeoutMs))) return false;
    clearTimeout(this.timer);
    void this.socket?.close();
    this.socket = undefined;
    if (this.held) return true;
    this.held = [];
    this.owner.suspended(cause);
    return true;
  }

  private end(cause: Error, isLost: boolean): void {
    if (this.endedBy) return;
    this.endedBy = cause;
    clearTimeout(this.timer);
    this.reconnection?.end();
    this.opening?.settle(cause);
    this.closing = this.socket?.close();
    this.owner.ended(cause, isLost);
  }
}

/** The sockets of one visit's client, which are closed with it. */
export function closeAll(links: Link[] = []): Promise<void> | undefined {
  const closing = links.map((link) => link.close()).filter((promise) => promise !== undefined);
  return closing.length > 0 ? Promise.all(closing).then(() => undefined) : undefined;
}
