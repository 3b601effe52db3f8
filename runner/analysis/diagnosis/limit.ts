// What held the app back: the answer that response times and CPU give, before any finding that is more exact.
import type { Finding } from '../../core/diagnosis.ts';
import { formatMs, formatPercent, plural } from '../../core/format.ts';
import type { RunHistory } from './run-history.ts';
import { busiest, costs, cpuFinding, isPlainlyFull, limitAmong, peakUsage } from './cpu.ts';
import { FULL } from './fullness.ts';
import type { TimedOperation } from '../../metrics/observations.ts';
import { forwarderOf, isDatabaseServer, usageOf, type Server, type ServerUsage } from './servers.ts';
import { MIN_SAMPLES, type SlowPeriod } from './slowdown.ts';
import { maxBy, lengthOf, type Period } from './periods.ts';
import type { Histogram } from '../../metrics/histogram.ts';
import { alwaysSlow, isIdle, mayBeWork, waitingFinding } from './waiting.ts';
import { levels, listed, seconds, sentences, share } from './words.ts';

const MIN_SECONDS = 5;
/** With no lighter load to compare it with, a step that takes this long may have been slowed all along. */
const NOTICED_MS = 1000;

export interface Limit {
  bottleneck: string;
  /** What the responses did, in a sentence. */
  lead: string;
  finding?: Finding;
  /** Sentences that follow the finding's. */
  more: string[];
  open: string[];
}

export function usagesIn(history: RunHistory, servers: Server[], period: Period): ServerUsage[] {
  return servers.flatMap((server) => usageOf(history, server, period) ?? []);
}

function slowdownSentence(history: RunHistory, slowPeriod: SlowPeriod): string {
  const { operation, of, period, users, usersBefore, calmMs, slowMs, hasRecovered: hasPassed } = slowPeriod;
  const name = history.label(operation);
  const figure = of === 'p50' ? 'median' : 'p95';
  const crowd = plural(users, 'user');
  const change = `its ${figure} went from ${formatMs(calmMs)} to ${formatMs(slowMs)}`;
  if (usersBefore === undefined)
    return `${name} was slow from the start, already with ${crowd}: at worst its ${figure} was ${formatMs(slowMs)}, against ${formatMs(calmMs)} at its calmest.`;
  if (hasPassed)
    return `${name} was slowest from ${seconds(period.from)} to ${seconds(period.to)}, with ${crowd}, and less slow afterwards: its ${figure} was ${formatMs(slowMs)}, against ${formatMs(calmMs)} at its calmest.`;
  const earlier = history.usersIn({ from: Math.floor(period.from / 2), to: Math.ceil(0.75 * period.from) });
  if (period.from >= MIN_SECONDS && earlier >= 0.97 * users)
    return `${name} slows after ${seconds(period.from)}, with ${crowd} and no more than before: ${change}.`;
  if (usersBefore < 0.6 * users && users - usersBefore > 5)
    return `${name} slows between ${usersBefore} and ${crowd}: ${change}.`;
  return `${name} slows from ${crowd} on: ${change}.`;
}

/** Why responses were slow in a period. */
function whySlow(
  history: RunHistory,
  servers: Server[],
  operation: TimedOperation,
  period: Period,
  slowPeriod?: SlowPeriod,
): Omit<Limit, 'lead'> {
  const usages = usagesIn(history, servers, period);
  const unknown = (...open: string[]): Omit<Limit, 'lead'> => ({
    bottleneck: 'unknown',
    more: [`The cause is unknown${usages.length > 0 ? `: ${levels(usages)}` : ''}.`],
    open,
  });
  const full = limitAmong(usages);
  if (history.isWithheld(operation, 'p95') && (full?.full ?? 0) < FULL)
    return unknown(
      `Much of the time of ${history.label(operation)} was its pages' wait for the generator's cores. Fewer browsers at once would show the app's own share.`,
    );
  // A page may wait for data that a full server pushes. One that only shares its cores with the server is no such case.
  if (slowPeriod && slowPeriod.pageShare > 0.7 && (full?.full ?? 0) < FULL)
    return unknown(
      `${formatPercent(100 * Math.min(1, slowPeriod.pageShare))} of the added time passed with no call to the server outstanding. The page may have had more to draw, or have waited for data that the server pushes; --trace shows which.`,
    );

  if (full) {
    const finding = cpuFinding(
      history,
      full,
      usages.filter((usage) => usage !== full),
      slowPeriod?.calm,
    );
    return { bottleneck: full.server.name, finding, more: costs(history, full), open: [] };
  }
  if (servers.length === 0)
    return unknown(
      'No probe sampled the server. Add one for the app and one for its database, such as --probe app=ssh://user@host?port=3000.',
    );
  const forwarder = servers.find((server) => forwarderOf(history, server));
  if (
    forwarder &&
    servers.every((server) => forwarderOf(history, server) ?? isDatabaseServer(history, server))
  )
    return unknown(
      `${forwarder.name} is ${forwarderOf(history, forwarder)}, which only passes connections on. Add a probe for the app behind it, such as --probe app=pid:N.`,
    );
  const unseen = servers.filter((server) => !usages.some((usage) => usage.server === server));
  // A probe that never tells CPU, such as that of a remote MongoDB, is no gap.
  const lost = unseen.filter(
    ({ name }) =>
      history.samples(name, period).length === 0 || history.measured.probes[name]?.cpu.mean !== null,
  );
  const noCpu = sentences(
    unseen.length > 0 &&
      `There are no CPU figures from ${listed(unseen.map(({ name }) => name))} for the slow seconds. A probe through ssh goes on answering while a server is stuck, and tells its CPU.`,
  );
  if (usages.length === 0 || lost.length > 0) return unknown(...noCpu);
  const busy = usages.find((usage) => !isIdle(usage));
  if (busy)
    return unknown(
      `${busy.server.name} was busy, but not plainly full. A run with half as many users again would show whether it fills up.`,
      ...noCpu,
    );
  if (mayBeWork(history, operation, period, usages))
    return unknown(
      'No probe was full, yet their CPU could account for that time. A profile, from an inspect:// probe or py-spy, would show it. So would more users: the one that does the work will fill up.',
      ...noCpu,
    );
  return {
    bottleneck: 'waiting',
    finding: waitingFinding(history, servers, usages, operation, period),
    more: [],
    open: noCpu,
  };
}

/** The times from the start until there were half as many as `users`. */
function lightTimes(history: RunHistory, operation: TimedOperation, users: number): Histogram {
  return history.times(operation, {
    from: 0,
    to: Math.max(
      0,
      history.users.findIndex((level) => level > users / 2),
    ),
  });
}

/** Whether the app answered about as quickly in a period as it did with half the users or fewer. */
function keptPace(history: RunHistory, operation: TimedOperation, period: Period): boolean {
  const before = lightTimes(history, operation, history.usersIn(period));
  return (
    before.count >= MIN_SAMPLES &&
    history.times(operation, period).percentileOrZero(50) < 1.5 * before.percentileOrZero(50)
  );
}

/** A run that began at full load shows only that nothing got worse. */
function noSlowdown(history: RunHistory, main: TimedOperation): Omit<Limit, 'more'> {
  const most = plural(history.mostUsers, 'user');
  if (lightTimes(history, main, history.mostUsers).count >= MIN_SAMPLES / 2)
    return { bottleneck: 'none', lead: `Nothing slowed down with up to ${most}.`, open: [] };
  const medianOf = (operation: TimedOperation): number =>
    history.times(operation, history.whole).percentileOrZero(50);
  const slowest = maxBy(history.operationsOf(main.role), medianOf) ?? main;
  const median = history.isWithheld(slowest, 'p50')
    ? ''
    : `, with a median of ${formatMs(medianOf(slowest))}`;
  return {
    bottleneck: medianOf(slowest) < NOTICED_MS ? 'none' : 'unknown',
    lead: `Nothing got slower during the run, with up to ${most}. The slowest was ${history.label(slowest)}${median}.`,
    open: [
      'Too few steps ran under a lighter load to compare with. A long --ramp would show whether fewer users get quicker answers.',
    ],
  };
}

/** `main` is what users waited for most often. */
export function limitOf(
  history: RunHistory,
  servers: Server[],
  main: TimedOperation | undefined,
  [slowPeriod]: SlowPeriod[],
): Limit {
  if (slowPeriod)
    return {
      lead: slowdownSentence(history, slowPeriod),
      ...whySlow(history, servers, slowPeriod.operation, slowPeriod.worst, slowPeriod),
    };

  const peak = busiest(history, servers);
  const { whole } = history;
  const most = plural(history.mostUsers, 'user');
  if (peak && isPlainlyFull(peak)) {
    const others = usagesIn(history, servers, peak.period).filter(({ server }) => server !== peak.server);
    const finding = cpuFinding(history, peak, others);
    const times = main && history.times(main, peak.period);
    const crowd = plural(history.usersIn(peak.period), 'user');
    if (main && keptPace(history, main, peak.period))
      return {
        bottleneck: 'none',
        lead: `Nothing slowed down with up to ${most}, but there is little room.`,
        finding,
        more: [],
        open: [],
      };
    return {
      bottleneck: peak.server.name,
      lead:
        main && times?.count
          ? `With ${crowd}, ${history.label(main)} took ${formatMs(times.percentileOrZero(50))} at the median.`
          : `There were ${crowd}.`,
      finding,
      more: costs(history, peak),
      open: [
        'The run does not show at how many users responses begin to slow. A longer --ramp from a light load would.',
      ],
    };
  }

  const slow = alwaysSlow(history);
  if (slow) {
    const lead = `${history.label(slow.operation)} took ${formatMs(slow.ms)} at the median, and was about as slow throughout.`;
    return { lead, ...whySlow(history, servers, slow.operation, slow.period) };
  }
  if (!main || lengthOf(whole) < MIN_SECONDS || history.times(main, whole).count < MIN_SAMPLES) {
    return {
      bottleneck: 'unknown',
      lead: 'There is too little evidence for a diagnosis.',
      more: [],
      open: [
        `It takes ${MIN_SECONDS} seconds and ${MIN_SAMPLES} times of one step or call, and best a rising load: --users 50 --ramp 1m --duration 2m.`,
      ],
    };
  }
  // This stands beside the probe's mean and its peak second, which count all threads and may both be higher.
  // It includes the cold start, since a burst is at its densest then.
  const top = peakUsage(history, servers);
  const more = sentences(
    top &&
      `Over its fullest ${seconds(lengthOf(top.period))}, ${top.server.name} averaged ${share(top, 0.5)}.`,
  );
  return { ...noSlowdown(history, main), more };
}
