// Follows measures through a history: their levels, and their changes with the commits.
import { sumOf, median } from '../../core/numbers.ts';
import type { TrendChange, TrendMeasure, TrendSubject } from '../../core/trend.ts';
import { mismatches } from '../comparison/conditions.ts';
import { ruleOf } from '../comparison/tracks.ts';
import type { HistoryRun, Reading } from './history-run.ts';
import type { Point } from './outliers.ts';
import { type Scale, scaleOf } from './scales.ts';
import { findShifts, LEAST_HISTORY, type Shifts } from './shifts.ts';
import { type SizedShift, sizesOf } from './sizes.ts';

/** The chance, over all measures together, of finding a change in a history that has none. */
const FALSE_ALARM_RATE = 0.02;
/** A change of less than this share is real enough in a long history, and of no use to anyone. */
const LEAST_CHANGE = 0.01;
/** The same for a change under this share of the gate's floor: 1 ms, for a step. */
const LEAST_OF_FLOOR = 0.2;
/** With fewer batches of repeats than this, each run counts by itself, as it does in a comparison. */
const LEAST_BATCHES = 8;

/** A measure's reading in each run that has one, by the run's index. */
export interface MeasureHistory {
  subject: TrendSubject;
  readings: Map<number, Reading>;
}

/** A measure with enough runs to judge. */
interface Judged extends MeasureHistory {
  scale: Scale;
  /** The indexes of the runs that make each point. */
  batches: number[][];
}

interface Followed {
  measure: TrendMeasure;
  changes: TrendChange[];
}

const toSixDigits = (number: number): number => Number(number.toPrecision(6));

/**
 * Repeats share a machine and an hour, so they agree more than the runs
 * of different days do, and one slow job would pass for a lasting change.
 */
function batchesOf(indexes: number[], runs: HistoryRun[]): number[][] {
  const batches: number[][] = [];
  for (const index of indexes) {
    const { batch, gitCommit } = runs[index]!;
    const latest = batches.at(-1);
    const first = latest && runs[latest[0]!]!;
    if (latest && batch !== null && first?.batch === batch && first.gitCommit === gitCommit)
      latest.push(index);
    else batches.push([index]);
  }
  return batches.length >= LEAST_BATCHES ? batches : indexes.map((index) => [index]);
}

function pointsOf({ batches, readings }: Judged, pointOf: (reading: Reading) => Point): Point[] {
  return batches.map((batch) => {
    const points = batch.map((run) => pointOf(readings.get(run)!));
    return {
      value: median(points.map(({ value }) => value)),
      variance: sumOf(points, ({ variance }) => variance) / points.length ** 2,
    };
  });
}

/** What else than the app's code may explain a change among these runs. */
function otherCauses(runs: HistoryRun[], isTimed: boolean): string[] {
  const ends = [runs[0]!, runs.at(-1)!];
  const commits = new Set(runs.map(({ gitCommit }) => gitCommit));
  const isSaturated = isTimed && ends.some(({ saturation }) => saturation !== 'none');
  return [
    ...mismatches(runs, isTimed).notes,
    ...(isSaturated ? ["The generator was saturated there, so the times are partly busload's own."] : []),
    ...(commits.size === 1 && !commits.has(null) ? ['The commit is the same before and after.'] : []),
  ];
}

function changeOf(shift: SizedShift, { subject, batches, scale }: Judged, runs: HistoryRun[]): TrendChange {
  const { moreIsBetter = false, isTimed } = ruleOf(subject);
  const firstRunOf = (point: number): number => batches[point]![0]!;
  const lastRunOf = (point: number): number => batches[point]!.at(-1)!;
  const run = firstRunOf(shift.to);
  const runBefore = lastRunOf(shift.from);
  const [earliest, latest] = shift.range;
  const suspects = runs.slice(lastRunOf(Math.min(shift.from, earliest - 1)), firstRunOf(latest) + 1);
  const before = scale.valueOf(shift.before);
  const afterWith = (error: number): number => scale.valueOf(shift.before + shift.height + error);
  return {
    ...subject,
    kind: shift.kind,
    direction: shift.height > 0 === moreIsBetter ? 'better' : 'worse',
    run,
    commit: runs[run]!.gitCommit,
    runBefore,
    commitBefore: runs[runBefore]!.gitCommit,
    range: [firstRunOf(earliest), firstRunOf(latest)],
    before: toSixDigits(before),
    after: toSixDigits(afterWith(0)),
    change: before > 0 ? toSixDigits(afterWith(0) / before - 1) : null,
    interval: [toSixDigits(afterWith(-shift.margin) - before), toSixDigits(afterWith(shift.margin) - before)],
    notes: otherCauses(suspects, isTimed),
  };
}

function unjudged({ subject, readings }: MeasureHistory, runs: HistoryRun[]): TrendMeasure {
  const values = runs.map((_, run) => (readings.has(run) ? toSixDigits(readings.get(run)!.value) : null));
  return { ...subject, values, levels: null, noise: null };
}

function followed(judged: Judged, found: Shifts, runs: HistoryRun[]): Followed {
  const { scale, batches } = judged;
  const { shifts, levels, deviation } = sizesOf(pointsOf(judged, scale.sized), found);
  const levelOfRun = new Map(
    batches.flatMap((batch, point) => batch.map((run) => [run, toSixDigits(scale.valueOf(levels[point]!))])),
  );
  const newest = levels.at(-1)!;
  const measure = {
    ...unjudged(judged, runs),
    levels: runs.map((_, run) => levelOfRun.get(run) ?? null),
    noise: toSixDigits(scale.valueOf(newest + deviation) - scale.valueOf(newest)),
  };
  const least = LEAST_OF_FLOOR * ruleOf(judged.subject).floor;
  const changes = shifts
    .map((shift) => changeOf(shift, judged, runs))
    .filter(({ before, after }) => Math.abs(after - before) >= Math.max(LEAST_CHANGE * before, least));
  return { measure, changes };
}

/** A measure that never moves raises no false alarm, so it needs no share of them. */
function moves({ readings }: MeasureHistory): boolean {
  return new Set([...readings.values()].map(({ value }) => value)).size > 1;
}

export function follow(histories: MeasureHistory[], runs: HistoryRun[]): Followed[] {
  const enough = histories.filter(({ readings }) => readings.size >= LEAST_HISTORY);
  const judged = enough.map((history): Judged => ({
    ...history,
    scale: scaleOf([...history.readings.values()]),
    batches: batchesOf([...history.readings.keys()], runs),
  }));
  const found = findShifts(
    judged.map((one) => pointsOf(one, one.scale.searched)),
    FALSE_ALARM_RATE / Math.max(1, enough.filter(moves).length),
  );
  return histories.map((history) => {
    const at = enough.indexOf(history);
    return at < 0
      ? { measure: unjudged(history, runs), changes: [] }
      : followed(judged[at]!, found[at]!, runs);
  });
}
