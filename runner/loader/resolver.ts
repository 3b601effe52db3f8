import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { resolveAsPlaywright } from '../api/playwright-internals.ts';
import type { Jitis } from './jiti.ts';

export interface Resolved {
  path: string;
  /** False for a package that has nothing to do with Playwright or busload. Node loads that, once. */
  isOwn: boolean;
}

const CODE = /\.[cm]?[jt]sx?$/;
const PACKAGE = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const RUNNING = /^(@playwright\/test|playwright(-core)?|busload)$/;
const IMPORTS_RUNNING = /(from|import|require)\s*\(?\s*['"](@playwright\/test|playwright|busload)\b/;

type Manifest = Partial<Record<`${'d' | 'peerD' | 'optionalD' | 'devD'}ependencies`, object>>;

function imports(path: string): boolean {
  return CODE.test(path) && !/\.d\.[cm]?ts$/.test(path) && IMPORTS_RUNNING.test(readFileSync(path, 'utf8'));
}

function anyImports(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((entry) =>
    entry.isDirectory()
      ? entry.name !== 'node_modules' && anyImports(join(folder, entry.name))
      : entry.isFile() && imports(join(folder, entry.name)),
  );
}

/** Whether a package reaches Playwright or busload, and so must be given the running copy. */
function reachesRunning(folder: string, seen = new Set<string>()): boolean {
  const file = join(folder, 'package.json');
  if (seen.has(folder) || !existsSync(file)) return false;
  seen.add(folder);
  const manifest = JSON.parse(readFileSync(file, 'utf8').trim()) as Manifest;
  const { dependencies, peerDependencies, optionalDependencies, devDependencies } = manifest;
  const needed = Object.keys({ ...dependencies, ...peerDependencies, ...optionalDependencies });
  const named = [...needed, ...Object.keys(devDependencies ?? {})];
  if (named.some((name) => RUNNING.test(name)) && anyImports(folder)) return true;
  const places = createRequire(file).resolve.paths('any') ?? [];
  return needed.some((name) => {
    const found = !RUNNING.test(name) && places.map((place) => join(place, name)).find(existsSync);
    return found ? reachesRunning(realpathSync(found), seen) : false;
  });
}

/** Finds the file that an import names: by `tsconfig.json`'s paths, and then as Node and TypeScript would. */
export class Resolver {
  private readonly resolved = new Map<string, Resolved>();
  private readonly packages = new Map<string, boolean>();

  constructor(private readonly jitis: Jitis) {}

  resolve(specifier: string, importer: string, isImport: boolean): Resolved {
    const key = `${isImport} ${dirname(importer)} ${specifier}`;
    let resolved = this.resolved.get(key);
    if (!resolved) {
      const path = realpathSync(this.find(specifier, importer, isImport));
      resolved = { path, isOwn: this.isOwn(path) };
      this.resolved.set(key, resolved);
    }
    return resolved;
  }

  private find(specifier: string, importer: string, isImport: boolean): string {
    if (specifier.startsWith('file:')) return fileURLToPath(specifier);
    const jiti = this.jitis.forFile(importer);
    try {
      return isImport ? fileURLToPath(jiti.esmResolve(specifier)) : jiti.resolve(specifier);
    } catch (error) {
      const path = resolveAsPlaywright(specifier, importer);
      if (path === undefined) throw error;
      return path;
    }
  }

  private isOwn(path: string): boolean {
    const folder = PACKAGE.exec(path)?.[0];
    if (!CODE.test(path)) return folder === undefined && path.endsWith('.json');
    if (folder === undefined) return true;
    if (/[\\/]playwright(-core)?$|@playwright[\\/]test$/.test(folder)) return false;
    const isOwn = this.packages.get(folder) ?? (imports(path) || reachesRunning(folder));
    this.packages.set(folder, isOwn);
    return isOwn;
  }
}
