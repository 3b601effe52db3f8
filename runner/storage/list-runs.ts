// Finds and lists the runs and studies under one folder.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { RunRecord } from '../core/events.ts';
import type { Study } from '../core/study.ts';
import type { Summary } from '../core/summary.ts';
import type { PastRun } from '../core/view.ts';
import { formatTitle } from '../core/format.ts';
import { LOG } from './folder.ts';

/** Shallow enough to search a home folder quickly. The depth counts anew inside a study. */
const MAX_DEPTH = 3;

interface FoundFolder {
  folder: string;
  kind: 'run' | 'study';
  isInStudy: boolean;
}

function slowestOf(steps: Summary['steps']): NonNullable<PastRun['result']>['slowest'] {
  let slowest = null;
  for (const [step, { response }] of Object.entries(steps)) {
    const { count, p95 } = response;
    if (count === 0) continue;
    if (p95 === null) return null;
    if (!slowest || p95 > slowest.p95) slowest = { step, p95 };
  }
  return slowest;
}

/** Keyed by their paths from `root`. Links are not followed, so every run lies under `root`. */
export function findRuns(root: string): Map<string, FoundFolder> {
  const found = new Map<string, FoundFolder>();
  const search = (folder: string, path: string[], depthLeft: number, isInStudy: boolean): void => {
    let entries;
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch {
      return;
    }
    const has = (name: string): boolean => entries.some((entry) => entry.name === name && entry.isFile());
    let kind: FoundFolder['kind'] | undefined;
    if (has(LOG)) kind = 'run';
    else if (has('study.json')) kind = 'study';
    const own = kind && path.length === 0 ? [basename(folder)] : path;
    if (kind) found.set(own.join('/'), { folder, kind, isInStudy });
    const left = kind === 'study' ? MAX_DEPTH : depthLeft;
    for (const entry of left > 0 ? entries : []) {
      if (entry.isDirectory() && !/^(\.|node_modules$|artifacts$)/.test(entry.name))
        search(join(folder, entry.name), [...own, entry.name], left - 1, isInStudy || kind === 'study');
    }
  };
  search(resolve(root), [], MAX_DEPTH, false);
  return found;
}

/** Reads a value from a JSON file. Undefined if the file is missing, or is not what busload writes. */
function readFromJson<File, Value>(path: string, from: (file: File) => Value): Value | undefined {
  try {
    return from(JSON.parse(readFileSync(path, 'utf8')) as File);
  } catch {
    return undefined;
  }
}

/** Newest first. It reads no log, so a run that was killed or is still going on has no `result`. */
export function listRuns(root: string): PastRun[] {
  return [...findRuns(root)]
    .filter(([, { isInStudy }]) => !isInStudy)
    .map(([id, { folder }]): PastRun => ({
      id,
      study: readFromJson(join(folder, 'study.json'), (study: Study) => ({
        kind: study.kind,
        title: String(study.title),
        startedAt: new Date(study.startedAt).toISOString(),
        finished: study.finished,
        answer: study.kind === 'sweep' ? study.answers[0] : study.answer,
      })),
      about: readFromJson(join(folder, 'run.json'), ({ startedAt, load, plan, gitCommit }: RunRecord) => ({
        startedAt: new Date(startedAt).toISOString(),
        title: formatTitle(plan.scenarios),
        url: String(plan.url),
        load: String(load),
        gitCommit,
      })),
      result: readFromJson(
        join(folder, 'summary.json'),
        ({ status, duration, visits, users, steps }: Summary) => ({
          status,
          duration,
          passed: visits.passed,
          failed: visits.failed,
          peakUsers: users.peak,
          slowest: slowestOf(steps),
        }),
      ),
    }))
    .sort(
      (a, b) =>
        ((b.about ?? b.study)?.startedAt ?? '').localeCompare((a.about ?? a.study)?.startedAt ?? '') ||
        b.id.localeCompare(a.id),
    );
}
