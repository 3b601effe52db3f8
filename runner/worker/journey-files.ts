import * as busload from '../index.ts';
import type { Definition } from '../api/definition.ts';
import { Loader } from '../loader/loader.ts';
import type { FoundJourney, SuiteOptions } from '../core/suite.ts';

/** The journeys of a worker. Each file is loaded once, whether to say what it holds or to run it. */
export class JourneyFiles {
  readonly loader = new Loader(busload);
  private readonly files = new Map<string, Definition[]>();

  async definitions(path: string, suite: SuiteOptions): Promise<Definition[]> {
    const definitions = this.files.get(path) ?? (await this.loader.loadJourneys(path, suite));
    this.files.set(path, definitions);
    return definitions;
  }

  async inspect(paths: string[], suite: SuiteOptions): Promise<FoundJourney[][]> {
    const found: FoundJourney[][] = [];
    for (const path of paths) {
      const definitions: FoundJourney[] = await this.definitions(path, suite);
      found.push(definitions.map(({ name, kind, group, baseURL }) => ({ name, kind, group, baseURL })));
    }
    return found;
  }
}
