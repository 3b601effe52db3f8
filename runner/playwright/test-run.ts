import { join } from 'node:path';
import type { TestInfo } from '@playwright/test';
import { scopes, type Scope } from '../api/scope.ts';
import type { TestHost } from '../api/test-host.ts';
import { Actions } from './action-steps.ts';
import { Allowance } from './timeout.ts';
import { Contexts } from './contexts.ts';
import type { TestVisit } from './current-test.ts';
import { Instances, provide, valuesOf, type Instance } from './fixtures.ts';
import type { Fixture, Pool } from './fixture-pool.ts';
import type { Spec } from './spec.ts';
import { applies, Skip, workerInfoOf } from './test-info.ts';
import type { Body, ModifierKind } from './declarations.ts';
import type { User } from './user.ts';

const SLOW_FACTOR = 3;

/** The state of one test on one visit, and the means to run its functions. */
export class TestRun {
  /** The test's own code runs here, and stops with the visit. */
  readonly strict: Scope;
  /** Hooks and fixtures that clean up run here. When the visit is over they go on, unmeasured. */
  readonly lenient: Scope;
  readonly actions: Actions;
  readonly contexts: Contexts;
  readonly outputDir: string;
  /** Soft ones too, in the order in which they came. */
  readonly errors: unknown[];
  info: TestInfo | undefined;
  /** Why the test left itself out. */
  skipped: string | undefined;
  /** Code that was given up on may still be running. */
  hasExpired = false;
  private readonly allowances: Allowance[] = [];
  private isSlow = false;

  constructor(
    readonly stage: TestHost,
    readonly spec: Spec,
    readonly user: User,
  ) {
    const visit: TestVisit = (scopes.getStore() as Scope).visit;
    const { settings } = stage;
    visit.testRun = this;
    // Stands for the visit in code that is not measured, and that may outlast it.
    const unmeasured: TestVisit = {
      isOver: false,
      playwrightSettings: settings,
      testRun: this,
      blame: (thrown, step) => visit.blame(thrown, step),
    };
    const actions = new Actions({
      stage,
      ownBaseURL: spec.project.use.baseURL,
      phrases: spec.phrases,
      thinkBetween: spec.options.thinkBetween,
      hold: () => this.allowances.at(-1)?.hold() ?? (() => undefined),
    });
    this.strict = {
      visit,
      get steps() {
        return actions.steps;
      },
    };
    this.lenient = {
      get visit() {
        return visit.isOver ? unmeasured : visit;
      },
      get steps() {
        return visit.isOver ? [] : actions.steps;
      },
    };
    this.actions = actions;
    this.contexts = new Contexts(stage, spec, { visit: unmeasured, steps: [] });
    this.outputDir = join(stage.tempDir, 'test-results', `${process.pid}-${crypto.randomUUID()}`);
    this.errors = settings.softErrors;
    settings.around = (call, send) => actions.around(call, send);
    settings.onChangeOfContext = () => actions.close();
    settings.expect = {
      ...spec.project.expect,
      ...(spec.options.givenTimeouts?.wait && { timeout: undefined }),
    };
  }

  /** False in handlers of events, and once the visit is over. */
  get isMeasuring(): boolean {
    return scopes.getStore()?.visit === this.strict.visit;
  }

  /** Each user counts as one of Playwright's workers, which are numbered from 0. */
  get userIndex(): number {
    return this.stage.tools.visit.user - 1;
  }

  get status(): TestInfo['status'] {
    if (this.errors.length > 0) return this.hasExpired ? 'timedOut' : 'failed';
    return this.skipped === undefined ? 'passed' : 'skipped';
  }

  get timeoutMs(): number {
    return this.allowances.at(-1)?.limitMs ?? 0;
  }

  set timeoutMs(ms: number) {
    const allowance = this.allowances.at(-1);
    if (allowance && !this.spec.options.givenTimeouts?.visit) allowance.limitMs = ms;
  }

  /** Rejects when the time of what is now running is up. */
  get expiry(): Promise<never> | undefined {
    return this.allowances.at(-1)?.expiry;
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
    this.skipped ??= `test.${type}(${applied.description ?? ''})`;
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
    const limitMs = configuredMs || (this.strict.visit.isOver ? this.stage.plan.waitTimeoutMs : 0);
    const allowance = new Allowance(what, limitMs);
    const resume = this.allowances.at(-1)?.hold();
    this.allowances.push(allowance);
    try {
      return await allowance.spend(work);
    } finally {
      this.allowances.splice(this.allowances.indexOf(allowance), 1);
      resume?.();
      this.hasExpired ||= allowance.hasExpired;
      if (allowance.hasExpired) this.stage.settings.stopPolling();
    }
  }

  /** As `timed`, but an error is noted and not thrown. False if there was one. */
  async attempt(what: string, work: () => Promise<unknown>, ms?: number): Promise<boolean> {
    try {
      await this.timed(what, work, ms);
      return true;
    } catch (error) {
      const isSkip = error instanceof Skip;
      this.actions.close(isSkip ? undefined : { error });
      if (!isSkip) this.errors.push(error);
      return false;
    }
  }

  /** The visit is over, and what was running will never return. */
  cutOff(): void {
    for (const allowance of this.allowances) allowance.expire(new Error('The visit was cut off'));
  }

  newFixtures(): Instances {
    return new Instances((work) => scopes.run(this.lenient, work));
  }

  async provide(wanted: Fixture[], pool: Pool, test: Instances): Promise<Instance[]> {
    const allowance = this.allowances.at(-1);
    const provided = await provide(wanted, {
      pool,
      test,
      worker: this.user.fixtures,
      infoFor: ({ scope }) => (scope === 'worker' ? workerInfoOf(this) : this.info),
      timed: ({ name, scope, timeout }, work) => {
        if (allowance?.hasExpired) return allowance.expiry;
        const hasOwnTime = timeout !== undefined || scope === 'worker';
        return hasOwnTime
          ? this.actions.apart(() => this.timed(`Fixture "${name}"`, work, timeout))
          : this.actions.apart(work);
      },
    });
    return allowance?.hasExpired ? allowance.expiry : provided;
  }

  /** Calls a test or a hook with the fixtures that it names. */
  async call(body: Body, pool: Pool, test: Instances, scope: Scope): Promise<unknown> {
    const values = valuesOf(await this.provide(pool.wantedBy([body]), pool, test));
    return scopes.run(scope, body, values, this.info as TestInfo);
  }

  async tearDown(fixtures: Instances): Promise<void> {
    for (const { fixture, tearDown } of fixtures.take())
      await this.attempt(`Fixture "${fixture.name}"`, async () => tearDown?.(), fixture.timeout);
  }
}
