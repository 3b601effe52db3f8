// jiti finds the file that an import names, turns ESM and TypeScript into functions, and loads third-party packages.
import { createRequire } from 'node:module';
import { dirname, sep } from 'node:path';
import type * as JitiModule from 'jiti';

export type Jiti = JitiModule.Jiti;

// To import a CommonJS package, Node first scans all of it for its exports. For jiti that takes 80 ms.
const { createJiti } = createRequire(import.meta.url)('jiti') as typeof JitiModule;

function create(file: string, tsconfigPaths: boolean): Jiti {
  // Nothing is cached on disk: jiti would leave a folder behind wherever there is no node_modules.
  return createJiti(file, { fsCache: false, jsx: true, tsconfigPaths });
}

/** One jiti for each folder, since the nearest `tsconfig.json` decides what an import there means. */
export class Jitis {
  private readonly byFolder = new Map<string, Jiti>();

  forFile(file: string): Jiti {
    let jiti = this.byFolder.get(dirname(file));
    try {
      jiti ??= create(file, !file.includes(`${sep}node_modules${sep}`));
    } catch {
      // A tsconfig.json may extend one that is not installed, which matters only if an import then fails.
      jiti = create(file, false);
    }
    this.byFolder.set(dirname(file), jiti);
    return jiti;
  }
}
