// Ends the calls that a page's requests carry. They need the response's body, which must be fetched from the browser.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { CarriedCalls, RequestEnding } from '../../protocols/common/tracker.ts';

/** The bodies that are being fetched for one context. */
export class BodyReads {
  private readonly reading = new Set<{ name: string; from: number; end(body?: string): void }>();

  constructor(private readonly meter: Meter) {}

  /** A visit whose journey is over waits for these. */
  get awaited(): { name: string; from: number }[] {
    return [...this.reading];
  }

  /** `fetchBody` rejects if the body has gone with its document. */
  end(calls: CarriedCalls, ending: RequestEnding, fetchBody: () => Promise<string>): void {
    const { meter, reading } = this;
    if (ending.status === undefined) {
      calls.begin(meter)(ending);
      return;
    }
    const read = {
      name: 'body',
      from: now(),
      end(body?: string): void {
        if (!reading.delete(read)) return;
        if (body !== undefined) meter.value('app', body);
        calls.begin(meter)({ ...ending, body });
      },
    };
    reading.add(read);
    fetchBody().then(
      (body) => read.end(body),
      () => read.end(),
    );
  }

  close(): void {
    for (const read of this.reading) read.end();
  }
}
