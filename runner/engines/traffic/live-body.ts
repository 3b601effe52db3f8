// The body of a response, piece by piece as it comes. Unlike a body that is asked for at its end, it can be a stream,
// and it is not lost if the page goes elsewhere as soon as it has read it.
import { bytesOf } from './bodies.ts';
import type { CdpTarget } from '../pages/cdp-events.ts';

export class LiveBody {
  /** Resolves when what had come before is passed on: to false if the browser would not send the body that way. */
  readonly started: Promise<boolean>;
  /** The pieces that have overtaken that start. */
  private early: Buffer[] | undefined = [];

  constructor(
    private readonly target: CdpTarget,
    private readonly requestId: string,
    private readonly take: (bytes: Buffer) => unknown,
  ) {
    this.started = target.send<{ bufferedData: string }>('Network.streamResourceContent', { requestId }).then(
      ({ bufferedData }) => {
        for (const bytes of [Buffer.from(bufferedData, 'base64'), ...(this.early ?? [])]) take(bytes);
        this.early = undefined;
        return true;
      },
      () => false,
    );
  }

  /** Takes the `data` of a `Network.dataReceived`. */
  add(base64: string | undefined): void {
    if (!base64) return;
    const bytes = Buffer.from(base64, 'base64');
    if (this.early) this.early.push(bytes);
    else this.take(bytes);
  }

  /** The response has ended. Resolves when all of it is passed on, and rejects if the browser no longer has it. */
  async finish(): Promise<void> {
    if (!(await this.started)) this.take(await bytesOf(this.target, this.requestId));
  }
}
