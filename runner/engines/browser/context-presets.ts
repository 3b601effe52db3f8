// The options of the browser context that a visit begins in, worked out before the run for each scenario and build.
import { isDeepStrictEqual } from 'node:util';
import type { BrowserContextOptions } from 'playwright';
import type { Definition } from '../../api/definition.ts';
import type { Scenario } from '../../core/plan.ts';
import { contextOptions } from './profile.ts';

export interface ContextPreset {
  scenario: Scenario;
  /** What busload's flags and config say, with the build's URL as `baseURL`. */
  runOptions: BrowserContextOptions;
  /** The options of the page that a visit is handed. Absent for a Playwright test that opens its own page, or none. */
  options: BrowserContextOptions | undefined;
  /** The preset whose spare profiles this one takes. Presets that are alike, as a suite's mostly are, share them. */
  sparesId: number;
}

export function presetId(scenarios: Scenario[], scenarioIndex: number, buildIndex: number): number {
  return buildIndex * scenarios.length + scenarioIndex;
}

/** By `presetId`, for the scenarios that need a browser. */
export function createPresets(
  scenarios: Scenario[],
  journeys: Definition[],
  urls: string[],
): Map<number, ContextPreset> {
  const presets = new Map<number, ContextPreset>();
  for (const [buildIndex, url] of urls.entries()) {
    for (const [scenarioIndex, scenario] of scenarios.entries()) {
      const journey = journeys[scenarioIndex];
      if (scenario.kind !== 'browser' || journey?.kind !== 'browser') continue;
      const id = presetId(scenarios, scenarioIndex, buildIndex);
      const runOptions = contextOptions(url, scenario);
      const options = 'perform' in journey ? journey.preopenOptions(runOptions) : runOptions;
      const alike = [...presets.values()].find((other) =>
        isDeepStrictEqual([other.options, other.scenario.network], [options, scenario.network]),
      );
      presets.set(id, { scenario, runOptions, options, sparesId: alike?.sparesId ?? id });
    }
  }
  return presets;
}
