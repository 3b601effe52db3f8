// Reads a history: the runs and baseline files under one folder, whatever they are named.
import { closeSync, existsSync, openSync, readdirSync, readSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type HistoryRun, toHistoryRun } from '../analysis/trend/history-run.ts';
import type { History } from '../analysis/trend/trend.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { SetApart } from '../core/trend.ts';
import { isRun, readSide } from './comparison.ts';
import { LOG } from './folder.ts';
import { isStudy } from './study.ts';

const MAX_DEPTH = 6;
const SKIPPED = /^(\.|node_modules$)/;
/** A baseline file says what it is within this many bytes. */
const HEAD_BYTES = 1024;
/** The folders that --repeat makes. */
const REPEAT = /^run-\d+$/;
/** A run in progress adds to its log every second, so one that is silent for this long is not running. */
const QUIET_MS = 2500;
const STUDY = 'It is a study, whose runs differ by design.';

function headOf(file: string): string {
  const head = Buffer.alloc(HEAD_BYTES);
  const descriptor = openSync(file, 'r');
  try {
    // Without its zeros, UTF-16 reads as ASCII does.
    return head.toString('latin1', 0, readSync(descriptor, head)).replaceAll('\0', '');
  } finally {
    closeSync(descriptor);
  }
}

/** Also true of one that is too damaged to say so, if it is named like one or is an empty JSON file. */
function isBaseline(file: string): boolean {
  if (/baseline.*\.json$/i.test(basename(file))) return true;
  const head = headOf(file);
  return /"busload"\s*:\s*"baseline"/.test(head) || (file.endsWith('.json') && head.trim() === '');
}

function isRunning(folder: string): boolean {
  const log = statSync(join(folder, LOG), { throwIfNoEntry: false });
  return !!log && !existsSync(join(folder, 'summary.json')) && Math.abs(Date.now() - log.mtimeMs) < QUIET_MS;
}

/** As a sentence, which names the run or file by its path from the root. */
function reasonOf(error: unknown, whole: string, path: string): string {
  return messageOf(error)
    .replace(whole, () => path)
    .replace(/\.?$/, '.');
}

/** What one run or baseline file gave, by its path, size and time of change. */
type Cache = Map<string, HistoryRun[]>;

/** Remembers what it has read, so that the next reading costs only what is new. */
export class HistoryReader {
  private cache: Cache = new Map();

  constructor(private readonly root: string) {}

  async read(): Promise<History> {
    const unread: SetApart[] = [];
    const setApart = (path: string, reason: string): void =>
      void unread.push({ path, startedAt: null, reason });
    const { runs, files } = this.find(setApart);
    const kept: Cache = new Map();
    // Runs come first: of a run and the baseline file made from it, the run is the one that can be opened.
    for (const path of [...runs, ...files]) {
      try {
        const key = this.keyOf(path);
        kept.set(key, this.cache.get(key) ?? (await this.readRuns(path)));
      } catch (error) {
        if (!(error instanceof UsageError || (error as NodeJS.ErrnoException).syscall)) throw error;
        setApart(path, reasonOf(error, join(this.root, path), path));
      }
    }
    this.cache = kept;
    return { found: [...kept.values()].flat(), unread };
  }

  private keyOf(path: string): string {
    const whole = join(this.root, path);
    const { size, mtimeMs } = statSync(existsSync(join(whole, LOG)) ? join(whole, LOG) : whole);
    return `${size} ${mtimeMs} ${path}`;
  }

  private async readRuns(path: string): Promise<HistoryRun[]> {
    const runs = await readSide(join(this.root, path));
    const repeats = REPEAT.test(basename(path)) && dirname(path) !== '.' ? dirname(path) : null;
    return runs.map((run) => toHistoryRun(run, path, runs.length > 1 ? path : repeats));
  }

  /** Paths from the root. */
  private find(setApart: (path: string, reason: string) => void): { runs: string[]; files: string[] } {
    const runs: string[] = [];
    const files: string[] = [];
    const seen = new Set<string>();
    const look = (path: string, depth: number): void => {
      const whole = join(this.root, path);
      const stats = statSync(whole);
      if (stats.isFile() && isBaseline(whole)) files.push(path);
      if (!stats.isDirectory() || seen.has(realpathSync(whole))) return;
      seen.add(realpathSync(whole));
      if (isStudy(whole)) setApart(path, STUDY);
      else if (isRunning(whole)) setApart(path, 'It is still going on.');
      else if (isRun(whole)) runs.push(path);
      else if (depth < MAX_DEPTH) {
        const entries = readdirSync(whole, { withFileTypes: true }).filter(({ name }) => !SKIPPED.test(name));
        // Links come last, so that a run keeps its own name beside a link such as `latest`.
        entries.sort((a, b) => Number(a.isSymbolicLink()) - Number(b.isSymbolicLink()));
        for (const { name } of entries) tryLooking(path === '.' ? name : `${path}/${name}`, depth + 1);
      }
    };
    const tryLooking = (path: string, depth: number): void => {
      try {
        look(path, depth);
      } catch (error) {
        const { syscall, code } = error as NodeJS.ErrnoException;
        if (!syscall) throw error;
        setApart(path, `It cannot be read (${code}).`);
      }
    };
    if (existsSync(this.root)) tryLooking('.', 0);
    return { runs, files };
  }
}
