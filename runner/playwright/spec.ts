// Decides, before any load, which tests of a spec file run, and refuses those that cannot.
import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import type { BrowserContextOptions } from 'playwright';
import { locationOf } from '../core/failure.ts';
import type { TestDefinition } from '../api/test-host.ts';
import { getOrCreate } from '../core/maps.ts';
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
  serialGroupOf,
  type TestGroup,
  type TestCase,
  type FixtureValues,
} from './declarations.ts';
import type { SpecUsers } from './user-pool.ts';

const LEAVES_OUT = ['skip', 'fixme', 'fail'];
const NOT_A_WEB_APP = /\b_(electron|android)\b/;
const MOCKS = ['.fulfill(', '.routeFromHAR(', '.routeWebSocket('];
const MAX_LISTED = 5;

function list(names: string[]): string {
  const more = names.length > MAX_LISTED ? ` and ${names.length - MAX_LISTED} more` : '';
  return names.slice(0, MAX_LISTED).join(', ') + more;
}

export class Spec {
  /** The path from the config's `testDir`. */
  readonly title: string;
  /** Its snapshots, and the files that its tests' options name, as far as they exist. */
  readonly files = new Set<string>();
  readonly warnings: Set<string>;
  private readonly shown: string;

  /** `sourceText` is of all the run's files, and `ownSources` are this one and those that it imports. */
  constructor(
    readonly path: string,
    readonly project: PlaywrightProject,
    readonly options: SuiteOptions,
    readonly sourceText: SourceText,
    private readonly ownSources: string[],
  ) {
    this.title = relative(project.config.resolved.config.rootDir, path);
    this.shown = relative(process.cwd(), path);
    this.warnings = new Set(project.warnings);
    for (const call of MOCKS.filter((one) => sourceText.has(one)))
      this.warnings.add(
        `The tests call ${call.slice(1)}). What a mock answers is no load, and its time is not the app's.`,
      );
    if (sourceText.has('TEST_PARALLEL_INDEX') || sourceText.has('TEST_WORKER_INDEX')) exposeUserIndex();
    const { testDir, snapshotDir } = project.resolved.project;
    const snapshots = join(snapshotDir, `${relative(testDir, path)}-snapshots`);
    if (existsSync(snapshots)) this.files.add(snapshots);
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

  /** Whether the suite gives the test a `baseURL`, be it by a function. */
  hasBaseURL(test: TestCase): boolean {
    if (this.project.use.baseURL !== undefined) return true;
    const values = this.poolOf(test).staticValues(['baseURL']);
    return !values || values.baseURL !== undefined;
  }

  definitions(tests: TestCase[], users: SpecUsers): TestDefinition[] {
    const chosen = this.choose(tests);
    const leftOut = new Map(chosen.map((test) => [test, this.namingTest(test, () => this.whyLeftOut(test))]));
    const running = chosen.filter((test) => !leftOut.get(test));
    const described = [...leftOut].flatMap(([test, why]) => (why ? `"${nameOf(test)}" (${why})` : []));
    if (described.length > 0) this.warnings.add(`${this.shown}: left out: ${list(described)}.`);
    for (const test of running) this.namingTest(test, () => this.check(test, tests));
    const visits = new Map<object, TestCase[]>();
    for (const test of running) getOrCreate(visits, serialGroupOf(test) ?? test, () => []).push(test);
    return [...visits.values()].map((together) => this.definitionOf(together, tests, users));
  }

  /** `together` are the tests of one visit. */
  private definitionOf(together: TestCase[], all: TestCase[], users: SpecUsers): TestDefinition {
    const [first] = together as [TestCase];
    const isSerial = together.length > 1;
    const indexes = together.map((test) => all.indexOf(test));
    const staticValue = (test: TestCase, name: string): unknown =>
      this.poolOf(test).staticValues([name])?.[name];
    return {
      kind: 'browser',
      name: isSerial ? this.nameOfSerial(first) : nameOf(first),
      baseURL: staticValue(first, 'baseURL') as string | undefined,
      permissions: together.flatMap((test) => (staticValue(test, 'permissions') ?? []) as string[]),
      preopenOptions: (runOptions) => {
        for (const test of together) this.namingTest(test, () => this.checkAddresses(test, runOptions));
        // In a serial group, an earlier test may write what a later one's context starts with.
        const options = this.namingTest(first, () => this.preopenOptions(first, runOptions));
        return isSerial ? undefined : options;
      },
      perform: (host) => users.perform(host, this, indexes),
      finish: () => users.finish(),
    };
  }

  private nameOfSerial(test: TestCase): string {
    const groups = test.groups.slice(0, test.groups.indexOf(serialGroupOf(test) as TestGroup) + 1);
    const own = groups.at(-1)?.title;
    const titles = groups.flatMap(({ title }) => title || []);
    // A group with no title, as a whole file is, may have another beside it.
    return [...titles, ...(own ? [] : [groups.length > 1 ? test.title : this.title])].join(' > ');
  }

  private checkAddresses(test: TestCase, runOptions: BrowserContextOptions): void {
    const pool = this.poolOf(test);
    const bodies = [...hooksOf(test, 'beforeAll'), ...bodiesOf(test)];
    const fixtures = pool.closure([...pool.automatic(), ...pool.wantedBy(bodies)]);
    const functions = fixtures.flatMap(({ source }) => (typeof source === 'function' ? source : []));
    checkAddresses([...functions, ...bodies], pool.staticValues(['baseURL'])?.baseURL, runOptions.baseURL);
  }

  private choose(tests: TestCase[]): TestCase[] {
    const wanted = matching(tests, this);
    const only = focused(wanted);
    if (only.length === 0) return wanted;
    const names = list(only.map((test) => `"${nameOf(test)}"`));
    if (this.project.config.resolved.config.forbidOnly)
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
    const platform = this.ownSources.map((source) => NOT_A_WEB_APP.exec(source)?.[0]).find(Boolean);
    if (platform)
      throw new UsageError(
        `its file or an import uses ${platform}, and busload loads web apps`,
        'leave the file out',
      );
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
          'have a set-up project write it, and name that among the "dependencies" in the Playwright config',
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
