// The parts of Playwright's test runner, beyond its public API, that load and run users' code. The version is pinned.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type * as PlaywrightTest from '@playwright/test';
import type { APIRequestContext, BrowserContext, Page } from 'playwright';

type Library = typeof PlaywrightTest;
export type Patterns = string | RegExp | (string | RegExp)[];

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
  _resolveSnapshotPaths(kind: string): never;
}

export interface ExpectSettings {
  timeout?: number;
  toPass?: { timeout?: number; intervals?: number[] };
  toMatchAriaSnapshot?: object;
  ignoreSnapshots?: boolean;
}

const require = createRequire(import.meta.url);
let library: { exports: Library; isOurs: boolean } | undefined;

function requireInternal<Exports>(path: string): Exports {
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

/** Compiles TypeScript as Playwright does, with a Babel plugin from a file. */
export function compileAsPlaywright(source: string, path: string, isModule: boolean, plugin: string): string {
  const { babelTransform } = requireInternal<{ babelTransform: (...args: unknown[]) => { code: string } }>(
    'transform/babelBundle.js',
  );
  return babelTransform(source, path, isModule, [[plugin]], false).code;
}

/** Resolves an import as Playwright does. Unlike jiti, it reads `jsconfig.json` and a `tsconfig.json`'s `references`. */
export function resolveAsPlaywright(specifier: string, importer: string): string | undefined {
  type Transform = { resolveHook(importer: string, specifier: string): string | undefined };
  return requireInternal<{ transform: Transform }>('common/index.js').transform.resolveHook(
    importer,
    specifier,
  );
}

export function matchesFile(patterns: Patterns, path: string): boolean {
  type Util = { createFileMatcher(patterns: Patterns): (path: string) => boolean };
  return requireInternal<Util>('util.js').createFileMatcher(patterns)(path);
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
