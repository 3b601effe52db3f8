// Socket.IO's kind of call, and its metrics beyond those that follow from it.
import type { Metric } from '../../core/metric.ts';
import type { CallKind } from '../common/protocol.ts';

export const EVENT: CallKind = {
  name: 'socketio.event',
  noun: 'event',
  plural: 'events',
  title: 'Event',
  timedUntil: 'its acknowledgement has come, with all its binary parts',
};

export const METRICS: Metric[] = [
  {
    name: 'socketio.sessions',
    type: 'level',
    unit: 'count',
    description: 'The most connections that were open at once',
    source: { gauge: 'sessions', label: 'Socket.IO sessions', needs: 'socketio.messages' },
    thresholdTags: [],
    exported: {},
  },
  {
    name: 'socketio.connect',
    type: 'time',
    unit: 'ms',
    description: "From the first poll, or the socket's handshake, until a namespace is joined",
    exported: {},
  },
  {
    name: 'socketio.disconnects',
    type: 'count',
    unit: 'count',
    description: 'Connections that were lost, without those that ended with their page',
    exported: {},
  },
  {
    name: 'socketio.reconnects',
    type: 'count',
    unit: 'count',
    description: 'Connections that took the place of a lost one',
    exported: {},
  },
];
