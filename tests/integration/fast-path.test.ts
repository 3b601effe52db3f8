// Differential tests: the same steps under plain Playwright and under busload.
import { readFileSync, symlinkSync } from 'node:fs';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { CASES, SPY } from '../support/awkward.js';
import { journeyOf, Project, ROOT, SURVEY } from '../support/cli.ts';
import { compare } from '../support/differential/compare.ts';
import { fixture, project, site } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';

describe('awkward pages', () => {
  const outcomes: Record<string, any> = {};
  const folder = new Project();
  afterAll(() => folder.remove());

  beforeAll(async () => {
    const pages = Object.values(CASES).map(({ html }: any, index) => [
      `/case/${index}`,
      `<!doctype html><script>${SPY}</script><body>${typeof html === 'function' ? html() : html}`,
    ]);
    const site = await startSite({ ...Object.fromEntries(pages), '/next': 'Next page' });
    const use = { baseURL: site.url, launchOptions: { executablePath: findBrowser() } };
    folder.write({
      'awkward.mjs': readFileSync(join(ROOT, 'tests/support/awkward.js'), 'utf8'),
      'playwright.config.mjs': `export default ${JSON.stringify({ timeout: 0, use })}`,
      'a.spec.mjs': `import { expect, test } from '@playwright/test';
        import { tryAll } from './awkward.mjs';
        test('all', async ({ context, baseURL }) => {
          const outcomes = await tryAll(context, expect, new URL(baseURL).origin, !process.env.IS_PLAIN);
          console.log('OUTCOMES', JSON.stringify(outcomes));
        });`,
    });
    symlinkSync(join(ROOT, 'node_modules'), join(folder.folder, 'node_modules'));
    const read = (output: string) => JSON.parse(/OUTCOMES (.*)/.exec(output)?.[1] ?? output);
    try {
      // Most of the time goes in waiting for timeouts, so they can share the machine.
      [outcomes.plain, outcomes.busload] = await Promise.all([
        promisify(execFile)(process.execPath, ['node_modules/playwright/cli.js', 'test'], {
          cwd: folder.folder,
          env: { ...process.env, IS_PLAIN: '1', TMPDIR: folder.temp },
        }).then(({ stdout }) => read(stdout)),
        folder.run('a.spec.mjs').then(({ output }) => read(output)),
      ]);
    } finally {
      site.stop();
    }
  }, 300_000);

  const cases = Object.entries<any>(CASES);

  test.each(cases.filter(([, { unsteady }]) => unsteady))('%s is left to Playwright', (name) => {
    expect(outcomes.busload[name].byPlaywright).toBe(true);
  });

  test.each(cases.filter(([, { unsteady }]) => !unsteady))('%s', (name, { fails, fast }) => {
    const [plain, busload] = ['plain', 'busload'].map((way) => ({
      ...outcomes[way][name],
      byPlaywright: undefined,
    }));
    expect('error' in plain, plain.error).toBe(Boolean(fails));
    expect(busload).toEqual(plain);
    if (fast) expect(outcomes.busload[name].byPlaywright).toBe(false);
  });
});

test('generated pages show no difference', async () => {
  const seeds = Array.from({ length: 24 }, (_, index) => `ci-${index}`);
  const { differences, counts } = await compare(seeds, { users: 1, isTogether: true });
  expect(differences).toEqual([]);
  expect(Math.min(counts.byFastPath, counts.failing)).toBeGreaterThan(5);
});

test('a click is done only when the page has got it, and --no-fast-path leaves it to Playwright', async () => {
  // The frame comes up under the mouse, and takes the press. Playwright alone would call that click done.
  const app = await site({
    '/': `<script>${SPY}</script><button id="go" onmousemove="frame.hidden = false">Go</button>
      <iframe id="frame" hidden style="position:fixed;inset:0"></iframe><button id="far" style="margin-left:400px">Far</button>`,
  });
  const folder = project({
    'j.ts': journeyOf(`await page.goto('/');
      await page.locator('#far').click();
      console.log('BY PLAYWRIGHT', await page.evaluate('top.byPlaywright ?? false'));
      const isDone = await page.locator('#go').click({ timeout: 3000 }).then(() => true, () => false);
      console.log('AGREES', isDone === (await page.evaluate('seen.some((one) => one.startsWith("mousedown,go"))')));`),
  });
  const [fast, slow] = await Promise.all(
    [[], ['--no-fast-path']].map((flags) => folder.run('j.ts', '--url', app.url, ...flags)),
  );
  expect(fast!.output).toMatch(/BY PLAYWRIGHT false[^]*AGREES true/);
  expect(slow!.output).toContain('BY PLAYWRIGHT true');
});

test('the server sees the same requests, calls and answers with the fast path on and off', async () => {
  const serverSide = async (...flags: string[]) => {
    const app = await fixture();
    const { code, summary } = await project().run(
      SURVEY,
      '--url',
      app.url,
      '--users',
      '2',
      '--think-scale',
      '0',
      '--seed',
      'same',
      '--allow-saturation',
      ...flags,
    );
    expect(code).toBe(0);
    const { methods, subscriptions, requests } = await app.stats();
    const surveys = (await app.log()).surveys.map((survey) => JSON.stringify(survey)).sort();
    return { methods, subscriptions, requests, surveys, traffic: summary.ddp!.traffic };
  };
  const [fast, slow] = await Promise.all([serverSide(), serverSide('--no-fast-path')]);
  expect(fast.surveys).toHaveLength(2);
  expect(fast).toEqual(slow);
});

test("if Playwright's insides are not as expected, a run is refused before any load", async () => {
  const app = await fixture();
  const folder = project({
    'j.ts': `import { chromium } from 'playwright';
      chromium._connection.toImpl = () => ({});
      export { default } from ${JSON.stringify(SURVEY)};`,
  });
  const { code, stderr } = await folder.cli('run', 'j.ts', '--url', app.url);
  expect([code, stderr]).toEqual([2, expect.stringContaining('could not hook into Playwright')]);
  expect((await app.stats()).started).toBe(0);
});
