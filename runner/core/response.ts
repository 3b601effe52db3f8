// A step's response, worked out from what the journey did in it. docs/reference/results.md defines it.
import { covered } from './intervals.ts';
import type { Interval, PageWork, Wait } from './meter.ts';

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
  /** The page saw the state come: it was not there at an earlier look. */
  wasSeenComing?: boolean;
  /** For this long before `at`, nothing changed that could have shown the state already. */
  quietMs?: number;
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
  /** The browser's tab that it was aimed at. */
  page?: object;
  /** A pause in which the page goes on working. In any other, such as a dialog, the page waits for the user. */
  isThink?: boolean;
  /** A wait for something that the journey itself began with it, such as a timer or a request. */
  isOwnWork?: boolean;
}

export interface StepTimes {
  /** Null if the state that the step awaited came at an unknown moment of a think. */
  response: number | null;
  wall: number;
  server: number;
  /** Whether a part of the response was timed in Node, and not by the page. */
  driverClock: boolean;
  /** The browser's own work in the response: outside any call, and on the calls themselves. */
  pageWork: PageWork[];
  callWork: PageWork[];
}

/** Time between activities, beyond this, was spent awaiting something that we cannot see: a timer, a fetch. */
const GAP_MS = 5;
/** Reads that take longer than this in a row were waiting for something. */
const SLOW_READ_MS = 50;
/** A wait that took longer than this did not find its state already there. */
const SURE_WAIT_MS = 250;
/** A shorter think cannot hide when a state came. */
const MIN_THINK_MS = 25;
/** A wait that ends within this time of its state was not late. */
export const MIN_LAG_MS = 25;
const NO_WORK: PageWork[] = [];

/** A moment at which the response to an input may have ended. The latest one after an input counts. */
interface EndCandidate {
  /** When Node saw it, which decides the input that it belongs to. */
  seenAt: number;
  at: number;
  /** The time is from Node's clock, or is only a bound: the page could not give an exact one. */
  driver: boolean;
  /** `came`: the state came at `at`, whether the user was thinking or not. `by`: at some time up to `at`. */
  awaited?: 'came' | 'by';
  /** When the journey began to wait for the state. */
  waitedFrom?: number;
}

function endCandidatesOf(activities: Activity[], began: Stamp, ended: Stamp): EndCandidate[] {
  const candidates: EndCandidate[] = [];
  const byDriver = (at: number): number => candidates.push({ seenAt: at, at, driver: true });
  const byPage = (
    { at, exact }: Reached,
    seenAt: number,
    more?: Pick<EndCandidate, 'awaited' | 'waitedFrom'>,
  ): void => {
    if (at !== null) candidates.push({ seenAt, at: Math.min(at, seenAt), driver: !exact, ...more });
  };
  const byWait = (
    { kind, awaited, isOwnWork, began: { at: waitedFrom } }: Activity,
    seenAt: number,
  ): void => {
    const reached = awaited ?? { at: seenAt, exact: false };
    // A read or an input may have wanted its element only now, so it counts a think only if the element came late.
    if (kind !== 'wait' || isOwnWork) {
      byPage(reached, seenAt, reached.wasSeenComing ? { awaited: 'came' } : {});
      return;
    }
    const waitedMs = (reached.at ?? seenAt) - waitedFrom;
    const isDated =
      reached.exact || reached.wasSeenComing || waitedMs < 0 || (!awaited && waitedMs > SURE_WAIT_MS);
    byPage(reached, seenAt, { awaited: isDated ? 'came' : 'by', waitedFrom });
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
    } else if (actedAt === undefined) byWait(activity, end.at);
    else if (done) byPage(done, end.at);
    else byDriver(end.at);

    // The wait for an action's element belongs to the input before it.
    if (kind === 'input' && actedAt !== undefined) {
      if (awaited) byWait(activity, actedAt - 0.001);
      else if (actedAt - activity.began.at > GAP_MS) byDriver(actedAt - 0.001);
    }
  }
  noteGap(ended);
  return candidates;
}

function pausesAmong(activities: Activity[]): Interval[] {
  return activities.flatMap(({ kind, began, ended }) =>
    kind === 'pause' ? { from: began.at, to: ended?.at } : [],
  );
}

/** When the last thing came that a step awaited, by the page's clock. Undefined unless the page has dated a state. */
function lastArrival(began: Stamp, ended: Stamp, activities: Activity[]): number | undefined {
  if (!activities.some(({ awaited }) => typeof awaited?.at === 'number')) return undefined;
  return endCandidatesOf(activities, began, ended).reduce<number | undefined>(
    (last, { at }) => Math.max(last ?? at, at),
    undefined,
  );
}

/** How long a step went on after its last state had come, because Playwright had not yet looked. */
export function pollingLagMs(began: Stamp, ended: Stamp, activities: Activity[]): number {
  const lagMs = ended.at - Math.max(began.at, lastArrival(began, ended, activities) ?? ended.at);
  return lagMs > MIN_LAG_MS &&
    !activities.some(
      ({ kind, ended: paused }) => kind === 'pause' && (paused?.at ?? Infinity) > ended.at - lagMs,
    )
    ? lagMs
    : 0;
}

/** A step with no input waits from `from` to `to`. */
function timesWithoutInput(
  from: number,
  to: number,
  wall: number,
  waits: Wait[],
  response = wall,
): StepTimes {
  const isPoll = (wait: Wait): boolean => wait.since !== undefined && wait.since < from;
  const server = Math.min(
    response,
    covered(waits.some(isPoll) ? waits.filter((wait) => !isPoll(wait)) : waits, from, to),
  );
  return { response, wall, server, driverClock: false, pageWork: NO_WORK, callWork: NO_WORK };
}

/**
 * A step's times. Its response adds up the wait after each of its inputs. `activities` are in the order of their start.
 * `lateMs` is the `pollingLagMs` of the step that it follows at once.
 */
export function stepTimes(
  began: Stamp,
  ended: Stamp,
  activities: Activity[],
  serverWaits: Wait[],
  lateMs = 0,
): StepTimes {
  // The step of a protocol user who does not think in it, of which a worker may end 10,000 a second.
  if (activities.length === 0) return timesWithoutInput(began.at, ended.at, ended.at - began.at, serverWaits);
  const pauses = pausesAmong(activities);
  const thinks = pausesAmong(activities.filter(({ isThink }) => isThink));
  const blockingPauses = pausesAmong(activities.filter(({ isThink }) => !isThink));
  const withoutPauses = (from: number, to: number): number => to - from - covered(pauses, from, to);
  // A request that was already open, such as a long poll, is not what this input waits for. Nor are a poll's repeats.
  const waitsSince = (from: number): Wait[] =>
    serverWaits.filter((wait) => (wait.since ?? wait.from) >= from - 1);
  const wall = withoutPauses(began.at, ended.at);

  const inputs = activities
    .flatMap(({ actedAt }) => actedAt ?? [])
    .filter((at) => at <= ended.at)
    .sort((a, b) => a - b);
  if (inputs.length === 0) {
    const cameAt = lastArrival(began, ended, activities) ?? -Infinity;
    // Someone who had seen the earlier state at once would have waited for this one from then on.
    const from = cameAt > began.at - lateMs ? began.at - lateMs : began.at;
    const to =
      cameAt > from && cameAt < began.at ? cameAt : ended.at - pollingLagMs(began, ended, activities);
    return timesWithoutInput(from, to, wall, serverWaits, withoutPauses(from, to));
  }

  const candidates = endCandidatesOf(activities, began, ended);
  const times = {
    response: 0,
    wall,
    server: 0,
    driverClock: false,
    pageWork: [] as PageWork[],
    callWork: [] as PageWork[],
  };
  let isUnknown = false;
  [began.at, ...inputs].forEach((from, index) => {
    const until = inputs[index] ?? Infinity;
    const own = candidates.filter(({ seenAt, at }) => seenAt >= from && seenAt < until && at > from);
    const followsThink = ({ awaited, waitedFrom = from }: EndCandidate): boolean =>
      awaited === 'by' && covered(thinks, from, waitedFrom) > MIN_THINK_MS;
    let longest = { ms: 0, to: from, driver: false };
    for (const candidate of own) {
      const { at, driver, awaited } = candidate;
      const countsThinks = index > 0 && awaited !== undefined && !followsThink(candidate);
      const ms = countsThinks ? at - from - covered(blockingPauses, from, at) : withoutPauses(from, at);
      if (ms > longest.ms) longest = { ms, to: at, driver };
    }
    isUnknown ||= index > 0 && own.some(followsThink) && !own.some(({ awaited }) => awaited === 'came');
    const sentFrom = index === 0 ? from : Math.max(began.at, from - GAP_MS);
    const waits = waitsSince(sentFrom);
    const server = Math.min(longest.ms, covered(waits, sentFrom, longest.to));
    times.response += longest.ms;
    times.server += server;
    times.driverClock ||= longest.driver;
    times.pageWork.push({ from, to: longest.to, ms: longest.ms - server, mayIdle: true });
    const onWire = covered(
      waits.map((wait) => wait.onWire ?? wait),
      sentFrom,
      longest.to,
    );
    times.callWork.push({ from, to: longest.to, ms: Math.max(0, server - onWire) });
  });
  return isUnknown ? { ...times, response: null } : times;
}

/** What the user's own network has added to its waits. */
export interface NetworkDelays {
  /** Undefined unless it is slow. */
  latencyMs: number | undefined;
  /** The time in which the user was last offline. */
  offline: Interval | undefined;
}

/** The waits without a slow network's round trips and downloads, and without the time in which the user was offline. */
export function withoutNetwork(
  waits: Wait[],
  { latencyMs, offline }: NetworkDelays,
  endedAt: number,
): Wait[] {
  return waits.flatMap(({ from, to: end = endedAt, since, respondedAt = end, roundTrips = 1 }) => {
    const to = latencyMs === undefined ? end : Math.min(end, respondedAt) - roundTrips * latencyMs;
    const parts = offline
      ? [
          { from, to: Math.min(to, offline.from) },
          { from: Math.max(from, offline.to ?? Infinity), to },
        ]
      : [{ from, to }];
    return parts.flatMap((part) => (part.from < part.to ? { ...part, since } : []));
  });
}
