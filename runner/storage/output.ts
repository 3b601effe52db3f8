import { createWriteStream, existsSync, mkdirSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { UsageError } from '../core/errors.ts';

/** Writes a file that the user named with `flag`, and the folders that lead to it. */
export async function writeOutput(
  path: string,
  chunks: Iterable<string> | AsyncIterable<string>,
  flag: string,
): Promise<void> {
  if (/^(events\.jsonl|run\.json|study\.json)$/i.test(basename(path)) && existsSync(path))
    throw new UsageError(`${flag} ${path} would overwrite a run's record`, 'name another file');
  try {
    mkdirSync(dirname(path), { recursive: true });
    await pipeline(chunks, createWriteStream(path));
  } catch (error) {
    const { syscall, message } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    throw new UsageError(
      `${flag} ${path} cannot be written: ${message}`,
      'name a file that you may write to',
    );
  }
}
