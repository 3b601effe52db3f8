import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { readBaseline, writeBaseline } from '../../runner/analysis/comparison/baseline.ts';
import { compare } from '../../runner/analysis/comparison/compare.ts';
import { measureLabel, subjectLabel } from '../../runner/analysis/comparison/wording.ts';
import { overlayCompare, resolveRules, type CompareConfig } from '../../runner/config/compare.ts';
import type { Comparison } from '../../runner/core/comparison.ts';
import { UsageError } from '../../runner/core/errors.ts';
import type { Recorder } from '../../runner/metrics/recorder.ts';
import { compareFolders, readPairs, readSide } from '../../runner/storage/comparison.ts';
import { storeRun, type Script } from '../support/stored.ts';

const root = mkdtempSync(join(tmpdir(), 'bt-'));
afterAll(() => rmSync(root, { recursive: true }));
const run = (script?: Script) => storeRun(mkdtempSync(join(root, 'run-')), script);
const usual = run();

const against = (candidate: Script, config: CompareConfig = {}, baseline?: Script) =>
  compareFolders(baseline ? run(baseline) : usual, run(candidate), resolveRules(config));
const labels = ({ measures }: Comparison, verdict: string) =>
  measures.filter((one) => one.verdict === verdict).map(measureLabel);
const said = (words: string) =>
  expect.toSatisfy(
    (error: any) => error instanceof UsageError && `${error.message} ${error.hint}`.includes(words),
  );

describe('verdicts', () => {
  test('every measure has the value that the script gave it', async () => {
    const { verdict, measures } = await against({ steps: { open: 100, save: 105 }, cpuMs: 21, messages: 41 });
    expect(verdict).toBe('improved');
    expect(measures.map((one) => [measureLabel(one), one.baseline, one.candidate, one.verdict])).toEqual([
      ['step{name:open}: med', 200, 100, 'improved'],
      ['step{name:open}: p(95)', 204, 102, 'improved'],
      ['step{name:save}: med', 100, 105, 'same'],
      ['step{name:save}: p(95)', 102, 107, 'same'],
      ['ddp.method{name:save}: med', 50, 50, 'same'],
      ['ddp.method{name:save}: p(95)', 50, 50, 'same'],
      ['visit.failed: rate', 0, 0, 'same'],
      ['throughput: perSecond', 5, 5, 'same'],
      ['cpu{probe:app}: perVisit', 20, 21, 'same'],
      ['ddp.messages: perVisit', 40, 41, 'same'],
    ]);
  });

  const slower = { steps: { open: 200, save: 115 } };
  const [save, saveP95] = ['step{name:save}: med', 'step{name:save}: p(95)'];
  test.each<[string, Script, CompareConfig, string[]]>([
    ['a slower step', slower, {}, [save, saveP95]],
    ['within a wider tolerance', slower, { tolerance: '20%' }, []],
    ['under a floor', slower, { tolerance: '20ms' }, []],
    ["another step's tolerance", slower, { tolerances: { 'step{name:open}': '50%' } }, [save, saveP95]],
    ["one statistic's tolerance", slower, { tolerances: { 'step{scenario:survey}: p(95)': '50%' } }, [save]],
    ['ignored', slower, { ignore: ['step{name:save}'] }, []],
    ['CPU alone', { cpuMs: 26 }, {}, ['cpu{probe:app}: perVisit']],
    [
      'traffic alone, which a floor in ms does not hide',
      { messages: 80 },
      { tolerance: '1s' },
      ['ddp.messages: perVisit'],
    ],
    [
      'errors that the journey ignores',
      { errs: (visit) => visit % 5 === 0 },
      {},
      ['ddp.method.failed{name:save}: rate'],
    ],
    ['a vanished step', { steps: { open: 200 } }, { inconclusive: 'pass' }, [save, saveP95]],
    [
      'a vanished step, though only traffic is compared',
      { steps: { open: 200 } },
      { only: ['ddp.messages'] },
      [save, saveP95],
    ],
  ])('%s', async (_, script, config, regressed) => {
    const comparison = await against(script, config);
    expect(labels(comparison, 'regressed')).toEqual(regressed);
    expect(comparison.status).toBe(regressed.length > 0 ? 'failed' : 'passed');
  });

  test('failures that end early do not make a step faster, nor does mending them make it slower', async () => {
    const failing = { fails: (visit: number) => visit % 5 < 3 };
    const [broken, mended] = [await against(failing), await against({}, {}, failing)];
    expect(labels(broken, 'regressed')).toContain('visit.failed: rate');
    expect(labels(broken, 'improved')).toEqual([]);
    expect(labels(mended, 'regressed')).toEqual([]);
    expect(mended.reasons[0]).toContain('times of failures: 60% before, 0% now');
  });

  test.each<[string, Script, Script | undefined, string]>([
    ['one block', { seconds: 1 }, { seconds: 1 }, 'at least 3 times as much data'],
    [
      'an outage within one block',
      { fails: (_, second) => second === 20 || second === 21 },
      undefined,
      'visit.failed',
    ],
    [
      'both sides mostly failures',
      { fails: (visit) => visit > 4 },
      { fails: (visit) => visit > 4 },
      'times of failures',
    ],
    ['a probe that is gone', { cpuMs: null }, undefined, 'cpu{probe:app} is missing'],
    ['traffic that is gone', { messages: 0 }, undefined, 'ddp.messages is missing'],
  ])('%s is inconclusive', async (_, candidate, baseline, words) => {
    const comparison = await against(candidate, {}, baseline);
    expect(comparison).toMatchObject({ verdict: 'inconclusive', status: 'invalid' });
    expect(comparison.reasons.join(' ')).toContain(words);
    expect((await against(candidate, { inconclusive: 'pass' }, baseline)).status).toBe('passed');
  });

  test('a new step and another length are noted', async () => {
    const { status, notes } = await against({ steps: { open: 200, save: 100, extra: 5 }, seconds: 20 });
    expect([status, notes.join(' ')]).toEqual([
      'passed',
      expect.stringMatching(/lengths.*step\{name:extra\} is new/),
    ]);
  });

  test('a step that most visits now skip is noted', async () => {
    const { notes } = await against({ skips: (visit, step) => step === 'save' && visit % 10 > 0 });
    expect(notes.filter((note) => note.includes('as often'))).toEqual([
      expect.stringMatching(/save.* 10% as often/),
    ]);
  });

  test('a baseline whose visits all failed before a step does not make the candidate improved', async () => {
    const { verdict, reasons } = await against({}, {}, { fails: () => true, steps: { open: 200 } });
    expect([verdict, reasons[0]]).toEqual(['refused', expect.stringContaining('Every visit failed')]);
  });

  test('no failure in a few visits does not rule out a rise, however well the runs agree', async () => {
    const side = async () => {
      const runs = (await Promise.all([1, 2, 3].map(() => readSide(run({ seconds: 1 }))))).flat();
      const few = { metric: 'visit.failed', tags: {}, amounts: [0], per: [2], samples: 2 };
      return runs.map((one) => ({ ...one, tracks: [few] }));
    };
    const sides = { baseline: await side(), candidate: await side(), paired: false };
    expect(compare(sides, resolveRules({ only: ['visit.failed'] })).verdict).toBe('inconclusive');
  });

  test('beside an old build with no CPU to spare, times neither pass nor fail, and CPU is still judged', async () => {
    const judged = async (queuedMs: number, slowdown: number, plan = {}, cpuMs = 20) => {
      const ofOld = readFileSync(join(usual, 'events.jsonl'), 'utf8').trim().split('\n').slice(1, -1);
      const processes = [{ pid: 1, name: 'node', cpuMs: 100, memory: 1, maxCores: 1, queuedMs }];
      const events = ofOld.map((line) => ({ ...JSON.parse(line), old: true, processes }));
      const against = { url: 'http://old.test/', probes: { app: { kind: 'pid', pid: 2 } } };
      const folder = run({
        steps: { open: 200 * slowdown, save: 100 },
        cpuMs,
        plan: { against, ...plan },
        events,
      });
      return compare(await readPairs([folder]), resolveRules()).verdict;
    };
    expect([await judged(300, 1), await judged(300, 2)]).toEqual(['same', 'regressed']);
    expect([await judged(850, 1), await judged(850, 2)]).toEqual(['inconclusive', 'inconclusive']);
    expect([await judged(850, 2, { allowSaturation: true }), await judged(850, 1, {}, 40)]).toEqual([
      'regressed',
      'regressed',
    ]);
  });

  test('a copy of a run is not a second run', async () => {
    for (const name of ['a', 'b']) cpSync(usual, join(root, 'copies', name), { recursive: true });
    expect((await compareFolders(join(root, 'copies'), run())).runs).toEqual({ baseline: 1, candidate: 1 });
  });
});

describe('all that users feel', () => {
  const scenario = 'survey';
  const request = (recorder: Recorder, name: string, ms: number, isRefused = false) => {
    recorder.time({ metric: 'http', name, scenario }, ms);
    recorder.count({ metric: 'http.calls', name, scenario });
    if (isRefused) recorder.count({ metric: 'http.errors', name, scenario });
  };
  /** A journey with no steps, whose visits make 1,200 requests in all. */
  const api = (ms: (nth: number, second: number) => number, more?: Script['more']): Script => ({
    steps: {},
    hasNoMethod: true,
    more(recorder, visit, second) {
      for (let nth = 8 * visit; nth < 8 * visit + 8; nth++)
        request(recorder, 'GET /api', ms(nth, second) + (nth % 7));
      recorder.time({ metric: 'visit', scenario }, 9000);
      more?.(recorder, visit, second);
    },
  });
  const steady = api(() => 60);
  const rare = (every: number, ms: number) => api((nth) => (nth % every === 0 ? ms : 60));
  const [median, p95, tail] = ['med', 'p(95)', 'tail'].map((word) => `http{name:GET /api}: ${word}`) as [
    string,
    string,
    string,
  ];

  test.each<[string, Script, Script, CompareConfig, string[]]>([
    ['nothing', steady, steady, {}, []],
    ['a route, from 60 to 150 ms', api(() => 150), steady, {}, [median, p95]],
    ['one request in forty', rare(40, 2500), steady, {}, [tail]],
    ['that, under a floor for times', rare(40, 2500), steady, { tolerances: { http: '20ms' } }, [tail]],
    ['that, within a floor for times', rare(40, 2500), steady, { tolerance: '3s' }, []],
    ['that, within a floor for tails', rare(40, 2500), steady, { tolerances: { 'http: tail': '3pt' } }, []],
    ['a tail that both have', rare(40, 2500), rare(40, 2500), {}, []],
    ['a tail that has grown longer', rare(40, 5000), rare(40, 500), {}, [tail]],
    ['a tail that has grown more common', rare(21, 500), rare(80, 500), {}, [tail]],
    ['one stall', api((_, second) => (second === 9 ? 900 : 60)), steady, {}, []],
  ])('%s', async (_, candidate, baseline, config, regressed) => {
    const comparison = await against(candidate, config, baseline);
    expect(labels(comparison, 'regressed')).toEqual(regressed);
    expect(comparison.status).toBe(regressed.length > 0 ? 'failed' : 'passed');
  });

  test('a far tail that is too rare to count does not hide a near one that has grown', async () => {
    const busy = (ms: (ofThousand: number) => number): Script => ({
      ...steady,
      more(recorder, visit) {
        for (let nth = 40 * visit; nth < 40 * visit + 40; nth++)
          request(recorder, 'GET /api', ms((nth * 387) % 1000));
      },
    });
    const grown = busy((rank) => (rank < 9 ? 2500 : rank < 34 ? 300 : 60));
    const comparison = await against(
      grown,
      {},
      busy((rank) => (rank < 20 ? 300 : 60)),
    );
    expect(labels(comparison, 'regressed')).toEqual([tail]);
  });

  test('a scenario with no steps is judged by its calls, though another scenario has steps', async () => {
    const scenarios = [scenario, 'admin'].map((name) => ({
      name,
      kind: 'protocol',
      load: 0,
      weight: 1,
      use: {},
      people: {},
    }));
    const beside = (ms: number): Script => ({
      plan: { scenarios },
      more(recorder, visit) {
        if (visit > 3) return;
        for (const metric of ['visit.started', 'visit.passed']) recorder.count({ metric, scenario: 'admin' });
        recorder.count({ metric: 'ddp.method.calls', name: 'export', scenario: 'admin' });
        recorder.time({ metric: 'ddp.method', name: 'export', scenario: 'admin' }, ms);
      },
    });
    const { verdict, reasons } = await against(beside(150), {}, beside(60));
    expect([verdict, reasons[0]]).toEqual(['inconclusive', expect.stringContaining('name:export')]);
  });

  test("a tail's share is the true one, however the track was packed", async () => {
    const spread = (isSlow: (nth: number) => boolean) =>
      api((nth) => (isSlow(nth) ? 2500 : 50 + (nth % 301) / 10));
    const { measures, reasons } = await against(
      spread((nth) => nth % 1200 < 31 * 38 && nth % 38 === 0),
      {},
      spread(() => false),
    );
    expect(measures.find(({ statistic }) => statistic === 'tail')!.candidate).toBeCloseTo(31 / 1200, 6);
    expect(reasons).toEqual([expect.stringContaining('0% → 2.6% over 180 ms')]);
  });

  test.each<CompareConfig>([{}, { only: ['http'] }, { only: ['http.failed'] }])(
    'a renamed file, a rare route and a missing icon do not hold up the pass, with %j',
    async (config) => {
      const page = (bundle: string) =>
        api(
          () => 60,
          (recorder, visit) => {
            request(recorder, `GET /${bundle}.js`, 20);
            request(recorder, 'GET /favicon.ico', 3, true);
            if (visit === 7) request(recorder, 'GET /rare', bundle.length * 10);
          },
        );
      expect((await against(page('longer'), config, page('old'))).reasons).toEqual([]);
    },
  );

  const each = (metric: string, value: number, name?: string): Script => ({
    more: (recorder) => recorder.time({ metric, name, scenario }, value),
  });
  const counted = (all: string, bad: string, every: number): Script => ({
    more(recorder, visit) {
      recorder.count({ metric: all, name: 'x', scenario });
      if (visit % every === 1) recorder.count({ metric: bad, name: 'x', scenario });
    },
  });
  const disruption = { kind: 'disconnect', atMs: 12_000, share: 1, forMs: 0 } as const;
  const disrupted = (slowSeconds: number): Script => ({
    more: (recorder, _, second) =>
      recorder.time(
        { metric: 'step', name: 'poll', scenario },
        second >= 12 && second < 12 + slowSeconds ? 900 : 30,
      ),
    steps: {},
    plan: { disruptions: [disruption] },
    eventsAt: { 12: [{ type: 'disruption', second: 12, index: 0, disruption }] },
  });
  test.each<[string, Script, Script]>([
    ['vitals.lcp: med', each('vitals.lcp', 900), each('vitals.lcp', 600)],
    ['vitals.inp: med', each('vitals.inp', 200), each('vitals.inp', 40)],
    ['vitals.cls: med', each('vitals.cls', 0.2), each('vitals.cls', 0)],
    ['delivery{name:move}: med', each('delivery', 90, 'move'), each('delivery', 60, 'move')],
    [
      'graphql.operation{name:Poll}: med',
      each('graphql.operation', 90, 'Poll'),
      each('graphql.operation', 60, 'Poll'),
    ],
    [
      'audit.lost{name:x}: rate',
      counted('audit.saved', 'audit.lost', 6),
      counted('audit.saved', 'audit.lost', 1),
    ],
    [
      'http.failed{name:x}: rate',
      counted('http.calls', 'http.errors', 6),
      counted('http.calls', 'http.errors', 1),
    ],
    ['recovery{name:disconnect}: mean', disrupted(10), disrupted(1)],
  ])('%s regresses', async (label, worse, usual) => {
    expect(labels(await against(worse, {}, usual), 'regressed')).toContain(label);
    expect((await against(usual, {}, usual)).reasons).toEqual([]);
  });
});

describe('runs that are not alike', () => {
  const machine = { record: { machine: { cpu: 'Another CPU', cores: 2, platform: 'linux x64' } } };
  test.each<[string, Script]>([
    ['different machines', machine],
    ['different loads', { plan: { loads: [{ shape: { kind: 'burst', people: 9 } }] } }],
    ['different think times', { plan: { thinkScale: 0.5 } }],
    ['stopped by SIGINT', { interruptedBy: 'SIGINT' }],
    [
      'from the dashboard',
      { events: [{ type: 'control', second: 1, atMs: 1000, action: { kind: 'pause' } }] },
    ],
    ['ended it early', { events: [{ type: 'aborted', second: 1, message: 'Too slow.' }] }],
    ['A worker died', { events: [{ type: 'lost', second: 1, message: 'A worker died.' }] }],
  ])('%s: refused on either side, unless that is allowed', async (words, script) => {
    const passing: CompareConfig = { inconclusive: 'pass' };
    for (const comparison of [await against(script, passing), await against({}, passing, script)]) {
      expect(comparison).toMatchObject({ verdict: 'refused', status: 'invalid' });
      expect(comparison.reasons[0]).toContain(words);
    }
    const allowed = await against(script, { allowMismatch: true });
    expect([allowed.status, allowed.notes[0]]).toEqual(['passed', expect.stringContaining(words)]);
  });

  test('counts can be compared across machines and in one block, and a note steers nothing', async () => {
    const events: Script['events'] = [
      { type: 'control', second: 0, atMs: 0, action: { kind: 'note', text: 'Hm' } },
    ];
    const comparison = await against({ ...machine, seconds: 1, events }, { only: ['ddp.messages'] });
    expect(comparison.verdict).toBe('same');
  });

  test('a choice of measures that leaves nothing to decide does not pass', async () => {
    expect((await against({}, { only: ['step{name:svae}'] })).reasons[0]).toContain(
      'no measure "step{name:svae}"',
    );
    expect((await against({}, { ignore: ['step', 'ddp.method'] })).status).toBe('invalid');
  });
});

describe('the baseline file', async () => {
  const digests = await readSide(usual);
  const text = writeBaseline(digests);
  const saved = (bytes: string | Buffer) => {
    writeFileSync(join(root, 'baseline.json'), bytes);
    return join(root, 'baseline.json');
  };

  test.each<[string, string | Buffer]>([
    ['as written', text],
    ['by Notepad', `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ["by PowerShell's >", Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['by a formatter', JSON.stringify(JSON.parse(text), null, '\t')],
  ])('saved %s, it compares as its run does', async (_, bytes) => {
    const candidate = run({ steps: { open: 260, save: 100 } });
    const byRun = await compareFolders(usual, candidate);
    const name = saved(bytes);
    expect(await compareFolders(name, candidate)).toEqual({
      ...byRun,
      baseline: { ...byRun.baseline, name },
    });
  });

  test.each([
    ['is damaged', text.slice(0, -40)],
    ['merge conflict', `<<<<<<< HEAD\n${text}`],
    ['should have', text.replace(/.*"name":"open".*\n/, '')],
    ['damaged at runs.0.tracks.0', text.replace('"values":[196', '"values":[999')],
    ['upgrade busload', text.replace('"format": 1', '"format": 2')],
    ["give the run's folder", '{ "format": 1, "seed": "1" }'],
    ['empty', ''],
  ])('one that is not sound is refused: %s', async (words, bytes) => {
    await expect(readSide(saved(bytes))).rejects.toEqual(said(words));
  });

  test('after any slip of the hand it is refused, or still gives numbers', () => {
    const slip = fc.constantFrom('', '0', '-', '9e99', '[', 'null', '"', ',');
    fc.assert(
      fc.property(fc.nat(text.length - 1), slip, (at, put) => {
        let baseline;
        try {
          baseline = readBaseline(text.slice(0, at) + put + text.slice(at + 1), 'file');
        } catch (error) {
          return error instanceof UsageError;
        }
        const { measures } = compare({ baseline, candidate: digests, paired: false }, resolveRules());
        return !measures.some(({ baseline, p, interval }) =>
          [baseline, p, ...(interval ?? [])].some(Number.isNaN),
        );
      }),
      { seed: 1, numRuns: 250 },
    );
  });
});

describe('rules', () => {
  test("flags win over the config's, part by part", () => {
    const own = { tolerance: '20%,8ms', tolerances: { 'ddp.bytes': '1KB' } };
    const { tolerances } = resolveRules(
      overlayCompare(own, { tolerance: ['30%', 'step{name:a=b}=2s', 'ddp.bytes=2%'] }),
    );
    expect(tolerances).toMatchObject([
      { of: null, share: 0.3, floor: 8 },
      { of: { metric: 'step', tags: { name: 'a=b' } }, floor: 2000 },
      { of: { metric: 'ddp.bytes' }, share: 0.02, floor: 1000 },
    ]);
  });

  test.each<[CompareConfig, string]>([
    [{ tolerance: '0.1' }, 'such as 10%'],
    [{ tolerance: '-5%' }, 'cannot be read'],
    [{ tolerances: { 'ddp.bytes': '5ms' } }, 'such as 5B'],
    [{ ruleOut: '25' }, '25%'],
    [{ only: ['ddp.message'] }, 'did you mean "ddp.messages"'],
    [{ only: ['step: p(99)'] }, 'med, p(95), tail'],
    [{ ignore: ['cpu{name:app}'] }, 'no tag'],
  ])('%j is refused', (config, words) => expect(() => resolveRules(config)).toThrow(said(words)));

  test("any measure's label picks that measure", () => {
    const name = fc.string({ unit: fc.constantFrom(...',}{":\\ =aé\n'), minLength: 1 });
    fc.assert(
      fc.property(name, (given) => {
        const only = [`${subjectLabel({ metric: 'step', tags: { name: given } })}: med`];
        return resolveRules({ only }).only[0]!.tags.name === given;
      }),
      { seed: 1 },
    );
  });
});
