// What sweeps and capacity searches share, and the entry point of a capacity search.
import { randomBytes } from 'node:crypto';
import { parse } from 'node:path';

import { renderStudyReport } from '../../dashboard/server/report.ts';
import type { Settings } from '../config/settings.ts';
import { withApp } from '../single-run/with-set-up.ts';
import { UsageError } from '../core/errors.ts';
import type { Capacity, Study } from '../core/study.ts';
import { writeStudy } from '../storage/study.ts';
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

export function saveStudy<Kind extends Study>(folder: string, study: Kind): Kind {
  writeStudy(folder, study, renderStudyReport(study));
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
  const store = (capacity: Capacity): Study & Capacity =>
    saveStudy(folder, { ...head, kind: 'capacity', finished: capacity.endedBy !== null, ...capacity });
  const settings = { ...forStudy(given), seed: head.seed };
  return withApp(settings, studyConsole, async (ready) =>
    store(await new CapacitySearch(ready, series).run(store)),
  );
}
