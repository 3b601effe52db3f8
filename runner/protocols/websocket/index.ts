// WebSockets that speak no protocol that busload knows. Only their traffic is counted.
import { formatCount, formatFlow } from '../../core/format.ts';
import type { Protocol } from '../common/protocol.ts';
import { summarizeTraffic } from '../common/summary.ts';
import { createWebSocketTracker } from './tracker.ts';

export const websocket: Protocol = {
  name: 'websocket',
  title: 'WebSocket',
  calls: [],
  acceptsAny: true,
  createTracker: createWebSocketTracker,
  summarize(metrics) {
    if (!metrics.has('websocket.opened')) return {};
    const opened = metrics.count('websocket.opened');
    return { websockets: { opened, ...summarizeTraffic(metrics, 'websocket') } };
  },
  report: ({ websockets }) =>
    websockets && {
      title: 'Other WebSockets',
      facts: [
        ['Opened', formatCount(websockets.opened)],
        ['Sent', formatFlow(websockets.sent)],
        ['Received', formatFlow(websockets.received)],
      ],
    },
};
