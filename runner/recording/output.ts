// The recorded file on disk. Its first line holds a checksum, by which an edited file is known and left alone.
import { mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, relative } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import { sha256 } from './values/secrets.ts';

/** Adds the first line, with the checksum. */
function withChecksum(source: string): string {
  return `// Recorded by busload (${sha256(source).slice(0, 12)}). Once you edit it, only --force records over it.\n${source}`;
}

export function shown(path: string): string {
  return relative(process.cwd(), path) || '.';
}

export function exists(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw new UsageError(`${shown(path)} cannot be used: ${messageOf(error)}`, 'name another file');
  }
}

/** An editor or git may have changed the line ends, and nothing else. */
function isUnedited(path: string): boolean {
  const text = readFileSync(path, 'utf8')
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n');
  return text === '' || text === withChecksum(text.slice(text.indexOf('\n') + 1));
}

export function checkWritable(path: string, journey: string, force: boolean): void {
  if (!/\.[cm]?ts$/.test(path))
    throw new UsageError(
      `--output ${shown(path)}: a recording is TypeScript`,
      'give a name that ends in .ts',
    );
  if (!exists(path)) return;
  if (!statSync(path).isFile()) throw new UsageError(`--output ${shown(path)} is not a file`, 'name a file');
  if (exists(journey) && realpathSync(path) === realpathSync(journey))
    throw new UsageError(`--output ${shown(path)} is the browser journey itself`, 'name another file');
  if (force || isUnedited(path)) return;
  throw new UsageError(
    `${shown(path)} has been edited, or is not a recording`,
    'name another --output, or add --force to replace it',
  );
}

export function writeRecording(path: string, source: string): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, withChecksum(source));
  } catch (error) {
    throw new UsageError(`cannot write ${shown(path)}: ${messageOf(error)}`, 'name another --output');
  }
}
