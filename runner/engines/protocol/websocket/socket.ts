// A WebSocket client. It replaces `ws` for its cost: a connection with ten round trips takes 0.6 ms of CPU
// against 1.0 ms, and an idle one holds 1.3 KB against 2.7 KB. The tests check it against a `ws` server.
import { hash } from 'node:crypto';
import type { Socket } from 'node:net';
import { MAX_HEADER_BYTES } from '../../../core/header-limit.ts';
import { randomBits } from '../../../protocols/common/random-bits.ts';
import { now } from '../../../core/clock.ts';
import type { ClientWebSocket, SocketListener, SocketOffer } from '../../../protocols/common/client.ts';
import type { SocketReader } from '../../network/network.ts';
import { Deflate, OFFER } from './deflate.ts';
import { BINARY, CLOSE, encodeFrame, FrameReader, PING, PONG, TEXT, type FrameSink } from './frames.ts';
import { write } from './write.ts';

const ACCEPT_SUFFIX = '258EAFA5-E914-47DA-95CA-C5AB0DC85B11';
/** The code that stands for a close frame that has none. */
const NO_STATUS = 1005;
const GOING_AWAY = Buffer.from([0x03, 0xe9]);
/** How long the server gets to close first. Whoever does keeps the port for a minute, and ours are the scarce ones. */
const CLOSE_WAIT_MS = 1000;

/** The visit that a WebSocket belongs to. */
export interface Dialer {
  dial(url: URL, reader: SocketReader): Socket;
  headersFor(url: URL, withOrigin: boolean): Record<string, string>;
  keepCookies(cookies: string[], url: URL): void;
}

interface Handshake {
  dialer: Dialer;
  url: URL;
  key: string;
  offer: SocketOffer;
  /** As much of the server's response as has come. */
  response: string;
}

function newKey(): string {
  const bytes = Buffer.allocUnsafe(16);
  for (let offset = 0; offset < bytes.length; offset += 4) bytes.writeUInt32LE(randomBits(), offset);
  return bytes.toString('base64');
}

function upgradeRequest({ dialer, url, key, offer }: Handshake): string {
  let text = `GET ${url.pathname}${url.search} HTTP/1.1\r\nHost: ${url.host}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ${key}\r\n`;
  if (offer.compression) text += `Sec-WebSocket-Extensions: ${OFFER}\r\n`;
  if (offer.protocols?.length) text += `Sec-WebSocket-Protocol: ${offer.protocols.join(', ')}\r\n`;
  const headers = dialer.headersFor(url, true);
  for (const name in headers) text += `${name}: ${headers[name]}\r\n`;
  return `${text}\r\n`;
}

export class WebSocketClient implements ClientWebSocket, SocketReader, FrameSink {
  readonly dialledAt = now();
  private readonly socket: Socket;
  private readonly reader = new FrameReader(this);
  private handshake: Handshake | undefined;
  private deflate: Deflate | undefined;
  private onEnded: (() => void) | undefined;

  /** `url` is http or https. */
  constructor(
    dialer: Dialer,
    url: URL,
    offer: SocketOffer,
    private listener: SocketListener | undefined,
  ) {
    this.handshake = { dialer, url, key: newKey(), offer, response: '' };
    this.socket = dialer.dial(url, this);
    const request = Buffer.from(upgradeRequest(this.handshake), 'latin1');
    this.socket.once('connect', () => write(this.socket, request));
  }

  send(text: string): void {
    this.sendMessage(TEXT, text);
  }

  sendBytes(bytes: Uint8Array): void {
    this.sendMessage(BINARY, Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength));
  }

  close(): Promise<void> | undefined {
    this.listener = undefined;
    if (this.handshake || this.socket.destroyed) {
      this.socket.destroy();
      return undefined;
    }
    write(this.socket, encodeFrame(CLOSE, GOING_AWAY));
    return this.awaitServerClose();
  }

  read(data: Buffer, length: number): void {
    try {
      const start = this.handshake ? this.readHandshake(this.handshake, data, length) : 0;
      this.reader.read(data, start, length);
    } catch (error) {
      this.ended(error as Error);
    }
  }

  ended(error?: Error): void {
    const { listener } = this;
    this.listener = undefined;
    this.socket.destroy();
    this.onEnded?.();
    listener?.closed(error ?? new Error('the server closed the connection'));
  }

  frame(opcode: number, isCompressed: boolean, data: Buffer, start: number, end: number): void {
    const { listener } = this;
    if (!listener) return;
    if (opcode === PING) write(this.socket, encodeFrame(PONG, data.subarray(start, end)));
    else if (opcode === CLOSE) {
      const code = end - start >= 2 ? data.readUInt16BE(start) : NO_STATUS;
      void this.close();
      listener.closed(new Error(`the server closed the connection with code ${code}`));
    } else if (isCompressed) {
      if (!this.deflate) throw new Error('the server compressed a message without having agreed to');
      const message = this.deflate.expand(data.subarray(start, end));
      if (opcode === TEXT) listener.received(message.toString(), message.length);
      else listener.receivedBytes?.(message);
    } else if (opcode === TEXT) listener.received(data.toString(undefined, start, end), end - start);
    else if (opcode === BINARY) listener.receivedBytes?.(Buffer.from(data.subarray(start, end)));
  }

  private sendMessage(opcode: number, payload: string | Buffer): void {
    const { deflate } = this;
    write(this.socket, encodeFrame(opcode, deflate?.compress(payload) ?? payload, deflate !== undefined));
  }

  private awaitServerClose(): Promise<void> {
    const timer = setTimeout(() => this.ended(), CLOSE_WAIT_MS);
    return new Promise((resolve) => {
      this.onEnded = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Reads the response to the handshake. Returns where in `data` the frames begin. */
  private readHandshake(handshake: Handshake, data: Buffer, length: number): number {
    const before = handshake.response.length;
    handshake.response += data.toString('latin1', 0, length);
    const end = handshake.response.indexOf('\r\n\r\n');
    if ((end < 0 ? handshake.response.length : end) > MAX_HEADER_BYTES)
      throw new Error('the answer to the handshake is over 256 KB');
    if (end < 0) return length;
    const head = handshake.response.slice(0, end);
    const status = /^HTTP\/1\.\d (\d{3})/.exec(head)?.[1];
    if (status !== '101')
      throw new Error(`the server answered ${status ?? 'without HTTP'}, not with a WebSocket`);
    const accept = /\nsec-websocket-accept:\s*(\S+)/i.exec(head)?.[1];
    if (accept !== hash('sha1', handshake.key + ACCEPT_SUFFIX, 'base64')) {
      throw new Error('the server answered with a wrong Sec-WebSocket-Accept');
    }
    const extension = /\nsec-websocket-extensions:\s*(permessage-deflate.*)/i.exec(head)?.[1];
    if (extension && handshake.offer.compression) this.deflate = new Deflate(extension);
    const cookies = head.match(/(?<=\nset-cookie:).*/gi);
    if (cookies) handshake.dialer.keepCookies(cookies, handshake.url);
    this.handshake = undefined;
    this.listener?.opened();
    return end + 4 - before;
  }
}
