// Sorts a CPU profile's functions by owner: the app, a package, Node, garbage collection and so on.
import type { Owner } from '../../core/probes.ts';
import type { CallFrame } from './cpu-profile.ts';

export const OWNERS = {
  app: { kind: 'app', name: "the app's own code" },
  gc: { kind: 'gc', name: 'garbage collection' },
  json: { kind: 'json', name: 'JSON' },
  syncIo: { kind: 'sync-io', name: 'synchronous I/O' },
  compression: { kind: 'compression', name: 'compression' },
  native: { kind: 'native', name: 'native code' },
  node: { kind: 'node', name: 'Node.js' },
  python: { kind: 'python', name: 'Python' },
  unknown: { kind: 'unknown', name: 'no owner' },
} satisfies Record<string, Owner>;

/** Before version 15, Node named its own files `fs.js` and `internal/timers.js`. */
const NODE_FILE = /^(?:node:|internal\/|\w+\.js$|structured-stack$)/;
const COMPRESSION_FILE = /^(?:node:)?zlib(?:\.js)?$/;
const IO_FILE = /^(?:node:)?(?:internal\/)?(?:fs|child_process)\b/;
/** Meteor joins each package into one file. One without a source map goes by its path in the bundle. */
const METEOR_FILE = /(?:^|\/(?:programs\/server)\/)packages\/([^/]+?)(?:\.js$|\/)/;
const METEOR_BOOT = /\/programs\/server\/[^/]+\.js$/;
const NPM_FILE = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)\//;
const PYPI_FILE = /^.*\/(?:site|dist)-packages\/([^/]+?)(?:\.py$|\/)/;
const PYTHON_FILE = /^<frozen |\/[Ll]ib(?:64)?\/(?:python|pypy)[\d.]+\/|\/Python\d+\/Lib\//;

function pathOf(url: string): string {
  const path = url.replaceAll('\\', '/');
  if (!path.startsWith('file://')) return path;
  try {
    return decodeURIComponent(path.slice('file://'.length));
  } catch {
    return path;
  }
}

/** Whether it is the app's or a package's, and so may have a file to read. */
export function isUserCode({ url }: CallFrame): boolean {
  return url !== '' && !NODE_FILE.test(url);
}

function ownerOfFile(path: string): Owner {
  const pypi = PYPI_FILE.exec(path)?.[1];
  if (pypi) return { kind: 'pypi', name: pypi };
  if (PYTHON_FILE.test(path)) return OWNERS.python;
  // Only what follows the bundle's own folder counts, since the whole app may be installed under node_modules.
  const inBundle = /\/programs\/server(\/.*)$/.exec(path)?.[1];
  const npm = NPM_FILE.exec(inBundle ?? `/${path}`)?.[1];
  if (npm) return { kind: 'npm', name: npm };
  const meteor = METEOR_FILE.exec(path)?.[1]?.replace('_', ':') ?? (METEOR_BOOT.test(path) && 'meteor');
  return meteor ? { kind: 'meteor', name: meteor } : OWNERS.app;
}

export function isAppCode(frame: CallFrame): boolean {
  return isUserCode(frame) && ownerOfFile(pathOf(frame.url)) === OWNERS.app;
}

/** The owner of a function's own time, given its caller's. */
export function ownerOf(frame: CallFrame, caller: Owner): Owner {
  const { functionName, url, scriptId } = frame;
  if (isUserCode(frame)) return ownerOfFile(pathOf(frame.origin?.url ?? url));
  if (functionName === '(garbage collector)') return OWNERS.gc;
  // V8 could not tell what was running.
  if (functionName === '(program)' || functionName === '(unresolved function)') return OWNERS.unknown;
  if (COMPRESSION_FILE.test(url)) return OWNERS.compression;
  if (IO_FILE.test(url) && functionName.endsWith('Sync')) return OWNERS.syncIo;
  // What Node does on behalf of those two is theirs, until zlib passes its output on.
  if (caller.kind === 'sync-io' || (caller.kind === 'compression' && !/events|stream/.test(url)))
    return caller;
  if (url !== '') return OWNERS.node;
  // Regular expressions and evaluated code have no file, but are their caller's work.
  return scriptId !== '0' || functionName.startsWith('RegExp: ') ? caller : OWNERS.native;
}

/** The end of the path, which is enough to find the file. */
export function locationOf(frame: CallFrame): string {
  const { url, lineNumber } = frame.origin ?? frame;
  if (url === '') return '';
  const path = pathOf(url).replace(/^.*\/(?:node_modules|(?:site|dist)-packages|programs\/server)\//, '');
  const short =
    path.startsWith('/') || /^\w:\//.test(path) ? path.split('/').filter(Boolean).slice(-3).join('/') : path;
  return `${short.slice(-120)}:${lineNumber + 1}`;
}
