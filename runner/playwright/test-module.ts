// The module that a user's code gets when it imports `@playwright/test`.
import type { TestStepInfo } from '@playwright/test';
import { Skip } from '../api/scope.ts';
import { playwrightTest, testTypeOf } from '../playwright-internals/test-runner.ts';
import { currentSettings } from '../api/playwright-settings.ts';
import { PausableTimeout } from './timeout.ts';
import { BUILT_IN_FIXTURES } from './builtin-fixtures.ts';
import { currentRun, requireRunningTest } from './current-test.ts';
import { applies, createStepInfo } from './test-info.ts';
import { declared, newGroup } from './declarations.ts';
import type {
  TestFunction,
  TestCollector,
  Declared,
  Details,
  TestGroup,
  HookKind,
  ModifierKind,
  FixtureValues,
} from './declarations.ts';

const LAYERS = Symbol('layers');
type Test = { [LAYERS]: FixtureValues[] };

/** What belongs to one instance of the user's modules. */
export interface TestModuleHost {
  collector: TestCollector;
  expect: object;
}

/** The arguments of `test()` and `describe()`, of which all but the function may be missing. */
function readDeclaration(args: unknown[]): {
  title: string;
  details: Details | undefined;
  body: TestFunction;
} {
  const body = args.at(-1);
  if (typeof body !== 'function') throw new TypeError('A test or a group takes a title and a function');
  const title = typeof args[0] === 'string' ? args[0] : '';
  return { title, details: args.length > 2 ? (args[1] as Details) : undefined, body: body as TestFunction };
}

/** `test.step`. It also times a step of a plain journey, which may share page objects with a suite. */
function step(title: string, body: (info: TestStepInfo) => unknown, { timeout = 0 } = {}): Promise<unknown> {
  const settings = currentSettings();
  const run = currentRun();
  const ownSkip = new Skip();
  const work = (): unknown => body(createStepInfo(run?.info, title, ownSkip));
  run?.actions.close();
  const guarded = async (): Promise<unknown> => {
    try {
      const running = timeout > 0 ? new PausableTimeout('Step', timeout).run(work) : work();
      return await Promise.race([running, ...(run?.expiry ? [run.expiry] : [])]);
    } catch (error) {
      if (error === ownSkip) return undefined;
      throw error;
    }
  };
  return settings && (!run || run.isMeasuring) ? settings.step(title, guarded) : guarded();
}

function createTest(host: TestModuleHost, layers: FixtureValues[]): Test {
  const { collector, expect } = host;
  const only = { isOnly: true };
  const serial = { isSerial: true };
  const marked = (type: string): Partial<Declared> => ({ annotations: [{ type }] });
  const merge = <Item extends Declared>(item: Item, extra: Partial<Declared>): Item => ({
    ...item,
    ...extra,
    annotations: [...item.annotations, ...(extra.annotations ?? [])],
  });

  const test =
    (extra: Partial<Declared> = {}) =>
    (...args: unknown[]): void => {
      const { title, details, body } = readDeclaration(args);
      collector.add({ ...merge(declared(title, details), extra), body, layers, declaredAt: new Error() });
    };
  const describe =
    (extra: Partial<TestGroup> = {}) =>
    (...args: unknown[]): void => {
      const { title, details, body } = readDeclaration(args);
      collector.describe(merge(newGroup(title, details), extra), body as () => unknown);
    };
  const hook =
    (kind: HookKind) =>
    (...args: unknown[]): void =>
      void collector.requireGroup(`test.${kind}()`).hooks[kind].push(readDeclaration(args).body);
  const modifier =
    (type: ModifierKind) =>
    (...args: unknown[]): void => {
      const { group } = collector;
      const [first, description] = args as [unknown, string?];
      if (!group) {
        requireRunningTest(`test.${type}()`).modify(type, args);
        return;
      }
      if (typeof first === 'function')
        group.modifiers.push({ type, description, condition: first as TestFunction });
      else if (typeof args.at(-1) === 'function') test(marked(type))(...args);
      else if (applies(args)) group.annotations.push({ type, ...applies(args) });
    };
  const configure = ({ mode, timeout, lock = [] }: { mode?: string; timeout?: number } & Details): void => {
    const group = collector.requireGroup('test.describe.configure()');
    if (mode) group.isSerial = mode === 'serial';
    group.timeoutMs = timeout ?? group.timeoutMs;
    group.locks.push(...[lock].flat());
  };

  return Object.assign(test(), {
    [LAYERS]: layers,
    ...testTypeOf(layers),
    expect,
    only: test(only),
    skip: modifier('skip'),
    fixme: modifier('fixme'),
    slow: modifier('slow'),
    fail: Object.assign(modifier('fail'), { only: test({ ...only, ...marked('fail') }) }),
    describe: Object.assign(describe(), {
      configure,
      only: describe(only),
      skip: describe(marked('skip')),
      fixme: describe(marked('fixme')),
      serial: Object.assign(describe(serial), { only: describe({ ...serial, ...only }) }),
      parallel: Object.assign(describe(), { only: describe(only) }),
    }),
    beforeAll: hook('beforeAll'),
    beforeEach: hook('beforeEach'),
    afterEach: hook('afterEach'),
    afterAll: hook('afterAll'),
    step: Object.assign(step.bind(undefined), { skip: () => Promise.resolve() }),
    use: (values: FixtureValues) => void collector.requireGroup('test.use()').uses.push(values),
    extend: (layer: FixtureValues) => createTest(host, [...layers, layer]),
    info: () => requireRunningTest('test.info()').info,
    setTimeout(ms: number): void {
      (collector.group ?? requireRunningTest('test.setTimeout()')).timeoutMs = ms;
    },
    abort(message = ''): never {
      const error = new Error(`The test was aborted: ${message}`);
      requireRunningTest('test.abort()').errors.push(error);
      throw error;
    },
  });
}

/** Tests that are declared through the result go to the collector. */
export function createTestModule(host: TestModuleHost): object {
  const { expect } = host;
  const test = createTest(host, [BUILT_IN_FIXTURES]);
  const mergeTests = (...tests: Test[]): Test =>
    createTest(host, [...new Set([BUILT_IN_FIXTURES, ...tests.flatMap((one) => one[LAYERS])])]);
  const own = { test, default: test, expect, mergeTests, __esModule: true };
  // As in Playwright, the module is itself a `test`.
  return Object.assign(createTest(host, [BUILT_IN_FIXTURES]), {
    ...Object.fromEntries(Object.entries(playwrightTest()).filter(([name]) => !(name in test))),
    ...own,
  });
}
