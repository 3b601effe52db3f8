import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { runInThisContext } from 'node:vm';
import { compileAsPlaywright } from '../playwright-internals/loader.ts';
import { IMPORT_CALL } from './babel-plugin.ts';
import type { Jitis } from './jiti.ts';

/** A module's code, which makes a new instance of the module each time it is called. */
export type Factory = (
  this: unknown,
  exports: unknown,
  require: unknown,
  module: object,
  filename: string,
  dirname: string,
  importModule: (specifier: string) => Promise<unknown>,
  resolveUrl: (specifier: string) => string,
  importNamespace: (specifier: string) => Promise<unknown>,
) => unknown;

/** A CommonJS module's, two that the code which jiti compiles calls, and one for `import()`. */
const PARAMETERS = `exports, require, module, __filename, __dirname, jitiImport, jitiESMResolve, ${IMPORT_CALL}`;
const PARSE_ERROR = 'exports.__JITI_ERROR__ = ';
const PLUGIN = fileURLToPath(new URL('babel-plugin.js', import.meta.url));
/** The text of a function may be sent to a page, where only the real `import()` exists. */
const IMPORT_ANYWHERE = `(typeof ${IMPORT_CALL} === 'function' ? ${IMPORT_CALL} : (url, options) => import(url, options))`;

/** Compiles each file once, however many instances of it are made. */
export class Compiler {
  readonly texts = new Map<string, string>();
  private readonly factories = new Map<string, Factory>();

  constructor(private readonly jitis: Jitis) {}

  text(path: string): string {
    const text = this.texts.get(path) ?? readFileSync(path, 'utf8').replace(/^\uFEFF/, '');
    this.texts.set(path, text);
    return text;
  }

  /** With `isAsync` the module may await at its top level. */
  factory(path: string, isAsync: boolean): Factory {
    const key = `${isAsync} ${path}`;
    const factory = this.factories.get(key) ?? this.compile(path, isAsync);
    this.factories.set(key, factory);
    return factory;
  }

  private compile(path: string, isAsync: boolean): Factory {
    const code = this.transform(path, isAsync);
    // The inner function lets a module declare `__dirname` or `require` for itself, as ESM files do.
    const wrapped = `(function (${PARAMETERS}) { return (${isAsync ? 'async ' : ''}() => { ${code}\n})(); })`;
    return runInThisContext(wrapped, { filename: path }) as Factory;
  }

  private transform(path: string, isAsync: boolean): string {
    let source = this.text(path).replace(/^#!/, '//');
    const ts = /\.[cm]?tsx?$/.test(path);
    if (/\.c?js$/.test(path) && !/\b(import|export)\b/.test(source)) return source;
    // Page objects are written for Playwright's compiler, whose class fields and decorators differ from jiti's.
    if (
      path.endsWith('x') ||
      /\bimport\s*\(/.test(source) ||
      (ts && /\bclass\s+[\w${][^\n]*(\{|$)/m.test(source))
    ) {
      const isModule = !/\bimport\s+\w+\s*=\s*require\b/.test(source);
      source = compileAsPlaywright(source, path, isModule, PLUGIN);
    }
    const code = this.jitis.forFile(path).transform({ filename: path, source, ts, async: isAsync });
    if (!code.startsWith(PARSE_ERROR)) return code.replaceAll(`${IMPORT_CALL}(`, `${IMPORT_ANYWHERE}(`);
    const { line, column, message } = JSON.parse(code.slice(PARSE_ERROR.length)) as Record<string, string>;
    const error = new SyntaxError(`${message?.trim()} ${path}:${line}:${column}`);
    error.stack = `${error.message}\n    at ${path}:${line}:${column}`;
    throw error;
  }
}
