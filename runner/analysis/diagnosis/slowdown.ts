// Which step slowed, and when. Each is compared with itself at its calmest.
import { poolTimes, type Course } from './course.ts';
import { ROLES, type Wait } from '../../metrics/observations.ts';
import { highest, lengthOf, meanOver, median, type Span } from './spans.ts';
import { sumOf } from '../../core/numbers.ts';
import type { Histogram } from '../../metrics/histogram.ts';

/** With fewer times than this, a step cannot be judged. */
export const MIN_TIMES = 10;
const MIN_SLOW_SECONDS = 4;

interface Rule {
  of: 'p50' | 'p95';
  percent: number;
  /** How many times make a window, given how many there are in all. */
  windowSize(count: number): number;
  /** Beyond this, a window is slow. */
  limit(calm: Histogram): number;
}

const RULES: Rule[] = [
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

interface Window extends Span {
  times: Histogram;
  ms: number;
}

export interface Spell {
  wait: Wait;
  of: Rule['of'];
  /** From when its first slow response was asked for, until its last one came. */
  span: Span;
  /** Its slower half, in which to look for what was at its limit. */
  worst: Span;
  calm: Span;
  calmMs: number;
  slowMs: number;
  /** When it began. */
  users: number;
  /** In the last calm window before it; undefined if it was slow from the start. */
  usersBefore: number | undefined;
  /** It ended although the load stayed as high, so the load alone was not its cause. */
  hasPassed: boolean;
  /** How much of the added time passed in the page, with no call outstanding. */
  pageShare: number;
}

/** Times from a saturated generator are its own, and are left out. */
function windowsOf(course: Course, wait: Wait, size: number, percent: number): Window[] {
  const { sliceSeconds } = course.observations;
  const windows: Window[] = [];
  let from = 0;
  let count = 0;
  let parts: Histogram[] = [];
  wait.times.forEach((part, slice) => {
    const span = { from: slice * sliceSeconds, to: Math.min(course.whole.to, (slice + 1) * sliceSeconds) };
    if (!part || meanOver(course.saturated, span) >= 0.5) return;
    if (count === 0) from = span.from;
    parts.push(part);
    if ((count += part.count) < size) return;
    const times = poolTimes(parts);
    windows.push({ from, to: span.to, times, ms: times.percentileOrZero(percent) });
    [parts, count] = [[], 0];
  });
  return windows;
}

function pooled(windows: Window[]): Span & { times: Histogram } {
  const from = windows[0]?.from ?? 0;
  const to = windows.at(-1)?.to ?? 0;
  return { from, to, times: poolTimes(windows.map(({ times }) => times)) };
}

/** Runs of slow windows. One calm window does not end a run. */
function slowRuns(windows: Window[], limit: number): Window[][] {
  const runs: Window[][] = [];
  let last = -Infinity;
  windows.forEach((window, at) => {
    if (window.ms <= limit) return;
    if (at - last <= 2) runs.at(-1)?.push(...windows.slice(last + 1, at + 1));
    else runs.push([window]);
    last = at;
  });
  return runs;
}

function pageShare(course: Course, wait: Wait, calm: Span, slow: Span): number {
  const means = (span: Span): [page: number, all: number] => {
    const { count, sum } = course.times(wait, span);
    return [sumOf(wait.pageMs.slice(...course.slices(span)), (ms) => ms) / count, sum / count];
  };
  const [pageBefore, before] = means(calm);
  const [pageAfter, after] = means(slow);
  return after > before ? (pageAfter - pageBefore) / (after - before) : 0;
}

function spellOf(course: Course, wait: Wait, rule: Rule): Spell | undefined {
  const count = sumOf(wait.times, (times) => times?.count ?? 0);
  const size = rule.windowSize(count);
  const windows = count < MIN_TIMES ? [] : windowsOf(course, wait, size, rule.percent);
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
  const isLong = course.observations.sliceSeconds >= MIN_SLOW_SECONDS;

  const spells = slowRuns(windows, limit).flatMap((run): Spell | [] => {
    const slow = run.filter(({ ms }) => ms > limit);
    const first = run[0] as Window;
    const last = run.at(-1) as Window;
    // Few windows will do if they are far beyond the limit: an app that is nearly stuck ends few steps.
    const isGross = median(slow.map(({ ms }) => ms)) > 4 * limit;
    if (slow.length < (isGross ? (isLong ? 1 : 2) : 3) || slow.length < 0.7 * run.length) return [];
    const askedAt = ({ from, ms }: Window): number => Math.max(0, from - Math.floor(ms / 1000));
    const span = { from: askedAt(first), to: last.to };
    if (lengthOf(span) < MIN_SLOW_SECONDS || span.to < course.whole.from + MIN_SLOW_SECONDS) return [];

    const load = meanOver(course.load, span);
    const calmLater = calmWindows.filter(
      (one) => one.from >= span.to && meanOver(course.load, one) >= 0.9 * load,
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
    const from = Math.min(askedAt(top[0] as Window), ended.to - MIN_SLOW_SECONDS);
    const worst = { from: Math.max(course.whole.from, span.from, from), to: ended.to };
    return {
      wait,
      of: rule.of,
      span,
      worst,
      calm,
      calmMs: calm.times.percentileOrZero(rule.percent),
      slowMs: times.percentileOrZero(rule.percent),
      users: course.usersIn(
        before ? { from: span.from, to: span.from + Math.ceil(lengthOf(first) / 2) } : first,
      ),
      usersBefore: before && course.usersIn(before),
      hasPassed,
      pageShare: pageShare(course, wait, calm, ended),
    };
  });
  return highest(spells, weightOf);
}

/** A spell that lasts counts for more than one that passed, and then a longer and a slower one. */
function weightOf({ span, slowMs, calmMs, hasPassed }: Spell): number {
  return (hasPassed ? 1 : 10) * lengthOf(span) * Math.log(1 + slowMs - calmMs);
}

/** The spells of the steps that people feel most nearly, the one that began first in front. */
export function spellsOf(course: Course): Spell[] {
  for (const rule of RULES) {
    for (const role of ROLES) {
      const spells = course.waitsOf(role).flatMap((wait) => spellOf(course, wait, rule) ?? []);
      const main = highest(spells, weightOf);
      if (!main) continue;
      const together = spells.filter(({ span }) => span.from < main.span.to && span.to > main.span.from);
      return together.sort((a, b) => a.span.from - b.span.from || weightOf(b) - weightOf(a));
    }
  }
  return [];
}
