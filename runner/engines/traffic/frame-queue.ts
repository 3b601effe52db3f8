// Keeps the frames of one connection in order, whichever requests and sockets carry them.
import type { Direction, Frame } from '../../protocols/common/tracker.ts';
import type { CdpTarget } from '../pages/cdp-events.ts';
import { LiveBody } from './live-body.ts';

export interface TimedFrame {
  direction: Direction;
  data: Frame;
  at: number;
}

export class FrameQueue {
  /** Resolves when the frames so far are handled. Undefined if they are. */
  pending: Promise<void> | undefined;

  constructor(private readonly handle: (frame: TimedFrame) => void) {}

  /** A frame whose promise rejects is left out. That happens to a body once its document is gone. */
  add(frame: TimedFrame | Promise<TimedFrame | undefined>): void {
    if (!this.pending && !(frame instanceof Promise)) {
      this.handle(frame);
      return;
    }
    const fetched = Promise.resolve(frame).catch(() => undefined);
    const pending = Promise.all([fetched, this.pending]).then(([ready]) => {
      if (this.pending === pending) this.pending = undefined;
      if (ready) this.handle(ready);
    });
    this.pending = pending;
  }
}

/** The answer to one poll. */
export class PollAnswer {
  private readonly pieces: Buffer[] = [];
  private readonly body: LiveBody;
  /** Fills the place that it has taken in the queue. */
  private deliver: ((frame: Promise<TimedFrame> | undefined) => void) | undefined;

  constructor(
    target: CdpTarget,
    requestId: string,
    private readonly queue: FrameQueue,
  ) {
    this.body = new LiveBody(target, requestId, (bytes) => this.pieces.push(bytes));
  }

  add(base64: string | undefined): void {
    this.takePlace();
    this.body.add(base64);
  }

  finish(at: number): void {
    this.takePlace();
    const frame = (): TimedFrame => ({
      direction: 'received',
      data: Buffer.concat(this.pieces).toString(),
      at,
    });
    this.deliver?.(this.body.finish().then(frame));
  }

  drop(): void {
    this.deliver?.(undefined);
  }

  /** The browser reports what a page sends in answer to a poll before it reports the poll's end. */
  private takePlace(): void {
    if (this.deliver) return;
    this.queue.add(
      new Promise((resolve) => {
        this.deliver = resolve;
      }),
    );
  }
}
