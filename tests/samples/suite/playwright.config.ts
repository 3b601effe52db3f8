import { defineConfig, devices } from '@playwright/test';

process.env.GREETING = 'from the config';

export default defineConfig({
  testDir: 'e2e',
  timeout: 90_000,
  expect: { timeout: 20_000 },
  workers: 1,
  reporter: 'json',
  use: {
    baseURL: process.env.APP,
    testIdAttribute: 'data-qa',
    storageState: 'state.json',
    extraHTTPHeaders: { 'x-suite': 'yes' },
    launchOptions: { executablePath: process.env.CHROMIUM },
  },
  projects: [
    { name: 'safari', use: devices['Desktop Safari'] },
    { name: 'chrome', use: { viewport: { width: 900, height: 700 }, plan: 'gold' } },
  ],
});
