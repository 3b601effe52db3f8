// Writes that are answered quickly, and reach other users late or never.
import type { Finding } from '../../core/diagnosis.ts';
import { formatCount, formatMs, plural } from '../../core/format.ts';
import { sumOf } from '../../core/numbers.ts';
import type { Histogram } from '../../metrics/histogram.ts';
import type { Role, TimedOperation } from '../../metrics/observations.ts';
import { batchSeconds } from './batches.ts';
import { maxBy } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { MIN_SAMPLES, type SlowPeriod } from './slowdown.ts';
import { during, sentences } from './words.ts';

/** A delivery lags if its median is at least this long, and this many times that of the slowest call. */
const LAG = { ms: 200, factor: 3 };

const NEXT = {
  grown:
    'The time goes into sending each change to all who watch it. Publish fewer documents or fields, to fewer users, or spread the users over more processes.',
  steady:
    "See whether the server polls for changes, or batches them. On Meteor, set MONGO_OPLOG_URL, and check that the publication's query can be tailed.",
};

interface Timed {
  operation: TimedOperation;
  times: Histogram;
  /** The median. */
  ms: number;
}

/** `slowPeriods` are those that the run's slowdown consists of. */
export function laggingDelivery(history: RunHistory, slowPeriods: SlowPeriod[]): Finding | undefined {
  const slowed = slowPeriods.find(({ operation }) => operation.role === 'delivery');
  const period = slowed?.worst ?? history.whole;
  const timed = (role: Role, least: number): Timed[] =>
    history.operationsOf(role).flatMap((operation) => {
      const times = history.times(operation, period);
      return times.count >= least ? { operation, times, ms: times.percentileOrZero(50) } : [];
    });
  const deliveries = timed('delivery', MIN_SAMPLES);
  const delivery =
    deliveries.find(({ operation }) => operation === slowed?.operation) ?? maxBy(deliveries, ({ ms }) => ms);
  if (!delivery) return undefined;
  // The calls that can have made the write are those of the scenarios that sent.
  const { name } = delivery.operation;
  const { totals } = history.fold;
  const senders = totals.values('scenario', 'delivery.sent', { name });
  const ofSenders = (role: 'call' | 'request'): Timed[] =>
    timed(role, 1).filter(({ operation }) => senders.includes(operation.scenario));
  const calls = ofSenders('call');
  const call = maxBy(calls.length > 0 ? calls : ofSenders('request'), ({ ms }) => ms);
  if (!call || delivery.ms < Math.max(LAG.ms, LAG.factor * call.ms)) return undefined;
  const { sent = 0, received = 0 } = history.measured.deliveries?.[name] ?? {};
  const receivers = Math.round(received / Math.max(1, sent));
  const [first = 0, last = 0] = [5, 95].map((percent) => delivery.times.percentileOrZero(percent));
  const batches = batchSeconds(history, delivery.operation);
  const hasGrown = slowed !== undefined && slowed.users > (slowed.usersBefore ?? Infinity);
  return {
    kind: 'delivery-lag',
    probe: null,
    text: `Writers were answered within ${formatMs(call.ms)}, but others saw "${name}" only after ${formatMs(delivery.ms)}.`,
    evidence: sentences(
      `Both are medians ${during(history, period)}; the senders' slowest call was ${call.operation.name}.`,
      `Each went to ${plural(receivers, 'receiver')} on average, and nine in ten took from ${formatMs(first)} to ${formatMs(last)}.`,
      batches !== undefined && `They came in batches, about every ${Math.round(batches)} s.`,
    ),
    next: hasGrown ? NEXT.grown : NEXT.steady,
  };
}

export function missDoubt({ measured: { deliveries = {} } }: RunHistory): string | undefined {
  const missed = sumOf(Object.values(deliveries), (one) => one.missed);
  if (missed === 0) return undefined;
  return `${formatCount(missed)} ${missed === 1 ? 'delivery' : 'deliveries'} never came. See on the timeline whether that began with a rise in users or with lost connections, and see the server's log.`;
}
