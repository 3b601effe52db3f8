import type { Browser, Page } from 'playwright';
import { describeError } from '../../core/failure.ts';
import { scopes } from '../../api/scope.ts';
import type { Meter } from '../../core/meter.ts';
import type { Activity } from '../../core/response.ts';
import { UsageError } from '../../core/errors.ts';
import type { Plan } from '../../core/plan.ts';
import { createHooks, observeContexts, type BrowserVisit } from './api-hooks.ts';
import { worldsOf } from '../../playwright-internals/server/agent-worlds.ts';
import { installHooks } from '../../playwright-internals/server/hooks.ts';
import { PageClock } from '../pages/page-clock.ts';
import type { NetworkProxy } from '../network/proxy.ts';
import type { CdpTaps } from '../../playwright-internals/server/cdp-taps.ts';

const TIMEOUT_MS = 15_000;

async function tryHooks(browser: Browser, page: Page, taps: CdpTaps): Promise<void> {
  let isTapped = false;
  const ignore = (): void => undefined;
  const activities: Activity[] = [];
  const clock = new PageClock({ time: ignore, input: ignore, busy: ignore } as unknown as Meter, () =>
    worldsOf(page),
  );
  const visit: BrowserVisit = { isOver: false, failUnawaited: ignore, apiObserver: { clock } };
  const context = await browser.newContext();
  taps.listen(context, { attached: () => (isTapped = true), event: () => undefined });
  await Promise.all([
    context.newPage().then(() => context.close()),
    page.setContent('<input type="checkbox">'),
  ]);
  await scopes.run({ visit, steps: [{ name: 'check', activities }] }, () =>
    page.getByRole('checkbox').check({ timeout: TIMEOUT_MS }),
  );
  await clock.settle(activities);
  if (!isTapped) throw new Error('new pages are not seen');
  if (!activities[0]?.awaited || !activities[0].done) throw new Error('the page did not tell its times');
}

/** Hooks into Playwright and proves it with a click. Without the hooks a run would miss calls and mistime steps. */
export async function hookIntoPlaywright(
  browser: Browser,
  page: Page,
  taps: CdpTaps,
  plan: Pick<Plan, 'fastPath' | 'hosts'>,
  proxy: NetworkProxy | undefined,
): Promise<void> {
  try {
    installHooks(page, createHooks(plan, proxy), taps);
    await tryHooks(browser, page, taps);
    observeContexts();
  } catch (error) {
    throw new UsageError(
      `busload could not hook into Playwright (${describeError(error)})`,
      'install busload again, with the version of Playwright that it asks for',
    );
  }
}
