// GraphQL over a WebSocket. Over HTTP it is replayed as requests, which only need telling apart.
import { operationOf } from '../../protocols/graphql/operations.ts';
import { call } from '../code/code.ts';
import type { ProtocolRecorder } from '../source/recorder.ts';
import { SocketWriter, type SocketSyntax } from '../source/socket-writer.ts';
import { captureGraphQl, parseMessage, protocol } from './capture.ts';

const SYNTAX: SocketSyntax = {
  open: 'graphql.connect',
  noun: 'socket',
  within: { open: '.subscribe', close: '.stop()' },
  send: (_, params) => call('.call', ...params),
  selector: () => [],
};

export const graphqlRecorder: ProtocolRecorder = {
  protocol,
  operationIn: ({ body, query }) => operationOf(body?.value ?? Object.fromEntries(query))?.name,
  capture: captureGraphQl,
  roleOf(text) {
    const { type } = parseMessage(text);
    if (type === 'ping' || type === 'pong' || type === 'complete') return 'heartbeat';
    return type === 'connection_init' ? 'greeting' : 'content';
  },
  createWriter: (scope, values) => new SocketWriter(SYNTAX, scope, values),
};
