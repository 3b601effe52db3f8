// Loaded first by the set-up's process and by each of Playwright's workers in it, since each reads the config anew.
import Module, { createRequire, register } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { LaunchOptions } from 'playwright';
import { urlOptions } from '../../core/url-credentials.ts';
import { blockSockets } from '../../core/block-sockets.ts';
import { endpointsOf, siteOf } from '../../core/hosts.ts';
import { common, type ResolvedConfig, type ResolvedProject, type WebServer } from '../loader.ts';
import { playwrightTest } from '../test-runner.ts';
import { LOAD_PROJECT, readOrder } from './messages.ts';
import { PLAYWRIGHT_PACKAGE } from './resolve-hook.ts';

type ProjectClass = new (
  folder: string,
  config: object,
  resolved: ResolvedConfig,
  project: object,
  overrides: object,
  packageFolder: string,
) => ResolvedProject;

const order = readOrder();
const REPLACED = order.replaced.flatMap(endpointsOf);

/** Playwright refuses to be loaded twice, and the project may have another version of it, or none. */
function redirectImports(): void {
  type Resolve = (specifier: string, parent: unknown, ...rest: unknown[]) => string;
  const loader = Module as unknown as { _resolveFilename: Resolve };
  const resolve = loader._resolveFilename;
  const require = createRequire(import.meta.url);
  const here = Object.assign(new Module(''), {
    filename: fileURLToPath(import.meta.url),
    paths: require.resolve.paths('any'),
  });
  loader._resolveFilename = function (specifier, parent, ...rest): string {
    return PLAYWRIGHT_PACKAGE.test(specifier)
      ? resolve.call(this, specifier, here)
      : resolve.call(this, specifier, parent, ...rest);
  };
  register(new URL('resolve-hook.js', import.meta.url));
}

function isAmong(origins: string[], address: string | undefined): boolean {
  const url = address === undefined ? null : URL.parse(address);
  return url !== null && origins.some((origin) => siteOf(new URL(origin)) === siteOf(url));
}

function withoutSkipped(servers: WebServer[]): WebServer[] {
  return servers.filter(
    ({ url, port }) => !isAmong(order.skippedServers, port ? `http://localhost:${port}` : url),
  );
}

function dependenciesOf(projects: ResolvedProject[]): ResolvedProject[] {
  return projects.flatMap(({ deps }) => [...deps, ...dependenciesOf(deps)]);
}

/** Puts one test in the place of the chosen projects' own, and aims the other projects at the run's URL. */
function adapt(config: ResolvedConfig): void {
  const { projects, configDir } = config;
  const chosen = order.projects.map((index) => projects[index] as ResolvedProject);
  const needed = dependenciesOf(chosen);
  for (const { project } of chosen.filter((one) => !needed.includes(one))) project.testIgnore = [/./];
  config.webServers = withoutSkipped(config.webServers);
  for (const { project } of projects) {
    const { use } = project;
    project.webServer = withoutSkipped(project.webServer);
    if (order.url !== undefined && (use.baseURL === undefined || isAmong(order.baseURLs, use.baseURL)))
      Object.assign(use, urlOptions(order.url, use.httpCredentials));
    Object.assign(use, {
      browserName: 'chromium',
      channel: undefined,
      connectOptions: undefined,
      headless: true,
    });
    Object.assign(use, { trace: 'off', video: 'off', screenshot: 'off', proxy: bypassing(use.proxy) });
  }
  const testDir = fileURLToPath(new URL('.', import.meta.url));
  const values = { name: LOAD_PROJECT, testDir, testMatch: /load\.test-file\.js$/, timeout: 0 };
  const Project = chosen[0]?.constructor as ProjectClass;
  const load = new Project(
    configDir,
    {},
    config,
    values,
    { outputDir: chosen[0]?.project.outputDir },
    configDir,
  );
  load.deps = chosen;
  projects.push(load);
}

/** The config's constructor calls this method last but for its list of projects. */
function adaptConfigs(): void {
  type Finish = (this: ResolvedConfig, projects: ResolvedProject[]) => void;
  const prototype = common().FullConfigInternal.prototype as { _assignUniqueProjectIds: Finish };
  const finish = prototype._assignUniqueProjectIds;
  prototype._assignUniqueProjectIds = function (projects): void {
    adapt(this);
    finish.call(this, projects);
  };
}

/** A proxy looks hosts up itself, so only those that bypass it can be blocked. */
function bypassing(proxy: LaunchOptions['proxy']): LaunchOptions['proxy'] {
  return proxy && { ...proxy, bypass: [proxy.bypass ?? [], REPLACED].flat().join(',') };
}

/** Has every Chromium be the run's own, and unable to reach the suite's own host. */
function adaptLaunches(): void {
  const adapted = (options: LaunchOptions = {}): LaunchOptions => {
    const rules = `--host-resolver-rules=${REPLACED.map((endpoint) => `MAP ${endpoint} ~NOTFOUND`).join(', ')}`;
    const blocking =
      REPLACED.length === 0 ? [] : [rules, ...(options.proxy ? [] : ['--proxy-server=direct://'])];
    const args = [...(options.args ?? []), ...blocking];
    return {
      ...options,
      args,
      proxy: bypassing(options.proxy),
      channel: undefined,
      executablePath: order.browserPath,
    };
  };
  const { chromium } = playwrightTest();
  const launch = chromium.launch.bind(chromium);
  const launchPersistent = chromium.launchPersistentContext.bind(chromium);
  chromium.launch = (options) => launch(adapted(options));
  chromium.launchPersistentContext = (folder, options) => launchPersistent(folder, adapted(options));
}

redirectImports();
adaptConfigs();
adaptLaunches();
blockSockets({ block: [], allow: null, replaced: order.replaced });
