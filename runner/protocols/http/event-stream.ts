// Reads and counts one response of server-sent events, for pages and protocol users alike. No I/O.
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Labels, Meter } from '../../core/meter.ts';
import { bytesOf } from '../common/tracker.ts';

export const EVENT_STREAM = 'text/event-stream';
/** A longer event is not held, so a stream that never ends one cannot fill memory. */
const MAX_EVENT_LENGTH = 2 ** 24;

/** Whether a request with these headers takes nothing but an event stream. */
export function asksForEventStream(headers: Record<string, string>): boolean {
  return (headers.Accept ?? headers.accept)?.trim().toLowerCase() === EVENT_STREAM;
}

export class MeteredStream {
  private readonly labels: Labels;

  /** Counts the stream as opened. `route` is its request's name. */
  constructor(
    private readonly meter: Meter,
    route: string,
  ) {
    this.labels = { name: meter.name('routes', route) };
    meter.count('sse.opened', this.labels);
  }

  event(data: string, at: number): void {
    const { meter } = this;
    const row = meter.row(this.labels);
    row.count('sse.messages');
    row.count('sse.bytes', bytesOf(data));
    meter.value('app', data);
    meter.note({ kind: 'message', protocol: 'sse', direction: 'received', text: data, at });
  }
}

/** Returns a function that takes a stream's bytes, cut anywhere. It returns false if it had to drop an event of over 16 MB. */
export function eventReader(
  onEvent: (event: EventSourceMessage) => void,
  onRetry?: (ms: number) => void,
): (bytes: Uint8Array) => boolean {
  const decoder = new TextDecoder();
  let overflows = 0;
  const parser = createParser({
    onEvent,
    onRetry,
    maxBufferSize: MAX_EVENT_LENGTH,
    onError({ type }) {
      if (type === 'max-buffer-size-exceeded') overflows++;
    },
  });
  return (bytes) => {
    const before = overflows;
    parser.feed(decoder.decode(bytes, { stream: true }));
    if (overflows > before) parser.reset();
    return overflows === before;
  };
}
