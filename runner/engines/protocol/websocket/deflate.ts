// permessage-deflate (RFC 7692). A zlib stream for each direction would cost a connection some 300 KB. But all that
// a stream remembers between messages is its last 32 KB of text, so that is kept instead, and given as a dictionary.
import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';
import { MAX_MESSAGE_BYTES } from './frames.ts';

/** Word for word as browsers offer it. */
export const OFFER = 'permessage-deflate; client_max_window_bits';

/** The end of a flushed block, which the sender leaves out. */
const TAIL = Buffer.from([0, 0, 0xff, 0xff]);
const NOTHING = Buffer.alloc(0);
const MIN_WINDOW_BITS = 9;
const MAX_WINDOW_BITS = 15;

function windowBits(agreed: string, side: string): number {
  const bits = new RegExp(`${side}_max_window_bits\\s*=\\s*"?(\\d+)`).exec(agreed)?.[1];
  return Math.min(MAX_WINDOW_BITS, Number(bits ?? MAX_WINDOW_BITS));
}

export class Deflate {
  private history = NOTHING;
  private used = 0;
  private readonly windowBytes: number;
  private readonly ownWindowBits: number;

  /** `agreed` is the server's `Sec-WebSocket-Extensions`. */
  constructor(agreed: string) {
    const bits = Math.max(MIN_WINDOW_BITS, windowBits(agreed, 'server'));
    this.windowBytes = agreed.includes('server_no_context_takeover') ? 0 : 2 ** bits;
    this.ownWindowBits = windowBits(agreed, 'client');
  }

  /** Compresses each message by itself, which a client may always do. The tables are sized to the message, since clearing them is most of the work. */
  compress(text: string | Buffer): Buffer {
    const wanted = Math.min(this.ownWindowBits, Math.ceil(Math.log2(text.length + 262)));
    const bits = Math.max(MIN_WINDOW_BITS, wanted);
    const options = {
      windowBits: bits,
      memLevel: bits - 7,
      chunkSize: 1024,
      finishFlush: constants.Z_SYNC_FLUSH,
    };
    return deflateRawSync(text, options).subarray(0, -TAIL.length);
  }

  expand(payload: Buffer): Buffer {
    const text = inflateRawSync(Buffer.concat([payload, TAIL]), {
      dictionary:
        this.used > 0
          ? this.history.subarray(Math.max(0, this.used - this.windowBytes), this.used)
          : undefined,
      chunkSize: Math.max(1024, Math.min(65_536, 8 * payload.length)),
      finishFlush: constants.Z_SYNC_FLUSH,
      maxOutputLength: MAX_MESSAGE_BYTES,
    });
    if (this.windowBytes > 0) this.remember(text.subarray(-this.windowBytes));
    return text;
  }

  /** The buffer grows with what has been received, to a quarter more than the window, so that it seldom has to slide. */
  private remember(text: Buffer): void {
    if (this.used + text.length > this.history.length) {
      const old = this.history;
      const kept = Math.min(this.used, this.windowBytes - text.length);
      const size = Math.min(1.25 * this.windowBytes, 2 * (kept + text.length));
      if (size > old.length) this.history = Buffer.allocUnsafeSlow(size);
      this.used = old.copy(this.history, 0, this.used - kept, this.used);
    }
    this.used += text.copy(this.history, this.used);
  }
}
