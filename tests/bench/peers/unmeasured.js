// busload's browser and fast path with all measuring taken out: no coordinator, steps, network observers or metrics,
// and an agent that hands over no notes, reads no vitals and dates nothing.
import { chromium, expect } from '@playwright/test';
import { createHooks } from '../../../dist/runner/engines/browser/api-hooks.js';
import { economyFlags } from '../../../dist/runner/engines/browser/chromium.js';
import { installHooks } from '../../../dist/runner/playwright-internals/server/hooks.js';
import { CdpTaps } from '../../../dist/runner/playwright-internals/server/cdp-taps.js';
import { scopes } from '../../../dist/runner/api/scope.js';
import { flow, settings, think } from './flows.js';

const browser = await chromium.launch({
  executablePath: settings.browser,
  args: ['--disable-quic', ...(await economyFlags(settings.browser))],
  ignoreDefaultArgs: ['--disable-dev-shm-usage'],
});
const sample = await browser.newPage();
const taps = new CdpTaps();
const hooks = createHooks({ fastPath: true, hosts: { block: [], allow: null } });
installHooks(sample, { ...hooks, agentSource: process.env.BENCH_AGENT }, taps);
await sample.close();

const noClock = {
  lastActedAt: 0,
  pendingCalls: new Set(),
  reloads: { callBegan() {}, callEnded() {} },
  acted: (at) => at,
  beforeNavigation() {},
  addLateWatch() {},
  ask: async (world, request) => (await world.ask(request)).result,
};
let remaining = settings.visits;

async function visitOnce() {
  const context = await browser.newContext();
  taps.listen(context, { attached() {}, event() {} });
  const page = await context.newPage();
  const visit = { isOver: false, apiObserver: { clock: noClock } };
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
