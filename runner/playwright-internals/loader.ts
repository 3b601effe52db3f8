// The parts of Playwright's loader and config resolution that busload uses as they are.
import { dirname } from 'node:path';
import type { FullConfig, FullProject, PlaywrightTestConfig } from '@playwright/test';
import { requireInternal, type ExpectSettings } from './test-runner.ts';

export type Patterns = string | RegExp | (string | RegExp)[];

/** One project of a config, with every default filled in and every path made absolute. */
export interface ResolvedProject {
  project: Omit<FullProject, 'webServer'> & { webServer: WebServer[] };
  expect: ExpectSettings;
  snapshotPathTemplate: string | undefined;
  deps: ResolvedProject[];
  teardown: ResolvedProject | undefined;
  /** False for one that runs only when it is named. */
  default: boolean;
}

export interface WebServer {
  url?: string;
  port?: number;
}

export interface ResolvedConfig {
  config: FullConfig;
  configDir: string;
  projects: ResolvedProject[];
  webServers: WebServer[];
  singleTSConfigPath: string | undefined;
}

export interface ConfigLocation {
  resolvedConfigFile: string | undefined;
  configDir: string;
}

export interface Common {
  FullConfigInternal: new (location: ConfigLocation, config: object, overrides: object) => ResolvedConfig;
  configLoader: { loadConfig(location: ConfigLocation, overrides: object): Promise<ResolvedConfig> };
  transform: {
    resolveHook(importer: string, specifier: string): string | undefined;
    setSingleTSConfig(path: string | undefined): Promise<void>;
  };
}

export function common(): Common {
  return requireInternal<Common>('common/index.js');
}

export function locationOfConfig(file: string | undefined): ConfigLocation {
  return { resolvedConfigFile: file, configDir: file === undefined ? process.cwd() : dirname(file) };
}

/** The scripts that only Playwright's own runner loads are left out, since a worker on another machine lacks them. */
export function resolveConfig(file: string | undefined, values: PlaywrightTestConfig): ResolvedConfig {
  const config = { ...values, reporter: undefined, globalSetup: undefined, globalTeardown: undefined };
  return new (common().FullConfigInternal)(locationOfConfig(file), config, {});
}

/** Has `resolveAsPlaywright` read this one file in place of the nearest `tsconfig.json`. */
export function useTsconfig(path: string | undefined): Promise<void> {
  return common().transform.setSingleTSConfig(path);
}

/** Undefined for what Playwright leaves to Node, such as a package. */
export function resolveAsPlaywright(specifier: string, importer: string): string | undefined {
  return common().transform.resolveHook(importer, specifier);
}

/** Compiles TypeScript as Playwright does, with a Babel plugin from a file. */
export function compileAsPlaywright(source: string, path: string, isModule: boolean, plugin: string): string {
  const { babelTransform } = requireInternal<{ babelTransform: (...args: unknown[]) => { code: string } }>(
    'transform/babelBundle.js',
  );
  return babelTransform(source, path, isModule, [[plugin]], false).code;
}

export function matchesFile(patterns: Patterns, path: string): boolean {
  type Util = { createFileMatcher(patterns: Patterns): (path: string) => boolean };
  return requireInternal<Util>('util.js').createFileMatcher(patterns)(path);
}

/** The files that hold Playwright's loader, in this version and in earlier ones. */
export const LOADER_FILE =
  /[\\/]playwright[\\/]lib[\\/](common[\\/](index|configLoader|esmLoaderHost)|transform[\\/]transform)\.js$/;

/**
 * What a package gets for a `LOADER_FILE`. playwright-bdd loads its steps through it, and they must be among the
 * modules of the user who asks.
 */
export function loaderStandIn(
  requireOrImport: (path: string) => Promise<unknown>,
  configFile: string | undefined,
): object {
  const transform = { requireOrImport };
  const configLoader = { resolveConfigLocation: () => locationOfConfig(configFile) };
  const esm = { registerESMLoader: () => true };
  return { transform, configLoader, esm, ...transform, ...configLoader, ...esm };
}
