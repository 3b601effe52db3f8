import { isDeepStrictEqual } from 'node:util';
import type { BrowserContextOptions } from 'playwright';
import type { Definition } from '../../api/definition.ts';
import type { Plan, Scenario } from '../../core/plan.ts';
import { contextOptions } from './profile.ts';

/** How the visits of one scenario to one build begin. */
export interface Kit {
  scenario: Scenario;
  given: BrowserContextOptions;
  /** Those of the page that a visit is handed. Absent for a Playwright test that opens its own, or none. */
  options: BrowserContextOptions | undefined;
  /** Where its spare profiles are kept. Kits that are alike, as a suite's tests mostly are, share them. */
  spares: number;
}

/** By pool: the scenarios in order, and then again for the build that is compared with. */
export function makeKits({ scenarios, url, against }: Plan, journeys: Definition[]): Map<number, Kit> {
  const kits = new Map<number, Kit>();
  for (const [side, app] of (against ? [url, against.url] : [url]).entries()) {
    for (const [index, scenario] of scenarios.entries()) {
      const journey = journeys[index];
      if (journey?.kind !== 'browser') continue;
      const pool = side * scenarios.length + index;
      const given = contextOptions(app, scenario);
      const options = 'perform' in journey ? journey.optionsAhead(given) : given;
      const alike = [...kits.values()].find((kit) =>
        isDeepStrictEqual([kit.options, kit.scenario.network], [options, scenario.network]),
      );
      kits.set(pool, { scenario, given, options, spares: alike?.spares ?? pool });
    }
  }
  return kits;
}
