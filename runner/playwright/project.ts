// The project of a playwright.config that applies to one spec file.
import { existsSync } from 'node:fs';
import { isAbsolute, relative, resolve } from 'node:path';
import type { BrowserContextOptions } from 'playwright';
import { UsageError } from '../core/errors.ts';
import { OUTPUT_DIR_VARIABLE } from '../core/suite.ts';
import { matchesFile, type ResolvedProject } from '../playwright-internals/loader.ts';
import type { ExpectSettings } from '../playwright-internals/test-runner.ts';
import type { PlaywrightConfig } from './config.ts';
import type { FixtureValues } from './declarations.ts';

function isChromium({ project: { use } }: ResolvedProject): boolean {
  return (use.browserName ?? use.defaultBrowserType ?? 'chromium') === 'chromium';
}

function includesSpec(
  { project: { testDir, testMatch, testIgnore } }: ResolvedProject,
  spec: string,
): boolean {
  const inside = relative(testDir, spec);
  if (inside.startsWith('..') || isAbsolute(inside)) return false;
  return matchesFile(testMatch, spec) && !matchesFile(testIgnore, spec);
}

function namesOf(projects: ResolvedProject[]): string {
  return projects.map(({ project }) => `"${project.name}"`).join(', ');
}

export class PlaywrightProject {
  readonly warnings: string[] = [];
  readonly resolved: ResolvedProject;
  readonly use: FixtureValues;
  readonly expect: ExpectSettings;
  /** 0 where the config sets none. */
  readonly timeoutMs: number;

  constructor(
    readonly config: PlaywrightConfig,
    spec: string,
    wanted: string | undefined,
  ) {
    const { values, resolved, shownFile } = config;
    this.resolved = wanted === undefined ? this.choose(spec) : this.named(wanted);
    const { project, expect } = this.resolved;
    const { port, url } = resolved.config.webServer ?? {};
    const baseURL = port && !url ? `http://localhost:${port}` : process.env.PLAYWRIGHT_TEST_BASE_URL;
    this.use = { ...project.use, baseURL: project.use.baseURL ?? baseURL };
    this.expect = { ...expect, ignoreSnapshots: project.ignoreSnapshots };
    const written = values.projects?.[resolved.projects.indexOf(this.resolved)];
    this.timeoutMs = written?.timeout ?? values.timeout ?? 0;
    if (project.retries > 0)
      this.warnings.push(`${shownFile}: retries are not made; a visit that fails counts as failed.`);
  }

  get baseURL(): string | undefined {
    return typeof this.use.baseURL === 'string' ? this.use.baseURL : undefined;
  }

  /** Finds the files that options name, also when busload runs in another folder than Playwright would. */
  resolvePaths(options: BrowserContextOptions): BrowserContextOptions {
    const { storageState, clientCertificates } = options;
    const fromConfig = (path: string | undefined): string | undefined =>
      path && resolve(this.config.resolved.configDir, path);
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
  describe(given: BrowserContextOptions, ownOutputDir: string): object {
    const { config } = this.config.resolved;
    const outputDir = process.env[OUTPUT_DIR_VARIABLE] ?? ownOutputDir;
    const project = { ...this.resolved.project, outputDir, use: { ...this.use, ...given }, retries: 0 };
    const projects = config.projects.map((one) => (one === this.resolved.project ? project : one));
    return { project, config: { ...config, projects } };
  }

  private named(wanted: string): ResolvedProject {
    const { resolved, values, shownFile } = this.config;
    const named = resolved.projects.find(
      ({ project }) => project.name.toLowerCase() === wanted.toLowerCase(),
    );
    if (named) return named;
    throw new UsageError(
      `${shownFile} has no project "${wanted}"`,
      values.projects
        ? `its projects are ${namesOf(resolved.projects)}`
        : 'leave out --project, or give --playwright-config',
    );
  }

  private choose(spec: string): ResolvedProject {
    const { projects: all } = this.config.resolved;
    const helpers = new Set(all.flatMap(({ deps, teardown }) => [...deps, teardown]));
    const matching = all.filter((one) => includesSpec(one, spec));
    const choices = [matching.filter((one) => one.default), matching, all.filter((one) => !helpers.has(one))];
    const candidates = choices.find(({ length }) => length > 0) ?? [];
    const chosen = candidates.find(isChromium) ?? candidates[0];
    if (!chosen) throw new UsageError(`${this.config.shownFile} has no project that runs tests`, 'add one');
    if (candidates.length > 1)
      this.warnings.push(
        `Of the projects ${namesOf(candidates)}, only ${namesOf([chosen])} runs. --project chooses another.`,
      );
    return chosen;
  }
}
