// The load that the plan and the dashboard's controls asked for, as lines on the timeline.
import type { Fold } from '../metrics/fold.ts';
import { steeredLoad } from '../core/control.ts';
import type { Load, OpenShape, LoadStage } from '../core/plan.ts';
import type { PlannedCurve, RunView } from '../core/view.ts';
import { arrivals, defaultBurst } from '../schedule/arrivals.ts';
import { extraBursts, peopleTooLate } from '../schedule/extra-bursts.ts';
import { sumOf } from '../core/numbers.ts';

const MAX_BINS = 20;
/** With fewer arrivals in a bin, the curve would show mostly noise. */
const PEOPLE_PER_BIN = 4;

/** A part of the planned level. From `fromMs` to `toMs` it follows stages that begin at `startMs`. */
interface PlanSegment {
  kind: 'users' | 'arrivals';
  startMs: number;
  fromMs: number;
  toMs: number;
  stages: LoadStage[];
}

export function steady(level: number, durationMs = 0): LoadStage {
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
  for (const { people, overMs, stretches } of extraBursts(controls)) {
    const shape = defaultBurst(people, overMs);
    const stages = rateStagesOf(
      { shape, startMs: 0, durationMs: null, visits: null, maxUsers: null },
      plan.seed,
      0,
    );
    for (const stretch of stretches) segments.push({ kind: 'arrivals', ...stretch, stages });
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

export function burstsOf({ controls, elapsedMs, cameInBursts }: Fold): RunView['bursts'] {
  const bursts = extraBursts(controls, elapsedMs);
  const people = sumOf(bursts, (burst) => burst.people);
  return {
    people,
    came: cameInBursts,
    tooLate: Math.min(people - cameInBursts, sumOf(bursts, peopleTooLate)),
  };
}
