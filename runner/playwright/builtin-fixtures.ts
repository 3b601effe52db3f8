// The fixtures that every test has.
import type { BrowserContext, BrowserContextOptions, Page } from 'playwright';
import { playwrightTest } from '../playwright-internals/test-runner.ts';
import { browserView } from './browser-view.ts';
import type { ContextSettings } from './contexts.ts';
import { requireRunningTest } from './current-test.ts';
import { DerivedFixture } from './fixture-pool.ts';
import type { FixtureValues } from './declarations.ts';

type Use<Value> = (value: Value) => Promise<void>;

/** The options that make a browser context, with the values that Playwright's runner gives them. */
const CONTEXT_DEFAULTS: FixtureValues = {
  acceptDownloads: true,
  bypassCSP: false,
  clientCertificates: undefined,
  colorScheme: 'light',
  contrast: 'no-preference',
  deviceScaleFactor: undefined,
  extraHTTPHeaders: undefined,
  forcedColors: 'none',
  geolocation: undefined,
  hasTouch: false,
  httpCredentials: undefined,
  ignoreHTTPSErrors: false,
  isMobile: false,
  javaScriptEnabled: true,
  locale: 'en-US',
  locateOnlyVisible: false,
  offline: false,
  permissions: undefined,
  proxy: undefined,
  reducedMotion: 'no-preference',
  screen: undefined,
  serviceWorkers: 'allow',
  storageState: undefined,
  timezoneId: undefined,
  userAgent: undefined,
  viewport: { width: 1280, height: 720 },
};

const option = (value: unknown): unknown[] => [value, { option: true }];
const workerOption = (value: unknown): unknown[] => [value, { option: true, scope: 'worker' }];

function contextOption([name, fallback]: [string, unknown]): [string, unknown] {
  const derive = ({ contextOptions }: FixtureValues): unknown => {
    const given = (contextOptions as FixtureValues)[name];
    return given === undefined ? fallback : given;
  };
  return [name, option(new DerivedFixture(['contextOptions'], derive))];
}

function settingsOf(values: FixtureValues): ContextSettings {
  const { contextOptions, actionTimeout, navigationTimeout, testIdAttribute, ...own } = values;
  const defined = Object.entries(own).filter(([, value]) => value !== undefined);
  return {
    options: { ...(contextOptions as BrowserContextOptions), ...Object.fromEntries(defined) },
    actionMs: actionTimeout as number,
    navigationMs: navigationTimeout as number,
    testIdAttribute: testIdAttribute as string,
  };
}

export const BUILT_IN_FIXTURES: FixtureValues = {
  playwright: [new DerivedFixture([], playwrightTest), { scope: 'worker' }],
  defaultBrowserType: workerOption('chromium'),
  browserName: workerOption(
    new DerivedFixture(['defaultBrowserType'], (values) => values.defaultBrowserType),
  ),
  headless: workerOption(true),
  channel: workerOption(undefined),
  launchOptions: workerOption({}),
  connectOptions: workerOption(undefined),
  screenshot: workerOption('off'),
  trace: workerOption('off'),
  video: workerOption('off'),

  ...Object.fromEntries(Object.entries(CONTEXT_DEFAULTS).map(contextOption)),
  contextOptions: option({}),
  baseURL: option(undefined),
  actionTimeout: option(0),
  navigationTimeout: option(0),
  testIdAttribute: option('data-testid'),
  _settings: new DerivedFixture(
    [
      ...Object.keys(CONTEXT_DEFAULTS),
      'contextOptions',
      'baseURL',
      'actionTimeout',
      'navigationTimeout',
      'testIdAttribute',
    ],
    settingsOf,
  ),
  _applySettings: [
    ({ _settings }: { _settings: ContextSettings }, use: Use<undefined>) => {
      requireRunningTest('A fixture').contexts.settings = _settings;
      return use(undefined);
    },
    { auto: 'all-hooks-included' },
  ],

  browser: [browserView(), { scope: 'worker' }],
  // `context` and `page` have no teardown: they close with the visit, so that a failure can still get a screenshot.
  context: async ({ _settings }: { _settings: ContextSettings }, use: Use<BrowserContext>) =>
    use(await requireRunningTest('A fixture').contexts.main(_settings.options)),
  page: async ({ context }: { context: BrowserContext }, use: Use<Page>) =>
    use(await requireRunningTest('A fixture').contexts.firstPage(context)),
  request: async ({ _settings }: { _settings: ContextSettings }, use: Use<unknown>) => {
    const request = await playwrightTest().request.newContext({ ..._settings.options });
    await use(request);
    await request.dispose();
  },
};
