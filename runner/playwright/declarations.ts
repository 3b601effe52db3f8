// What a spec file declares while it loads.
import type { TestInfo } from '@playwright/test';

export type FixtureValues = Record<string, unknown>;
export type TestFunction = (fixtures: FixtureValues, info: TestInfo) => unknown;
export type HookKind = 'beforeAll' | 'beforeEach' | 'afterEach' | 'afterAll';
export type ModifierKind = 'skip' | 'fixme' | 'fail' | 'slow';

export interface Annotation {
  type: string;
  description?: string;
}

export interface Details {
  tag?: string | string[];
  annotation?: Annotation | Annotation[];
  lock?: string | string[];
}

/** `test.skip(({ browserName }) => …)` and the like. */
export interface Modifier extends Annotation {
  type: ModifierKind;
  condition: TestFunction;
}

export interface Declared {
  title: string;
  tags: string[];
  locks: string[];
  annotations: Annotation[];
  isOnly: boolean;
}

/** A file, or a `describe` in it. */
export interface TestGroup extends Declared {
  uses: FixtureValues[];
  hooks: Record<HookKind, TestFunction[]>;
  modifiers: Modifier[];
  isSerial: boolean;
  timeoutMs?: number;
}

export interface TestCase extends Declared {
  body: TestFunction;
  /** The groups that it is in, from the file inwards. */
  groups: TestGroup[];
  /** The arguments of each `extend` that made its `test`. */
  layers: FixtureValues[];
  /** Its stack gives the line on which the test is declared. */
  declaredAt: Error;
}

export function declared(title: string, { tag = [], lock = [], annotation = [] }: Details = {}): Declared {
  return { title, tags: [tag].flat(), locks: [lock].flat(), annotations: [annotation].flat(), isOnly: false };
}

export function newGroup(title: string, details?: Details): TestGroup {
  const hooks = { beforeAll: [], beforeEach: [], afterEach: [], afterAll: [] };
  return { ...declared(title, details), uses: [], hooks, modifiers: [], isSerial: false };
}

export function titlesOf(test: TestCase): string[] {
  return [...test.groups, test].map(({ title }) => title).filter(Boolean);
}

export function nameOf(test: TestCase): string {
  return titlesOf(test).join(' > ');
}

/** The outermost serial group that a test is in. */
export function serialGroupOf(test: TestCase): TestGroup | undefined {
  return test.groups.find(({ isSerial }) => isSerial);
}

/** A test's name within its serial group. With spaces around it, the sign between titles would mean a nested step. */
export function titleInSerial(test: TestCase): string {
  const inner = test.groups.slice(test.groups.indexOf(serialGroupOf(test) as TestGroup) + 1);
  return [...inner, test].flatMap(({ title }) => title || []).join(': ');
}

export function annotationsOf(test: TestCase): Annotation[] {
  return [...test.groups, test].flatMap(({ annotations }) => annotations);
}

/** A test's hooks of one kind, in the order in which they run. */
export function hooksOf({ groups }: TestCase, kind: HookKind): TestFunction[] {
  return (kind.startsWith('after') ? groups.toReversed() : groups).flatMap(({ hooks }) => hooks[kind]);
}

/** The functions that run on each visit: conditions, hooks and the test itself. */
export function bodiesOf(test: TestCase): TestFunction[] {
  const conditions = test.groups.flatMap(({ modifiers }) => modifiers.map(({ condition }) => condition));
  return [...conditions, ...hooksOf(test, 'beforeEach'), test.body, ...hooksOf(test, 'afterEach')];
}

/** Gathers the declarations of one instance of a user's modules, a file at a time. */
export class TestCollector {
  private groups: TestGroup[] = [];
  private tests: TestCase[] = [];

  /** Undefined unless a file is loading. */
  get group(): TestGroup | undefined {
    return this.groups.at(-1);
  }

  async collect(load: () => Promise<unknown>): Promise<TestCase[]> {
    this.groups = [newGroup('')];
    this.tests = [];
    try {
      await load();
      return this.tests;
    } finally {
      this.groups = [];
    }
  }

  requireGroup(call: string): TestGroup {
    if (this.group) return this.group;
    throw new Error(`${call} can be called only while a spec file loads`);
  }

  describe(group: TestGroup, body: () => unknown): void {
    this.requireGroup('test.describe()');
    const outer = this.groups;
    this.groups = [...outer, group];
    try {
      body();
    } finally {
      this.groups = outer;
    }
  }

  add(test: Omit<TestCase, 'groups'>): void {
    this.requireGroup('test()');
    this.tests.push({ ...test, groups: this.groups });
  }
}
