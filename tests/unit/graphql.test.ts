import { createRequire } from 'node:module';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { operationOf } from '../../runner/protocols/graphql/operations.ts';
import { callsCarriedBy } from '../../runner/protocols/requests.ts';
import { playSocket, TIMEOUT_MS, type Played } from '../support/played-socket.ts';
import { runs } from './fuzz/runs.ts';

const { getOperationAST, parse } = createRequire(import.meta.url)('graphql');

const gap = fc.constantFrom(' ', '\n', ', ', ' # mutation Wrong { "\n');
const name = fc.constantFrom('items', 'query', 'mutation', 'Save_2', 'fragment');
const argument = fc.constantFrom(
  '',
  '(a: "} \\" mutation X {")',
  '(a: {b: [1]})',
  '(a: """ " { \\""" # """)',
);
const selection = fc
  .tuple(fc.constantFrom('', 'alias: '), name, argument, fc.constantFrom('', ' @live', ' { id ...F }'), gap)
  .map((parts) => `{ ${parts.join('')} other }`);
const variables = fc.constantFrom('', '($v: In = {a: "("})', ' @cached(ttl: 1)');
const type = fc.constantFrom('query', 'mutation', 'subscription');

test("an operation's name and type are those that the graphql package reads", () => {
  const operation = fc
    .tuple(type, gap, fc.option(name, { nil: '' }), variables, selection)
    .map((parts) => parts.join(''));
  const before = fc.constantFrom('', '# query No\n', 'fragment F on T { first }\n', 'query Other { x }\n');
  fc.assert(
    fc.property(before, fc.oneof(operation, selection), (before, own) => {
      const operationName = before.startsWith('query') ? getOperationAST(parse(own)).name?.value : undefined;
      const query = before + own;
      const truth = getOperationAST(parse(query), operationName);
      fc.pre(truth !== null);
      expect(operationOf({ query, operationName })).toEqual({
        name: truth.name?.value ?? truth.selectionSet.selections[0].name.value,
        type: truth.operation,
      });
    }),
    runs(500),
  );
});

test("a search's `query` is no operation, and a huge or broken document is read without harm", () => {
  for (const query of [
    'bus times',
    '',
    'query',
    '{"match": {"all": 1}}',
    '"'.repeat(1e6),
    '({'.repeat(1e6),
    5,
  ])
    expect(operationOf({ query })).toBeUndefined();
  expect(operationOf({ query: `mutation { save(text: "${'\\"'.repeat(1e6)}") }` })).toEqual({
    name: 'save',
    type: 'mutation',
  });
  fc.assert(
    fc.property(fc.string(), fc.json(), (query, body) => {
      const request = { method: 'POST', url: new URL('http://app/'), from: 0, isOwn: true };
      const calls = callsCarriedBy({ ...request, body: JSON.stringify({ query: `{ a ${query}` }) });
      const ended: object[] = [];
      calls?.begin({ call: () => ({ end: (end) => ended.push(end) }) } as any)({
        to: 1,
        outcome: 'ok',
        status: 200,
        body,
      });
      expect(ended).toHaveLength(calls ? 1 : 0);
    }),
    runs(200),
  );
});

const GREETING: Played[] = [
  [0, '>', { type: 'connection_init' }],
  [1, '<', { type: 'connection_ack' }],
];

test("on a socket, each operation ends as its server ended it, in today's protocol and the older one", () => {
  const operation = fc.record({
    ms: fc.integer({ min: 1, max: 900 }),
    end: fc.constantFrom('ok', 'errors', 'error', 'lost'),
  });
  const verbs = fc.constantFrom(['subscribe', 'next'], ['start', 'data']);
  fc.assert(
    fc.property(fc.array(operation, { maxLength: 20 }), verbs, (operations, [start, result]) => {
      const errors = [{ message: 'No', extensions: { code: 'FULL' } }];
      const frames = operations.flatMap(({ ms, end }, n): Played[] => {
        const [id, at] = [String(n), 10 + n];
        const answer =
          end === 'error'
            ? { type: 'error', payload: errors }
            : { type: result, payload: end === 'ok' ? { data: { errors } } : { errors } };
        const sent: Played = [at, '>', { id, type: start, payload: { query: `mutation M${n} { save }` } }];
        return end === 'lost'
          ? [sent]
          : [sent, [at + ms, '<', { id, ...answer }], [at + ms + 5, '<', { id, type: 'complete' }]];
      });
      const { calls } = playSocket([...GREETING, [5, '<', { type: 'ping' }], ...frames]);
      expect(
        calls.map(({ name, ms, outcome, code }) => [name, Math.min(ms, TIMEOUT_MS), code ?? outcome]),
      ).toEqual(
        operations.map(({ ms, end }, n) =>
          end === 'lost' ? [`M${n}`, TIMEOUT_MS, 'unanswered'] : [`M${n}`, ms, end === 'ok' ? 'ok' : 'FULL'],
        ),
      );
    }),
    runs(100),
  );
});

test('a subscription is not timed and holds up no visit, and an error in a later result counts', () => {
  const subscribe = (id: string): Played => [
    5,
    '>',
    { id, type: 'subscribe', payload: { query: `subscription ${id} { a }` } },
  ];
  const { calls, closedAt } = playSocket([
    ...GREETING,
    subscribe('Quiet'),
    subscribe('Busy'),
    [900, '<', { id: 'Busy', type: 'next', payload: { data: {} } }],
    [950, '<', { id: 'Busy', type: 'next', payload: { errors: [{ message: 'gone' }] } }],
  ]);
  expect(calls.map(({ name, outcome, isTimed }) => [name, outcome, isTimed])).toEqual([
    ['Busy', 'ok', false],
    ['Quiet', 'cancelled', false],
    ['Busy', 'error', false],
  ]);
  expect(closedAt).toBe(1000);
});

test('a greeting that is refused, or never answered, is a failed call', () => {
  expect(playSocket([GREETING[0]!], { closeAt: 40, isLost: true }).calls).toMatchObject([
    { name: 'connection_init', code: 'refused' },
  ]);
  expect(playSocket([GREETING[0]!]).calls).toMatchObject([
    { name: 'connection_init', outcome: 'unanswered' },
  ]);
});

test('malformed frames on a GraphQL socket throw nothing', () => {
  const types = fc.constantFrom(
    'subscribe',
    'next',
    'error',
    'complete',
    'connection_error',
    'connection_init',
  );
  const message = fc.oneof(
    fc.string(),
    fc.uint8Array(),
    fc.record({ type: types, id: fc.constantFrom('1', 1, null, {}), payload: fc.jsonValue() }),
  );
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.integer({ min: 2, max: 500 }), fc.constantFrom('>', '<'), message), {
        maxLength: 40,
      }),
      (frames) => {
        const { calls } = playSocket([...GREETING, ...(frames as Played[])]);
        expect(calls.filter(({ ms }) => !(ms >= 0))).toEqual([]);
      },
    ),
    runs(200),
  );
});
