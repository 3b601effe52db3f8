// WebSockets on which an app speaks a protocol of its own.
import { formatCount, formatFlow } from '../../core/format.ts';
import { outlineOf, shapeOfJson } from '../common/json-format.ts';
import type { CallKind, Protocol } from '../common/protocol.ts';
import { callTable } from '../common/report.ts';
import { summarizeCalls, summarizeTraffic } from '../common/summary.ts';
import { unfittedRules, warnOfUnchecked } from './coverage.ts';
import { readMessage } from './messages.ts';
import { foldType } from './names.ts';
import { createWebSocketTracker } from './tracker.ts';

const MAX_HEARTBEAT_LENGTH = 100;

const CALL: CallKind = {
  name: 'websocket.call',
  noun: 'message',
  plural: 'calls',
  title: 'Message',
  timedUntil: 'its reply, or the last part of a binary one',
};

export const websocket: Protocol = {
  name: 'websocket',
  title: 'WebSocket',
  calls: [CALL],
  acceptsAny: true,
  // `nameOfCall` has taken the visit's values out already.
  fixedNames: [CALL.plural],
  createTracker: createWebSocketTracker,
  messageFormat: {
    isHeartbeat: (text) => text.length < MAX_HEARTBEAT_LENGTH && readMessage(text).isHeartbeat,
    outline: outlineOf,
    shapeOf(text, scrubKey) {
      const { name } = readMessage(text);
      // The keys of a message without a type may be values, as in a table of scores by player.
      return name === undefined
        ? shapeOfJson(text, scrubKey, true)
        : `${scrubKey(foldType(name))} ${shapeOfJson(text, scrubKey)}`;
    },
    payloadOf: () => undefined,
  },
  summarize(metrics) {
    const calls = summarizeCalls(metrics, CALL);
    const hasCalls = Object.keys(calls).length > 0;
    if (!hasCalls && !metrics.has('websocket.opened')) return {};
    const opened = metrics.count('websocket.opened');
    return {
      ...(hasCalls && { websocket: { calls } }),
      websockets: { opened, ...summarizeTraffic(metrics, 'websocket') },
    };
  },
  warnings: warnOfUnchecked,
  shortfalls: unfittedRules,
  report: ({ websocket, websockets }) =>
    websockets && {
      title: 'WebSockets',
      facts: [
        ['Opened', formatCount(websockets.opened)],
        ['Sent', formatFlow(websockets.sent)],
        ['Received', formatFlow(websockets.received)],
      ],
      tables: websocket && [callTable('WebSocket calls', CALL, websocket.calls)],
    },
};
