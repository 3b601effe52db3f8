// Runs one test as one visit of a user, and keeps the users between their visits.
import { rm } from 'node:fs/promises';
import { scopes } from '../api/scope.ts';
import type { TestHost } from '../api/test-host.ts';
import { messageOf } from '../core/errors.ts';
import type { FixturePool } from './fixture-pool.ts';
import { codeOf } from './function-source.ts';
import type { Spec } from './spec.ts';
import { createTestInfo } from './test-info.ts';
import { TestRun } from './test-run.ts';
import { annotationsOf, hooksOf, type TestCase } from './declarations.ts';
import type { SpecUser } from './user.ts';

const SHARED_PAGE =
  'busload does not support a page that tests share: one from beforeAll or a worker fixture is closed before the test begins. Use the "page" fixture';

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

function explain(error: unknown, user: SpecUser): unknown {
  if (!user.hasLostPage || !(error instanceof Error) || !/has been closed/.test(messageOf(error)))
    return error;
  return Object.assign(error, { message: SHARED_PAGE });
}

/** The users of one worker process who are between visits. */
export class SpecUsers {
  private readonly idle = new Map<string, SpecUser>();

  constructor(private readonly newUser: () => SpecUser) {}

  /** Runs the test with that index in its file. */
  async perform(host: TestHost, spec: Spec, index: number, name: string): Promise<void> {
    const key = `${host.tools.visit.user} ${host.runOptions.baseURL}`;
    const user = this.idle.get(key) ?? this.newUser();
    this.idle.delete(key);
    const run = new TestRun(host, spec, user);
    user.run = run;
    const visiting = scopes.run(run.cleanupScope, async () => {
      if (await this.visit(run, index)) this.idle.set(key, user);
    });
    host.onClose(() => {
      run.cutOff();
      return visiting;
    });
    await visiting;
    if (run.errors.length > 0) throw explain(run.errors[0], user);
    if (run.skipped === undefined) return;
    host.meter.count('visit.skipped');
    host.warn(
      `"${name}" left itself out by ${host.meter.name('errors', run.skipped)}. Such visits count as abandoned.`,
    );
    await host.abandon();
  }

  /** Returns what the users' last hooks and fixtures threw. */
  async finish(): Promise<unknown[]> {
    const users = [...this.idle.values()];
    this.idle.clear();
    const leaving = users.map(async (user) => {
      const { errors } = user.run;
      errors.length = 0;
      await user.leave();
      return errors;
    });
    return (await Promise.all(leaving)).flat();
  }

  /** True if the user waits for another visit. */
  private async visit(run: TestRun, index: number): Promise<boolean> {
    const { user, spec, host } = run;
    let ready: { test: TestCase; pool: FixturePool } | undefined;
    const setUp = async (): Promise<void> => {
      const test = (await user.testsIn(spec.path))[index];
      if (!test) throw new Error(`${spec.title} declares other tests each time that it is loaded`);
      const pool = spec.poolOf(test, host.runOptions);
      run.info = createTestInfo(run, test);
      run.actions.makesSteps = !/\.step\s*\(/.test(codeOf(test.body));
      await user.setUp(test, pool);
      ready = { test, pool };
    };
    const lastingBefore = user.setUps;
    if ((await run.attempt('Set-up', setUp, 0)) && ready) await runTest(run, ready.test, ready.pool);
    // Half a set-up is of no use, and code that was given up on could reach into the user's next visit.
    const stays = host.mayReturn && ready !== undefined && !run.hasExpired;
    if (!stays) await user.leave();
    else if (ready) user.keepFirstRequests(ready.test);
    run.actions.makesSteps = false;
    run.actions.close();
    await scopes.run(undefined, async () => {
      // The engine closes only those that were opened while the visit lasted.
      if (run.testScope.visit.isOver) await run.contexts.closeAll().catch(() => undefined);
      await Promise.allSettled(run.contexts.requests.splice(0).map((request) => request.dispose()));
      // What a user's set-up wrote may serve its later visits.
      if (!stays || user.setUps === lastingBefore) await rm(run.outputDir, { recursive: true, force: true });
    });
    return stays;
  }
}
