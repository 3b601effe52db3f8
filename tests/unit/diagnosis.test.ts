import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { diagnose } from '../../runner/analysis/diagnosis/diagnose.ts';
import { MEDIUM } from '../../runner/metrics/scales.ts';
import { parseThreshold, splitThreshold } from '../../runner/gate/parse.ts';
import { evaluate } from '../../runner/gate/evaluate.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { Histogram } from '../../runner/metrics/histogram.ts';
import type { Diagnosis } from '../../runner/core/diagnosis.ts';
import { diagnosisLines } from '../../runner/outputs/diagnosis.ts';
import { renderMarkdown } from '../../runner/outputs/markdown.ts';
import { outcomeOfRun } from '../../runner/outputs/outcome.ts';
import { mongod, node, nodeProcess, onHost, play, RAMP, type Now, type Script } from '../support/played.ts';

const diagnosed = (script: Script): Diagnosis => summarize(play(script)).diagnosis;
/** The bottleneck, and then each finding. */
const named = ({ bottleneck, findings }: Diagnosis): string =>
  [bottleneck, ...findings.map(({ kind, probe }) => (probe ? `${kind} ${probe}` : kind))].join(', ');

/** A server that is full at 37 users, beyond which each one more waits its turn. */
const queueing = ({ users }: Now): number => 10 + 27 * Math.max(0, users - 37);
const filling = ({ users }: Now): number => Math.min(99, 2.7 * users);
const idle = () => node(5);
const constant = () => 20;
const pauses = ({ second }: Now) => (second % 2 ? 300 : 0);

test('it says from how many users on, what was full, and what a visit costs', () => {
  const { text, slowdown, curve, findings } = diagnosed({
    ms: queueing,
    probes: { app: (now) => node(filling(now)), db: () => mongod(20) },
  });
  expect(text).toMatch(
    /^save slows from 38 users on: its median went from 10 ms to 4\d\d ms\. app was at 99% of one core while 3 cores were idle; db was at 20% of one core\. Each visit costs app 114 ms of CPU\.$/,
  );
  expect(slowdown).toMatchObject({ name: 'save', users: 38, second: 37, of: 'p50', calmMs: 10 });
  expect(findings[0]!.evidence.join(' ')).toContain('is a correlation');
  for (const { users, p50, cpu } of curve!.points) {
    expect(Math.abs(p50! - queueing({ users } as Now))).toBeLessThan(25);
    expect(Math.abs(cpu.app! - filling({ users } as Now))).toBeLessThan(1.5);
  }
  expect(curve!.points).toHaveLength(24);
});

test('the fullest seconds may be the first, as in a burst', () => {
  const { text } = diagnosed({
    users: constant,
    probes: { app: ({ second }) => node(second < 3 ? 50 : 10) },
  });
  expect(text).toContain('Over its fullest 6s, app averaged 30%');
});

test.each([20, 21, 22, 23])('the fullest seconds are found when they begin at %i s', (start) => {
  const { text } = diagnosed({
    users: constant,
    probes: { app: ({ second }) => node(second >= start && second < start + 6 ? 40 : 10) },
  });
  expect(text).toContain('Over its fullest 6s, app averaged 40%');
});

test("a slowdown that the summary withholds as the generator's is not put down to a waiting app", () => {
  const fold = play({ ms: queueing, probes: { app: idle } });
  const summary = summarize(fold);
  expect(summary.diagnosis.bottleneck).toBe('waiting');
  summary.steps.save!.response.p95 = null;
  expect(diagnose(fold, summary, [])).toMatchObject({
    bottleneck: 'unknown',
    open: [expect.stringContaining("wait for the generator's cores")],
  });
});

test.each([
  [80, '8% of one core.'],
  [50, '5% of one core on its busiest thread.'],
])(
  'a calm server with %i of its 80 ms on the main thread is given an average, and no peak',
  (mainThreadMs, share) => {
    const { text } = diagnosed({ probes: { app: () => onHost(nodeProcess(8, { mainThreadMs })) } });
    expect(text).toContain(`Over its fullest 6s, app averaged ${share}`);
  },
);

test('a step that is calm only as the crowd leaves was slow with the first users, not with the average crowd', () => {
  const { text, slowdown } = diagnosed({
    users: (second) => (second < 50 ? 10 + second : 2),
    ms: ({ users }) => 20 * users,
    probes: { app: () => node(99) },
  });
  expect([text, slowdown]).toEqual([
    expect.stringContaining('slow from the start, already with 10 users'),
    null,
  ]);
});

test.each<[string, Script['users'], number, string]>([
  ['a long ramp', (second) => Math.ceil((second + 1) / 100), 880, 'slows from 9 users on'],
  ['a constant load', constant, 8, 'slows after 8s, with 20 users and no more than before'],
])('in %s it tells whether users or time brought the slowdown', (_, users, from, expected) => {
  const { text } = diagnosed({ seconds: from + 40, users, ms: ({ second }) => (second < from ? 10 : 100) });
  expect(text).toContain(expected);
});

describe('causes', () => {
  test.each<[string, string, Script]>([
    [
      'a database on all its cores',
      'db, cpu db',
      { ms: queueing, probes: { app: idle, db: (now) => mongod(4 * filling(now)) } },
    ],
    [
      "a cgroup's limit",
      'app, cpu app',
      { ms: queueing, probes: { app: (now) => ({ ...node(filling(now) / 4), limit: { cores: 0.25 } }) } },
    ],
    [
      'an app that waits for a core',
      'app, cpu app',
      {
        ms: queueing,
        probes: { app: (now) => onHost(nodeProcess(0.35 * filling(now), { queuedMs: 6 * filling(now) })) },
      },
    ],
    [
      'an app that other processes leave a tenth of a core',
      'app, cpu app',
      {
        ms: queueing,
        probes: { app: (now) => onHost(nodeProcess(0.1 * filling(now), { queuedMs: 9 * filling(now) })) },
      },
    ],
    [
      'an app that is full from the start',
      'app, cpu app',
      { users: constant, ms: () => 80, probes: { app: () => node(99) } },
    ],
    [
      'one worker of two',
      'app, hot-process app',
      {
        ms: queueing,
        probes: { app: (now) => onHost(nodeProcess(filling(now)), nodeProcess(3, { pid: 11 })) },
      },
    ],
    [
      'both workers',
      'app, cpu app',
      {
        ms: queueing,
        probes: { app: (now) => onHost(nodeProcess(filling(now)), nodeProcess(filling(now), { pid: 11 })) },
      },
    ],
    [
      'an app under two idle launchers',
      'app, cpu app',
      {
        ms: queueing,
        probes: {
          app: (now) =>
            onHost(
              nodeProcess(filling(now), { parent: 9 }),
              nodeProcess(0, { pid: 9, parent: 8 }),
              nodeProcess(0, { pid: 8 }),
            ),
        },
      },
    ],
    [
      'one process through two probes',
      'app, cpu app',
      { ms: queueing, probes: { inside: (now) => node(filling(now) + 1), app: (now) => node(filling(now)) } },
    ],
    ['a queue', 'waiting, waiting', { ms: queueing, probes: { app: idle, db: () => mongod(5) } }],
    [
      'a call that is always slow',
      'waiting, waiting',
      { users: constant, ms: () => 500, probes: { app: idle } },
    ],
    [
      'a stall in half of the calls',
      'waiting, nagle',
      { ms: ({ random }) => (random() < 0.5 ? 2 : 42) + 3 * random(), probes: { app: idle } },
    ],
    [
      'pauses',
      'app, gc app',
      {
        users: constant,
        ms: (now) => 5 + (now.random() < 0.3 ? pauses(now) * now.random() : 0),
        probes: {
          app: (now) => ({
            ...node(10 + pauses(now) / 10),
            gc: { count: 1, totalMs: pauses(now), maxMs: pauses(now) },
          }),
        },
      },
    ],
    [
      'open files',
      'app, files app',
      {
        probes: {
          app: ({ users }) => ({ ...idle(), files: { open: Math.min(1024, 20 * users), limit: 1024 } }),
        },
      },
    ],
    [
      'calls that cost ever more',
      'app, response-drift app',
      {
        users: constant,
        ms: ({ second }) => 5 + second / 2,
        probes: { app: ({ second }) => node(10 + second) },
      },
    ],
    [
      "a burst's backlog, in which each waits longer than the last",
      'app, cpu app',
      {
        seconds: 25,
        users: constant,
        ms: ({ second }) => 8000 + 600 * second,
        probes: { app: ({ second }) => ({ ...node(99), memory: 1e8 + 9e6 * second }) },
      },
    ],
    [
      'a leak',
      'none, memory-drift app',
      { users: constant, probes: { app: ({ second }) => ({ ...idle(), memory: 1e8 + 5e6 * second }) } },
    ],
    [
      'sessions that stay',
      'none, kept-sessions app',
      {
        users: constant,
        probes: { app: ({ second }) => ({ ...idle(), series: { ddp_sessions: 20 + 4 * second } }) },
      },
    ],
    [
      'a write that reaches everybody',
      'none, fan-out',
      {
        more: (recorder, { users }) =>
          recorder.count({ metric: 'ddp.collection.messages', name: 'all' }, users ** 2),
      },
    ],
    [
      'a saturated generator, whatever the app did',
      'generator, generator',
      {
        ms: queueing,
        probes: { app: (now) => node(filling(now)) },
        more: (recorder, { users }) =>
          recorder.time({ metric: 'generator.delay', name: 'loop' }, users > 37 ? 500 : 1),
      },
    ],
  ])('%s: %s', (_, expected, script) => {
    const diagnosis = diagnosed(script);
    expect(named(diagnosis), diagnosis.text).toBe(expected);
    for (const { evidence } of diagnosis.findings) expect(evidence).not.toEqual([]);
    expect(JSON.stringify(diagnosis)).not.toMatch(/NaN|undefined|Infinity|–/);
  });
});

describe('what only looks like a cause', () => {
  test.each<[string, Script]>([
    ['a cold start', { users: constant, ms: ({ second }) => (second < 6 ? 400 : 10) }],
    ['one slow second', { ms: ({ second }) => (second === 30 ? 2000 : 10) }],
    ['a call with 40 ms of work', { ms: ({ random }) => 41 + random() }],
    ['times that spread over 40 ms', { ms: ({ random }) => 1 + 70 * random() }],
    [
      'memory that levels off',
      {
        users: constant,
        probes: { app: ({ second }) => ({ ...idle(), memory: 4e8 - 3e8 * 0.9 ** second }) },
      },
    ],
    [
      'memory that follows a ramp',
      { probes: { app: ({ users }) => ({ ...idle(), memory: 1e8 + 1e7 * users }) } },
    ],
    [
      'garbage that comes and goes',
      { users: constant, probes: { app: ({ second }) => ({ ...idle(), memory: 1e8 + 3e7 * (second % 9) }) } },
    ],
    [
      'a pool that fills',
      {
        users: constant,
        probes: { app: ({ second }) => ({ ...idle(), sockets: 20 + Math.min(100, 4 * second) }) },
      },
    ],
    [
      'many updates for each user, however many users',
      {
        more: (recorder, { users }) =>
          recorder.count({ metric: 'ddp.collection.messages', name: 'own' }, 20 * users),
      },
    ],
  ])('%s', (_, script) => {
    const diagnosis = diagnosed({ probes: { app: idle }, ...script });
    expect([named(diagnosis), diagnosis.slowdown], diagnosis.text).toEqual(['none', null]);
  });

  test('chance, in times that scatter widely and loads of every size', () => {
    const wrong = Array.from({ length: 120 }, (_, seed) => {
      const [level, sigma, median] = [
        [1, 3, 15][seed % 3]!,
        [0.2, 0.5, 0.8, 1][seed % 4]!,
        [3, 10, 25, 50, 70][seed % 5]!,
      ];
      const normal = (random: () => number) =>
        Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
      return diagnosed({
        seed: String(seed),
        users: (second) => (seed < 60 ? level : Math.ceil((level * RAMP(second)) / 60)),
        ms: ({ random }) => median * Math.exp(sigma * normal(random)),
        probes: { app: ({ random }) => node(30 * random()) },
      });
    }).filter((one) => named(one) !== 'none');
    expect(wrong.map(({ text }) => text)).toEqual([]);
  });

  test('a few slow windows, whose times together are no slower than the rule allows', () => {
    const times = [140, 140, 45, 140, 140, 45, 45, 45, 45, 140, 140, 45];
    const { slowdown, text } = diagnosed({
      seconds: 40,
      users: () => 1,
      ms: ({ second }) => times[second - 15] ?? 45,
      probes: { app: idle },
    });
    expect(slowdown, text).toBe(null);
  });
});

describe('too little evidence', () => {
  test.each<[string, Script, string]>([
    ['three seconds', { seconds: 3 }, '--ramp'],
    ['no probe', { ms: queueing }, '--probe'],
    [
      'a probe that is lost at the peak',
      {
        ms: queueing,
        probes: { app: ({ users }) => (users < 37 ? idle() : undefined), db: () => mongod(5) },
      },
      'no CPU figures from app',
    ],
    [
      'time that passes in the page',
      {
        ms: queueing,
        probes: { app: idle },
        more(recorder, now) {
          for (let user = 0; user < now.users; user++)
            recorder.time({ metric: 'step.page', name: 'save', scenario: 'survey' }, queueing(now) - 5);
        },
      },
      '--trace',
    ],
    ['a probe that is half full', { ms: queueing, probes: { app: () => node(60) } }, 'not plainly full'],
    [
      'a database that uses just one core',
      { ms: queueing, probes: { db: () => mongod(100) } },
      'not plainly full',
    ],
    [
      "one user, whose time is the app's work",
      { users: () => 1, ms: () => 300, probes: { app: () => node(30) } },
      'more users',
    ],
    [
      'a slow step, and no lighter load',
      {
        users: constant,
        more: (recorder) => recorder.time({ metric: 'step', name: 'open', scenario: 'survey' }, 5000),
      },
      'under a lighter load',
    ],
    [
      'visits that fail quickly',
      {
        probes: { app: idle },
        more: (recorder) => recorder.count({ metric: 'visit.failed', scenario: 'survey' }, 3),
      },
      'failed',
    ],
  ])('%s', (_, script, advice) => {
    const diagnosis = diagnosed(script);
    expect(named(diagnosis), diagnosis.text).toBe('unknown');
    expect(diagnosis.open.join(' ')).toContain(advice);
  });
});

test('a long run keeps a bounded number of slices, and still finds when it slowed', () => {
  const fold = play({
    seconds: 3000,
    users: () => 2,
    ms: ({ second }) => (second < 2000 ? 10 : 300),
    probes: { app: ({ second }) => node(second < 2000 ? 20 : 99) },
  });
  expect(fold.observations.operations()[0]!.times.length).toBeLessThanOrEqual(256);
  const { bottleneck, slowdown, text } = summarize(fold).diagnosis;
  expect([bottleneck, slowdown!.second]).toEqual(['app', 2000]);
  expect(text).toContain('no more than before');
});

test('pooled times give percentiles within 1.5% of the exact ones', () => {
  const parts = fc.array(fc.array(fc.integer({ min: 1, max: 600_000 }), { minLength: 1 }), { minLength: 1 });
  fc.assert(
    fc.property(parts, fc.integer({ min: 1, max: 100 }), (lists, percent) => {
      const pooled = Histogram.pool(
        lists.map((list) => {
          const [histogram, times] = [new Histogram(), new Histogram(MEDIUM)];
          for (const ms of list) histogram.record(ms);
          times.merge(histogram.data());
          return times;
        }),
        MEDIUM,
      );
      const sorted = lists.flat().sort((a, b) => a - b);
      const exact = sorted[Math.ceil((percent * sorted.length) / 100) - 1]!;
      expect(Math.abs(pooled.percentile(percent) / exact - 1)).toBeLessThan(0.015);
    }),
    { seed: 1 },
  );
});

test("a probe's name stays text in the terminal and in Markdown", () => {
  const summary = summarize(play({ ms: queueing, probes: { '<b>\u001b[2J': (now) => node(filling(now)) } }));
  const terminal = diagnosisLines(summary, (_, text) => text).join('\n');
  const markdown = renderMarkdown(outcomeOfRun(summary));
  for (const shown of [terminal, markdown]) {
    expect(shown).toContain('save slows from 38 users on');
    expect(shown).not.toContain('\u001b');
  }
  expect(markdown).toContain('\\<b\\>');
  expect(markdown).not.toContain('<b>');
});

test('a threshold on a probe bears only a gap that is small beside what it tests', () => {
  const fold = play({
    seconds: 1000,
    users: () => 1,
    probes: { app: ({ second }) => (second % 100 === 50 ? undefined : idle()) },
  });
  const values = ['avg', 'p(95)', 'p(99)', 'max', 'min'].map(
    (aggregate) => evaluate(fold, parseThreshold(...splitThreshold(`cpu: ${aggregate}<80`))).value,
  );
  expect(values).toEqual([5, 5, null, null, null]);
});

describe('deliveries', () => {
  const delivering =
    (ms: (now: Now) => number, missed = 0): Script['more'] =>
    (recorder, now) => {
      const tags = { scenario: 'survey', name: 'news' };
      recorder.count({ ...tags, metric: 'delivery.sent' });
      recorder.count({ ...tags, metric: 'delivery.received' }, now.users);
      if (missed) recorder.count({ ...tags, metric: 'delivery.missed' }, missed);
      for (let user = 0; user < now.users; user++) recorder.time({ ...tags, metric: 'delivery' }, ms(now));
    };

  test('that slow down while calls stay quick are the slowdown', () => {
    const found = diagnosed({ more: delivering(queueing), probes: { app: (now) => node(filling(now)) } });
    expect(named(found)).toBe('app, cpu app, delivery-lag');
    expect(found.slowdown).toMatchObject({ name: 'delivery news', users: 38 });
    expect(found.text).toMatch(
      /Writers were answered within 10 ms, but others saw "news" only after 4\d\d ms/,
    );
  });

  test('that always lag point to polling, quick ones to nothing, and missed ones are no clean bill', () => {
    const polled = diagnosed({
      more: delivering(({ second }) => 10_000 - 1000 * ((second + 7) % 10)),
      probes: { app: idle },
    });
    expect(named(polled)).toBe('waiting, delivery-lag');
    expect(polled.slowdown).toBeNull();
    expect(polled.findings[0]!.evidence).toContain('They came in batches, about every 10 s.');
    expect(polled.findings[0]!.next).toContain('polls');
    expect(named(diagnosed({ more: delivering(constant), probes: { app: idle } }))).toBe('none');
    expect(named(diagnosed({ more: delivering(constant, 1), probes: { app: idle } }))).toBe('unknown');
  });
});
