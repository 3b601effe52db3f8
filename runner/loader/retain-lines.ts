/** A Babel plugin that keeps code on its line, so that stacks need no source map. */
export default function retainLines(): object {
  return {
    manipulateOptions(options: { sourceMaps: unknown; generatorOpts: object }): void {
      options.sourceMaps = false;
      Object.assign(options.generatorOpts, { retainLines: true, sourceMaps: false });
    },
  };
}
