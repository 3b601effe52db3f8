// Slow responses with no busy probe.
import type { Finding } from '../../core/diagnosis.ts';
import { formatCount, formatMs } from '../../core/format.ts';
import { COLD_SECONDS, poolTimes, type RunHistory } from './run-history.ts';
import { hostEvidence, pressure } from './cpu.ts';
import { FULL, IDLE, ONE_CORE } from './fullness.ts';
import type { TimedOperation } from '../../metrics/observations.ts';
import { samplesWith, type Server, type ServerUsage } from './servers.ts';
import { MIN_SAMPLES } from './slowdown.ts';
import { maxBy, lengthOf, meanOf, type Period } from './periods.ts';
import { sumOf } from '../../core/numbers.ts';
import { during, levels, sentences } from './words.ts';

/** A call that always takes this long is slow, with no calmer time to compare it with. */
const SLOW_CALL_MS = 200;
/** A call is also slow if it takes this long, and three times its quickest. */
const QUEUED_CALL_MS = 100;

/** Less CPU than this for each response may be an idle server's own. */
const COSTLY_CALL_MS = 30;

/** A delivery to thousands takes a while on any server. */
const SLOW_DELIVERY_MS = 1000;

/** A step may hold any number of calls, so only a single call can be slow by its time alone. */
export function alwaysSlow(
  history: RunHistory,
): { operation: TimedOperation; period: Period; ms: number } | undefined {
  const { scenarios } = history.fold.run.plan;
  const period = { from: Math.max(history.whole.from, COLD_SECONDS), to: history.whole.to };
  const slow = history.operations.flatMap((operation) => {
    const scenario = scenarios.find(({ name }) => name === operation.scenario);
    // A browser's requests include downloads and long polls, and a slowed network is the user's own doing.
    const isCall =
      operation.role === 'call' || (operation.role === 'request' && scenario?.kind === 'protocol');
    if (!(isCall || operation.role === 'delivery') || scenario?.network) return [];
    const times = history.times(operation, period);
    const ms = times.percentileOrZero(50);
    if (!isCall && ms < SLOW_DELIVERY_MS) return [];
    const isQueued = ms >= QUEUED_CALL_MS && ms >= 3 * poolTimes(operation.times).percentileOrZero(0);
    return times.count >= MIN_SAMPLES && (ms >= SLOW_CALL_MS || isQueued) ? { operation, period, ms } : [];
  });
  return maxBy(slow, ({ ms }) => ms);
}

/** A process with many threads that uses just one core may be held back by one of them. */
export function isIdle(usage: ServerUsage): boolean {
  const { full, cpu, limit } = usage;
  return full !== null && pressure(usage) < IDLE && (limit === 'thread' || cpu < FULL || cpu > ONE_CORE);
}

/** A few users do not fill a server, and yet their time may all be its work. */
export function mayBeWork(
  history: RunHistory,
  operation: TimedOperation,
  period: Period,
  usages: ServerUsage[],
): boolean {
  // All who receive one send wait through the same work.
  const { sent = 1, received = 1 } =
    (operation.role === 'delivery' && history.measured.deliveries?.[operation.name]) || {};
  const times = history.times(operation, period);
  const cpuMs = sumOf(usages, ({ cpu }) => 10 * cpu * lengthOf(period));
  // Calls that come together wait for each other's work too. The quickest of them shows that of one.
  const isOneCall = cpuMs / times.count >= Math.max(COSTLY_CALL_MS, times.percentileOrZero(5) / 2);
  return isOneCall || cpuMs >= times.sum / Math.max(1, received / sent) / 2;
}

function waitingEvidence(history: RunHistory, server: Server, period: Period): string[] {
  const delay =
    meanOf(samplesWith(history, server, period, 'loopDelay'), ({ loopDelay }) => loopDelay?.maxMs) ?? 0;
  const queued = meanOf(samplesWith(history, server, period, 'mongo'), ({ mongo }) => mongo?.queued) ?? 0;
  return sentences(
    delay >= 100 &&
      `${server.name}'s event loop was held up for ${formatMs(delay)} at a time. With so little CPU, that points to synchronous I/O.`,
    queued >= 1 && `${server.name} had ${formatCount(queued)} operations queued for a lock or a ticket.`,
  );
}

export function waitingFinding(
  history: RunHistory,
  servers: Server[],
  usages: ServerUsage[],
  operation: TimedOperation,
  period: Period,
): Finding {
  const calls = history.operations.filter(({ role }) => role === 'call' || role === 'request');
  const longest = maxBy(calls, (call) => history.times(call, period).sum);
  const call = longest && history.times(longest, period);
  const times = history.times(operation, period);
  return {
    kind: 'waiting',
    probe: null,
    text: `No probe was busy: ${levels(usages)}. The time went in waiting.`,
    evidence: sentences(
      `${history.label(operation)} took ${formatMs(times.percentileOrZero(50))} at the median ${during(history, period)}.`,
      longest &&
        call &&
        `Users waited most for ${longest.name}: ${formatMs(call.percentileOrZero(50))} at the median, with ${formatCount(call.count / lengthOf(period))} answered a second.`,
      ...servers.flatMap((server) => waitingEvidence(history, server, period)),
      ...usages.slice(0, 1).flatMap(hostEvidence),
    ),
    next: 'Add a probe for whatever the app calls: its database, a proxy, another service. If those are idle too, look for a pool, a lock, a rate limit or a slow network.',
  };
}
