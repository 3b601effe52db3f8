// A subscription that sends each user more than the server can afford.
import { formatBytes, formatCount, formatMs, formatPercent, plural } from '../../core/format.ts';
import { sumOf } from '../../core/numbers.ts';
import type { Updates } from '../../protocols/common/protocol.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import { lengthOf, maxBy, split, sumOver, type Period } from './periods.ts';
import { poolTimes, type RunHistory } from './run-history.ts';
import { isDatabaseServer } from './servers.ts';
import { during, sentences } from './words.ts';
import { canExplain, type Cause, type Strain } from './strain.ts';

/** What a user must get of one collection, in a visit, before that counts as much. */
const MUCH = { documents: 100, bytes: 100_000 };
/** The least that sending costs a server. Meteor 3.3 took two to four times as much on a two-core cloud machine. */
const COST_MS = { message: 0.01, byte: 1e-5 };
/** At that price, the data must be this share of the server's CPU. */
const MIN_SHARE = 0.08;

interface Sent {
  messages: number;
  bytes: number;
  /** Those of the messages that came as users subscribed, and how many did. */
  initial: number;
  subscribed: number;
}

function sentIn(
  history: RunHistory,
  updates: Updates,
  subject: string,
  source: string | undefined,
  period: Period,
): Sent {
  const [from, to] = history.slices(period);
  const amount = (metric: string): number =>
    sumOver(history.observations.amounts(metric, subject), { from, to });
  const calls = history.operationsOf('call').filter(({ name }) => name === source);
  const subscribed = sumOf(calls, (call) => history.times(call, period).count);
  return {
    messages: amount(updates.metric),
    bytes: amount(updates.bytesMetric),
    initial: amount(updates.initialMetric),
    subscribed,
  };
}

const costOf = ({ messages, bytes }: Sent): number => messages * COST_MS.message + bytes * COST_MS.byte;

function growthOf(history: RunHistory, sent: (period: Period) => Sent): string | undefined {
  const parts = split(history.whole, 4, history.observations.sliceSeconds)
    .map((period) => ({ period, ...sent(period) }))
    .filter(({ subscribed, initial }) => subscribed > 0 && initial > 0);
  const first = parts[0];
  const last = parts.at(-1);
  if (!first || !last || first === last) return undefined;
  const [before = 0, after = 0] = [first, last].map(({ initial, subscribed }) =>
    Math.round(initial / subscribed),
  );
  return after >= 1.5 * before
    ? `It grows as the study goes on: a new user got ${plural(before, 'document')} at first, and ${formatCount(after)} at the end.`
    : `A new user got about as much at the end of the run as at its start, ${plural(after, 'document')}, so the work grows with the arrivals.`;
}

function largeIn(history: RunHistory, strain: Strain, updates: Updates): Cause | undefined {
  const { totals } = history.fold;
  const { period } = strain;
  const costs = totals.values('name', updates.metric).map((subject) => {
    const initial = (name: string): number => totals.count(updates.initialMetric, { name, detail: subject });
    const source = maxBy(totals.values('name', updates.initialMetric, { detail: subject }), initial);
    // The server works on a subscription from before its documents come.
    const from = Math.max(history.whole.from, period.from - Math.ceil(strain.addedMs / 1000));
    return { subject, source, sent: sentIn(history, updates, subject, source, { ...period, from }), from };
  });
  const top = maxBy(costs, ({ sent }) => costOf(sent));
  if (!top) return undefined;
  const { subject } = top;
  // Data that nobody asked for comes as a page connects, while its first subscription is open.
  const source = top.source === updates.housekeeping ? undefined : top.source;
  const whole = sentIn(history, updates, subject, source, history.whole);
  // Those who came in the warm-up get changes too.
  const early = history.users[history.whole.from - 1] ?? 0;
  const users = Math.max(1, early + (whole.subscribed || history.measured.visits.started));
  const documents = whole.messages / users;
  const bytes = whole.bytes / users;
  if (documents < MUCH.documents && bytes < MUCH.bytes) return undefined;

  const seconds = period.to - top.from;
  const percent = costOf(top.sent) / seconds / 10;
  const usage = maxBy(
    strain.usages.filter(({ server }) => !isDatabaseServer(history, server)),
    ({ cpu }) => cpu,
  );
  const calls = history.operationsOf('call').filter(({ name }) => name === source);
  const ready = poolTimes(calls.map((call) => history.times(call, period)));
  if (percent < MIN_SHARE * (usage?.cpu ?? 100)) return undefined;
  const isOwnWait = ready.count > 0 && ready.sum >= 0.5 * strain.waitedMs;
  const workMs = 10 * (usage?.cpu ?? 0) * lengthOf(period);
  if (usage && !canExplain(strain, usage, workMs) && !(isOwnWait && costOf(top.sent) >= 0.03 * ready.sum))
    return undefined;

  const title = source === undefined ? 'A publication' : `The ${updates.source.noun} ${source}`;
  const initial = Math.round(whole.initial / Math.max(1, users - early));
  const later = Math.round(documents) - initial;
  const what =
    later > initial
      ? `${plural(Math.round(documents), 'document')} and changes`
      : plural(initial, 'document');
  const allBytes = sumOf(costs, ({ sent }) => sent.bytes);
  return {
    server: usage?.server.name,
    finding: {
      kind: 'large-subscription',
      probe: usage?.server.name ?? null,
      text: `${title} sends each user ${what} of ${subject}, ${formatBytes(bytes)} in all.`,
      evidence: sentences(
        `That was ${formatCount(Math.round(top.sent.messages / seconds))} messages and ${formatBytes(top.sent.bytes / seconds)} a second ${during(history, period)}: ${formatPercent((100 * top.sent.bytes) / allBytes)} of all data.`,
        source === undefined &&
          'No subscription could be matched to it. It may have no name, as with autopublish.',
        ready.count > 0 && `It took ${formatMs(ready.percentileOrZero(50))} to be ready, at the median.`,
        growthOf(history, (part) => sentIn(history, updates, subject, source, part)),
        later > initial && `Most came after it was ready: ${formatCount(later)} changes for each user.`,
      ),
      next:
        whole.bytes > 2000 * whole.messages
          ? `Each document has ${formatBytes(whole.bytes / whole.messages)}. Publish only the fields that the page shows, and run again.`
          : `Publish only the documents that this user's page shows, with a narrower selector or a limit, and run again. Work out counts and sums on the server.`,
    },
  };
}

export function largeSubscription(history: RunHistory, strain: Strain): Cause | undefined {
  return PROTOCOLS.flatMap(({ updates }) => (updates && largeIn(history, strain, updates)) ?? [])[0];
}
