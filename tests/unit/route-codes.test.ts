import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RouteFolding } from '../../runner/coordinator/route-folding.ts';
import type { RunEvent } from '../../runner/core/events.ts';
import { MAX_NAMES } from '../../runner/metrics/names.ts';
import { RouteWords } from '../../runner/metrics/route-words.ts';
import { VisitValues } from '../../runner/redaction/values.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { VisitCodes } from '../../runner/worker/route-codes.ts';

const LETTERS = 'abcdefghijklmnopqrstuvwxyz';

function codes(count: number, seed: number, alphabet = LETTERS): string[] {
  const random = seededStream(String(seed), 0, 'codes');
  const letter = (): string => alphabet[Math.floor(random() * alphabet.length)]!;
  return Array.from({ length: count }, () => Array.from({ length: 8 }, letter).join(''));
}

/** Plays visits, each a list of paths, one after another on some workers. Returns what would be stored. */
function play(visits: string[][], { workers = 2, apartMs = 100 } = {}) {
  const folding = new RouteFolding();
  const stored: RunEvent[] = [];
  let nowMs = 0;
  const send = (event: RunEvent): void => void stored.push(...folding.add([event], nowMs));
  const all = Array.from({ length: workers }, () => ({ words: new RouteWords(), sent: new Set<string>() }));
  visits.forEach((paths, visit) => {
    const { words, sent } = all[visit % workers]!;
    const own = new VisitCodes(
      { words, spelt: new Set(), report: (sighting) => send({ type: 'sighting', ...sighting }) },
      visit,
    );
    const values = new VisitValues({ secrets: [], source: '', values: [] }, {}, 0);
    const names = paths.map((path) => own.fold(values.scrubName(path), path));
    for (const name of names) if (!own.isProvisional(name)) sent.add(name);
    const counts = names.map((name): [{ metric: string; name: string }, number] => [
      { metric: 'm', name },
      1,
    ]);
    send({ type: 'batch', source: 1, second: 0, counts, timings: [], gauges: {}, failures: [] });
    nowMs += apartMs;
  });
  const early = stored.length;
  stored.push(...folding.close());
  const counts: Record<string, number> = {};
  for (const event of stored)
    for (const [{ name = '' }, count] of event.type === 'batch' ? event.counts : [])
      counts[name] = (counts[name] ?? 0) + count;
  return {
    counts,
    heldToEnd: stored.length - early,
    mostNames: Math.max(...all.map(({ sent }) => sent.size)),
  };
}

const study = (code: string): string[] => [
  `/begin/${code}`,
  `/p/${code}/dictator/consent`,
  `/p/${code}/dictator/ratings`,
  '/static/jquery.js',
  '/static/xmlrpc.js',
];
const folded = (count: number) => Object.fromEntries(study(':id').map((name) => [name, count]));

test.each([
  [3, LETTERS],
  [3, `${LETTERS}0123456789`],
  [400, LETTERS],
  [400, `${LETTERS}0123456789`],
])('the codes of %i visits are folded, the first ones too, from %s', (count, alphabet) => {
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 1, max: 4 }), (seed, workers) => {
      const { counts, mostNames } = play(codes(count, seed, alphabet).map(study), { workers });
      expect(counts).toEqual(folded(count));
      expect(mostNames).toBeLessThan(MAX_NAMES / 2);
    }),
    { seed: 1, numRuns: count > 3 ? 10 : 60 },
  );
});

test('in a run of one visit, nine codes in ten are known by their spelling', () => {
  const right = codes(300, 1).filter((code) => play([study(code)]).counts['/begin/:id'] === 1);
  expect(right.length).toBeGreaterThan(270);
  expect(play([study(right[0]!)]).counts).toEqual(folded(1));
});

test('a code that reads as a word is folded with the codes that stand in its place', () => {
  expect(play(['tomatine', 'xk3qz7vb', 'wqpzkfju'].map(study)).counts).toEqual(folded(3));
  const spoken = ['bakuzeri', 'lomitane', 'dosarino', 'meletara', 'ritenosa', 'sanelite'];
  expect(play(spoken.map(study), { apartMs: 3000 }).counts).toEqual(folded(6));
});

test("names of people, a group's code and a file for each person are folded", () => {
  const people = Array.from(
    { length: 60 },
    (_, index) => `${'al'.repeat(2 + (index % 20))}-${LETTERS[index % 7]}`,
  );
  expect(play(people.map((name) => [`/user/${name}`])).counts).toEqual({ '/user/:id': 60 });
  const groups = codes(40, 2).flatMap((code) => Array<string[]>(3).fill([`/table/${code}`]));
  expect(play(groups).counts).toEqual({ '/table/:id': 120 });
  const files = ['xkqzvbnm', 'wqpzkfju', 'zzvqhtkw'].map((code) => [`/avatar/${code}.png`]);
  expect(play(files).counts).toEqual({ '/avatar/:id.png': 3 });
});

test.each([
  ['conditions', ['control', 'placebo', 'framing']],
  ['numbered conditions', ['group1', 'group2', 'group3', 'group4', 'group5', 'group6']],
  ['conditions with odd names', ['trtmntx', 'ctrlgrp']],
])('%s stay apart', (_, conditions) => {
  for (const rounds of conditions.length > 2 ? [1, 50] : [2, 50]) {
    const visits = Array.from({ length: rounds }, () => conditions.map((one) => [`/study/${one}`])).flat();
    expect(play(visits).counts).toEqual(
      Object.fromEntries(conditions.map((one) => [`/study/${one}`, rounds])),
    );
  }
});

test('a name stays apart from the codes beside it, and an odd name that visits share is no code', () => {
  const visits = codes(30, 3).map((code, index) => [
    `/p/${code}`,
    '/xmlrpc',
    ...(index > 20 ? ['/p/settings'] : []),
  ]);
  expect(play(visits).counts).toEqual({ '/p/:id': 30, '/xmlrpc': 30, '/p/settings': 9 });
});

test('a word that no other visit has is stored within seconds, not at the end', () => {
  expect(play([['/survey/consent'], ['/']], { apartMs: 5000 })).toMatchObject({ heldToEnd: 0 });
});
