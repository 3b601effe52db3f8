// A one-way channel through a JetStream stream: what is written at one end is read at the other, in order and once.
import { StringDecoder } from 'node:string_decoder';
import type { ConsumerMessages, JetStreamClient } from '@nats-io/jetstream';
import { sleep } from '../core/clock.ts';

/** Well below a broker's default limit of 1 MB a message. */
const CHUNK_BYTES = 256 * 1024;
const ACK_MS = 2000;
const RETRY_MS = 250;
/**
 * The life of one pull, and the least that the client allows. NATS 2.9 may silently drop a pull that expires just as a
 * message comes. The client finds out by two missed heartbeats, so a message may be this late.
 */
export const PULL_MS = 1000;

/** Sends each chunk until the broker has stored it. The broker drops a duplicate by its id. */
export class ChannelSender<Message> {
  /** Bytes that the broker has not yet acknowledged. */
  bytes = 0;
  private queue: Buffer[] = [];
  private sequence = 0;
  private sending: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly jetstream: JetStreamClient,
    private readonly subject: string,
  ) {}

  send(message: Message): void {
    if (this.isClosed) return;
    const data = Buffer.from(`${JSON.stringify(message)}\n`);
    for (let at = 0; at < data.length; at += CHUNK_BYTES)
      this.queue.push(data.subarray(at, at + CHUNK_BYTES));
    this.bytes += data.length;
    this.sending ??= this.drain();
  }

  /** Resolves when the broker has everything, or the sender is closed. */
  async flushed(): Promise<void> {
    await this.sending;
  }

  close(): void {
    this.isClosed = true;
  }

  /** Joins as many queued pieces as fit into one chunk. */
  private takeChunk(): Buffer {
    let size = 0;
    let count = 0;
    for (const { length } of this.queue) {
      size += length;
      if (size > CHUNK_BYTES) break;
      count++;
    }
    return Buffer.concat(this.queue.splice(0, count));
  }

  private async drain(): Promise<void> {
    do {
      const chunk = this.takeChunk();
      const options = { msgID: `${this.subject}:${++this.sequence}`, timeout: ACK_MS };
      while (
        !this.isClosed &&
        !(await this.jetstream.publish(this.subject, chunk, options).catch(() => false))
      )
        await sleep(RETRY_MS);
      this.bytes -= chunk.length;
    } while (this.queue.length > 0 && !this.isClosed);
    this.sending = undefined;
  }
}

export interface ChannelListener<Message> {
  /** A chunk has come, which may be only a part of a message. */
  onActivity?(): void;
  message(message: Message): void;
  /** The broker has lost something that it had acknowledged. Nothing more is read from this sender. */
  broken(): void;
}

/** Puts one sender's chunks together again. */
class ChunkReader<Message> {
  private readonly decoder = new StringDecoder();
  private rest = '';
  private sequence = 0;

  constructor(private readonly listener: ChannelListener<Message> | undefined) {}

  read(sequence: number, data: Uint8Array): void {
    if (sequence <= this.sequence) return;
    if (sequence !== this.sequence + 1) {
      this.fail();
      return;
    }
    this.sequence = sequence;
    this.listener?.onActivity?.();
    const lines = this.decoder.write(Buffer.from(data.buffer, data.byteOffset, data.length)).split('\n');
    lines[0] = this.rest + lines[0];
    this.rest = lines.pop() ?? '';
    for (const line of lines) this.listener?.message(JSON.parse(line) as Message);
  }

  fail(): void {
    this.sequence = Infinity;
    this.listener?.broken();
  }
}

/** Reads the channels of a stream that `subject` matches. Each sender's subject ends in its number. */
export async function receive<Message>(
  jetstream: JetStreamClient,
  stream: string,
  subject: string,
  listenerOf: (sender: number) => ChannelListener<Message> | undefined,
): Promise<ConsumerMessages> {
  const readers = new Map<string, ChunkReader<Message>>();
  const consumer = await jetstream.consumers.get(stream, { filter_subjects: subject });
  return consumer.consume({
    // A broker drops a client for which it has 64 MB waiting, and these may all be full chunks.
    max_messages: 200,
    // The client finds out by missed heartbeats that a restart took its consumer, and then makes a new one.
    expires: PULL_MS,
    idle_heartbeat: PULL_MS / 2,
    callback({ subject, headers, data }) {
      const reader = readers.get(subject) ?? new ChunkReader(listenerOf(Number(subject.split('.').at(-1))));
      readers.set(subject, reader);
      try {
        reader.read(Number(headers?.get('Nats-Msg-Id').split(':')[1]), data);
      } catch {
        reader.fail();
      }
    },
  });
}
