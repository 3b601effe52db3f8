// A dashboard over a scripted run, for the tests of the page.
import { writeFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import { test as base, expect, type Locator, type Page } from '@playwright/test';
import { renderReport } from '../../dist/dashboard/server/report.js';
import { startDashboard } from '../../dist/dashboard/server/server.js';
import { ScriptedFeed } from '../support/feed.ts';

type Dashboard = Awaited<ReturnType<typeof startDashboard>>;

interface Fixtures {
  feed: ScriptedFeed;
  serve: (address?: { host?: string; port?: number }) => Promise<Dashboard>;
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
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  feed: ({}, use) => use(new ScriptedFeed()),
  serve: async ({ feed }, use) => {
    const started: Dashboard[] = [];
    await use(async (address) => {
      const dashboard = await startDashboard(feed, {
        host: '127.0.0.1',
        port: 0,
        anyPort: false,
        ...address,
      });
      started.push(dashboard);
      return dashboard;
    });
    await Promise.all(started.map((dashboard) => dashboard.close()));
  },
  report: ({ feed }, use, info) =>
    use(async () => {
      const path = info.outputPath('report.html');
      await writeFile(path, renderReport(feed.view()));
      return pathToFileURL(path).href;
    }),
});

export function chart(page: Page, title: string): Locator {
  return page.getByRole('img', { name: `${title}:` });
}

export function table(page: Page, name: string): Locator {
  return page.getByRole('table', { name, exact: true });
}
