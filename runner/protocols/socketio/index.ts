// Socket.IO: events with acknowledgements, over Engine.IO's polling and WebSockets.
import type { Protocol } from '../common/protocol.ts';
import { SOCKET_IO_FORMAT } from './format.ts';
import { EVENT, METRICS } from './metrics.ts';
import { reportSocketIo, summarizeSocketIo, warnOfUnmeasured } from './summary.ts';
import { createSocketIoTracker } from './tracker.ts';

export const socketio: Protocol = {
  name: 'socketio',
  title: 'Socket.IO',
  calls: [EVENT],
  createTracker: createSocketIoTracker,
  messageFormat: SOCKET_IO_FORMAT,
  hasMessages: true,
  metrics: METRICS,
  // `nameOfEvent` has taken the visit's values out already.
  fixedNames: [EVENT.plural],
  connectMetric: 'socketio.connect',
  summarize: (metrics, context) =>
    metrics.has('socketio.messages') ? { socketio: summarizeSocketIo(metrics, context) } : {},
  report: (tables) => tables.socketio && reportSocketIo(tables.socketio),
  warnings: warnOfUnmeasured,
};
