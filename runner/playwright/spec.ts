// Decides, before any load, which tests of a spec file run, and refuses those that cannot.
import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import type { BrowserContextOptions } from 'playwright';
import { locationOf } from '../core/failure.ts';
import type { TestDefinition } from '../api/test-host.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { SuiteOptions } from '../core/suite.ts';
import { checkAddresses } from './addresses.ts';
import { BUILT_IN_FIXTURES } from './builtin-fixtures.ts';
import { focused, matching } from './test-filter.ts';
import type { ContextSettings } from './contexts.ts';
import { exposeUserIndex } from './current-test.ts';
import type { SourceText } from './step-names.ts';
import { FixturePool } from './fixture-pool.ts';
import type { PlaywrightProject } from './project.ts';
import { codeOf, needsOf } from './function-source.ts';
import {
  annotationsOf,
  bodiesOf,
  hooksOf,
  nameOf,
  type TestCase,
  type FixtureValues,
} from './declarations.ts';
import type { SpecUsers } from './user-pool.ts';

const LEAVES_OUT = ['skip', 'fixme', 'fail'];
const COMPARES = /\.(toHaveScreenshot|toMatchSnapshot)\s*\(/;
const MOCKS = ['.fulfill(', '.routeFromHAR(', '.routeWebSocket('];
const MAX_LISTED = 5;

function list(names: string[]): string {
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : '';
  return names.slice(0, MAX_LISTED).join(', ') + more;
}

export class Spec {
  /** The path from the project's `testDir`. */
  readonly title: string;
  /** The files that its tests' options name, and that exist. */
  readonly files = new Set<string>();
  readonly warnings: Set<string>;
  private readonly shown: string;

  constructor(
    readonly path: string,
    readonly project: PlaywrightProject,
    readonly options: SuiteOptions,
    readonly sourceText: SourceText,
  ) {
    this.title = relative(project.testDir, path);
    this.shown = relative(process.cwd(), path);
    this.warnings = new Set(project.warnings);
    for (const call of MOCKS.filter((one) => sourceText.has(one)))
      this.warnings.add(
        `The tests call ${call.slice(1)}). What a mock answers is no load, and its time is not the app's.`,
      );
    if (sourceText.has('TEST_PARALLEL_INDEX') || sourceText.has('TEST_WORKER_INDEX')) exposeUserIndex();
  }

  /** busload's options go over the Playwright config's, and under those of `test.use`. Its URL goes over all. */
  poolOf({ layers, groups }: TestCase, runOptions?: BrowserContextOptions): FixturePool {
    const { use } = this.project;
    const contextOptions = { ...(use.contextOptions as FixtureValues | undefined), ...runOptions };
    const fixed = runOptions ? [{ baseURL: runOptions.baseURL, browserName: 'chromium' }] : [];
    return new FixturePool(layers, { ...use, ...runOptions, contextOptions }, [
      ...groups.flatMap(({ uses }) => uses),
      ...fixed,
    ]);
  }

  definitions(tests: TestCase[], users: SpecUsers): TestDefinition[] {
    const chosen = this.choose(tests);
    const leftOut = new Map(chosen.map((test) => [test, this.namingTest(test, () => this.whyLeftOut(test))]));
    const running = chosen.filter((test) => !leftOut.get(test));
    const described = [...leftOut].flatMap(([test, why]) => (why ? `"${nameOf(test)}" (${why})` : []));
    if (described.length > 0) this.warnings.add(`${this.shown}: left out: ${list(described)}.`);
    for (const test of running) this.namingTest(test, () => this.check(test, tests));
    return running.map((test) => ({
      kind: 'browser',
      name: nameOf(test),
      baseURL: this.poolOf(test).staticValues(['baseURL'])?.baseURL as string | undefined,
      preopenOptions: (runOptions) => this.namingTest(test, () => this.preopenOptions(test, runOptions)),
      perform: (host) => users.perform(host, this, tests.indexOf(test), nameOf(test)),
      finish: () => users.finish(),
    }));
  }

  private choose(tests: TestCase[]): TestCase[] {
    const wanted = matching(tests, this);
    const only = focused(wanted);
    if (only.length === 0) return wanted;
    const names = list(only.map((test) => `"${nameOf(test)}"`));
    if (this.project.settings.forbidOnly)
      throw new UsageError(`${this.shown}: "only" marks ${names}`, 'remove it: the config says forbidOnly');
    this.warnings.add(`${this.shown}: "only" leaves out every test of this file but ${names}.`);
    return only;
  }

  private whyLeftOut(test: TestCase): string | undefined {
    const marked = annotationsOf(test).find(({ type }) => LEAVES_OUT.includes(type));
    if (marked) return marked.type;
    const pool = this.poolOf(test, {});
    // A condition that needs a page, a request or the URL is tried on each visit instead.
    return test.groups
      .flatMap(({ modifiers }) => modifiers)
      .find(({ type, condition }) => {
        const needs = needsOf(condition);
        const isEarly =
          LEAVES_OUT.includes(type) && !needs.includes('baseURL') && !/^async/.test(codeOf(condition));
        const values = isEarly && pool.staticValues(needs);
        return values && (condition as (values: FixtureValues) => unknown)(values);
      })?.type;
  }

  private check(test: TestCase, all: TestCase[]): void {
    const pool = this.poolOf(test);
    const bodies = [...bodiesOf(test), ...hooksOf(test, 'beforeAll'), ...hooksOf(test, 'afterAll')];
    pool.closure([...pool.automatic(), ...pool.wantedBy(bodies)]);
    if (all.find((other) => nameOf(other) === nameOf(test)) !== test)
      throw new UsageError('an earlier test has the same title', 'give each test its own');
    const serial = test.groups.find(({ isSerial }) => isSerial);
    if (serial && all.find(({ groups }) => groups.includes(serial)) !== test) {
      throw new UsageError(
        'busload does not support serial tests, since each visit runs one test in a page of its own',
        'join them into one test with a test.step for each, or leave them out with --grep-invert',
      );
    }
    const matcher = bodies.map((body) => COMPARES.exec(codeOf(body))?.[1]).find(Boolean);
    if (matcher && !this.project.expect.ignoreSnapshots) {
      throw new UsageError(
        `busload does not support ${matcher}`,
        'leave the test out with --grep-invert, or set ignoreSnapshots in the Playwright config',
      );
    }
    this.warnOfOptions(test, pool);
    const { storageState } = this.project.resolvePaths(pool.staticValues(['storageState']) ?? {});
    if (typeof storageState === 'string' && existsSync(storageState)) this.files.add(resolve(storageState));
  }

  private warnOfOptions(test: TestCase, pool: FixturePool): void {
    const value = (name: string): unknown => pool.staticValues([name])?.[name];
    const launching = Object.keys(value('launchOptions') ?? {}).filter(
      (key) => !/^(executablePath|headless)$/.test(key),
    );
    const ignored = [
      ...launching.map((key) => `launchOptions.${key}`),
      ...['channel', 'connectOptions'].filter(value),
      ...(value('browserName') === 'chromium' ? [] : ['browserName']),
    ];
    if (ignored.length > 0)
      this.warnings.add(
        `${this.shown}: busload runs its own Chromium, so it does not apply ${ignored.join(', ')}.`,
      );
    if (value('baseURL') !== this.project.use.baseURL)
      this.warnings.add(
        `${this.shown}: the run's URL takes the place of every baseURL, also one that test.use or a fixture sets.`,
      );
    const [lock] = [...test.groups, test].flatMap(({ locks }) => locks);
    if (lock) this.warnings.add(`${this.shown}: the lock "${lock}" is not held; visits overlap.`);
  }

  /** The options with which the engine may open the test's page before its visit. Undefined if the test must open it. */
  private preopenOptions(
    test: TestCase,
    runOptions: BrowserContextOptions,
  ): BrowserContextOptions | undefined {
    checkAddresses(bodiesOf(test), this.poolOf(test).staticValues(['baseURL'])?.baseURL, runOptions.baseURL);
    const pool = this.poolOf(test, runOptions);
    const settings = pool.staticValues(['_settings'])?._settings as ContextSettings | undefined;
    const options = settings && this.project.resolvePaths(settings.options);
    const fixtures = pool.closure([...pool.automatic(), ...pool.wantedBy(bodiesOf(test))]);
    if (typeof options?.storageState === 'string') {
      const mayBeWritten =
        hooksOf(test, 'beforeAll').length > 0 ||
        fixtures.some(({ scope, source }) => scope === 'worker' && typeof source === 'function');
      if (mayBeWritten) return undefined;
      if (!existsSync(options.storageState)) {
        throw new UsageError(
          `the storageState file ${relative(process.cwd(), options.storageState)} does not exist`,
          `busload runs no set-up project or globalSetup; "${this.project.setUpHint}" does`,
        );
      }
    }
    // A fixture or hook that has the context before it has a page expects to see that page open.
    const isEarly = (needs: string[]): boolean => needs.includes('context') && !needs.includes('page');
    const seesPageOpen =
      fixtures.some(({ source, needs }) => source !== BUILT_IN_FIXTURES.page && isEarly(needs)) ||
      bodiesOf(test).map(needsOf).some(isEarly);
    const isPlain =
      !seesPageOpen &&
      !pool.get('context').base &&
      fixtures.some(({ source }) => source === BUILT_IN_FIXTURES.page);
    return isPlain ? options : undefined;
  }

  /** Runs `work`, and adds the test's name and line to any error that it throws. */
  private namingTest<Value>(test: TestCase, work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw new UsageError(
        `${locationOf(test.declaredAt) ?? this.shown}: "${nameOf(test)}": ${messageOf(error)}`,
        error instanceof UsageError ? error.hint : 'correct the test, or leave it out with --grep-invert',
      );
    }
  }
}
