import { readMessage } from '../../protocols/websocket/messages.ts';
import { isAnswered } from '../capture/align.ts';
import { isObject } from '../capture/types.ts';
import { call, object, property, quote } from '../code/code.ts';
import type { ProtocolRecorder } from '../source/recorder.ts';
import { SocketWriter, type SocketSyntax } from '../source/socket-writer.ts';
import { same } from '../values/origins.ts';
import { captureWebSockets, protocol } from './capture.ts';

const SYNTAX: SocketSyntax = {
  open: 'websocket.connect',
  noun: 'socket',
  send(node, params, scope) {
    if (!isAnswered(node)) return call('.send', ...params);
    const { replySelector } = node.first;
    const isKnown =
      replySelector && [...node.seen.values()].every((one) => same(one.replySelector, replySelector));
    const options = isKnown ? [object([property('reply', scope.literal(replySelector, '', false))])] : [];
    return call('.call', ...params, ...options);
  },
  selector({ selector, result }, scope) {
    if (selector !== null) return [scope.literal(selector, '', false)];
    // A message with no name is known by its first field.
    const [field] = isObject(result) ? Object.keys(result) : [];
    return field !== undefined && /^[a-z_]+$/i.test(field)
      ? [`(message) => Object.hasOwn(message, ${quote(field)})`]
      : [];
  },
};

export const websocketRecorder: ProtocolRecorder = {
  protocol,
  capture: captureWebSockets,
  roleOf: (text) => (readMessage(text).isHeartbeat ? 'heartbeat' : 'content'),
  createWriter: (scope, values) => new SocketWriter(SYNTAX, scope, values),
};
