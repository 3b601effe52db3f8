import type { Engine, EngineReports } from '../engines/engine.ts';
import type { Definition } from '../api/definition.ts';
import { setExpectTimeout } from '../api/expect.ts';
import { UsageError } from '../core/errors.ts';
import { buildUrls } from './builds.ts';
import type { JourneyFiles } from './journey-files.ts';
import type { WorkerSetup, Readiness } from '../core/messages.ts';
import type { Scenario, Threshold } from '../core/plan.ts';

export interface Prepared extends Readiness {
  /** Each scenario's engine, by the scenario's index. */
  engines: Engine[];
  journeys: Definition[];
  /** The strings that the journeys' source spells out. */
  literals: ReadonlySet<string>;
  /** The text of the journeys that the user wrote, and of their helpers. A recording's is left out. */
  source: string;
}

/** The custom counts that thresholds name and the code has. For these no data is a true zero, and not a misspelling. */
function declaredCounts(thresholds: Threshold[], sources: string[]): string[] {
  const wanted = thresholds.flatMap(({ metric, tags }) => (metric === 'custom' && tags.name) || []);
  const calls = sources.flatMap((source) => [...source.matchAll(/\bcount\(\s*(['"`])(.+?)\1/g)]);
  return wanted.filter((name) => calls.some((call) => call[2] === name));
}

async function createEngine(
  kind: Scenario['kind'],
  workerSetup: WorkerSetup,
  reports: EngineReports,
  journeys: Definition[],
  journeyFiles: JourneyFiles,
): Promise<Engine> {
  if (kind === 'protocol') {
    const { ProtocolEngine } = await import('../engines/protocol/engine.ts');
    return new ProtocolEngine(workerSetup, reports, journeys, buildUrls(workerSetup.plan));
  }
  if (kind === 'light') {
    const { LightEngine } = await import('../engines/light/engine.ts');
    return new LightEngine(workerSetup, reports, journeys);
  }
  const { BrowserEngine } = await import('../engines/browser/engine.ts');
  const sources = workerSetup.plan.scenarios.map(({ journey }) => journeyFiles.loader.sourcesOf(journey));
  return new BrowserEngine(workerSetup, reports, journeys, sources, buildUrls(workerSetup.plan));
}

/** Loads the journeys and starts the engines that they need, before the run's clock starts. */
export async function prepare(
  workerSetup: WorkerSetup,
  journeyFiles: JourneyFiles,
  reports: EngineReports,
): Promise<Prepared> {
  const { plan } = workerSetup;
  const journeys: Definition[] = [];
  const engines = new Map<Scenario['kind'], Engine>();
  setExpectTimeout(plan.waitTimeoutMs);
  for (const { journey, test } of plan.scenarios) {
    const definition = (await journeyFiles.definitions(journey, plan.suite)).find(
      ({ name }) => name === test,
    );
    if (!definition)
      throw new UsageError(
        `${journey} has no "${test}" when it is loaded again`,
        'a name must not depend on chance or time',
      );
    journeys.push(definition);
  }
  try {
    for (const kind of new Set(plan.scenarios.map(({ kind }) => kind))) {
      const engine = await createEngine(kind, workerSetup, reports, journeys, journeyFiles);
      engines.set(kind, engine);
      await engine.start();
    }
  } catch (error) {
    for (const engine of engines.values()) await engine.close();
    throw error;
  }
  const sources = journeyFiles.loader.sources(plan.scenarios.map(({ journey }) => journey));
  const quoted = sources.flatMap((source) => [...source.matchAll(/(['"`])([^\n]{1,300}?)\1/g)]);
  const written = plan.scenarios.flatMap(({ journey, keptAs }) => (keptAs ? [] : journey));
  return {
    source: journeyFiles.loader.sources(written).join('\n'),
    literals: new Set(quoted.map((match) => match[2] ?? '')),
    engines: plan.scenarios.map(({ kind }) => engines.get(kind) as Engine),
    journeys,
    declaredCounts: declaredCounts(plan.thresholds, sources),
    versions: Object.fromEntries([...engines.values()].flatMap(({ versions }) => Object.entries(versions))),
  };
}
