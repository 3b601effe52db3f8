import { expect } from '@playwright/test';
import { flow, settings, think } from './flows.js';

export const config = {
  target: settings.url,
  // Artillery has no closed load, so as many arrive as the others' users would get through.
  phases: [
    {
      duration:
        settings.visits === settings.users
          ? 1
          : Math.ceil((settings.visits / settings.users) * (1 + 0.025 * settings.thinkMs)),
      arrivalCount: settings.visits,
    },
  ],
  engines: { playwright: { launchOptions: { executablePath: settings.browser, args: ['--disable-quic'] } } },
};

export const scenarios = [
  {
    engine: 'playwright',
    testFunction: (page, _context, _events, test) =>
      flow({
        page,
        url: settings.url,
        think,
        step: test.step,
        shown: (locator) => expect(locator).toBeVisible({ timeout: 30_000 }),
      }),
  },
];
