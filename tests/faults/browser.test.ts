// A browser or a page breaks. That is no finding about the app: visits are interrupted, and the run is invalid.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium, expect as expectPage } from '@playwright/test';
import { afterAll, expect, test, vi } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { startSite } from '../support/site.ts';
import { inTurn, outcomes, runFaulted } from './faulted.ts';

vi.setConfig({ testTimeout: 240_000 });

const app = await startSite({ '*': '<h1>Hello</h1>' });
afterAll(app.stop);

const OPEN = `await page.goto('/', { timeout: 60000 });`;
const NEVER = `await page.getByText('Never').waitFor({ timeout: 0 });`;
/** Signals the processes of this type in the visit's own browser. */
const signal = (type: string, name: string) => `{
  const cdp = await context.browser().newBrowserCDPSession();
  for (const { type, id } of (await cdp.send('SystemInfo.getProcessInfo')).processInfo)
    if (type === '${type}') try { process.kill(id, '${name}'); } catch {}
}`;

async function expectReportToShow(folder: string, words: RegExp): Promise<void> {
  const browser = await chromium.launch({ executablePath: findBrowser() });
  try {
    const page = await browser.newPage();
    const errors: Error[] = [];
    page.on('pageerror', (error) => errors.push(error));
    await page.goto(pathToFileURL(join(folder, 'out/report.html')).href);
    await expectPage(page.getByTestId('status')).toHaveText(/invalid/i, { timeout: 30_000 });
    await expectPage(page.getByText(words).first()).toBeVisible({ timeout: 30_000 });
    expect(errors).toEqual([]);
  } finally {
    await browser.close();
  }
}

test.concurrent('a page or a browser crashes, whatever the journey makes of that', async (context) => {
  const { code, summary, stdout, folder } = await runFaulted(context, {
    kind: 'browser',
    url: app.url,
    ...inTurn({
      // The page that is kept ready for the next visit dies too.
      page: `${OPEN} await think('1s'); ${signal('renderer', 'SIGKILL')} ${NEVER}`,
      'after the page': OPEN,
      browser: `${OPEN} ${signal('browser', 'SIGKILL')} ${NEVER}`,
      'after the browser': OPEN,
      'before word of it': `${OPEN} ${signal('browser', 'SIGKILL')} throw new Error('of its own');`,
      'after that': OPEN,
    }),
  });
  expect(code).toBe(3);
  expect(summary).toMatchObject({ visits: { passed: 3, failed: 0, interrupted: 3 }, errors: [] });
  expect(Object.values(outcomes(summary))).toEqual([1, 2, 3].flatMap(() => ['interrupted', 'passed']));
  expect(stdout).toContain('A page crashed');
  expect(stdout).toContain('A browser died');
  await expectReportToShow(folder.folder, /A browser died/);
});

test.concurrent('pages hang, which spares the others, and their users go on', async (context) => {
  const spin = `await Promise.race([page.waitForEvent('console', { timeout: 0 }), page.evaluate(() => { console.log('Now'); for (;;); })]);`;
  const { body } = inTurn({
    'in a wait': `${OPEN} ${spin} await expect(page.getByText('Never')).toBeVisible({ timeout: 300 });`,
    'with no timeout': `${OPEN} await page.evaluate(() => { for (;;); });`,
    'before a navigation': `${OPEN} ${spin} await page.goto('/next', { timeout: 500 });`,
    beside: `${OPEN} await think('12s'); await page.getByText('Hello').click({ timeout: 60000 });`,
  });
  const { code, summary, stdout } = await runFaulted(context, {
    kind: 'browser',
    url: app.url,
    allowSaturation: true,
    body: `${body}\nif (visit.id > 4) await step('later', async () => { ${OPEN} });`,
    flags: ['--users', '4', '--visits', '6', '--workers', '1', '--timeout', '10s'],
  });
  expect(code).toBe(3);
  expect(summary).toMatchObject({ visits: { passed: 3, failed: 0, interrupted: 3 }, errors: [] });
  expect(outcomes(summary)).toMatchObject({
    'in a wait': 'interrupted',
    'with no timeout': 'interrupted',
    beside: 'passed',
    later: 'passed',
  });
  expect(summary.reasons).toEqual([expect.stringContaining('A page hung for 10 s')]);
  expect(stdout).toContain('A page hung');
});

test.concurrent('a browser hangs, and the load returns to plan in a new one', async (context) => {
  const { code, summary } = await runFaulted(context, {
    kind: 'browser',
    url: app.url,
    allowSaturation: true,
    // Each round's visits wait for one another, so they prove that all three users are there.
    body: `const round = Math.ceil(visit.id / 3), here = (globalThis[round] ??= new Set());
      ${OPEN}
      here.add(visit.id);
      while (here.size < 3) await think(20);
      if (visit.id === 1) { ${signal('browser', 'SIGSTOP')} await step('fails', () => page.goto('/', { timeout: 300 })); }
      if (round === 1) await think('10m');`,
    flags: ['--users', '3', '--visits', '6', '--workers', '1'],
  });
  expect(code).toBe(3);
  expect(summary).toMatchObject({ visits: { passed: 3, failed: 0, interrupted: 3 }, errors: [] });
  expect(outcomes(summary)).toEqual({ fails: 'interrupted' });
  expect(summary.reasons).toEqual([expect.stringContaining('A browser hung for 10 s')]);
});
