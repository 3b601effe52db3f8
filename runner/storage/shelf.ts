// The runs under one folder.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { RunRecord } from '../model/events.ts';
import type { Summary } from '../model/summary.ts';
import type { PastRun } from '../model/view.ts';
import { LOG } from './folder.ts';

/** Deep enough for the runs of a search inside a folder of runs, and shallow enough for a home folder. */
const MAX_DEPTH = 3;

/** Folders by name. Links are not followed, so every one lies under `root`. */
export function findRuns(root: string): Map<string, string> {
  const found = new Map<string, string>();
  const search = (path: string[]): void => {
    const folder = resolve(root, ...path);
    let entries;
    try {
      entries = readdirSync(folder, { withFileTypes: true });
    } catch {
      return;
    }
    if (entries.some((entry) => entry.name === LOG && entry.isFile()))
      found.set(path.join('/') || basename(folder), folder);
    if (path.length === MAX_DEPTH) return;
    for (const entry of entries) {
      if (entry.isDirectory() && !/^(\.|node_modules$|artifacts$)/.test(entry.name))
        search([...path, entry.name]);
    }
  };
  search([]);
  return found;
}

/** Undefined if the file is missing, or is not what busload writes. */
function pick<File, Value>(path: string, from: (file: File) => Value): Value | undefined {
  try {
    return from(JSON.parse(readFileSync(path, 'utf8')) as File);
  } catch {
    return undefined;
  }
}

/** Newest first. It reads no log, so a run that was killed or is still going on has no `result`. */
export function listRuns(root: string): PastRun[] {
  return [...findRuns(root)]
    .map(([id, folder]): PastRun => ({
      id,
      about: pick(join(folder, 'run.json'), ({ startedAt, load, plan, gitCommit }: RunRecord) => ({
        startedAt: new Date(startedAt).toISOString(),
        title: plan.scenarios.map(({ name }) => name).join(', '),
        url: String(plan.url),
        load: String(load),
        gitCommit,
      })),
      result: pick(join(folder, 'summary.json'), ({ status, duration, visits, users, steps }: Summary) => ({
        status,
        duration,
        passed: visits.passed,
        failed: visits.failed,
        peakUsers: users.peak,
        slowestP95: Object.values(steps).reduce<number | null>(
          (most, { response: { p95 } }) => (p95 === null ? most : Math.max(most ?? 0, p95)),
          null,
        ),
      })),
    }))
    .sort(
      (a, b) =>
        (b.about?.startedAt ?? '').localeCompare(a.about?.startedAt ?? '') || b.id.localeCompare(a.id),
    );
}
