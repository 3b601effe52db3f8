import { scopes, type Scope } from '../journey/scope.ts';
import type { TestRun } from './test-run.ts';

export const runs = new WeakMap<Scope['visit'], TestRun>();

/** The test that the running code belongs to, among the many that overlap in a worker. */
export function currentRun(): TestRun | undefined {
  const scope = scopes.getStore();
  return scope && runs.get(scope.visit);
}

export function requireRun(call: string): TestRun {
  const run = currentRun();
  if (run) return run;
  throw new Error(`${call} can be called only while a Playwright test runs`);
}
