import { expect, test } from 'vitest';
import { breakDown } from '../../runner/analysis/profiles/breakdown.ts';
import type { CpuProfile, ProfileNode } from '../../runner/analysis/profiles/cpu-profile.ts';
import { profileDifference } from '../../runner/metrics/profile-difference.ts';
import { OWNERS } from '../../runner/analysis/profiles/owners.ts';
import type { ProfileFrame, Profile } from '../../runner/core/probes.ts';
import { Profiling } from '../../runner/probes/profiling.ts';

/** Stacks such as `main@/app/a.js > write@`, with the milliseconds spent in each. */
function profileOf(stacks: Record<string, number>, lineNumber = 0): CpuProfile {
  const nodes = new Map<string, ProfileNode>();
  const nodeAt = (calls: string[]): ProfileNode => {
    const known = nodes.get(calls.join());
    if (known) return known;
    const parent = calls.length > 0 ? nodeAt(calls.slice(0, -1)) : undefined;
    const [, functionName = '(root)', url = ''] = /^(.*?)@(.*)$/.exec(calls.at(-1) ?? '') ?? [];
    const callFrame = { functionName, url, scriptId: url ? '1' : '0', lineNumber, columnNumber: 10 };
    const node = { id: nodes.size + 1, callFrame, children: [] };
    parent?.children!.push(node.id);
    nodes.set(calls.join(), node);
    return node;
  };
  const samples = Object.entries({ '(program)@': 1, ...stacks }).flatMap(([stack, ms]) =>
    Array<number>(ms).fill(nodeAt(stack.split(' > ')).id),
  );
  return {
    nodes: [...nodes.values()],
    samples,
    timeDeltas: samples.map(() => 1000),
    startTime: 0,
    endTime: 1000 * (samples.length + 1),
  };
}

test.each([
  ['f@file:///srv/my%20app/packages/api/index.js', 'app'],
  ['f@app/app.js', 'app'],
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

/** The profiles of a run with these users in each second. */
async function profiled(seconds: number, usersAt: (second: number) => number, plannedUsers: number | null) {
  const kept: Record<string, Profile> = {};
  let starts = 0;
  const profiling = new Profiling('app', {
    emit: (event) => void (event.type === 'profile' && (kept[event.profile.phase] = event.profile)),
    warn: () => undefined,
  });
  const profiler = {
    start: async () => ++starts,
    stop: async () => profileOf({ 'f@/a.js': 5 }),
    sourceLines: async () => ({}),
  };
  for (let second = 0; second < seconds; second++)
    profiling.tick(second, { users: Math.round(usersAt(second)), plannedUsers }, profiler);
  await profiling.finish();
  return { light: kept.light?.users, peak: kept.peak?.users, from: kept.peak?.fromSecond, starts };
}

test('the profiler finds the light load and the peak of each shape, and starts seldom', async () => {
  const between = (low: number, high: number) =>
    expect.toSatisfy((value: number) => value >= low && value <= high);
  expect(await profiled(400, (at) => Math.min(80, at / 3), 80)).toMatchObject({
    light: between(8, 10),
    peak: between(72, 80),
    starts: 2,
  });
  expect(await profiled(60, () => 40, 40)).toEqual({ light: undefined, peak: 40, from: 16, starts: 2 });
  expect(await profiled(3, () => 1, 1)).toEqual({ light: undefined, peak: 1, from: 1, starts: 1 });
  expect(await profiled(9, (at) => (at < 2 ? 2 : 8), 8)).toEqual({ light: 4, peak: 8, from: 3, starts: 2 });
  // A load that never reaches its plan, and one that is stopped on the way.
  expect(await profiled(99, (at) => Math.min(30, at), 100)).toMatchObject({
    light: between(10, 15),
    peak: 30,
    starts: 2,
  });
  expect(await profiled(99, () => 30, 100)).toMatchObject({ peak: 30, starts: 2 });
  expect(await profiled(30, (at) => at, 100)).toMatchObject({ light: between(10, 15), peak: undefined });
  const burst = await profiled(300, (at) => (at < 60 ? at * 1.5 : Math.max(0, 120 - at / 2)), null);
  expect(burst).toMatchObject({ light: between(1, 10), peak: between(72, 90), starts: between(2, 8) });
});
