import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { resolveAsPlaywright } from '../playwright-internals/loader.ts';
import { getOrCreate } from '../core/maps.ts';
import type { Jitis } from './jiti.ts';

export interface Resolved {
  path: string;
  /** Whether a module graph loads it. A package that uses neither Playwright nor busload is loaded once, for all users. */
  isOwn: boolean;
}

const CODE = /\.[cm]?[jt]sx?$/;
const PACKAGE = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
const PROVIDED_PACKAGE = /^(@playwright\/test|playwright(-core)?|busload)$/;
const IMPORTS_PROVIDED = /(from|import|require)\s*\(?\s*['"](@playwright\/test|playwright|busload)\b/;

type Manifest = Partial<Record<`${'d' | 'peerD' | 'optionalD' | 'devD'}ependencies`, object>>;

function importsProvided(path: string): boolean {
  return CODE.test(path) && !/\.d\.[cm]?ts$/.test(path) && IMPORTS_PROVIDED.test(readFileSync(path, 'utf8'));
}

function anyFileImportsProvided(folder: string): boolean {
  return readdirSync(folder, { withFileTypes: true }).some((entry) =>
    entry.isDirectory()
      ? entry.name !== 'node_modules' && anyFileImportsProvided(join(folder, entry.name))
      : entry.isFile() && importsProvided(join(folder, entry.name)),
  );
}

/** Whether a package imports Playwright or busload, even indirectly, and so must be given the copy that is running. */
function dependsOnProvided(folder: string, seen = new Set<string>()): boolean {
  const file = join(folder, 'package.json');
  if (seen.has(folder) || !existsSync(file)) return false;
  seen.add(folder);
  const manifest = JSON.parse(readFileSync(file, 'utf8').trim()) as Manifest;
  const { dependencies, peerDependencies, optionalDependencies, devDependencies } = manifest;
  const needed = Object.keys({ ...dependencies, ...peerDependencies, ...optionalDependencies });
  const named = [...needed, ...Object.keys(devDependencies ?? {})];
  if (named.some((name) => PROVIDED_PACKAGE.test(name)) && anyFileImportsProvided(folder)) return true;
  const folders = createRequire(file).resolve.paths('any') ?? [];
  return needed.some((name) => {
    const found = !PROVIDED_PACKAGE.test(name) && folders.map((root) => join(root, name)).find(existsSync);
    return found ? dependsOnProvided(realpathSync(found), seen) : false;
  });
}

/** Finds the file that an import names: by `tsconfig.json`'s paths, and then as Node and TypeScript would. */
export class Resolver {
  /** Set once a Playwright config or spec is loaded. Until then Playwright, which is slow to load, is asked last. */
  asksPlaywrightFirst = false;
  /** By file, the user's own files that it imports. */
  readonly imports = new Map<string, Set<string>>();
  private readonly resolved = new Map<string, Resolved>();
  private readonly packages = new Map<string, boolean>();

  constructor(private readonly jitis: Jitis) {}

  resolve(specifier: string, importer: string, isImport: boolean): Resolved {
    const key = `${isImport} ${importer} ${specifier}`;
    let resolved = this.resolved.get(key);
    if (!resolved) {
      const path = realpathSync(this.find(specifier, importer, isImport));
      resolved = { path, isOwn: this.isOwn(path) };
      this.resolved.set(key, resolved);
    }
    if (resolved.isOwn) getOrCreate(this.imports, importer, () => new Set<string>()).add(resolved.path);
    return resolved;
  }

  private find(specifier: string, importer: string, isImport: boolean): string {
    if (specifier.startsWith('file:')) return fileURLToPath(specifier);
    const asPlaywright = this.asksPlaywrightFirst && resolveAsPlaywright(specifier, importer);
    if (asPlaywright) return asPlaywright;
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
    const isOwn = this.packages.get(folder) ?? (importsProvided(path) || dependsOnProvided(folder));
    this.packages.set(folder, isOwn);
    return isOwn;
  }
}
