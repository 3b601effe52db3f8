// Which step slowed, and when. Each is compared with itself at its calmest.
import { poolTimes, type RunHistory } from './run-history.ts';
import { ROLES, type Wait } from '../../metrics/observations.ts';
import { highest, lengthOf, meanOver, median, type Period } from './periods.ts';
import { sumOf } from '../../core/numbers.ts';
import type { Histogram } from '../../metrics/histogram.ts';

/** With fewer times than this, a step cannot be judged. */
export const MIN_TIMES = 10;
const MIN_SLOW_SECONDS = 4;

interface SlowdownRule {
  of: 'p50' | 'p95';
  percent: number;
  /** How many times make a window, given how many there are in all. */
  windowSize(count: number): number;
  /** Beyond this, a window is slow. */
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
  // For trouble that only some of the users meet.
  { of: 'p95', percent: 95, windowSize: () => 60, limit: (calm) => 100 + 3 * calm.percentileOrZero(95) },
];

interface TimeWindow extends Period {
  times: Histogram;
  ms: number;
}

/** A stretch of the run in which one step or call was slow. */
export interface SlowPeriod {
  wait: Wait;
  of: SlowdownRule['of'];
  /** From when its first slow response was asked for, until its last one came. */
  period: Period;
  /** Its slower half, in which to look for what was at its limit. */
  worst: Period;
  calm: Period;
  calmMs: number;
  slowMs: number;
  /** How many users there were when it began. */
  users: number;
  /** The users in the last calm window before it; undefined if it was slow from the start. */
  usersBefore: number | undefined;
  /** It ended although the load stayed as high, so the load alone was not its cause. */
  hasPassed: boolean;
  /** How much of the added time passed in the page, with no call outstanding. */
  pageShare: number;
}

/** Times from a saturated generator are its own, and are left out. */
function windowsOf(history: RunHistory, wait: Wait, size: number, percent: number): TimeWindow[] {
  const { sliceSeconds } = history.observations;
  const windows: TimeWindow[] = [];
  let from = 0;
  let count = 0;
  let parts: Histogram[] = [];
  wait.times.forEach((part, slice) => {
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

/** Runs of slow windows. One calm window does not end a run. */
function slowRuns(windows: TimeWindow[], limit: number): TimeWindow[][] {
  const runs: TimeWindow[][] = [];
  let last = -Infinity;
  windows.forEach((window, at) => {
    if (window.ms <= limit) return;
    if (at - last <= 2) runs.at(-1)?.push(...windows.slice(last + 1, at + 1));
    else runs.push([window]);
    last = at;
  });
  return runs;
}

function pageShare(history: RunHistory, wait: Wait, calm: Period, slow: Period): number {
  const means = (period: Period): [page: number, all: number] => {
    const { count, sum } = history.times(wait, period);
    return [sumOf(wait.pageMs.slice(...history.slices(period)), (ms) => ms) / count, sum / count];
  };
  const [pageBefore, before] = means(calm);
  const [pageAfter, after] = means(slow);
  return after > before ? (pageAfter - pageBefore) / (after - before) : 0;
}

function slowPeriodOf(history: RunHistory, wait: Wait, rule: SlowdownRule): SlowPeriod | undefined {
  const count = sumOf(wait.times, (times) => times?.count ?? 0);
  const size = rule.windowSize(count);
  const windows = count < MIN_TIMES ? [] : windowsOf(history, wait, size, rule.percent);
  // The calmest of many short stretches is calm by luck, so a stretch has 20 times where the run can spare them.
  const stretches = windows.flatMap((first, at) => {
    const needed = Math.max(size, Math.min(20, count / 5));
    let end = at + 1;
    let have = first.times.count;
    while (have < needed && end < windows.length) have += windows[end++]?.times.count ?? 0;
    return have < needed ? [] : pooled(windows.slice(at, end));
  });
  const calm = highest(stretches, ({ times }) => -rule.limit(times));
  if (!calm) return undefined;
  const limit = rule.limit(calm.times);
  const calmWindows = windows.filter(({ ms }) => ms <= limit);
  const isLong = history.observations.sliceSeconds >= MIN_SLOW_SECONDS;

  const slowPeriods = slowRuns(windows, limit).flatMap((run): SlowPeriod | [] => {
    const slow = run.filter(({ ms }) => ms > limit);
    const first = run[0] as TimeWindow;
    const last = run.at(-1) as TimeWindow;
    // Few windows will do if they are far beyond the limit: an app that is nearly stuck ends few steps.
    const isGross = median(slow.map(({ ms }) => ms)) > 4 * limit;
    const fewest = isLong ? 1 : 2;
    if (slow.length < (isGross ? fewest : 3) || slow.length < 0.7 * run.length) return [];
    const askedAt = ({ from, ms }: TimeWindow): number => Math.max(0, from - Math.floor(ms / 1000));
    const period = { from: askedAt(first), to: last.to };
    if (lengthOf(period) < MIN_SLOW_SECONDS || period.to < history.whole.from + MIN_SLOW_SECONDS) return [];

    const load = meanOver(history.load, period);
    const calmLater = calmWindows.filter(
      (one) => one.from >= period.to && meanOver(history.load, one) >= 0.9 * load,
    );
    const hasPassed = sumOf(calmLater, lengthOf) >= MIN_SLOW_SECONDS;
    const before = calmWindows.findLast(({ to }) => to <= first.from);
    // Slow at first and then quick under the same load is a cold start.
    if (hasPassed && !before) return [];

    const middle = median(slow.map(({ ms }) => ms));
    const top = run.slice(
      run.findIndex(({ ms }) => ms >= middle),
      run.findLastIndex(({ ms }) => ms >= middle) + 1,
    );
    const { times, ...ended } = pooled(top);
    // Windows of a few times each can pass the limit by chance, one after another.
    if (times.percentileOrZero(rule.percent) <= limit) return [];
    const from = Math.min(askedAt(top[0] as TimeWindow), ended.to - MIN_SLOW_SECONDS);
    const worst = { from: Math.max(history.whole.from, period.from, from), to: ended.to };
    return {
      wait,
      of: rule.of,
      period,
      worst,
      calm,
      calmMs: calm.times.percentileOrZero(rule.percent),
      slowMs: times.percentileOrZero(rule.percent),
      users: history.usersIn(
        before ? { from: period.from, to: period.from + Math.ceil(lengthOf(first) / 2) } : first,
      ),
      usersBefore: before && history.usersIn(before),
      hasPassed,
      pageShare: pageShare(history, wait, calm, ended),
    };
  });
  return highest(slowPeriods, weightOf);
}

/** A slow period that lasts counts for more than one that passed, and then a longer and a slower one. */
function weightOf({ period, slowMs, calmMs, hasPassed }: SlowPeriod): number {
  return (hasPassed ? 1 : 10) * lengthOf(period) * Math.log(1 + slowMs - calmMs);
}

/** The slow periods of the steps that people feel most nearly, the one that began first in front. */
export function slowPeriodsOf(history: RunHistory): SlowPeriod[] {
  for (const rule of RULES) {
    for (const role of ROLES) {
      const slowPeriods = history.waitsOf(role).flatMap((wait) => slowPeriodOf(history, wait, rule) ?? []);
      const main = highest(slowPeriods, weightOf);
      if (!main) continue;
      const together = slowPeriods.filter(
        ({ period }) => period.from < main.period.to && period.to > main.period.from,
      );
      return together.sort((a, b) => a.period.from - b.period.from || weightOf(b) - weightOf(a));
    }
  }
  return [];
}
