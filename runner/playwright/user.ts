// A user stands for one of Playwright's workers: it runs one test at a time, in modules of its own.
import type { APIRequestContext } from 'playwright';
import { scopes, type Scope } from '../api/scope.ts';
import { FixtureInstances } from './fixtures.ts';
import type { FixturePool } from './fixture-pool.ts';
import { codeOf } from './function-source.ts';
import type { TestRun } from './test-run.ts';
import {
  bodiesOf,
  type TestFunction,
  type TestCollector,
  type TestGroup,
  type TestCase,
} from './declarations.ts';

export class SpecUser {
  /** The present visit, or the latest. */
  run!: TestRun;
  /** Whether a context that `beforeAll` or a worker fixture left open has closed with an earlier visit. */
  hasLostContext = false;
  readonly fixtures = new FixtureInstances((work) => scopes.run(this.scope, work));
  /** The scope of worker fixtures and `beforeAll` hooks. They outlive a visit, so it always leads to the present one. */
  private readonly scope: Scope;
  private readonly files = new Map<string, TestCase[]>();
  /** The groups whose `beforeAll` has run. */
  private readonly entered = new Map<TestGroup, FixturePool>();
  /** Why the groups whose `beforeAll` has skipped them are left out. */
  private readonly skipped = new Map<TestGroup, string>();
  private readonly requests: APIRequestContext[] = [];
  private readonly tried = new Set<TestCase>();

  /** `importFile` loads a file into this user's own modules, whose `test()` reports to `collector`. */
  constructor(
    private readonly collector: TestCollector,
    private readonly importFile: (path: string) => Promise<unknown>,
  ) {
    const cleanupScope = (): Scope => this.run.cleanupScope;
    this.scope = {
      get visit() {
        return cleanupScope().visit;
      },
      get steps() {
        return cleanupScope().steps;
      },
    };
  }

  /** Grows whenever something is set up that outlives a visit. */
  get setUps(): number {
    return this.entered.size + this.fixtures.size;
  }

  /** Whether leaving runs code that may need a page: an `afterAll`, or a fixture that does more at its end than close things. */
  get hasCleanUp(): boolean {
    const afterUse = (source: unknown): string =>
      typeof source === 'function'
        ? codeOf(source)
            .split(/\buse\s*\(/)
            .slice(1)
            .join('')
        : '';
    return (
      [...this.entered.keys()].some(({ hooks }) => hooks.afterAll.length > 0) ||
      this.fixtures.sources.some((source) => /\bawait\b(?![^;\n]*\.close\()/.test(afterUse(source)))
    );
  }

  async testsIn(path: string): Promise<TestCase[]> {
    const load = (): Promise<unknown> => scopes.run(this.scope, () => this.importFile(path));
    const tests = this.files.get(path) ?? (await this.collector.collect(load));
    this.files.set(path, tests);
    return tests;
  }

  /** Runs those of a test's `beforeAll` hooks and worker fixtures that have not yet run for this user. */
  async setUp(test: TestCase, pool: FixturePool): Promise<void> {
    const { run } = this;
    const isLasting = ({ scope }: { scope?: string }): boolean => scope === 'worker';
    const why = test.groups.map((group) => this.skipped.get(group)).find(Boolean);
    if (why) run.leaveOut(why);
    const none = run.newFixtures();
    const openBefore = new Set(run.contexts.open);
    await run.provide(pool.automatic().filter(isLasting), pool, none);
    for (const group of test.groups.filter((one) => !this.entered.has(one))) {
      for (const { type, condition, description } of group.modifiers) {
        if (pool.wantedBy([condition]).every(isLasting) && type !== 'slow')
          run.modify(type, [Boolean(await run.call(condition, pool, none, this.scope)), description]);
      }
      this.entered.set(group, pool);
      try {
        for (const hook of group.hooks.beforeAll) await this.runOnce('"beforeAll" hook', hook, pool);
      } finally {
        if (run.skipped !== undefined) this.skipped.set(group, run.skipped);
      }
    }
    const wanted = pool.closure([...pool.automatic(), ...pool.wantedBy(bodiesOf(test))]);
    await run.provide(wanted.filter(isLasting), pool, none);
    run.actions.close();
    for (const context of run.contexts.open)
      if (!openBefore.has(context)) run.contexts.shared.contexts.add(context);
    this.requests.push(...run.contexts.requests.splice(0));
  }

  /** Keeps the request contexts of a test's first visit open, since a helper may have cached one for later visits. */
  keepFirstRequests(test: TestCase): void {
    if (!this.tried.has(test)) this.requests.push(...this.run.contexts.requests.splice(0));
    this.tried.add(test);
  }

  /** Runs the `afterAll` hooks of the groups that it has entered, other than those in `kept`. */
  async leaveGroups(kept: TestGroup[]): Promise<void> {
    for (const [group, pool] of [...this.entered].reverse().filter(([one]) => !kept.includes(one))) {
      this.entered.delete(group);
      for (const hook of group.hooks.afterAll)
        await this.runOnce('"afterAll" hook', hook, pool).catch((error: unknown) =>
          this.run.errors.push(error),
        );
    }
  }

  /** Runs the `afterAll` hooks and tears down the worker fixtures. Errors go to the latest visit's list. */
  async leave(): Promise<void> {
    const { run } = this;
    await scopes.run(run.cleanupScope, async () => {
      await this.leaveGroups([]);
      await run.tearDown(this.fixtures);
      run.actions.close();
    });
    const requests = [...this.requests, ...run.contexts.requests.splice(0)];
    await scopes.run(undefined, () => Promise.allSettled(requests.map((request) => request.dispose())));
  }

  /** Runs a `beforeAll` or `afterAll` hook, which has test fixtures of its own. */
  private async runOnce(what: string, hook: TestFunction, pool: FixturePool): Promise<void> {
    const { run } = this;
    const fixtures = run.newFixtures();
    const automatic = pool.automatic().filter(({ auto }) => auto === 'all-hooks-included');
    run.contexts.refusesPage = true;
    try {
      await run.timed(what, async () => {
        await run.provide(automatic, pool, fixtures);
        await run.call(hook, pool, fixtures, this.scope);
      });
    } finally {
      run.contexts.refusesPage = false;
      await run.tearDown(fixtures);
    }
  }
}
