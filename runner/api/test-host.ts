// What the browser engine and a Playwright test know of each other.
import type { Browser, BrowserContext, BrowserContextOptions, Page } from 'playwright';
import type { Meter } from '../core/meter.ts';
import type { Plan } from '../core/plan.ts';
import type { Found } from '../core/suite.ts';
import type { VisitTools } from './journey.ts';
import type { PlaywrightSettings } from './playwright-settings.ts';

export interface TestHost {
  tools: VisitTools;
  manner: PlaywrightSettings;
  meter: Meter;
  plan: Pick<Plan, 'waitTimeoutMs' | 'visitTimeoutMs'>;
  /** What busload's own flags and config say, with the app as `baseURL`. */
  given: BrowserContextOptions;
  /** Shared by the worker's visits. Contexts that a visit opens in it are measured, and closed with the visit. */
  browser: Browser;
  /** Opened before the visit began, with the options that `optionsAhead` gave. */
  ahead: { page: Page; options: BrowserContextOptions } | undefined;
  /** Whether the user may make another visit. */
  mayReturn: boolean;
  /** Removed after the run. */
  tempDir: string;
  setTestIdAttribute(context: BrowserContext, attribute: string): void;
  /** Think time runs until the result is called. */
  beginPause(): () => void;
  abandon(): Promise<never>;
  /** Each text is told once. */
  warn(message: string): void;
  /** `last` is awaited once the visit is over, however it ended, and before its pages close. */
  onClose(last: () => Promise<void>): void;
}

/** One `test()` as a journey. */
export interface TestDefinition extends Found {
  kind: 'browser';
  /** The options of the test's page, unless it has none or they are known only while it runs. */
  optionsAhead(given: BrowserContextOptions): BrowserContextOptions | undefined;
  perform(stage: TestHost): Promise<void>;
  /** Sends the remaining users home. Returns what their hooks and fixtures threw. */
  finish(): Promise<unknown[]>;
}
