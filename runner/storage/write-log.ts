import { randomBytes } from 'node:crypto';
import { closeSync, mkdirSync, openSync, rmdirSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import type { RunEvent, RunRecord } from '../core/events.ts';
import { shortageOf } from '../core/shortage.ts';
import { LOG } from './folder.ts';

/** Enough for a run's last events, its summary and a usual report. */
const RESERVE_BYTES = 4 * 2 ** 20;

/** Reserves disk space and a descriptor until the returned file is closed. It is unlinked, so a kill leaves nothing. */
function reserveIn(folder: string): number {
  const path = join(folder, 'reserve');
  const file = openSync(path, 'wx');
  try {
    rmSync(path);
    // Zeros would take no room on a disk that compresses.
    writeFileSync(file, randomBytes(RESERVE_BYTES));
  } catch (error) {
    closeSync(file);
    throw error;
  }
  return file;
}

function refusal(folder: string, error: unknown): UsageError {
  const { cause = messageOf(error), hint = 'give --out a new folder that you may write to' } =
    shortageOf(error) ?? {};
  return new UsageError(`cannot start a run in ${folder}: ${cause}`, hint);
}

/** Makes a run's folder, and writes its log. */
export class RunLog {
  readonly folder: string;
  /** The first error in writing. What was not written is held, and tried again with each later event. */
  failure: unknown;
  private readonly file: number;
  private readonly unwritten: Buffer[] = [];
  private reserve: number | undefined;
  private lines = 0;

  constructor(out: string | undefined) {
    const stem = join('busload-runs', new Date().toISOString().slice(0, 19).replaceAll(':', '-'));
    for (let attempt = 1; ; attempt++) {
      this.folder = resolve(out ?? (attempt === 1 ? stem : `${stem}-${attempt}`));
      try {
        mkdirSync(join(this.folder, 'artifacts'), { recursive: true });
        // Exclusive, so that two runs that start together cannot share a folder.
        this.file = openSync(join(this.folder, LOG), 'ax');
        return;
      } catch (error) {
        const isTaken = (error as NodeJS.ErrnoException).code === 'EEXIST';
        if (out !== undefined || !isTaken || attempt === 1000) throw refusal(this.folder, error);
      }
    }
  }

  /** Reserves disk space, which is slow, and only then asks `stamp` for the record. If this fails, no run is left. */
  begin(stamp: () => RunRecord): void {
    try {
      this.reserve = reserveIn(this.folder);
      const run = stamp();
      writeFileSync(join(this.folder, 'run.json'), `${JSON.stringify(run, null, 2)}\n`);
      this.append([{ type: 'run', run }]);
    } catch (error) {
      for (const name of [LOG, 'run.json']) rmSync(join(this.folder, name), { force: true });
      try {
        rmdirSync(join(this.folder, 'artifacts'));
        rmdirSync(this.folder);
      } catch {
        // The folders hold files of the user's.
      }
      throw refusal(this.folder, error);
    }
  }

  get isWhole(): boolean {
    return this.unwritten.length === 0;
  }

  /** Unbuffered, so that a kill loses no more than was still on its way here. */
  append(events: RunEvent[]): void {
    const lines = events.map((event) => {
      this.lines++;
      return `${JSON.stringify(event.type === 'end' ? { ...event, line: this.lines } : event)}\n`;
    });
    if (lines.length > 0) this.unwritten.push(Buffer.from(lines.join('')));
    if (!this.write() && this.release()) this.write();
  }

  /** Gives up the room that was held for the run's end. False if it was already given up. */
  release(): boolean {
    if (this.reserve === undefined) return false;
    closeSync(this.reserve);
    this.reserve = undefined;
    return true;
  }

  close(): void {
    this.release();
    closeSync(this.file);
  }

  /** Returns whether all is written. It resumes at the byte where it stopped, so only the last line can be torn. */
  private write(): boolean {
    try {
      for (let bytes = this.unwritten[0]; bytes; bytes = this.unwritten[0]) {
        const written = writeSync(this.file, bytes);
        if (written < bytes.length) this.unwritten[0] = bytes.subarray(written);
        else this.unwritten.shift();
      }
    } catch (error) {
      this.failure ??= error;
    }
    return this.isWhole;
  }
}
