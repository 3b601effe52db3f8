// Socket.IO's packets, from the messages that Engine.IO carries in one direction.
import { Decoder, type Packet } from 'socket.io-parser';
import { bytesOf, type Frame } from '../common/tracker.ts';
import { unpackPacket } from './msgpack.ts';

/** An app may raise the parser's own limits, so ours are only there to bound memory. */
const LIMITS = { maxAttachments: 10_000, maxPayloadElements: Infinity };
const MAX_ATTACHED_BYTES = 2 ** 27;
const NO_BYTES = new Uint8Array();

/** A whole packet, with its binary parts in place. Its type is never one of the binary ones. */
export interface ReadPacket extends Omit<Packet, 'data'> {
  data?: unknown;
  /** As the default parser writes it, with a placeholder for each binary part. */
  text: string;
  /** When its first part travelled. */
  beganAt: number;
  bytes: number;
}

export class PacketReader {
  private readonly decoder = new Decoder(LIMITS);
  private decoded: Packet | undefined;
  /** The packet whose binary parts are still to come. */
  private partial: Pick<ReadPacket, 'text' | 'beganAt' | 'bytes'> | undefined;

  constructor() {
    this.decoder.on('decoded', (packet) => {
      this.decoded = packet;
    });
  }

  /** The packet that this message completes, if any. After an `unreadable` one, reading goes on with the next. */
  read(message: Frame, at: number): ReadPacket | 'unreadable' | undefined {
    try {
      return this.decode(message, at);
    } catch {
      this.reset();
      return 'unreadable';
    }
  }

  private decode(message: Frame, at: number): ReadPacket | undefined {
    const bytes = bytesOf(message);
    if (typeof message === 'string') {
      this.reset();
      this.partial = { text: message, beganAt: at, bytes };
      this.decoder.add(message);
    } else if (this.partial) {
      this.partial.bytes += bytes;
      this.decoder.add(this.partial.bytes > MAX_ATTACHED_BYTES ? NO_BYTES : message);
    } else return { ...unpackPacket(message), beganAt: at, bytes };
    const { decoded, partial } = this;
    if (!decoded || !partial) return undefined;
    this.reset();
    // Before Socket.IO 3, a namespace could have a query.
    const nsp = decoded.nsp.split('?', 1)[0] ?? '/';
    const { text, beganAt } = partial;
    return {
      type: decoded.type,
      nsp,
      id: decoded.id,
      data: decoded.data,
      text,
      beganAt,
      bytes: partial.bytes,
    };
  }

  private reset(): void {
    this.decoder.destroy();
    this.decoded = undefined;
    this.partial = undefined;
  }
}
