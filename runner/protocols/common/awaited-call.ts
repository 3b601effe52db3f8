// The journey's side of a protocol user's call: its promise and its timeout.
import { RefusalError } from '../../api/messages.ts';
import { scopes } from '../../api/scope.ts';
import { formatDuration } from '../../core/format.ts';
import { rejectionInJourney } from './client-helpers.ts';
import type { ClientHost } from './client.ts';

/** The visit waits for it until it is settled. Once the visit is over, it no longer rejects. */
export class AwaitedCall {
  readonly promise: Promise<unknown>;
  private resolve: ((value: unknown) => void) | undefined;
  private readonly timer: NodeJS.Timeout;
  /** Node 24 blames an error that nothing awaited on the scope in which it was thrown. */
  private readonly scope = scopes.getStore();

  /** `title` is such as `Message "vote"`. `onTimeout` must call `timedOut`. */
  constructor(
    private readonly host: ClientHost,
    private readonly title: string,
    private readonly timeoutMs: number,
    onTimeout: () => void,
  ) {
    this.promise = new Promise((resolve) => {
      this.resolve = resolve;
    });
    this.timer = setTimeout(onTimeout, timeoutMs);
    host.pending.add();
  }

  answered(value: unknown): void {
    this.settle(() => value);
  }

  refused(code: string, reply: unknown): void {
    this.failed(new RefusalError(`${this.title} was refused: ${code}`, code, reply));
  }

  timedOut(hint = ''): void {
    this.failed(new Error(`${this.title} got no reply within ${formatDuration(this.timeoutMs)}${hint}`));
  }

  cutOff(cause: Error): void {
    this.failed(new Error(`${this.title} got no reply, since ${cause.message}`));
  }

  failed(error: Error): void {
    if (this.host.isOver) this.settle(() => new Promise(() => undefined));
    else this.settle(() => rejectionInJourney(error));
  }

  private settle(outcome: () => unknown): void {
    const { resolve } = this;
    if (!resolve) return;
    this.resolve = undefined;
    clearTimeout(this.timer);
    scopes.run(this.scope, () => resolve(outcome()));
    this.host.pending.remove();
  }
}
