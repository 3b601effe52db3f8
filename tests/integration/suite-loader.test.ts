// Specs that Playwright loads must load in busload. Each is first run by Playwright itself.
import { execFile } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { findBrowser } from '../../runner/chromium/find.ts';
import { ROOT, type Project } from '../support/cli.ts';
import { project, site } from '../support/scratch.ts';

const IMPORT = `import { expect, test } from '@playwright/test';\n`;
const PLAYWRIGHT = 'node_modules/playwright/cli.js';

function withPackages(files: Record<string, string>): Project {
  const folder = project(files);
  symlinkSync(join(ROOT, 'node_modules'), join(folder.folder, 'node_modules'));
  return folder;
}

function node({ folder, temp }: Project, ...args: string[]): Promise<{ stdout: string }> {
  const options = { cwd: folder, env: { ...process.env, TMPDIR: temp } };
  return promisify(execFile)(process.execPath, args, options).catch((error) => error);
}

const useOf = (baseURL: string) =>
  JSON.stringify({ baseURL, launchOptions: { executablePath: findBrowser() } });
const passedOf = ({ scenarios }: any) =>
  Object.fromEntries(Object.entries<any>(scenarios).map(([name, { visits }]) => [name, visits.passed]));

test('style sheets, createRequire, import(), the tsconfig option, files of one name and snapshots', async () => {
  const app = await site({ '*': '<h1>Hello</h1>' });
  const folder = withPackages({
    'playwright.config.ts': `export default { tsconfig: './e2e.json', projects: [{ name: 'my chrome' }], use: ${useOf(app.url)} };`,
    'e2e.json': '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
    'tsconfig.json': '{ "compilerOptions": { "paths": { "@lib/*": ["./other/*"] } } }',
    'lib/id.ts': `import './look.css'; export const id: string = 'right';`,
    'lib/look.css': 'p { color: red }',
    'other/id.ts': `export const id = 'wrong';`,
    'one/a.spec.ts': `${IMPORT}import { id } from '@lib/id';
      test('t', () => expect(id).toBe('right'));
      test.describe('a group', () => test('compares', async ({ page }) => {
        await page.goto('/');
        expect('one').toMatchSnapshot();
        expect('two').toMatchSnapshot('a name.txt');
        expect('three').toMatchSnapshot(['in', 'folder.txt']);
        await expect(page.locator('h1')).toMatchAriaSnapshot({ name: 'top.aria.yml' });
        await expect(page.locator('h1')).toHaveScreenshot();
      }));`,
    'two/package.json': '{ "type": "module" }',
    'two/fixtures.cjs': `module.exports = require('@playwright/test').test.extend({ word: 'hi' });`,
    'two/late.js': `export { expect as default } from '@playwright/test';`,
    'two/a.spec.ts': `import { createRequire } from 'node:module';
      const test = createRequire(import.meta.url)('./fixtures.cjs');
      test('t', async ({ word }) => {
        const { default: expect } = await import('./late.js');
        expect([word, (await import('node:path')).default.sep]).toEqual(['hi', '/']);
      });`,
  });
  expect((await node(folder, PLAYWRIGHT, 'test', '--update-snapshots', '--workers', '1')).stdout).toContain(
    '3 passed',
  );
  const { summary, output } = await folder.run('one/a.spec.ts', 'two/a.spec.ts', '--allow-saturation');
  expect(passedOf(summary), output).toEqual({
    'one/a.spec.ts > t': 1,
    'a group > compares': 1,
    'two/a.spec.ts > t': 1,
  });
});

test('the specs that playwright-bdd generates run, with a step for each line', async () => {
  const app = await site({ '*': '<button onclick="this.textContent++">0</button>' });
  const folder = withPackages({
    'playwright.config.ts': `import { defineBddConfig } from 'playwright-bdd';
      export default { testDir: defineBddConfig({ features: 'a.feature', steps: 'steps.ts' }), expect: { timeout: 2000 }, use: ${useOf(app.url)} };`,
    'a.feature': `Feature: Counter
      Scenario: right
        When I press 2 times
        Then it shows 2
      Scenario: wrong
        When I press 1 times
        Then it shows 2`,
    'steps.ts': `import { expect } from '@playwright/test';
      import { createBdd, test as base } from 'playwright-bdd';
      export const test = base.extend({ button: ({ page }, use) => use(page.getByRole('button')) });
      const { When, Then, Before } = createBdd(test);
      Before(({ page }) => page.goto('/'));
      When('I press {int} times', async ({ button }, times) => { while (times--) await button.click(); });
      Then('it shows {int}', ({ button }, count) => expect(button).toHaveText(String(count)));`,
  });
  await node(folder, 'node_modules/playwright-bdd/dist/cli/index.js');
  const { summary, output } = await folder.run(
    '.features-gen/a.feature.spec.js',
    '--users',
    '2',
    '--visits',
    '4',
  );
  expect(passedOf(summary), output).toEqual({ 'Counter > right': 2, 'Counter > wrong': 0 });
  expect(summary.steps['Then it shows 2']).toMatchObject({ passed: 2, failed: 2 });
});
