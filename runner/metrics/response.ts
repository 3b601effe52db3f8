// A step's response, worked out from what the journey did in it. docs/metrics.md defines it.
import type { Interval } from './meter.ts';

/** A time, and the turn of the event loop in which it was read. */
export interface Stamp {
  at: number;
  turn: number;
}

/** When the page reached a state. `at` is null if it was in that state all along. */
export interface Reached {
  at: number | null;
  /** False if the page could only give a bound. */
  exact: boolean;
}

/** One thing that a journey awaited. Times are ms since the epoch, on either clock. */
export interface Activity {
  /** A `read` asks the page something, and normally waits for nothing. */
  kind: 'input' | 'navigation' | 'wait' | 'read' | 'pause';
  began: Stamp;
  ended?: Stamp;
  /** When an input or navigation was set off, if it came to that. */
  actedAt?: number;
  /** An input that a script made, and not the keyboard or the mouse. */
  isScripted?: boolean;
  /** When the page had handled the input, or finished the navigation. */
  done?: Reached;
  /** When the state came that was waited for: for an input, its element being ready. */
  awaited?: Reached;
  failed?: boolean;
}

export interface StepTimes {
  response: number;
  wall: number;
  server: number;
  driverClock: boolean;
}

/** Time between activities, beyond this, was spent awaiting something that we cannot see: a timer, a fetch. */
const GAP_MS = 5;
/** Reads that take longer than this in a row were waiting for something. */
const SLOW_READ_MS = 50;

interface Mark {
  /** Where it belongs in the order of the journey's inputs. */
  seenAt: number;
  at: number;
  driver: boolean;
  /** Whether the page's time stands even if the user was thinking meanwhile. */
  despiteThinking?: boolean;
}

/** How much of `from`…`to` the intervals cover, counting no moment twice. */
function covered(intervals: Interval[], from: number, to: number): number {
  let [total, cursor] = [0, from];
  for (const interval of intervals.length > 1 ? intervals.toSorted((a, b) => a.from - b.from) : intervals) {
    const end = Math.min(to, interval.to ?? to);
    total += Math.max(0, end - Math.max(cursor, interval.from));
    cursor = Math.max(cursor, end);
  }
  return total;
}

function marksOf(activities: Activity[], began: Stamp, ended: Stamp): Mark[] {
  const marks: Mark[] = [];
  const byDriver = (at: number): number => marks.push({ seenAt: at, at, driver: true });
  const byPage = ({ at, exact }: Reached, seenAt: number, despiteThinking = false): void => {
    if (at !== null)
      marks.push({
        seenAt,
        at: Math.min(at, seenAt),
        driver: !exact,
        despiteThinking,
      });
  };
  let busyUntil = began;
  let readingSince: number | undefined;
  const noteGap = (next: Stamp): void => {
    if (next.turn !== busyUntil.turn && next.at - busyUntil.at > GAP_MS) byDriver(next.at);
  };

  for (const activity of activities) {
    const { kind, actedAt, done, awaited } = activity;
    const finished = activity.ended && activity.ended.at <= ended.at ? activity.ended : undefined;
    const end = finished ?? ended;
    noteGap(activity.began);
    if (end.at > busyUntil.at) busyUntil = end;
    readingSince = kind === 'read' && !awaited ? (readingSince ?? activity.began.at) : undefined;

    if (kind === 'pause') continue;
    if (!finished || activity.failed) byDriver(end.at);
    else if (readingSince !== undefined) {
      if (end.at - readingSince > SLOW_READ_MS) byDriver(end.at);
    } else if (actedAt === undefined) {
      // A mere bound that is no earlier than the wait itself would only measure the thinking.
      if (awaited)
        byPage(awaited, end.at, kind === 'wait' && (awaited.exact || (awaited.at ?? 0) < activity.began.at));
      else byDriver(end.at);
    } else if (done) byPage(done, end.at);
    else byDriver(end.at);

    // The wait for an action's element belongs to the input before it.
    if (kind === 'input' && actedAt !== undefined) {
      if (awaited) byPage(awaited, actedAt - 0.001);
      else if (actedAt - activity.began.at > GAP_MS) byDriver(actedAt - 0.001);
    }
  }
  noteGap(ended);
  return marks;
}

/** `activities` are in the order in which they began. */
export function stepTimes(
  began: Stamp,
  ended: Stamp,
  activities: Activity[],
  serverWaits: Interval[],
): StepTimes {
  // The step of a protocol user who does not think in it, of which a worker may end 10,000 a second.
  if (activities.length === 0) {
    const wall = ended.at - began.at;
    const server = Math.min(wall, covered(serverWaits, began.at, ended.at));
    return { response: wall, wall, server, driverClock: false };
  }
  const pauses = activities.flatMap(({ kind, began, ended }) =>
    kind === 'pause' ? { from: began.at, to: ended?.at } : [],
  );
  const awake = (from: number, to: number): number => to - from - covered(pauses, from, to);
  // A request that was already open, such as a long poll, is not what this input waits for.
  const onServer = (from: number, to: number): number =>
    covered(
      serverWaits.filter((wait) => wait.from >= from - 1),
      from,
      to,
    );
  const wall = awake(began.at, ended.at);

  const inputs = activities
    .flatMap(({ actedAt }) => actedAt ?? [])
    .filter((at) => at <= ended.at)
    .sort((a, b) => a - b);
  if (inputs.length === 0) {
    const server = Math.min(wall, covered(serverWaits, began.at, ended.at));
    return { response: wall, wall, server, driverClock: false };
  }

  const marks = marksOf(activities, began, ended);
  const times = { response: 0, wall, server: 0, driverClock: false };
  [began.at, ...inputs].forEach((from, index) => {
    const until = inputs[index] ?? Infinity;
    let longest = { ms: 0, to: from, driver: false };
    for (const { seenAt, at, driver, despiteThinking } of marks) {
      if (seenAt < from || seenAt >= until || at <= from) continue;
      const ms = despiteThinking && index > 0 ? at - from : awake(from, at);
      if (ms > longest.ms) longest = { ms, to: at, driver };
    }
    times.response += longest.ms;
    times.server += Math.min(
      longest.ms,
      onServer(index === 0 ? from : Math.max(began.at, from - GAP_MS), longest.to),
    );
    times.driverClock ||= longest.driver;
  });
  return times;
}
