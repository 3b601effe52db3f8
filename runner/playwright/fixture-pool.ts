// Which fixtures a test has, and what each depends on. Nothing here runs one.
import { needsOf } from './function-source.ts';
import type { FixtureValues } from './declarations.ts';

/** A built-in fixture that follows from others alone, and so can be known before the load starts. */
export class DerivedFixture {
  constructor(
    readonly needs: string[],
    readonly derive: (values: FixtureValues) => unknown,
  ) {}
}

interface FixtureOptions {
  scope?: 'test' | 'worker';
  auto?: boolean | string;
  option?: boolean;
  timeout?: number;
}

export interface Fixture extends FixtureOptions {
  name: string;
  /** A function, a `DerivedFixture`, or the value itself. */
  source: unknown;
  needs: string[];
  /** The fixture of the same name that this one overrides. */
  base: Fixture | undefined;
  /** What `test.use({ name: undefined })` goes back to. */
  initial: unknown;
}

const OPTION_KEYS = ['scope', 'auto', 'option', 'timeout', 'title', 'box'];

function split(entry: unknown): [source: unknown, settings: FixtureOptions] {
  const settings: unknown = Array.isArray(entry) && entry[1];
  const hasSettings = typeof settings === 'object' && settings && OPTION_KEYS.some((key) => key in settings);
  return hasSettings ? (entry as [unknown, FixtureOptions]) : [entry, {}];
}

function dependenciesOf(source: unknown): string[] {
  if (source instanceof DerivedFixture) return source.needs;
  return typeof source === 'function' ? needsOf(source) : [];
}

export class FixturePool {
  private readonly fixtures = new Map<string, Fixture>();

  /** `configured` sets options as the config's `use` does. `uses` are the arguments of `test.use`, outermost first. */
  constructor(layers: FixtureValues[], configured: FixtureValues, uses: FixtureValues[]) {
    for (const layer of layers) {
      for (const [name, entry] of Object.entries(layer)) {
        const [source, settings] = split(entry);
        this.define(name, source, settings);
        if (settings.option && configured[name] !== undefined)
          this.define(name, configured[name], {}).initial = configured[name];
      }
    }
    for (const [name, entry] of uses.flatMap((use) => Object.entries(use)))
      this.define(name, ...split(entry));
  }

  get(name: string, dependent?: Fixture): Fixture {
    const fixture = name === dependent?.name ? dependent.base : this.fixtures.get(name);
    if (!fixture) throw new Error(`There is no fixture "${name}"`);
    if (dependent?.scope === 'worker' && fixture.scope !== 'worker')
      throw new Error(`The worker fixture "${dependent.name}" cannot depend on the test fixture "${name}"`);
    return fixture;
  }

  /** The fixtures with `auto`, worker fixtures first. */
  automatic(): Fixture[] {
    const all = [...this.fixtures.values()].filter(({ auto }) => auto);
    return all.sort((a, b) => Number(b.scope === 'worker') - Number(a.scope === 'worker'));
  }

  /** The fixtures and all that they depend on, in the order of setting up. */
  closure(wanted: Fixture[]): Fixture[] {
    const ordered = new Set<Fixture>();
    const visit = (fixture: Fixture, dependents: Fixture[]): void => {
      if (ordered.has(fixture)) return;
      const chain = [...dependents, fixture];
      if (dependents.includes(fixture))
        throw new Error(`Fixtures form a cycle: ${chain.map(({ name }) => name).join(', ')}`);
      for (const name of fixture.needs) visit(this.get(name, fixture), chain);
      ordered.add(fixture);
    };
    for (const fixture of wanted) visit(fixture, []);
    return [...ordered];
  }

  wantedBy(bodies: object[]): Fixture[] {
    return bodies.flatMap(needsOf).map((name) => this.get(name));
  }

  /** The values of fixtures, unless a function must run to learn one. */
  staticValues(names: string[], dependent?: Fixture): FixtureValues | undefined {
    const values: FixtureValues = {};
    for (const name of names) {
      const fixture = this.get(name, dependent);
      const { source } = fixture;
      const needed = this.staticValues(fixture.needs, fixture);
      if (typeof source === 'function' || !needed) return undefined;
      values[name] = source instanceof DerivedFixture ? source.derive(needed) : source;
    }
    return values;
  }

  private define(name: string, given: unknown, settings: FixtureOptions): Fixture {
    const base = this.fixtures.get(name);
    const source = given === undefined && base?.option ? base.initial : given;
    const needs = dependenciesOf(source);
    const fixture = { initial: source, ...base, ...settings, name, source, needs, base };
    this.fixtures.set(name, fixture);
    return fixture;
  }
}
