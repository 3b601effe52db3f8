import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SessionQueue, type QueuedCall } from '../../runner/protocols/ddp/queue.ts';

function heard(answers: { call: QueuedCall; at: number }[]) {
  const queue = new SessionQueue();
  const all: [string, string?, number?, number?][] = [];
  const observer = {
    heldUp: (call: QueuedCall, holder: QueuedCall, heldMs: number, ownMs: number) =>
      void all.push([call.name, holder.name, heldMs, ownMs]),
    overtaken: ({ name }: QueuedCall) => void all.push([name]),
  };
  for (const { call, at } of answers.toSorted((a, b) => a.at - b.at)) queue.answered(call, at, [observer]);
  return all;
}

const call = (name: string, order: number, sentAt: number): QueuedCall => ({
  kind: 'method',
  name,
  order,
  sentAt,
});

test('each call that is sent while a slow one runs waits for the rest of it', () => {
  const quick = fc.array(
    fc.record({ sentAt: fc.integer({ min: 0, max: 900 }), ms: fc.integer({ min: 1, max: 20 }) }),
    { maxLength: 6 },
  );
  fc.assert(
    fc.property(quick, (calls) => {
      let freeAt = 1000;
      const sorted = calls.toSorted((a, b) => a.sentAt - b.sentAt);
      const answers = sorted.map(({ sentAt, ms }, at) => ({
        call: call(`quick${at}`, at + 2, sentAt),
        at: (freeAt += ms),
      }));
      expect(heard([{ call: call('slow', 1, 0), at: 1000 }, ...answers])).toEqual(
        sorted.map(({ sentAt, ms }, at) => [`quick${at}`, 'slow', 1000 - sentAt, ms]),
      );
    }),
    { seed: 1 },
  );
});

test('a call that lets another pass holds up nothing, and neither does one that is over', () => {
  const answers = [
    { call: call('slow', 1, 0), at: 1000 },
    { call: call('passing', 2, 10), at: 20 },
    { call: call('later', 3, 1500), at: 1510 },
  ];
  expect(heard(answers)).toEqual([['slow']]);
});
