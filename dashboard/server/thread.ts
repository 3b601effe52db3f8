// Runs the live dashboard in a thread of its own. A view of a large run takes tens of milliseconds to work out, and
// the coordinator's thread must stay free to hand out visits.
import { Worker } from 'node:worker_threads';
import type { Control } from '../../runner/core/control.ts';
import { UsageError } from '../../runner/core/errors.ts';
import type { Feed } from '../../runner/outputs/feed.ts';
import type { Address } from './listen.ts';
import type { FromThread, ToThread } from './thread-messages.ts';

export class DashboardThread {
  private readonly thread = new Worker(new URL('./thread-main.js', import.meta.url), {
    // The process's own flags, such as --input-type, may not be valid for a thread.
    execArgv: [],
    // A small young generation keeps the thread's memory down.
    resourceLimits: { maxYoungGenerationSizeMb: 6 },
  });
  /** Resolves if the thread fails, to the error. */
  private readonly failure = new Promise<Error>((resolve) => this.thread.on('error', resolve));
  private stopForwarding: (() => void) | undefined;

  /**
   * Starts the server, and resolves to its URL. `feed` must not have had an event yet, because the thread builds its own fold from the first event. A later fault of the dashboard
   * goes to `onFailure`, and does not touch the run.
   */
  async open(
    feed: Feed,
    address: Address,
    control: Control,
    onFailure: (error: Error) => void,
  ): Promise<string> {
    this.thread.on('message', (message: FromThread) => {
      if (message.type === 'control')
        this.send({ type: 'controlled', id: message.id, objection: control(message.action) });
    });
    this.send({ type: 'open', run: feed.fold.run, address });
    this.stopForwarding = feed.onChange((change) => this.send({ type: 'change', change }));
    const answer = await Promise.race([
      this.nextMessage('opened'),
      this.nextMessage('refused'),
      this.failure,
    ]);
    if (answer instanceof Error) throw answer;
    if (answer.type === 'refused') throw new UsageError(answer.message, answer.hint);
    void this.failure.then(onFailure);
    return answer.url;
  }

  /** Sends the run's final result to the connected pages, and then ends the thread. */
  async close(): Promise<void> {
    if (this.stopForwarding) {
      this.stopForwarding();
      this.stopForwarding = undefined;
      this.send({ type: 'close' });
      await Promise.race([this.nextMessage('closed'), this.failure]);
    }
    await this.thread.terminate();
  }

  private send(message: ToThread): void {
    this.thread.postMessage(message);
  }

  private nextMessage<Type extends FromThread['type']>(
    type: Type,
  ): Promise<Extract<FromThread, { type: Type }>> {
    return new Promise((resolve) => {
      this.thread.on('message', (message: FromThread) => {
        if (message.type === type) resolve(message as Extract<FromThread, { type: Type }>);
      });
    });
  }
}
