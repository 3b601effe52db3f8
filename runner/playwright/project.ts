// The part of a playwright.config that applies to one spec file.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { PlaywrightTestConfig } from '@playwright/test';
import type { BrowserContextOptions } from 'playwright';
import { matchesFile, type ExpectSettings } from '../playwright-internals/test-runner.ts';
import { UsageError } from '../core/errors.ts';
import type { FixtureValues } from './declarations.ts';

type Config = PlaywrightTestConfig;
type ProjectEntry = NonNullable<Config['projects']>[number];

const CONFIG_NAMES = ['ts', 'js', 'mts', 'mjs', 'cts', 'cjs'].map((ending) => `playwright.config.${ending}`);
const USUAL_MATCH = '**/*.@(spec|test).?(c|m)[jt]s?(x)';

/** The nearest playwright.config above the spec, or else the one in the working folder. */
export function findConfig(spec: string): string | undefined {
  const folders = [dirname(spec)];
  while (dirname(folders.at(-1) as string) !== folders.at(-1))
    folders.push(dirname(folders.at(-1) as string));
  return [...folders, process.cwd()]
    .flatMap((folder) => CONFIG_NAMES.map((name) => join(folder, name)))
    .find(existsSync);
}

function isChromium(config: Config, { use }: ProjectEntry): boolean {
  const { browserName, defaultBrowserType } = { ...config.use, ...use };
  return (browserName ?? defaultBrowserType ?? 'chromium') === 'chromium';
}

function includesSpec(config: Config, entry: ProjectEntry, folder: string, spec: string): boolean {
  const { testDir = '.', testMatch = USUAL_MATCH, testIgnore = [] } = { ...config, ...entry };
  const inside = relative(resolve(folder, testDir), spec);
  if (inside.startsWith('..') || isAbsolute(inside)) return false;
  return matchesFile(testMatch, spec) && !matchesFile(testIgnore, spec);
}

export class PlaywrightProject {
  readonly warnings: string[] = [];
  readonly name: string;
  readonly use: FixtureValues;
  readonly expect: ExpectSettings;
  /** 0 where the config sets none. */
  readonly timeoutMs: number;
  readonly testDir: string;
  readonly folder: string;
  readonly settings: Omit<Config, 'use'> & ProjectEntry;

  constructor(
    private readonly config: Config,
    private readonly file: string | undefined,
    spec: string,
    wanted: string | undefined,
  ) {
    this.folder = file === undefined ? process.cwd() : dirname(file);
    const entry = this.choose(spec, wanted);
    const defined = (values: object = {}): [string, unknown][] =>
      Object.entries(values).filter(([, value]) => value !== undefined);
    const settings = {
      ...config,
      ...Object.fromEntries(defined(entry)),
    } as PlaywrightProject['settings'];
    this.settings = settings;
    const { port } = Array.isArray(settings.webServer) ? {} : (settings.webServer ?? {});
    const baseURL = process.env.PLAYWRIGHT_TEST_BASE_URL ?? (port && `http://localhost:${port}`);
    this.use = { baseURL, ...Object.fromEntries([...defined(config.use), ...defined(entry.use)]) };
    this.name = settings.name ?? '';
    this.expect = { ...settings.expect, ignoreSnapshots: settings.ignoreSnapshots };
    this.timeoutMs = settings.timeout ?? 0;
    this.testDir = resolve(this.folder, settings.testDir ?? '.');
    this.warnOfOmissions();
  }

  /** The command with which Playwright runs the config's set-up projects. */
  get setUpHint(): string {
    const word = (text: string): string => (/^[\w./-]+$/.test(text) ? text : JSON.stringify(text));
    const config = this.folder === process.cwd() ? '' : ` --config=${word(this.shownFile)}`;
    const projects = (this.settings.dependencies ?? []).map((name) => ` --project=${word(name)}`);
    return `npx playwright test${config}${projects.join('')}`;
  }

  /** Finds the files that options name, also when busload runs in another folder than Playwright would. */
  resolvePaths(options: BrowserContextOptions): BrowserContextOptions {
    const { storageState, clientCertificates } = options;
    const fromConfig = (path: string | undefined): string | undefined => path && resolve(this.folder, path);
    return {
      ...options,
      ...(typeof storageState === 'string' &&
        !existsSync(storageState) && { storageState: fromConfig(storageState) }),
      ...(clientCertificates && {
        clientCertificates: clientCertificates.map((one) => ({
          ...one,
          certPath: fromConfig(one.certPath),
          keyPath: fromConfig(one.keyPath),
          pfxPath: fromConfig(one.pfxPath),
        })),
      }),
    };
  }

  /** `config` and `project`, as `testInfo` has them. */
  describe(given: BrowserContextOptions, outputDir: string): object {
    const { name, testDir, timeoutMs: timeout, file: configFile } = this;
    const use = { ...this.use, ...given };
    const project = { metadata: {}, ...this.settings, name, testDir, timeout, outputDir, use, retries: 0 };
    return {
      project,
      config: { metadata: {}, workers: 1, ...this.config, configFile, rootDir: testDir, projects: [project] },
    };
  }

  private get shownFile(): string {
    return this.file === undefined ? 'playwright.config' : relative(process.cwd(), this.file);
  }

  private choose(spec: string, wanted: string | undefined): ProjectEntry {
    const { config } = this;
    const all = config.projects ?? [];
    const list = (entries: ProjectEntry[]): string => entries.map(({ name }) => `"${name}"`).join(', ');
    if (wanted !== undefined) {
      const named = all.find(({ name }) => name?.toLowerCase() === wanted.toLowerCase());
      if (named) return named;
      throw new UsageError(
        `${this.shownFile} has no project "${wanted}"`,
        all.length > 0 ? `its projects are ${list(all)}` : 'leave out --project, or give --playwright-config',
      );
    }
    const helpers = new Set(
      all.flatMap(({ dependencies = [], teardown = [] }) => [dependencies, teardown].flat()),
    );
    const matching = all.filter((entry) => includesSpec(config, entry, this.folder, spec));
    const candidates = matching.length > 0 ? matching : all.filter(({ name = '' }) => !helpers.has(name));
    const chosen = candidates.find((entry) => isChromium(config, entry)) ?? candidates[0] ?? {};
    if (candidates.length > 1)
      this.warnings.push(
        `Of the projects ${list(candidates)}, only ${list([chosen])} runs. --project chooses another.`,
      );
    return chosen;
  }

  private warnOfOmissions(): void {
    const { settings, shownFile } = this;
    const has = (key: keyof PlaywrightProject['settings']): boolean =>
      [settings[key] ?? []].flat().some(Boolean);
    const notRun = (['globalSetup', 'dependencies', 'globalTeardown', 'teardown'] as const).filter(has);
    if (notRun.length > 0) {
      this.warnings.push(
        `${shownFile}: busload does not run ${notRun.join(', ')}. If the tests need what those leave behind, run "${this.setUpHint}" first, or use "setup" and "teardown" in busload's config.`,
      );
    }
    if (has('webServer')) {
      this.warnings.push(
        `${shownFile}: busload does not start webServer. Start the app yourself, or give "server" in busload's config.`,
      );
    }
    if (has('retries'))
      this.warnings.push(`${shownFile}: retries are not made; a visit that fails counts as failed.`);
  }
}
