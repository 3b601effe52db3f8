// The Socket.IO tracker: against the real client and server, on scripted frames, and on hostile ones.
import { createRequire } from 'node:module';
import { encode } from '@msgpack/msgpack';
import { encodePacket } from 'engine.io-parser';
import fc from 'fast-check';
import { io as connect } from 'socket.io-client';
import { Encoder, PacketType } from 'socket.io-parser';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isWholeMessagePack } from '../../runner/protocols/common/msgpack.ts';
import type { Direction, Frame } from '../../runner/protocols/common/tracker.ts';
import { TrackerSet } from '../../runner/protocols/connection.ts';
import { eventReader } from '../../runner/protocols/http/event-stream.ts';
import { PROTOCOLS } from '../../runner/protocols/index.ts';
import { SOCKET_IO_FORMAT } from '../../runner/protocols/socketio/format.ts';
import { nameOfEvent } from '../../runner/protocols/socketio/names.ts';
import { refusalOfAck } from '../../runner/protocols/socketio/refusal.ts';
import { redactMessages } from '../../runner/redaction/redact.ts';
import { VisitValues } from '../../runner/redaction/values.ts';
import { listeningMeter, socketIoSite } from '../support/socketio.ts';
import { runs } from './fuzz/runs.ts';

const require = createRequire(import.meta.url);
const OPEN = '0{"sid":"s","upgrades":[]}';

function setUp(inputs: number[] = []) {
  const { meter, seen } = listeningMeter(inputs);
  const set = new TrackerSet(PROTOCOLS, meter);
  const context = { isOwn: true, page: {}, plan: { url: 'http://app.test', waitTimeoutMs: 30_000 } as any };
  const learnt = new Map();
  const open = (openedAt = 0, version = 4) => {
    const url = `http://app.test/any/path/?EIO=${version}&transport=polling`;
    const connection = set.open({ ...context, url, openedAt, learnt });
    /** Each line is a time, `>` for sent or `<` for received, and a frame. */
    const play = (...lines: string[]) => {
      for (const line of lines) {
        const [, at, arrow, text] = /^(\d+) ([<>]) (.*)$/s.exec(line)!;
        connection.frame(arrow === '>' ? 'sent' : 'received', text!, Number(at));
      }
    };
    return Object.assign(connection, { play });
  };
  const joined = (at = 0) => {
    const connection = open(at);
    connection.play(`${at} < ${OPEN}`, `${at} > 40`, `${at} < 40{"sid":"a"}`);
    return connection;
  };
  const outcomes = () => seen.calls.map(({ name, outcome, code }) => `${name} ${code ?? outcome}`);
  return { seen, set, open, joined, outcomes };
}

describe("the real client's conversation with the real server", () => {
  const cases = [
    { transports: ['polling', 'websocket'] },
    { transports: ['polling'] },
    { transports: ['websocket'] },
    { transports: ['polling', 'websocket'], parser: require('socket.io-msgpack-parser') },
  ];
  test.each(cases)('over $transports gives the calls that the server answered', async (options) => {
    const { url, io } = await socketIoSite({}, { parser: options.parser });
    const truth: string[] = [];
    for (const namespace of ['/', '/stars']) {
      io.of(namespace).on('connection', (socket) => {
        socket.onAny(async (event, ...args) => {
          const ack = args.pop();
          if (typeof ack !== 'function') return;
          truth.push(`${namespace === '/' ? '' : '/stars '}${event} ${event === 'refuse' ? 'full' : 'ok'}`);
          // The server's own question has the same id as the client's first event.
          if (event === 'ask') await socket.emitWithAck('question');
          if (event === 'slow' && options.transports.length > 1)
            await expect.poll(() => socket.conn.transport.name).toBe('websocket');
          ack(event === 'refuse' ? { error: 'full' } : args);
        });
      });
    }
    io.of('/admin').use((_socket, next) => next(new Error('no entry')));
    const { seen, open, outcomes } = setUp();
    const connection = open();
    const client = connect(url, { ...options, forceNew: true });
    onTestFinished(() => void client.io.engine.close());
    const feed = (direction: Direction) => (packet: any) =>
      encodePacket(packet, client.io.engine.transport.name === 'websocket', (frame) =>
        connection.frame(direction, frame instanceof ArrayBuffer ? new Uint8Array(frame) : frame, Date.now()),
      );
    client.io.engine.on('packet', feed('received')).on('packetCreate', feed('sent'));
    client.on('question', (ack) => ack('answer'));
    const stars = client.io.socket('/stars');
    client.emit('typing', 'no call');
    await Promise.all([
      client.emitWithAck('ask'),
      client.emitWithAck('slow', undefined),
      stars.emitWithAck('photo', Buffer.from('a'), { more: Buffer.alloc(5000) }),
      stars.emitWithAck('refuse'),
      new Promise((resolve) => client.io.socket('/admin').on('connect_error', resolve)),
    ]);
    expect(truth).toHaveLength(4);
    expect(outcomes().sort()).toEqual([...truth, '/admin connect no entry'].sort());
    expect([seen.sessions, seen.counts]).toEqual([1, {}]);
    expect(seen.notes.some(({ kind }) => kind === 'unreplayable')).toBe(true);
  });
});

describe('any conversation', () => {
  const name = fc.constantFrom('save', 'answer:save', 'é😀', 'a"b');
  const event = fc.record({
    name,
    nsp: fc.constantFrom('/', '/a', '/a/b'),
    parts: fc.nat(3),
    data: fc.string({ unit: 'grapheme' }),
    answer: fc.constantFrom('ok', 'error', 'unanswered'),
    delay: fc.nat(20),
  });
  const version3 = require('../../node_modules/engine.io/build/parser-v3/index.js');
  /** Encodes with the real libraries, as a WebSocket's frames or as one poll's body. */
  function framesOf(packet: object, version: number, isPoll: boolean): Frame[] {
    const packets = new Encoder().encode(packet as any).map((data) => ({ type: 'message', data }) as const);
    const frames: Frame[] = [];
    const keep = (frame: any) => void frames.push(frame);
    if (version === 3 && isPoll) version3.encodePayload(packets, false, keep);
    else
      for (const one of packets) (version === 3 ? version3.encodePacket : encodePacket)(one, !isPoll, keep);
    return isPoll ? [frames.join('\x1e')] : frames;
  }

  test('gives each event its own answer, time and outcome, in any order and on any transport', () => {
    const property = fc.property(
      fc.array(event),
      fc.constantFrom(3, 4),
      fc.nat(40),
      (events, version, upgradeAt) => {
        const { seen, set, open } = setUp();
        const connection = open(0, version);
        const ids: Record<string, number> = {};
        const packets = events.flatMap(({ name, nsp, parts, data, answer, delay }, at) => {
          const id = (ids[nsp] = (ids[nsp] ?? -1) + 1);
          const files = Array.from({ length: parts }, () => Buffer.from(data));
          const reply = { type: PacketType.ACK, nsp, id, data: [{ ok: answer === 'ok' }, ...files] };
          return [
            {
              at,
              direction: 'sent',
              packet: { type: PacketType.EVENT, nsp, id, data: [name, data, ...files] },
            },
            { at, direction: 'received', packet: { type: PacketType.EVENT, nsp, id, data: ['push'] } },
            { at, direction: 'sent', packet: { type: PacketType.ACK, nsp, id, data: [] } },
            ...(answer === 'unanswered' ? [] : [{ at: at + delay, direction: 'received', packet: reply }]),
          ];
        });
        for (const { at, direction, packet } of packets.sort((a, b) => a.at - b.at))
          for (const frame of framesOf(packet, version, at < upgradeAt))
            connection.frame(direction as Direction, frame, at);
        connection.close(1000, true);
        set.close(1001);
        expect(seen.counts).toEqual({});
        expect(seen.calls).toMatchObject(
          events.map(({ name, nsp, answer, delay }, from) => ({
            name: nsp === '/' ? name : `${nsp} ${name}`,
            from,
            to: answer === 'unanswered' ? 1000 : from + delay,
            outcome: answer,
          })),
        );
      },
    );
    fc.assert(property, runs(200));
  });

  test('of malformed frames throws nothing, and leaves nothing open', () => {
    const piece = fc.constantFrom(
      ...'0 1 2 3 4 5 6 40 41 42 43 44 45 46 1- 9: / , [ ] "a" null {} b \x1e probe'.split(' '),
    );
    const packed = fc.record({
      type: fc.nat(7),
      nsp: fc.constantFrom('/', 5),
      id: fc.nat(2),
      data: fc.jsonValue(),
    });
    const frame = fc.oneof(
      fc.array(piece).map((pieces) => pieces.join('')),
      fc.constantFrom(
        OPEN,
        '40',
        '41',
        '44"no"',
        '421["a"]',
        '431[]',
        '451-1["a",{"_placeholder":true,"num":5}]',
      ),
      fc.uint8Array(),
      packed.map((one) => encode(one)),
    );
    const property = fc.property(
      fc.array(fc.tuple(fc.boolean(), frame), { maxLength: 40 }),
      fc.constantFrom(3, 4),
      (frames, version) => {
        const { seen, set, open } = setUp();
        const connection = open(0, version);
        for (const [at, [isSent, data]] of frames.entries())
          connection.frame(isSent ? 'sent' : 'received', data, at);
        set.close(100);
        for (const { text } of seen.notes) if (text) SOCKET_IO_FORMAT.shapeOf(text, String);
        expect([...seen.calls, ...seen.waits].filter(({ to }) => to === undefined)).toEqual([]);
        expect(seen.sessions).toBe(0);
      },
    );
    fc.assert(property, runs(1000));
  });

  test('goes on after huge frames, and keeps a bounded number of events open', () => {
    const { seen, set, joined, outcomes } = setUp();
    const connection = joined();
    const big = 2_000_000;
    connection.play('1 > 421["save"]');
    for (const text of ['['.repeat(big), `["${'\\"'.repeat(big)}"]`, '9'.repeat(big), `/${'a'.repeat(big)}`])
      connection.play(`2 < 42${text}`);
    connection.play(`2 < ${'\x1e'.repeat(big)}`, '2 < 4599999999-["a"]');
    // Each three bytes declare a list of 65,535 items: 50 GB in all.
    connection.frame('received', Buffer.alloc(300_000, Buffer.from([0xdc, 0xff, 0xff])), 2);
    connection.play('3 < 431[]');
    expect(outcomes()).toEqual(['save ok']);
    expect(seen.counts['socketio.unreadable']).toBe(6);
    for (let id = 0; id < 10_050; id++) connection.frame('sent', `42${id}["spam"]`, 4);
    expect(set.openCalls()).toHaveLength(10_000);
  });
});

test('a call lasts from its first binary part until the last of its answer', () => {
  const { seen, joined } = setUp();
  const [first, second] = [0, 1].map((num) => JSON.stringify({ _placeholder: true, num }));
  joined().play(
    `10 > 451-0["up",${first}]`,
    '20 > bAA==',
    `30 < 462-0[${first},${second}]`,
    '40 < bAA==',
    '50 < bAA==',
  );
  expect(seen.calls).toEqual([{ name: 'up', from: 10, to: 50, outcome: 'ok' }]);
});

test('an open event is unanswered if the server drops it, and cancelled if the page leaves', () => {
  const endings = {
    unanswered: [
      (one: any) => one.close(9, true),
      (one: any) => one.play('9 < 41'),
      (one: any) => one.play('9 < 1'),
    ],
    cancelled: [(one: any) => one.close(9, false), (one: any) => one.play('9 > 41')],
  };
  for (const [outcome, ways] of Object.entries(endings)) {
    for (const end of ways) {
      const { joined, outcomes } = setUp();
      const connection = joined();
      connection.play('1 > 420["save"]');
      end(connection);
      expect(outcomes()).toEqual([`save ${outcome}`]);
    }
  }
});

test('a namespace that is never joined, or a handshake that is never answered, is an unanswered call', () => {
  const { open, outcomes } = setUp();
  const connection = open();
  connection.play(`1 < ${OPEN}`, '2 > 40/stars,');
  connection.close(31_000, false);
  open().close(500, false);
  open().close(20_000, true);
  expect(outcomes()).toEqual(['/stars connect unanswered', 'connect unanswered']);
});

test('a page may give a join up, but one that is lost again and again has failed', () => {
  const { open, outcomes } = setUp();
  const afterLoss = [0, 1000].map((at) => {
    const connection = open(at);
    connection.play(`${at} < ${OPEN}`, `${at} > 40`);
    connection.close(at + 5, true);
    return outcomes();
  });
  expect(afterLoss).toEqual([[], ['connect unanswered']]);
});

test('a visit stays while its client holds events back, and that wait is the server’s', () => {
  const { seen, set, open } = setUp([1500]);
  const first = open();
  const isHeldAfter = (line: string) => (first.play(line), set.openCalls().length > 0);
  const lines = ['1 < 6', `10 < ${OPEN}`, '15 > 40', '30 < 40{"sid":"a"}', '40 < 3probe', '140 > 5'];
  expect(lines.map(isHeldAfter)).toEqual([true, true, true, false, true, false]);
  first.close(1000, true);
  expect(set.openCalls()).toHaveLength(1);
  open(2000).play(
    `2010 < ${OPEN}`,
    '2011 > 40',
    '2020 < 40{"sid":"b"}',
    '2021 > 421["save"]',
    '2030 < 431[]',
  );
  expect(set.openCalls()).toEqual([]);
  const spans = seen.waits.map(({ from, to }) => `${from}-${to}`);
  expect(spans).toEqual(['0-10', '15-30', '40-140', '2000-2010', '2011-2020', '1500-2020']);
  expect(seen.counts).toEqual({ 'socketio.disconnects': 1, 'socketio.reconnects': 1 });
});

test('a visit stays for no reconnect that has been made, or that does not come', () => {
  const { seen, set, joined } = setUp();
  const first = joined();
  const second = joined(1010);
  first.close(1000, true);
  expect([set.openCalls(), seen.counts['socketio.reconnects']]).toEqual([[], 1]);
  second.close(2000, true);
  set.tick(9000);
  expect(set.openCalls()).toEqual([]);
});

test('an emit fails if an error event follows it, and a visit stays for that after an input', () => {
  const { joined, outcomes, set } = setUp([90]);
  const connection = joined();
  connection.play('50 < 42["error","before any emit"]', '100 > 42["save",1]');
  expect(set.openCalls()).toMatchObject([{ name: 'save', from: 100 }]);
  connection.play('150 < 42["offer:rejected"]', '160 < 42["tally",{"error":2}]');
  expect(outcomes()).toEqual([]);
  connection.play(
    '200 < 42["exception",{"message":"down"}]',
    '300 > 42["vote"]',
    '400 < 42["voted",{"ok":false}]',
  );
  connection.play('500 > 42["typing"]', '9000 < 42["error"]');
  expect(outcomes()).toEqual(['save down', 'vote refused']);
  set.tick(1500);
  expect(set.openCalls()).toEqual([]);
});

test('a connection that is lost for good fails if its user went on, whose events could not leave', () => {
  const after = (inputs: number[], isMadeAgain: boolean) => {
    const { joined, outcomes, set } = setUp(inputs);
    joined().close(1000, true);
    if (isMadeAgain) joined(2500);
    set.close(9000);
    return outcomes();
  };
  expect([after([2000], false), after([2000], true), after([500], false)]).toEqual([
    ['connect unsent'],
    [],
    [],
  ]);
});

describe('an acknowledgement', () => {
  test.each([
    [[{ error: 'busy' }], 'busy'],
    [[{ ok: false }], 'refused'],
    [['error', 'room is full'], 'room is full'],
    [['Error: no such room'], 'Error: no such room'],
    [['unauthorized'], 'unauthorized'],
    [['INVALID_ANSWER'], 'INVALID_ANSWER'],
    [[{ name: 'ValidationError', message: 'bad' }], 'ValidationError'],
    [[{ errno: -28, code: 'ENOSPC' }], 'ENOSPC'],
    [[{}, null], 'refused'],
    [[false, 'room is full'], 'room is full'],
    [[null, { success: false, code: 7 }], '7'],
  ])('%j is a refusal', (args, code) => expect(refusalOfAck(args, false)).toBe(code));

  test.each([
    [[]],
    [['ok']],
    [['hWDCCa8emFK5ccPuK']],
    [['hWDCCa8emFK5ccPuK', null]],
    [[42]],
    [[false]],
    [[false, 'hWDCCa8emFK5ccPuK']],
    [[{}]],
    [[null, { id: 1 }]],
    [[null, 'error']],
    [[{ message: 'Saved', code: 'ABCD' }]],
    [['Errors are how we learn']],
    [['terror']],
  ])('%j is none', (args) => expect(refusalOfAck(args, false)).toBeUndefined());

  test('with any first argument is a refusal once its event has answered with (null, result)', () => {
    const { joined, outcomes } = setUp();
    const answers = ['save null,1', 'save "disk is full"', 'save {}', 'save null', 'greet "hello"'];
    const connection = joined();
    for (const [id, line] of answers.entries())
      connection.play(`1 > 42${id}["${line.split(' ', 1)[0]}"]`, `2 < 43${id}[${line.replace(/^\w+ /, '')}]`);
    expect(outcomes()).toEqual(['save ok', 'save disk is full', 'save refused', 'save ok', 'greet ok']);
  });
});

test("an event's name keeps its author's words, and none of a person's", () => {
  const values = new VisitValues({ secrets: [], source: '', values: [] }, {}, 10_000);
  values.addTyped('lovelace');
  values.add('{"type":"SAVE_ANSWER_OK","room":"QWXYZK"}');
  const meter = { name: (_kind: string, text: string) => values.scrubName(text) };
  const names = [
    ['/', 'SAVE_ANSWER', 'SAVE_ANSWER'],
    ['/', 'game/SAVE_ANSWER', 'game/SAVE_ANSWER'],
    ['/stars', 'page2', '/stars page2'],
    ['/', 'vote:QWXYZK', 'vote::id'],
    ['/', 'chat:lovelace', 'chat:<typed>'],
    ['/game-17', 'move.12', '/game-:id move.:id'],
    ['/room/aoj5hyk', 'doc:0f8fad5b-d9cb-469f-a165-70867728950e', '/room/:id doc::id'],
  ];
  for (const [namespace, event, name] of names) expect(nameOfEvent(meter, namespace!, event!)).toBe(name);
});

test('evidence keeps the shape of a packet, and its values go to the scrubber', () => {
  const { seen, joined } = setUp();
  joined().play('1 > 42/a,7["save",{"name":"Ada"}]', '2 < 43/a,7["secret"]');
  expect(seen.values.slice(-2)).toEqual(['[{"name":"Ada"}]', '["secret"]']);
  const long = SOCKET_IO_FORMAT.outline(`21["save","${'x'.repeat(5000)}"]`);
  expect(
    [...seen.notes.map(({ text }) => text), long].map((text) => SOCKET_IO_FORMAT.shapeOf(text, String)),
  ).toEqual([
    '0',
    '0{"sid":"<text 1>"}',
    '2/a,7["save",{"name":"<text 3>"}]',
    '3/a,7["<text 6>"]',
    '21["save","<5013 characters>"]',
  ]);
  expect(
    redactMessages(['21["login","ada","hunter22"]', '0/a,{"token":"abcdefgh"}', '22["rate",4]'], []).texts,
  ).toEqual(['21["login","<secret>","<secret>"]', '0/a,{"token":"<secret>"}', '22["rate",4]']);
});

test('MessagePack is whole as its library writes it, and not once it is cut', () => {
  const value = fc.oneof(fc.jsonValue(), fc.uint8Array({ size: 'large' }), fc.date({ noInvalidDate: true }));
  const property = fc.property(fc.array(value, { maxLength: 20 }), fc.nat(), (list, cut) => {
    const bytes = encode(list);
    expect([isWholeMessagePack(bytes), isWholeMessagePack(bytes.subarray(0, cut % bytes.length))]).toEqual([
      true,
      false,
    ]);
  });
  fc.assert(property, runs(300));
});

describe('a stream of server-sent events', () => {
  test('gives the same events wherever its bytes are cut', () => {
    const line = fc.string({ unit: 'grapheme' });
    const events = fc.array(fc.array(line, { minLength: 1, maxLength: 3 }));
    const property = fc.property(events, fc.integer({ min: 1, max: 9 }), (sent, size) => {
      const text = sent
        .map((lines) => `: ping\n${lines.map((one) => `data: ${one}\r\n`).join('')}\n`)
        .join('');
      const bytes = Buffer.from(text);
      const got: string[] = [];
      const read = eventReader(({ data }) => got.push(data));
      for (let at = 0; at < bytes.length; at += size) read(bytes.subarray(at, at + size));
      expect(got).toEqual(sent.map((lines) => lines.join('\n')));
    });
    fc.assert(property, runs(200));
  });

  test('drops an event that never ends, and goes on', () => {
    const got: string[] = [];
    const read = eventReader(({ data }) => got.push(data));
    expect([read(Buffer.alloc(2 ** 24 + 9, 'data: x')), read(Buffer.from('\n\ndata: next\n\n'))]).toEqual([
      false,
      true,
    ]);
    expect(got).toEqual(['next']);
  });
});
