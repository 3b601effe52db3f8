// Finds which step slowed, and when. Each step is compared with the stretch of the run in which it was fastest.
import { poolTimes, type RunHistory } from './run-history.ts';
import { batchSeconds } from './batches.ts';
import { ROLES, type TimedOperation } from '../../metrics/observations.ts';
import { maxBy, lengthOf, meanOver, type Period } from './periods.ts';
import { sumOf, upperMedian } from '../../core/numbers.ts';
import type { Histogram } from '../../metrics/histogram.ts';

/** The fewest samples with which a step is judged. */
export const MIN_SAMPLES = 10;
const MIN_SLOW_SECONDS = 4;
/** The fastest of many short stretches is fast by luck, so a stretch has this many samples where the run can spare them. */
const STRETCH_SAMPLES = 20;
/** This share of a sequence's windows must be slow. */
const MIN_SLOW_SHARE = 0.7;
/** Windows this many times over the limit need not be many: a nearly stuck app completes few steps. */
const FAR_OVER_LIMIT = 4;
/** A load of this share of another counts as no lighter. */
const SAME_LOAD = 0.9;

interface SlowdownRule {
  of: 'p50' | 'p95';
  percent: number;
  /** How many times make a window, given how many there are in all. */
  windowSize(count: number): number;
  /** The time in ms above which a window is slow, given the step's samples when it was fastest. */
  limit(calm: Histogram): number;
}

const RULES: SlowdownRule[] = [
  {
    of: 'p50',
    percent: 50,
    windowSize: (count) => Math.max(3, Math.min(10, Math.floor(count / 15))),
    // A step whose times scatter widely must get further from its median.
    limit: (calm) =>
      20 +
      Math.max(1.5 * calm.percentileOrZero(50), 2 * calm.percentileOrZero(80) - calm.percentileOrZero(50)),
  },
  // The p95 rule finds a slowdown that affects too few users to move the median.
  { of: 'p95', percent: 95, windowSize: () => 60, limit: (calm) => 100 + 3 * calm.percentileOrZero(95) },
];

interface TimeWindow extends Period {
  times: Histogram;
  ms: number;
}

/** A stretch of the run in which one step or call was slow. */
export interface SlowPeriod {
  operation: TimedOperation;
  of: SlowdownRule['of'];
  /** From when its first slow response was asked for, until its last one came. */
  period: Period;
  /** The period's slower half, in which to look for what was at its limit. */
  worst: Period;
  calm: Period;
  calmMs: number;
  slowMs: number;
  /** How many users there were when it began. */
  users: number;
  /** The users in the last calm window before it; undefined if it was slow from the start. */
  usersBefore: number | undefined;
  /** It ended although the load stayed as high, so the load alone was not its cause. */
  hasRecovered: boolean;
  /** How much of the added time passed in the page, with no call outstanding. */
  pageShare: number;
}

/**
 * Groups the samples into consecutive windows of at least `size`. Seconds in which the generator was saturated are
 * skipped, since their times are its own.
 */
function windowsOf(
  history: RunHistory,
  operation: TimedOperation,
  size: number,
  percent: number,
): TimeWindow[] {
  const { sliceSeconds } = history.observations;
  const windows: TimeWindow[] = [];
  let from = 0;
  let count = 0;
  let parts: Histogram[] = [];
  operation.times.forEach((part, slice) => {
    const period = { from: slice * sliceSeconds, to: Math.min(history.whole.to, (slice + 1) * sliceSeconds) };
    if (!part || meanOver(history.saturated, period) >= 0.5) return;
    if (count === 0) from = period.from;
    parts.push(part);
    count += part.count;
    if (count < size) return;
    const times = poolTimes(parts);
    windows.push({ from, to: period.to, times, ms: times.percentileOrZero(percent) });
    parts = [];
    count = 0;
  });
  return windows;
}

function pooled(windows: TimeWindow[]): Period & { times: Histogram } {
  const from = windows[0]?.from ?? 0;
  const to = windows.at(-1)?.to ?? 0;
  return { from, to, times: poolTimes(windows.map(({ times }) => times)) };
}

/** Sequences of slow windows. A single fast window does not end one. */
function slowSequences(windows: TimeWindow[], limit: number): TimeWindow[][] {
  const sequences: TimeWindow[][] = [];
  let last = -Infinity;
  windows.forEach((window, at) => {
    if (window.ms <= limit) return;
    if (at - last <= 2) sequences.at(-1)?.push(...windows.slice(last + 1, at + 1));
    else sequences.push([window]);
    last = at;
  });
  return sequences;
}

function pageShare(history: RunHistory, operation: TimedOperation, calm: Period, slow: Period): number {
  const means = (period: Period): [page: number, all: number] => {
    const { count, sum } = history.times(operation, period);
    return [sumOf(operation.pageMs.slice(...history.slices(period)), (ms) => ms) / count, sum / count];
  };
  const [pageBefore, before] = means(calm);
  const [pageAfter, after] = means(slow);
  return after > before ? (pageAfter - pageBefore) / (after - before) : 0;
}

/** What a step's slow windows are measured against. */
interface Reference {
  /** The stretch in which the step was fastest. */
  calm: Period & { times: Histogram };
  /** The time in ms above which a window is slow. */
  limit: number;
  /** All windows that are not slow. */
  calmWindows: TimeWindow[];
}

/** Of the stretches of consecutive windows that have `needed` samples, the one that gives the lowest limit. */
function fastestStretch(
  windows: TimeWindow[],
  needed: number,
  rule: SlowdownRule,
): Reference['calm'] | undefined {
  const stretches = windows.flatMap((_, first) => {
    let samples = 0;
    for (let last = first; last < windows.length; last++) {
      samples += windows[last]?.times.count ?? 0;
      if (samples >= needed) return pooled(windows.slice(first, last + 1));
    }
    return [];
  });
  return maxBy(stretches, ({ times }) => -rule.limit(times));
}

/** Whether a sequence has enough slow windows not to be chance. */
function hasEnoughSlowWindows(history: RunHistory, sequence: TimeWindow[], limit: number): boolean {
  const slow = sequence.filter(({ ms }) => ms > limit);
  const isFarOverLimit = upperMedian(slow.map(({ ms }) => ms)) > FAR_OVER_LIMIT * limit;
  const fewestIfFar = history.observations.sliceSeconds >= MIN_SLOW_SECONDS ? 1 : 2;
  return slow.length >= (isFarOverLimit ? fewestIfFar : 3) && slow.length >= MIN_SLOW_SHARE * sequence.length;
}

/** The second in which a window's first response was asked for. A delivery is dated by its send already. */
function askedAt({ role }: TimedOperation, { from, ms }: TimeWindow): number {
  return role === 'delivery' ? from : Math.max(0, from - Math.floor(ms / 1000));
}

/** Undefined if the sequence is too short, a cold start, or chance. */
function toSlowPeriod(
  history: RunHistory,
  operation: TimedOperation,
  rule: SlowdownRule,
  { calm, limit, calmWindows }: Reference,
  sequence: TimeWindow[],
): SlowPeriod | undefined {
  if (!hasEnoughSlowWindows(history, sequence, limit)) return undefined;
  const first = sequence[0] as TimeWindow;
  const period = { from: askedAt(operation, first), to: (sequence.at(-1) as TimeWindow).to };
  if (lengthOf(period) < MIN_SLOW_SECONDS || period.to < history.whole.from + MIN_SLOW_SECONDS)
    return undefined;

  const load = meanOver(history.load, period);
  const calmLater = calmWindows.filter(
    (one) => one.from >= period.to && meanOver(history.load, one) >= SAME_LOAD * load,
  );
  const hasRecovered = sumOf(calmLater, lengthOf) >= MIN_SLOW_SECONDS;
  const before = calmWindows.findLast(({ to }) => to <= first.from);
  // Slow at first and then quick under the same load is a cold start.
  if (hasRecovered && !before) return undefined;

  const middle = upperMedian(sequence.map(({ ms }) => ms).filter((ms) => ms > limit));
  const slowerHalf = sequence.slice(
    sequence.findIndex(({ ms }) => ms >= middle),
    sequence.findLastIndex(({ ms }) => ms >= middle) + 1,
  );
  const { times, ...ended } = pooled(slowerHalf);
  // Windows of a few samples each can pass the limit by chance, one after another.
  if (times.percentileOrZero(rule.percent) <= limit) return undefined;
  const worstFrom = Math.min(askedAt(operation, slowerHalf[0] as TimeWindow), ended.to - MIN_SLOW_SECONDS);
  const onset = before ? { from: period.from, to: period.from + Math.ceil(lengthOf(first) / 2) } : first;
  return {
    operation,
    of: rule.of,
    period,
    worst: { from: Math.max(history.whole.from, period.from, worstFrom), to: ended.to },
    calm,
    calmMs: calm.times.percentileOrZero(rule.percent),
    slowMs: times.percentileOrZero(rule.percent),
    users: history.usersIn(onset),
    usersBefore: before && history.usersIn(before),
    hasRecovered,
    pageShare: pageShare(history, operation, calm, ended),
  };
}

/** The weightiest slow period of one step or call, by one rule. */
function slowPeriodOf(
  history: RunHistory,
  operation: TimedOperation,
  rule: SlowdownRule,
): SlowPeriod | undefined {
  const count = sumOf(operation.times, (times) => times?.count ?? 0);
  if (count < MIN_SAMPLES || batchSeconds(history, operation) !== undefined) return undefined;
  const size = rule.windowSize(count);
  const windows = windowsOf(history, operation, size, rule.percent);
  const calm = fastestStretch(windows, Math.max(size, Math.min(STRETCH_SAMPLES, count / 5)), rule);
  if (!calm) return undefined;
  const limit = rule.limit(calm.times);
  const reference = { calm, limit, calmWindows: windows.filter(({ ms }) => ms <= limit) };
  const slowPeriods = slowSequences(windows, limit).flatMap(
    (sequence) => toSlowPeriod(history, operation, rule, reference, sequence) ?? [],
  );
  return maxBy(slowPeriods, severityOf);
}

/** Ranks slow periods: the length times the log of the added time, and ten times that if it did not recover. */
function severityOf({ period, slowMs, calmMs, hasRecovered }: SlowPeriod): number {
  return (hasRecovered ? 1 : 10) * lengthOf(period) * Math.log(1 + slowMs - calmMs);
}

/**
 * The main slow period and those that overlap it, earliest first. It tries p50 before p95, and steps before
 * background steps, calls and requests, and stops at the first that has one.
 */
export function slowPeriodsOf(history: RunHistory): SlowPeriod[] {
  for (const rule of RULES) {
    for (const role of ROLES) {
      const slowPeriods = history
        .operationsOf(role)
        .flatMap((operation) => slowPeriodOf(history, operation, rule) ?? []);
      const main = maxBy(slowPeriods, severityOf);
      if (!main) continue;
      const together = slowPeriods.filter(
        ({ period }) => period.from < main.period.to && period.to > main.period.from,
      );
      return together.sort((a, b) => a.period.from - b.period.from || severityOf(b) - severityOf(a));
    }
  }
  return [];
}
