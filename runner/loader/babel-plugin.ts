// A plugin for Playwright's Babel, whose output jiti then turns into a function.

/** Stands for `import` in a call, which jiti would rewrite. */
export const IMPORT_CALL = '__busloadImport';

interface CallPath {
  node: { callee: { type: string } };
  get(key: 'callee'): { replaceWith(node: object): void };
}

export default function plugin(): object {
  return {
    // Code stays on its line, so that stacks need no source map.
    manipulateOptions(options: { sourceMaps: unknown; generatorOpts: object }): void {
      options.sourceMaps = false;
      Object.assign(options.generatorOpts, { retainLines: true, sourceMaps: false });
    },
    visitor: {
      CallExpression(path: CallPath): void {
        if (path.node.callee.type === 'Import')
          path.get('callee').replaceWith({ type: 'Identifier', name: IMPORT_CALL });
      },
    },
  };
}
