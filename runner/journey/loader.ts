// Loads users' journeys and configs: TypeScript, ESM or CommonJS, from any folder.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname, relative, sep } from 'node:path';
import { createJiti, type Jiti } from 'jiti';
import { messageOf, UsageError } from '../model/errors.ts';
import type { SuiteOptions } from '../model/suite.ts';
import { DEFINITION } from './api.ts';
import type { Definition } from './definition.ts';
import { expect, playwrightTest } from './expect.ts';
import { locationOf } from './failure.ts';

const require = createRequire(import.meta.url);

export class Loader {
  private readonly jiti: Jiti;

  /** `busload` is what that name resolves to: the running copy, whatever is installed beside the file. */
  constructor(busload: object) {
    const test = (): object => {
      const real = playwrightTest();
      return { ...real, expect, default: real.test, __esModule: true };
    };
    const virtualModules = Object.defineProperties(
      { busload },
      {
        '@playwright/test': { get: test },
        'playwright/test': { get: test },
        playwright: { get: () => require('playwright') as unknown },
      },
    );
    // Not cached on disk: jiti would leave a folder behind wherever there is no node_modules.
    this.jiti = createJiti(import.meta.url, { virtualModules, fsCache: false });
  }

  /** A file's default export. */
  async load(path: string): Promise<unknown> {
    try {
      // Left to itself jiti hands plain JavaScript to Node, which would look for another copy of busload.
      const options = { filename: path, ext: extname(path), async: true, forceTranspile: true };
      const exported = (await this.jiti.evalModule(readFileSync(path, 'utf8'), options)) as {
        default?: unknown;
      };
      return exported?.default ?? exported;
    } catch (error) {
      if (error instanceof UsageError) throw error;
      const [problem] = messageOf(error)
        .replace(/^ParseError: /, '')
        .split('\nRequire stack');
      throw new UsageError(
        `${locationOf(error) ?? relative(process.cwd(), path)}: ${problem?.replace(/\s*\n\s*/g, ' ').trim()}`,
        /Cannot find (module|package)/.test(problem ?? '')
          ? 'correct the import, or install the package beside the file'
          : 'the file must load without an error before any load is sent',
      );
    }
  }

  async loadJourneys(path: string, _suite: SuiteOptions): Promise<Definition[]> {
    const definition = ((await this.load(path)) as { [DEFINITION]?: Definition } | undefined)?.[DEFINITION];
    if (definition) return [definition];
    throw new UsageError(
      `${relative(process.cwd(), path)} does not export a journey`,
      "end it with: export default journey('name', async ({ page }) => { … })",
    );
  }

  /** The text of `entries`, and of the user's other files that have been loaded. */
  sources(entries: string[]): string[] {
    const own = Object.keys(this.jiti.cache).filter(
      (path) => !path.includes(`${sep}node_modules${sep}`) && /\.[cm]?[jt]sx?$/.test(path),
    );
    return [...new Set([...entries, ...own])].map((path) => readFileSync(path, 'utf8'));
  }
}
