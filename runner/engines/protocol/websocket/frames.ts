// WebSocket frames (RFC 6455), as a client writes and reads them.
import { randomBits } from '../../../protocols/ddp/ids.ts';

export const [CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG] = [0, 1, 2, 8, 9, 10];
/** Far above any DDP message: MongoDB's documents end at 16 MB. */
export const MAX_MESSAGE_BYTES = 100 * 2 ** 20;

/** Each costs memory, even an empty one. */
const MAX_FRAGMENTS = 100_000;
const MAX_CONTROL_BYTES = 125;

const [FINAL, COMPRESSED, RESERVED, MASKED] = [0x80, 0x40, 0x30, 0x80];

export function encodeFrame(opcode: number, payload: string | Buffer, isCompressed = false): Buffer {
  const length = Buffer.byteLength(payload);
  const start = length < 126 ? 6 : length < 65_536 ? 8 : 14;
  const frame = Buffer.allocUnsafe(start + length);
  frame[0] = FINAL | (isCompressed ? COMPRESSED : 0) | opcode;
  frame[1] = MASKED | (start === 6 ? length : start === 8 ? 126 : 127);
  if (start === 8) frame.writeUInt16BE(length, 2);
  else if (start === 14) frame.writeBigUInt64BE(BigInt(length), 2);
  frame.writeUInt32LE(randomBits(), start - 4);
  if (typeof payload === 'string') frame.write(payload, start);
  else payload.copy(frame, start);
  for (let index = 0; index < length; index++) {
    (frame[start + index] as number) ^= frame[start - 4 + (index & 3)] as number;
  }
  return frame;
}

export interface FrameSink {
  /** A whole message or control frame. `data` is only lent: it is overwritten once this returns. */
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
      [data, start, end] = [this.unread.join(), 0, this.unread.length];
      this.unread = undefined;
    }
    while (start < end) {
      const size = end - start < 2 ? 0 : (data[start + 1] as number);
      if (size & MASKED) throw new Error('the server masked a frame');
      const payloadAt = start + (size < 126 ? 2 : size === 126 ? 4 : 10);
      let length = 0;
      if (payloadAt <= end) {
        length =
          size < 126
            ? size
            : size === 126
              ? data.readUInt16BE(start + 2)
              : Number(data.readBigUInt64BE(start + 2));
      }
      if (length + (this.fragments?.length ?? 0) > MAX_MESSAGE_BYTES)
        throw new Error('a message is over 100 MB');
      if (payloadAt + length > end) {
        this.unread = new Parts(payloadAt + length - start).add(data, start, end);
        return;
      }
      this.take(data[start] as number, data, payloadAt, payloadAt + length);
      start = payloadAt + length;
    }
  }

  private take(head: number, data: Buffer, start: number, end: number): void {
    const opcode = head & 0x0f;
    const isControl = opcode >= CLOSE;
    const isInOrder = isControl ? head & FINAL : (opcode === CONTINUATION) === (this.fragments !== undefined);
    const isKnown = isControl ? opcode <= PONG && end - start <= MAX_CONTROL_BYTES : opcode <= BINARY;
    if (head & RESERVED || !isInOrder || !isKnown) throw new Error('the server sent a malformed frame');
    if (head & FINAL && opcode !== CONTINUATION) {
      return this.sink.frame(opcode, (head & COMPRESSED) !== 0, data, start, end);
    }
    const parts = (this.fragments ??= new Parts(Infinity, head)).add(data, start, end);
    if (parts.buffers.length > MAX_FRAGMENTS) throw new Error('a message has over 100,000 fragments');
    if (!(head & FINAL)) return;
    this.fragments = undefined;
    this.take(parts.head | FINAL, parts.join(), 0, parts.length);
  }
}
