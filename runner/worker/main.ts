// The entry point of a local worker process.
import type { FromWorker, ToWorker } from '../core/messages.ts';
import { batchingSender } from '../core/outbox.ts';
import { confineExit, exit } from './exit.ts';
import { serve } from './serve.ts';

confineExit();

function write(messages: FromWorker[]): void {
  const sent = (): void => {
    if (messages.at(-1)?.type === 'done') exit(0);
  };
  if (process.connected) process.send?.(messages, undefined, undefined, sent);
  else sent();
}

await serve(
  {
    send: batchingSender(write, setImmediate),
    onMessage: (listener) =>
      process.on('message', (messages: ToWorker[]) => messages.forEach((one) => listener(one))),
    onClose(listener) {
      if (process.connected) process.on('disconnect', () => listener('the coordinator has gone'));
      else setImmediate(listener, 'the coordinator has gone');
    },
  },
  () => process.channel?.unref(),
);
