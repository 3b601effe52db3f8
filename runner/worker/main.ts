// The entry point of a local worker process.
import type { ToWorker } from '../model/messages.ts';
import { serve } from './serve.ts';

const exit = process.exit.bind(process);

await serve(
  {
    send(message) {
      const sent = (): void => {
        if (message.type === 'done') exit(0);
      };
      if (process.connected) process.send?.(message, undefined, undefined, sent);
      else sent();
    },
    onMessage: (listener) => process.on('message', (message) => listener(message as ToWorker)),
    onClose(listener) {
      if (process.connected) process.on('disconnect', () => listener('the coordinator has gone'));
      else setImmediate(listener, 'the coordinator has gone');
    },
  },
  () => process.channel?.unref(),
);
