import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { answersOf } from '../../runner/analysis/study/sweep-effects.ts';
import { matrixCells, orderOf, rowsOf } from '../../runner/analysis/study/cells.ts';
import { conclude, nextLoad } from '../../runner/analysis/study/search.ts';
import { studyCsv, studyMarkdown } from '../../runner/outputs/study.ts';
import { seededStream } from '../../runner/schedule/seeds.ts';
import { calmOf, judgeLevel } from '../../runner/analysis/study/criteria.ts';
import { Totals } from '../../runner/metrics/totals.ts';
import { figuresOfRun } from '../../runner/analysis/study/run-figures.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { Fold } from '../../runner/metrics/fold.ts';
import { record } from '../support/feed.ts';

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

describe('a capacity search', () => {
  test('brackets any capacity within 5%, and runs both ends twice', () => {
    const property = fc.property(fc.integer({ min: 1, max: 100_000 }), (truth) => {
      const { users, failsAt, levels, endedBy } = search((load) => (load <= truth ? 'holds' : 'fails'));
      expect([users <= truth, failsAt > truth, endedBy]).toEqual([true, true, 'app']);
      expect(failsAt - users).toBeLessThanOrEqual(Math.max(1, 0.05 * failsAt));
      for (const end of [users, failsAt]) expect(levels.filter(({ load }) => load === end)).toHaveLength(2);
    });
    fc.assert(property, { seed: 11 });
  });

  test('is not misled by any one run that goes the wrong way', () => {
    for (let fluke = 0; fluke < 12; fluke++) {
      const { users, failsAt } = search((load, run) => (load <= 62 !== (run === fluke) ? 'holds' : 'fails'));
      expect(users <= 62 && failsAt > 62 && failsAt - users <= 3, `${fluke}: ${users}, ${failsAt}`).toBe(
        true,
      );
    }
  });

  test('doubts a limit that rests on runs that disagree, with nothing tried above it', () => {
    const verdicts = ['fails', 'holds', 'fails'];
    const { answer } = search((load) => (load < 16 ? 'holds' : verdicts.shift()!), 16);
    expect(answer).toMatch(/^Holds 15 users, fails at 16; .* It also held once at 16, .* may be noise/);
    expect(search((load) => (load < 16 ? 'holds' : 'fails'), 16).answer).not.toContain('noise');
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
    const fold = { totals: new Totals(), losses: new Set() };
    const generator = { saturated: false, saturatedSeconds: 0, cpu: { mean: 10 }, cores: 2 };
    const summary = { status: 'failed', reasons: ['p95 was too long.'], generator, steps: {} };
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
    expect(search((load) => (load <= 40 ? 'holds' : load < 60 ? 'fails' : 'generator')).answer).toBe(
      "Holds 40 users, fails at 42; the limit is app's CPU.",
    );
    expect(search(() => 'fails')).toMatchObject({ users: 0, failsAt: 1 });
    expect(search((load) => (load <= 1.5 ? 'holds' : 'fails'), 1e5, 'rate').rate).toBe(1.5);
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
