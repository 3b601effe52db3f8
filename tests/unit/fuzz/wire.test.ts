// The parsers of what the app sends.
import fc from 'fast-check';
import { Gauge, Registry } from 'prom-client';
import { describe, expect, test } from 'vitest';
import * as ws from 'ws';
import { fromEjson, toEjson } from '../../../runner/protocols/ddp/ejson.ts';
import { parseMessage } from '../../../runner/protocols/ddp/messages.ts';
import { parseSockjsFrame } from '../../../runner/protocols/http/sockjs.ts';
import { FrameReader, PING, PONG } from '../../../runner/engines/protocol/websocket/frames.ts';
import { Exposition } from '../../../runner/probes/kinds/exposition.ts';
import { runs } from './runs.ts';

/** JSON whose keys mean something to JavaScript, to DDP or to EJSON. */
function jsonWith(...keys: string[]): fc.Arbitrary<unknown> {
  const key = fc.constantFrom(...keys, 'a', 'length', 'toString', 'valueOf', '__proto__', 'constructor');
  return fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, 0, 1, -1, 3, 1e300, '', 'g', 'YQ==', '(', 'added'),
      fc.array(tie('value'), { maxLength: 2 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 3 }).map(Object.fromEntries),
    ),
  })).value;
}

describe('DDP and SockJS', () => {
  test('a frame gives back the messages that were put in it, and a cut one gives none', () => {
    fc.assert(
      fc.property(fc.array(fc.string({ unit: 'binary' })), fc.nat(), (messages, cut) => {
        const frame = `a${JSON.stringify(messages)}`;
        expect(parseSockjsFrame('received', frame)).toEqual({ messages, closes: false });
        expect(parseSockjsFrame('sent', frame.slice(1)).messages).toEqual(messages);
        expect(parseSockjsFrame('received', frame.slice(0, cut % frame.length)).messages).toEqual([]);
      }),
      runs(300),
    );
  });

  test('whatever a message holds, its names and ids can be used as text', () => {
    const fields = ['id', 'session', 'collection', 'cleared'] as const;
    const message = fc.dictionary(fc.constantFrom(...fields), jsonWith());
    const examples: [string][] = [['{"session":{"toString":1}}'], ['{"cleared":[{"toString":1}]}']];
    fc.assert(
      fc.property(
        fc.oneof(
          message.map((one) => JSON.stringify(one)),
          fc.json(),
          fc.string(),
        ),
        (text) => {
          const parsed = parseMessage(text);
          expect(() => fields.map((field) => String(parsed[field]))).not.toThrow();
        },
      ),
      { ...runs(500), examples },
    );
  });
});

describe('EJSON', () => {
  const TAGS = ['$date', '$binary', '$InfNaN', '$escape', '$regexp', '$flags'];

  test('any JSON comes back as it was, however much it looks like a tag', () => {
    fc.assert(
      fc.property(jsonWith(...TAGS), (value) => {
        const back = fromEjson(JSON.parse(JSON.stringify(toEjson(value))));
        expect(JSON.stringify(back)).toBe(JSON.stringify(value));
      }),
      runs(1000),
    );
  });

  test('a tag whose value has the wrong type stays as it is', () => {
    const TYPES: Record<string, string> = {
      $date: 'number',
      $binary: 'string',
      $InfNaN: 'number',
      $escape: 'object',
    };
    const examples: [string, unknown][] = [
      ['$date', null],
      ['$binary', { length: 3 }],
      ['$escape', 'abc'],
      ['$InfNaN', 'x'],
    ];
    fc.assert(
      fc.property(fc.constantFrom(...Object.keys(TYPES)), jsonWith(), (tag, inner) => {
        fc.pre(typeof inner !== TYPES[tag] || inner === null || Array.isArray(inner));
        const read = fromEjson({ [tag]: inner });
        expect([Object.getPrototypeOf(read), JSON.stringify(read)]).toEqual([
          Object.prototype,
          JSON.stringify({ [tag]: inner }),
        ]);
      }),
      { ...runs(500), examples },
    );
  });

  test('values are read 200 levels deep, and deeper ones stay as they travel', () => {
    const innermost = (depth: number): unknown => {
      let value = fromEjson(JSON.parse(`${'['.repeat(depth)}{"$date":5}${']'.repeat(depth)}`));
      while (Array.isArray(value)) [value] = value;
      return value;
    };
    expect([200, 201, 100_000].map(innermost)).toEqual([new Date(5), { $date: 5 }, { $date: 5 }]);
  });
});

describe('WebSocket frames', () => {
  type Heard = (string | [kind: string, hex: string])[];

  const frame = fc
    .record({
      // Mostly in order, or no stream would get far. Closes and compression are for the socket to judge.
      head: fc.oneof(
        { weight: 9, arbitrary: fc.constantFrom(0x81, 0x82, 0x01, 0x00, 0x80, 0x89, 0x8a) },
        {
          weight: 1,
          arbitrary: fc
            .nat(255)
            .map((byte) => byte & ~0x40)
            .filter((byte) => byte !== 0x88),
        },
      ),
      length: fc.oneof({ weight: 9, arbitrary: fc.nat(5) }, fc.constantFrom(125, 126, 127, 65_535, 65_536)),
      fill: fc.nat(127),
    })
    .map(({ head, length, fill }) => {
      const size = Buffer.alloc(length < 126 ? 1 : length < 65_536 ? 3 : 9, 0);
      size[0] = length < 126 ? length : length < 65_536 ? 126 : 127;
      if (size.length > 1)
        size.writeUIntBE(length, size.length - Math.min(3, size.length - 1), Math.min(3, size.length - 1));
      return Buffer.concat([Buffer.from([head]), size, Buffer.alloc(length, fill)]);
    });

  function byUs(bytes: Buffer, cuts: number[]): Heard {
    const heard: Heard = [];
    const reader = new FrameReader({
      frame: (opcode, _, data, start, end) =>
        heard.push([
          { [PING]: 'ping', [PONG]: 'pong' }[opcode] ?? 'message',
          data.toString('hex', start, end),
        ]),
    });
    const ends = [...cuts.map((cut) => cut % bytes.length), bytes.length].sort((a, b) => a - b);
    try {
      ends.forEach((end, index) => {
        // As a socket's buffer is, it is overwritten after each read.
        const lent = Buffer.from(bytes.subarray(ends[index - 1] ?? 0, end));
        reader.read(lent, 0, lent.length);
        lent.fill(0xff);
      });
    } catch {
      heard.push('refused');
    }
    return heard;
  }

  async function byWs(bytes: Buffer): Promise<Heard> {
    const heard: Heard = [];
    const receiver = new (ws as any).Receiver({ allowSynchronousEvents: true });
    for (const kind of ['message', 'ping', 'pong'])
      receiver.on(kind, (data: Buffer) => heard.push([kind, data.toString('hex')]));
    receiver.on('error', () => undefined);
    if (await new Promise((done) => receiver.write(bytes, done))) heard.push('refused');
    return heard;
  }

  test('are read and refused as the ws package does, however the bytes are cut', async () => {
    const longPing = Buffer.concat([Buffer.from([0x89, 126, 0, 126]), Buffer.alloc(126)]);
    const examples: [Buffer[], number[]][] = [
      [[Buffer.from([0x83, 0])], []],
      [[Buffer.from([0x8b, 0])], []],
      [[longPing], []],
    ];
    await fc.assert(
      fc.asyncProperty(
        fc.array(frame, { minLength: 1, maxLength: 6 }),
        fc.array(fc.nat()),
        async (frames, cuts) => {
          const bytes = Buffer.concat(frames);
          expect(byUs(bytes, cuts)).toEqual(await byWs(Buffer.from(bytes)));
        },
      ),
      { ...runs(400), examples },
    );
  });

  test('a message may come in 100,000 fragments, and no more', () => {
    const inFragments = (count: number): Buffer =>
      Buffer.concat([Buffer.from([0x01, 0]), Buffer.alloc(2 * (count - 2)), Buffer.from([0x80, 0])]);
    expect([100_000, 100_001].map((count) => byUs(inFragments(count), []))).toEqual([
      [['message', '']],
      ['refused'],
    ]);
  });
});

describe('Prometheus text', () => {
  test('gives back the labels and values that prom-client wrote', async () => {
    const label = fc.string({ unit: fc.constantFrom(...'an1 ,="{}#\\\n\r\t\u2028é'), maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(
        label,
        label,
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        async (a, b, value) => {
          const registry = new Registry();
          new Gauge({ name: 'm', help: `m ${a}`, labelNames: ['a', 'b'], registers: [registry] }).set(
            { a, b },
            value,
          );
          expect(new Exposition(await registry.metrics()).rows('m')).toEqual([
            { labels: { a, b }, value: value || 0 },
          ]);
        },
      ),
      runs(300),
    );
  });

  test('a line gives a value only if that stands there as a word of its own', () => {
    const piece = fc.constantFrom(...' \t{}=",\\.-x7', '12', 'a="b"', '{a="b"}', 'e3', 'NaN', '+Inf');
    const examples: [string[]][] = [[['.2xx 7']], [[' 12abc']], [['{a=1} 7']], [['-7']]];
    fc.assert(
      fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => {
        const line = `m${pieces.join('')}`;
        const [row] = new Exposition(line).rows('m');
        if (!row) return;
        expect(
          line
            .split(/[ \t}]/)
            .filter(Boolean)
            .map(Number),
        ).toContain(row.value);
        if (/^m\s*\{\s*[^\s}]/.test(line)) expect(row.labels).not.toEqual({});
      }),
      { ...runs(2000), examples },
    );
  });

  test('a label as long as an answer may be is read', () => {
    expect(new Exposition(`m{a="${'x'.repeat(31e6)}"} 7`).sum('m')).toBe(7);
  });
});
