import { test } from '@playwright/test';
import { testJourneys } from '../../dist/runner/playwright.js';
import { startFixture } from '../support/fixture.ts';

test.use({
  // eslint-disable-next-line no-empty-pattern
  baseURL: async ({}, use) => {
    const app = await startFixture();
    await use(app.url);
    await app.stop();
  },
});

testJourneys('../../journeys');
