// The gate from the command line, against the survey app.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { measureLabel } from '../../runner/analysis/comparison/wording.ts';
import type { Comparison } from '../../runner/core/comparison.ts';
import { journeyOf, ROOT } from '../support/cli.ts';
import { fixture, project, site } from '../support/scratch.ts';

const [CONFIG, BASELINE, JOURNEY] = ['busload.config.ts', 'baseline.json', 'survey.ts'].map((name) =>
  join(ROOT, 'tests/gate', name),
) as [string, string, string];
const regressed = (comparison: Comparison | undefined) =>
  comparison!.measures.filter(({ verdict }) => verdict === 'regressed').map(measureLabel);

test("the project's own gate: the survey app sends no more than its committed baseline says", async () => {
  const [folder, { url }] = [project(), await fixture()];
  const { code, output, summary } = await folder.run(
    '--config',
    CONFIG,
    '--url',
    url,
    '--baseline',
    BASELINE,
  );
  expect([code, summary.comparison?.verdict], output).toEqual([0, 'same']);

  const other = await folder.cli(
    'run',
    '--config',
    CONFIG,
    '--url',
    url,
    '--baseline',
    BASELINE,
    '--users',
    '2',
  );
  expect([other.code, other.stderr]).toEqual([2, expect.stringContaining('different loads')]);
});

test('that gate fails when the app sends its documents twice, and tells GitHub, JUnit and the report', async () => {
  const [folder, app] = [project({ 'summary.md': 'Earlier\n' }), await fixture('--copies', '1')];
  const flags = [
    '--config',
    CONFIG,
    '--url',
    app.url,
    '--baseline',
    BASELINE,
    '--out',
    'out',
    '--junit',
    'ci/junit.xml',
  ];
  const env = { GITHUB_ACTIONS: 'true', GITHUB_STEP_SUMMARY: 'summary.md' };
  const { code, stdout } = await folder.start(['run', ...flags], { env }).ended;
  const summary = folder.summary('out');
  expect([code, summary.status]).toEqual([1, 'failed']);
  expect(regressed(summary.comparison)).toEqual(['ddp.messages: perVisit', 'ddp.bytes: perVisit']);
  // Twelve questions, and a response that is added, changed three times and removed.
  const { baseline, candidate } = summary.comparison!.measures[0]!;
  expect(candidate! - baseline!).toBe(17);
  expect(stdout).toMatch(
    /^::stop-commands::(\S+)\n[^]*\n::\1::\n::error title=busload failed::ddp\.messages.*%25/,
  );

  for (const name of ['summary.json', 'report.html']) rmSync(join(folder.folder, 'out', name));
  const [, markdown, junit, again] = await Promise.all([
    folder.cli('report', 'out'),
    folder.cli('report', 'out', '--format', 'markdown'),
    folder.cli('report', 'out', '--format', 'junit'),
    folder.cli('compare', BASELINE, 'out', '--config', CONFIG, '--json'),
  ]);
  expect(folder.summary('out')).toEqual(summary);
  expect(folder.read('summary.md')).toBe(`Earlier\n\n${markdown.stdout}`);
  expect(folder.read('ci/junit.xml')).toBe(junit.stdout);
  expect(junit.stdout).toContain('failures="3"');
  expect([again.code, JSON.parse(again.stdout)]).toEqual([1, summary.comparison]);
});

test('--against names the step that is slower, and Prometheus sees both builds meanwhile', async () => {
  const [folder, old, fresh] = [
    project(),
    await fixture(),
    await fixture('--delay', 'responses.submit=2500'),
  ];
  // A busy machine bunches the visits into few blocks, which prove little when split among many measures.
  const only = ['--only', 'step: med'];
  const flags = [
    '--url',
    fresh.url,
    '--against',
    old.url,
    '--rate',
    '6/s',
    '--duration',
    '12s',
    ...only,
    '--think-scale',
    '0',
  ];
  const started = folder.start([
    'run',
    JOURNEY,
    ...flags,
    '--prometheus',
    '0',
    '--allow-saturation',
    '--out',
    'out',
  ]);
  const [, metrics] = await started.printed(/Prometheus: (\S+)/);
  await expect
    .poll(async () => (await fetch(metrics!)).text(), { timeout: 20_000 })
    .toMatch(/visit_started_total\{build="new".*\} [1-9].*\n.*build="old".*\} [1-9]/);
  const { code, output } = await started.ended;
  const { comparison, visits } = folder.summary('out');
  expect(code, output).toBe(1);
  expect(regressed(comparison)).toEqual(['step{name:submit}: med']);
  expect(comparison!.measures[0]!.samples).toEqual({
    baseline: (await old.stats()).completed,
    candidate: visits.passed,
  });
  expect(JSON.parse((await folder.cli('compare', 'out', ...only, '--json')).stdout)).toEqual(comparison);
});

/** An app whose one route takes that long, and which forgets every `losesEvery`th key. */
async function keeper(ms: number, losesEvery = Infinity) {
  const keys: string[] = [];
  let count = 0;
  return site({
    '/save': (request, response) => {
      if (++count % losesEvery !== 0) keys.push(request.url!.split('=')[1]!);
      setTimeout(() => response.end(), ms);
    },
    '/keys': (_, response) => response.end(JSON.stringify(keys)),
  });
}

const saver = (end: string, options = '{}') => `import { protocolJourney } from 'busload';
  export default protocolJourney('saver', async ({ http, think, audit, visit, group }) => {
    await http.post('/save?key=' + visit.id);
    audit.saved('keys', visit.id);
    ${end}
  }, ${options});`;

test('--max-duration goes on until a whole visit is seen and all is decided, and still fills the last group', async () => {
  const [old, fresh] = [await keeper(900), await keeper(900)];
  const folder = project({
    'saver.ts': saver(`await group.meet('all'); await think('3s');`, '{ group: 3 }'),
  });
  const flags = ['--url', fresh.url, '--against', old.url, '--rate', '20/s', '--allow-saturation'];
  const { code, output, summary, out } = await folder.run(
    'saver.ts',
    ...flags,
    '--duration',
    '2s',
    '--max-duration',
    '10m',
  );
  expect(code, output).toBe(0);
  expect(output).toMatch(/for 2s to 10m[^]*The load ended after \d+s: every measure is decided/);
  expect(folder.read(`${out}/events.jsonl`)).toContain('"open":["a whole visit of');
  const { visits, groups, comparison } = summary;
  expect(visits.passed).toBeGreaterThan(30);
  expect([groups!.formed * 3, groups!.broken, visits.started]).toEqual([visits.passed, 0, visits.passed]);
  expect(comparison!.measures.find(({ metric }) => metric === 'http')).toMatchObject({
    verdict: 'same',
    decides: true,
    samples: { baseline: visits.passed, candidate: visits.passed },
  });
  expect(JSON.parse((await folder.cli('compare', out, '--json')).stdout)).toEqual(comparison);
});

test('--max-duration stops at a slower route, in a journey with no steps, and both builds are audited', async () => {
  const [old, fresh] = [await keeper(200), await keeper(900, 3)];
  const folder = project({
    'saver.ts': saver(`await think('200ms');`),
    'busload.config.ts': `export default {
      audit: { keys: async ({ url }) => (await fetch(url + 'keys')).json() },
      timeouts: { settle: 0 },
      thresholds: { 'audit.lost': 'rate<0.5' },
      // The audit has no data until the load has ended, which must not keep the route from ending it.
      compare: { only: ['http: med', 'audit.lost'] },
    };`,
  });
  const flags = ['--url', fresh.url, '--against', old.url, '--rate', '20/s', '--allow-saturation'];
  const { code, output, summary } = await folder.run(
    'saver.ts',
    ...flags,
    '--duration',
    '8s',
    '--max-duration',
    '10m',
  );
  expect([code, output]).toEqual([1, expect.stringContaining('a regression is clear')]);
  expect(regressed(summary.comparison)).toContain('http{name:POST /save}: med');
  const { saved, lost } = summary.audit!.keys!;
  expect(lost).toBe(Math.floor(saved / 3));
  expect(summary.comparison!.measures.find(({ metric }) => metric === 'audit.lost')).toMatchObject({
    baseline: 0,
    candidate: expect.closeTo(lost / saved, 5),
    samples: { baseline: expect.closeTo(saved, -1), candidate: saved },
  });
});

test("--against sets up and probes each build, and is refused when one's visits reach the other", async () => {
  const fresh = await fixture();
  const old = await site({ '/': (_, response) => response.writeHead(302, { Location: fresh.url }).end() });
  const folder = project({
    'busload.config.ts': `export default {
      setup: ({ url }) => url,
      teardown: ({ url, shared }) => console.log('tears down', url, shared),
    };`,
    'page.ts': journeyOf(`console.log('visits', shared); await step('open', () => page.goto('/'));`, 'page'),
    'ddp.ts': `import { ddpJourney } from 'busload';
      export default ddpJourney('ddp', ({ ddp }) => ddp.subscribe('questions'), { url: '${fresh.url}' });`,
  });
  const flags = [
    '--url',
    fresh.url,
    '--against',
    old.url,
    '--users',
    '2',
    '--visits',
    '4',
    '--allow-saturation',
  ];
  const probes = ['--probe', `web=port:${new URL(fresh.url).port}`, '--probe', `db=pid:${process.pid}`];
  const [{ code, summary, output }, lone] = await Promise.all([
    folder.run('page.ts', 'ddp.ts', ...flags, ...probes, '--inconclusive', 'pass'),
    folder.cli('run', 'ddp.ts', ...flags, '--against-probe', `db=pid:${process.pid}`),
  ]);
  const { verdict, reasons, measures } = summary.comparison!;
  expect([code, verdict, reasons[0]]).toEqual([
    3,
    'refused',
    expect.stringMatching(/baseline.*2 visits .* reached the other build/),
  ]);
  expect(Object.values(summary.scenarios).map(({ visits }) => visits.passed)).toEqual([1, 1]);
  for (const { url } of [fresh, old]) {
    expect(output).toContain(`visits ${url}/`);
    expect(output).toContain(`tears down ${url}/ ${url}/`);
  }
  // The old build's probe is named after the app's.
  expect(measures.filter(({ tags }) => tags.probe === 'app')).toEqual([]);
  expect(summary.warnings.filter((line) => line.includes('not compared'))).toEqual([
    expect.stringContaining('"db"'),
  ]);
  expect([lone.code, lone.stderr]).toEqual([
    2,
    expect.stringContaining('only the old build has a probe "db"'),
  ]);
});

test('--repeat compares its runs together, and too few visits exit 3 unless that is accepted', async () => {
  const [folder, { url }] = [project(), await fixture()];
  const flags = ['--config', CONFIG, '--url', url, '--baseline', BASELINE, '--visits', '2', '--out', 'runs'];
  const { code, stdout } = await folder.cli('run', ...flags, '--repeat', '2', '--json');
  const outcome = JSON.parse(stdout);
  expect([code, outcome.runs.length]).toEqual([3, 2]);
  expect(outcome.comparison).toMatchObject({ verdict: 'inconclusive', runs: { baseline: 1, candidate: 2 } });
  expect(JSON.parse(folder.read('runs/outcome.json'))).toEqual(outcome);
  const [accepted, twice] = await Promise.all([
    folder.cli('compare', BASELINE, 'runs', '--config', CONFIG, '--inconclusive', 'pass'),
    folder.cli('run', ...flags, '--repeat', '3'),
  ]);
  expect([accepted.code, accepted.stdout]).toEqual([0, expect.stringContaining('times as much data')]);
  expect([twice.code, twice.stderr]).toEqual([2, expect.stringContaining('already holds runs')]);
});

test('abortOnFail ends a long run after its delay, as failed, and such a run is no baseline', async () => {
  const folder = project({
    'busload.config.ts': `export default { thresholds: {
      'step{name:never}': { threshold: 'max<1', abortOnFail: true },
      'step{name:submit}': [{ threshold: 'med<50', abortOnFail: true, delayAbortEval: '2s' }],
    } };`,
  });
  const { url } = await fixture('--delay', 'responses.submit=100');
  const { code, summary, out } = await folder.run(
    JOURNEY,
    '--url',
    url,
    '--users',
    '2',
    '--duration',
    '10m',
    '--think-scale',
    '0',
  );
  expect([code, summary.status]).toEqual([1, 'failed']);
  expect(summary.reasons.at(-1)).toMatch(/submit.*ended the run/);
  expect(summary.duration).toBeGreaterThanOrEqual(2000);
  const { value, margin } = summary.thresholds[1]!;
  expect(margin).toBeCloseTo(50 - value!);
  const refused = await folder.cli('report', out, '--format', 'baseline');
  expect([refused.code, refused.stdout, refused.stderr]).toEqual([
    2,
    '',
    expect.stringContaining('ended it early'),
  ]);
});
