// The runs of one study, one after another.
import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { figuresOfRun } from '../analysis/study/run-figures.ts';
import type { Settings } from '../config/settings.ts';
import { Cancelled } from '../coordinator/cancel.ts';
import { launch } from '../launch/launch.ts';
import type { SingleRunOptions } from '../single-run/run.ts';
import type { Fold } from '../metrics/fold.ts';
import { UsageError } from '../core/errors.ts';
import type { RunEvent } from '../core/events.ts';
import type { Plan } from '../core/plan.ts';
import type { RunFigures } from '../core/study.ts';
import type { Summary } from '../core/summary.ts';
import { readLog } from '../storage/read-log.ts';
import { openRun } from '../storage/open.ts';

export interface StudyConsole extends Pick<
  SingleRunOptions,
  'signal' | 'force' | 'print' | 'unawaitedErrors' | 'onStart'
> {
  onEnd?(): void;
}

export interface FinishedRun {
  fold: Fold;
  summary: Summary;
  reading: RunFigures;
}

/** A path under `folder` that no earlier attempt has used. */
export function freePath(folder: string, name: string): string {
  const stem = `runs/${name.replace(/[^\w.]+/g, '-').slice(0, 80)}`;
  let path = stem;
  for (let attempt = 2; existsSync(join(folder, path)); attempt++) path = `${stem}-${attempt}`;
  return path;
}

/** How many visit ids and one-time rows the runs so far have used. A later run starts after them. */
type Spent = NonNullable<Plan['skip']>;

export function trackSpent(spent: Spent, event: RunEvent | undefined): void {
  if (event?.type !== 'tickets' || !event.spent) return;
  spent.visits = Math.max(spent.visits, event.spent.visits);
  spent.rows = Math.max(spent.rows, event.spent.rows);
}

/** What the runs under `folder` have used, including runs that were killed. */
export async function spentIn(folder: string): Promise<Spent> {
  const spent = { visits: 0, rows: 0 };
  const runs = join(folder, 'runs');
  for (const path of existsSync(runs) ? readdirSync(runs, { recursive: true, encoding: 'utf8' }) : []) {
    if (basename(path) !== 'events.jsonl') continue;
    try {
      for await (const event of readLog(join(runs, dirname(path)))) trackSpent(spent, event);
    } catch (error) {
      // A run that was killed as it began has used nothing.
      if (!(error instanceof UsageError)) throw error;
    }
  }
  return spent;
}

export class RunSeries {
  constructor(
    readonly folder: string,
    readonly studyConsole: StudyConsole,
    readonly spent: Spent = { visits: 0, rows: 0 },
  ) {}

  async run(name: string, settings: Settings): Promise<FinishedRun> {
    const { spent, studyConsole } = this;
    const run = freePath(this.folder, name);
    const out = join(this.folder, run);
    const summary = await launch(
      { ...settings, out, skip: { ...spent } },
      {
        ...studyConsole,
        onEvents: (events) => events.forEach((event) => trackSpent(spent, event)),
      },
    );
    if (summary.status === 'interrupted') throw new Cancelled('the study was stopped');
    const fold = await openRun(out);
    return { fold, summary, reading: figuresOfRun(run, fold, summary) };
  }
}
