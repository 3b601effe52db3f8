// A socket behind a slow network. Half of the latency is added each way, so a request and its answer get it once.
// Making the connection takes no longer than it did, since those round trips could not be told from the server's time.
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { now } from '../../core/clock.ts';
import type { Network } from '../../core/plan.ts';

/** A socket books the line for this long at a time, so that a download does not shut the user's other sockets out. */
const TURN_MS = 20;
const PACKET_BYTES = 1460;

const TLS_HANDSHAKE = 0x16;
const SOCKS_VERSIONS = [4, 5];

/** Whether a client that has sent nothing else yet is setting up TLS, or a tunnel through the user's own proxy. */
function isHandshake(data: Buffer): boolean {
  const [first = 0] = data;
  return (
    first === TLS_HANDSHAKE || SOCKS_VERSIONS.includes(first) || data.toString('latin1', 0, 8) === 'CONNECT '
  );
}

/** One direction of a user's line, which all of the user's sockets share. */
class Bandwidth {
  readonly turnBytes: number;
  private readonly bytesPerMs: number;
  private freeAt = 0;

  constructor(kbps: number) {
    this.bytesPerMs = kbps / 8;
    this.turnBytes = Math.max(PACKET_BYTES, Math.floor(this.bytesPerMs * TURN_MS));
  }

  /** Returns when the bytes will have been sent. */
  book(bytes: number): number {
    this.freeAt = Math.max(this.freeAt, now()) + bytes / this.bytesPerMs;
    return this.freeAt;
  }
}

export class SlowLine {
  readonly up: Bandwidth;
  readonly down: Bandwidth;
  readonly oneWayMs: number;

  constructor({ latencyMs, uploadKbps, downloadKbps }: Network) {
    this.up = new Bandwidth(uploadKbps);
    this.down = new Bandwidth(downloadKbps);
    this.oneWayMs = latencyMs / 2;
  }
}

/** One direction of one socket. Things arrive in the order in which they were sent. */
class Pipe {
  private readonly travelling: { dueAt: number; arrive(): void }[] = [];
  /** What has not been sent yet. Without `data`, it is the socket's end. */
  private readonly waiting: { data?: Buffer; arrive: (data: Buffer) => void; sent?: () => void }[] = [];
  private arrivalTimer: NodeJS.Timeout | undefined;
  private turnTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bandwidth: Bandwidth,
    private readonly delayMs: number,
  ) {}

  /** `arrive` gets the data in pieces. `sent` is called when there is room for more. */
  send(data: Buffer | undefined, arrive: (data: Buffer) => void, sent?: () => void): void {
    this.waiting.push({ data, arrive, sent });
    if (!this.turnTimer) this.takeTurn();
  }

  /** Loses all that is on its way. */
  drop(): void {
    clearTimeout(this.arrivalTimer);
    clearTimeout(this.turnTimer);
    this.travelling.length = 0;
    this.waiting.length = 0;
  }

  private takeTurn(): void {
    this.turnTimer = undefined;
    for (let next = this.waiting[0]; next && !this.turnTimer; next = this.waiting[0]) {
      const { data = Buffer.alloc(0), arrive } = next;
      const piece = data.subarray(0, this.bandwidth.turnBytes);
      const sentAt = this.bandwidth.book(piece.length);
      this.travelling.push({ dueAt: sentAt + this.delayMs, arrive: () => arrive(piece) });
      if (sentAt > now() + TURN_MS)
        this.turnTimer = setTimeout(() => this.takeTurn(), sentAt - TURN_MS - now());
      if (piece.length < data.length) next.data = data.subarray(piece.length);
      else this.waiting.shift()?.sent?.();
    }
    this.awaitArrival();
  }

  private awaitArrival(): void {
    const [first] = this.travelling;
    if (!first || this.arrivalTimer) return;
    this.arrivalTimer = setTimeout(() => this.deliver(), first.dueAt - now());
  }

  private deliver(): void {
    this.arrivalTimer = undefined;
    while ((this.travelling[0]?.dueAt ?? Infinity) <= now() + 1) this.travelling.shift()?.arrive();
    this.awaitArrival();
  }
}

/** It has as much of a `Socket` as node:http and the WebSocket client use. */
export class SlowSocket extends Duplex {
  bytesRead = 0;
  private isConnecting = true;
  private readonly up: Pipe;
  private readonly down: Pipe;

  constructor(
    private readonly socket: Socket,
    line: SlowLine,
  ) {
    super({ allowHalfOpen: false });
    this.up = new Pipe(line.up, line.oneWayMs);
    this.down = new Pipe(line.down, line.oneWayMs);
    socket.once('connect', () => this.emit('connect'));
    socket.on('data', (data: Buffer) => {
      if (this.isConnecting) {
        this.receive(data);
        return;
      }
      socket.pause();
      this.down.send(data, this.receive, () => socket.resume());
    });
    socket.on('end', () => this.down.send(undefined, () => this.push(null)));
    socket.on('error', (error) => this.down.send(undefined, () => this.destroy(error)));
  }

  override _read(): void {}

  override _write(data: Buffer, _encoding: string, done: () => void): void {
    this.isConnecting &&= isHandshake(data);
    if (this.isConnecting) {
      this.transmit(data);
      done();
    } else this.up.send(data, this.transmit, done);
  }

  override _final(done: () => void): void {
    this.up.send(undefined, () => this.socket.end(), done);
  }

  /** With an error, what is on its way is lost. Otherwise the server still gets it. */
  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.down.drop();
    this.socket.removeAllListeners('data');
    if (error) {
      this.up.drop();
      this.socket.destroy();
    } else this.up.send(undefined, () => this.socket.destroy());
    done(error);
  }

  private readonly transmit = (data: Buffer): void => {
    if (this.socket.writable) this.socket.write(data);
  };

  private readonly receive = (data: Buffer): void => {
    this.bytesRead += data.length;
    this.push(data);
  };
}
