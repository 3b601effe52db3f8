// The packets of socket.io-msgpack-parser, each of which is one binary message.
import { decode, ExtensionCodec } from '@msgpack/msgpack';
import { Encoder, isPacketValid, type Packet } from 'socket.io-parser';
import { isWholeMessagePack } from '../common/msgpack.ts';

const extensionCodec = new ExtensionCodec();
// That parser writes `undefined` as one byte of this extension, and a date or an ArrayBuffer as more.
extensionCodec.register({
  type: 0,
  encode: () => null,
  decode: (bytes) => (bytes.length === 1 ? undefined : bytes),
});

/** Throws if the bytes are no packet. */
export function unpackPacket(bytes: Uint8Array): Packet & { text: string } {
  if (!isWholeMessagePack(bytes)) throw new Error('not MessagePack');
  const { type, nsp, id, data } = decode(bytes, { extensionCodec }) as Omit<Packet, 'data'> & {
    data: unknown;
  };
  const packet = { type, nsp, id, data };
  if (!isPacketValid(packet)) throw new Error('not a packet');
  const [text] = new Encoder().encode(packet) as [string];
  return { ...packet, text };
}
