// A query that makes MongoDB read far more documents than it returns.
import { formatCount, formatPercent, plural } from '../../core/format.ts';
import { getOrCreate } from '../../core/maps.ts';
import { sumOf } from '../../core/numbers.ts';
import type { ScanningQuery } from '../../core/probes.ts';
import { pressure } from './cpu.ts';
import { FULL } from './fullness.ts';
import { lengthOf, maxBy, type Period } from './periods.ts';
import type { RunHistory } from './run-history.ts';
import { samplesWith, usageOf, type Server } from './servers.ts';
import { during, listed, sentences, share } from './words.ts';
import type { Cause, Strain } from './strain.ts';

const MIN_SIGHTINGS = 2;
/** From this many documents a second, scans are most of a database's work, on any machine. */
const HEAVY_SCANNING = 200_000;

/** A later sighting knows more of a query's paths, so they are matched by the first part of each. */
const kindOf = ({ collection, shape }: ScanningQuery): string =>
  `${collection} ${shape.replace(/\.[\w*.-]+:/g, ':')}`;

/** Each kind of query as it was last seen, with `running` added up. The commonest comes first. */
function sightings(history: RunHistory, server: Server, period: Period): ScanningQuery[] {
  const kinds = new Map<string, ScanningQuery[]>();
  for (const { mongo } of samplesWith(history, server, period, 'mongo'))
    for (const query of mongo?.scans ?? []) getOrCreate(kinds, kindOf(query), () => []).push(query);
  return [...kinds.values()]
    .map((all) => ({ ...(all.at(-1) as ScanningQuery), running: sumOf(all, ({ running }) => running) }))
    .sort((a, b) => b.running - a.running);
}

function remedy({ collection, index }: ScanningQuery): string {
  if (!index)
    return `Give ${collection} an index for each part of that query, or replace a pattern or an expression by a field that can be indexed, and run again.`;
  const keys = Object.entries(index)
    .map(([field, order]) => `${/^\w+$/.test(field) ? field : `'${field}'`}: ${order}`)
    .join(', ');
  return `Add the index { ${keys} } to ${collection}, on Meteor with createIndexAsync at startup, and run again.`;
}

function missingIndexOn(history: RunHistory, server: Server, strain: Strain): Cause | undefined {
  const { period } = strain;
  const samples = samplesWith(history, server, period, 'mongo');
  const seconds = sumOf(samples, ({ overMs }) => overMs / 1000);
  const [scanned = 0, returned = 0] = (['scanned', 'returned'] as const).map((count) =>
    sumOf(samples, ({ mongo }) => mongo?.[count] ?? 0),
  );
  // A short period has few looks, so the query is chosen by those of the whole run too.
  const ever = sightings(history, server, history.whole);
  const then = sightings(history, server, period);
  const runningThen = (query: ScanningQuery): number =>
    then.find((one) => kindOf(one) === kindOf(query))?.running ?? 0;
  const query = maxBy(ever, (one) => runningThen(one) + one.running / lengthOf(history.whole));
  if (!query || query.running < MIN_SIGHTINGS || seconds === 0) return undefined;

  const usage = usageOf(history, server, period);
  const atOnce = runningThen(query) / samples.length;
  const allAtOnce = sumOf(then, ({ running }) => running) / samples.length;
  const isHeavy = scanned / seconds >= HEAVY_SCANNING;
  const othersCpu = Math.max(0, ...strain.usages.flatMap((one) => (one.server === server ? [] : one.cpu)));
  const isBusiest =
    usage !== undefined && usage.cpu >= othersCpu && (!strain.isSlow || pressure(usage) >= FULL);
  const scanMs = Math.max(1000 * allAtOnce, isHeavy ? 10 * (usage?.cpu ?? 0) : 0) * lengthOf(period);
  if (scanMs < 0.25 * strain.waitedMs && !(isHeavy && isBusiest)) return undefined;

  const { collection, shape, hasIndex, examined } = query;
  const cost =
    examined === undefined
      ? 'it reads the whole collection'
      : `it examined ${plural(examined, 'document')} to return ${query.returned === 0 ? 'none' : formatCount(query.returned ?? 0)}`;
  const others = ever.filter((one) => one !== query && one.running >= MIN_SIGHTINGS);
  return {
    server: server.name,
    finding: {
      kind: 'missing-index',
      probe: server.name,
      text: `The query ${shape} on ${collection} has no ${hasIndex ? 'fitting ' : ''}index: ${cost}.`,
      evidence: sentences(
        `In all, ${server.name} examined ${formatCount(Math.round(scanned / seconds))} documents a second ${during(history, period)}: ${formatCount(Math.round(scanned / Math.max(1, returned)))} for each one that it returned.`,
        atOnce >= 1 && `On average ${formatCount(atOnce)} such queries were running at once.`,
        atOnce > 0 &&
          atOnce < 1 &&
          `Such a query was running in ${formatPercent(100 * atOnce)} of the samples.`,
        usage && `${server.name} was at ${share(usage)}.`,
        others.length > 0 &&
          `These lack an index too: ${listed(others.map((one) => `${one.shape} on ${one.collection}`))}.`,
      ),
      next: remedy(query),
    },
  };
}

export function missingIndex(history: RunHistory, servers: Server[], strain: Strain): Cause | undefined {
  return servers.flatMap((server) => missingIndexOn(history, server, strain) ?? [])[0];
}
