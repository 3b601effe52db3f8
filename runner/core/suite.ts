import type { Pause } from './plan.ts';

/** How Playwright tests are chosen and run as journeys. */
export interface SuiteOptions {
  grep?: string;
  grepInvert?: string;
  project?: string;
  /** An absolute path. */
  playwrightConfig?: string;
  thinkBetween?: Pause;
  /** The timeouts that the user gave busload, which win over Playwright's config. */
  givenTimeouts?: { wait?: boolean; visit?: boolean };
}

/** A journey that a file was found to hold. A Playwright spec holds one for each of its tests. */
export interface FoundJourney {
  name: string;
  kind: 'browser' | 'protocol';
  /** How many visits make it together. */
  group?: number;
  /** The suite's own `baseURL`, which is the app's URL if the run names none. */
  baseURL?: string;
}

/** A playwright.config that has something to run around its tests: servers, global scripts or other projects. */
export interface ProjectSetUp {
  /** An absolute path. */
  config: string;
  /** The projects whose tests are the load, by their place in the config. */
  projects: number[];
  /** The `baseURL` of each of those that has one. */
  baseURLs: string[];
  /** That of each project that runs before or after them. */
  helperURLs: string[];
}

export interface FoundSetUps {
  setUps: ProjectSetUp[];
  /** Those of all the specs' projects, also where nothing is set up. */
  baseURLs: string[];
}

/** Names the `outputDir` that a set-up and the tests share. */
export const OUTPUT_DIR_VARIABLE = 'BUSLOAD_PLAYWRIGHT_OUTPUT';

export const SPEC_FILE = /\.(spec|test)\.\w+$/;
