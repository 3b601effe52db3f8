// A run's folder: run.json, events.jsonl, summary.json, report.html and artifacts/.
import { existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { messageOf, UsageError } from '../core/errors.ts';

export const LOG = 'events.jsonl';
const RUN_FILES = [LOG, 'run.json', 'summary.json', 'report.html'];

/** Fails now, and not after the browsers have started, if results could not be written there. */
export function checkOutFolder(path: string): void {
  let names: string[];
  try {
    names = statSync(path, { throwIfNoEntry: false }) ? readdirSync(path) : [];
  } catch (error) {
    throw new UsageError(
      `--out ${path} cannot be a run's folder: ${messageOf(error)}`,
      'name a folder that is new or empty',
    );
  }
  const taken = names.find((name) => RUN_FILES.includes(name));
  if (taken)
    throw new UsageError(`${path} already holds a run (${taken})`, 'name a new folder, or leave --out away');
}

/** Writes atomically: a reader sees the old file or the new one, never a part. */
export function replaceFile(path: string, text: string): void {
  const partial = `${path}.partial`;
  try {
    writeFileSync(partial, text);
    renameSync(partial, path);
  } catch (error) {
    if (existsSync(partial)) rmSync(partial);
    throw error;
  }
}
