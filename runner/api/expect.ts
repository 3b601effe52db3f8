// The `expect` that journeys import: Playwright's own, loaded on first use, with each visit's timeouts.
import type * as PlaywrightTest from '@playwright/test';
import {
  redirectExpectSettings,
  isUnderPlaywrightTest,
  playwrightTest,
} from '../playwright-internals/test-runner.ts';
import { currentSettings } from './playwright-settings.ts';

type Expect = typeof PlaywrightTest.expect;

let waitTimeoutMs = 30_000;
let prepared: Expect | undefined;

/** Has Playwright's `expect` take its timeouts from the visit that calls it, and tell that visit of soft errors. */
export function prepareExpect(): Expect {
  if (prepared) return prepared;
  const { expect } = playwrightTest();
  if (isUnderPlaywrightTest()) {
    prepared = expect.configure({ timeout: waitTimeoutMs });
    return prepared;
  }
  redirectExpectSettings(() => {
    const visitSettings = currentSettings();
    const settings = { ...visitSettings?.expect, timeout: visitSettings?.expect.timeout ?? waitTimeoutMs };
    return { host: visitSettings?.expectHost ?? null, settings };
  });
  prepared = expect;
  return prepared;
}

export function setExpectTimeout(ms: number): void {
  waitTimeoutMs = ms;
}

/** Playwright's `expect`, waiting as long as the run's `--timeout`. */
export const expect = new Proxy((() => undefined) as unknown as Expect, {
  apply: (_target, _self, args: Parameters<Expect>) => prepareExpect()(...args),
  get: (_target, key) => Reflect.get(prepareExpect(), key) as unknown,
});
