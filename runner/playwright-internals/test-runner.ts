// The parts of Playwright's test runner, beyond its public API, that run users' code.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type * as PlaywrightTest from '@playwright/test';
import type { APIRequestContext, BrowserContext, Page } from 'playwright';

type Library = typeof PlaywrightTest;

/** Told of every context in this process, in the asynchronous context of the code that asked for it. */
export interface ContextListener {
  runBeforeCreateBrowserContext?(options: object): unknown;
  runBeforeCreateRequestContext?(options: object): unknown;
  runAfterCreateBrowserContext?(context: BrowserContext): unknown;
  runAfterCreateRequestContext?(context: APIRequestContext): unknown;
  runBeforeCloseBrowserContext?(context: BrowserContext): unknown;
}

/** What `expect` asks of the test that is running. */
export interface ExpectHost {
  _addStep(): { complete(result: { softError?: unknown }): void } | undefined;
  _deadline(): { deadline: number; timeout: number };
  _resolveSnapshotPaths(
    kind: SnapshotKind,
    name: string | string[] | undefined,
    counts: unknown,
    extension?: string,
  ): { absoluteSnapshotPath: string; relativeOutputPath: string };
  _getOutputPath(path: string): string;
}

export type SnapshotKind = 'snapshot' | 'screenshot' | 'aria';

export interface ExpectSettings {
  timeout?: number;
  toPass?: { timeout?: number; intervals?: number[] };
  toHaveScreenshot?: { type?: string; pathTemplate?: string };
  toMatchSnapshot?: object;
  toMatchAriaSnapshot?: { pathTemplate?: string };
  ignoreSnapshots?: boolean;
}

const require = createRequire(import.meta.url);
let library: { exports: Library; isOurs: boolean } | undefined;

/** A file under Playwright's `lib/`. */
export function requireInternal<Exports>(path: string): Exports {
  return require(join(dirname(require.resolve('playwright/package.json')), 'lib', path)) as Exports;
}

function load(): NonNullable<typeof library> {
  // Playwright refuses to be loaded twice, so under `playwright test` the copy that runs must serve.
  const running = Object.entries(require.cache).find(
    ([path, module]) =>
      /[\\/]playwright[\\/]lib[\\/](common[\\/])?globals\.js$/.test(path) &&
      Object.values((module?.exports ?? {}) as Record<string, () => unknown>).some(
        (get) => /^(currentTestInfo|currentlyLoadingFileSuite|isWorkerProcess)$/.test(get.name) && get(),
      ),
  )?.[0];
  const entry = running?.replace(/lib[\\/](common[\\/])?globals\.js$/, 'test.js') ?? '@playwright/test';
  return { exports: require(entry) as Library, isOurs: running === undefined };
}

/** Loaded on first use: it takes most of a second, which a config file that imports busload should not pay. */
export function playwrightTest(): Library {
  return (library ??= load()).exports;
}

export function isUnderPlaywrightTest(): boolean {
  return !(library ??= load()).isOurs;
}

/** Playwright keeps one test's `expect` settings for the whole process. This has it ask `current` at each use. */
export function redirectExpectSettings(
  current: () => { host: ExpectHost | null; settings: ExpectSettings },
): void {
  const { expectConfig, setExpectConfig } = requireInternal<{
    expectConfig: () => Record<string, unknown>;
    setExpectConfig: (config: object) => void;
  }>('matchers/expect.js');
  const { filteredStackTrace } = expectConfig();
  const fixed: Record<string, unknown> = { filteredStackTrace, updateSnapshots: 'none' };
  const get = (_: object, key: string): unknown =>
    fixed[key] ?? (key === 'testInfo' ? current().host : current().settings[key as keyof ExpectSettings]);
  setExpectConfig(new Proxy({}, { get }));
}

export function listenToContexts(listener: ContextListener): void {
  const { _instrumentation } = playwrightTest().chromium as unknown as {
    _instrumentation: { addListener(listener: ContextListener): void };
  };
  _instrumentation.addListener(listener);
}

/** Has every handler of the object's events, routes and bindings called through `run`. */
export function wrapEvents(client: BrowserContext | Page, run: (handle: () => unknown) => unknown): void {
  const { _channel: channel } = client as unknown as { _channel: { emit(...event: unknown[]): unknown } };
  const emit = channel.emit.bind(channel);
  channel.emit = (...event) => run(() => emit(...event));
}

interface SelectorTools {
  asLocatorDescription(language: string, selector: string): string;
  splitSelectorByFrame(selector: string): { chunks: ParsedSelector[] };
}

export interface ParsedSelector {
  parts: { name: string; source: string }[];
}

let selectorTools: SelectorTools | undefined;

function loadSelectorTools(): SelectorTools {
  return (selectorTools ??= (require('playwright-core/lib/coreBundle') as { iso: SelectorTools }).iso);
}

/** A selector as the code that made it: `getByRole('button', { name: 'Next' })`. */
export function describeSelector(selector: string): string {
  return loadSelectorTools().asLocatorDescription('javascript', selector);
}

/** One part for each frame that the selector enters, and a last one for what it finds there. */
export function parseSelector(selector: string): ParsedSelector[] {
  return loadSelectorTools().splitSelectorByFrame(selector).chunks;
}

/** A text as Playwright puts it in the name of a file. A `title` is shortened first. */
export function asFileName(text: string, isTitle: boolean): string {
  type Utils = Record<'sanitizeForFilePath' | 'trimLongString', (text: string) => string>;
  const { utils } = require('playwright-core/lib/coreBundle') as { utils: Utils };
  return utils.sanitizeForFilePath(isTitle ? utils.trimLongString(text) : text);
}

const layerIds = new WeakMap<object, number>();
let layerCount = 0;
const TEST_TYPE = Symbol('testType');

/** The hidden property by which a package such as playwright-bdd learns which `extend` calls made a `test`. */
export function testTypeOf(layers: object[]): object {
  const fixtures = layers.map((layer) => {
    if (!layerIds.has(layer)) layerIds.set(layer, ++layerCount);
    return { fixtures: layer, location: { file: '', line: layerIds.get(layer), column: 0 } };
  });
  return { [TEST_TYPE]: { fixtures } };
}
