// Reads the sides of a comparison: a run, a folder of runs, or a baseline file.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Blocks } from '../analysis/comparison/blocks.ts';
import { compare } from '../analysis/comparison/compare.ts';
import { toComparedRun, type ComparedRun, type Sides } from '../analysis/comparison/compared-run.ts';
import { DEFAULT_RULES } from '../analysis/comparison/rules.ts';
import type { Comparison, Rules } from '../core/comparison.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { readLog } from './read-log.ts';
import { openRun, withCorruptionError } from './open.ts';

const WHAT_TO_GIVE =
  "give a run's folder, a folder of runs, or a file from: busload report <run> --format baseline";

async function digestRun(folder: string): Promise<{ own: ComparedRun; old: ComparedRun | undefined }> {
  const fold = await openRun(folder, true);
  const own = new Blocks(fold);
  const old = fold.old && new Blocks(fold.old);
  for await (const event of readLog(folder)) (event.old ? old : own)?.add(event);
  return { own: toComparedRun(fold, fold, own), old: old && toComparedRun(fold, fold.old, old) };
}

export function isRun(path: string): boolean {
  return ['events.jsonl', 'run.json'].some((name) => existsSync(join(path, name)));
}

/** The folder itself if it is a run, and else the runs directly in it. */
export function runsIn(folder: string): string[] {
  if (isRun(folder)) return [folder];
  let names: string[];
  try {
    names = readdirSync(folder).sort();
  } catch (error) {
    const cause = existsSync(folder) ? `cannot be read as a folder: ${messageOf(error)}` : 'does not exist';
    throw new UsageError(`${folder} ${cause}`, WHAT_TO_GIVE);
  }
  const runs = names.map((name) => join(folder, name)).filter(isRun);
  if (runs.length === 0) throw new UsageError(`${folder} holds no run`, WHAT_TO_GIVE);
  return runs;
}

/** Drops copies: a copy of a run would pass for a second one that agrees with it exactly. */
function distinct<Run>(runs: Run[], digestOf: (run: Run) => ComparedRun): Run[] {
  return [...new Map(runs.map((run) => [`${digestOf(run).startedAt} ${digestOf(run).seed}`, run])).values()];
}

async function digestRuns(folders: string[]): Promise<Awaited<ReturnType<typeof digestRun>>[]> {
  const runs = [];
  for (const folder of folders) runs.push(await withCorruptionError(folder, () => digestRun(folder)));
  return distinct(runs, ({ own }) => own);
}

export async function readRuns(folders: string[]): Promise<ComparedRun[]> {
  return (await digestRuns(folders)).map(({ own }) => own);
}

export async function readSide(path: string): Promise<ComparedRun[]> {
  if (!existsSync(path) || statSync(path).isDirectory()) return readRuns(runsIn(path));
  // Imported on demand: their libraries are slow to load.
  const { readTextFile } = await import('../config/files/text-file.ts');
  const { readBaseline } = await import('../analysis/comparison/baseline.ts');
  return distinct(readBaseline((await readTextFile(path)).text, path), (run) => run);
}

/** The two builds of runs that were made with --against. */
export async function readPairs(folders: string[]): Promise<Sides> {
  const runs = await digestRuns(folders);
  const baseline = runs.flatMap(({ old }) => old ?? []);
  if (baseline.length < runs.length)
    throw new UsageError(
      'a run that was not made with --against has only one side',
      'give both: busload compare <baseline> <candidate>',
    );
  return { baseline, candidate: runs.map(({ own }) => own), paired: true };
}

export async function compareFolders(
  baseline: string,
  candidate: string,
  rules: Rules = DEFAULT_RULES,
): Promise<Comparison> {
  return compare(
    { baseline: await readSide(baseline), candidate: await readSide(candidate), paired: false },
    rules,
  );
}
