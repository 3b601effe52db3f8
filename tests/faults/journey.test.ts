// A journey breaks. One bad visit fails alone; if it brings its worker down, the run says so and goes on.
import { afterAll, expect, test, vi } from 'vitest';
import { MAX_REPLACEMENTS } from '../../runner/coordinator/worker-replacement.ts';
import { MAX_NAMES, OVERFLOW } from '../../runner/metrics/names.ts';
import { block } from '../support/cli.ts';
import { startSite } from '../support/site.ts';
import { inTurn, outcomes, runFaulted, type Kind } from './faulted.ts';

vi.setConfig({ testTimeout: 240_000 });

const app = await startSite({ '*': '<h1>Hello</h1>' });
afterAll(app.stop);

const { url } = app;
const said = (pattern: RegExp) => expect.stringMatching(pattern);
const requestsTo = (path: string) => app.requests.filter((request) => request.includes(path));

const THROWN: Record<string, [code: string, message: unknown]> = {
  exit: ['process.exit(0);', said(/^process\.exit\(0\) was called/)],
  'exit, caught': [`try { (await import('node:process')).exit(1); } catch {}`, said(/^process\.exit\(1\)/)],
  undefined: ['throw undefined;', 'Threw undefined'],
  'bare object': ['throw Object.create(null);', said(/^Threw .*null prototype/)],
  unreadable: [
    'const { proxy, revoke } = Proxy.revocable(() => {}, {}); revoke(); throw proxy;',
    said(/^Threw /),
  ],
};
const THROWN_MORE: typeof THROWN = {
  'exit in a timer': [`setTimeout(() => process.exit()); await think('1m');`, said(/^process\.exit\(\)/)],
  null: ['throw null;', 'Threw null'],
  'empty text': [`throw '';`, "Threw ''"],
  symbol: [`throw Symbol('odd');`, 'Threw Symbol(odd)'],
  circle: ['const it = { n: 1n }; it.it = it; throw it;', said(/^Threw .*Circular/)],
  'odd error': ['throw Object.assign(new Error("odd"), { stack: 5 });', 'odd'],
};
const CLOSED: typeof THROWN = {
  'closed page': [`await page.close(); await page.goto('/');`, said(/page.* has been closed/)],
  'closed at the end': [`await page.goto('/'); await page.close();`, 'passed'],
  'closed context': [`await page.goto('/'); await context.close();`, 'passed'],
  'closed browser': ['await context.browser().close();', said(/other visits share this browser/)],
  afterwards: [`await page.goto('/');`, 'passed'],
};

test.concurrent.for<Kind>(['browser', 'protocol'])(
  'a %s visit that exits, throws what is no Error or closes its page spares the one beside it',
  async (kind, context) => {
    const cases = Object.entries({ ...THROWN, ...(kind === 'browser' ? CLOSED : THROWN_MORE) });
    const { body } = inTurn({
      beside: `while (!globalThis.isLast) await think(20); await ${kind === 'browser' ? 'page.goto' : 'http.get'}('/');`,
      ...Object.fromEntries(cases.map(([name, [code]]) => [name, code])),
      last: 'globalThis.isLast = true;',
    });
    const { code, summary } = await runFaulted(context, {
      kind,
      url,
      body,
      allowSaturation: kind === 'browser',
      flags: ['--users', '2', '--visits', `${cases.length + 2}`, '--workers', '1'],
      scenario: kind === 'browser' ? { people: { returning: 1 } } : {},
    });
    expect(code).toBe(1);
    expect(outcomes(summary)).toEqual({
      beside: 'passed',
      ...Object.fromEntries(cases.map(([name, [, message]]) => [name, message])),
      last: 'passed',
    });
    const failed = cases.filter(([, [, message]]) => message !== 'passed').length;
    expect(summary.visits).toMatchObject({ failed, interrupted: 0 });
    expect(summary.errors).toContainEqual(expect.objectContaining({ step: 'exit', location: 'j.ts:4' }));
  },
);

test.concurrent(
  'a loop that never yields is found, and arrivals that it held up count as dropped',
  async (context) => {
    const { code, summary } = await runFaulted(context, {
      kind: 'protocol',
      url,
      body: `await http.get('/arrival/' + visit.id);
      if (visit.id === 1) for (;;) ${block(50)};`,
      flags: ['--rate', '2/s', '--duration', '16s', '--workers', '2', '--visit-timeout', '10s'],
    });
    expect(code).toBe(3);
    expect(summary.reasons[0]).toMatch(
      /^Worker 1 did not answer for 10 s and was ended at j\.ts:4; does the journey loop.*a new worker/,
    );
    const { started, dropped, interrupted, failed } = summary.visits;
    expect({ planned: started + dropped, failed }).toEqual({ planned: 32, failed: 0 });
    expect(Math.min(dropped, interrupted)).toBeGreaterThan(0);
    const ids = requestsTo('/arrival/').map((path) => Number(path.split('/').at(-1)));
    expect(new Set(ids).size).toBe(ids.length);
    expect(ids.filter((id) => id % 2 === 0)).toHaveLength(16);
    expect(summary.visits.passed).toBeGreaterThanOrEqual(ids.length - interrupted);
  },
);

test('a leak ends its worker and browser, and a new one makes the other visits', async (context) => {
  const { code, summary, output } = await runFaulted(context, {
    kind: 'browser',
    url,
    body: `await page.goto('/leak');
      for (globalThis.kept = []; visit.id === 1; await think(0)) kept.push(new Array(1e6).fill(0.5));`,
    flags: ['--users', '1', '--visits', '3'],
    allowSaturation: true,
    env: { NODE_OPTIONS: '--max-old-space-size=250' },
  });
  expect(code).toBe(3);
  expect(summary.visits).toMatchObject({ passed: 2, failed: 0, interrupted: 1 });
  expect(requestsTo('/leak')).toHaveLength(3);
  expect(summary.reasons).toEqual([said(/^Worker 1 ran out of memory.*a new worker took its place/)]);
  expect(output).not.toContain('Last few GCs');
});

test('a journey that always kills its worker is given up', async (context) => {
  const { code, summary } = await runFaulted(context, {
    kind: 'protocol',
    url,
    body: `process.kill(process.pid, 'SIGKILL');`,
    flags: ['--users', '1', '--duration', '1h'],
  });
  expect(code).toBe(3);
  expect(summary.visits).toMatchObject({ started: MAX_REPLACEMENTS + 1, interrupted: MAX_REPLACEMENTS + 1 });
  expect(summary.reasons).toContainEqual(
    said(/was killed by SIGKILL.*was not sent, since it had been replaced 3 times/),
  );
});

test('a million step names fill neither memory nor disk, and every step is counted', async (context) => {
  const { code, summary, folder } = await runFaulted(context, {
    kind: 'protocol',
    url,
    body: `await http.get('/'); for (let n = 0; n < 1e6; n++) await step('item ' + n, () => n % 1e4 || think(0));`,
    allowSaturation: true,
    env: { NODE_OPTIONS: '--max-old-space-size=100' },
  });
  expect(code).toBe(0);
  expect(Object.keys(summary.steps)).toHaveLength(MAX_NAMES + 1);
  expect(summary.steps[OVERFLOW]!.passed).toBe(1e6 - MAX_NAMES);
  expect(summary.warnings).toContainEqual(said(/More than 200 distinct steps/));
  expect(folder.read('out/events.jsonl').length).toBeLessThan(1e6);
});
