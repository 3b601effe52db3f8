// Ends the calls that a page's requests carry, for which it reads their responses' bodies from the browser.
import { now } from '../../core/clock.ts';
import type { Meter } from '../../core/meter.ts';
import type { CarriedCalls, RequestEnding } from '../../protocols/common/tracker.ts';
import { bodyOf } from './bodies.ts';
import type { CdpTarget } from './cdp-taps.ts';

/** A stream that goes on is read no further. */
const MAX_BODY_BYTES = 20 * 2 ** 20;
/** What the browser keeps of a tab's responses past a navigation. The answers to writes are small. */
const DURABLE = { maxTotalBufferSize: 2 ** 21, maxResourceBufferSize: 2 ** 17 };

/**
 * Chromium keeps no body that the page does not read, and drops all with their document. So the body is streamed as it
 * comes. A response can be quicker than the command for that, and is then fetched afterwards.
 */
export class Carrier {
  readonly name = 'body';
  /** When the request ended. */
  from = 0;
  private readonly chunks: Buffer[] = [];
  private size = 0;
  private isStreamed = false;
  private readonly started: Promise<unknown>;
  private ending: RequestEnding | undefined;

  constructor(
    private readonly calls: CarriedCalls,
    private readonly target: CdpTarget,
    private readonly requestId: string,
    private readonly owner: Carriers,
  ) {
    this.started = target.send<{ bufferedData: string }>('Network.streamResourceContent', { requestId }).then(
      ({ bufferedData }) => {
        this.chunks.unshift(Buffer.from(bufferedData, 'base64'));
        this.isStreamed = true;
      },
      () => undefined,
    );
  }

  get onlyReads(): boolean {
    return this.calls.onlyReads;
  }

  /** `data` is in base64. */
  received(data: string): void {
    this.size += data.length;
    if (this.size < MAX_BODY_BYTES) this.chunks.push(Buffer.from(data, 'base64'));
  }

  end(ending: RequestEnding): void {
    this.ending = ending;
    this.from = now();
    this.owner.reading.add(this);
    if (ending.status === undefined || this.streamed() !== undefined) this.report();
    else
      this.started
        .then(() => this.streamed() ?? bodyOf(this.target, this.requestId))
        .then(
          (body) => this.report(body),
          () => this.report(),
        );
  }

  /** Only the first call after `end` counts. */
  report(body = this.streamed()): void {
    const { meter, reading } = this.owner;
    if (!this.ending || !reading.delete(this)) return;
    if (body !== undefined) meter.value('app', body);
    this.calls.begin(meter)({ ...this.ending, body });
  }

  private streamed(): string | undefined {
    return (this.isStreamed && Buffer.concat(this.chunks).toString()) || undefined;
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
