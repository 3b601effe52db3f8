// What sweeps and capacity searches share, and the entry point of a capacity search.
import { randomBytes } from 'node:crypto';
import { basename, parse, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { renderReport, renderStudyReport } from '../../dashboard/server/report.ts';
import type { Settings } from '../config/settings.ts';
import { withApp } from '../single-run/with-set-up.ts';
import { UsageError } from '../core/errors.ts';
import type { Capacity, Study } from '../core/study.ts';
import { findRuns } from '../storage/list-runs.ts';
import { openArchive, storeReport } from '../storage/results.ts';
import { runsOfStudy, studyIn, writeStudy } from '../storage/study.ts';
import { CapacitySearch } from './capacity.ts';
import type { RunSeries } from './series.ts';

export function studyHeaderOf({
  entries,
  seed,
}: Pick<Settings, 'entries' | 'seed'>): Pick<Study, 'format' | 'startedAt' | 'seed' | 'title'> {
  return {
    format: 1,
    startedAt: new Date().toISOString(),
    seed: String(seed ?? randomBytes(4).toString('hex')),
    title: entries.map(({ name, journey }) => name ?? parse(journey).name).join(', '),
  };
}

/** A run whose log is damaged keeps the report that it has: the study's own does not need the log. */
async function rewriteReport(folder: string): Promise<void> {
  try {
    storeReport(folder, await openArchive(folder), renderReport);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
  }
}

/**
 * A run's report says what its study made of it, so the reports of runs that are judged anew are written again.
 * With `rewritesAll`, so are the others.
 */
export async function saveStudy<Kind extends Study>(
  folder: string,
  study: Kind,
  rewritesAll = false,
): Promise<Kind> {
  const earlier = rewritesAll ? undefined : studyIn(folder);
  const before = earlier && runsOfStudy(earlier);
  writeStudy(folder, study, renderStudyReport(study));
  // A stored study may name any path, and some of its runs may have been deleted.
  const found = findRuns(folder);
  for (const [run, now] of runsOfStudy(study)) {
    const path = found.get(`${basename(resolve(folder))}/${run}`);
    if (path?.kind === 'run' && !isDeepStrictEqual(now, before?.get(run))) await rewriteReport(path.folder);
  }
  return study;
}

/** Drops the config's comparison and JUnit file, which are meant for its ordinary runs. */
export function forStudy(settings: Settings): Settings {
  if (settings.against !== undefined)
    throw new UsageError('a study sends all its load to one app', 'leave "against" out');
  return { ...settings, baseline: undefined, junit: undefined };
}

export function searchCapacity(given: Settings, series: RunSeries): Promise<Study & Capacity> {
  const { folder, studyConsole } = series;
  const head = studyHeaderOf(given);
  const store = (capacity: Capacity): Promise<Study & Capacity> =>
    saveStudy(folder, { ...head, kind: 'capacity', finished: capacity.endedBy !== null, ...capacity });
  const settings = { ...forStudy(given), seed: head.seed };
  return withApp(settings, studyConsole, async (ready) =>
    store(await new CapacitySearch(ready, series).run(store)),
  );
}
