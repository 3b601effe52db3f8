import { realpathSync } from 'node:fs';
import Module, { createRequire, isBuiltin } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { LOADER_FILE, loaderStandIn } from '../playwright-internals/loader.ts';
import { Compiler } from './compiler.ts';
import { Jitis } from './jiti.ts';
import { Resolver } from './resolver.ts';

/** What all module graphs of a process share: each file is read, resolved and compiled once. */
export class SourceCache {
  readonly jitis = new Jitis();
  readonly compiler = new Compiler(this.jitis);
  readonly resolver = new Resolver(this.jitis);
  /** The Playwright config that was loaded last. */
  playwrightConfig: string | undefined;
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

/** Playwright loads these as empty modules, so that a test can import from the app's own source. */
const STYLE_SHEET = /\.(css|less|scss)$/;

const require = createRequire(import.meta.url);

/** What `import()` gives for a module's exports. */
function namespaceOf(exports: unknown): unknown {
  const { __esModule, [Symbol.toStringTag]: tag } = Object(exports) as Record<string | symbol, unknown>;
  return __esModule || tag === 'Module' ? exports : { ...(exports as object), default: exports };
}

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
    const { compiler } = this.sources;
    const instance: ModuleInstance = { exports: {} };
    this.instances.set(path, instance);
    try {
      if (path.endsWith('.json'))
        return Object.assign(instance, { exports: JSON.parse(compiler.text(path)) as unknown });
      const requireHere = this.requireFor(path);
      instance.loading = compiler.factory(path, isAsync).call(
        instance.exports,
        instance.exports,
        requireHere,
        Object.assign(instance, { id: path, filename: path, require: requireHere }),
        path,
        dirname(path),
        (specifier) => this.importFrom(path, specifier),
        (specifier) => pathToFileURL(this.resolve(path, specifier, true)).href,
        async (specifier) => namespaceOf(await this.importFrom(path, String(specifier))),
      );
      return instance;
    } catch (error) {
      this.instances.delete(path);
      throw error;
    }
  }

  private resolve(importer: string, specifier: string, isImport: boolean): string {
    return isBuiltin(specifier)
      ? specifier
      : this.sources.resolver.resolve(specifier, importer, isImport).path;
  }

  private requireFor(path: string): unknown {
    const native = createRequire(path);
    const resolve = (specifier: string, options?: { paths?: string[] }): string =>
      options ? native.resolve(specifier, options) : this.resolve(path, specifier, false);
    return Object.assign((specifier: string) => this.requireFrom(path, specifier), native, {
      resolve: Object.assign(resolve, native.resolve),
    });
  }

  /** Node's `module`, with a `createRequire` that stays within this graph. */
  private nodeModule(): object {
    const createRequireHere = (from: string | URL): unknown =>
      this.requireFor(String(from).startsWith('file:') ? fileURLToPath(from) : String(from));
    return new Proxy(Module, {
      get: (target, key) =>
        key === 'createRequire' ? createRequireHere : (Reflect.get(target, key) as unknown),
    });
  }

  private provided(specifier: string): unknown {
    if (/^(node:)?module$/.test(specifier)) return this.nodeModule();
    if (isBuiltin(specifier)) return require(specifier);
    if (!Object.hasOwn(this.virtual, specifier)) return undefined;
    const made = this.made.get(specifier) ?? (this.virtual[specifier] as () => object)();
    this.made.set(specifier, made);
    return made;
  }

  /** What stands in for a file that is not run. */
  private standIn(path: string): object | undefined {
    const { compiler, playwrightConfig } = this.sources;
    if (LOADER_FILE.test(path))
      return loaderStandIn(async (file) => (await this.import(realpathSync(file))).exports, playwrightConfig);
    if (!STYLE_SHEET.test(path)) return undefined;
    // What has been read is sent to other machines, where the import must resolve too.
    compiler.text(path);
    return {};
  }

  private requireFrom(importer: string, specifier: string): unknown {
    const provided = this.provided(specifier);
    if (provided) return provided;
    const { path, isOwn } = this.sources.resolver.resolve(specifier, importer, false);
    if (isOwn) return this.require(path);
    return (
      this.standIn(path) ??
      (/\.[cm]?tsx?$/.test(path) ? this.sources.jitis.forFile(importer)(path) : require(path))
    );
  }

  private async importFrom(importer: string, specifier: string): Promise<unknown> {
    const provided = this.provided(specifier);
    if (provided) return provided;
    if (specifier.startsWith('data:')) return import(specifier);
    const { path, isOwn } = this.sources.resolver.resolve(specifier, importer, true);
    if (isOwn) return (await this.import(path)).exports;
    return this.standIn(path) ?? this.sources.jitis.forFile(importer).import(path);
  }
}
