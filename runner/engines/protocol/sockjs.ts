import { unframe } from '../../protocols/http/sockjs.ts';
import { randomBits, randomId } from '../../protocols/ddp/ids.ts';
import { now } from '../../core/clock.ts';
import { decodedBody, type Answer } from './exchange.ts';
import { reasonOf } from './network.ts';
import { PollingWire } from './polling.ts';
import type { Requests } from './requests.ts';
import type { Visitor } from './visitor.ts';
import { WebSocketWire } from './websocket/socket.ts';
import type { Wire, WireListener } from './wire.ts';

function offersWebSockets(answer: Answer): boolean {
  if (answer.status !== 200) throw new Error(`sockjs/info answered ${answer.status}`);
  try {
    return (JSON.parse(decodedBody(answer).toString()) as { websocket?: unknown }).websocket !== false;
  } catch {
    throw new Error('sockjs/info did not answer as SockJS does; is the transport "websocket"?');
  }
}

/** A SockJS session, over a WebSocket or by polling. */
export class SockjsWire implements Wire, WireListener {
  dialledAt = 0;
  private inner: Wire | undefined;
  private isOpen = false;

  constructor(
    private readonly visitor: Visitor,
    private readonly requests: Requests,
    private readonly server: URL,
    private listener: WireListener | undefined,
  ) {
    const { options, timeoutMs } = visitor.setup;
    const url = new URL(`sockjs/info?cb=${randomId(10)}`, server);
    requests
      .send({ method: 'GET', url, keepsBody: true }, { timeoutMs })
      .then((answer) => this.dial(offersWebSockets(answer) && options.transport !== 'xhr'))
      .catch((error: Error) => this.end(error));
  }

  send(text: string): void {
    this.inner?.send(this.inner instanceof PollingWire ? text : `[${JSON.stringify(text)}]`);
  }

  close(): Promise<void> | undefined {
    this.listener = undefined;
    return this.inner?.close();
  }

  /** The session opens later, with its first frame. */
  opened(): void {}

  received(frame: string): void {
    if (frame === 'o') {
      // A poll for a session that the server does not have, after a restart say, opens a new one.
      if (this.isOpen) return this.end(new Error('the server has lost the SockJS session'));
      this.isOpen = true;
      return this.listener?.opened();
    }
    const { messages, closes } = unframe('received', frame);
    for (const text of messages) this.listener?.received(text, Buffer.byteLength(text));
    if (closes) this.end(new Error(`the server closed the session with code ${parseInt(frame.slice(2))}`));
    else if (!this.isOpen) this.end(new Error('the server did not open a SockJS session'));
  }

  closed(cause: Error): void {
    if (this.isOpen || this.inner instanceof PollingWire) return this.end(cause);
    if (this.visitor.isShortage(cause)) return;
    this.visitor.surroundings.warn(
      `Some protocol users could not open a WebSocket (${reasonOf(cause)}), and fell back to polling as browsers do.`,
    );
    this.dial(false);
  }

  private dial(asWebSocket: boolean): void {
    if (!this.listener) return;
    const { server } = this;
    const { options } = this.visitor.setup;
    const shard = String(randomBits() % 1000).padStart(3, '0');
    const session = new URL(`sockjs/${shard}/${randomId(8)}/`, server);
    this.dialledAt = now();
    this.inner = asWebSocket
      ? new WebSocketWire(this.visitor, new URL('websocket', session), options.compression ?? true, this)
      : new PollingWire(this.visitor, this.requests, session, this);
  }

  private end(cause: Error): void {
    const { listener } = this;
    void this.close();
    listener?.closed(cause);
  }
}
