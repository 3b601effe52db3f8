// What the plan and the watcher asked for, as lines and marks on the timeline.
import type { Fold } from '../metrics/fold.ts';
import { type Action, steeredLoad } from '../core/control.ts';
import type { Load, OpenShape, LoadStage } from '../core/plan.ts';
import type { PlannedCurve, Mark, RunView } from '../core/view.ts';
import { arrivals, usualBurst } from '../schedule/arrivals.ts';
import { formatCount, formatDuration, formatRate, plural } from '../core/format.ts';

const MAX_BINS = 20;
/** Bins with fewer people would draw chance, and not the crowd's shape. */
const PEOPLE_PER_BIN = 4;
const MAX_STAGE_MARKS = 40;

/** A part of the planned level. From `fromMs` to `toMs` it follows stages that begin at `startMs`. */
interface PlanSegment {
  kind: 'users' | 'arrivals';
  startMs: number;
  fromMs: number;
  toMs: number;
  stages: LoadStage[];
}

function steady(level: number, durationMs = 0): LoadStage {
  return { durationMs, from: level, to: level };
}

/** A burst or a replay as rates. */
function binned(load: Load<OpenShape>, seed: string, index: number): LoadStage[] {
  const timesMs = Array.from(arrivals(load, seed, index), ({ atMs }) => atMs - load.startMs);
  const seconds = Math.floor((timesMs.at(-1) ?? 0) / 1000) + 1;
  const binSeconds = Math.ceil(seconds / Math.min(MAX_BINS, Math.ceil(timesMs.length / PEOPLE_PER_BIN) || 1));
  const counts = new Array<number>(Math.ceil(seconds / binSeconds)).fill(0);
  for (const atMs of timesMs) counts[Math.floor(atMs / 1000 / binSeconds)]!++;
  return [...counts.map((count) => steady(count / binSeconds, binSeconds * 1000)), steady(0)];
}

function segmentsOf({ run: { plan, plannedMs }, controls }: Fold): PlanSegment[] {
  const pieces = plan.loads.flatMap((load, index): PlanSegment[] => {
    const { shape, startMs, durationMs } = load;
    if (shape.kind === 'users' && shape.once) return [];
    const kind = shape.kind === 'users' ? 'users' : 'arrivals';
    const stages = 'stages' in shape ? shape.stages : binned({ ...load, shape }, plan.seed, index);
    const toMs = durationMs === null ? (plannedMs ?? Infinity) : startMs + durationMs;
    const own: PlanSegment[] = [{ kind, startMs, fromMs: startMs, toMs, stages }];
    for (const { atMs, action } of index === steeredLoad(plan) ? controls : []) {
      if (action.kind !== 'users' && action.kind !== 'rate') continue;
      own.at(-1)!.toMs = atMs;
      const level = action.kind === 'users' ? action.users : action.perSecond;
      own.push({ kind, startMs: atMs, fromMs: atMs, toMs, stages: [steady(level)] });
    }
    return own;
  });
  for (const { atMs, action } of controls) {
    if (action.kind !== 'burst') continue;
    const shape = usualBurst(action.people, action.overMs);
    const stages = binned(
      { shape, startMs: 0, durationMs: null, visits: null, maxUsers: null },
      plan.seed,
      0,
    );
    pieces.push({ kind: 'arrivals', startMs: atMs, fromMs: atMs, toMs: Infinity, stages });
  }
  return pieces;
}

function levelAt({ startMs, fromMs, toMs, stages }: PlanSegment, atMs: number): number {
  if (atMs < fromMs || atMs >= toMs) return 0;
  let intoMs = atMs - startMs;
  for (const { durationMs, from, to } of stages) {
    if (intoMs < durationMs) return from + ((to - from) * intoMs) / durationMs;
    intoMs -= durationMs;
  }
  return stages.at(-1)?.to ?? 0;
}

function isHeld({ controls }: Fold, atMs: number): boolean {
  const last = controls.findLast(
    (one) => one.atMs <= atMs && ['pause', 'resume', 'stop'].includes(one.action.kind),
  );
  return last !== undefined && last.action.kind !== 'resume';
}

function curveOf(fold: Fold, pieces: PlanSegment[]): PlannedCurve {
  if (pieces.length === 0) return [];
  const corners = pieces.flatMap(({ startMs, fromMs, toMs, stages }) => {
    let atMs = startMs;
    return [fromMs, toMs, ...stages.map(({ durationMs }) => (atMs += durationMs))];
  });
  // A level may jump at a corner, so each is read just before and at its time.
  const timesMs = [0, ...corners, ...fold.controls.map(({ atMs }) => atMs)].flatMap((atMs) => [
    atMs - 1,
    atMs,
  ]);
  return [...new Set(timesMs)]
    .filter((atMs) => atMs >= 0 && atMs < Infinity)
    .sort((a, b) => a - b)
    .map((atMs) => {
      const level = isHeld(fold, atMs) ? 0 : pieces.reduce((sum, piece) => sum + levelAt(piece, atMs), 0);
      return [atMs / 1000, Math.round(level * 1000) / 1000];
    });
}

export function plannedOf(fold: Fold): RunView['planned'] {
  // Against another build, the view shows only half of the users.
  const pieces = fold.run.plan.isPaired ? [] : segmentsOf(fold);
  const curve = (wanted: PlanSegment['kind']): PlannedCurve =>
    curveOf(
      fold,
      pieces.filter(({ kind }) => kind === wanted),
    );
  return { users: curve('users'), arrivals: curve('arrivals') };
}

export function steeringOf(fold: Fold): RunView['steering'] {
  const shape = fold.run.plan.loads[steeredLoad(fold.run.plan)]?.shape;
  const ofUsers = shape?.kind === 'users' && shape.once ? null : 'users';
  return {
    by: shape?.kind === 'users' ? ofUsers : 'rate',
    isPaused:
      fold.controls.findLast(({ action }) => action.kind === 'pause' || action.kind === 'resume')?.action
        .kind === 'pause',
  };
}

function describeAction(action: Action): string {
  switch (action.kind) {
    case 'users':
      return `Set to ${plural(action.users, 'user')}`;
    case 'rate':
      return `Set to ${formatRate(action.perSecond)}`;
    case 'burst':
      return `Extra burst of ${formatCount(action.people)} over ${formatDuration(action.overMs)}`;
    case 'note':
      return action.text;
    default:
      return { pause: 'Paused', resume: 'Resumed', stop: 'Stopped' }[action.kind];
  }
}

function stageMarks({ run: { plan }, controls }: Fold): Mark[] {
  const steeredAtMs = controls.find(({ action }) => action.kind === 'users' || action.kind === 'rate')?.atMs;
  return plan.loads.flatMap(({ shape, startMs, durationMs }, index) => {
    if (!('stages' in shape)) return [];
    // A watcher's level takes the place of the stages still to come.
    const untilMs = Math.min(
      startMs + (durationMs ?? Infinity),
      (index === steeredLoad(plan) ? steeredAtMs : undefined) ?? Infinity,
    );
    const owner = plan.loads.length > 1 ? `${plan.scenarios.find(({ load }) => load === index)?.name}: ` : '';
    const last = shape.stages.at(-1);
    let nextMs = startMs;
    return [
      ...shape.stages,
      ...(last && (last.from !== last.to || last.durationMs === 0) ? [steady(last.to, 1)] : []),
    ].flatMap((stage): Mark[] => {
      const atMs = nextMs;
      nextMs += stage.durationMs;
      if (atMs === 0 || atMs >= untilMs || stage.durationMs === 0) return [];
      const level = shape.kind === 'users' ? plural(stage.to, 'user') : formatRate(stage.to);
      const text = stage.from === stage.to ? `Hold ${level}` : `Ramp to ${level}`;
      return [{ second: atMs / 1000, kind: 'stage', text: owner + text }];
    });
  });
}

export function marksOf(fold: Fold): Mark[] {
  const stages = stageMarks(fold);
  const actions = fold.controls.map(({ atMs, action }): Mark => ({
    second: atMs / 1000,
    kind: action.kind === 'note' ? 'note' : 'action',
    text: describeAction(action),
  }));
  // So many would hide the charts, and the planned line shows them all.
  return [...(stages.length > MAX_STAGE_MARKS ? [] : stages), ...actions, ...fold.faults].sort(
    (a, b) => a.second - b.second,
  );
}
