// Runs the test, or the serial group of tests, that makes one visit.
import { rm } from 'node:fs/promises';
import { scopes, Skip, type Scope } from '../api/scope.ts';
import { annotationsOf, hooksOf, nameOf, titleInSerial, type TestCase } from './declarations.ts';
import type { FixturePool } from './fixture-pool.ts';
import { codeOf } from './function-source.ts';
import type { TestRun } from './test-run.ts';

export interface VisitOutcome {
  /** Whether the user is fit for another visit, and has not been torn down. */
  stays: boolean;
  /** The name of each test that left itself out, and why. */
  skipped: [string, string][];
}

async function runTest(run: TestRun, test: TestCase, pool: FixturePool): Promise<void> {
  const fixtures = run.newFixtures();
  const timeoutMs = test.groups.findLast((group) => group.timeoutMs !== undefined)?.timeoutMs;
  const main = async (): Promise<void> => {
    if (annotationsOf(test).some(({ type }) => type === 'slow')) run.modify('slow', []);
    await run.provide(pool.automatic(), pool, fixtures);
    for (const { modifiers, hooks } of test.groups) {
      for (const { type, condition, description } of modifiers)
        run.modify(type, [Boolean(await run.call(condition, pool, fixtures, run.testScope)), description]);
      for (const hook of hooks.beforeEach) await run.call(hook, pool, fixtures, run.testScope);
    }
    await run.call(test.body, pool, fixtures, run.testScope);
  };
  run.actions.thinks = true;
  await run.attempt('Test', main, timeoutMs);
  run.actions.thinks = false;
  run.actions.close();
  for (const hook of hooksOf(test, 'afterEach'))
    await run.attempt('"afterEach" hook', () => run.call(hook, pool, fixtures, run.cleanupScope), timeoutMs);
  await run.tearDown(fixtures);
  run.actions.close();
}

/** Runs a test of a serial group as one step. */
async function runAsStep(run: TestRun, test: TestCase, pool: FixturePool): Promise<void> {
  const body = async (): Promise<void> => {
    run.actions.outerSteps = (scopes.getStore() as Scope).steps;
    await scopes.run(run.cleanupScope, () => runTest(run, test, pool));
    if (run.errors.length > 0) throw run.errors[0];
    if (run.skipped !== undefined) throw new Skip(run.skipped);
  };
  // What fails the step is among the run's errors already. A step does not begin once the visit is over.
  if (!run.testScope.visit.isOver)
    await run.host.settings.step(titleInSerial(test), body).catch(() => undefined);
  run.actions.outerSteps = [];
}

/** Undefined if the set-up failed, or left the test out. */
async function setUp(
  run: TestRun,
  index: number,
  isSerial: boolean,
): Promise<[TestCase, FixturePool] | undefined> {
  const { user, spec, host } = run;
  let ready: [TestCase, FixturePool] | undefined;
  const work = async (): Promise<void> => {
    const test = (await user.testsIn(spec.path))[index];
    if (!test) throw new Error(`${spec.title} declares other tests each time that it is loaded`);
    if (isSerial) await user.leaveGroups(test.groups);
    const pool = spec.poolOf(test, host.runOptions);
    run.begin(test);
    run.actions.makesSteps = !isSerial && !/\.step\s*\(/.test(codeOf(test.body));
    await user.setUp(test, pool);
    ready = [test, pool];
  };
  await run.attempt('Set-up', work, 0);
  return run.errors.length > 0 && isSerial ? undefined : ready;
}

/** `indexes` are the places of the tests in their file. As in Playwright, a failure ends a serial group. */
export async function runVisit(run: TestRun, indexes: number[]): Promise<VisitOutcome> {
  const { user, spec, host, contexts } = run;
  const isSerial = indexes.length > 1;
  const lastingBefore = user.setUps;
  const skipped: VisitOutcome['skipped'] = [];
  let ready: [TestCase, FixturePool] | undefined;
  for (const index of indexes) {
    if (run.errors.length > 0 || (ready && run.testScope.visit.isOver)) break;
    if (ready) await run.attempt('Closing the context', () => contexts.closeFixture());
    ready = await setUp(run, index, isSerial);
    if (ready) await (isSerial ? runAsStep : runTest)(run, ...ready);
    if (run.skipped !== undefined)
      skipped.push([nameOf((await user.testsIn(spec.path))[index] as TestCase), run.skipped]);
  }
  // Half a set-up is of no use, and code that was given up on could reach into the user's next visit. A visit is
  // measured from the opening of its pages, so a set-up whose page the test needs lasts only as long as the visit.
  const needsSetUpPage = contexts.shared.isUsed || (contexts.shared.contexts.size > 0 && user.hasCleanUp);
  const stays = host.mayReturn && ready !== undefined && !run.hasExpired && !isSerial && !needsSetUpPage;
  user.hasLostContext ||= contexts.shared.contexts.size > 0;
  if (ready && stays) user.keepFirstRequests(ready[0]);
  else await user.leave();
  run.actions.makesSteps = false;
  run.actions.close();
  await scopes.run(undefined, async () => {
    // The engine closes only those that were opened while the visit lasted.
    if (run.testScope.visit.isOver) await contexts.closeAll().catch(() => undefined);
    await Promise.allSettled(contexts.requests.splice(0).map((request) => request.dispose()));
    // What a user's set-up wrote may serve its later visits.
    if (!stays || user.setUps === lastingBefore) await rm(run.outputDir, { recursive: true, force: true });
  });
  return { stays, skipped };
}
