// Stored results: those of format 1, and those that are torn, damaged or newer.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import type { Summary } from '../../runner/core/summary.ts';
import { listRuns } from '../../runner/storage/list-runs.ts';
import { aftermath } from '../support/aftermath.ts';
import { ROOT, type Project } from '../support/cli.ts';
import { project } from '../support/scratch.ts';

const SAMPLES = join(ROOT, 'tests/samples/stored');
const LOG = readFileSync(join(SAMPLES, 'run/events.jsonl'), 'utf8');
const LINES = LOG.trimEnd().split('\n');
const FAILING_LINE = LINES.findIndex((line) => line.includes('"visit.failed"'));

function copyOfSamples(): Project {
  const folder = project();
  cpSync(SAMPLES, folder.folder, { recursive: true });
  return folder;
}

/** What was measured. How it is worded, judged and diagnosed may change from version to version. */
function measuredIn({
  status,
  seed,
  startedAt,
  duration,
  visits,
  steps,
  ddp,
  probes,
  errors,
  thresholds,
}: Summary) {
  const each = <Value>(all: Record<string, Value>, pick: (one: Value) => unknown) =>
    Object.fromEntries(Object.entries(all).map(([name, one]) => [name, pick(one)]));
  return {
    ...{ status, seed, startedAt, duration, visits, errors },
    steps: each(steps, ({ passed, failed, response, wall }) => ({ passed, failed, response, wall })),
    methods: each(ddp.methods, ({ errors, result, updated }) => ({ errors, result, updated })),
    probes: each(probes, ({ cpu, memory }) => ({ cpu, memory })),
    thresholds: thresholds.map(({ metric, test, value, ok }) => ({ metric, test, value, ok })),
  };
}

describe('format 1', () => {
  test('a run gives the numbers that it gave when it was made, in every form', async () => {
    const folder = copyOfSamples();
    const then = folder.summary('run');
    const [report, ...forms] = await Promise.all([
      folder.cli('report', 'run', '--json'),
      ...['markdown', 'csv', 'junit'].map((format) => folder.cli('report', 'run', '--format', format)),
    ]);
    const now: Summary = JSON.parse(report.stdout);
    expect(measuredIn(now)).toMatchObject(measuredIn(then));
    // As the app counted them.
    expect(now).toMatchObject({
      status: 'failed',
      visits: { started: 22, passed: 21, failed: 1 },
      ddp: {
        methods: { 'answers.save': { result: { count: 20 } } },
        subscriptions: { questions: { ready: { count: 22 } } },
      },
      errors: [{ step: 'missing', count: 1 }],
    });
    expect(Object.keys(now.probes)).toEqual(['app', 'node']);
    expect(folder.read('run/report.html')).toContain(
      readFileSync(join(SAMPLES, 'run/artifacts/visit-1.jpg'), 'base64'),
    );
    for (const { code, stdout } of forms)
      expect([code, stdout]).toEqual([0, expect.stringContaining('save')]);
  });

  test('a study opens, and the history lists it beside the run', async () => {
    const folder = copyOfSamples();
    const { stdout } = await folder.cli('report', 'study', '--json');
    expect(JSON.parse(stdout)).toMatchObject(
      JSON.parse(readFileSync(join(SAMPLES, 'study/study.json'), 'utf8')),
    );
    expect(folder.read('study/report.html')).toContain('runs/users-2');
    expect(listRuns(SAMPLES)).toMatchObject([
      { id: 'capacity', study: { kind: 'capacity', finished: true } },
      { id: 'sequential', result: { status: 'failed' } },
      { id: 'study', study: { kind: 'sweep', finished: true } },
      { id: 'run', result: { status: 'failed', passed: 21 } },
    ]);
  });

  test('a run with --max-duration keeps its verdict, and a capacity search its answer', async () => {
    const folder = copyOfSamples();
    const [compared, searched] = await Promise.all([
      folder.cli('compare', 'sequential', '--json'),
      folder.cli('report', 'capacity', '--json'),
    ]);
    const { verdict, measures } = JSON.parse(compared.stdout);
    expect([compared.code, verdict]).toEqual([1, 'regressed']);
    expect(measures[0]).toMatchObject({
      baseline: expect.closeTo(205, -1),
      candidate: expect.closeTo(604, -1),
    });
    // A share that went from none to all cannot have grown by more.
    expect(measures.find(({ statistic }) => statistic === 'tail').interval[1]).toBe(1);
    expect(JSON.parse(searched.stdout)).toMatchObject({ users: 3, failsAt: 4, interval: [3, 4] });
    expect(folder.read('capacity/report.html')).toContain('Holds 3 users, fails at 4');
  });

  test('a baseline stands for the run that it was made of', async () => {
    const folder = copyOfSamples();
    const compared = async (baseline: string) =>
      JSON.parse(
        (await folder.cli('compare', baseline, 'study/runs/users-2', '--allow-mismatch', '--json')).stdout,
      );
    const [byFile, byRun] = await Promise.all([compared('baseline.json'), compared('study/runs/users-1')]);
    expect(JSON.stringify(byFile)).toContain('answers.save');
    expect(byFile).toEqual({ ...byRun, baseline: { ...byRun.baseline, name: 'baseline.json' } });
  });
});

describe('a log that was cut short opens as interrupted', () => {
  const upTo = (line: number) => LINES.slice(0, line).join('\n');
  const end = JSON.stringify({ ...JSON.parse(LINES.at(-1)!), awaitsComparison: true });

  test.each([
    ['in the middle of a line', `${upTo(FAILING_LINE)}\n${LINES[FAILING_LINE]!.slice(0, 50)}`, 0],
    ['by a power cut, which left zeros', `${upTo(FAILING_LINE + 1)}\n${'\0'.repeat(5000)}`, 1],
    ['in a line after its end, which might have failed it', `${LOG}{"type":"hook-fai`, 1],
    ['before the comparison that it waited for', `${upTo(-1)}\n${end}\n`, 1],
  ])('%s', async (_, log, failed) => {
    const folder = project({ 'run/events.jsonl': log });
    const summary = await aftermath(folder, { code: null, output: '', out: 'run' });
    expect(summary).toMatchObject({ status: 'interrupted', visits: { failed } });
    expect(summary.visits.started).toBeGreaterThan(0);
  });
});

describe('what cannot be read is refused, with its place and the way out', () => {
  const withLine = (...lines: string[]) => LINES.toSpliced(FAILING_LINE, 1, ...lines).join('\n');
  const AT = `events.jsonl is damaged at line ${FAILING_LINE + 1}`;
  const newer = (path: string) =>
    readFileSync(join(SAMPLES, path), 'utf8').replace(/"format": ?1/, '"format":2');
  const cut = (path: string) => readFileSync(join(SAMPLES, path), 'utf8').slice(0, 300);
  const [RUN, STUDY, BASELINE] = ['run/events.jsonl', 'study/study.json', 'baseline.json'];

  test.each([
    [
      'a line of rubbish',
      RUN,
      withLine('\0\0 rubbish'),
      `${AT}: it is not JSON\nhint   restore it from a copy; or keep only its first ${FAILING_LINE} lines`,
    ],
    ['a line that is no event', RUN, withLine('{"type":"batch"}'), `${AT}: it is not an event`],
    [
      'a time years ahead',
      RUN,
      withLine('{"type":"lost","second":1e9,"message":""}'),
      `${AT}: its time is over a day`,
    ],
    ['the line with the failure taken out', RUN, withLine(), 'lines were lost or added'],
    ['two logs in one', RUN, LOG + LOG, 'a second run begins there'],
    ['a log with no beginning', RUN, LINES.slice(1).join('\n'), 'line 1: it does not begin a run'],
    ['an empty log', RUN, '', 'holds no event'],
    ['a plan with a part missing', RUN, LOG.replace('"loads":', '"other":'), 'run is damaged'],
    ['a newer run', RUN, newer(RUN), 'has format 2, and this busload reads up to 1\nhint   upgrade busload'],
    ['a cut study', STUDY, cut(STUDY), 'study.json cannot be read'],
    ['a newer study', STUDY, newer(STUDY), 'upgrade busload'],
    ['a cut baseline', BASELINE, cut(BASELINE), 'make it again'],
    ['a newer baseline', BASELINE, newer(BASELINE), 'upgrade busload'],
  ])('%s', async (_, path, text, words) => {
    const folder = project({ [path]: text });
    const [name] = path.split('/') as [string];
    const { code, stdout, stderr } = await folder.cli(
      ...(path === BASELINE ? ['compare', path, path] : ['report', name]),
    );
    expect({ code, stdout, wrote: folder.has(`${name}/report.html`) }).toEqual({
      code: 2,
      stdout: '',
      wrote: false,
    });
    expect(stderr).toContain(words);
    expect(stderr).toMatch(/^error .*\nhint .*\n$/);
  });
});
