// Finds the queries that make MongoDB read far more than they return. It changes no setting: it looks at what is
// running, and asks MongoDB to explain a few of those queries.
import { isDeepStrictEqual } from 'node:util';
import type { Document, MongoClient } from 'mongodb';
import { getOrCreate } from '../../core/maps.ts';
import type { MongoSample, ScanningQuery } from '../../core/probes.ts';
import { QUERIES_TO_COMPARE, QueryShape } from '../../redaction/queries.ts';

/** Reading is wasteful from this many documents, if they are this many times those returned. */
const WASTE = { documents: 500, factor: 10 };
/** After a wasteful second, the running queries are looked at in this many readings. */
const LOOKS = 30;
const MAX_KINDS = 50;
const MAX_REPORTED = 5;
/** A query that stops at its first match may be lucky, so one that looks harmless is explained again. */
const MAX_EXPLAINS = 3;
const EXPLAIN_MS = 5000;

/** The parts of a `$currentOp` entry that are read. */
interface Operation {
  ns: string;
  op: string;
  planSummary: string;
  command?: Document;
  cursor?: { originatingCommand?: Document };
}

/** An operation's search, as a `find` would state it. */
interface Search {
  filter: Document;
  sort?: Document;
  limit?: number;
  collation?: Document;
}

interface QueryKind {
  filters: Document[];
  explains: number;
  /** Undefined until it has been explained. */
  cost?: { examined: number; returned: number };
}

const RUNNING = [
  { $currentOp: { allUsers: true } },
  {
    $match: {
      planSummary: /SCAN/,
      ns: { $not: /^(local|admin|config)\./ },
      appName: { $ne: 'busload' },
      'cursor.tailable': { $ne: true },
    },
  },
  { $project: { ns: 1, op: 1, planSummary: 1, command: 1, 'cursor.originatingCommand': 1 } },
  { $limit: 200 },
];

function isWasteful(examined: number, returned: number): boolean {
  return examined >= WASTE.documents && examined >= WASTE.factor * returned;
}

function searchOf({ op, command: own = {}, cursor }: Operation): Search {
  const command = cursor?.originatingCommand ?? own;
  const { filter, query, q, sort, limit, skip, multi, collation } = command as Record<
    string,
    Document | undefined
  >;
  // Only the stages that a pipeline begins with search the collection.
  const pipeline = (command.pipeline ?? []) as Document[];
  const end = pipeline.findIndex((stage) => !(stage.$match ?? stage.$sort ?? stage.$limit));
  const leading = end < 0 ? pipeline : pipeline.slice(0, end);
  const stage = (name: string): Document | undefined =>
    leading.find((one) => name in one)?.[name] as Document | undefined;
  const isOne = 'findAndModify' in command || (op === 'update' && 'q' in command && !multi);
  const most = isOne ? 1 : Number(limit ?? stage('$limit') ?? 0);
  return {
    filter: filter ?? query ?? q ?? stage('$match') ?? {},
    sort: sort ?? stage('$sort'),
    limit: most > 0 ? most + Number(skip ?? 0) : undefined,
    collation,
  };
}

export class ScanWatcher {
  private readonly kinds = new Map<string, QueryKind>();
  private looksLeft = 0;
  private isExplaining = false;

  constructor(private readonly client: MongoClient) {}

  /** The wasteful queries that are running. Undefined if the server's counters gave no reason to look. */
  async look({ scanned = 0, returned = 0 }: MongoSample): Promise<ScanningQuery[] | undefined> {
    if (isWasteful(scanned, returned)) this.looksLeft = LOOKS;
    if (this.looksLeft === 0) return undefined;
    this.looksLeft--;
    const running = await this.client
      .db('admin')
      .aggregate<Operation>(RUNNING, { batchSize: 1000 })
      .toArray();
    const found = new Map<QueryKind, ScanningQuery>();
    for (const operation of running) {
      const [database = '', collection = ''] = operation.ns.split(/\.(.*)/s);
      const search = searchOf(operation);
      const id = `${operation.ns} ${new QueryShape([search.filter]).key} ${Number(search.sort !== undefined)}`;
      if (this.kinds.size >= MAX_KINDS && !this.kinds.has(id)) continue;
      const kind = getOrCreate(this.kinds, id, (): QueryKind => ({ filters: [], explains: 0 }));
      const isNew = !kind.filters.some((known) => isDeepStrictEqual(known, search.filter));
      if (isNew && kind.filters.length < QUERIES_TO_COMPARE) kind.filters.push(search.filter);
      const { cost } = kind;
      const hasIndex = !operation.planSummary.includes('COLLSCAN');
      const isKnownWaste = cost !== undefined && isWasteful(cost.examined, cost.returned);
      if (!isKnownWaste) void this.explain(kind, database, collection, search);
      const shape = new QueryShape(kind.filters);
      const index = shape.indexFor(search.sort);
      // Without the right to explain, a plan that reads the whole collection for a condition must do.
      if (cost ? !isKnownWaste : hasIndex || shape.key === '') continue;
      const query = { collection, shape: shape.text, index, hasIndex, running: 0, ...cost };
      getOrCreate(found, kind, () => query).running++;
    }
    return [...found.values()].sort((a, b) => b.running - a.running).slice(0, MAX_REPORTED);
  }

  /** Runs the search once more, as a read. One at a time, so that the probe adds next to no load. */
  private async explain(
    kind: QueryKind,
    database: string,
    collection: string,
    search: Search,
  ): Promise<void> {
    if (this.isExplaining || kind.explains >= MAX_EXPLAINS) return;
    this.isExplaining = true;
    kind.explains++;
    const command = {
      explain: { find: collection, ...search },
      verbosity: 'executionStats',
      maxTimeMS: EXPLAIN_MS,
    };
    const answer = await this.client
      .db(database)
      .command(command, { ignoreUndefined: true })
      .catch(() => undefined);
    const stats = answer?.executionStats as
      { executionSuccess?: boolean; totalDocsExamined: number; nReturned: number } | undefined;
    if (stats && stats.executionSuccess !== false)
      kind.cost = { examined: stats.totalDocsExamined, returned: stats.nReturned };
    this.isExplaining = false;
  }
}
