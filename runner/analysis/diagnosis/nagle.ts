// Nagle's algorithm holds a small message until the last one is acknowledged, and Linux delays that by 40 ms.
import type { Histogram } from '../../metrics/histogram.ts';
import type { Finding } from '../../core/diagnosis.ts';
import { formatMs, formatPercent } from '../../core/format.ts';
import { CALL_KINDS, CONNECT_METRICS } from '../../metrics/registry.ts';
import type { RunHistory } from './run-history.ts';
import type { ServerUsage } from './servers.ts';
import { MIN_SAMPLES } from './slowdown.ts';
import { maxBy } from './periods.ts';
import { levels, listed, sentences } from './words.ts';

/** When a stalled answer comes, in ms after the quickest answer, which stands for the network's round trip. */
const STALL = { from: 35, to: 55 };
/** Work and queues spread their times out both ways. A timer makes an edge: nothing comes sooner, and little much later. */
const BELOW = { from: 20, to: STALL.from };
const ABOVE = { from: STALL.to, to: 70 };

interface CallTimes {
  name: string;
  times: Histogram;
  /** The quickest that any part of an answer came. */
  quickestMs: number;
}

function callsOf({ fold: { totals } }: RunHistory): CallTimes[] {
  return CALL_KINDS.flatMap(({ name: metric, partialTimes = [] }) =>
    totals.values('name', metric).map((name) => {
      const times = totals.histogram(metric, { name });
      const parts = partialTimes.map((part) => totals.timing(part, { name }).min ?? Infinity);
      return { name, times, quickestMs: Math.min(times.min, ...parts) };
    }),
  );
}

export function nagleFinding(history: RunHistory, usages: ServerUsage[]): Finding | undefined {
  // Calls are pooled over scenarios, so one whose network is 40 ms slower than another's would look stalled.
  if (new Set(history.fold.run.plan.scenarios.map(({ network }) => network?.latencyMs)).size > 1)
    return undefined;
  const calls = callsOf(history);
  const connectMs = Math.min(...CONNECT_METRICS.map((metric) => history.fold.totals.histogram(metric).min));
  const floorMs = calls.reduce((least, { quickestMs }) => Math.min(least, quickestMs), connectMs);
  const stalled = calls.flatMap((call) => {
    const shareIn = ({ from, to }: typeof STALL): number =>
      call.times.countBetween(floorMs + from, floorMs + to) / call.times.count;
    const share = shareIn(STALL);
    const isSharp = share >= 0.3 && shareIn(BELOW) <= share / 8 && shareIn(ABOVE) <= share / 2;
    return call.times.count >= MIN_SAMPLES && isSharp ? { ...call, share } : [];
  });
  // One call that always takes 40 ms may have 40 ms of work. A stall spares some answers, or strikes unlike calls.
  const spared = stalled.find(({ quickestMs }) => quickestMs < floorMs + BELOW.from / 2);
  const main = maxBy(stalled, ({ times, share }) => times.count * share);
  if (!main || (!spared && stalled.length < 3)) return undefined;
  return {
    kind: 'nagle',
    probe: null,
    text: `${listed(stalled.map(({ name }) => name))} ${stalled.length === 1 ? 'stalls' : 'stall'} for a fixed 40 ms, the mark of Nagle's algorithm meeting delayed ACKs.`,
    evidence: sentences(
      `${formatPercent(100 * main.share)} of the times of ${main.name} lie between ${formatMs(floorMs + STALL.from)} and ${formatMs(floorMs + STALL.to)}, and next to none just below.`,
      spared
        ? `An answer to ${spared.name} can begin to come in ${formatMs(spared.quickestMs)}, so neither work nor the network takes that long.`
        : `The app's quickest answer took ${formatMs(floorMs)}, so the network does not take that long.`,
      usages.length > 0 && `Over the run, ${levels(usages)}.`,
    ),
    next: "Call socket.setNoDelay(true) on the server's connections, or set tcp_nodelay in its proxy, and run again: the stall should be gone.",
  };
}
