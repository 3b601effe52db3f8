import { expect, test } from 'vitest';
import { breakDown } from '../../runner/analysis/profiles/breakdown.ts';
import { fromFolded } from '../../runner/analysis/profiles/folded.ts';
import { profileDifference } from '../../runner/metrics/profile-difference.ts';
import { OWNERS } from '../../runner/analysis/profiles/owners.ts';
import type { ProfileFrame, Profile } from '../../runner/core/probes.ts';
import { Profiling } from '../../runner/probes/profiling.ts';
import { profileOf } from '../support/profiles.ts';

test.each([
  ['f@file:///srv/my%20app/packages/api/index.js', 'app'],
  ['f@app/app.js', 'app'],
  ['f@/srv/study/pages.py', 'app'],
  ['f@/opt/node_modules/survey/bundle/programs/server/app/app.js', 'app'],
  ['f@/srv/a.js > RegExp: ^a@', 'app'],
  ['f@packages/minimongo.js', 'meteor minimongo'],
  ['f@/srv/bundle/programs/server/packages/aldeed_collection2.js', 'meteor aldeed:collection2'],
  ['f@/srv/bundle/programs/server/npm/node_modules/meteor/npm-mongo/node_modules/bson/lib/a.js', 'npm bson'],
  ['f@C:\\app\\node_modules\\.pnpm\\x\\node_modules\\@scope\\name\\a.js', 'npm @scope/name'],
  ['gzipSync@node:zlib > alloc@node:buffer > writeSync@', 'compression'],
  ['processCallback@zlib.js > onData@/srv/a.js', 'app'],
  [
    'processCallback@zlib.js > emit@events.js > write@internal/stream_base_commons.js > writeBuffer@',
    'native',
  ],
  ['readFileSync@fs.js > tryReadSync@fs.js > read@', 'sync-io'],
  ['execSync@node:child_process > spawn@', 'sync-io'],
  ['readFile@node:fs', 'node'],
  ['pbkdf2Sync@node:internal/crypto/pbkdf2 > run@', 'native'],
  ['(garbage collector)@', 'gc'],
  ['(unresolved function)@', 'unknown'],
])('%s is owned by %s', (stack, owner) => {
  const [{ kind, name, ms }] = breakDown(profileOf({ [stack]: 5, '(idle)@': 9 })).owners as any;
  expect([kind === 'npm' || kind === 'meteor' ? `${kind} ${name}` : kind, ms]).toEqual([owner, 5]);
});

test('JSON is told from its caller by the source, unless that is not what ran', () => {
  const profile = profileOf({ 'send@/srv/a.js': 100 });
  profile.nodes.at(-1)!.positionTicks = [2, 3, 3, 3].map((line) => ({ line, ticks: 25 }));
  const lines = { 1: 'function f(a) {', 2: 'a = EJSON.parse(a);', 3: 'return JSON.stringify(a);' };
  expect(breakDown(profile, { '/srv/a.js': lines }).functions).toMatchObject([
    { name: 'JSON.stringify in send', ms: 75, owner: { kind: 'json' } },
    { name: 'send', ms: 25 },
  ]);
  expect(breakDown(profile, { '/srv/a.js': { ...lines, 1: 'interface Other {' } }).owners).toMatchObject([
    { kind: 'app', ms: 100 },
  ]);
});

test('a large profile keeps all its time in a small tree', () => {
  const stacks = Array.from(
    { length: 3000 },
    (_, n) => [`a${n % 10}@/a.js > b${n}@/a.js`, n < 100 ? 5 : 1] as const,
  );
  const { tree, busyMs, owners } = breakDown(profileOf(Object.fromEntries(stacks)));
  const size = (frame: ProfileFrame): number => frame.children.reduce((sum, child) => sum + size(child), 1);
  expect([busyMs, tree.ms, owners[0]!.ms, size(tree)]).toEqual([3400, 3400, 3400, 111]);
});

test('between two versions, a function that only moved has not grown', () => {
  const before = breakDown(profileOf({ 'big@/v1/a.js': 50, 'small@/v1/a.js': 1, '(idle)@': 49 }));
  const after = breakDown(profileOf({ 'big@/v2/a.js': 100, 'small@/v2/a.js': 22, '(idle)@': 78 }, 40));
  expect(profileDifference(before, after).functions).toMatchObject([
    { name: 'small', location: 'v2/a.js:41', before: 1, after: 11 },
    { name: 'big', before: 50, after: 50 },
  ]);
});

test("a file's anonymous functions grow together, at no one line", () => {
  const side = (...times: number[]) => ({
    durationMs: 100,
    owners: [],
    functions: times.map((ms, line) => ({
      name: '(anonymous)',
      location: `a.js:${line}`,
      owner: OWNERS.app,
      ms,
    })),
  });
  expect(profileDifference(side(1), side(2, 3)).functions).toMatchObject([
    { location: 'a.js', before: 1, after: 5 },
  ]);
});

test("py-spy's stacks become a profile with Python's owners, in which a thread that waits is idle", () => {
  const site = '/srv/.venv/lib/python3.11/site-packages';
  const stacks = [
    `run (${site}/otree/main.py:3);score (/srv/study/pages.py:12) 30`,
    `run (${site}/otree/main.py:3);dumps (/usr/lib/python3.11/json/__init__.py:9) 5`,
    `run (${site}/otree/main.py:3) 10`,
    'Condition.wait (/usr/lib/python3.11/threading.py:295) 20',
  ];
  const { durationMs, busyMs, owners, functions } = breakDown(fromFolded(stacks.join('\n'), 10, 1000));
  expect([durationMs, busyMs]).toEqual([1000, 450]);
  expect(owners.map(({ kind, name, ms }) => `${kind} ${name} ${ms}`)).toEqual([
    "app the app's own code 300",
    'pypi otree 100',
    'python Python 50',
  ]);
  expect(functions[0]).toMatchObject({ name: 'score', location: 'srv/study/pages.py:12' });
});

/** The profiles of a run with these users in each second, and an app that is busy for this share of it. */
async function profiled(
  seconds: number,
  usersAt: (second: number) => number,
  busyAt: (second: number) => number = () => 0.5,
) {
  const kept: Record<string, Profile> = {};
  let [starts, reports, from, now] = [0, 0, 0, 0];
  const profiling = new Profiling('app', {
    emit: (event) =>
      void (event.type === 'profile' && ++reports && (kept[event.profile.phase] = event.profile)),
    warn: () => undefined,
  });
  await profiling.begin({
    start: async () => void starts++,
    async take() {
      const shares = Array.from({ length: now + 1 - from }, (_, at) => busyAt(from + at));
      const busyMs = Math.round(shares.reduce((sum, share) => sum + 100 * share, 0));
      from = now + 1;
      const profile = profileOf({ 'f@/a.js': busyMs, '(idle)@': 100 * shares.length - busyMs });
      return { ...profile, timeDeltas: profile.timeDeltas.map(() => 10_000), endTime: 10 * profile.endTime };
    },
  });
  for (; now < seconds; now++) {
    profiling.tick(now, Math.round(usersAt(now)));
    await new Promise(setImmediate);
  }
  await profiling.finish();
  expect(starts).toBe(1);
  return { light: kept.light?.users, peak: kept.peak?.users, from: kept.peak?.fromSecond, reports };
}

test('the profiler starts once, and keeps the light load and the peak of each shape', async () => {
  const between = (low: number, high: number) =>
    expect.toSatisfy((value: number) => value >= low && value <= high);
  expect(await profiled(400, (at) => Math.min(80, at / 3))).toMatchObject({
    light: between(8, 30),
    peak: between(72, 80),
    reports: between(2, 30),
  });
  expect(await profiled(600, () => 40)).toEqual({ light: undefined, peak: 40, from: 10, reports: 2 });
  expect(await profiled(3, () => 1)).toMatchObject({ light: undefined, peak: 1, from: 0 });
  expect(await profiled(9, (at) => (at < 2 ? 2 : 8))).toMatchObject({ light: 2, peak: 8, from: 3 });
  const burst = await profiled(300, (at) => (at < 60 ? at * 1.5 : Math.max(0, 120 - at / 2)));
  expect(burst).toMatchObject({ light: between(5, 30), peak: between(72, 90) });
  // All users reach the costly page at about the same time.
  const costly = await profiled(
    90,
    () => 40,
    (at) => (at >= 31 && at < 38 ? 1 : 0.1),
  );
  expect(costly.from).toBe(30);
});
