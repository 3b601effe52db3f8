// Reads the sides of a comparison: a run, a folder of runs, or a baseline file.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { compare } from '../analysis/comparison/compare.ts';
import type { ComparedRun, Sides } from '../analysis/comparison/compared-run.ts';
import { Digest } from '../analysis/comparison/digest.ts';
import { DEFAULT_RULES } from '../analysis/comparison/rules.ts';
import type { Comparison, Rules } from '../core/comparison.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import { displayPath } from '../outputs/feed.ts';
import { openRun, withCorruptionError } from './open.ts';

const WHAT_TO_GIVE =
  "give a run's folder, a folder of runs, or a file from: busload report <run> --format baseline";

async function digestRun(folder: string): Promise<Digest> {
  let digest!: Digest;
  await openRun(folder, true, (event, fold) => {
    if (event.type === 'run') digest = new Digest(fold);
    digest.add(event);
  });
  return digest;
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

/** One run at a time is in memory, and `take` keeps what is needed of it. */
async function digestRuns<Taken>(folders: string[], take: (digest: Digest) => Taken): Promise<Taken[]> {
  const taken = [];
  for (const folder of folders)
    taken.push(await withCorruptionError(folder, async () => take(await digestRun(folder))));
  return taken;
}

export async function readRuns(folders: string[]): Promise<ComparedRun[]> {
  return distinct(await digestRuns(folders, (digest) => digest.app()), (run) => run);
}

export async function readSide(path: string): Promise<ComparedRun[]> {
  if (!existsSync(path) || statSync(path).isDirectory()) return readRuns(runsIn(path));
  // Imported on demand: their libraries are slow to load.
  const { readTextFile } = await import('../config/files/text-file.ts');
  const { readBaseline } = await import('../analysis/comparison/baseline.ts');
  return distinct(readBaseline((await readTextFile(path)).text, path), (run) => run);
}

function pairOf(digest: Digest): Sides {
  const pair = digest.pair();
  if (pair) return pair;
  throw new UsageError(
    'a run that was not made with --against has only one side',
    'give both: busload compare <baseline> <candidate>',
  );
}

/** The two builds of runs that were made with --against. */
export async function readPairs(folders: string[]): Promise<Sides> {
  const pairs = distinct(await digestRuns(folders, pairOf), ({ candidate }) => candidate[0] as ComparedRun);
  return {
    baseline: pairs.flatMap(({ baseline }) => baseline),
    candidate: pairs.flatMap(({ candidate }) => candidate),
    paired: true,
    baselineName: pairs.at(-1)?.baselineName,
    isOverloaded: pairs.some(({ isOverloaded }) => isOverloaded),
    sequential: pairs.length === 1 ? pairs[0]?.sequential : undefined,
  };
}

/** Two sides that were measured apart. */
export async function readSides(baseline: string, candidate: string): Promise<Sides> {
  return {
    baseline: await readSide(baseline),
    candidate: await readSide(candidate),
    paired: false,
    baselineName: displayPath(baseline),
  };
}

export async function compareFolders(
  baseline: string,
  candidate: string,
  rules: Rules = DEFAULT_RULES,
): Promise<Comparison> {
  return compare(await readSides(baseline, candidate), rules);
}
