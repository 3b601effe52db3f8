// Turns a run's fold into what the dashboard, the report and the terminal show.
import { isAbsolute, relative } from 'node:path';
import { isSaturated } from '../analysis/saturation.ts';
import { failedCalls } from '../gate/calls.ts';
import { reasonsOf, summarize } from '../gate/verdict.ts';
import type { Fold } from '../metrics/fold.ts';
import { funnelOf } from '../metrics/funnel.ts';
import { errorGroups, measurements } from '../metrics/measurements.ts';
import { addLevel, levelOf, lineKey } from '../metrics/chart-points.ts';
import { cellsOf } from '../metrics/rollup.ts';
import { medianPassedMs, summarizeVisits } from '../metrics/tables.ts';
import { cpuPercent } from '../metrics/timeline.ts';
import { STORED } from '../core/audit.ts';
import type { RunEvent } from '../core/events.ts';
import type { VisitRecord } from '../core/evidence.ts';
import type { ProfileView } from '../core/probes.ts';
import type { Summary } from '../core/summary.ts';
import type {
  Archive,
  Cells,
  ProgressView,
  Point,
  Range,
  RunFeed,
  RunView,
  VisitHead,
} from '../core/view.ts';
import { formatTitle } from '../core/format.ts';
import { foldRepeated } from '../core/repeated.ts';
import { marksOf } from './marks.ts';
import { burstsOf, plannedCurvesOf, steeringOf } from './planned-load.ts';

/** The newest seconds may not have their samples yet. */
const RECENT_SECONDS = 3;

/** A folder's path from the working folder, if it lies inside it. */
export function displayPath(folder: string): string {
  const path = relative(process.cwd(), folder);
  return path.startsWith('..') || isAbsolute(path) ? folder : path || '.';
}

function headOf({ id, scenario, outcome, startMs, durationMs, waitedMs, failure }: VisitRecord): VisitHead {
  return { id, scenario, outcome, startMs, durationMs, waitedMs, failure };
}

/** The charts' points, with the open users and sessions and the generator's load added from the timeline. */
function pointsOf({ points, timeline }: Fold, fromSecond: number): Point[] {
  const gauges = (['users', 'sessions'] as const).map((name) => [name, timeline.levels(name).peaks] as const);
  points.extendTo(timeline.moments.length - 1);
  return points.from(fromSecond).map((kept) => {
    const point = { ...kept, levels: { ...kept.levels } };
    const from = point.second;
    const to = point.second + point.seconds;
    for (const [name, peaks] of gauges)
      for (const peak of peaks.slice(from, to)) addLevel(point, lineKey('open', name), levelOf(peak));
    for (const moment of timeline.moments.slice(from, to)) {
      point.saturated ||= isSaturated(moment);
      const { machine } = moment;
      if (!machine?.overMs) continue;
      addLevel(point, lineKey('generator', 'cpu'), levelOf(cpuPercent(machine), machine.overMs / 1000));
      addLevel(point, lineKey('generator', 'memory'), levelOf(machine.memory, machine.overMs / 1000));
    }
    return point;
  });
}

function progressOf(fold: Fold): Omit<ProgressView, 'saturatedSeconds' | 'measure'> {
  const { run, timeline, end } = fold;
  const samples = Object.keys(run.plan.probes).flatMap((name) =>
    fold.samples(name, timeline.moments.length - RECENT_SECONDS).map((sample) => [name, sample] as const),
  );
  return {
    finished: end !== undefined,
    elapsedMs: fold.elapsedMs,
    plannedMs: run.plannedMs,
    ...(run.plan.minDurationMs && { sequential: { fromMs: run.plan.minDurationMs, look: fold.look } }),
    users: end ? 0 : timeline.levels('users').now,
    cpu: Object.fromEntries(samples.map(([name, sample]) => [name, cpuPercent(sample)])),
  };
}

function warmupOf({ run, warmup, warmupFailures, end }: Fold): RunView['warmup'] {
  return {
    visits: summarizeVisits(warmup, {}, end !== undefined),
    errors: errorGroups(warmupFailures),
    failedCalls: failedCalls({ run, totals: warmup }),
  };
}

/** What was done to a feed. Applied to another feed of the same run, the changes make that one a copy. */
export type FeedChange =
  | { kind: 'begin'; folder: string; startedAt: string }
  | { kind: 'event'; event: RunEvent }
  | { kind: 'publish' };

/** Shows a fold to its subscribers. They all get the same summary, worked out at most once for each change. */
export class Feed implements RunFeed {
  folder: string | undefined;
  private readonly listeners = new Set<(fromSecond: number) => void>();
  private readonly changeListeners = new Set<(change: FeedChange) => void>();
  private summary: Summary | undefined;
  private planned: RunView['planned'] | undefined;
  private changedFrom = 0;

  constructor(readonly fold: Fold) {}

  /** A feed can be watched before its run has a folder or a start time. This gives it both. */
  begin(folder: string, startedAt: string): void {
    this.announce({ kind: 'begin', folder, startedAt });
    this.folder = folder;
    this.fold.run.startedAt = startedAt;
    this.summary = undefined;
  }

  add(event: RunEvent): void {
    this.announce({ kind: 'event', event });
    this.fold.add(event);
    this.summary = undefined;
    if (event.type === 'control' && event.action.kind !== 'note') this.planned = undefined;
    // A visit may be kept long after its second, and changes no point.
    if ('second' in event && event.type !== 'visit')
      this.changedFrom = Math.min(this.changedFrom, event.second);
  }

  /** Notifies the subscribers of what was added since the last call. */
  publish(): void {
    this.announce({ kind: 'publish' });
    const { changedFrom } = this;
    this.changedFrom = Math.max(0, this.fold.timeline.moments.length - 1);
    for (const listener of this.listeners) listener(changedFrom);
  }

  subscribe(listener: (fromSecond: number) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** Returns the function that removes the listener. */
  onChange(listener: (change: FeedChange) => void): () => void {
    this.changeListeners.add(listener);
    return () => this.changeListeners.delete(listener);
  }

  apply(change: FeedChange): void {
    if (change.kind === 'begin') this.begin(change.folder, change.startedAt);
    else if (change.kind === 'event') this.add(change.event);
    else this.publish();
  }

  progress(fromSecond: number): ProgressView {
    const { fold } = this;
    return {
      ...progressOf(fold),
      saturatedSeconds: fold.timeline.moments.slice(fromSecond).filter(isSaturated).length,
      measure: () => this.summary ?? measurements(fold),
    };
  }

  view(fromSecond = 0): RunView {
    const { fold } = this;
    const { run, end, totals } = fold;
    const present = end ? undefined : [fold.warmup, totals];
    this.summary ??= summarize(fold);
    const { summary } = this;
    return {
      title: formatTitle(run.plan.scenarios),
      url: run.plan.url,
      load: run.load,
      folder: this.folder === undefined ? null : displayPath(this.folder),
      gitCommit: run.gitCommit,
      ...progressOf(fold),
      // The comparison that follows the end may yet fail the run.
      finished: end !== undefined && (!end.awaitsComparison || fold.comparison !== undefined),
      reasons: reasonsOf(fold, summary),
      isCompared: run.plan.comparison !== undefined,
      againstUrl: run.plan.against?.url,
      absences: fold.absences,
      isLevel: run.plan.isWindowed === true,
      warmupMs: run.plan.warmupMs,
      warmup: warmupOf(fold),
      medianPassedMs: medianPassedMs(totals),
      scenarios: run.plan.scenarios.map(({ name, kind, background }) => ({ name, kind, background })),
      thresholds: run.plan.thresholds,
      audits: [...(run.plan.audits ?? []), ...(run.plan.countsStored ? [STORED] : [])],
      summary,
      timeline: pointsOf(fold, fromSecond),
      snapSeconds: Math.max(fold.points.pointSeconds, fold.rollup.slotSeconds),
      planned: (this.planned ??= plannedCurvesOf(fold)),
      marks: marksOf(fold),
      losses: foldRepeated(fold.losses),
      steering: steeringOf(fold),
      bursts: burstsOf(fold),
      funnels: run.plan.scenarios.map(({ name }) => [name, funnelOf(totals, name, present)]),
      failures: [...fold.recentFailures],
      visits: fold.examples.all.map(headOf),
    };
  }

  cells(range?: Range): Cells {
    return range ? this.fold.rollup.cells(range) : cellsOf(this.fold.totals.entries());
  }

  visit(id: number): VisitRecord | undefined {
    return this.fold.examples.all.find((visit) => visit.id === id);
  }

  profiles(): ProfileView[] {
    return this.fold.probes.profileViews();
  }

  archive(): Archive {
    const { rollup, examples } = this.fold;
    rollup.settle();
    return {
      view: { ...this.view(), finished: this.fold.end !== undefined },
      whole: this.cells(),
      rollup: rollup.cells(),
      slotSeconds: rollup.slotSeconds,
      visits: examples.all,
      profiles: this.profiles(),
      screenshots: {},
    };
  }

  private announce(change: FeedChange): void {
    for (const listener of this.changeListeners) listener(change);
  }
}
