// GraphQL's operations, over HTTP and over a WebSocket.
import { isObject } from '../../redaction/shapes.ts';
import { outlineOf, shapeOfJson } from '../common/json-format.ts';
import type { MessageFormat, Protocol } from '../common/protocol.ts';
import { readGraphQlRequest } from './requests.ts';
import { createGraphQlTracker, parseMessage } from './tracker.ts';

const HEARTBEAT = /^\{\s*"type":\s*"(ping|pong|ka)"\s*\}$/;
const OWN_TYPE = /^(connection_(init|ack|error)|subscribe|start|next|data|error|complete|stop)$/;

const FORMAT: MessageFormat = {
  isHeartbeat: (text) => HEARTBEAT.test(text),
  outline: outlineOf,
  shapeOf(text, scrubKey) {
    const { type } = parseMessage(text);
    const shape = shapeOfJson(text, scrubKey);
    return typeof type === 'string' && OWN_TYPE.test(type) ? `${type} ${shape}` : shape;
  },
  payloadOf(message) {
    const { type, payload = message } = message as { type?: unknown; payload?: unknown };
    if (!isObject(payload) || (payload !== message && !OWN_TYPE.test(String(type)))) return undefined;
    // An operation's name is the app's code, and no value of one visit.
    const { operationName, ...rest } = payload;
    return typeof operationName === 'string' ? [rest] : undefined;
  },
};

export const graphql: Protocol = {
  name: 'graphql',
  title: 'GraphQL',
  calls: [
    {
      name: 'graphql.operation',
      noun: 'operation',
      plural: 'operations',
      title: 'Operation',
      timedUntil: 'its result; subscriptions are counted and not timed',
    },
  ],
  createTracker: createGraphQlTracker,
  readRequest: readGraphQlRequest,
  messageFormat: FORMAT,
  hasMessages: true,
  fixedNames: ['operations'],
};
