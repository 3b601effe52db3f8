import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { answersOf } from '../../runner/analysis/study/sweep-effects.ts';
import { matrixCells, orderOf, rowsOf } from '../../runner/analysis/study/cells.ts';
import { conclude, nearestHeld } from '../../runner/analysis/study/answer.ts';
import { nextLoad } from '../../runner/analysis/study/search.ts';
import { studyCsv, studyMarkdown } from '../../runner/outputs/study.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { calmOf, lowerCalm, updateCalm } from '../../runner/analysis/study/calm.ts';
import { describeBreach } from '../../runner/analysis/study/checks.ts';
import { judgeLevel } from '../../runner/analysis/study/criteria.ts';
import { busyWhenCalm, disturbanceOf, hostsOf, LOCAL_HOST } from '../../runner/analysis/study/noise.ts';
import { findingsOf, tableOf } from '../../runner/analysis/study/table.ts';
import { parseThreshold } from '../../runner/gate/parse.ts';
import { CoreSpeed } from '../../runner/probes/core-speed.ts';
import { Machine } from '../../runner/probes/machine.ts';
import { sumOf, upperMedian } from '../../runner/core/numbers.ts';
import { Totals } from '../../runner/metrics/totals.ts';
import { figuresOfRun } from '../../runner/analysis/study/run-figures.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { Fold } from '../../runner/metrics/fold.ts';
import { CapacitySearch } from '../../runner/study/capacity.ts';
import { HostWatch } from '../../runner/study/host-watch.ts';
import { record } from '../support/feed.ts';
import { APPS, simulateSearch } from '../support/simulated-app.ts';

const reading = (passed: number, full: number, more = {}) => ({
  run: 'runs/x',
  status: 'passed',
  users: 10,
  passed,
  throughput: passed / 60,
  failureRate: 0,
  p50: 10,
  p95: 20,
  probes: { app: { cpu: full, cpuMsPerVisit: 5, full } },
  bottleneck: 'none',
  competed: false,
  ...more,
});

function search(verdictAt: (load: number, run: number) => string, most = 1e6, searched = 'users') {
  const range = { searched, least: searched === 'users' ? 1 : 0.25, first: 4, most };
  const levels = [];
  for (let load; (load = nextLoad(levels, range)) !== undefined;)
    levels.push({ load, verdict: verdictAt(load, levels.length), reasons: [], ...reading(1, 99) });
  return conclude(levels, range);
}

/** A run on two cores, of which the generator uses 0.1 and the app 0.4. `machine` and `host` give a second's readings. */
function tenSeconds({ plan = {}, stepMs = 5, machine = () => ({}), host = () => ({ local: true }) }) {
  const fold = new Fold(record(plan));
  for (let second = 0; second < 10; second++) {
    const times = { min: stepMs, max: stepMs, sum: 2 * stepMs, buckets: [stepMs, 2] };
    const timings = [[{ metric: 'step', name: 'save', scenario: 'survey' }, times]];
    const counts = ['started', 'passed'].map((what) => [{ metric: `visit.${what}`, scenario: 'survey' }, 2]);
    const usage = { second, overMs: 1000, memory: 1 };
    fold.add({ type: 'batch', source: 1, second, counts, timings, gauges: {}, failures: [] });
    fold.add({
      type: 'generator',
      ...usage,
      cpuMs: 100,
      cores: 2,
      busy: 0.25,
      freeMemory: 1e9,
      ...machine(second),
    });
    for (const name of Object.keys(fold.run.plan.probes))
      fold.add({ type: 'probe', name, ...usage, cpuMs: 400, host: host(second) });
  }
  fold.add({ type: 'end', elapsedMs: 10_000, interruptedBy: null });
  return fold;
}

describe('a noisy host', () => {
  const disturbance = (run: object, busyWithoutLoad = []) =>
    disturbanceOf(hostsOf(tenSeconds(run)), busyWithoutLoad);

  /** A machine whose files are fed: in each second, each of its two cores works 25 ticks and loses `steal`. */
  function fedMachine(steal: number, cgroupFiles?: (second: number) => object) {
    let elapsed = 0;
    const core = () => `${25 * elapsed} 0 0 ${(75 - steal) * elapsed} 0 0 0 ${steal * elapsed} 0 0`;
    const files = () => ({
      '/proc/self/status': 'Cpus_allowed_list:\t0-1\n',
      '/proc/stat': `cpu0 ${core()}\ncpu1 ${core()}\ncpu2 0 0 0 0 0 0 0 ${100 * elapsed} 0 0\n`,
      ...cgroupFiles?.(elapsed),
    });
    const machine = new Machine((path) => files()[path]);
    return () => (elapsed++, machine.cpuShares(100, 1000));
  }

  test("steal is read from the generator's own cores, with no probe", () => {
    expect(disturbance({ plan: { probes: {} }, machine: fedMachine(12) })).toEqual({
      reason: 'The hypervisor took 12% of the CPU of this machine for 10 seconds.',
      isCertain: true,
    });
    expect(disturbance({ machine: fedMachine(2) })).toBeUndefined();
  });

  test('a generator that its cgroup throttles is the limit, and not the app', () => {
    const verdict = (throttled: number) => {
      const machine = fedMachine(0, (second) => ({
        '/proc/self/cgroup': '0::/job\n',
        '/sys/fs/cgroup/job/cpu.max': '200000 100000\n',
        '/sys/fs/cgroup/job/cpu.stat': `usage_usec ${1e5 * second}\nnr_periods ${10 * second}\nnr_throttled ${throttled * second}\n`,
      }));
      const fold = tenSeconds({ machine, stepMs: 90 });
      return judgeLevel(fold, summarize(fold), reading(9, 40), new Map([['save', { p95: 5 }]]), true).verdict;
    };
    expect([verdict(0), verdict(3)]).toEqual(['fails', 'generator']);
  });

  test("steady work beside the app is noise if it is there without load too, and else the app's own", () => {
    const machine = () => ({ busy: 0.75 });
    expect(disturbance({ machine }, [LOCAL_HOST])).toEqual({
      reason: 'Other processes took 50% of the CPU of this machine for 10 seconds.',
      isCertain: true,
    });
    expect(disturbance({ machine })).toBeUndefined();
    expect(disturbance({}, [LOCAL_HOST])).toBeUndefined();
  });

  test('a burst is suspect, unless it may be the app itself', () => {
    const machine = (second: number) => ({ busy: second === 4 || second === 5 ? 0.75 : 0.25 });
    expect(disturbance({ machine })).toMatchObject({ isCertain: false });
    expect(disturbance({ machine, plan: { probes: {} } })).toBeUndefined();
  });

  test("the cores' slowdown is against their best time in any level, and leaves interruptions out", async () => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    let [usual, count] = [2, 0];
    const cores = new CoreSpeed(() => (++count % 20 === 0 ? 500 : usual));
    const level = async () => (await cores.during(() => vi.advanceTimersByTimeAsync(5000)))[1];
    const quiet = await level();
    usual = 2.6;
    expect([quiet, await level(), vi.getTimerCount()]).toEqual([1, 1.3, 0]);
  });

  test('slow cores are told, and an edge that moved with them is not blamed on the app', () => {
    const answer = (slowdownAt: (run: number) => number) => {
      let run = 0;
      const { levels } = simulateSearch({ level: (x: number) => x * 1.02 ** run++ }, 'growing');
      const timed = levels.map((level, index) => ({ ...level, hostSlowdown: slowdownAt(index / (run - 1)) }));
      return conclude(timed, { searched: 'users', least: 1, first: 4, most: 1e6 }).answer;
    };
    const [steady, slowing] = [answer(() => 1.02), answer((share) => 1 + 0.4 * share)];
    expect(steady).toMatch(/the app or its data changes as it is used\.$/);
    expect(slowing).toMatch(
      /The edge moved during the search, from about \d+ to \d+\. The same work took \d+% to 40% longer/,
    );
  });

  test("the app's own host is watched through its probe", () => {
    const plan = { probes: { app: { kind: 'ssh', host: 'web1' } } };
    const stolen = () => ({ cores: 2, busy: 0.4, steal: 0.2 });
    expect(disturbance({ plan, host: stolen }).reason).toContain('20% of the CPU of web1');
    const shared = { plan, host: () => ({ cores: 2, busy: 0.7 }) };
    const busy = busyWhenCalm(hostsOf(tenSeconds(shared)));
    expect(disturbance(shared, busy).reason).toContain('Other processes took 50% of the CPU of web1');
  });
});

describe('a capacity search', () => {
  test('brackets any capacity within 5%, and runs both ends twice', () => {
    const property = fc.property(fc.integer({ min: 1, max: 100_000 }), (truth) => {
      const { users, failsAt, levels, endedBy, interval } = search((load) =>
        load <= truth ? 'holds' : 'fails',
      );
      expect([users <= truth, failsAt > truth, endedBy]).toEqual([true, true, 'app']);
      expect(failsAt - users).toBeLessThanOrEqual(Math.max(1, 0.05 * failsAt));
      for (const end of [users, failsAt])
        expect(levels.filter(({ load }) => load === end).length).toBeGreaterThan(1);
      expect([interval[0] <= truth, interval[1] > truth]).toEqual([true, true]);
    });
    fc.assert(property, { seed: 11, numRuns: 20 });
  });

  test('is not misled by any one run that goes the wrong way', () => {
    for (let fluke = 0; fluke < 12; fluke++) {
      const { users, failsAt } = search((load, run) => (load <= 62 !== (run === fluke) ? 'holds' : 'fails'));
      expect(users <= 62 && failsAt > 62 && failsAt - users <= 6, `${fluke}: ${users}, ${failsAt}`).toBe(
        true,
      );
    }
  });

  test('its intervals hold the edge of a noisy app, and its answers lie close to that', () => {
    const searches = ['like Meteor', 'skewed noise'].flatMap((name) =>
      Array.from({ length: 5 }, (_, index) => simulateSearch(APPS[name], `${name} ${index}`)),
    );
    expect(searches.filter(({ isCovered }) => isCovered).length).toBeGreaterThanOrEqual(9);
    // An interval that is wide enough holds anything.
    expect(upperMedian(searches.map(({ width }) => width))).toBeLessThan(0.11);
    expect(upperMedian(searches.map(({ users, edge }) => Math.abs(users / edge - 1)))).toBeLessThan(0.04);
    for (const { users, failsAt, interval, levels } of searches) {
      const lead = sumOf(levels, ({ load, verdict }) =>
        load !== failsAt ? 0 : verdict === 'holds' ? 1 : -1,
      );
      expect([lead < 0, levels.some(({ load, verdict }) => load >= users && verdict === 'holds')]).toEqual([
        true,
        true,
      ]);
      expect([interval[0] <= users, users < failsAt, users <= interval[1]]).toEqual([true, true, true]);
    }
  });

  test('a fitted rate that no level had gets its users, and a level to stand for it', () => {
    const ratios = {
      50: 0.6,
      88: 0.97,
      90: 0.8,
      92: 1.08,
      94: 0.85,
      106: 0.95,
      108: 1.2,
      110: 1.02,
      112: 1.15,
    };
    const levels = Object.entries(ratios).map(([load, ratio]) => ({
      load: Number(load),
      verdict: ratio < 1 ? 'holds' : 'fails',
      checks: [{ criterion: 'p95', value: ratio, limit: 1, unit: 'ms', ok: ratio < 1, ratio }],
      ...reading(1, 35, { users: 2 * Number(load) }),
    }));
    const { rate, users } = conclude(levels, { searched: 'rate', least: 1, first: 50, most: 1e5 });
    expect([rate > 94, rate < 106, users]).toEqual([true, true, Math.round(2 * rate)]);
    expect([nearestHeld(levels, 97).load, nearestHeld(levels, 0)]).toEqual([94, undefined]);
  });

  test.each([
    [4.6, 'unknown', 'at 98 the app turned most visits away'],
    [125, 'app', "fails at 98; the limit is app's CPU"],
  ])('a full CPU is blamed for failed visits only if they cost it work: %d ms each', (ms, limit, words) => {
    // Of a search on oTree whose session ran out of seats.
    const level = (load, verdict, cpuMsPerVisit, more) => ({
      ...reading(100, 95, { probes: { app: { cpu: 95, full: 95, cpuMsPerVisit } }, ...more }),
      ...{ load, verdict, reasons: [] },
    });
    const refused = { failureRate: 0.99, error: 'GET /room/survey answered 404' };
    const levels = [level(64, 'holds', 131, {}), level(98, 'fails', ms, refused)];
    const { bottleneck, answer } = conclude(levels, { searched: 'users', least: 1, first: 4, most: 500 });
    expect([bottleneck, answer]).toEqual([limit, expect.stringContaining(words)]);
    expect(answer).toContain('The commonest error there was: GET /room/survey answered 404.');
  });

  test('levels that agree by luck near a blurred edge do not end it', () => {
    // Of a search on Meteor: the worst p95 over its limit. Four other searches of that app put the edge at 40 to 46.
    const loads = [20, 40, 80, 56, 50, 43, 46, 49, 47, 44, 46, 45, 45, 45, 46, 44];
    const ratios = [
      0.76, 0.91, 2.6, 1.24, 1.26, 0.99, 0.85, 1.15, 1.12, 0.82, 1.09, 0.88, 1.03, 1.03, 1.03, 0.94,
    ];
    const levels = ratios.map((ratio, index) => ({
      load: loads[index],
      verdict: ratio < 1 ? 'holds' : 'fails',
      checks: [{ criterion: 'p95', value: ratio, limit: 1, unit: 'ms', ok: ratio < 1, ratio }],
      ...reading(1, 35),
    }));
    const { endedBy, interval } = conclude(levels, { searched: 'users', least: 1, first: 20, most: 1e6 });
    expect([endedBy, interval[0] <= 42]).toEqual([null, true]);
  });

  test("bursts of other processes that come with three failing levels, and never at rest, are the app's own", async () => {
    vi.spyOn(HostWatch.prototype, 'rest').mockResolvedValue();
    const lines = [];
    const series = {
      studyConsole: { print: (line: string) => lines.push(line) },
      async run(name: string, { load: { users = 1 } }) {
        const machine = (second: number) => ({ busy: users > 4 && second > 7 ? 0.75 : 0.25 });
        const fold = tenSeconds({ stepMs: users > 4 ? 40 : 5, machine });
        return { fold, summary: summarize(fold), reading: reading(9, 40) };
      },
    };
    const found = await new CapacitySearch({ entries: [] }, series).run(() => {});
    expect(lines.filter((line) => line.includes('set aside'))).toHaveLength(2);
    expect(lines.join()).toContain("they count as the app's own");
    expect(found).toMatchObject({ users: 4, failsAt: 5, endedBy: 'app' });
    expect(found.levels.map(({ verdict }) => verdict)).not.toContain('noise');
  });

  test('a sharp edge takes no more levels than doubling, halving to 5% and running both ends again, and two', () => {
    const extra = Array.from({ length: 10 }, (_, index) => {
      const { levels, edge } = simulateSearch(APPS.queue, `sharp ${index}`);
      return levels.length - (Math.ceil(Math.log2(edge / 4)) + 1 + 4 + 2);
    });
    expect(upperMedian(extra)).toBeLessThanOrEqual(2);
  });

  test('says where the levels went both ways', () => {
    const { answer } = search((load, run) => (load < 16 || run === 2 ? 'holds' : 'fails'));
    expect(answer).toMatch(/^Holds 15 users, fails at 16; .* Some levels held and some failed at 16\./);
    expect(search((load) => (load < 16 ? 'holds' : 'fails')).answer).not.toContain('Some levels');
  });

  test('says that the edge moved, where the app holds less after each level', () => {
    let run = 0;
    const level = (x: number) => x * 1.02 ** run++;
    const { answer, interval, edge } = simulateSearch({ level }, 'growing');
    expect(answer).toContain('The edge moved during the search');
    expect(interval[0]).toBeLessThan(1.1 * (edge / 1.02 ** run));
  });

  test('runs a disturbed level again, and answers "at least" if the host stays noisy', () => {
    const passing = search((load, run) =>
      run === 2 || run === 3 ? 'noise' : load <= 62 ? 'holds' : 'fails',
    );
    expect(passing.levels.slice(2, 5).map(({ load }) => load)).toEqual([16, 16, 16]);
    expect(passing).toMatchObject({ endedBy: 'app', answer: expect.stringContaining('disturbed in 2 runs') });
    expect(passing.users).toBeGreaterThan(58);

    const lasting = search((load) => (load < 16 ? 'holds' : 'noise'));
    expect(lasting).toMatchObject({ users: 8, failsAt: null, interval: null, endedBy: 'noise' });
    expect(lasting.answer).toMatch(/^Holds at least 8 users; the host was too noisy/);
    expect(lasting.levels).toHaveLength(5);
  });

  test('gives each criterion its value and its limit, the worst first', () => {
    const thresholds = [parseThreshold('step', 'p(95)<200'), parseThreshold('step', 'count>10')];
    const fold = tenSeconds({ plan: { thresholds }, stepMs: 50 });
    const calm = new Map([['save', { p95: 15, errorMs: 2 }]]);
    const { verdict, checks, reasons } = judgeLevel(fold, summarize(fold), reading(9, 60), calm, true);
    expect(checks.map(({ criterion, value, limit, ratio }) => [criterion, value, limit, ratio])).toEqual([
      ['p95 of save', 50, 40, 1.25],
      ['CPU of app', 60, 80, 0.75],
      ['step: count>10', 20, 10, 0.5],
      ['step: p(95)<200', 50, 200, 0.25],
    ]);
    expect([verdict, reasons]).toEqual(['fails', ['p95 of save was 50 ms, 25% over its limit of 40 ms.']]);
    expect(describeBreach({ criterion: 'x', value: 0.25, limit: 0.01, unit: 'share' })).toBe(
      'x was 25%, 25 times its limit of 1%',
    );
  });

  test('a search that was stored with no criteria and no interval still has its table', () => {
    const stored = {
      ...search((load) => (load < 5 ? 'holds' : 'fails')),
      interval: undefined,
      failed: undefined,
    };
    const study = { kind: 'capacity', ...stored };
    expect(tableOf(study).header.slice(-2)).toEqual(['a visit', 'verdict']);
    expect(findingsOf(study)).toEqual([stored.answer]);
    expect(studyCsv(study)).toContain('holds,runs/x,,,\n');
  });

  test('the warm calm values count, unless the load has left the app slower or the host was disturbed', () => {
    const calm = (p50: number, p95: number) => new Map([['a', { p50, p95 }]]);
    const cold = calm(10, 14);
    const after = [calm(6, 8), calm(11, 16), calm(30, 40)].map((warm) => updateCalm(cold, warm).get('a').p95);
    expect(after).toEqual([8, 16, 14]);
    expect(lowerCalm(cold, calm(11, 16)).get('a').p95).toBe(14);
  });

  test('one hiccup does not set the calm value', () => {
    const totals = new Totals();
    totals.add(
      [],
      [
        [
          { metric: 'step', name: 'a' },
          { min: 100, max: 900, sum: 1402, buckets: [100, 4, 102, 1, 900, 1] },
        ],
      ],
    );
    expect(calmOf({ totals }, { steps: {} }).get('a').p95).toBe(102);
  });

  test('does not blame an app that only waited for a core', () => {
    const fold = tenSeconds({});
    const generator = { saturated: false, saturatedSeconds: 0, cpu: { mean: 10 }, cores: 2 };
    const summary = { status: 'failed', reasons: ['p95 was too long.'], generator, steps: {}, visits: {} };
    const verdict = (full: number, more: object) =>
      judgeLevel(fold, summary, reading(9, full, more), new Map(), false).verdict;
    expect(verdict(10, { competed: true })).toBe('generator');
    expect([
      verdict(10, {}),
      verdict(95, { competed: true }),
      verdict(10, { competed: true, failureRate: 0.2 }),
    ]).toEqual(['fails', 'fails', 'fails']);
  });

  test('names no limit that is only the generator or the bound', () => {
    expect(search((load) => (load <= 50 ? 'holds' : 'generator'))).toMatchObject({
      failsAt: null,
      bottleneck: 'generator',
      answer: 'Holds at least 48 users; the generator gave out at 64.',
    });
    expect(search(() => 'holds', 20)).toMatchObject({ users: 20, failsAt: null, endedBy: 'bound' });
    expect(search((load) => (load <= 40 ? 'holds' : load < 60 ? 'fails' : 'generator')).answer).toMatch(
      /^Holds (39|40) users, fails at 4[12]; the limit is app's CPU/,
    );
    expect(search(() => 'fails')).toMatchObject({ users: 0, failsAt: 1 });
    expect(search((load) => (load <= 1.5 ? 'holds' : 'fails'), 1e5, 'rate').rate).toBeCloseTo(1.475, 1);
  });
});

describe('a sweep', () => {
  const matrix = { users: [10, 100], cores: [1, 2], oplog: [true, false] };
  function sweep(repeat: number, readingOf, given = matrix) {
    const cells = matrixCells(given);
    const attempts = orderOf(cells.length, repeat, 's').map((turn) => ({
      ...turn,
      tookMs: 1,
      reading: readingOf(cells[turn.cell]),
    }));
    const rows = rowsOf(given, attempts);
    return { kind: 'sweep', matrix: given, attempts, rows, ...answersOf(given, rows, attempts) };
  }
  const story = ({ users, cores, oplog }, noise = 1) =>
    users === 10
      ? reading(100, 20)
      : reading(noise * 300 * (cores === 1 ? 1 : oplog ? 1.3 : 2), 99, { users });

  test('tells how a setting scales under each of the others, from the load that strained the app', () => {
    const { answers } = sweep(1, story);
    expect(answers).toContain(
      '2× cores (1 → 2) gave 1.3× passes a second and 1× p95, with users 100, oplog true.',
    );
    expect(answers).toContain('cores 1 → 2 helped most: 2× passes a second, with users 100, oplog false.');
    expect(answers.join()).toContain('noise between runs is not known');
  });

  test('its 95% intervals hold the truth about that often', () => {
    const draw = seededStream('noise');
    const normal = () => Math.sqrt(-2 * Math.log(1 - draw())) * Math.cos(2 * Math.PI * draw());
    const hits = Array.from({ length: 400 }, () => {
      const { effects } = sweep(2, (cell) => story(cell, Math.exp(0.1 * normal())));
      const [low, high] = effects[0].interval;
      return low <= 1.3 && 1.3 <= high;
    });
    expect(hits.filter(Boolean).length / 400).toBeGreaterThan(0.92);
    expect(hits.filter(Boolean).length / 400).toBeLessThan(0.98);
  });

  test('counts the passes of visits that began in the warm-up and ended after it', () => {
    const run = record();
    run.plan.warmupMs = 2000;
    const fold = new Fold(run);
    for (const [second, warmup] of [
      [1, true],
      [3, true],
      [5, undefined],
    ]) {
      const counts = ['started', 'passed'].map((what) => [
        { metric: `visit.${what}`, scenario: 'survey', warmup },
        10,
      ]);
      fold.add({ type: 'batch', source: 1, second, counts, timings: [], gauges: {}, failures: [] });
    }
    fold.add({ type: 'end', elapsedMs: 6000, interruptedBy: null });
    expect(figuresOfRun('x', fold, summarize(fold))).toMatchObject({ passed: 20, throughput: 5 });
  });

  test('says what it cannot show', () => {
    expect(sweep(1, () => reading(100, 20))).toMatchObject({
      effects: [],
      answers: [expect.stringContaining('never strained the app')],
    });
    expect(sweep(1, (cell) => ({ ...story(cell), competed: true })).answers.join()).toContain(
      'competed for the same cores',
    );
    const keptUp = sweep(1, ({ users }) => reading(10 * users, users === 10 ? 20 : 80, { users }));
    expect(keptUp).toMatchObject({
      effects: [],
      answers: [expect.stringContaining('never strained the app')],
    });
    const invalid = sweep(1, (cell) => ({ ...story(cell), status: cell.cores === 2 ? 'invalid' : 'passed' }));
    expect(invalid.effects.map(({ setting }) => setting)).toEqual(['oplog']);
    expect(invalid.answers.at(-1)).toContain('4 cells had no valid run');
  });

  test('each round has every cell once, in another order', () => {
    const rounds = [1, 2].map((round) =>
      orderOf(8, 2, 's')
        .filter((turn) => turn.round === round)
        .map(({ cell }) => cell),
    );
    expect(rounds[0]).not.toEqual(rounds[1]);
    for (const round of rounds) expect(round.toSorted()).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  });

  test("a setting's value stays text in CSV and Markdown", () => {
    const study = sweep(1, () => reading(1, 1), { mode: ['=1+1', '<b>|x'] });
    expect(studyCsv(study)).toContain("\n'=1+1,");
    expect(studyMarkdown(study)).toContain('\\<b\\>\\|x');
  });
});
