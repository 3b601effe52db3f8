// What the two kinds of study share, and the simpler of them.
import { randomBytes } from 'node:crypto';
import { parse } from 'node:path';

import { renderStudyReport } from '../../dashboard/server/report.ts';
import type { Settings } from '../config/settings.ts';
import { withServer } from '../single-run/with-server.ts';
import { UsageError } from '../core/errors.ts';
import type { Capacity, Study } from '../core/study.ts';
import { writeStudy } from '../storage/study.ts';
import { Search } from './capacity.ts';
import type { Series } from './series.ts';

export function headOf({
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

export function save<Kind extends Study>(folder: string, study: Kind): Kind {
  writeStudy(folder, study, renderStudyReport(study));
  return study;
}

/** A config's comparison is for its ordinary runs. */
export function forStudy(settings: Settings): Settings {
  if (settings.against !== undefined)
    throw new UsageError('a study sends all its load to one app', 'leave "against" out');
  return { ...settings, baseline: undefined, junit: undefined };
}

export function searchCapacity(given: Settings, series: Series): Promise<Study & Capacity> {
  const { folder, watcher } = series;
  const head = headOf(given);
  const store = (capacity: Capacity): Study & Capacity =>
    save(folder, { ...head, kind: 'capacity', finished: capacity.endedBy !== null, ...capacity });
  const settings = { ...forStudy(given), seed: head.seed };
  return withServer(settings, watcher, async (runningServer) =>
    store(await new Search({ ...settings, runningServer }, series).run(store)),
  );
}
