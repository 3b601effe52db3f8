// A dashboard over a scripted run, for the tests of the page.
import { writeFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { startDashboard } from '../../dist/dashboard/server/server.js';
import type { Plan } from '../../runner/core/plan.ts';
import { ScriptedFeed } from '../support/feed.ts';

type Control = NonNullable<Parameters<typeof startDashboard>[2]>['control'];
type Dashboard = Awaited<ReturnType<typeof startDashboard>>;

interface Fixtures {
  plan: Partial<Plan>;
  feed: ScriptedFeed;
  /** With `control`, the page can steer. */
  serve: (address?: { host?: string; port?: number }, control?: Control) => Promise<Dashboard>;
  /** Writes the report of the run as it stands, and gives its URL. */
  report: () => Promise<string>;
}

export const test = base.extend<Fixtures>({
  // Any test fails if the page throws or breaks its own security policy.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
    await use(page);
    expect(faults).toEqual([]);
  },
  plan: [{}, { option: true }],
  feed: ({ plan }, use) => use(new ScriptedFeed(plan)),
  serve: async ({ feed }, use) => {
    const started: Dashboard[] = [];
    await use(async (address, control) => {
      const dashboard = await startDashboard(
        feed,
        {
          host: '127.0.0.1',
          port: 0,
          anyPort: false,
          ...address,
        },
        { control },
      );
      started.push(dashboard);
      return dashboard;
    });
    await Promise.all(started.map((dashboard) => dashboard.close()));
  },
  report: ({ feed }, use, info) =>
    use(async () => {
      const path = info.outputPath('report.html');
      await writeFile(path, renderReport(feed.archive()));
      return pathToFileURL(path).href;
    }),
});

export function chart(page: Page, title: string): Locator {
  return page.getByRole('img', { name: new RegExp(`^${title}:`) });
}

export function table(page: Page, name: string): Locator {
  return page.getByRole('table', { name, exact: true });
}

/** The cells of the row with this name. */
export function cells(page: Page, tableName: string, name: string): Locator {
  const row = table(page, tableName).locator('> tbody > tr');
  return row.filter({ has: page.getByRole('rowheader', { name, exact: true }) }).locator('> td');
}

export function form(page: Page, name: string): Locator {
  return page.getByRole('form', { name, exact: true });
}

/** Presses Tab until the element has the focus. */
export async function tabTo(page: Page, target: Locator, key = 'Tab'): Promise<void> {
  for (let tabs = 0; tabs < 60 && !(await target.evaluate((one) => one === document.activeElement)); tabs++)
    await page.keyboard.press(key);
  await expect(target).toBeFocused();
}

/** Drags over the first chart, between these shares of its width. */
export async function drag(page: Page, from: number, to: number): Promise<void> {
  const plot = page.locator('.track').first();
  await plot.scrollIntoViewIfNeeded();
  const { x, y, width, height } = (await plot.boundingBox())!;
  await page.mouse.move(x + from * width, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + to * width, y + height / 2, { steps: 2 });
  await page.mouse.up();
}

export async function expectAccessible(page: Page): Promise<void> {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ['violations'] })
    .analyze();
  const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
  expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
}
