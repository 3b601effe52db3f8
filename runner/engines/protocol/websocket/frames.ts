// WebSocket frames (RFC 6455), as a client writes and reads them.
import { randomBits } from '../../../protocols/common/random-bits.ts';

// Opcodes.
const CONTINUATION = 0;
export const TEXT = 1;
export const BINARY = 2;
export const CLOSE = 8;
export const PING = 9;
export const PONG = 10;

/** The limit that the `ws` package has by default. */
export const MAX_MESSAGE_BYTES = 100 * 2 ** 20;

/** A limit of its own, since even an empty fragment costs memory. */
const MAX_FRAGMENTS = 100_000;
const MAX_CONTROL_BYTES = 125;

// Bits of a frame's first byte.
const FINAL = 0x80;
const COMPRESSED = 0x40;
const RESERVED = 0x30;
// A frame's second byte: the mask's bit, and the two sizes which say that the length follows.
const MASKED = 0x80;
const LENGTH_16 = 126;
const LENGTH_64 = 127;

/** The size that a frame's second byte gives for a payload of this length. */
function sizeFor(length: number): number {
  if (length < LENGTH_16) return length;
  return length < 65_536 ? LENGTH_16 : LENGTH_64;
}

/** The length of a frame's header, without its mask. */
function headerBytes(size: number): number {
  if (size < LENGTH_16) return 2;
  return size === LENGTH_16 ? 4 : 10;
}

function payloadBytes(size: number, data: Buffer, frameStart: number): number {
  if (size < LENGTH_16) return size;
  return size === LENGTH_16
    ? data.readUInt16BE(frameStart + 2)
    : Number(data.readBigUInt64BE(frameStart + 2));
}

export function encodeFrame(opcode: number, payload: string | Buffer, isCompressed = false): Buffer {
  const length = Buffer.byteLength(payload);
  const size = sizeFor(length);
  const start = headerBytes(size) + 4;
  const frame = Buffer.allocUnsafe(start + length);
  frame[0] = FINAL | (isCompressed ? COMPRESSED : 0) | opcode;
  frame[1] = MASKED | size;
  if (size === LENGTH_16) frame.writeUInt16BE(length, 2);
  else if (size === LENGTH_64) frame.writeBigUInt64BE(BigInt(length), 2);
  frame.writeUInt32LE(randomBits(), start - 4);
  if (typeof payload === 'string') frame.write(payload, start);
  else payload.copy(frame, start);
  for (let index = 0; index < length; index++) {
    (frame[start + index] as number) ^= frame[start - 4 + (index & 3)] as number;
  }
  return frame;
}

export interface FrameSink {
  /** A whole message or control frame. `data` is overwritten once this returns. */
  frame(opcode: number, isCompressed: boolean, data: Buffer, start: number, end: number): void;
}

/** Bytes that are kept until more have come. */
class Parts {
  length = 0;
  readonly buffers: Buffer[] = [];

  /** `goal` is the length at which they are worth joining; `head` the first byte of a fragmented message. */
  constructor(
    readonly goal: number,
    readonly head = 0,
  ) {}

  add(data: Buffer, start: number, end: number): this {
    this.buffers.push(Buffer.from(data.subarray(start, end)));
    this.length += end - start;
    return this;
  }

  join(): Buffer {
    return Buffer.concat(this.buffers, this.length);
  }
}

/** Holds nothing between messages, and copies nothing when a read holds whole frames, as most do. */
export class FrameReader {
  private unread: Parts | undefined;
  private fragments: Parts | undefined;

  constructor(private readonly sink: FrameSink) {}

  /** Throws if the server breaks the protocol. */
  read(data: Buffer, start: number, end: number): void {
    if (this.unread) {
      if (this.unread.add(data, start, end).length < this.unread.goal) return;
      data = this.unread.join();
      start = 0;
      end = data.length;
      this.unread = undefined;
    }
    while (start < end) {
      const size = end - start < 2 ? 0 : (data[start + 1] as number);
      if (size & MASKED) throw new Error('the server masked a frame');
      const payloadAt = start + headerBytes(size);
      const length = payloadAt <= end ? payloadBytes(size, data, start) : 0;
      if (length + (this.fragments?.length ?? 0) > MAX_MESSAGE_BYTES)
        throw new Error('a message is over 100 MB');
      if (payloadAt + length > end) {
        this.unread = new Parts(payloadAt + length - start).add(data, start, end);
        return;
      }
      this.handleFrame(data[start] as number, data, payloadAt, payloadAt + length);
      start = payloadAt + length;
    }
  }

  private handleFrame(head: number, data: Buffer, start: number, end: number): void {
    const opcode = head & 0x0f;
    const isControl = opcode >= CLOSE;
    const isInOrder = isControl ? head & FINAL : (opcode === CONTINUATION) === (this.fragments !== undefined);
    const isKnown = isControl ? opcode <= PONG && end - start <= MAX_CONTROL_BYTES : opcode <= BINARY;
    if (head & RESERVED || !isInOrder || !isKnown) throw new Error('the server sent a malformed frame');
    if (head & FINAL && opcode !== CONTINUATION) {
      this.sink.frame(opcode, (head & COMPRESSED) !== 0, data, start, end);
      return;
    }
    this.fragments ??= new Parts(Infinity, head);
    const parts = this.fragments.add(data, start, end);
    if (parts.buffers.length > MAX_FRAGMENTS) throw new Error('a message has over 100,000 fragments');
    if (!(head & FINAL)) return;
    this.fragments = undefined;
    this.handleFrame(parts.head | FINAL, parts.join(), 0, parts.length);
  }
}
