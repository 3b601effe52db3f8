// Sessions that a server keeps after their users have left.
import type { Finding } from '../../core/diagnosis.ts';
import type { SampleEvent } from '../../core/probes.ts';
import { formatCount, plural } from '../../core/format.ts';
import { GAUGE_METRICS } from '../../metrics/registry.ts';
import type { RunHistory } from './run-history.ts';
import { isDatabaseServer, type Server } from './servers.ts';
import { seconds } from './words.ts';

const MIN_KEPT = 10;
/** Servers wait a little for a client to come back. Meteor 3.5 keeps its session for 15 s, though not its socket. */
const GRACE_SECONDS = { socket: 10, session: 20 };
/** MongoDB's driver opens up to this many connections while an app is behind, and keeps them. */
const POOL_SOCKETS = 100;
/** Beyond this many, even a small share of the sessions is no pool and no chance. */
const MANY = 200;
/** A browser opens this many connections to one host, beside its WebSocket. */
const BROWSER_SOCKETS = 6;

interface SessionGauge {
  /** Such as `open sockets`. */
  what: string;
  read(sample: SampleEvent): number | undefined;
  /** How many more it may show for each user who is there. */
  slack: number;
  /** How many more it may show in all. */
  pool: number;
  graceSeconds: number;
}

/** At the end of each second: the visits or sessions that are open, and how many have ended so far. */
function turnover({ fold }: RunHistory): { open: number; left: number }[] {
  const hasSessions = GAUGE_METRICS.some(
    ({ gauge, needs }) => gauge === 'sessions' && needs && fold.totals.has(needs),
  );
  let users = 0;
  let sessions = 0;
  let arrived = 0;
  return fold.timeline.moments.map(({ gauges, visits, activity }) => {
    users += gauges.users.net;
    sessions += gauges.sessions.net;
    arrived += activity.arrivals - visits.dropped;
    return { open: hasSessions ? sessions : users, left: arrived - users };
  });
}

function gaugesOf({ fold }: RunHistory, samples: SampleEvent[], wasSlow: boolean): SessionGauge[] {
  const hasBrowsers = fold.run.plan.scenarios.some(({ kind }) => kind !== 'protocol');
  const named = Object.keys(samples.at(-1)?.series ?? {}).filter((name) => /session|connection/i.test(name));
  return [
    ...named.map((name): SessionGauge => ({
      what: name,
      read: ({ series }) => series?.[name],
      slack: 0,
      pool: 0,
      graceSeconds: GRACE_SECONDS.session,
    })),
    {
      what: 'the number of open sockets',
      read: ({ sockets }) => sockets,
      slack: hasBrowsers ? BROWSER_SOCKETS : 1,
      pool: wasSlow ? POOL_SOCKETS : 0,
      graceSeconds: GRACE_SECONDS.socket,
    },
  ];
}

function judgeGauge(
  name: string,
  gauge: SessionGauge,
  samples: SampleEvent[],
  ours: ReturnType<typeof turnover>,
): Finding | undefined {
  const points = samples.flatMap((sample) => {
    const held = gauge.read(sample);
    const own = ours[sample.second];
    return held === undefined || !own ? [] : { second: sample.second, held, open: own.open, left: own.left };
  });
  const first = points[0];
  const last = points.at(-1);
  if (!first || !last) return undefined;
  type Point = typeof first;
  const keptBetween = (a: Point, b: Point): number =>
    b.held - a.held - (b.open - a.open) - gauge.slack * Math.max(0, b.open - a.open);
  const kept = Math.round(keptBetween(first, last));
  const left = last.left - first.left;
  if (kept < MIN_KEPT + gauge.pool || left < MIN_KEPT || kept < (kept >= MANY ? 0.05 : 0.5) * left)
    return undefined;

  // A pool fills up, and a grace period reaches a level. What is kept for good grows as long as users leave.
  const after = (count: number): Point => points.find((point) => point.left - first.left >= count) ?? last;
  const third = after(left / 3);
  const twoThirds = after((2 * left) / 3);
  const keepsPace = (a: Point, b: Point): boolean =>
    b.left > a.left && keptBetween(a, b) >= (0.5 * kept * (b.left - a.left)) / left;
  // Even if those that it holds are the latest to leave, the oldest of them has been gone this long.
  const age = last.second - after(Math.max(1, left - kept)).second;
  if (!keepsPace(third, twoThirds) || !keepsPace(twoThirds, last) || age < gauge.graceSeconds)
    return undefined;
  return {
    kind: 'kept-sessions',
    probe: name,
    text: `${name} keeps sessions after their users have left: about ${formatCount(kept)}, after ${plural(left, 'visit')}.`,
    evidence: [
      `On ${name}, ${gauge.what} went from ${formatCount(first.held)} to ${formatCount(last.held)}, while those that busload held open went from ${formatCount(first.open)} to ${formatCount(last.open)}.`,
      `The difference grew in step with the visits that ended, which is a correlation. Some had been gone for ${seconds(age)} or more.`,
    ],
    next: 'Read that figure again two minutes after the run. If it has fallen, the server only waits for heartbeats to time out. If not, look at what runs when a connection closes, and at any proxy in front.',
  };
}

export function keptSessions(history: RunHistory, server: Server, wasSlow: boolean): Finding | undefined {
  // A worker that died did not close its sessions as a user would.
  if (history.fold.losses.size > 0) return undefined;
  // A database's connections are the app's pool, and no user's.
  if (isDatabaseServer(history, server)) return undefined;
  const ours = turnover(history);
  const all = server.probes.map((probe) => history.samples(probe, { from: 0, to: history.whole.to }));
  const findings = all.flatMap((samples) =>
    gaugesOf(history, samples, wasSlow).flatMap(
      (gauge) => judgeGauge(server.name, gauge, samples, ours) ?? [],
    ),
  );
  return findings[0];
}
