// Sets fixtures up and tears them down.
import { DerivedFixture, type Fixture, type FixturePool } from './fixture-pool.ts';
import type { FixtureValues } from './declarations.ts';

type Setup = (needed: FixtureValues, use: (value: unknown) => Promise<void>, info: unknown) => unknown;

export interface FixtureInstance {
  fixture: Fixture;
  needed: FixtureInstance[];
  value: unknown;
  /** Absent for a plain value. */
  tearDown?: () => Promise<unknown>;
}

/** The fixtures of one test, or the worker fixtures of one user. */
export class FixtureInstances {
  private readonly byName = new Map<string, FixtureInstance[]>();
  private order: FixtureInstance[] = [];

  /** `enter` runs a fixture's function in the scope to which it belongs. */
  constructor(private readonly enter: <Value>(work: () => Value) => Value) {}

  get size(): number {
    return this.order.length;
  }

  get sources(): unknown[] {
    return this.order.map(({ fixture }) => fixture.source);
  }

  /** A user's tests each have a pool of their own, and share a worker fixture where nothing about it differs. */
  find(fixture: Fixture, needed: FixtureInstance[]): FixtureInstance | undefined {
    return this.byName
      .get(fixture.name)
      ?.find(
        (one) =>
          Object.is(one.fixture.source, fixture.source) &&
          one.needed.every((instance, index) => instance === needed[index]),
      );
  }

  add(instance: FixtureInstance): FixtureInstance {
    const { name } = instance.fixture;
    this.byName.set(name, [...(this.byName.get(name) ?? []), instance]);
    this.order.push(instance);
    return instance;
  }

  setUp(fixture: Fixture, needed: FixtureInstance[], info: unknown): Promise<FixtureInstance> {
    return new Promise((resolve, reject) => {
      let isUsed = false;
      const use = (value: unknown): Promise<void> => {
        if (isUsed) throw new Error(`The fixture "${fixture.name}" called use() twice`);
        isUsed = true;
        return new Promise((release) => {
          const tearDown = (): Promise<unknown> => {
            release();
            return running;
          };
          resolve(this.add({ fixture, needed, value, tearDown }));
        });
      };
      const run = async (): Promise<unknown> => await (fixture.source as Setup)(valuesOf(needed), use, info);
      const running = this.enter(run);
      running.then(() => reject(new Error(`The fixture "${fixture.name}" did not call use()`)), reject);
    });
  }

  /** Removes all instances, and returns those that need a teardown, last first. */
  take(): FixtureInstance[] {
    const taken = this.order.reverse();
    this.order = [];
    this.byName.clear();
    return taken.filter(({ tearDown }) => tearDown);
  }
}

export function valuesOf(instances: FixtureInstance[]): FixtureValues {
  return Object.fromEntries(instances.map(({ fixture, value }) => [fixture.name, value]));
}

export interface FixtureContext {
  pool: FixturePool;
  test: FixtureInstances;
  worker: FixtureInstances;
  infoFor(fixture: Fixture): unknown;
  /** Runs a fixture's set-up under its timeout. */
  timed(fixture: Fixture, work: () => Promise<FixtureInstance>): Promise<FixtureInstance>;
}

/** Sets up the wanted fixtures and all that they depend on, unless an instance exists already. */
export async function provide(wanted: Fixture[], context: FixtureContext): Promise<FixtureInstance[]> {
  const { pool } = context;
  const made = new Map<Fixture, FixtureInstance>();
  for (const fixture of pool.closure(wanted)) {
    const { source, needs, scope } = fixture;
    const instances = scope === 'worker' ? context.worker : context.test;
    const needed = needs.map((name) => made.get(pool.get(name, fixture)) as FixtureInstance);
    let instance = instances.find(fixture, needed);
    if (typeof source === 'function')
      instance ??= await context.timed(fixture, () =>
        instances.setUp(fixture, needed, context.infoFor(fixture)),
      );
    instance ??= instances.add({
      fixture,
      needed,
      value: source instanceof DerivedFixture ? source.derive(valuesOf(needed)) : source,
    });
    made.set(fixture, instance);
  }
  return wanted.map((fixture) => made.get(fixture) as FixtureInstance);
}
