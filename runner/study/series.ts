// The runs of one study, one after another.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { read } from '../analysis/study/reading.ts';
import type { Settings } from '../config/schedule.ts';
import { Cancelled } from '../coordinator/run.ts';
import { launch, type Launch } from '../launch.ts';
import type { Fold } from '../metrics/fold.ts';
import type { Reading } from '../model/study.ts';
import type { Summary } from '../model/summary.ts';
import { openRun } from '../storage/open.ts';

export interface Watcher extends Pick<Launch, 'signal' | 'force' | 'print' | 'strays' | 'onStart'> {
  onEnd?(): void;
}

export interface Ran {
  fold: Fold;
  summary: Summary;
  reading: Reading;
}

/** A path under `folder` that no earlier attempt has used. */
export function freePath(folder: string, name: string): string {
  const stem = `runs/${name.replace(/[^\w.]+/g, '-').slice(0, 80)}`;
  let path = stem;
  for (let attempt = 2; existsSync(join(folder, path)); attempt++) path = `${stem}-${attempt}`;
  return path;
}

export class Series {
  /** A row that was good for one visit is not used again in a later run, and nor is a visit's id. */
  private readonly spent = { visits: 0, rows: 0 };

  constructor(
    readonly folder: string,
    readonly watcher: Watcher,
  ) {}

  async run(name: string, settings: Settings): Promise<Ran> {
    const { spent, watcher } = this;
    const run = freePath(this.folder, name);
    const out = join(this.folder, run);
    const summary = await launch(
      { ...settings, out, skip: { ...spent } },
      {
        ...watcher,
        onEvents(events) {
          for (const event of events) {
            if (event.type !== 'tickets' || !event.spent) continue;
            spent.visits = Math.max(spent.visits, event.spent.visits);
            spent.rows = Math.max(spent.rows, event.spent.rows);
          }
        },
      },
    );
    if (summary.status === 'interrupted') throw new Cancelled('the study was stopped');
    const fold = await openRun(out);
    return { fold, summary, reading: read(run, fold, summary) };
  }
}
