// The load that the plan and the dashboard's controls asked for, as lines and marks on the timeline.
import { describeDisruption } from '../core/disruptions.ts';
import type { Fold } from '../metrics/fold.ts';
import { type Action, steeredLoad } from '../core/control.ts';
import type { Load, OpenShape, LoadStage } from '../core/plan.ts';
import type { PlannedCurve, Mark, RunView } from '../core/view.ts';
import { arrivals, defaultBurst } from '../schedule/arrivals.ts';
import { formatCount, formatDuration, formatRate, plural } from '../core/format.ts';

const MAX_BINS = 20;
/** With fewer arrivals in a bin, the curve would show mostly noise. */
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

/** Approximates a burst or a replay by stages of constant arrival rate. */
function rateStagesOf(load: Load<OpenShape>, seed: string, index: number): LoadStage[] {
  const timesMs = Array.from(arrivals(load, seed, index), ({ atMs }) => atMs - load.startMs);
  const seconds = Math.floor((timesMs.at(-1) ?? 0) / 1000) + 1;
  const binSeconds = Math.ceil(seconds / Math.min(MAX_BINS, Math.ceil(timesMs.length / PEOPLE_PER_BIN) || 1));
  const counts = new Array<number>(Math.ceil(seconds / binSeconds)).fill(0);
  for (const atMs of timesMs) counts[Math.floor(atMs / 1000 / binSeconds)]!++;
  return [...counts.map((count) => steady(count / binSeconds, binSeconds * 1000)), steady(0)];
}

function segmentsOf({ run: { plan, plannedMs }, controls }: Fold): PlanSegment[] {
  const segments = plan.loads.flatMap((load, index): PlanSegment[] => {
    const { shape, startMs, durationMs } = load;
    if (shape.kind === 'users' && shape.once) return [];
    const kind = shape.kind === 'users' ? 'users' : 'arrivals';
    const stages = 'stages' in shape ? shape.stages : rateStagesOf({ ...load, shape }, plan.seed, index);
    const toMs = durationMs === null ? (plannedMs ?? Infinity) : startMs + durationMs;
    const own: PlanSegment[] = [{ kind, startMs, fromMs: startMs, toMs, stages }];
    if (index !== steeredLoad(plan)) return own;
    for (const { atMs, action } of controls) {
      if (action.kind !== 'users' && action.kind !== 'rate') continue;
      own.at(-1)!.toMs = atMs;
      const level = action.kind === 'users' ? action.users : action.perSecond;
      own.push({ kind, startMs: atMs, fromMs: atMs, toMs, stages: [steady(level)] });
    }
    return own;
  });
  for (const { atMs, action } of controls) {
    if (action.kind !== 'burst') continue;
    const shape = defaultBurst(action.people, action.overMs);
    const stages = rateStagesOf(
      { shape, startMs: 0, durationMs: null, visits: null, maxUsers: null },
      plan.seed,
      0,
    );
    segments.push({ kind: 'arrivals', startMs: atMs, fromMs: atMs, toMs: Infinity, stages });
  }
  return segments;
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

function isPausedOrStopped({ controls }: Fold, atMs: number): boolean {
  const last = controls.findLast(
    (one) => one.atMs <= atMs && ['pause', 'resume', 'stop'].includes(one.action.kind),
  );
  return last !== undefined && last.action.kind !== 'resume';
}

function curveOf(fold: Fold, segments: PlanSegment[]): PlannedCurve {
  if (segments.length === 0) return [];
  const corners = segments.flatMap(({ startMs, fromMs, toMs, stages }) => {
    const ends: number[] = [];
    for (const { durationMs } of stages) ends.push((ends.at(-1) ?? startMs) + durationMs);
    return [fromMs, toMs, ...ends];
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
      const level = isPausedOrStopped(fold, atMs)
        ? 0
        : segments.reduce((sum, segment) => sum + levelAt(segment, atMs), 0);
      return [atMs / 1000, Math.round(level * 1000) / 1000];
    });
}

export function plannedCurvesOf(fold: Fold): RunView['planned'] {
  // With --against, the charts show one build's half of the load, so the planned curve would not match and is left out.
  const segments = fold.run.plan.isPaired ? [] : segmentsOf(fold);
  const curve = (wanted: PlanSegment['kind']): PlannedCurve =>
    curveOf(
      fold,
      segments.filter(({ kind }) => kind === wanted),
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
    // A level set from the dashboard replaces the remaining stages.
    const untilMs = Math.min(
      startMs + (durationMs ?? Infinity),
      (index === steeredLoad(plan) ? steeredAtMs : undefined) ?? Infinity,
    );
    const scenarioPrefix =
      plan.loads.length > 1 ? `${plan.scenarios.find(({ load }) => load === index)?.name}: ` : '';
    const last = shape.stages.at(-1);
    // This marks the level that holds after a last ramp or jump.
    const finalHold = last && (last.from !== last.to || last.durationMs === 0) ? [steady(last.to, 1)] : [];
    let nextMs = startMs;
    return [...shape.stages, ...finalHold].flatMap((stage): Mark[] => {
      const atMs = nextMs;
      nextMs += stage.durationMs;
      if (atMs === 0 || atMs >= untilMs || stage.durationMs === 0) return [];
      const level = shape.kind === 'users' ? plural(stage.to, 'user') : formatRate(stage.to);
      const text = stage.from === stage.to ? `Hold ${level}` : `Ramp to ${level}`;
      return [{ second: atMs / 1000, kind: 'stage', text: scenarioPrefix + text }];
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
  const disruptions = fold.disruptions.all.map((one): Mark => ({
    second: one.atMs / 1000,
    kind: 'disruption',
    text: describeDisruption(one),
  }));
  // Too many stage marks would cover the charts. The planned curve still shows every stage.
  return [
    ...(stages.length > MAX_STAGE_MARKS ? [] : stages),
    ...actions,
    ...disruptions,
    ...fold.faults,
  ].sort((a, b) => a.second - b.second);
}
