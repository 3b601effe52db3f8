import { join } from 'node:path';
import type { TestInfo } from '@playwright/test';
import { scopes, Skip, type Scope } from '../api/scope.ts';
import type { TestHost } from '../api/test-host.ts';
import { ActionSteps } from './action-steps.ts';
import { AddressGuard } from './addresses.ts';
import { PausableTimeout } from './timeout.ts';
import { TestContexts } from './contexts.ts';
import type { TestVisit } from './current-test.ts';
import { FixtureInstances, provide, valuesOf, type FixtureInstance } from './fixtures.ts';
import type { Fixture, FixturePool } from './fixture-pool.ts';
import type { Spec } from './spec.ts';
import { applies, createTestInfo, workerInfoOf } from './test-info.ts';
import type { TestCase, TestFunction, ModifierKind } from './declarations.ts';
import type { SpecUser } from './user.ts';

const SLOW_FACTOR = 3;

/** The state of one visit, and the methods that run the functions of its test, or of each test of a serial group. */
export class TestRun {
  /** The test's own code runs here, and stops with the visit. */
  readonly testScope: Scope;
  /** Hooks and fixtures that clean up run here. When the visit is over they go on, unmeasured. */
  readonly cleanupScope: Scope;
  readonly actions: ActionSteps;
  readonly contexts: TestContexts;
  readonly outputDir: string;
  /** Every error of the test, soft ones too, in the order in which they came. */
  readonly errors: unknown[];
  info: TestInfo | undefined;
  /** Why the test left itself out. */
  skipped: string | undefined;
  /** A timeout has expired, so code that was given up on may still be running. */
  hasExpired = false;
  private readonly timeouts: PausableTimeout[] = [];
  private readonly addresses: AddressGuard;
  private isSlow = false;

  constructor(
    readonly host: TestHost,
    readonly spec: Spec,
    readonly user: SpecUser,
  ) {
    const visit: TestVisit = (scopes.getStore() as Scope).visit;
    const { settings } = host;
    visit.testRun = this;
    // Stands for the visit in code that is not measured, and that may outlast it.
    const unmeasured: TestVisit = {
      isOver: false,
      playwrightSettings: settings,
      testRun: this,
      failUnawaited: (thrown, step) => visit.failUnawaited(thrown, step),
    };
    const actions = new ActionSteps({
      testHost: host,
      sourceText: spec.sourceText,
      thinkBetween: spec.options.thinkBetween,
      pauseTimeout: () => this.timeouts.at(-1)?.pause() ?? (() => undefined),
    });
    this.testScope = {
      visit,
      get steps() {
        return actions.steps;
      },
    };
    this.cleanupScope = {
      get visit() {
        return visit.isOver ? unmeasured : visit;
      },
      get steps() {
        return visit.isOver ? [] : actions.steps;
      },
    };
    this.actions = actions;
    this.contexts = new TestContexts(host, spec, { visit: unmeasured, steps: [] });
    this.outputDir = join(host.tempDir, 'test-results', `${process.pid}-${crypto.randomUUID()}`);
    this.errors = settings.softErrors;
    this.addresses = new AddressGuard(host, spec.sourceText);
    settings.interceptCall = async (call, send) => {
      if (call.method === 'goto' || call.kind === 'request') this.addresses.check(call);
      this.contexts.noteUse(call);
      return actions.intercept(call, send);
    };
    settings.isForTest = true;
    settings.waitBesideSteps = (wait) => actions.waitBeside(wait);
    settings.onChangeOfContext = () => actions.close();
    settings.expect = {
      ...spec.project.expect,
      ...(spec.options.givenTimeouts?.wait && { timeout: undefined }),
    };
  }

  /** False in handlers of events, and once the visit is over. */
  get isMeasuring(): boolean {
    return scopes.getStore()?.visit === this.testScope.visit;
  }

  /** Each user counts as one of Playwright's workers, which are numbered from 0. */
  get userIndex(): number {
    return this.host.tools.visit.user - 1;
  }

  get status(): TestInfo['status'] {
    if (this.errors.length > 0) return this.hasExpired ? 'timedOut' : 'failed';
    return this.skipped === undefined ? 'passed' : 'skipped';
  }

  get timeoutMs(): number {
    return this.timeouts.at(-1)?.limitMs ?? 0;
  }

  set timeoutMs(ms: number) {
    const limit = this.timeouts.at(-1);
    if (limit && !this.spec.options.givenTimeouts?.visit) limit.limitMs = ms;
  }

  /** Rejects when the time of what is now running is up. */
  get expiry(): Promise<never> | undefined {
    return this.timeouts.at(-1)?.expiry;
  }

  /** Makes `test` the one that is running. */
  begin(test: TestCase): void {
    this.skipped = undefined;
    this.isSlow = false;
    this.addresses.hasBaseURL = this.spec.hasBaseURL(test);
    this.info = createTestInfo(this, test);
  }

  modify(type: ModifierKind, args: unknown[]): void {
    const applied = applies(args);
    if (!applied) return;
    this.info?.annotations.push({ type, ...applied });
    if (type === 'slow') {
      if (!this.isSlow) this.timeoutMs *= SLOW_FACTOR;
      this.isSlow = true;
      return;
    }
    // A test that is meant to fail would also "pass" with the app down, so it too is left out.
    this.leaveOut(`test.${type}(${applied.description ?? ''})`);
  }

  leaveOut(why: string): never {
    this.skipped ??= why;
    throw new Skip(this.skipped);
  }

  /** Runs `work` with a timeout of its own, by default the config's. */
  async timed<Value>(
    what: string,
    work: () => Promise<Value>,
    ms = this.spec.project.timeoutMs,
  ): Promise<Value> {
    const configuredMs = this.spec.options.givenTimeouts?.visit ? 0 : ms;
    // Once the visit is over, its timeout no longer ends a wait.
    const limitMs = configuredMs || (this.testScope.visit.isOver ? this.host.plan.waitTimeoutMs : 0);
    const limit = new PausableTimeout(what, limitMs);
    const resume = this.timeouts.at(-1)?.pause();
    this.timeouts.push(limit);
    try {
      return await limit.run(work);
    } finally {
      this.timeouts.splice(this.timeouts.indexOf(limit), 1);
      resume?.();
      this.hasExpired ||= limit.hasExpired;
      if (limit.hasExpired) this.host.settings.stopPolling();
    }
  }

  /** As `timed`, but an error is noted and not thrown. False if there was one. */
  async attempt(what: string, work: () => Promise<unknown>, ms?: number): Promise<boolean> {
    try {
      await this.timed(what, work, ms);
      return true;
    } catch (error) {
      const isSkip = Skip.is(error);
      this.actions.close(isSkip ? undefined : { error });
      if (!isSkip) this.errors.push(error);
      return false;
    }
  }

  /** Expires every timeout, since the visit is over and what was running will never return. */
  cutOff(): void {
    for (const limit of this.timeouts) limit.expire(new Error('The visit was cut off'));
  }

  newFixtures(): FixtureInstances {
    return new FixtureInstances((work) => scopes.run(this.cleanupScope, work));
  }

  async provide(wanted: Fixture[], pool: FixturePool, test: FixtureInstances): Promise<FixtureInstance[]> {
    const limit = this.timeouts.at(-1);
    const provided = await provide(wanted, {
      pool,
      test,
      worker: this.user.fixtures,
      infoFor: ({ scope }) => (scope === 'worker' ? workerInfoOf(this) : this.info),
      timed: ({ name, scope, timeout }, work) => {
        if (limit?.hasExpired) return limit.expiry;
        const hasOwnTime = timeout !== undefined || scope === 'worker';
        return hasOwnTime
          ? this.actions.outsideStep(() => this.timed(`Fixture "${name}"`, work, timeout))
          : this.actions.outsideStep(work);
      },
    });
    return limit?.hasExpired ? limit.expiry : provided;
  }

  /** Calls a test or a hook with the fixtures that it names. */
  async call(body: TestFunction, pool: FixturePool, test: FixtureInstances, scope: Scope): Promise<unknown> {
    const values = valuesOf(await this.provide(pool.wantedBy([body]), pool, test));
    return scopes.run(scope, body, values, this.info as TestInfo);
  }

  async tearDown(fixtures: FixtureInstances): Promise<void> {
    for (const { fixture, tearDown } of fixtures.take())
      await this.attempt(`Fixture "${fixture.name}"`, async () => tearDown?.(), fixture.timeout);
  }
}
