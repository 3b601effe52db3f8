import { now } from '../../../core/clock.ts';
import type { ClientHost, ClientSocket, SocketListener } from '../../common/client.ts';
import { decodedBody, type RawResponse } from '../../common/raw-http.ts';
import { parseSockjsFrame } from '../../http/sockjs.ts';
import { randomBits } from '../../common/random-bits.ts';
import { errorCodeOrMessage } from '../../common/socket-errors.ts';
import { randomId } from '../ids.ts';
import { PollingSocket } from './polling.ts';

const NO_SOCKJS = `the app has no SockJS, as with Meteor's uws transport, so set the journey's "transport" to "websocket"`;

function offersWebSockets(info: RawResponse): boolean {
  if (info.status === 404) throw new Error(`sockjs/info answered 404; if the URL is right, ${NO_SOCKJS}`);
  if (info.status !== 200) throw new Error(`sockjs/info answered ${info.status}`);
  try {
    return (JSON.parse(decodedBody(info).toString()) as { websocket?: unknown }).websocket !== false;
  } catch {
    throw new Error(`sockjs/info did not answer with JSON; ${NO_SOCKJS}`);
  }
}

/** A SockJS session, over a WebSocket or by polling. */
export class SockjsSocket implements ClientSocket, SocketListener {
  dialledAt = 0;
  private inner: ClientSocket | undefined;
  private isOpen = false;

  constructor(
    private readonly host: ClientHost,
    private readonly root: URL,
    private listener: SocketListener | undefined,
  ) {
    const url = new URL(`sockjs/info?cb=${randomId(10)}`, root);
    host
      .request({ method: 'GET', url, keepsBody: true })
      .then((info) => this.dial(offersWebSockets(info) && host.settings.options.transport !== 'xhr'))
      .catch((error: Error) => this.end(error));
  }

  send(text: string): void {
    this.inner?.send(this.inner instanceof PollingSocket ? text : `[${JSON.stringify(text)}]`);
  }

  close(): Promise<void> | undefined {
    this.listener = undefined;
    return this.inner?.close();
  }

  /** The session opens later than its socket, with the first frame. */
  opened(): void {}

  received(frame: string): void {
    if (frame === 'o') {
      this.sessionOpened();
      return;
    }
    const { messages, closes } = parseSockjsFrame('received', frame);
    for (const text of messages) this.listener?.received(text, Buffer.byteLength(text));
    if (closes) this.end(new Error(`the server closed the session with code ${parseInt(frame.slice(2))}`));
    else if (!this.isOpen) this.end(new Error('the server did not open a SockJS session'));
  }

  closed(cause: Error): void {
    if (this.isOpen || this.inner instanceof PollingSocket) this.end(cause);
    else if (!this.host.isShortage(cause)) {
      if (!this.host.meter.outages.isDisrupted)
        this.host.warn(
          `Some protocol users could not open a WebSocket (${errorCodeOrMessage(cause)}), and fell back to polling as browsers do.`,
        );
      this.dial(false);
    }
  }

  private sessionOpened(): void {
    // A poll for a session that the server does not have, after a restart say, opens a new one.
    if (this.isOpen) {
      this.end(new Error('the server has lost the SockJS session'));
      return;
    }
    this.isOpen = true;
    this.listener?.opened();
  }

  private dial(asWebSocket: boolean): void {
    if (!this.listener) return;
    const { host } = this;
    const shard = String(randomBits() % 1000).padStart(3, '0');
    const session = new URL(`sockjs/${shard}/${randomId(8)}/`, this.root);
    this.dialledAt = now();
    this.inner = asWebSocket
      ? host.openWebSocket(
          new URL('websocket', session),
          { compression: host.settings.options.compression ?? true },
          this,
        )
      : new PollingSocket(host, session, this);
  }

  private end(cause: Error): void {
    const { listener } = this;
    void this.close();
    listener?.closed(cause);
  }
}
