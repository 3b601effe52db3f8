// Loads users' journeys, specs and configs: TypeScript, ESM or CommonJS, from any folder.
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, sep } from 'node:path';
import type { PlaywrightTestConfig } from '@playwright/test';
import { getOrCreate } from '../core/maps.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { SPEC_FILE, type FoundSetUps, type SuiteOptions } from '../core/suite.ts';
import { useTsconfig } from '../playwright-internals/loader.ts';
import { PlaywrightConfig } from '../playwright/config.ts';
import { withoutComments } from '../playwright/function-source.ts';
import { findConfig } from '../playwright/find-config.ts';
import { createTestModule } from '../playwright/test-module.ts';
import { SourceText } from '../playwright/step-names.ts';
import { PlaywrightProject } from '../playwright/project.ts';
import { Spec } from '../playwright/spec.ts';
import { TestCollector } from '../playwright/declarations.ts';
import { SpecUser } from '../playwright/user.ts';
import { SpecUsers } from '../playwright/user-pool.ts';
import { DEFINITION } from '../api/journey.ts';
import type { Definition } from '../api/definition.ts';
import { expect } from '../api/expect.ts';
import { transcribed, TRANSCRIBER_MODULE } from '../api/transcribe.ts';
import { locationOf } from '../core/failure.ts';
import { defaultOf, HAS_DEFAULT, ModuleGraph, SourceCache, type VirtualModules } from './module-graph.ts';

const require = createRequire(import.meta.url);

const SETTINGS_FILE = /^(package|[tj]sconfig(\..+)?)\.json$/;

/** The folders from the file's own up to the root of its package. Outside a package, only its own. */
function foldersAbove(path: string): string[] {
  const folders = [];
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder)) {
    folders.push(folder);
    if (existsSync(join(folder, 'package.json'))) return folders;
  }
  return [dirname(path)];
}

function isOwnCode(path: string): boolean {
  return !path.includes(`${sep}node_modules${sep}`) && !/\.(json|css|less|scss)$/.test(path);
}

function refuseJourneyTests(): never {
  throw new UsageError(
    'testJourneys() runs journeys under "playwright test"',
    'give busload the journey files',
  );
}

export class Loader {
  private readonly sourceCache = new SourceCache();
  private readonly collector = new TestCollector();
  private readonly modules: ModuleGraph;
  private readonly specs: Spec[] = [];
  private readonly configs = new Map<string | undefined, PlaywrightConfig>();
  private readonly users = new SpecUsers(() => this.createUser());

  /** `busload` is what that name resolves to: the running copy, whatever is installed beside the file. */
  constructor(private readonly busload: object) {
    this.modules = new ModuleGraph(this.sourceCache, this.virtual(this.collector));
  }

  /** A file's default export. */
  async load(path: string): Promise<unknown> {
    try {
      return defaultOf((await this.modules.import(realpathSync(path))).exports);
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const [problem] = messageOf(error).split('\nRequire stack');
      throw new UsageError(
        `${locationOf(error) ?? relative(process.cwd(), path)}: ${problem?.replace(/\s*\n\s*/g, ' ').trim()}`,
        /Cannot find (module|package)/.test(problem ?? '')
          ? 'correct the import, or install the package beside the file'
          : 'the file must load without an error before any load is sent',
      );
    }
  }

  /** The journey that a file exports, or the chosen tests of a Playwright spec. */
  async loadJourneys(given: string, suite: SuiteOptions): Promise<Definition[]> {
    const path = realpathSync(given);
    // The config comes first, as under Playwright: it may set variables that the spec reads.
    const config = this.mayBeSpec(path) ? await this.playwrightConfig(path, suite) : undefined;
    let exported: unknown;
    const tests = await this.collector.collect(async () => (exported = await this.load(path)));
    const definition = (exported as { [DEFINITION]?: Definition } | undefined)?.[DEFINITION];
    if (definition) return [definition];
    if (tests.length === 0) {
      throw new UsageError(
        `${relative(process.cwd(), given)} does not export a journey, and has no Playwright test`,
        "end it with: export default journey('name', async ({ page }) => { … })",
      );
    }
    const project = new PlaywrightProject(
      config ?? (await this.playwrightConfig(path, suite)),
      path,
      suite.project,
    );
    const spec = new Spec(path, project, suite, new SourceText(this.sources([])), this.sourcesOf(path));
    this.specs.push(spec);
    return spec.definitions(tests, this.users);
  }

  /** What the specs' configs want run around their tests. No spec is loaded, since it may read what that leaves behind. */
  async setUpsFor(paths: string[], suite: SuiteOptions): Promise<FoundSetUps> {
    const projects = new Map<PlaywrightConfig, PlaywrightProject[]>();
    for (const path of paths.map((one) => realpathSync(one)).filter((one) => this.mayBeSpec(one))) {
      const config = await this.playwrightConfig(path, suite);
      getOrCreate(projects, config, () => []).push(new PlaywrightProject(config, path, suite.project));
    }
    return {
      setUps: [...projects].flatMap(([config, chosen]) => config.setUpFor(chosen) ?? []),
      baseURLs: [...projects.values()].flat().flatMap(({ baseURL }) => baseURL ?? []),
    };
  }

  /** The code of a file that has been loaded, and of the user's files that it imports, without comments. */
  sourcesOf(entry: string): string[] {
    const { compiler, resolver } = this.sourceCache;
    const paths = new Set([realpathSync(entry)]);
    for (const path of paths) for (const imported of resolver.imports.get(path) ?? []) paths.add(imported);
    return [...paths].filter(isOwnCode).map((path) => withoutComments(compiler.text(path)));
  }

  /** What the specs that have been loaded ask for, and busload does not do. */
  warnings(): string[] {
    return [...new Set(this.specs.flatMap(({ warnings }) => [...warnings]))];
  }

  /** The text of `entries`, and of the user's other files that have been loaded. */
  sources(entries: string[]): string[] {
    const { compiler } = this.sourceCache;
    const own = [...compiler.texts.keys()].filter(isOwnCode);
    return [...new Set([...entries, ...own])].map((path) => compiler.text(path));
  }

  /** The user's files that another machine needs, to load and run the same. */
  files(): string[] {
    const read = [...this.sourceCache.compiler.texts.keys()];
    const settings = [...new Set(read.flatMap(foldersAbove))].flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (SETTINGS_FILE.test(name) ? join(folder, name) : [])),
    );
    return [...new Set([...read, ...settings, ...this.specs.flatMap(({ files }) => [...files])])].filter(
      (path) => !path.includes(`${sep}node_modules${sep}`),
    );
  }

  /** Each user of a spec has its own instance of the user's modules, as each of Playwright's workers does. */
  private createUser(): SpecUser {
    const collector = new TestCollector();
    const modules = new ModuleGraph(this.sourceCache, this.virtual(collector));
    return new SpecUser(collector, (path) => modules.import(path));
  }

  private mayBeSpec(path: string): boolean {
    return SPEC_FILE.test(path) || !HAS_DEFAULT.test(this.sourceCache.compiler.text(path));
  }

  private async playwrightConfig(spec: string, suite: SuiteOptions): Promise<PlaywrightConfig> {
    const found = suite.playwrightConfig ?? findConfig(spec);
    const file = found && existsSync(found) ? realpathSync(found) : found;
    const known = this.configs.get(file);
    if (known) return known;
    process.env.PLAYWRIGHT_TEST = '1';
    this.sourceCache.playwrightConfig = file;
    this.sourceCache.resolver.asksPlaywrightFirst = true;
    const config = new PlaywrightConfig(
      file,
      file === undefined ? {} : ((await this.load(file)) as PlaywrightTestConfig),
    );
    const { singleTSConfigPath: tsconfig } = config.resolved;
    await useTsconfig(tsconfig);
    // What has been read is sent to other machines.
    if (tsconfig && existsSync(tsconfig)) this.sourceCache.compiler.text(tsconfig);
    this.configs.set(file, config);
    return config;
  }

  /** The modules that stand in for busload and Playwright, whatever is installed beside the user's files. */
  private virtual(collector: TestCollector): VirtualModules {
    let made: object | undefined;
    // `expect.extend` also changes the `expect` that it is called on, so each user has a copy.
    const ownExpect = (): object => (collector === this.collector ? expect : expect.extend({}));
    const test = (): object => (made ??= createTestModule({ collector, expect: ownExpect() }));
    const library = (): object => require('playwright') as object;
    return {
      busload: () => ({ ...this.busload, __esModule: true }),
      [TRANSCRIBER_MODULE]: () => ({ transcribed }),
      'busload/playwright': () => ({ testJourneys: refuseJourneyTests }),
      '@playwright/test': test,
      'playwright/test': test,
      playwright: library,
      'playwright-core': library,
    };
  }
}
