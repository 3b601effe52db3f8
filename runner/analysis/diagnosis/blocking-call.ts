// A slow call that the same session's next calls have to wait for.
import type { Finding } from '../../core/diagnosis.ts';
import { formatMs, formatPercent, plural } from '../../core/format.ts';
import type { Protocol } from '../../protocols/common/protocol.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import { maxBy } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { MIN_SAMPLES } from './slowdown.ts';
import { listed, sentences } from './words.ts';

const MIN_HELD_MS = 75;
/** The wait must be this many times what the held calls, and a new connection, take by themselves. */
const FACTOR = 3;

function blockingIn(
  history: RunHistory,
  { queue, calls, connectMetric = '' }: Protocol,
): Finding | undefined {
  if (!queue) return undefined;
  const { totals } = history.fold;
  const holders = totals.values('name', queue.held).flatMap((name) => {
    const held = totals.histogram(queue.held, { name });
    // A call that lets others pass is now and then ahead of them by chance.
    const lets = totals.count(queue.overtaken, { name }) > 0.1 * held.count;
    return held.count < MIN_SAMPLES || lets || queue.builtIn.includes(name) ? [] : { name, held };
  });
  const holder = maxBy(holders, ({ held }) => held.sum);
  if (!holder) return undefined;
  const { name, held } = holder;
  const heldMs = held.percentileOrZero(50);
  const ownMs = totals.histogram(queue.afterHeld, { name }).percentileOrZero(50);
  // On a server that is behind with everything, the first of two calls seems to hold up the second.
  const connectMs = totals.histogram(connectMetric).percentileOrZero(50);
  if (heldMs < Math.max(MIN_HELD_MS, FACTOR * ownMs, FACTOR * connectMs)) return undefined;

  const kind = maxBy(calls, (one) => totals.count(one.name, { name })) ?? calls[0];
  const waiting = totals
    .values('detail', queue.held, { name })
    .sort(
      (a, b) => totals.count(queue.held, { name, detail: b }) - totals.count(queue.held, { name, detail: a }),
    );
  const allMs = calls.reduce(
    (sum, one) =>
      sum + waiting.reduce((ms, other) => ms + totals.histogram(one.name, { name: other }).sum, 0),
    0,
  );
  if (!kind || held.sum < 0.25 * allMs) return undefined;
  return {
    kind: 'blocking-call',
    probe: null,
    text: `The ${kind.noun} ${name} holds up its session's next calls: ${listed(waiting)} waited ${formatMs(heldMs)} behind it.`,
    evidence: sentences(
      `The server runs a session's calls one at a time. ${plural(held.count, 'call')} waited for ${name}, ${formatMs(held.percentileOrZero(95))} at p95, and then took ${formatMs(ownMs)} at the median.`,
      `That wait was ${formatPercent(Math.min(100, (100 * held.sum) / allMs))} of all their time.`,
      `${name} itself took ${formatMs(totals.histogram(kind.name, { name }).percentileOrZero(50))} at the median.`,
    ),
    next: `Call this.unblock() first thing in ${name}, if the later calls need nothing that it writes, and run again. Otherwise make it quicker.`,
  };
}

export function blockingCall(history: RunHistory): Finding | undefined {
  return PROTOCOLS.flatMap((protocol) => blockingIn(history, protocol) ?? [])[0];
}
