// The interface between the browser engine and a Playwright test that runs as a journey.
import type { Browser, BrowserContextOptions, Page } from 'playwright';
import type { Meter } from '../core/meter.ts';
import type { Plan } from '../core/plan.ts';
import type { FoundJourney } from '../core/suite.ts';
import type { VisitTools } from './journey.ts';
import type { PlaywrightSettings } from './playwright-settings.ts';
import type { Scope } from './scope.ts';

/** Where the handlers of a context's events run. A returning user's context serves one visit after another. */
export interface HandlerScope {
  scope?: Scope;
}

/** What the engine gives a test for one visit. */
export interface TestHost {
  tools: VisitTools;
  settings: PlaywrightSettings;
  meter: Meter;
  plan: Pick<Plan, 'waitTimeoutMs' | 'visitTimeoutMs' | 'hosts'>;
  /** What busload's own flags and config say, with the app as `baseURL`. */
  runOptions: BrowserContextOptions;
  /** Shared by the worker's visits. Contexts that a visit opens in it are measured, and closed with the visit. */
  browser: Browser;
  /** Opened before the visit began, with the options that `preopenOptions` gave. */
  preopened: { page: Page; options: BrowserContextOptions; handlers: HandlerScope } | undefined;
  /** Whether the user may make another visit. */
  mayReturn: boolean;
  /** Removed after the run. */
  tempDir: string;
  /** Counts the time as think time, until the returned function is called. */
  beginPause(): () => void;
  abandon(): Promise<never>;
  /** Repeats of a message are dropped. */
  warn(message: string): void;
  /** `cleanUp` is awaited once the visit is over, however it ended, and before its pages close. */
  onClose(cleanUp: () => Promise<void>): void;
}

/** One `test()`, or a serial group of them, as a journey. */
export interface TestDefinition extends FoundJourney {
  kind: 'browser';
  /** The options of the test's page, unless it has none or they are known only while it runs. */
  preopenOptions(runOptions: BrowserContextOptions): BrowserContextOptions | undefined;
  /** The permissions that the suite's config or `test.use` grants. */
  permissions: string[];
  perform(host: TestHost): Promise<void>;
  /** Runs the remaining users' `afterAll` hooks and tears down their fixtures. Returns what those threw. */
  finish(): Promise<unknown[]>;
}
