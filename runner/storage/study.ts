// A study's folder: study.json, the table in three more forms, and its runs under runs/.
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { messageOf, UsageError } from '../core/errors.ts';
import type { Study } from '../core/study.ts';
import type { StudyOfRun } from '../core/view.ts';
import { studyCsv, studyMarkdown } from '../outputs/study.ts';
import { checkOutFolder, replaceFile } from './folder.ts';

const FILE = 'study.json';
const RUNS = 'busload-runs';

export function isStudy(folder: string): boolean {
  return existsSync(join(folder, FILE));
}

/** Checks only that it has a list of runs. `readStudy` checks the rest, at the cost of loading zod. */
export function parseStudy(folder: string): Study {
  let study: Study;
  try {
    study = JSON.parse(readFileSync(join(folder, FILE), 'utf8').replace(/^\uFEFF/, '')) as Study;
    const runs = study.kind === 'capacity' ? study.levels : study.attempts;
    if (!(study.format > 1 || (Array.isArray(runs) && runs.every(Boolean))))
      throw new Error('it has no runs');
  } catch (error) {
    throw new UsageError(
      `${join(folder, FILE)} cannot be read: ${messageOf(error)}`,
      'give the folder of a sweep or a capacity search',
    );
  }
  if (study.format > 1)
    throw new UsageError(
      `${folder} has format ${study.format}, and this busload reads up to 1`,
      'upgrade busload',
    );
  return study;
}

/** What the study says of each of its runs, by the run's folder from the study's. */
export function runsOfStudy(study: Study): Map<string, StudyOfRun> {
  const about = { kind: study.kind, title: study.title };
  if (study.kind === 'capacity')
    return new Map(
      study.levels.map(({ run, verdict, reasons }) => [run, { ...about, level: { verdict, reasons } }]),
    );
  return new Map(
    study.attempts.flatMap(({ reading, capacity }) => (reading && !capacity ? [[reading.run, about]] : [])),
  );
}

/** Undefined if the folder holds no study that can be read. */
export function studyIn(folder: string): Study | undefined {
  try {
    return parseStudy(folder);
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

export function studyOfRun(folder: string): StudyOfRun | undefined {
  const runs = dirname(resolve(folder));
  const study = studyIn(dirname(runs));
  return study && runsOfStudy(study).get(`${basename(runs)}/${basename(resolve(folder))}`);
}

/** The default folders of this kind of study, newest first. */
export function studyFolders(kind: Study['kind']): string[] {
  const names = existsSync(RUNS) ? readdirSync(RUNS).filter((name) => name.includes(`-${kind}`)) : [];
  return names
    .sort()
    .reverse()
    .map((name) => resolve(RUNS, name))
    .filter(isStudy);
}

/** A path that holds no results yet. The folder is made when the first result is written. */
export function newStudyFolder(out: string | undefined, kind: Study['kind']): string {
  if (out !== undefined) {
    if (isStudy(out))
      throw new UsageError(`${out} already holds a study`, 'name a new folder, or leave --out away');
    checkOutFolder(out);
    return resolve(out);
  }
  const stem = resolve(RUNS, `${new Date().toISOString().slice(0, 19).replaceAll(':', '-')}-${kind}`);
  let folder = stem;
  for (let attempt = 2; existsSync(folder); attempt++) folder = `${stem}-${attempt}`;
  return folder;
}

/** Each file is replaced whole or not at all, so that a kill leaves a study that can be resumed. */
export function writeStudy(folder: string, study: Study, report: string): void {
  mkdirSync(folder, { recursive: true });
  const files = {
    [FILE]: `${JSON.stringify(study, null, 2)}\n`,
    'table.csv': studyCsv(study),
    'table.md': studyMarkdown(study),
    'report.html': report,
  };
  for (const [name, text] of Object.entries(files)) replaceFile(join(folder, name), text);
}
