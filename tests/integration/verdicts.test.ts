// Every way in which a run must not end green.
import { describe, expect, test } from 'vitest';
import { expectCountsToAddUp, expectNothingLeft } from '../support/aftermath.ts';
import { block, journeyOf } from '../support/cli.ts';
import { protocolOf } from '../support/live.ts';
import { project, site } from '../support/scratch.ts';

async function runJourney(source: string, ...flags: string[]) {
  const folder = project({ 'j.ts': source });
  const result = await folder.run('j.ts', '--url', (await site()).url, ...flags);
  expectCountsToAddUp(result.summary);
  await expectNothingLeft(folder);
  return result;
}

const runInBrowser = (body: string, ...flags: string[]) => runJourney(journeyOf(body), ...flags);
/** For what a worker does alike for every kind of user: a run without a browser costs half as much. */
const runBody = (body: string, ...flags: string[]) => runJourney(protocolOf(body), ...flags);

describe('a journey that fails exits 1', () => {
  test("errors are grouped by cause, with their step and the journey's line, and spare other visits", async () => {
    const { code, summary, stdout } = await runInBrowser(
      `if (visit.id <= 2) throw new Error('at once');
       if (visit.id === 3) await step('outer', () => step('inner', () => page.getByText('Nowhere').click({ timeout: 3000 })));
       if (visit.id === 4) { Promise.reject(new Error('forgotten')); await think('20s'); }
       if (visit.id === 5) expect(page.getByText('Nowhere')).toBeVisible();
       if (visit.id === 6) step('unawaited', async () => { await think(100); throw 'a string'; });
       if (visit.id === 8) think(100).then(() => step('forgotten', () => {}));
       if (visit.id === 7) { setTimeout(() => { throw new Error('from a timer'); }); await think('20s'); }
       await Promise.race([think('20s'), think(1)]);`,
      ...['--users', '4', '--visits', '9', '--allow-saturation'],
    );
    expect(code).toBe(1);
    expect(summary.visits).toMatchObject({ passed: 1, failed: 8 });
    expect(summary.errors[0]).toMatchObject({ message: 'at once', count: 2, location: 'j.ts:3', step: null });
    for (const error of [
      {
        message: "locator.click: Timeout 3000ms exceeded; waiting for getByText('Nowhere')",
        step: 'outer > inner',
        location: 'j.ts:4',
      },
      { message: 'forgotten (not awaited)', location: 'j.ts:5' },
      { message: expect.stringMatching(/toBeVisible.*not awaited/), location: 'j.ts:6' },
      { message: 'a string (not awaited)', step: 'unawaited' },
      { message: 'from a timer (not awaited)', location: 'j.ts:9' },
      { message: 'The journey returned while this was still to run (not awaited)', location: 'j.ts:8' },
    ]) {
      expect(summary.errors).toContainEqual(expect.objectContaining(error));
    }
    expect(stdout).toMatch(/2× at once\n +at j\.ts:3/);
  });

  test('also if its promise rejects only after the last visit has ended', async () => {
    const { code, stdout } = await runBody(
      `new Promise((_, reject) => setTimeout(() => reject(new Error('too late')), 700));`,
    );
    expect(code).toBe(1);
    expect(stdout).toContain('too late (not awaited)');
  });

  test("also if the config's own code does, whose output stays off --json's stdout", async () => {
    const folder = project({
      'j.ts': protocolOf(`await http.get('/'); await step('admin page', () => think('500ms'));`),
      'roles.csv': 'role\nadmin\n',
      'busload.config.ts': `console.log('loading');
        export default { data: 'roles.csv', setup() { console.log('seeding'); setTimeout(() => { throw new Error('pool broke'); }, 100); } };`,
    });
    const { code, stdout } = await folder.run('j.ts', '--url', (await site()).url, '--json');
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      reasons: [expect.stringContaining('pool broke')],
      steps: { 'admin page': { passed: 1 } },
    });
  });

  test('also if it hangs, and the step that hung keeps its time', async () => {
    const { code, summary } = await runBody(
      `await step('stuck', () => new Promise(() => {}));`,
      '--visit-timeout',
      '1s',
    );
    expect(code).toBe(1);
    expect(summary.errors).toMatchObject([
      { message: expect.stringContaining('within 1s (--visit-timeout)'), step: 'stuck' },
    ]);
    expect(summary.steps.stuck!.response.max).toBeGreaterThan(950);
  });
});

describe('thresholds', () => {
  test('true zeros pass, and any step can be named', async () => {
    const names = ['two words', 'a, b', '{x}: "y"', 'отправить 送信 ✓', '__proto__'];
    const thresholds = [
      ...names.map((name) => `step{name:${/[,}"]/.test(name) ? JSON.stringify(name) : name}}: count==1`),
      ...[
        'visit.failed: count==0',
        'step.failed: rate==0',
        'http.failed: count<1',
        'page.errors: count==0',
        'retries: count==0',
        'coupons: count==2',
        'lookup: max==12',
      ],
    ];
    const { code, summary } = await runInBrowser(
      `await page.goto('/');
       for (const name of ${JSON.stringify(names)}) await step(name, () => {});
       if (visit.id > 1) metrics.count('retries');
       metrics.count('coupons', 2);
       metrics.time('lookup', 12);`,
      ...thresholds.flatMap((text) => ['--threshold', text]),
    );
    expect(summary.thresholds.filter(({ ok }) => ok)).toHaveLength(thresholds.length);
    expect(code).toBe(0);
  });

  test('one on a step that never happened exits 1', async () => {
    const { code, stdout } = await runBody(
      `await step('open', () => {});`,
      '--threshold',
      'step{name:opne}: p(95)<500',
      '--threshold',
      'retrys: count<1',
    );
    expect(code).toBe(1);
    expect(stdout).toContain('step{name:opne}: p(95)<500 had no data. The steps were: open.');
    expect(stdout).toContain('retrys: count<1 had no data');
  });
});

describe('no verdict exits 3', () => {
  test('when nothing ran', async () => {
    const { code, stdout } = await runBody('', '--rate', '0/s', '--duration', '1s');
    expect(code).toBe(3);
    expect(stdout).toContain('No visit ran');
  });

  test('when --grace cut every visit off', async () => {
    const { code, summary } = await runInBrowser(
      `await step('long', () => page.getByText('Never').waitFor());`,
      '--users',
      '1',
      '--duration',
      '1s',
      '--grace',
      '1s',
    );
    expect(code).toBe(3);
    expect(summary).toMatchObject({
      visits: { interrupted: 1, failed: 0 },
      steps: { long: { interrupted: 1, response: { count: 1 } } },
    });
  });

  test("when the generator's own delays distort the run", async () => {
    const body = `await step('busy', () => ${block(900)}); await think(1);`;
    const folder = project({ 'j.ts': protocolOf(`for (let i = 0; i < 9; i++) { ${body} }`) });
    const { code, stdout } = await folder.cli('run', 'j.ts', '--url', (await site()).url);
    expect(code).toBe(3);
    expect(stdout).toMatch(/The generator was saturated for \d+ s.*can carry about \d+ user/);
  });
});

describe('bad input exits 2, before any load', () => {
  const FILES = {
    'j.ts': journeyOf(`await page.goto('/');`),
    'broken.ts': 'export default (;',
    'empty.ts': 'export default 5;',
    'one.csv': 'name\nAnn\n',
    'typo.config.ts': 'export default { treshold: {} };',
  };
  test.each([
    [['j.ts', '--threshold', 'step: p95<500'], 'did you mean p(95)?'],
    [['j.ts', '--threshold', 'step{scenario:nope}: max<1'], 'there is no scenario "nope"'],
    [['j.ts', '--duration', '30'], 'did you mean 30s?'],
    [['j.ts', '--users', 'many'], 'not a whole number'],
    [['j.ts', '--usres', '3'], 'Did you mean --users?'],
    [['j.ts', '--config', 'typo.config.ts'], 'did you mean "thresholds"?'],
    [['j.ts', '--probe', 'db=port:1'], 'listens on port 1'],
    [['j.ts', '--visits', '2', '--data', 'one.csv'], 'needs 2 rows'],
    [['broken.ts'], 'broken.ts:1'],
    [['empty.ts'], 'does not export a journey'],
    [['missing.ts'], 'no journey file missing.ts'],
  ])('%j', async (args, words) => {
    const [folder, app] = [project(FILES), await site()];
    const { code, stdout, stderr } = await folder.cli('run', ...args, '--url', app.url, '--json');
    expect({
      code,
      stdout,
      requests: app.requests,
      hasRun: folder.has('busload-runs'),
    }).toEqual({ code: 2, stdout: '', requests: [], hasRun: false });
    await expectNothingLeft(folder);
    expect(stderr).toContain(words);
  });

  test('an app that is not listening', async () => {
    const app = await site();
    app.stop();
    const { code, stderr } = await project(FILES).cli('run', 'j.ts', '--url', app.url);
    expect(code).toBe(2);
    expect(stderr).toContain(`cannot reach ${app.url}/: nothing is listening there`);
  });
});
