// The app breaks. That is a finding: visits fail, and none is interrupted.
import { expect, test, vi } from 'vitest';
import { startFixture } from '../support/fixture.ts';
import { site } from '../support/scratch.ts';
import { CONSOLE_LINES, HUGE_BYTES, MALFORMED, startUnruly } from '../support/unruly.ts';
import { inTurn, outcomes, runFaulted, type Kind } from './faulted.ts';

vi.setConfig({ testTimeout: 240_000 });

const KINDS: Kind[] = ['browser', 'protocol'];
const said = (pattern: RegExp) => expect.stringMatching(pattern);

test.for(KINDS)('the app freezes, crashes and restarts under %s users', async (kind, context) => {
  let app = await startFixture();
  context.onTestFinished(() => app.stop());
  const crash = async () => (process.kill(app.pid, 'SIGKILL'), app.stop());
  const acts: Record<string, () => unknown> = {
    '/freeze': () => process.kill(app.pid, 'SIGSTOP'),
    '/thaw': () => process.kill(app.pid, 'SIGCONT'),
    '/crash': crash,
    '/start': async () => (app = await startFixture(['--port', new URL(app.url).port])),
  };
  const control = await site({
    '*': async (request, response) => (await acts[request.url!]!(), response.end()),
  });
  const [freeze, thaw, kill, start] = Object.keys(acts).map(
    (path) => `await fetch('${control.url}${path}');`,
  );
  const { open, load, call } = {
    browser: {
      open: `await page.goto('/'); await page.getByRole('button', { name: 'Start survey' }).waitFor();`,
      load: (timeout: number) => `await page.goto('/?again', { timeout: ${timeout} });`,
      call: (timeout: number) => `await page.getByRole('button', { name: 'Start survey' }).click();
        await page.getByText('Page 1 of 3').waitFor({ timeout: ${timeout} });`,
    },
    protocol: {
      open: `await ddp.subscribe('questions');`,
      load: (timeout: number) => `await http.get('/', { timeout: ${timeout} });`,
      call: (timeout: number) => `await ddp.apply('responses.start', [], { timeout: ${timeout} });`,
    },
  }[kind];

  const { code, summary, stdout } = await runFaulted(context, {
    kind,
    url: app.url,
    allowSaturation: true,
    ...inTurn({
      'frozen call': open + freeze + call(300),
      'frozen load': thaw + open + freeze + load(300),
      thawed: thaw + open + call(60_000),
      crashed: open + kill + call(300),
      down: open,
      restarted: start + open + call(60_000),
      'restarted in a visit': open + kill + start + call(60_000),
    }),
  });
  expect(code).toBe(1);
  expect(summary.visits).toMatchObject({ passed: 3, failed: 4, interrupted: 0 });
  expect(outcomes(summary)).toEqual({
    'frozen call': said(/Timeout 300ms exceeded|got no "result" within 300 ?ms$/),
    'frozen load': said(/300 ?ms/),
    thawed: 'passed',
    crashed: said(/Timeout 300ms exceeded|there is no connection/),
    down: said(/REFUSED|refused/),
    restarted: 'passed',
    // A connection that is tried as the server dies is reset, and one that is tried after it is refused.
    'restarted in a visit': said(/(REFUSED|RESET), and the visit went on/),
  });
  expect(summary.http['GET /']!.failed).toBe(kind === 'browser' ? 2 : 1);
  expect(summary.ddp!.methods['responses.start']!.unanswered).toBeGreaterThan(0);
  expect(summary.ddp!.sessions).toMatchObject({ disconnects: 2, reconnects: 1 });
  expect(stdout).toContain('2 disconnects');
  expect((await app.stats()).started).toBe(1);
});

test('the app answers protocol users with 502, resets, and malformed and huge frames', async (context) => {
  const app = await startUnruly();
  context.onTestFinished(app.stop);
  const { code, summary } = await runFaulted(context, {
    kind: 'protocol',
    url: app.url,
    allowSaturation: true,
    ...inTurn({
      502: `await http.get('/gateway');`,
      reset: `await http.get('/reset');`,
      'reset socket': `await ddp.apply('reset', [], { timeout: '1s' });`,
      malformed: `await ddp.call('garble');`,
      huge: `metrics.count('length', (await ddp.call('huge')).length);`,
    }),
  });
  expect(code).toBe(1);
  expect(summary.visits).toMatchObject({ passed: 2, failed: 3, interrupted: 0 });
  expect(outcomes(summary)).toEqual({
    502: said(/502/),
    reset: said(/reset/i),
    'reset socket': said(/got no "result" within 1s/),
    malformed: 'passed',
    huge: 'passed',
  });
  expect(summary.metrics.counts.length).toBe(HUGE_BYTES);
  expect(summary.warnings).toContain(`The app sent ${MALFORMED.length} malformed DDP messages.`);
});

test('the app does the same to browsers, floods the console, opens dialogs and popups, and starts downloads', async (context) => {
  const app = await startUnruly();
  context.onTestFinished(app.stop);
  const press = (name: string, timeout = 60_000) => `await page.goto('/');
    await page.getByText('${name}').click({ timeout: 60000 }); await page.getByText('Done').waitFor({ timeout: ${timeout} });`;
  const { code, summary, stdout, folder } = await runFaulted(context, {
    kind: 'browser',
    url: app.url,
    allowSaturation: true,
    // One profile for all visits, so that what one leaves behind meets the next.
    scenario: { people: { returning: 1 } },
    ...inTurn({
      502: `await page.goto('/gateway'); await page.getByText('Unruly').waitFor({ timeout: 300 });`,
      reset: `await page.goto('/reset');`,
      'reset socket': press('reset', 1000),
      malformed: press('garble'),
      huge: press('huge'),
      flood: press('flood'),
      dialogs: `${press('dialogs')} await page.goto('/');`,
      popups: `${press('popups')} await expect.poll(() => context.pages().length).toBe(4);`,
      'download instead of a page': `await page.goto('/file');`,
      downloads: `await page.goto('/');
        for (const name of ['file', 'endless']) await Promise.all([page.waitForEvent('download'), page.getByText(name).click()]);`,
      'after downloads': `await expect.poll(async () => (await fetch('${app.url}/downloads')).text()).toBe('0');
        const files = (await import('node:fs')).readdirSync(process.env.TMPDIR, { recursive: true });
        expect(files.filter((path) => /.files$/.test(path))).toHaveLength(1);
        expect(files.filter((path) => /.files./.test(path))).toEqual([]);`,
    }),
  });
  expect(code).toBe(1);
  expect(summary.visits).toMatchObject({ passed: 7, failed: 4, interrupted: 0 });
  expect(outcomes(summary)).toEqual({
    502: said(/Timeout 300ms/),
    reset: said(/ERR_CONNECTION_RESET/),
    'reset socket': said(/Timeout 1000ms/),
    malformed: 'passed',
    huge: 'passed',
    flood: 'passed',
    dialogs: 'passed',
    popups: 'passed',
    'download instead of a page': said(/Download is starting/),
    downloads: 'passed',
    'after downloads': 'passed',
  });
  expect(stdout).toContain('Request "GET /gateway" failed with 502, once.');
  expect(stdout).toContain('Request "GET /reset" failed with net::ERR_CONNECTION_RESET, once.');
  expect(stdout).toContain(`The app sent ${MALFORMED.length} malformed DDP messages.`);
  expect(summary.ddp!.sessions.disconnects).toBe(1);
  expect(summary.steps.huge!.ddp!.received.bytes).toBeGreaterThan(HUGE_BYTES);
  expect(summary.pageErrors.reduce((sum, { count }) => sum + count, 0)).toBe(CONSOLE_LINES / 2);
  expect(folder.read('out/events.jsonl').length).toBeLessThan(1e6);
});
