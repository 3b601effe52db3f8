// Ends the calls that a page's requests carry, for which it reads their responses' bodies from the browser.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { CarriedCalls, RequestEnding } from '../../protocols/common/tracker.ts';
import type { CdpTarget } from '../pages/cdp-events.ts';
import { LiveBody } from './live-body.ts';

/** A stream that goes on is read no further. */
const MAX_BODY_BYTES = 20 * 2 ** 20;
/** What the browser keeps of a tab's responses past a navigation. The answers to writes are small. */
const DURABLE = { maxTotalBufferSize: 2 ** 21, maxResourceBufferSize: 2 ** 17 };

/** One request. Its body is read as it comes, since Chromium keeps none that the page does not read. */
export class Carrier {
  readonly name = 'body';
  /** When the request ended. */
  from = 0;
  private readonly body: LiveBody;
  private readonly pieces: Buffer[] = [];
  private size = 0;
  private ending: RequestEnding | undefined;

  constructor(
    private readonly calls: CarriedCalls,
    target: CdpTarget,
    requestId: string,
    private readonly owner: Carriers,
  ) {
    this.body = new LiveBody(target, requestId, (bytes) => {
      if (this.size < MAX_BODY_BYTES) this.pieces.push(bytes);
      this.size += bytes.length;
    });
  }

  get onlyReads(): boolean {
    return this.calls.onlyReads;
  }

  received(base64: string | undefined): void {
    this.body.add(base64);
  }

  end(ending: RequestEnding): void {
    this.ending = ending;
    this.from = now();
    this.owner.reading.add(this);
    const report = (): void => this.report();
    if (ending.status === undefined) report();
    else this.body.finish().then(report, report);
  }

  /** Ends its calls by as much of the body as has come. Only the first call after `end` counts. */
  report(): void {
    const { meter, reading } = this.owner;
    if (!this.ending || !reading.delete(this)) return;
    const body = this.size > 0 ? Buffer.concat(this.pieces).toString() : undefined;
    if (body !== undefined) meter.value('app', body);
    this.calls.begin(meter)({ ...this.ending, body });
  }
}

/** The requests of one context that carry calls. */
export class Carriers {
  /** Those that have ended, and whose body is being fetched. A visit whose journey is over waits for them. */
  readonly reading = new Set<Carrier>();
  private readonly durableTargets = new Set<CdpTarget>();

  constructor(readonly meter: Meter) {}

  add(calls: CarriedCalls, target: CdpTarget, requestId: string): Carrier {
    if (!this.durableTargets.has(target))
      target.send('Network.configureDurableMessages', DURABLE).catch(() => undefined);
    this.durableTargets.add(target);
    return new Carrier(calls, target, requestId, this);
  }

  close(): void {
    for (const carrier of this.reading) carrier.report();
  }
}
