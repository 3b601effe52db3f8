import { scopes, type ScopedVisit } from '../api/scope.ts';
import type { TestRun } from './test-run.ts';

/** A visit that runs a Playwright test. */
export interface TestVisit extends ScopedVisit {
  testRun?: TestRun;
}

/** The test that the running code belongs to, among the many that overlap in a worker. */
export function currentRun(): TestRun | undefined {
  const visit: TestVisit | undefined = scopes.getStore()?.visit;
  return visit?.testRun;
}

export function requireRunningTest(call: string): TestRun {
  const run = currentRun();
  if (run) return run;
  throw new Error(`${call} can be called only while a Playwright test runs`);
}

let isIndexExposed = false;

/** Playwright gives each of its workers a number in `process.env`. Here each user reads its own number from there. */
export function exposeUserIndex(): void {
  if (isIndexExposed) return;
  isIndexExposed = true;
  process.env = new Proxy(process.env, {
    get(env, name) {
      const run = (name === 'TEST_PARALLEL_INDEX' || name === 'TEST_WORKER_INDEX') && currentRun();
      return run ? String(run.userIndex) : (Reflect.get(env, name) as unknown);
    },
    set: (env, name, value) => Reflect.set(env, name, value),
  });
}
