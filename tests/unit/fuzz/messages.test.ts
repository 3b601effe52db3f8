// The readers of Engine.IO, MessagePack and event streams against their own writers, and the trackers on any frames.
import { decode, encode } from '@msgpack/msgpack';
import { encodePayload } from 'engine.io-parser';
import fc from 'fast-check';
import { Encoder } from 'socket.io-parser';
import { expect, test } from 'vitest';
import { isWholeMessagePack } from '../../../runner/protocols/common/msgpack.ts';
import { eventReader } from '../../../runner/protocols/http/event-stream.ts';
import { routeOf } from '../../../runner/protocols/http/routes.ts';
import { PROTOCOLS } from '../../../runner/protocols/index.ts';
import { callsCarriedBy } from '../../../runner/protocols/requests.ts';
import { enginePackets } from '../../../runner/protocols/socketio/engine-packets.ts';
import { PacketReader } from '../../../runner/protocols/socketio/packets.ts';
import { playSocket, type Played } from '../../support/played-socket.ts';
import { runs } from './runs.ts';

const text = fc.string({ unit: 'grapheme' });
const bytes = fc.uint8Array({ maxLength: 40 });

test("Engine.IO's packets come back from a poll of either version", () => {
  const packets = fc.array(text.filter((one) => one !== '' && !one.includes('\x1e')));
  fc.assert(
    fc.property(packets, (texts) => {
      const wanted = texts.map((data) => ({ type: 'message' as const, data }));
      let body = '';
      encodePayload(wanted, (payload) => (body = payload));
      expect([...enginePackets(body, 4)]).toEqual(wanted);
      expect([...enginePackets(texts.map((one) => `${one.length + 1}:4${one}`).join(''), 3)]).toEqual(wanted);
    }),
    runs(100),
  );
});

test('a Socket.IO packet is read whole, with its binary parts, whatever came before it', () => {
  const junk = fc.array(fc.oneof(text, bytes, fc.constant('52-["a",{"_placeholder":true,"num":0}]')));
  const packet = fc.record({
    type: fc.constant(2),
    nsp: fc.constantFrom('/', '/stars'),
    id: fc.nat(),
    data: fc.array(fc.oneof(text, bytes), { maxLength: 3 }).map((args) => ['vote', ...args]),
  });
  fc.assert(
    fc.property(junk, packet, (before, sent) => {
      const reader = new PacketReader();
      for (const message of before) reader.read(message, 0);
      const read = new Encoder().encode(sent).map((part) => reader.read(part, 1));
      expect(read.at(-1)).toMatchObject({ ...sent, beganAt: 1 });
    }),
    runs(100),
  );
});

test('MessagePack is whole as it was written, not when cut or lengthened, and whenever its decoder reads it', () => {
  const long = fc.constantFrom('x'.repeat(300), new Uint8Array(70_000), Array(20).fill(1), 2 ** 40, -200);
  const value = fc.array(fc.oneof(fc.jsonValue(), bytes, fc.date({ noInvalidDate: true }), long), {
    maxLength: 3,
  });
  fc.assert(
    fc.property(value, fc.nat(), bytes, (one, cut, any) => {
      const packed = encode(one);
      expect(isWholeMessagePack(packed)).toBe(true);
      expect(isWholeMessagePack(packed.subarray(0, cut % packed.length))).toBe(false);
      expect(isWholeMessagePack(Buffer.concat([packed, Buffer.of(0)]))).toBe(false);
      const short = any.subarray(0, 1 + (cut % 4));
      if (!isWholeMessagePack(short)) expect(() => decode(short)).toThrow();
    }),
    runs(150),
  );
});

test('server-sent events come back with any line end, however the bytes are cut', () => {
  const events = fc.array(
    fc.array(
      text.filter((line) => !/[\r\n]/.test(line)),
      { minLength: 1, maxLength: 3 },
    ),
  );
  const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
  fc.assert(
    fc.property(
      fc.constantFrom('', '\uFEFF'),
      events,
      lineEnd,
      fc.integer({ min: 1, max: 9 }),
      (mark, sent, end, size) => {
        const lines = sent.flatMap((data) => [...data.map((line) => `data: ${line}`), '', ': still here']);
        const stream = Buffer.from(`${mark}${lines.join(end)}\n`);
        const heard: string[] = [];
        const read = eventReader(({ data }) => heard.push(data));
        for (let at = 0; at < stream.length; at += size) read(stream.subarray(at, at + size));
        expect(heard).toEqual(sent.map((data) => data.join('\n')));
      },
    ),
    runs(100),
  );
});

test('an event is held up to 16 MiB, and the stream goes on after a longer one', () => {
  const heard: number[] = [];
  const read = eventReader(({ data }) => heard.push(data.length));
  const send = (length: number) =>
    [`data:${'x'.repeat(length)}`, '\n\n'].map((part) => read(Buffer.from(part)));
  expect([send(2 ** 24 - 5), send(2 ** 24 + 1), send(1)].flat()).toEqual([
    true,
    true,
    false,
    true,
    true,
    true,
  ]);
  expect(heard).toEqual([2 ** 24 - 5, 1]);
});

test('on any frames, no tracker throws, and no call ends twice or before it began', () => {
  const key = fc.constantFrom(
    ...'type id payload query errors error data ref ok toString __proto__'.split(' '),
  );
  const word = fc.constantFrom(
    ...'subscribe next error complete connection_ack save saved ping {a} 1'.split(' '),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(word, fc.constantFrom(null, false, 1, 1e300)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    ),
  }));
  const typed = fc.record(
    { type: word, id: fc.constantFrom('1', 1, 2), payload: value },
    { requiredKeys: ['type'] },
  );
  const message = fc.oneof(
    typed,
    typed,
    value,
    value.map((one) => encode(one)),
    bytes,
  );
  const frames = fc.array(fc.tuple(fc.nat(3000), fc.constantFrom('>', '<'), message), {
    maxLength: 20,
    size: 'max',
  });
  const first = fc.constantFrom<Played[]>([], [[0, '>', { type: 'connection_init' }]]);
  fc.assert(
    fc.property(first, frames, fc.boolean(), (greeting, played, isLost) => {
      const { calls } = playSocket([...greeting, ...played] as Played[], { isLost });
      for (const { ms, name } of calls) expect([ms >= 0, typeof name]).toEqual([true, 'string']);
      // A subscription fails once for each error that the server sends.
      expect(calls.length).toBeLessThanOrEqual(greeting.length + played.length);
      for (const [, , one] of played)
        for (const { messageFormat } of PROTOCOLS)
          messageFormat?.shapeOf(JSON.stringify(one), (name) => name);
    }),
    runs(100),
  );
});

test.each([';', '%40', 'a;b'])('a route of a million "%s" is named', (unit) => {
  const path = `/${unit.repeat(1e6)}`;
  expect(routeOf('GET', new URL(`http://app${path}/a;id=7`), 'http://app') === `GET ${path}/a`).toBe(true);
});

test('an error in the last of a long GraphQL batch is seen', () => {
  const body = JSON.stringify(Array(1001).fill({ query: 'mutation { save }' }));
  const results = JSON.stringify([...Array(1000).fill({ data: {} }), { errors: [{ message: 'full' }] }]);
  const outcomes: string[] = [];
  const meter = { call: () => ({ end: ({ outcome }) => outcomes.push(outcome) }) } as any;
  const calls = callsCarriedBy({ method: 'POST', url: new URL('http://app/'), body, from: 0, isOwn: true });
  calls?.begin(meter)({ to: 1, outcome: 'ok', status: 200, body: results });
  expect(outcomes).toEqual([...Array(1000).fill('ok'), 'error']);
});

test('of 10,001 open GraphQL operations, the oldest is unanswered', () => {
  const operations = Array.from({ length: 10_001 }, (_, id): Played => [
    1,
    '>',
    { type: 'subscribe', id, payload: { query: `{ f${id} }` } },
  ]);
  const { calls } = playSocket([[0, '>', { type: 'connection_init' }], ...operations], { closeAt: 2 });
  expect(calls.filter(({ outcome }) => outcome === 'unanswered').map(({ name }) => name)).toEqual(['f0']);
});
