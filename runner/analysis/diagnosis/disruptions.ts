// Slow responses that follow a disruption: either they waited for their users to reconnect, or the crowd's
// reconnecting slowed the app for those who were connected too.
import type { Finding } from '../../core/diagnosis.ts';
import { titleOfDisruption } from '../../core/disruptions.ts';
import { formatCount, formatMs, formatPercent, plural } from '../../core/format.ts';
import { recoveriesOf, type Recovery } from '../recovery.ts';
import { limitAmong } from './cpu.ts';
import { usagesIn, type Limit } from './limit.ts';
import { maxBy, type Period } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import type { Server } from './servers.ts';
import type { SlowPeriod } from './slowdown.ts';
import { levels, seconds, sentences } from './words.ts';

/** A storm takes this many users, and this many slow calls, which are this share of all. */
const STORM = { users: 10, calls: 10, share: 0.2 };
/** A slow period is dated from when its first response was asked for, in windows of several responses. */
const EARLY_SECONDS = 5;

/** The calls in a period, and how many of them were slow although they did not wait for a connection. */
function callsIn({ fold }: RunHistory, { from, to }: Period): { all: number; slow: number } {
  const calls = { all: 0, slow: 0 };
  for (let second = from; second < to; second++) {
    const { responses, heldCalls = 0 } = fold.disruptions.seconds.get(second) ?? {};
    for (const role of ['call', 'request'] as const) {
      calls.all += responses?.get(role)?.all ?? 0;
      calls.slow += responses?.get(role)?.slow ?? 0;
    }
    calls.slow -= heldCalls;
    calls.all -= heldCalls;
  }
  return calls;
}

function leadOf({ fold }: RunHistory, { summary }: Recovery): string {
  const unrecovered = fold.end ? 'were not seen to recover' : 'have yet to recover';
  const outcome =
    summary.recoveredMs === null ? unrecovered : `took ${formatMs(summary.recoveredMs)} to recover`;
  return `Responses ${outcome} from the ${titleOfDisruption(summary)}.`;
}

function stormOf(history: RunHistory, servers: Server[], recovery: Recovery): Limit | undefined {
  const { summary, disruption, untilSecond } = recovery;
  const { reconnect } = summary;
  const backMs = disruption.over?.downUntilMs ?? disruption.atMs + disruption.forMs;
  const period = { from: Math.floor(backMs / 1000), to: untilSecond };
  const { all, slow } = callsIn(history, period);
  if (reconnect.count < STORM.users || slow < Math.max(STORM.calls, STORM.share * all)) return undefined;
  const usages = usagesIn(history, servers, period);
  const full = limitAmong(usages);
  const calls = history.operations.filter(({ role }) => role === 'call' || role === 'request');
  const worst = maxBy(calls, (call) => history.times(call, period).sum);
  const finding: Finding = {
    kind: 'reconnect-storm',
    probe: full?.server.name ?? null,
    text: `A storm of reconnections slowed the app: ${plural(reconnect.count, 'user')} came back together, and it had to serve them all anew.`,
    evidence: sentences(
      `They reconnected in ${formatMs(reconnect.p50)} at the median, and ${formatMs(reconnect.max)} at most.`,
      `From ${seconds(period.from)} to ${seconds(period.to)}, ${formatCount(slow)} calls that had a connection were slower than before, ${formatPercent(Math.min(100, (100 * slow) / all))} of all.`,
      worst &&
        `Users waited most for ${worst.name}: ${formatMs(history.times(worst, period).percentileOrZero(50))} at the median.`,
      usages.length > 0 && `In that time ${levels(usages)}.`,
    ),
    next: 'Make what a client does as it connects cheaper, such as its sign-in and its subscriptions, or spread its reconnects with a random delay. Then run the same disruption again.',
  };
  const lead = leadOf(history, recovery);
  return { bottleneck: full?.server.name ?? 'disruption', lead, finding, more: [], open: [] };
}

function outageOf(history: RunHistory, recovery: Recovery): Limit {
  const { summary } = recovery;
  const { reconnect, brokenCalls } = summary;
  const finding: Finding = {
    kind: 'disruption',
    probe: null,
    text: 'The slow responses were those that waited it out.',
    evidence: sentences(
      reconnect.count > 0 &&
        `${plural(reconnect.count, 'user')} reconnected, in ${formatMs(reconnect.p50)} at the median and ${formatMs(reconnect.max)} at most.`,
      `It broke ${plural(brokenCalls, 'call')}.`,
    ),
    next: 'Run without the disruption to see what the load alone does.',
  };
  const lead = leadOf(history, recovery);
  return { bottleneck: 'disruption', lead, finding, more: [], open: [] };
}

/** The parts of a period in which no disruption was felt. */
export function undisruptedParts({ fold }: RunHistory, { from, to }: Period): Period[] {
  const felt = recoveriesOf(fold).toSorted((a, b) => a.summary.second - b.summary.second);
  const parts: Period[] = [];
  for (const { summary, untilSecond } of felt) {
    parts.push({ from, to: Math.min(to, Math.floor(summary.second)) });
    from = Math.max(from, untilSecond);
  }
  return [...parts, { from, to }].filter((part) => part.from < part.to);
}

/** Takes the place of the `plain` answer if a disruption explains the run's slow time, and is otherwise a further finding. */
export function disruptionLimit(
  history: RunHistory,
  servers: Server[],
  plain: Limit,
  slowPeriod: SlowPeriod | undefined,
): { limit: Limit; isCause: boolean } | undefined {
  const recoveries = recoveriesOf(history.fold);
  const explains = ({ summary, untilSecond }: Recovery): boolean =>
    slowPeriod !== undefined &&
    slowPeriod.period.from >= summary.second - EARLY_SECONDS &&
    slowPeriod.worst.from < untilSecond + EARLY_SECONDS &&
    slowPeriod.worst.to > summary.second;
  for (const recovery of [...recoveries.filter(explains), ...recoveries]) {
    const limit = stormOf(history, servers, recovery);
    if (limit) return { limit, isCause: explains(recovery) || (!slowPeriod && !plain.finding) };
  }
  const outage = recoveries.find(
    (one) => explains(one) && one.summary.recoveredMs !== null && !plain.finding?.probe,
  );
  return outage && { limit: outageOf(history, outage), isCause: true };
}
