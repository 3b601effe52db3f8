// Node's hook for `import`, by which a project's files get the copy of Playwright that is running.
import type { ResolveHook } from 'node:module';

export const PLAYWRIGHT_PACKAGE = /^(@playwright\/test|playwright(-core)?)($|\/)/;

export const resolve: ResolveHook = (specifier, context, next) =>
  next(specifier, PLAYWRIGHT_PACKAGE.test(specifier) ? { ...context, parentURL: import.meta.url } : context);
