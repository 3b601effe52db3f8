// The smallest protocol with calls. A test copies this folder to runner/protocols/toy/, which its imports assume.
// The page sends `ask ID NAME`, and the server answers `ok ID` or `no ID CODE`.
import type { OpenCall } from '../../core/meter.ts';
import type { Protocol } from '../common/protocol.ts';
import { bytesOf, type TrackerFactory } from '../common/tracker.ts';

const createTracker: TrackerFactory = ({ firstSent, isOwn, page }, meter) => {
  if (typeof firstSent !== 'string' || !firstSent.startsWith('ask ')) return undefined;
  const open = new Map<string, OpenCall>();
  return {
    frame(direction, data, at) {
      meter.message('toy', { detail: direction, step: meter.stepAt(at, page) }, bytesOf(data));
      const [verb, id = '', word = ''] = String(data).split(' ');
      if (direction === 'sent') {
        const start = { kind: 'toy.question', name: word, from: at, writes: true, isAwaited: true };
        open.set(id, meter.call({ ...start, isOwn, page }));
        return;
      }
      open.get(id)?.end(verb === 'ok' ? { to: at, outcome: 'ok' } : { to: at, outcome: 'error', code: word });
      open.delete(id);
    },
    openCalls: () => open.values(),
    close(at) {
      for (const call of open.values()) call.cut(at);
      open.clear();
    },
  };
};

export const toy: Protocol = {
  name: 'toy',
  title: 'Toy',
  calls: [
    {
      name: 'toy.question',
      noun: 'question',
      plural: 'questions',
      title: 'Question',
      timedUntil: 'its answer',
    },
  ],
  hasMessages: true,
  createTracker,
};
