// Carries one Engine.IO session as Socket.IO's own client does: by polling, then over a WebSocket once a probe has shown
// that it works. It reads no packet; its owner tells it of those that concern it.
import { scopes, type Scope } from '../../../api/scope.ts';
import { now } from '../../../core/clock.ts';
import type { ClientHost, ClientWebSocket, SocketListener } from '../../common/client.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import { bytesOf, type Direction, type Frame } from '../../common/tracker.ts';
import { PACKET_SEPARATOR, UPGRADE_PACKET } from '../../http/engineio.ts';
import { MeteredRequest } from '../../http/meter.ts';
import type { Address } from './address.ts';
import { Polling, type PollingListener } from './polling.ts';

const PROBE = '2probe';

/** What the server says as it opens a session. */
export interface Greeting {
  sid: string;
  upgrades?: unknown;
  maxPayload?: number;
  pingInterval?: number;
  pingTimeout?: number;
}

export interface TransportOwner {
  /** Is told of each frame as it travels, so that a call's time does not include its wait in the outbox. */
  frame(direction: Direction, data: Frame): void;
  /** All that was sent has left. */
  flushed(): void;
  fail(cause: Error): void;
}

interface Outgoing {
  packet: Frame;
  /** The step that sent it. */
  scope: Scope | undefined;
}

function textOf(packet: Frame): string {
  return typeof packet === 'string' ? packet : `b${Buffer.from(packet).toString('base64')}`;
}

export class Transport implements PollingListener, SocketListener {
  /** `upgrading` is from the answer to the probe until the last poll has ended. */
  private state: 'opening' | 'open' | 'upgrading' | 'closed' = 'opening';
  private readonly url: URL;
  private polling: Polling | undefined;
  /** While there is `polling` too, it is only being probed. */
  private socket: ClientWebSocket | undefined;
  private outbox: Outgoing[] = [];
  private maxPayload = Infinity;

  constructor(
    private readonly host: ClientHost,
    private readonly address: Address,
    private readonly owner: TransportOwner,
  ) {
    this.url = new URL(address.url);
    if (this.url.searchParams.get('transport') === 'websocket') this.dial(this.url);
    else this.polling = new Polling(host, this.url, this);
    this.polling?.receive();
  }

  get isClosed(): boolean {
    return this.state === 'closed';
  }

  get isFlushed(): boolean {
    return this.outbox.length === 0 && !this.polling?.isPosting;
  }

  /** Each is an Engine.IO packet. */
  send(packets: Frame[]): void {
    const scope = scopes.getStore();
    for (const packet of packets) this.outbox.push({ packet, scope });
    this.flush();
  }

  greeted({ sid, upgrades, maxPayload = Infinity }: Greeting): void {
    if (this.state !== 'opening') return;
    this.state = 'open';
    this.maxPayload = maxPayload;
    this.url.searchParams.set('sid', sid);
    this.flush();
    const isOffered = Array.isArray(upgrades) && upgrades.includes('websocket');
    if (this.polling && this.address.mayUpgrade && isOffered) this.dial(this.socketUrl());
  }

  probed(): void {
    if (this.state !== 'open' || !this.polling || !this.socket) return;
    this.state = 'upgrading';
    this.flush();
  }

  close(isLost: boolean): Promise<void> | undefined {
    const { socket, polling, state } = this;
    this.state = 'closed';
    this.outbox = [];
    this.polling = undefined;
    this.socket = undefined;
    if (!polling) return socket?.close();
    return Promise.all([polling.close(!isLost && state !== 'opening'), socket?.close()]).then(
      () => undefined,
    );
  }

  polled(body: string): void {
    this.owner.frame('received', body);
    if (this.state === 'opening') this.fail(new Error('its answer is not that of a Socket.IO server'));
    else if (this.state === 'open') this.polling?.receive();
    else this.flush();
  }

  posted(): void {
    this.flush();
  }

  fail(cause: Error): void {
    this.owner.fail(cause);
  }

  opened(): void {
    if (this.polling) this.write(PROBE);
  }

  received(text: string): void {
    this.owner.frame('received', text);
  }

  receivedBytes(data: Buffer): void {
    this.owner.frame('received', data);
  }

  closed(cause: Error): void {
    const { polling, socket, host } = this;
    this.socket = undefined;
    if (host.isShortage(cause)) return;
    if (!polling) {
      this.fail(cause);
      return;
    }
    // The session goes on by polling. As for a browser, a handshake that failed is counted.
    const code = /answered (\d{3})|\b(E[A-Z_]{4,})\b/.exec(errorCodeOrMessage(cause))?.slice(1).join('');
    const request = { method: 'GET', url: this.socketUrl(), from: socket?.dialledAt ?? now() };
    MeteredRequest.failedTransport(host.meter, request, { to: now(), code: code ?? 'closed' });
    this.state = 'open';
    if (!polling.isPolling) polling.receive();
    this.flush();
  }

  private socketUrl(): URL {
    const url = new URL(this.url);
    url.searchParams.set('transport', 'websocket');
    return url;
  }

  private dial(url: URL): void {
    const { compression = true } = this.host.settings.options;
    this.socket = this.host.openWebSocket(url, { compression }, this);
  }

  private flush(): void {
    if (this.state === 'upgrading' && !this.polling?.isPolling && !this.polling?.isPosting) {
      this.state = 'open';
      this.polling = undefined;
      this.write(UPGRADE_PACKET);
    }
    if (this.state !== 'open') return;
    if (this.polling) this.post(this.polling);
    else for (const { packet, scope } of this.outbox.splice(0)) scopes.run(scope, () => this.write(packet));
    if (this.isFlushed) this.owner.flushed();
  }

  /** Sends as many of the waiting packets as the server takes at once. */
  private post(polling: Polling): void {
    if (polling.isPosting || this.outbox.length === 0) return;
    const texts: string[] = [];
    let bytes = 0;
    for (const { packet, scope } of this.outbox) {
      const text = textOf(packet);
      bytes += bytesOf(text) + PACKET_SEPARATOR.length;
      if (bytes > this.maxPayload && texts.length > 0) break;
      texts.push(text);
      scopes.run(scope, () => this.owner.frame('sent', packet));
    }
    this.outbox.splice(0, texts.length);
    scopes.run(undefined, () => polling.send(texts.join(PACKET_SEPARATOR)));
  }

  private write(packet: Frame): void {
    this.owner.frame('sent', packet);
    if (typeof packet === 'string') this.socket?.send(packet);
    else this.socket?.sendBytes(packet);
  }
}
