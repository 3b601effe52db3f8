import { createRequire, isBuiltin } from 'node:module';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Compiler } from './compiler.ts';
import { Jitis } from './jiti.ts';
import { Resolver } from './resolver.ts';

/** What all module graphs of a process share: each file is read, resolved and compiled once. */
export class SourceCache {
  readonly jitis = new Jitis();
  readonly compiler = new Compiler(this.jitis);
  readonly resolver = new Resolver(this.jitis);
}

/** Modules that stand in for packages, by specifier. Each is made when it is first imported. */
export type VirtualModules = Record<string, () => object>;

interface ModuleInstance {
  exports: unknown;
  loading?: unknown;
}

/** Matches the text of a file that may have a default export, and so may be a journey. */
export const HAS_DEFAULT = /export\s+default|as\s+default|module\.exports|exports\.default|export\s*=/;

export function defaultOf(exports: unknown): unknown {
  return (exports as { default?: unknown } | undefined)?.default ?? exports;
}

const require = createRequire(import.meta.url);

/**
 * One instance of each of the user's modules. Node's own loader cannot make a second, and would let plain JavaScript
 * find another copy of Playwright.
 */
export class ModuleGraph {
  private readonly instances = new Map<string, ModuleInstance>();
  private readonly made = new Map<string, object>();

  constructor(
    private readonly sources: SourceCache,
    private readonly virtual: VirtualModules,
  ) {}

  /** The module's exports. It may await at its top level. */
  async import(path: string): Promise<{ exports: unknown }> {
    // One that is still loading is part of a cycle, and must not be waited for.
    const instance = this.instances.get(path) ?? this.evaluate(path, true);
    const { loading } = instance;
    instance.loading = undefined;
    try {
      await loading;
    } catch (error) {
      this.instances.delete(path);
      throw error;
    }
    return instance;
  }

  require(path: string): unknown {
    return (this.instances.get(path) ?? this.evaluate(path, false)).exports;
  }

  private evaluate(path: string, isAsync: boolean): ModuleInstance {
    const { compiler, resolver } = this.sources;
    const instance: ModuleInstance = { exports: {} };
    this.instances.set(path, instance);
    try {
      if (path.endsWith('.json'))
        return Object.assign(instance, { exports: JSON.parse(compiler.text(path)) as unknown });
      const resolve = (specifier: string, isImport: boolean): string =>
        isBuiltin(specifier) ? specifier : resolver.resolve(specifier, path, isImport).path;
      const requireHere = Object.assign((specifier: string) => this.requireFrom(path, specifier), {
        resolve: (specifier: string) => resolve(specifier, false),
        cache: require.cache,
      });
      instance.loading = compiler.factory(path, isAsync).call(
        instance.exports,
        instance.exports,
        requireHere,
        Object.assign(instance, { id: path, filename: path, require: requireHere }),
        path,
        dirname(path),
        (specifier) => this.importFrom(path, specifier),
        (specifier) => pathToFileURL(resolve(specifier, true)).href,
      );
      return instance;
    } catch (error) {
      this.instances.delete(path);
      throw error;
    }
  }

  private provided(specifier: string): unknown {
    if (isBuiltin(specifier)) return require(specifier);
    if (!Object.hasOwn(this.virtual, specifier)) return undefined;
    const made = this.made.get(specifier) ?? (this.virtual[specifier] as () => object)();
    this.made.set(specifier, made);
    return made;
  }

  private requireFrom(importer: string, specifier: string): unknown {
    const provided = this.provided(specifier);
    if (provided) return provided;
    const { path, isOwn } = this.sources.resolver.resolve(specifier, importer, false);
    if (isOwn) return this.require(path);
    return /\.[cm]?tsx?$/.test(path) ? this.sources.jitis.forFile(importer)(path) : require(path);
  }

  private async importFrom(importer: string, specifier: string): Promise<unknown> {
    const provided = this.provided(specifier);
    if (provided) return provided;
    const { path, isOwn } = this.sources.resolver.resolve(specifier, importer, true);
    return isOwn ? (await this.import(path)).exports : this.sources.jitis.forFile(importer).import(path);
  }
}
