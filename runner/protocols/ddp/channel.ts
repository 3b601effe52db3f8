import { parseMessage, unframe, type Direction, type Framing } from './framing.ts';
import type { Connection, DdpTracker } from './tracker.ts';

const CLIENT_MESSAGES = new Set<unknown>(['connect', 'method', 'sub', 'unsub', 'ping', 'pong']);
/** A DDP server says at most `o` and its id before the client speaks. */
const MAX_GREETINGS = 3;

export interface OtherTraffic {
  opened(): void;
  /** The text of each DDP message, beside what the tracker makes of it. */
  ddp?(direction: Direction, text: string, at: number): void;
  message(direction: Direction, bytes: number, at: number): void;
}

type Heard = [direction: Direction, data: string | Buffer, at: number];

/** A socket or polling session of a page. It is taken for DDP if the first thing that the client says is DDP. */
export class Channel {
  private connection: Connection | undefined;
  private undecided: Heard[] | undefined = [];

  constructor(
    private readonly framing: Framing,
    private readonly openedAt: number,
    private readonly tracker: DdpTracker,
    private readonly other: OtherTraffic,
  ) {}

  /** Whether the client has yet to say its first word. */
  get isUndecided(): boolean {
    return this.undecided !== undefined;
  }

  frame(direction: Direction, data: string | Buffer, at: number): void {
    if (!this.undecided) return this.deliver(direction, data, at);
    this.undecided.push([direction, data, at]);
    if (direction === 'sent') {
      const [first = ''] = typeof data === 'string' ? unframe(this.framing, direction, data).messages : [];
      this.decide(CLIENT_MESSAGES.has(parseMessage(first).msg));
    } else if (this.undecided.length > MAX_GREETINGS) this.decide(false);
  }

  close(at: number, lost: boolean): void {
    // SockJS's greeting alone is a DDP connection that the visit did not stay for, not some other protocol.
    if (this.undecided?.length && this.framing === 'raw') this.decide(false);
    this.connection?.close(at, lost);
  }

  private decide(isDdp: boolean): void {
    const heard = this.undecided ?? [];
    this.undecided = undefined;
    if (isDdp) this.connection = this.tracker.open(this.openedAt);
    else this.other.opened();
    for (const frame of heard) this.deliver(...frame);
  }

  private deliver(direction: Direction, data: string | Buffer, at: number): void {
    if (!this.connection || typeof data !== 'string')
      return this.other.message(direction, Buffer.byteLength(data), at);
    const { messages, closes } = unframe(this.framing, direction, data);
    for (const text of messages) {
      this.other.ddp?.(direction, text, at);
      this.connection.handle(direction, parseMessage(text), Buffer.byteLength(text), at);
    }
    if (closes) this.connection.close(at, true);
  }
}
