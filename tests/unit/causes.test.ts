// The everyday causes, in made-up runs. tests/bench/causes.ts plants them in real Meteor.
import { describe, expect, test } from 'vitest';
import { breakDown } from '../../runner/analysis/profiles/breakdown.ts';
import type { ObserverGroup, ProbeSample, ScanningQuery } from '../../runner/core/probes.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import type { Recorder } from '../../runner/metrics/recorder.ts';
import { mongod, node, nodeProcess, onHost, play, type Now, type Script } from '../support/played.ts';
import { profileOf } from '../support/profiles.ts';

/** `stacks` are the milliseconds of a peak profile of ten seconds. */
function diagnosed(script: Script, stacks?: Record<string, number>) {
  const fold = play(script);
  if (stacks) {
    const idleMs = 10_000 - Object.values(stacks).reduce((a, b) => a + b);
    const breakdown = breakDown(profileOf({ ...stacks, '(idle)@': idleMs }, 11));
    const profile = {
      phase: 'peak',
      fromSecond: 50,
      toSecond: 59,
      users: 55,
      file: null,
      ...breakdown,
    } as const;
    fold.add({ type: 'profile', name: 'app', profile });
  }
  const { diagnosis } = summarize(fold);
  return {
    ...diagnosis,
    named: [diagnosis.bottleneck, ...diagnosis.findings.map(({ kind }) => kind)].join(', '),
  };
}

const queueing = ({ users }: Now): number => 10 + 27 * Math.max(0, users - 37);
const filling = ({ users }: Now): number => Math.min(99, 2.7 * users);
const full = { ms: queueing, probes: { app: (now: Now) => node(filling(now)) } };
const tags = { scenario: 'survey' };

describe('a missing index', () => {
  const query = {
    collection: 'answers',
    shape: '{ by: ? }',
    index: { by: 1, at: -1 } as const,
    hasIndex: false,
    examined: 90_000,
    returned: 3,
  };
  const database = (percent: number, scanned: number, scans: ScanningQuery[]): Partial<ProbeSample> => ({
    ...mongod(percent),
    mongo: {
      operations: { insert: 0, query: 30, update: 0, delete: 0, getmore: 0, command: 0 },
      connections: 9,
      scanned,
      returned: 90,
      scans,
    },
  });

  test('is named with its shape, its cost and its index, and the app that it starves is not', () => {
    const { named, text, findings } = diagnosed({
      ms: queueing,
      probes: {
        app: (now) => onHost(nodeProcess(0.3 * filling(now), { queuedMs: 6 * filling(now) })),
        db: (now) => database(filling(now), 27e5, [{ ...query, running: Math.ceil(now.users / 4) }]),
      },
    });
    expect(named).toBe('db, missing-index');
    expect(text).toContain(
      'The query { by: ? } on answers has no index: it examined 90,000 documents to return 3.',
    );
    expect(findings[0]!.evidence[0]).toContain('30,000 for each one that it returned');
    expect(findings[0]!.next).toContain('{ by: 1, at: -1 }');
  });

  test('is not blamed for a full app, where its scans are rare', () => {
    const db = ({ second }: Now) => database(5, 20_000, second % 10 ? [] : [{ ...query, running: 1 }]);
    expect(diagnosed({ ms: queueing, probes: { ...full.probes, db } }).named).toBe('app, cpu');
  });

  test('is asked for, if the database is full and has only a probe of its process', () => {
    const { findings } = diagnosed({ ms: queueing, probes: { db: (now) => mongod(4 * filling(now)) } });
    expect(findings[0]!.next).toContain('mongodb://');
  });
});

describe('a hot function', () => {
  const work = { 'send@packages/ddp-server.js > writev@': 900, 'find@/srv/node_modules/mongodb/a.js': 900 };

  test.each([
    [
      'its own time',
      { 'save@/srv/app.js > score@/srv/app.js': 7200 },
      'The function score (srv/app.js:12) took 80% ',
    ],
    [
      'what it calls',
      { 'hash@/srv/app.js > pbkdf2Sync@node:crypto > run@': 7200 },
      "The function hash (srv/app.js:12) took 80% of app's busy time, mostly in pbkdf2Sync.",
    ],
    [
      "a package's own time",
      { 'next@/srv/node_modules/bcryptjs/b.js': 7200 },
      'The function next (bcryptjs/b.js:12)',
    ],
  ])('is named by %s', (_, stacks, sentence) => {
    const { named, text } = diagnosed(full, { ...work, ...stacks });
    expect([named, text]).toEqual(['app, hot-function, cpu', expect.stringContaining(sentence)]);
  });

  test("is not the app's function that only publishes, nor one that calls many things", () => {
    const many = Object.fromEntries(
      [1, 2, 3, 4, 5, 6].map((at) => [`page@/srv/a.js > f${at}@/srv/node_modules/ui/a.js`, 1200]),
    );
    for (const stacks of [{ 'publish@/srv/app.js > added@packages/ddp-server.js > writev@': 7200 }, many])
      expect(diagnosed(full, { ...work, ...stacks }).named).toBe('app, cpu');
  });

  test('is not the script that started a Python server', () => {
    const loop =
      '<module>@/srv/main.py > run@/v/site-packages/uvicorn/main.py > run_forever@/usr/lib/python3.11/asyncio/base_events.py';
    const spread = [1, 2, 3, 4, 5, 6].map((at) => [`${loop} > f@/v/site-packages/p${at}/a.py`, 1500]);
    expect(diagnosed(full, Object.fromEntries(spread)).named).toBe('app, cpu');
  });

  // Five users call at once, every 4 s, and each call takes 300 ms of a thread that is otherwise idle.
  const together: Script = { users: () => 5, ms: ({ random }) => 300 * Math.ceil(5 * random()) };

  test('is named on a thread that is mostly idle, where calls wait for each other', () => {
    const app = () => ({ ...node(38), loopDelay: { meanMs: 200, maxMs: 600 } });
    expect(
      diagnosed({ ...together, probes: { app } }, { 'score@/srv/app.js': 3500, 'f@node:net': 500 }).named,
    ).toBe('app, hot-function');
  });

  test('is not taken for waiting where there is no profile', () => {
    const script = {
      users: () => 1,
      ms: ({ second }: Now) => 300 * (1 + (second % 5)),
      probes: { app: () => node(30) },
    };
    expect(diagnosed(script)).toMatchObject({
      named: 'unknown',
      open: [expect.stringContaining('inspect://')],
    });
  });

  test('is not blamed for a wait that it is too short for', () => {
    const app = () => ({ ...node(8), loopDelay: { meanMs: 2, maxMs: 10 } });
    expect(diagnosed({ ms: queueing, probes: { app } }, { 'score@/srv/app.js': 700 }).named).toBe(
      'waiting, waiting',
    );
  });
});

describe('a large subscription', () => {
  /** Five users subscribe each second. */
  const subscribing =
    (documents: (second: number) => number, bytes: number) =>
    (recorder: Recorder, { second }: Now) => {
      const all = 5 * documents(second);
      for (let user = 0; user < 5; user++)
        recorder.time({ ...tags, metric: 'ddp.subscription', name: 'board' }, 40);
      recorder.count({ ...tags, metric: 'ddp.subscription.documents', name: 'board', detail: 'scores' }, all);
      recorder.count({ ...tags, metric: 'ddp.collection.messages', name: 'scores' }, all);
      recorder.count({ ...tags, metric: 'ddp.collection.bytes', name: 'scores' }, all * bytes);
    };

  test('is named with what a user gets, and how that grows', () => {
    const { named, text, findings } = diagnosed({
      ...full,
      more: subscribing((second) => 100 * second, 200),
    });
    expect(named).toBe('app, large-subscription, cpu');
    expect(text).toContain(
      'The subscription board sends each user 2,950 documents of scores, 590 KB in all.',
    );
    expect(findings[0]!.evidence.join(' ')).toContain('700 documents at first, and 5,200 at the end');
  });

  test('of few and fat documents is to lose fields', () => {
    const { findings } = diagnosed({ ...full, more: subscribing(() => 30, 100_000) });
    expect(findings[0]).toMatchObject({
      kind: 'large-subscription',
      next: expect.stringContaining('only the fields'),
    });
  });

  test('is not blamed for more CPU than it can have taken', () => {
    expect(diagnosed({ ...full, more: subscribing(() => 150, 200) }).named).toBe('app, cpu');
  });
});

describe('observers', () => {
  const group = {
    collection: 'games',
    shape: '{ at: { $gt: ? } }',
    differsIn: ['at'],
    differsInTime: false,
    isRedundant: false,
    polls: 0,
  };
  const observing = (more: (users: number) => Partial<ObserverGroup>): Script => ({
    ms: queueing,
    probes: {
      app: (now) => {
        const { users } = now;
        const counts = { observers: users, subscribers: users, documents: 2 * users };
        return {
          ...node(filling(now)),
          observers: [{ ...group, ...counts, driver: 'changeStreams', ...more(users) }],
        };
      },
    },
  });

  test('that poll are named with the reason, if they poll far more often than users call', () => {
    const polling = (each: number) =>
      observing((users) => ({ driver: 'polling', pollReason: 'skip', polls: each * users }));
    const { named, text } = diagnosed(polling(8));
    expect([named, text]).toEqual([
      'app, observers, cpu',
      expect.stringMatching(/5\d observers of games poll, since the query has a skip/),
    ]);
    expect(diagnosed(polling(1)).named).toBe('app, cpu');
  });

  test('that are not shared are named with the field, if the profile shows their work', () => {
    const stacks = (ms: number) => ({
      'match@packages/minimongo.js': ms,
      'send@packages/ddp-server.js': 9000 - ms,
    });
    const { text, findings } = diagnosed(
      observing(() => ({})),
      stacks(3500),
    );
    expect(text).toContain('are not shared, since their queries differ in at');
    expect(findings[0]!.next).toContain('Select by _id');
    expect(
      diagnosed(
        observing(() => ({})),
        stacks(1200),
      ).named,
    ).toBe('app, cpu');
    expect(
      diagnosed(
        observing(() => ({ shape: '{ _id: ? }' })),
        stacks(3500),
      ).named,
    ).toBe('app, cpu');
  });
});

test('observers that could be shared are named without a profile, and before the garbage that they make', () => {
  const observers = [
    {
      collection: 'news',
      shape: '{ at: ? }',
      driver: 'oplog',
      observers: 100,
      subscribers: 100,
      documents: 300,
      polls: 0,
      differsIn: ['at'],
      differsInTime: true,
      isRedundant: true,
    } satisfies ObserverGroup,
  ];
  const gc = ({ second }: Now) => ({ count: 9, totalMs: second > 40 ? 450 : 10, maxMs: 30 });
  const app = (now: Now) => ({ ...node(filling(now)), observers, gc: gc(now) });
  const { named, findings } = diagnosed({ ms: queueing, probes: { app } });
  expect([named, findings[0]!.next]).toEqual([
    'app, observers, gc, cpu',
    expect.stringContaining('Round the time'),
  ]);
});

describe('a call that holds up the next', () => {
  const holding = (more: { overtaken?: number; connectMs?: number }): Script => ({
    users: () => 10,
    ms: () => 410,
    probes: { app: () => node(5) },
    more(recorder, { users }) {
      for (let user = 0; user < users; user++) {
        recorder.time({ ...tags, metric: 'ddp.held', name: 'mail', detail: 'save' }, 400);
        recorder.time({ ...tags, metric: 'ddp.afterHeld', name: 'mail', detail: 'save' }, 10);
        recorder.time({ ...tags, metric: 'ddp.method', name: 'mail' }, 400);
      }
      recorder.time({ ...tags, metric: 'ddp.connect' }, more.connectMs ?? 5);
      recorder.count({ ...tags, metric: 'ddp.overtaken', name: 'mail' }, more.overtaken ?? 0);
    },
  });

  test('is named, unless it lets others pass or the whole server is behind', () => {
    expect(diagnosed(holding({})).text).toContain(
      "The method mail holds up its session's next calls: save waited 400 ms behind it.",
    );
    expect(diagnosed(holding({ overtaken: 5 })).named).toBe('waiting, waiting');
    expect(diagnosed(holding({ connectMs: 300 })).named).toBe('waiting, waiting');
  });
});

describe('outages', () => {
  const frozen = (from: number, to: number, percent: number): Script => ({
    seconds: 22,
    users: () => 20,
    isSilent: (second) => second >= from && second < to,
    ms: ({ second }) => (second === to ? 1000 * (to - from) : 10),
    probes: { app: ({ second }) => node(second >= from && second < to ? percent : 20) },
  });

  test('a freeze is told with its length, and whether the app was computing', () => {
    expect(diagnosed(frozen(7, 19, 0))).toMatchObject({
      named: 'unknown, freeze',
      text: 'The app froze: it answered nothing for about 12s, from 7s on.',
    });
    expect(diagnosed(frozen(7, 12, 100)).named).toBe('app, freeze');
  });

  test('users who all think at once, or all wait for a call that is always slow, are no freeze', () => {
    expect(diagnosed({ ...frozen(7, 19, 0), ms: () => 10 }).named).toBe('none');
    expect(diagnosed({ ...frozen(7, 11, 0), users: () => 1 }).named).not.toContain('freeze');
    const slow = { ...frozen(0, 0, 0), isSilent: (second: number) => second % 5 > 0, ms: () => 5000 };
    expect(diagnosed(slow).named).not.toContain('freeze');
  });

  const replaced = (pidAt: (second: number) => number | undefined, isFelt = true): Script => ({
    seconds: 30,
    users: () => 20,
    probes: {
      app: ({ second }) => (pidAt(second) ? onHost(nodeProcess(20, { pid: pidAt(second)! })) : undefined),
    },
    more: (recorder, { second }) =>
      isFelt && second === 10 && recorder.count({ ...tags, metric: 'ddp.disconnects' }, 20),
  });

  test('a restart and a crash are told, if users felt them', () => {
    const restarted = (second: number) => (second < 10 ? 1 : second < 13 ? undefined : 2);
    expect(diagnosed(replaced(restarted)).text).toBe(
      'app crashed or was restarted at 10s, with 20 users. A new process was running at 13s.',
    );
    expect(diagnosed(replaced((second) => (second < 10 ? 1 : undefined))).text).toContain(
      'did not come back',
    );
    expect(diagnosed(replaced(restarted, false)).named).toBe('none');
    // A worker was replaced unnoticed before.
    expect(diagnosed(replaced((second) => (second < 4 ? 7 : restarted(second)))).named).toBe('app, crash');
    const silent = replaced((second) => (second < 10 ? 1 : undefined));
    expect(diagnosed({ ...silent, probes: { inside: silent.probes!.app! } }).named).toBe('none');
    // A probe with a gap has found the same process again.
    expect(diagnosed(replaced((second) => restarted(second) && 1)).named).toBe('none');
  });
});

test('failed visits and calls are said first, whatever else was found', () => {
  const { text } = diagnosed({
    ...full,
    more(recorder) {
      recorder.count({ ...tags, metric: 'visit.failed' });
      recorder.count({ ...tags, metric: 'ddp.method.failures', name: 'save', detail: '500' }, 2);
    },
  });
  expect(text).toMatch(
    /^60 of 426 visits failed\. Method "save" failed with 500, 120 times\. save slows from 38 users/,
  );
});

test('a probe of a forwarder does not make the app idle', () => {
  const proxy = () => onHost(nodeProcess(3, { name: 'envoy' }));
  expect(diagnosed({ ms: queueing, probes: { app: proxy } })).toMatchObject({
    named: 'unknown',
    open: [expect.stringContaining('app is envoy, which only passes connections on')],
  });
});

test('sessions that a server keeps for 15 s, as Meteor 3.5 does, and the pool of a database are no leak', () => {
  // Four visits end each second.
  const kept = (most: number) => (now: Now) => ({
    ...node(5),
    series: { sessions: 20 + 4 * Math.min(now.second, most) },
  });
  const run = (probes: Script['probes']) => diagnosed({ seconds: 23, users: () => 20, probes }).named;
  expect([run({ app: kept(16) }), run({ app: kept(Infinity) })]).toEqual(['none', 'none, kept-sessions']);
  expect(run({ db: ({ second }) => ({ ...mongod(5), sockets: 4 * second }) })).toBe('none');
});
