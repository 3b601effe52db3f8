import { createRequire } from 'node:module';
import type * as PlaywrightTest from '@playwright/test';

type Expect = typeof PlaywrightTest.expect;

let waitTimeoutMs = 30_000;
let configured: Expect | undefined;

/** Loaded on first use: it takes most of a second, which a config file that imports busload should not pay. */
export function playwrightTest(): typeof PlaywrightTest {
  return createRequire(import.meta.url)('@playwright/test') as typeof PlaywrightTest;
}

function current(): Expect {
  return (configured ??= playwrightTest().expect.configure({ timeout: waitTimeoutMs }));
}

export function setExpectTimeout(ms: number): void {
  waitTimeoutMs = ms;
  configured = undefined;
}

/** Playwright's `expect`, waiting as long as the run's `--timeout`. */
export const expect = new Proxy((() => undefined) as unknown as Expect, {
  apply: (_target, _self, args: Parameters<Expect>) => current()(...args),
  get: (_target, key) => Reflect.get(current(), key) as unknown,
});
