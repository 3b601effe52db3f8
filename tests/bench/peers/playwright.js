// Plain Playwright at its cheapest: one headless shell, and a fresh context for each visit.
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium, expect } from '@playwright/test';
import { flow, settings, think } from './flows.js';

const { url, users, rampMs, durationMs } = settings;
const browser = await chromium.launch({
  executablePath: settings.browser,
  args: ['--disable-quic'],
});
const startedAt = performance.now();
const results = { failed: 0, wall: [], inPage: [] };
let remaining = settings.visits;

async function step(name, body) {
  const begun = performance.now();
  await body();
  if (name === 'Next') results.wall.push(performance.now() - begun);
}

/** Runs in the page: from each click on Next to the new heading. */
function timeInPage() {
  globalThis.nextTimes = [];
  addEventListener(
    'click',
    ({ target, timeStamp }) => {
      if (target.textContent !== 'Next') return;
      const heading = document.querySelector('h2').textContent;
      const observer = new MutationObserver(() => {
        if (document.querySelector('h2')?.textContent === heading) return;
        globalThis.nextTimes.push(performance.now() - timeStamp);
        observer.disconnect();
      });
      observer.observe(document, { subtree: true, childList: true });
    },
    true,
  );
}

async function visit() {
  const context = await browser.newContext();
  try {
    if (process.env.BENCH_IN_PAGE) await context.addInitScript(timeInPage);
    const page = await context.newPage();
    await flow({
      page,
      url,
      think,
      step,
      shown: (locator) => expect(locator).toBeVisible({ timeout: 30_000 }),
    });
    if (process.env.BENCH_IN_PAGE) results.inPage.push(...(await page.evaluate(() => globalThis.nextTimes)));
  } catch {
    results.failed++;
  }
  await context.close();
}

await Promise.all(
  Array.from({ length: users }, async (_, user) => {
    await sleep((rampMs * user) / users);
    while (remaining-- > 0 && performance.now() - startedAt < durationMs) await visit();
  }),
);
await browser.close();
console.log(JSON.stringify(results));
