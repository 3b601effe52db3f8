// Meteor's live queries: those that are run again after each write, and those that are not shared between users.
import { formatCount, formatPercent, plural } from '../../core/format.ts';
import { getOrCreate } from '../../core/maps.ts';
import { sumOf } from '../../core/numbers.ts';
import type { ObserverGroup, PollReason } from '../../core/probes.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import { batchSeconds } from './batches.ts';
import { lengthOf, maxBy, sumOver, type Period } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { peakProfile, samplesWith, type Server, type ServerUsage } from './servers.ts';
import { during, listed, sentences } from './words.ts';
import { canExplain, type Cause, type Strain } from './strain.ts';

/** Polling matters from this many polls a second, and for each of the users' calls: in a slow app, and in one that kept up. */
const MIN_POLLS = { perSecond: 50, perCall: 2, keptUp: 6 };
/** Reading this many documents costs about as much as sending the query. */
const DOCUMENTS_PER_POLL = 25;
/** How often Meteor polls a query that no write of its own server has touched. */
const POLL_SECONDS = 10;
const MIN_UNSHARED = 15;
/** Observers that could be shared matter from this many, times the writes of a second. */
const MIN_CHECKS_PER_SECOND = 3000;
const BY_ID = /[{,] _id: (\?|\{ \$in: \? \})/;
/** The packages in which an observer judges a write. In an app that is only busy they have about 15% of a profile. */
const MATCHING = {
  packages: ['mongo', 'minimongo', 'binary-heap', 'id-map', 'diff-sequence', 'ejson'],
  share: 0.25,
};

const POLLING: Record<PollReason, [why: string, change: string]> = {
  'no-oplog': [
    'the app has neither an oplog nor change streams',
    'Run MongoDB as a replica set and set MONGO_OPLOG_URL; from Meteor 3.5, see that METEOR_REACTIVITY_ORDER allows changeStreams or oplog',
  ],
  disabled: ['the query sets disableOplog', 'Take disableOplog out of that query'],
  ordered: [
    'the order of its documents is observed',
    'Observe it with added, in place of addedAt or addedBefore',
  ],
  skip: ['the query has a skip', 'Replace its skip by a condition on the sorted field'],
  limit: [
    'change streams cannot follow a limit',
    'Take its limit out, or add a sort and set MONGO_OPLOG_URL',
  ],
  'unsorted-limit': ['the query has a limit and no sort', 'Give that query a sort, or take its limit out'],
  operator: [
    'it has an operator that Meteor cannot follow',
    'Write that query without $where, $near, $text or $expr',
  ],
  projection: [
    'its projection has an operator, such as $slice',
    'Publish whole fields, and keep long lists in a collection of their own',
  ],
  other: [
    'Meteor can tail it with none of the drivers that it may use',
    'See METEOR_REACTIVITY_ORDER and the collections that Meteor.settings keeps from the oplog',
  ],
};

/** Each group with its means over the period, and its polls for each second. */
function groupsIn(history: RunHistory, server: Server, period: Period): ObserverGroup[] {
  const samples = samplesWith(history, server, period, 'observers');
  const byKind = new Map<string, ObserverGroup[]>();
  for (const group of samples.flatMap(({ observers = [] }) => observers))
    getOrCreate(byKind, `${group.collection} ${group.driver} ${group.shape}`, () => []).push(group);
  return [...byKind.values()].map((all) => {
    const mean = (count: 'observers' | 'subscribers' | 'documents'): number =>
      sumOf(all, (group) => group[count]) / samples.length;
    const largest = maxBy(all, ({ observers }) => observers) as ObserverGroup;
    return {
      ...largest,
      observers: mean('observers'),
      subscribers: mean('subscribers'),
      documents: mean('documents'),
      polls: sumOf(all, ({ polls }) => polls) / sumOf(samples, ({ overMs }) => overMs / 1000),
    };
  });
}

const documentsEach = ({ documents, observers }: ObserverGroup): number => documents / observers;
const pollWork = (group: ObserverGroup): number =>
  group.polls * (1 + documentsEach(group) / DOCUMENTS_PER_POLL);
const count = (mean: number, noun: string): string => plural(Math.max(1, Math.round(mean)), noun);

function difference({ differsIn }: ObserverGroup): string {
  return differsIn.length > 0 ? `their queries differ in ${listed(differsIn)}` : 'their options differ';
}

function sharing(group: ObserverGroup): string {
  const shared = `${count(group.subscribers, 'subscription')} had ${count(group.observers, 'observer')}`;
  return group.observers > 1.5 ? `${shared}, since ${difference(group)}.` : `${shared}.`;
}

function polling(
  history: RunHistory,
  strain: Strain,
  { server }: ServerUsage,
  groups: ObserverGroup[],
): Cause | undefined {
  const { period } = strain;
  const polled = groups.filter(({ driver }) => driver === 'polling');
  const calls = sumOver(history.activity('calls'), period) / lengthOf(period);
  const cpuMs = 10 * lengthOf(period) * sumOf(strain.usages, ({ cpu }) => cpu);
  const least = Math.max(MIN_POLLS.perSecond, calls * (strain.isSlow ? MIN_POLLS.perCall : MIN_POLLS.keptUp));
  const isCostly =
    sumOf(polled, pollWork) >= least && strain.usages.some((one) => canExplain(strain, one, cpuMs));
  const batch = history.operations
    .flatMap((operation) => batchSeconds(history, operation) ?? [])
    .find((seconds) => Math.abs(seconds - POLL_SECONDS) <= 2);
  // What users were sent late is in a collection of which they were sent much.
  const sent = ({ collection }: ObserverGroup): number =>
    sumOf(PROTOCOLS, ({ updates }) =>
      updates ? history.fold.totals.count(updates.metric, { name: collection }) : 0,
    );
  const group = maxBy(polled, isCostly ? pollWork : sent);
  if (!group || (!isCostly && (batch === undefined || sent(group) <= group.documents + group.subscribers)))
    return undefined;
  const [why, change] = POLLING[group.pollReason ?? 'other'];
  const { collection, shape, observers, polls } = group;
  const effect = isCostly
    ? 'a write makes each run its query again'
    : `a write from another server shows only at the next poll, about every ${Math.round(batch ?? 0)} s`;
  return {
    server: isCostly ? server.name : undefined,
    finding: {
      kind: 'observers',
      probe: server.name,
      text: `${count(observers, 'observer')} of ${collection} ${observers < 1.5 ? 'polls' : 'poll'}, since ${why}: ${effect}.`,
      evidence: sentences(
        `The query is ${shape}, and has ${count(documentsEach(group), 'document')}. ${sharing(group)}`,
        isCostly &&
          `It was run at least ${formatCount(Math.round(polls))} times a second ${during(history, period)}, while users made ${formatCount(Math.round(calls))} calls a second.`,
      ),
      next: `${change}, and run again.`,
    },
  };
}

/** Of all collections: by the oplog if a probe reads it, and else by the users' calls. */
function writesPerSecond(history: RunHistory, period: Period): number {
  const entries = sumOf(
    history.probes.flatMap((probe) => history.samples(probe, period)),
    ({ mongo }) => mongo?.oplog ?? 0,
  );
  return (entries || sumOver(history.activity('updateCauses'), period)) / lengthOf(period);
}

function changeFor({ isRedundant, differsInTime, differsIn }: ObserverGroup): string {
  if (differsInTime)
    return 'Round the time in that query, to the minute for example, so that users share an observer';
  if (isRedundant)
    return `Give all users the same query, and let the page filter by ${listed(differsIn) || 'itself'}`;
  return 'Select by _id, which spares an observer the writes to other documents, or fetch the data with a method';
}

function unshared(history: RunHistory, usage: ServerUsage, groups: ObserverGroup[]): Cause | undefined {
  const { server, period } = usage;
  // A write reaches only those observers of an id that have its id.
  const many = groups.filter(
    ({ driver, observers, shape }) => driver !== 'polling' && observers >= MIN_UNSHARED && !BY_ID.test(shape),
  );
  const group = maxBy(
    many,
    (one) => (one.observers + one.documents) * (one.isRedundant || one.differsInTime ? 10 : 1),
  );
  if (!group) return undefined;
  const { collection, shape, observers, isRedundant, differsInTime } = group;
  const profile = peakProfile(history, usage)?.peak;
  const matching = profile?.owners.filter(
    ({ kind, name }) => kind === 'meteor' && MATCHING.packages.includes(name),
  );
  const part = sumOf(matching ?? [], ({ ms }) => ms) / (profile?.busyMs ?? 1);
  const writes = writesPerSecond(history, period);
  const isWaste = (isRedundant || differsInTime) && observers * writes >= MIN_CHECKS_PER_SECOND;
  if (part < MATCHING.share && !isWaste) return undefined;
  return {
    server: server.name,
    finding: {
      kind: 'observers',
      probe: server.name,
      text: `${count(observers, 'observer')} of ${collection} are not shared, since ${difference(group)}: each write is checked against them all.`,
      evidence: sentences(
        `The query is ${shape}, and has ${count(documentsEach(group), 'document')}${isRedundant ? ', much the same for all' : ''}. ${count(group.subscribers, 'subscription')} had those observers ${during(history, period)}.`,
        `There were ${formatCount(Math.round(writes))} writes a second, to this and other collections.`,
        profile &&
          `${formatPercent(100 * part)} of ${server.name}'s busy time was in the Meteor packages that keep observers up to date.`,
      ),
      next: `${changeFor(group)}, and run again.`,
    },
  };
}

export function costlyObservers(history: RunHistory, strain: Strain): Cause | undefined {
  for (const usage of strain.usages) {
    const groups = groupsIn(history, usage.server, strain.period);
    const isBusy = strain.isSlow && canExplain(strain, usage, 10 * usage.cpu * lengthOf(strain.period));
    const cause =
      polling(history, strain, usage, groups) ?? (isBusy ? unshared(history, usage, groups) : undefined);
    if (cause) return cause;
  }
  return undefined;
}
