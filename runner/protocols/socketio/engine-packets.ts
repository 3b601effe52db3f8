// Engine.IO's packets, of versions 3 and 4.
import { decodePacket, type PacketType } from 'engine.io-parser';
import type { Frame } from '../common/tracker.ts';
import { PACKET_SEPARATOR } from '../http/engineio.ts';

/** Its type is `error` if it cannot be read. */
export interface EnginePacket {
  type: PacketType;
  data?: Frame;
}

/** In a poll of version 3, each packet follows its length. No packet begins like that. */
const LENGTH = /(\d{1,9}):/y;

function* textsOfVersion3(body: string): Generator<string> {
  for (let at = 0; at < body.length;) {
    LENGTH.lastIndex = at;
    const length = LENGTH.exec(body)?.[1];
    const from = length === undefined ? at : LENGTH.lastIndex;
    at = length === undefined ? body.length : from + Number(length);
    // Binary parts name their type too, which is always that of a message.
    yield body.slice(from, at).replace(/^b4/, 'b');
  }
}

function* textsOfVersion4(body: string): Generator<string> {
  for (let from = 0; from < body.length;) {
    const separator = body.indexOf(PACKET_SEPARATOR, from);
    const to = separator < 0 ? body.length : separator;
    yield body.slice(from, to);
    from = to + 1;
  }
}

/** The packets in a WebSocket's message or a poll's body, up to the first that cannot be read. */
export function* enginePackets(frame: Frame, version: number): Generator<EnginePacket> {
  if (typeof frame !== 'string') {
    yield { type: 'message', data: version < 4 ? frame.subarray(1) : frame };
    return;
  }
  for (const text of version < 4 ? textsOfVersion3(frame) : textsOfVersion4(frame)) {
    const packet = decodePacket(text) as EnginePacket;
    yield packet;
    if (packet.type === 'error') return;
  }
}
