// The dashboard of stored runs.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Request, Router } from 'express';
import { DEFAULT_RULES } from '../../runner/analysis/comparison/rules.ts';
import { trendOf } from '../../runner/analysis/trend/trend.ts';
import { detailsOf } from '../../runner/metrics/archive.ts';
import type { Archive } from '../../runner/core/view.ts';
import { displayPath } from '../../runner/outputs/feed.ts';
import { compareFolders } from '../../runner/storage/comparison.ts';
import { LOG } from '../../runner/storage/folder.ts';
import { openArchive } from '../../runner/storage/results.ts';
import { findRuns, listRuns } from '../../runner/storage/list-runs.ts';
import { readStudy } from '../../runner/storage/read-study.ts';
import { studyOfRun } from '../../runner/storage/study.ts';
import { HistoryReader } from '../../runner/storage/trend.ts';
import type { Address } from './listen.ts';
import { type Dashboard, detailRoutes, openSite, parameter, HttpError } from './site.ts';

const OPEN_RUNS = 4;
/** A run in progress adds to its log every second, so one that is silent for this long is not running. */
const QUIET_MS = 2500;

/** The log of a run in progress would read as that of a run that was killed. */
async function refuseIfRunning(folder: string): Promise<void> {
  if (existsSync(join(folder, 'summary.json'))) return;
  const { size, mtimeMs } = statSync(join(folder, LOG));
  await sleep(Math.max(0, Math.min(QUIET_MS, mtimeMs + QUIET_MS - Date.now())));
  if (statSync(join(folder, LOG)).size > size)
    throw new HttpError(
      409,
      'This run is still going on. Watch it at the URL that it printed, or open it here when it has ended.',
    );
}

export async function startHistory(root: string, address: Address): Promise<Dashboard> {
  const opened = new Map<string, Promise<Archive>>();
  const history = new HistoryReader(root);

  /** A request can only choose among the runs that were found. */
  function folderOf(request: Request, name = 'run', kind = 'run'): string {
    const found = findRuns(root).get(parameter(request, name));
    if (found?.kind !== kind) throw new HttpError(404, `There is no such ${kind} in ${displayPath(root)}.`);
    return found.folder;
  }

  async function open(folder: string): Promise<Archive> {
    await refuseIfRunning(folder);
    const { size, mtimeMs } = statSync(join(folder, LOG));
    const key = `${size} ${mtimeMs} ${folder}`;
    const archive = opened.get(key) ?? openArchive(folder);
    opened.delete(key);
    opened.set(key, archive);
    for (const old of [...opened.keys()].slice(0, -OPEN_RUNS)) opened.delete(old);
    return archive;
  }

  const details = detailRoutes(async (request) => {
    const folder = folderOf(request);
    return { ...detailsOf(await open(folder)), folder };
  });
  const runs = Router()
    .get('/data/runs', (_request, response) =>
      response.json({ folder: displayPath(root), runs: listRuns(root) }),
    )
    .get('/data/comparison', async (request, response) =>
      response.json(await compareFolders(folderOf(request, 'baseline'), folderOf(request, 'candidate'))),
    )
    .get('/data/trend', async (_request, response) =>
      response.json(trendOf(await history.read(), DEFAULT_RULES)),
    )
    .get('/data/study', (request, response) => response.json(readStudy(folderOf(request, 'run', 'study'))))
    .get('/data/view', async (request, response) => {
      const folder = folderOf(request);
      // A search that is going on may have judged the run anew since it was opened.
      response.json({ ...(await open(folder)).view, study: studyOfRun(folder) });
    });
  const { url, close } = await openSite(address, {
    hasControl: false,
    start: () => ({ mode: 'history' }),
    routes: () => [details, runs],
  });
  return { url, close };
}
