// The calls that are read from a plain WebSocket, against simulated apps that know their own.
import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { refusalOf } from '../../runner/protocols/common/refusal.ts';
import { formatOf } from '../../runner/protocols/message-formats.ts';
import { readMessage } from '../../runner/protocols/websocket/messages.ts';
import { redactMessages } from '../../runner/redaction/redact.ts';
import { playSocket, TIMEOUT_MS, type Played } from '../support/played-socket.ts';
import { runs } from './fuzz/runs.ts';

const bytes = (first: number, length = 6) => new Uint8Array(length).fill(first);
const brief = (frames: Played[], options?: Parameters<typeof playSocket>[1]) =>
  playSocket(frames, options).calls.map(({ name, ms, outcome, code }) => `${name} ${ms} ${code ?? outcome}`);

/** How an app writes its nth request, its reply's parts (the last one ends it), a push and a message that gets no reply. */
const STYLES = {
  'an id': { name: 'vote', ask: (n) => ({ type: 'vote', id: n }), reply: (n) => [{ type: 'result', id: n }] },
  'a reply-to field': {
    name: 'vote',
    ask: (n) => ({ action: 'vote', id: n }),
    reply: (n) => [{ id: 900 + n, replyTo: n }],
  },
  'a field of its own': {
    name: 'vote',
    ask: (n) => ({ op: 'vote', k: `k${n}` }),
    reply: (n) => [{ op: 'done', k: `k${n}` }],
  },
  MessagePack: {
    name: 'vote',
    ask: (n) => encode({ type: 'vote', id: n }),
    reply: (n) => [encode({ id: n, ok: true })],
  },
  'lists with a ref': {
    name: '/live',
    ask: (n) => ['1', `r${n}`, 'room', 'vote', {}],
    reply: (n) => [['1', `r${n}`, 'room', 'reply', {}]],
  },
  'types alone': {
    name: 'vote',
    ask: () => ({ type: 'vote', choice: 1 }),
    reply: () => [{ type: 'stored' }],
  },
  'no types': { name: '/live', ask: (n) => ({ bid: n }), reply: () => [{ total: 5 }] },
  text: { name: '/live', ask: (n) => `VOTE ${n}`, reply: () => ['OK'] },
  bytes: { name: '/live', ask: () => bytes(8), reply: () => [bytes(9)], isBinary: true },
  'bytes in parts': {
    name: '/live',
    ask: () => bytes(8),
    reply: () => [bytes(9), bytes(10, 90), bytes(11)],
    isBinary: true,
  },
};

const action = fc.record({
  thinkMs: fc.integer({ min: 700, max: 6000 }),
  latencyMs: fc.integer({ min: 5, max: 4000 }),
  typesFirst: fc.boolean(),
});

describe.each(Object.entries(STYLES))('an app that pairs by %s', (_, style: any) => {
  test('has each of its calls timed exactly, among pushes, heartbeats and messages that get no reply', () => {
    const visits = fc.array(fc.array(action, { minLength: 1, maxLength: 5 }), { minLength: 1, maxLength: 3 });
    // A push is known as one only once it has come unasked, here before the first message.
    const tickMs = fc.option(fc.integer({ min: 40, max: 390 }));
    fc.assert(
      fc.property(visits, tickMs, (visits, tickMs) => {
        const learnt = new Map();
        for (const actions of visits) {
          const frames: Played[] = [[1, '<', style.isBinary ? bytes(1) : { type: 'hello' }]];
          const steps = [];
          const truth = [];
          let at = 0;
          for (const [index, { thinkMs, latencyMs, typesFirst }] of actions.entries()) {
            at += thinkMs;
            if (typesFirst) frames.push([at - 300, '>', style.isBinary ? bytes(2) : { type: 'typing' }]);
            frames.push(
              [at, '>', style.ask(index + 1)],
              [at + 2, '>', 'ping'],
              [at + 3, '<', { type: 'pong' }],
            );
            const parts = style.reply(index + 1);
            for (const part of parts) frames.push([at + (part === parts.at(-1) ? latencyMs : 4), '<', part]);
            steps.push({ name: `step ${index}`, from: at - 1, to: at + latencyMs + 20 });
            truth.push({ name: style.name, from: at, ms: latencyMs, outcome: 'ok' });
            at += latencyMs;
          }
          for (let tick = 1; tickMs && tick * tickMs < at + 500; tick++)
            frames.push([tick * tickMs + 0.5, '<', style.isBinary ? bytes(3) : { type: 'tick', id: tick }]);
          expect(playSocket(frames, { learnt, steps }).calls).toEqual(truth);
        }
      }),
      runs(60),
    );
  });
});

test('replies that come in any order go to the calls whose id or field they repeat', () => {
  const latencies = fc.array(fc.integer({ min: 1, max: 2000 }), { minLength: 1, maxLength: 25 });
  fc.assert(
    fc.property(latencies, fc.constantFrom('id', 'ref', 'requestId', 'k'), (latencies, field) => {
      const frames = latencies.flatMap((ms, n): Played[] => [
        [n, '>', { type: 'get', room: 'a', [field]: n + 1 }],
        [n + ms, '<', { room: 'a', [field]: n + 1 }],
      ]);
      expect(playSocket(frames).calls.map(({ ms }) => ms)).toEqual(latencies);
    }),
    runs(100),
  );
});

test('a thousand calls at once are all counted, with ids and by order', () => {
  for (const idOf of [(n) => n, () => undefined]) {
    const frames = Array.from({ length: 1000 }, (_, n): Played[] => [
      [n / 10, '>', { type: 'get', id: idOf(n) }],
      [500 + n, '<', { type: 'row', id: idOf(n) }],
    ]);
    expect(playSocket(frames.flat()).calls.map(({ from, ms }) => Math.round(from + ms))).toEqual(
      frames.map((_, n) => 500 + n),
    );
  }
});

test("in a broadcast to the whole group, the reply is the one that has this player's bid", () => {
  const state = (...bids: number[]) => ({
    done: true,
    payload: bids.map((bid, player) => ({ player, bid })),
  });
  const learnt = new Map();
  const frames: Played[] = [
    [0, '>', {}],
    [10, '<', state()],
    [400, '<', state()],
    [3000, '>', { bid: 84 }],
    [3100, '<', state(12)],
    [3400, '<', state(12, 84)],
    [6000, '<', state(12, 84, 50)],
  ];
  for (let visit = 0; visit < 3; visit++)
    expect(brief(frames, { learnt })).toEqual(['/live 10 ok', '/live 400 ok']);
});

test("a reply's second effect, and others' irregular pushes, answer no message that expects none", () => {
  const learnt = new Map();
  const frames: Played[] = [
    [300, '<', { type: 'joined' }],
    [1000, '>', { type: 'typing' }],
    [1400, '<', { type: 'joined' }],
    [1800, '>', { type: 'vote' }],
    [2100, '<', { type: 'stored' }],
    [2101, '<', { type: 'tally' }],
  ];
  for (let visit = 0; visit < 5; visit++) expect(brief(frames, { learnt })).toEqual(['vote 300 ok']);
});

test('a binary reply that is known to go on is not ended by a long silence, outside any step too', () => {
  const learnt = new Map();
  const exchange = (ms: number): Played[] => [
    [0, '>', bytes(8)],
    [5, '<', bytes(9)],
    [ms, '<', bytes(11)],
  ];
  expect([40, 9000].flatMap((ms) => brief(exchange(ms), { learnt }))).toEqual([
    '/live 40 ok',
    '/live 9000 ok',
  ]);
});

test('binary messages that overlap each get their reply, or share one that the server sent for both', () => {
  const asks: Played[] = [
    [0, '>', bytes(8)],
    [50, '>', bytes(8)],
  ];
  const parts = (from: number, to: number): Played[] => [
    [from, '<', bytes(9)],
    [to, '<', bytes(11)],
  ];
  expect(brief([...asks, [100, '<', bytes(9)], [200, '<', bytes(9)]])).toEqual([
    '/live 100 ok',
    '/live 150 ok',
  ]);
  const learnt = new Map();
  for (let visit = 0; visit < 2; visit++) playSocket([asks[0]!, ...parts(5, 40)], { learnt });
  expect(brief([...asks, ...parts(5, 600), ...parts(605, 1200)], { learnt })).toEqual([
    '/live 600 ok',
    '/live 1150 ok',
  ]);
  expect(brief([...asks, ...parts(100, 600)], { learnt })).toEqual(['/live 600 ok', '/live 550 ok']);
});

test('a call is found among a flood of messages that get no reply', () => {
  const moves = Array.from({ length: 500 }, (_, n): Played => [n * 16, '>', { type: 'move', x: n }]);
  const votes = [1000, 6000].flatMap((at): Played[] => [
    [at, '>', { type: 'vote' }],
    [at + 300, '<', { type: 'stored' }],
  ]);
  const learnt = new Map();
  for (let visit = 0; visit < 2; visit++)
    expect(brief([...moves, ...votes], { learnt })).toEqual(['vote 300 ok', 'vote 300 ok']);
});

test('a server that is slow from the start is not taken for one that never answers', () => {
  const learnt = new Map();
  for (let visit = 0; visit < 5; visit++) playSocket([[0, '>', { type: 'vote' }]], { learnt });
  const steps = [{ name: 'vote', from: 0, to: 9100 }];
  expect(
    brief(
      [
        [0, '>', { type: 'vote' }],
        [9000, '<', { type: 'stored' }],
      ],
      { learnt, steps },
    ),
  ).toEqual(['vote 9000 ok']);
});

describe('a missing reply', () => {
  const vote = (at: number, id?: number): Played => [at, '>', { type: 'vote', id }];
  const stored = (at: number, id?: number): Played => [at, '<', { type: 'stored', id }];

  test('is unanswered once such messages are known to get one, and is waited for', () => {
    expect(brief([vote(0, 1), stored(50, 1), vote(1000, 2)])).toEqual([
      'vote 50 ok',
      `vote ${TIMEOUT_MS} unanswered`,
    ]);
    const learnt = new Map();
    for (let visit = 0; visit < 2; visit++) playSocket([vote(0), stored(50)], { learnt });
    expect(brief([vote(0)], { learnt })).toEqual([`vote ${TIMEOUT_MS} unanswered`]);
  });

  test('is unanswered at once in JSON-RPC, by the config, and when the socket is lost', () => {
    expect(
      brief([
        [0, '>', { jsonrpc: '2.0', method: 'save', id: 1 }],
        [0, '>', { jsonrpc: '2.0', method: 'log' }],
      ]),
    ).toEqual([`save ${TIMEOUT_MS} unanswered`]);
    const websocket = { '/li*': { replies: { vote: 'stored' } } };
    expect(brief([vote(0)], { websocket, closeAt: 700, isLost: true })).toEqual(['vote 700 unanswered']);
    expect(brief([vote(0)], { websocket, closeAt: 700 })).toEqual(['vote 700 cancelled']);
  });

  test("is no call and none of the server's time where none is expected, and soon delays no visit", () => {
    const learnt = new Map();
    const visits = [1, 2, 3, 4].map(() =>
      playSocket([[0, '>', { type: 'typing', id: 'user5' }]], { learnt }),
    );
    expect(visits.flatMap(({ calls }) => calls)).toEqual([]);
    expect(visits.flatMap(({ waits }) => waits).filter(({ from, to }) => to !== from)).toEqual([]);
    expect(visits.map(({ closedAt }) => closedAt)).toEqual([5000, 5000, 5000, 250]);
  });
});

test('a refusal fails its call: as the reply, without the id, after a receipt, or as the only answer there ever is', () => {
  const save: Played = [0, '>', { type: 'save', id: 1 }];
  expect(brief([save, [30, '<', { id: 1, ok: false }]])).toEqual(['save 30 refused']);
  expect(brief([save, [30, '<', { type: 'error', message: 'full' }]])).toEqual(['save 30 full']);
  expect(brief([save, [10, '<', { id: 1 }], [30, '<', { id: 1, error: { code: 503 } }]])).toEqual([
    'save 10 ok',
    'save 30 503',
  ]);
  const learnt = new Map();
  for (let visit = 0; visit < 3; visit++) playSocket([[0, '>', { type: 'save' }]], { learnt });
  expect(
    brief(
      [
        [0, '>', { type: 'save' }],
        [30, '<', { error: 'full' }],
      ],
      { learnt },
    ),
  ).toEqual(['save 30 full']);
});

test("the config's fields replace the conventions", () => {
  const websocket = { '/live': { name: 'meta.verb', id: 'x', error: 'failure' } };
  const frames: Played[] = [
    [0, '>', { type: 'other', meta: { verb: 'save' }, x: 1 }],
    [1, '>', { meta: { verb: 'save' }, x: 2 }],
    [2, '>', { meta: { verb: 'typing' }, id: 3 }],
    [20, '<', { id: 3 }],
    [41, '<', { x: 2, failure: 'E_FULL' }],
    [90, '<', { x: 1, error: 0.25, failure: null }],
  ];
  expect(brief(frames, { websocket })).toEqual(['save 90 ok', 'save 40 E_FULL']);
});

test("a page's own polling is timed, and is marked as no input's wait", () => {
  const frames = [1, 2, 3, 4].flatMap((n): Played[] => [
    [n * 1000, '>', { type: 'poll', id: n }],
    [n * 1000 + 200, '<', { id: n }],
  ]);
  const { calls, waits } = playSocket(frames, { steps: [{ name: 'click', from: 3900, to: 4300 }] });
  expect(calls.map(({ ms }) => ms)).toEqual([200, 200, 200, 200]);
  expect(waits.at(-1)).toEqual({ from: 4000, to: 4200, since: 1000 });
});

test.each([
  [{ error: 'database is busy' }, 'database is busy'],
  [{ err: { code: 409, message: 'taken' } }, '409'],
  [{ errors: [{ message: 'bad' }] }, 'bad'],
  [{ ok: false, reason: 'full' }, 'full'],
  [{ app_success: false }, 'refused'],
  [{ status: 'error' }, 'refused'],
  [{ status: 503 }, '503'],
  [{ type: 'save_failed' }, 'refused'],
  [{ id: 1, result: { success: false } }, 'refused'],
  [{ error: null, data: 1 }, undefined],
  [{ error: '', errors: [] }, undefined],
  [{ error: false, status: 200 }, undefined],
  [{ ok: true, errors: 3 }, undefined],
  [{ data: { error: 12.5 } }, undefined],
  [{ trial: { error: 'late' }, correct: false }, undefined],
  ['error', undefined],
  [{ type: 'saveFailed' }, 'refused'],
  [{ type: 'ValidationError', message: 'too long' }, 'too long'],
  [{ event: 'answer:save:error' }, 'refused'],
  [{ type: 'answers/rejected' }, 'refused'],
  [{ op: 'ERROR_FULL' }, 'refused'],
  [{ code: 500, message: 'down' }, '500'],
  [{ status: false }, 'refused'],
  [{ message: 'Internal server error', connectionId: 'a', requestId: 'b' }, 'Internal server error'],
  [{ type: 'ready', status: false }, undefined],
  [{ type: 'chat', message: 'Forbidden' }, undefined],
  [{ type: 'terror' }, undefined],
  [{ status: 'no_error' }, undefined],
  [{ result: 'Trial and error' }, undefined],
  [{ code: 404 }, undefined],
])('the reply %j has the refusal %s', (reply, code) => {
  expect(refusalOf(reply)).toBe(code);
});

test('malformed frames throw nothing, and make no more calls than there were messages', () => {
  const keyed = fc.dictionary(
    fc.constantFrom('type', 'id', 'error', 'ok', 'jsonrpc', 'method', '__proto__'),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const message = fc.oneof(
    fc.string(),
    fc.uint8Array(),
    fc.jsonValue(),
    keyed,
    keyed.map((value) => encode(value)),
  );
  const frame = fc.tuple(fc.nat(8000), fc.constantFrom('>', '<'), message);
  fc.assert(
    fc.property(fc.array(frame, { maxLength: 60, size: 'max' }), (frames) => {
      const { calls, waits } = playSocket(frames as Played[]);
      expect(calls.length).toBeLessThanOrEqual(frames.length);
      expect(calls.filter(({ ms }) => !(ms >= 0))).toEqual([]);
      expect(waits.filter(({ from, to = NaN }) => !(to >= from))).toEqual([]);
    }),
    runs(200),
  );
});

test('huge and deep frames are read, and their calls timed', () => {
  const deep = `{"id":1,"a":${'['.repeat(200_000)}${']'.repeat(200_000)}}`;
  const long = { rows: Array.from({ length: 200_000 }, (_, n) => ({ n })), id: 2 };
  const bomb = new Uint8Array(Array(50_000).fill([0xdc, 0xff, 0xff]).flat());
  const frames: Played[] = [
    [0, '>', { type: 'a', id: 1 }],
    [5, '<', deep],
    [10, '>', { type: 'x'.repeat(5e6), id: 2 }],
    [30, '<', long],
  ];
  expect(brief(frames)).toEqual(['a 5 ok', '/live 20 ok']);
  expect(readMessage(bomb).isOpaque).toBe(true);
});

test("evidence keeps a message's type and fields, and no value, key of a table or password", () => {
  const shape = (message: object) => formatOf('websocket')!.shapeOf(JSON.stringify(message), (key) => key);
  expect(shape({ type: 'vote', choice: 2 })).toBe('vote {"type":"<text 4>","choice":"<number>"}');
  expect(shape({ alice: 3, bob: 5 })).toBe('{"<key 1>":"<number>","<key 2>":"<number>"}');
  const logins = [
    { type: 'login', code: 'hunter22' },
    { payload: { query: 'mutation { signIn(with: "hunter22") }', variables: { code: 'hunter22' } } },
  ];
  const { texts } = redactMessages(
    logins.map((one) => JSON.stringify(one)),
    [],
  );
  expect(texts).toEqual(['{"type":"login","code":"<secret>"}', expect.not.stringContaining('hunter')]);
});
