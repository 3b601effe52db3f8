// Apps whose messages are easy to pair wrongly, and what is said where pairing fails.
import { describe, expect, test } from 'vitest';
import { VisitValues } from '../../runner/redaction/values.ts';
import { playSocket, TIMEOUT_MS, type Played } from '../support/played-socket.ts';

type Options = Parameters<typeof playSocket>[1];
const brief = (frames: Played[], options?: Options) =>
  playSocket(frames, options).calls.map(({ name, ms, outcome, code }) => `${name} ${ms} ${code ?? outcome}`);
/** The calls of each of one worker's visits. */
const visits = (all: Played[][], options?: Options) => {
  const learnt = new Map();
  return all.map((frames) => brief(frames, { learnt, ...options }).join(', '));
};
const times = (count: number, visit: (n: number) => Played[]) =>
  Array.from({ length: count }, (_, n) => visit(n));

describe.each([
  ['an id', { id: 1 }, 'ack', 'result'],
  ['no id', {}, 'saving', 'saved'],
])('a receipt with %s', (_, id, receipt, result) => {
  const save = (resultAt?: number): Played[] => [
    [0, '>', { type: 'save', ...id }],
    [10, '<', { type: receipt, ...id }],
    ...(resultAt ? [[resultAt, '<', { type: result, ...id }] as Played] : []),
  ];

  test('does not end its call, whose lost result is then missed', () => {
    expect(visits([save(300), save(8000), save()])).toEqual([
      'save 300 ok',
      'save 8000 ok',
      `save ${TIMEOUT_MS} unanswered`,
    ]);
  });

  test('is the reply where nothing follows it, and soon delays no visit', () => {
    const learnt = new Map();
    const played = [1, 2, 3].map(() => playSocket(save(), { learnt }));
    expect(played.map(({ calls }) => calls.map(({ ms }) => ms))).toEqual([[10], [10], [10]]);
    expect(played.map(({ waits }) => waits[0]!.to)).toEqual([10, 10, 10]);
    expect(played.at(-1)!.closedAt).toBe(250);
  });
});

test('a result that comes too late for the first call is awaited by the next', () => {
  const save: Played[] = [
    [0, '>', { type: 'save', id: 1 }],
    [10, '<', { id: 1, status: 'queued' }],
    [7000, '<', { id: 1, status: 'done', row: 4 }],
  ];
  expect(visits([save, save])).toEqual(['save 10 ok', 'save 7000 ok']);
});

test("a change that a subscriber is told of is no reply, though it has the thing's id", () => {
  const watch: Played = [0, '>', { type: 'watch', id: 'doc1' }];
  expect(visits([[watch, [900, '<', { type: 'changed', id: 'doc1' }]], [watch]])).toEqual(['', '']);
  const confirmed: Played[] = [
    watch,
    [20, '<', { type: 'ack', id: 'doc1' }],
    [900, '<', { type: 'data', id: 'doc1' }],
  ];
  expect(visits([confirmed, confirmed.slice(0, 2)])).toEqual(['watch 20 ok', 'watch 20 ok']);
});

describe('a chat, where all get each message', () => {
  const said = (at: number, text: string): Played => [at, '<', { type: 'chat', room: 'a', text }];
  const chat = (n: number, isEchoed: boolean): Played[] => [
    ...Array.from({ length: 40 }, (_, other) => said(other * 50 + 1, `other ${other}`)),
    [1000, '>', { type: 'chat', room: 'a', text: `mine ${n}` }],
    ...(isEchoed ? [said(1300, `mine ${n}`)] : []),
  ];
  const lost = `chat ${TIMEOUT_MS} unanswered`;

  test('has each message timed until its own echo, and a lost one missed', () => {
    expect(visits(times(4, (n) => chat(n, n < 3)))).toEqual([...Array(3).fill('chat 300 ok'), lost]);
  });

  test("takes no one else's message for the reply that the config names", () => {
    const websocket = { '/live': { replies: { chat: 'chat' } } };
    expect(visits([chat(0, true), chat(1, false)], { websocket })).toEqual(['chat 300 ok', lost]);
  });
});

test('a reply may have the id of what the server has made, also where other calls pair by id', () => {
  const frames: Played[] = [
    [0, '>', { type: 'join', id: 1 }],
    [20, '<', { type: 'joined', id: 1 }],
    [1000, '>', { type: 'save' }],
    [1300, '<', { type: 'stored', id: 9001 }],
    [2000, '>', { type: 'create', id: 2 }],
    [2200, '<', { type: 'created', id: 9002 }],
  ];
  expect(visits([frames, frames])).toEqual(Array(2).fill('join 20 ok, save 300 ok, create 200 ok'));
});

describe('a sequence number', () => {
  const saves = (seqOf: (n: number) => number) =>
    [1, 2, 3].flatMap((n): Played[] => [
      [n * 1000, '>', { type: 'save', seq: n }],
      [n * 1000 + 300, '<', { type: 'stored', seq: seqOf(n) }],
    ]);
  const right = Array(3).fill('save 300 ok').join(', ');

  test('pairs nothing where each side counts for itself', () => {
    const withPush: Played[] = [
      ...saves((n) => (n === 1 ? 1 : n + 1)),
      [1600, '<', { type: 'news', seq: 2 }],
    ];
    expect(visits([saves((n) => n), withPush, withPush, withPush.slice(0, 1)])).toEqual([
      right,
      right,
      right,
      `save ${TIMEOUT_MS} unanswered`,
    ]);
  });

  test("gives way to the config's replies", () => {
    const websocket = { '/live': { replies: { save: 'stored' } } };
    expect(visits([saves((n) => n - 1)], { websocket })).toEqual([right]);
  });
});

test("a page's answer to a heartbeat takes no reply, whatever it is called", () => {
  const frames: Played[] = [
    [0, '<', { type: 'ping' }],
    [2, '>', { type: 'here' }],
    [30, '>', { type: 'vote' }],
    [330, '<', { type: 'stored' }],
  ];
  expect(visits([frames, frames])).toEqual(['vote 300 ok', 'vote 300 ok']);
});

test('of messages that are sent together, the reply goes to the one whose words it has', () => {
  const frames: Played[] = [
    [0, '>', { type: 'typing' }],
    [1, '>', { type: 'saveAnswer' }],
    [2, '>', { type: 'log', a: 1, b: 2 }],
    [301, '<', { type: 'answer_saved' }],
  ];
  expect(brief(frames)).toEqual(['saveAnswer 300 ok']);
});

test("a push that tells of a failed job refuses nothing, and a reply's status does", () => {
  const job = (at: number, status: string): Played => [at, '<', { type: 'job', data: { status } }];
  const save: Played = [1000, '>', { type: 'save' }];
  const stored = (data = {}): Played => [1300, '<', { type: 'stored', data }];
  expect(
    visits([
      [save, stored(), job(1500, 'failed')],
      [job(100, 'done'), save, job(1100, 'failed'), stored()],
      [save, stored({ status: 'failed' })],
    ]),
  ).toEqual(['save 300 ok', 'save 300 ok', 'save 300 refused']);
});

test.each([
  ['ERROR db down', 'db down'],
  ['-ERR', 'refused'],
  [['error', { code: 'FULL' }], 'FULL'],
  [{ message: 'Internal server error', connectionId: 'a', requestId: 'b' }, 'Internal server error'],
])('%j refuses a message that gets no other reply', (refusal, code) => {
  const save: Played = [0, '>', { type: 'save' }];
  expect(visits([...times(4, () => [save]), [save, [30, '<', refusal]]]).at(-1)).toBe(`save 30 ${code}`);
});

test("an error's code keeps nothing that was typed", () => {
  const values = new VisitValues({ secrets: [], source: `fill('huntertwo')`, values: [] }, {}, 1000);
  for (const typed of ['huntertwo', 'Zebulon Pike']) values.addTyped(typed);
  expect(['huntertwo', 'zebulon', 'E_FULL'].map(values.scrubCode)).toEqual(['<typed>', '<value>', 'E_FULL']);
});

describe('a socket that closes under its page', () => {
  const frames: Played[] = [
    [0, '>', { type: 'save' }],
    [30, '<', { type: 'stored' }],
  ];
  const lost = { closeAt: 2000, isLost: true };
  const steps = [{ name: 'click', from: 3000, to: 3100 }];

  test('fails once for each input whose message it drops, and only warns of others', () => {
    const { calls } = playSocket(frames, { ...lost, steps, unsentAt: [3010, 3020, 8000, 9000] });
    expect(calls.slice(1).map(({ outcome, code }) => `${outcome} ${code}`)).toEqual([
      'error unsent',
      'cancelled unsent',
    ]);
  });

  test('is warned of if its user goes on, or its last message got nothing back', () => {
    const warning = expect.stringContaining('closed for good in 1 page');
    expect(playSocket(frames, { ...lost, steps }).warnings).toEqual([warning]);
    expect(playSocket([...frames, [1900, '>', { type: 'finish' }]], lost).warnings).toEqual([warning]);
    expect(playSocket(frames, lost).warnings).toEqual([]);
  });
});

describe('what went unchecked', () => {
  const frames: Played[] = [
    [0, '>', { type: 'save', ref: 1 }],
    [30, '<', { type: 'stored', ref: 1, ok: false }],
  ];
  const said = (rule: object, path = '/live') => {
    const { warnings, shortfalls } = playSocket(frames, { websocket: { [path]: rule } });
    return [...warnings, ...shortfalls.map((text) => `No verdict: ${text}`)].join(' ');
  };

  test('leaves no verdict if the config fits no message', () => {
    for (const rule of [{ id: 'reff' }, { replies: { sav: 'stored' } }])
      expect(said(rule)).toContain("No verdict: The config's websocket['/live'] fits none");
  });

  test('is warned of if a part of the config fits nothing', () => {
    expect(said({ id: 'ref' }, '/lvie')).toMatch(
      /^The config's websocket\['\/lvie'\] fits none of the sockets/,
    );
    expect(said({ name: 'typ' })).toMatch(/^The config.* has "name", which fitted no message\.$/);
    expect(said({ replies: { save: 'stored', vot: 'x' } })).toMatch(/^The config.* has "replies.vot", which/);
    expect(said({ error: 'failur' })).toMatch(/^The config.* "error" field that no reply had/);
    expect(said({ name: 'type', id: 'ref', replies: { save: 'stored' } })).toBe('');
  });

  test('is warned of if no message of a socket has a reply, unless the config says so', () => {
    const sent = frames.slice(0, 1);
    expect(playSocket(sent).warnings).toEqual([
      expect.stringContaining('No reply was found to the 1 message'),
    ]);
    const told = playSocket(sent, { websocket: { '/live': { replies: {} } } });
    expect([...told.warnings, ...told.shortfalls]).toEqual([]);
  });
});
