// Reads a data or arrivals file as text.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import iconv from 'iconv-lite';
import { chardet } from 'jschardet';
import { messageOf, UsageError } from '../../core/errors.ts';
import { LIMITS, tooLarge } from './limits.ts';
import { refuseKnownFormats, refuseMarkup, SAVE_AS_UTF8 } from './other-formats.ts';

export interface TextFile {
  path: string;
  /** Decoded, with every line ending in `\n`. */
  text: string;
  /** The hash of the bytes on disk. */
  sha256: string;
}

/**
 * With only these candidates, none of 600 generated lists of European names was misread in any of them, at 16 to 43 ms
 * of CPU a MB. With Windows-1251 among them, 22 in Windows-1252 were. The `chardet` package misread 111, at 450 ms a MB.
 */
const DETECTION = {
  includeEncodings: ['utf-8', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32', 'cp1252'],
  noMatchEncoding: 'cp1252',
  maxBytes: LIMITS.bytes,
};

export async function readTextFile(path: string): Promise<TextFile> {
  const bytes = await readBytes(path);
  refuseKnownFormats(path, bytes);
  const { encoding } = chardet.detect(withoutSignature(bytes), DETECTION);
  if (encoding === null) throw new UsageError(`${path}: this is not a text file`, SAVE_AS_UTF8);
  const text = withoutCodeFence(iconv.decode(bytes, encoding).replace(/\r\n?/g, '\n'));
  refuseMarkup(path, text);
  if (!/\S/.test(text)) throw new UsageError(`${path}: the file is empty`, 'save or export it again');
  return { path, text, sha256: createHash('sha256').update(bytes).digest('hex') };
}

export function faultAt(path: string, line: number, message: string, hint: string): UsageError {
  return new UsageError(`${path}, line ${line}: ${message}`, hint);
}

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

async function readBytes(path: string): Promise<Buffer> {
  try {
    const stats = await stat(path);
    if (stats.isDirectory()) throw new UsageError(`${path}: this is a folder`, 'name a file inside it');
    if (stats.size > LIMITS.bytes) throw tooLarge(path, 'bytes');
    return await (stats.isFile() ? readFile(path) : readPipe(path));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    throw code === 'ENOENT' || code === 'ENOTDIR'
      ? new UsageError(
          `${path}: no such file`,
          'check the spelling, and the folder that the path starts from',
        )
      : new UsageError(
          `${path}: cannot read the file (${code ?? messageOf(error)})`,
          'check its permissions',
        );
  }
}

/** A pipe has no size to check beforehand. */
async function readPipe(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > LIMITS.bytes) throw tooLarge(path, 'bytes');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The detector takes a text that begins with `BM`, `MZ` or the like for a binary format, but `BMI` is a column's name. */
function withoutSignature(bytes: Buffer): Buffer {
  const startsWithLetter = /[a-z]/i.test(bytes.toString('latin1', 0, 1));
  return startsWithLetter ? Buffer.concat([Buffer.from(' '), bytes.subarray(1)]) : bytes;
}

/** Text copied from a README or a chat keeps its fence. The fence's line stays, so that line numbers hold. */
function withoutCodeFence(text: string): string {
  const opening = /^(\s*)```\w* *(?=\n)/.exec(text);
  if (!opening) return text;
  const body = text.slice(opening[0].length).trimEnd();
  return `${opening[1]}${body.endsWith('\n```') ? body.slice(0, -3) : body}`;
}
