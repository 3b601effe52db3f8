import { defineConfig } from '@playwright/test';
import { findBrowser } from './runner/chromium/find.ts';
import { speedUpChildProcesses } from './tests/support/environment.ts';

speedUpChildProcesses();

export default defineConfig({
  testDir: 'tests/e2e',
  projects: [
    { name: 'dashboard', testIgnore: 'journeys.spec.ts' },
    { name: 'journeys', testMatch: 'journeys.spec.ts' },
  ],
  // Some of these are load tests: two at once would starve each other of CPU.
  workers: 1,
  reporter: 'list',
  forbidOnly: Boolean(process.env.CI),
  timeout: 120_000,
  expect: { timeout: 15_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    launchOptions: { executablePath: findBrowser() },
  },
});
