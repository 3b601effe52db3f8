import { BrowserEngine, type EngineReports } from '../engines/browser/engine.ts';
import type { Engine } from '../engines/engine.ts';
import * as busload from '../index.ts';
import type { Definition } from '../journey/api.ts';
import { setExpectTimeout } from '../journey/expect.ts';
import { Loader } from '../journey/loader.ts';
import type { Assignment, Readiness } from '../model/messages.ts';
import type { Threshold } from '../model/plan.ts';

export interface Prepared extends Readiness {
  engine: Engine;
  journeys: Definition[];
  literals: ReadonlySet<string>;
}

/** A count that no visit made is a true zero only if the code has it; otherwise its name may be a slip. */
function declaredCounts(thresholds: Threshold[], sources: string[]): string[] {
  const wanted = thresholds.flatMap(({ metric, tags }) => (metric === 'custom' && tags.name) || []);
  const calls = sources.flatMap((source) => [...source.matchAll(/\bcount\(\s*(['"`])(.+?)\1/g)]);
  return wanted.filter((name) => calls.some((call) => call[2] === name));
}

/** Loads the journeys and starts the browser, before the run's clock starts. */
export async function prepare(assignment: Assignment, reports: EngineReports): Promise<Prepared> {
  const { plan } = assignment;
  const engine = new BrowserEngine(assignment, reports);
  const loader = new Loader(busload);
  const paths = plan.scenarios.map(({ journey }) => journey);
  const journeys: Definition[] = [];
  setExpectTimeout(plan.waitTimeoutMs);
  try {
    // The browser starts in its own process while this one compiles.
    await engine.start(async () => {
      for (const path of paths) journeys.push(await loader.loadJourney(path));
    });
  } catch (error) {
    await engine.close();
    throw error;
  }
  const sources = loader.sources(paths);
  const quoted = sources.flatMap((source) => [...source.matchAll(/(['"`])([^\n]{1,300}?)\1/g)]);
  return {
    literals: new Set(quoted.map((match) => match[2] ?? '')),
    engine,
    journeys,
    journeyNames: journeys.map(({ name }) => name),
    declaredCounts: declaredCounts(plan.thresholds, sources),
    versions: engine.versions,
  };
}
