import { MALFORMED, parseMessage } from '../../protocols/ddp/messages.ts';
import { sockjsEndpoint } from '../../protocols/http/sockjs.ts';
import type { ProtocolRecorder } from '../source/recorder.ts';
import { call, quote } from '../code/code.ts';
import { captureDdp } from './capture.ts';
import { writeEncoded } from './values.ts';
import { DdpWriter } from './writer.ts';

const ID_ALPHABET = /^[2-9A-HJ-NP-TW-Za-km-z]+$/;
const ID_LENGTH = 17;

export const ddpRecorder: ProtocolRecorder = {
  protocol: 'ddp',
  defineJourney: 'ddpJourney',
  isTransport: (url) => sockjsEndpoint(url.href) !== undefined || url.pathname.endsWith('/sockjs/info'),
  capture: captureDdp,
  roleOf(text) {
    const message = parseMessage(text);
    if (message === MALFORMED) return undefined;
    if (message.msg === 'ping' || message.msg === 'pong') return 'heartbeat';
    return message.msg === 'connect' ? 'greeting' : 'content';
  },
  createWriter: (scope, values) => new DdpWriter(scope, values),
  encoder: {
    writeEncoded,
    writeFreshId: (length) => `ddp.id(${length === ID_LENGTH ? '' : length})`,
    looksLikeOwnId: (text) => ID_ALPHABET.test(text) && /[A-Z]/.test(text) && /[a-z]/.test(text),
    writeCollection: (name) => call('ddp.collection', quote(name)),
  },
};
