import { defineConfig } from '@playwright/test';
import { findBrowser } from './runner/chromium/find.ts';
import { speedUpChildProcesses } from './tests/support/environment.ts';

speedUpChildProcesses();

const REAL_RUNS = ['controls.spec.ts', 'live-run.spec.ts'];
const JOURNEYS = 'journeys.spec.ts';

export default defineConfig({
  testDir: 'tests/e2e',
  projects: [
    // Two load tests at once would starve each other of CPU.
    { name: 'runs', testMatch: REAL_RUNS, workers: 1 },
    { name: 'dashboard', testIgnore: [...REAL_RUNS, JOURNEYS], workers: 1 },
    { name: 'journeys', testMatch: JOURNEYS },
  ],
  workers: 2,
  reporter: 'list',
  forbidOnly: Boolean(process.env.CI),
  timeout: 120_000,
  expect: { timeout: 15_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    launchOptions: { executablePath: findBrowser() },
  },
});
