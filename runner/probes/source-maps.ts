// A bundler joins an app's files into one. Its source map leads back to the file and line that the user wrote.
import { SourceMap, type SourceMapPayload } from 'node:module';
import type { CallFrame, CpuProfile } from '../analysis/profiles/cpu-profile.ts';
import { isAppCode } from '../analysis/profiles/owners.ts';

/** As in `meteor://💻app/server/main.js` and `webpack://shop/./src/cart.js`. */
const BUNDLER_ROOT = /^(?!file:)[\w-]+:\/\/[^/]*\/(?:\.\/)?/;
/** The app reads a file for each. One that is bundled has very few. */
const MAX_MAPS = 200;

function originOf(frame: CallFrame, map: SourceMap): CallFrame['origin'] {
  const { lineNumber, columnNumber, url } = frame;
  // What a compiler adds before a function's body, such as a generator's head, may have no entry of its own.
  const entry = [columnNumber, Infinity]
    .map((column) => map.findEntry(lineNumber, column))
    .find((one) => 'generatedLine' in one && one.generatedLine === lineNumber);
  if (!entry || !('originalSource' in entry) || !entry.originalSource) return undefined;
  const source = entry.originalSource;
  return {
    url: BUNDLER_ROOT.test(source)
      ? source.replace(BUNDLER_ROOT, '')
      : (URL.parse(source, url)?.href ?? source),
    lineNumber: entry.originalLine,
  };
}

/** The profile, with an `origin` for each function of the app's that has a source map. */
export async function withOrigins(
  profile: CpuProfile,
  readMap: (url: string) => Promise<SourceMapPayload | undefined>,
): Promise<CpuProfile> {
  const urls = profile.nodes.flatMap(({ callFrame }) => (isAppCode(callFrame) ? callFrame.url : []));
  const maps = new Map<string, SourceMap>();
  for (const url of [...new Set(urls)].slice(0, MAX_MAPS)) {
    const payload = await readMap(url);
    if (payload) maps.set(url, new SourceMap(payload));
  }
  const nodes = profile.nodes.map((node) => {
    const map = maps.get(node.callFrame.url);
    return map ? { ...node, callFrame: { ...node.callFrame, origin: originOf(node.callFrame, map) } } : node;
  });
  return { ...profile, nodes };
}
