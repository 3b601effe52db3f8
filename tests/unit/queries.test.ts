import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { observerGroups, OBSERVERS } from '../../runner/probes/kinds/observers.ts';
import { QueryShape } from '../../runner/redaction/queries.ts';

test.each<[object, object | undefined, string, object | undefined]>([
  [
    { at: { $gt: new Date() }, by: 'ann' },
    { score: -1 },
    '{ at: { $gt: ? }, by: ? }',
    { by: 1, score: -1, at: 1 },
  ],
  [
    { $or: [{ a: 1 }, { a: 2 }, { b: /x/ }] },
    undefined,
    '{ $or: [{ a: ? }, { b: { $regex: ? } }] }',
    undefined,
  ],
  [{ 'profile.email': { $in: ['a'] } }, undefined, '{ profile.email: { $in: ? } }', { 'profile.email': 1 }],
  [
    { tags: { $elemMatch: { name: 'x' } }, by: { ann: 1 } },
    undefined,
    '{ tags: { $elemMatch: { name: ? } }, by: ? }',
    { tags: 1, by: 1 },
  ],
  [
    { $where: 'this.by === "ann"', $expr: { $eq: ['$by', 'ann'] } },
    undefined,
    '{ $where: ?, $expr: ? }',
    undefined,
  ],
  [{ kHqTzPwLmNbXyRcDe: true }, undefined, '{ *: ? }', undefined],
  [{ name: /ann/i }, undefined, '{ name: { $regex: ? } }', undefined],
  [{ 'votes.player42': 1 }, undefined, '{ votes.*: ? }', undefined],
  [{ 'votes.P01234': true }, undefined, '{ votes.*: ? }', undefined],
])('the shape of %j', (filter, sort, text, index) => {
  const shape = new QueryShape([filter, filter, filter]);
  expect([shape.text, JSON.stringify(shape.indexFor(sort))]).toEqual([text, JSON.stringify(index)]);
});

test('a part of a path is shown only once three queries share it', () => {
  const texts = [['ann'], ['ann', 'ann'], ['ann', 'ann', 'bob']].map(
    (names) => new QueryShape(names.map((name) => ({ [`scores.${name}`]: 1 }))).text,
  );
  expect(new Set(texts)).toEqual(new Set(['{ scores.*: ? }']));
});

test('no value of a query is in its shape or its index', () => {
  const value = fc.constantFrom<unknown>('secret', 7771, /secret/, ['secret'], { secret: 'secret' });
  const { filter } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 3 },
      value,
      fc.dictionary(fc.constantFrom('$gt', '$in', '$regex', '$all'), value),
      fc.record({ $not: fc.record({ $eq: value }) }),
      fc.record({ $elemMatch: tie('filter') }),
    ),
    filter: fc.oneof(
      { maxDepth: 3 },
      fc.dictionary(fc.constantFrom('by', 'at', 'p.secret7771', 'secret@a.org'), tie('condition')),
      fc.record({ $and: fc.array(tie('filter'), { maxLength: 2 }) }),
    ),
  }));
  fc.assert(
    fc.property(filter, (one) => {
      const shape = new QueryShape([one, one, one]);
      expect(`${shape.text} ${shape.key} ${JSON.stringify(shape.indexFor({}))}`).not.toMatch(/secret|7771/);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("Meteor's observers are grouped, with why they poll or are not shared, and without a value", () => {
  // The fields are those of Meteor 3.5's mongo package. tests/bench/causes.ts reads a real app.
  const { observers, poll } = runInNewContext(`
    const all = {};
    const observe = (collectionName, selector, options, driver, handles = { 1: {} }) =>
      (all[Object.keys(all).length] = {
        _handles: handles, _cache: { docs: { size: () => 2, forEach: (visit) => visit({}, selector.room || 'same') } },
        _observeDriver: { _cursorDescription: { collectionName, selector, options }, ...driver },
      })._observeDriver;
    const polled = [];
    for (let user = 0; user < 20; user++) {
      observe('games', { open: true, at: { $gt: new Date(Date.now() + user) } }, {}, { _usesChangeStreams: true });
      polled.push(observe('chat', { room: 'secret' + user }, { limit: 5 }, { _pollsScheduledButNotStarted: 0 }));
    }
    observe('questions', {}, {}, { _usesOplog: true }, { 1: {}, 2: {} });
    const mongo = { _observeMultiplexers: all, _supportsChangeStreams: true };
    const global = { Package: {
      meteor: { Meteor: { server: { method_handlers: { '/games/insert': 1 } } } },
      mongo: { MongoInternals: { defaultRemoteCollectionDriver: () => ({ mongo }) } },
    } };
    ({ observers: ${OBSERVERS}, poll: () => polled.forEach((one) => (one._results = {})) })`);
  observers.read();
  for (let polls = 0; polls < 3; polls++) [poll, observers.tick, observers.tick].forEach((step) => step());
  const sent = JSON.stringify(observers.read());
  expect(sent).not.toContain('secret');
  const counts = { observers: 20, subscribers: 20, documents: 40 };
  expect(observerGroups(JSON.parse(sent))).toEqual([
    {
      ...counts,
      collection: 'chat',
      shape: '{ room: ? }',
      driver: 'polling',
      pollReason: 'limit',
      polls: 60,
      differsIn: ['room'],
      differsInTime: false,
      isRedundant: false,
    },
    {
      ...counts,
      collection: 'games',
      shape: '{ open: ?, at: { $gt: ? } }',
      driver: 'changeStreams',
      polls: 0,
      differsIn: ['at'],
      differsInTime: true,
      isRedundant: true,
    },
  ]);
});
