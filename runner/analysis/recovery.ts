// How a run came through each of its disruptions. docs/reference/verdict.md gives the method in words.
import type { DisruptionSummary } from '../core/disruptions.ts';
import type { LoggedDisruption, Responses } from '../metrics/disruptions.ts';
import type { Fold } from '../metrics/fold.ts';
import { ROLES, type Role } from '../metrics/observations.ts';

/** An app is slow while more than this share of its responses are. */
const SLOW_SHARE = 0.2;
/** After this long and this many responses without being slow, a later slowdown has another cause. */
const CALM = { seconds: 10, responses: 10 };

export interface Recovery {
  disruption: LoggedDisruption;
  summary: DisruptionSummary;
  /** The second after the last in which it was felt. */
  untilSecond: number;
}

/**
 * The last second of the slow time, or -1 if there was none. It is where the running sum of slow responses, less their
 * tolerated share, is highest, so a slow one now and then does not prolong it. The slow time may begin up to `feltUntil`.
 */
function lastSlowSecond(seconds: [number, Responses][], feltUntil: number): number {
  let sum = 0;
  let highest = 0;
  let last = -1;
  let since = 0;
  for (const [second, { all, slow }] of seconds) {
    sum += slow - SLOW_SHARE * all;
    since += all;
    if (sum > highest) {
      highest = sum;
      last = second;
      since = 0;
    }
    if (second <= feltUntil) {
      sum = 0;
      highest = 0;
    } else if (second > Math.max(last, feltUntil) + CALM.seconds && since >= CALM.responses) break;
  }
  return last;
}

/** The seconds that are this disruption's: up to the next one that begins after it is over. */
function responsesAfter(
  { disruptions }: Fold,
  own: LoggedDisruption,
  feltSecond: number,
  role: Role,
): [number, Responses][] {
  const next = disruptions.all.find(({ second }) => second > feltSecond)?.second ?? Infinity;
  return [...disruptions.seconds]
    .flatMap(([second, { responses }]): [number, Responses][] => {
      const ofRole = responses.get(role);
      return ofRole && second >= own.second && second < next ? [[second, ofRole]] : [];
    })
    .sort(([a], [b]) => a - b);
}

function recoveryOf(fold: Fold, disruption: LoggedDisruption): Recovery {
  const { totals } = fold;
  const { kind, second, atMs, forMs, over, index } = disruption;
  const tags = { detail: String(index) };
  const count = (what: string): number => totals.count(`disruption.${what}`, tags);
  const reconnect = totals.timing('disruption.reconnect', tags);
  const downMs = over?.downUntilMs ? over.downUntilMs - atMs : 0;
  const feltMs = Math.max(forMs, downMs, totals.timing('disruption.effect', tags).max ?? 0);
  const feltSecond = Math.floor((atMs + feltMs) / 1000);
  // A command may do its harm at any time while it runs, and a user who has reconnected has yet to be answered.
  const feltUntil = Math.max(feltSecond + 1, over?.second ?? 0);
  const byRole = ROLES.map((role) => responsesAfter(fold, disruption, feltSecond, role));
  const slowSecond = Math.max(...byRole.map((seconds) => lastSlowSecond(seconds, feltUntil)));
  const hasUsual = byRole
    .flat()
    .some(([at, { all, slow }]) => at > slowSecond && at >= feltSecond && all > slow);
  // A step that had not run before has no usual time. If nothing stayed slow, it is enough that users went on.
  const wentOn =
    reconnect.count > 0 || fold.timeline.moments.slice(feltSecond).some(({ visits }) => visits.passed > 0);
  const isBack = hasUsual || (slowSecond <= feltUntil && wentOn);
  const recoveredMs =
    slowSecond > feltSecond || (slowSecond >= 0 && feltMs === 0) ? 1000 * (slowSecond + 1) - atMs : feltMs;
  return {
    disruption,
    untilSecond: Math.max(slowSecond, feltSecond) + 1,
    summary: {
      kind,
      second,
      users: count('users'),
      reconnect,
      notReconnected: count('notReconnected'),
      recoveredMs: isBack && (kind !== 'command' || over) ? Math.round(recoveredMs) : null,
      failedVisits: count('failedVisits'),
      brokenCalls: count('calls'),
    },
  };
}

export function recoveriesOf(fold: Fold): Recovery[] {
  return fold.disruptions.all.map((disruption) => recoveryOf(fold, disruption));
}
