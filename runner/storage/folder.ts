// A run's folder: run.json, events.jsonl, summary.json, report.html and artifacts/.
import {
  appendFileSync,
  closeSync,
  createReadStream,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { messageOf, UsageError } from '../model/errors.ts';
import { FORMAT, type RunEvent, type RunRecord } from '../model/events.ts';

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

/** Whole or not at all, for whoever reads it meanwhile. */
export function replaceFile(path: string, text: string): void {
  writeFileSync(`${path}.partial`, text);
  renameSync(`${path}.partial`, path);
}

export class RunLog {
  readonly folder: string;
  private readonly file: number;

  constructor(out: string | undefined, run: RunRecord) {
    const stem = join('busload-runs', run.startedAt.slice(0, 19).replaceAll(':', '-'));
    for (let attempt = 1; ; attempt++) {
      this.folder = resolve(out ?? (attempt === 1 ? stem : `${stem}-${attempt}`));
      try {
        mkdirSync(join(this.folder, 'artifacts'), { recursive: true });
        // Exclusive, so that two runs that start together cannot share a folder.
        this.file = openSync(join(this.folder, LOG), 'ax');
        break;
      } catch (error) {
        if (out === undefined && (error as NodeJS.ErrnoException).code === 'EEXIST' && attempt < 1000)
          continue;
        throw new UsageError(
          `cannot start a run in ${this.folder}: ${messageOf(error)}`,
          'give --out a new folder that you may write to',
        );
      }
    }
    writeFileSync(join(this.folder, 'run.json'), `${JSON.stringify(run, null, 2)}\n`);
    this.append([{ type: 'run', run }]);
  }

  /** Unbuffered, so that a kill loses no more than was still on its way here. */
  append(events: RunEvent[]): void {
    if (events.length > 0)
      appendFileSync(this.file, events.map((event) => `${JSON.stringify(event)}\n`).join(''));
  }

  close(): void {
    closeSync(this.file);
  }
}

/** The events of a stored run, its record first. A last line that a kill tore is passed over. */
export async function* readLog(folder: string): AsyncIterable<RunEvent> {
  const path = join(folder, LOG);
  if (
    !statSync(folder, { throwIfNoEntry: false })?.isDirectory() ||
    !statSync(path, { throwIfNoEntry: false })
  ) {
    throw new UsageError(
      `${folder} is not a run: it has no ${LOG}`,
      "give a run's folder, such as one under busload-runs/",
    );
  }
  let [number, torn] = [0, false];
  for await (const line of createInterface({ input: createReadStream(path), crlfDelay: Infinity })) {
    if (line.trim() === '') continue;
    if (torn)
      throw new UsageError(`${path} is damaged at line ${number}`, 'remove that line to read the rest');
    number++;
    let event: RunEvent;
    try {
      event = JSON.parse(line) as RunEvent;
    } catch {
      torn = true;
      continue;
    }
    if (event?.type === 'run' && event.run.format > FORMAT) {
      throw new UsageError(
        `${folder} has format ${event.run.format}, and this busload reads up to ${FORMAT}`,
        'upgrade busload',
      );
    }
    yield event;
  }
}
