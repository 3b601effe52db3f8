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

/** What a journey file turned out to hold: one of these, or one for each of its tests. */
export interface Found {
  name: string;
  kind: 'browser' | 'protocol';
  /** The app, where no URL is given. */
  baseURL?: string;
}

export const SPEC_FILE = /\.(spec|test)\.\w+$/;
