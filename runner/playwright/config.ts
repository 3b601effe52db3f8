// A playwright.config, as Playwright resolves it.
import { relative } from 'node:path';
import type { PlaywrightTestConfig } from '@playwright/test';
import { messageOf, UsageError } from '../core/errors.ts';
import type { ProjectSetUp } from '../core/suite.ts';
import { resolveConfig, type ResolvedConfig } from '../playwright-internals/loader.ts';
import type { PlaywrightProject } from './project.ts';

export class PlaywrightConfig {
  readonly resolved: ResolvedConfig;
  readonly shownFile: string;

  /** `values` are what the file exports. */
  constructor(
    readonly file: string | undefined,
    readonly values: PlaywrightTestConfig,
  ) {
    this.shownFile = file === undefined ? 'playwright.config' : relative(process.cwd(), file);
    try {
      this.resolved = resolveConfig(file, values);
    } catch (error) {
      throw new UsageError(`${this.shownFile}: ${messageOf(error)}`, 'correct it: Playwright refuses it too');
    }
  }

  /** Undefined if nothing is to run around the tests of these projects. */
  setUpFor(projects: PlaywrightProject[]): ProjectSetUp | undefined {
    const { file, values, resolved } = this;
    const own = projects.flatMap(({ resolved: { deps, teardown, project } }) => [
      deps,
      teardown,
      project.webServer,
    ]);
    const wanted = [values.globalSetup, values.globalTeardown, resolved.webServers, ...own].flat();
    if (file === undefined || !wanted.some(Boolean)) return undefined;
    const helpers = new Set(projects.map((one) => one.resolved));
    for (const { deps, teardown } of helpers)
      for (const one of [...deps, ...(teardown ? [teardown] : [])]) helpers.add(one);
    return {
      config: file,
      projects: [...new Set(projects.map((one) => resolved.projects.indexOf(one.resolved)))],
      baseURLs: [...new Set(projects.flatMap(({ baseURL }) => baseURL ?? []))],
      helperURLs: [...helpers].flatMap(({ project }) => project.use.baseURL ?? []),
    };
  }
}
