import { PacketType } from 'socket.io-parser';
import { engineIoUrl } from '../../protocols/http/engineio.ts';
import { isAnswered } from '../capture/align.ts';
import { call } from '../code/code.ts';
import type { ProtocolRecorder } from '../source/recorder.ts';
import { SocketWriter, type SocketSyntax } from '../source/socket-writer.ts';
import { captureSocketIo, parsePacket, protocol } from './capture.ts';

const SYNTAX: SocketSyntax = {
  open: 'socketio.connect',
  noun: 'io',
  send: (node, params) => call(isAnswered(node) ? '.call' : '.emit', ...params),
};

export const socketIoRecorder: ProtocolRecorder = {
  protocol,
  isTransport: (url) => engineIoUrl(url.href) !== undefined,
  capture: captureSocketIo,
  roleOf(text) {
    const packet = parsePacket(text);
    if (!packet) return undefined;
    // A browser that leaves its page says nothing, and a replay says that it leaves.
    if (packet.type === PacketType.DISCONNECT) return 'heartbeat';
    return packet.type === PacketType.CONNECT ? 'greeting' : 'content';
  },
  createWriter: (scope, values) => new SocketWriter(SYNTAX, scope, values),
};
