// busload's browser and fast path with all measuring taken out: no coordinator, steps, network observers or metrics,
// and an agent that keeps no notes, reads no vitals and dates nothing.
import { chromium, expect } from '@playwright/test';
import { clocks, createHooks } from '../../../dist/runner/engines/browser/calls.js';
import { savingFlags } from '../../../dist/runner/engines/browser/chromium.js';
import { installHooks, tap } from '../../../dist/runner/engines/browser/internals.js';
import { scopes } from '../../../dist/runner/journey/scope.js';
import { flow, settings, think } from './flows.js';

const browser = await chromium.launch({
  executablePath: settings.browser,
  args: ['--disable-quic', ...(await savingFlags(settings.browser))],
  ignoreDefaultArgs: ['--disable-dev-shm-usage'],
});
const sample = await browser.newPage();
installHooks(sample, { ...createHooks(true), agentSource: process.env.BENCH_AGENT });
await sample.close();

const noClock = {
  lastActedAt: 0,
  calls: new Set(),
  beforeNavigation() {},
  expect() {},
  ask: async (world, request) => (await world.ask(request)).result,
};
let remaining = settings.visits;

async function visitOnce() {
  const context = await browser.newContext();
  tap(context, { attached() {}, event() {} });
  const [page, visit] = [await context.newPage(), { isOver: false }];
  clocks.set(visit, noClock);
  const shown = (locator) => expect(locator).toBeVisible({ timeout: 30_000 });
  await scopes.run({ visit, steps: [] }, () =>
    flow({ page, url: settings.url, think, shown, step: (_, body) => body() }),
  );
  await context.close();
}

await Promise.all(
  Array.from({ length: settings.users }, async () => {
    while (remaining-- > 0) await visitOnce();
  }),
);
await browser.close();
