import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { resolveThresholds } from '../../runner/config/thresholds.ts';
import { parseThreshold, splitThreshold } from '../../runner/gate/parse.ts';
import { summarize } from '../../runner/gate/verdict.ts';
import { Fold } from '../../runner/metrics/fold.ts';
import { Recorder } from '../../runner/metrics/recorder.ts';
import { UsageError } from '../../runner/core/errors.ts';

const parse = (text: string) => parseThreshold(...splitThreshold(text));

describe('reading thresholds', () => {
  test.each([
    [
      'step{name:submit}: p(95)<500',
      { metric: 'step', tags: { name: 'submit' }, aggregate: { percentile: 95 }, operator: '<', limit: 500 },
    ],
    ['step{ name: a > b , scenario:x }:avg <= 1.5s', { tags: { name: 'a > b', scenario: 'x' }, limit: 1500 }],
    ['http{name:GET /survey/:id}: max<1s', { tags: { name: 'GET /survey/:id' } }],
    ['step{name:"a, {b}: \\"c\\""}: med<1', { tags: { name: 'a, {b}: "c"' } }],
    ['visit.failed: rate<1%', { aggregate: 'rate', limit: 0.01 }],
    ['memory{probe:app}: max<1.5GB', { limit: 1.5e9 }],
    ['coupons: count===0', { metric: 'custom', tags: { name: 'coupons' }, operator: '==' }],
  ])('%s', (text, expected) => expect(parse(text)).toMatchObject(expected));

  test.each([
    ['step p(95)<500', 'colon'],
    ['step{name:a}', 'colon'],
    ['step: p95<500', 'p(95)'],
    ['step: p(0.95)<500', 'p(95)'],
    ['step: p(101)<500', '0 to 100'],
    ['step: p(95)<fast', 'not a number'],
    ['step: p(95)=500', 'cannot be read'],
    ['step: rate<0.1', 'no test'],
    ['steps: p(95)<500', 'did you mean "step"'],
    ['ddp.methods.slow: max<1', 'no metric'],
    ['step{nmae:a}: max<1', 'no tag'],
    ['step{name:a,b}: max<1', 'quote'],
    ['step{name:}: max<1', 'empty'],
    ['visit.failed: rate<5', 'fraction'],
    ['visit.failed: p(95)<5', 'no test'],
    ['visit.failed: count<0', 'never pass'],
    ['cpu: count<5', 'no test'],
    ['cpu: avg<5s', 'no unit'],
  ])('%s is refused', (text, words) => {
    expect(() => parse(text)).toThrow(
      expect.toSatisfy(({ message, hint }: any) => `${message} ${hint}`.includes(words)),
    );
  });

  test('any name can be written as a JSON string', () => {
    const name = fc.string({
      unit: fc.oneof(
        fc.constantFrom(...',}{":\\ '),
        fc.string({ unit: 'binary', minLength: 1, maxLength: 1 }),
      ),
      minLength: 1,
    });
    fc.assert(
      fc.property(
        name,
        (given) => parse(`step{name:${JSON.stringify(given)},scenario:s}: max<1`).tags.name === given,
      ),
      { seed: 1 },
    );
  });

  test('any other text is read or refused, and never crashes', () => {
    const text = fc.string({
      unit: fc.constantFrom(
        'step',
        'cpu',
        'constructor',
        '{',
        '}',
        ':',
        ',',
        '"',
        '\\',
        'name',
        'p(',
        ')',
        '9',
        '<',
        '=',
        ' ',
        'max',
        's',
      ),
      maxLength: 14,
    });
    fc.assert(
      fc.property(text, (given) => {
        try {
          expect(parse(given).limit).toBeGreaterThanOrEqual(0);
        } catch (error) {
          expect(error).toBeInstanceOf(UsageError);
        }
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});

/** A run of 20 s in which scenario `a` passes a visit each second. `each` records more. */
function runOf(
  thresholds: string[],
  each: (recorder: Recorder, second: number, fold: Fold) => void = () => {},
  plan = {},
) {
  const scenarios = [{ name: 'a' }, { name: 'b' }];
  const fold = new Fold({
    plan: { thresholds: thresholds.map(parse), scenarios, probes: { app: {} }, warmupMs: 0, ...plan },
  } as any);
  for (let second = 0; second < 20; second++) {
    const recorder = new Recorder(1, () => second * 1000);
    for (const metric of ['visit.started', 'visit.passed']) recorder.count({ metric, scenario: 'a' });
    recorder.time({ metric: 'step', name: 'open', scenario: 'a' }, (second + 1) * 10);
    recorder.count({ metric: 'step.passed', name: 'open', scenario: 'a' });
    each(recorder, second, fold);
    for (const batch of recorder.flush()) fold.add(batch);
  }
  fold.add({ type: 'end', elapsedMs: 20_000, interruptedBy: null });
  return summarize(fold);
}

describe('the verdict', () => {
  const failing = (scenario: string) => (recorder: Recorder, second: number) => {
    if (second < 5)
      for (const metric of ['visit.started', 'visit.failed']) recorder.count({ metric, scenario });
  };

  test.each([
    ['step: p(95)<191', 190, true],
    ['step{name:open}: med<100', 100, false],
    ['step{scenario:a}: avg<=105', 105, true],
    ['step: perSecond>=1', 1, true],
    ['visit.failed: count==0', 0, true],
    ['visit.dropped: rate==0', 0, true],
    ['step.failed{name:open}: count<1', 0, true],
    ['step.failed{name:never}: count<1', null, false],
    ['step{name:never}: count==0', null, false],
    ['visit.failed{scenario:b}: count==0', null, false],
    ['ddp.method.failed: count==0', null, false],
    ['coupons: count==0', null, false],
    ['cpu: max<80', null, false],
  ])('%s is %s', (text, value, ok) => {
    expect(runOf([text])).toMatchObject({ thresholds: [{ value, ok }], status: ok ? 'passed' : 'failed' });
  });

  test('a failed visit fails the run, unless a threshold on its own scenario allows it', () => {
    expect(runOf([], failing('a')).status).toBe('failed');
    expect(runOf(['visit.failed: rate<=0.2'], failing('a'))).toMatchObject({
      status: 'passed',
      thresholds: [{ value: 0.2 }],
    });
    expect(runOf(['visit.failed{scenario:a}: rate<0.5'], failing('b')).status).toBe('failed');
    expect(runOf(['visit.dropped: count<9'], failing('a')).status).toBe('failed');
  });

  test('a visit that never reported its end counts as interrupted, and a lost worker outranks a failure', () => {
    const summary = runOf(['step: max<1'], (recorder, second, fold) => {
      if (second === 0) recorder.count({ metric: 'visit.started', scenario: 'b' });
      if (second === 1) fold.add({ type: 'lost', second, message: 'Worker 2 died.' });
    });
    expect(summary).toMatchObject({ status: 'invalid', visits: { started: 21, passed: 20, interrupted: 1 } });
  });

  test("a step's tag takes in the steps within it", () => {
    const summary = runOf(['http.failed{step:pay}: count==0'], (recorder) => {
      for (const step of ['pay', 'pay > card', 'payroll'])
        recorder.count({ metric: 'http.calls', name: 'GET /', step });
      for (const step of ['pay > card', 'payroll'])
        recorder.count({ metric: 'http.errors', name: 'GET /', step });
    });
    expect(summary.thresholds).toMatchObject([{ value: 20, ok: false }]);
  });

  test('a threshold on a probe does not pass on a gap', () => {
    const sampled = (seconds: number) =>
      runOf(['cpu{probe:app}: avg<80'], (_, second, fold) => {
        if (second < seconds)
          fold.add({ type: 'probe', name: 'app', second, cpuMs: 400, overMs: 1000, memory: 1 });
      });
    expect(sampled(20)).toMatchObject({
      thresholds: [{ value: 40, ok: true }],
      probes: { app: { cpuMsPerVisit: 400 } },
    });
    expect(sampled(10).thresholds).toMatchObject([{ value: null, ok: false }]);
  });
});

describe('margins, gaps and aborts', () => {
  test('a margin is negative when its threshold failed, whichever way that points', () => {
    const tests = [
      'step: max<250',
      'step: max<150',
      'step: min>4',
      'step: count>=30',
      'step: count==18',
      'step{name:x}: max<1',
    ];
    expect(runOf(tests).thresholds.map(({ margin }) => margin)).toEqual([50, -50, 6, -10, -2, null]);
  });

  test('a short gap spoils a peak but not a mean, and a probe with no CPU is not pooled', () => {
    const sample = (_: Recorder, second: number, fold: Fold) => {
      fold.add({ type: 'probe', name: 'db', second, overMs: 1000 });
      if (second > 2) fold.add({ type: 'probe', name: 'app', second, overMs: 1000, cpuMs: 400, memory: 1 });
    };
    const { thresholds } = runOf(['cpu: avg<80', 'cpu: max<80', 'cpu{probe:db}: avg<80'], sample, {
      probes: { app: {}, db: {} },
    });
    expect(thresholds.map(({ value }) => value)).toEqual([40, null, null]);
  });

  test.each([
    [{ threshold: 'count>10', abortOnFail: true }, 'start of every run'],
    [{ threshold: 'max<10', delayAbortEval: '5s' }, 'without abortOnFail'],
  ])('%j is refused', (given, words) => expect(() => resolveThresholds({ step: given })).toThrow(words));
});

describe('saturation', () => {
  const strained = (isStrained: (second: number) => boolean, { busy = 1, pageMs = 200 } = {}, plan = {}) =>
    runOf(
      [],
      (recorder, second, fold) => {
        const now = isStrained(second);
        recorder.time({ metric: 'generator.delay', name: 'page' }, now ? pageMs : 1);
        recorder.time({ metric: 'visit.think', scenario: 'a' }, 49_500);
        fold.add({
          type: 'generator',
          second,
          cpuMs: 500,
          overMs: 1000,
          memory: 1,
          cores: 2,
          busy: now ? busy : 0.3,
          freeMemory: 1e9,
        });
      },
      plan,
    );

  test('a lasting one makes the run invalid, and says how many users would fit', () => {
    const summary = strained((second) => second >= 10);
    expect(summary).toMatchObject({
      status: 'invalid',
      diagnosis: { bottleneck: 'generator' },
      generator: { saturatedSeconds: 10 },
    });
    // 70% of 2 cores serve 2.8 visits of 500 ms a second, and each lasts 50 s.
    expect(summary.reasons[0]).toContain('about 140 users');
    expect(strained((second) => second >= 10, {}, { allowSaturation: true })).toMatchObject({
      status: 'passed',
      generator: { saturated: true },
    });
  });
  test('so do single seconds, once they keep coming', () => {
    const scattered = (spikes: number) => {
      const fold = new Fold({ plan: { thresholds: [], scenarios: [], probes: {}, warmupMs: 0 } } as any);
      for (let second = 0; second < 100; second++) {
        const recorder = new Recorder(1, () => second * 1000);
        recorder.time(
          { metric: 'generator.delay', name: 'loop' },
          second % 8 === 7 && second < spikes * 8 ? 500 : 1,
        );
        fold.add(recorder.flush()[0]!);
      }
      return summarize(fold).generator.saturated;
    };
    expect([scattered(9), scattered(10)]).toEqual([false, true]);
  });
  test('one blocked worker among calm ones does too', () => {
    const summary = runOf([], (_, second, fold) => {
      [1, 1, 5000].forEach((delayMs, index) => {
        const worker = new Recorder(index + 1, () => second * 1000);
        worker.time({ metric: 'generator.delay', name: 'loop' }, delayMs);
        fold.add(worker.flush()[0]!);
      });
    });
    expect(summary.status).toBe('invalid');
  });
  test('a spike at the start, a lone second, a slow page on idle cores and busy cores with no delay do not', () => {
    const runs = [
      strained((second) => second < 4),
      strained((second) => second === 9),
      strained(() => true, { busy: 0.5 }),
      strained(() => true, { pageMs: 3 }),
    ];
    expect(runs.map(({ status }) => status)).toEqual(['passed', 'passed', 'passed', 'passed']);
  });
});
