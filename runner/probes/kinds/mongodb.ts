// Samples a MongoDB server: the primary, if the URL names a replica set.
import { hostname } from 'node:os';
import { MongoClient, type Document } from 'mongodb';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { MongoSample, ProbeSample, ProbeSpec } from '../../core/probes.ts';
import { localHost } from '../hosts/local.ts';
import { counterDelta, omitUnmeasured } from '../hosts/figures.ts';
import type { Connect, ProbeContext, ProbeSource } from './source.ts';
import { ProcessSource } from './processes.ts';

type Queues = Record<string, { queueLength?: number; normalPriority?: { queueLength?: number } }>;

/** The parts of `serverStatus` that are read. A hosted or sharded server leaves some out. */
interface ServerStatus {
  host: string;
  pid: number;
  version: string;
  uptimeMillis: number;
  opcounters: MongoSample['operations'];
  connections: { current: number };
  globalLock?: { currentQueue?: { total: number } };
  queues?: { execution?: Queues };
  mem?: { resident?: number };
  extra_info?: { user_time_us?: number; system_time_us?: number };
  metrics?: { queryExecutor?: { scannedObjects: number }; document?: { returned: number } };
  repl?: object;
}

interface StatusReading {
  status: ServerStatus;
  oplogEntries: number | undefined;
}

const OPERATIONS = ['insert', 'query', 'update', 'delete', 'getmore', 'command'] as const;

function queued({ globalLock, queues }: ServerStatus): number | undefined {
  const tickets = ['read', 'write'].map((kind) => queues?.execution?.[kind]);
  const forTickets = tickets.reduce((sum, one) => sum + ((one?.normalPriority ?? one)?.queueLength ?? 0), 0);
  // Depending on the version, operations that wait for a storage ticket appear in `globalLock` or in `queues`, so take the
  // larger.
  return globalLock?.currentQueue && Math.max(globalLock.currentQueue.total, forTickets);
}

/**
 * The operations that the probe itself causes in one reading, which are subtracted. From version 7.1, MongoDB counts
 * the aggregation on the oplog as a query and not as a command.
 */
function ownOperations({ status, oplogEntries }: StatusReading): Partial<MongoSample['operations']> {
  if (oplogEntries === undefined) return { command: 1 };
  return parseFloat(status.version) >= 7.1 ? { command: 1, query: 1 } : { command: 2 };
}

function sampleBetween(before: StatusReading, after: StatusReading): ProbeSample | undefined {
  const own = ownOperations(after);
  const { status } = after;
  const grown = (of: (status: ServerStatus) => number | undefined): number | undefined =>
    counterDelta(of(before.status), of(status));
  const overMs = grown(({ uptimeMillis }) => uptimeMillis);
  if (!overMs) return undefined;
  const count = (kind: (typeof OPERATIONS)[number]): number =>
    Math.max(0, (grown(({ opcounters }) => opcounters[kind]) ?? 0) - (own[kind] ?? 0));
  const cpuUs = grown(
    ({ extra_info: times }) => (times?.user_time_us ?? NaN) + (times?.system_time_us ?? NaN),
  );
  return omitUnmeasured<ProbeSample>({
    overMs,
    cpuMs: (cpuUs ?? NaN) / 1000,
    memory: (status.mem?.resident || NaN) * 2 ** 20,
    mongo: omitUnmeasured({
      operations: Object.fromEntries(
        OPERATIONS.map((kind) => [kind, count(kind)]),
      ) as MongoSample['operations'],
      connections: status.connections.current,
      queued: queued(status),
      oplog: counterDelta(before.oplogEntries, after.oplogEntries),
      scanned: grown(({ metrics }) => metrics?.queryExecutor?.scannedObjects),
      returned: grown(({ metrics }) => metrics?.document?.returned),
    }),
  });
}

/**
 * All inserts into the oplog, from WiredTiger's statistics. Counting its documents would add load, and would miss
 * those that the capped collection has dropped.
 */
async function oplogEntries(client: MongoClient): Promise<number | undefined> {
  const [stats] = await client
    .db('local')
    .collection('oplog.rs')
    .aggregate<{ entries?: number }>([
      { $collStats: { storageStats: {} } },
      { $project: { entries: '$storageStats.wiredTiger.cursor.insert calls' } },
    ])
    .toArray();
  return stats?.entries;
}

/**
 * A source for the server's process, if it runs on this machine. A local port may be a tunnel or a container, so the
 * host name and pid are checked.
 */
async function localProcess(
  { host, pid }: ServerStatus,
  context: ProbeContext,
): Promise<ProbeSource | undefined> {
  const isHere =
    host.replace(/:\d+$/, '') === hostname() &&
    /^mongo[ds]/.test((await localHost.programs([pid])).get(pid) ?? '');
  return isHere ? new ProcessSource(localHost, { kind: 'pid', pid }, context) : undefined;
}

function connectionError(error: unknown): UsageError {
  const message = messageOf(error);
  if (message.includes('wire version'))
    return new UsageError(
      'this MongoDB is too old for the driver',
      'sample its process instead, with port:27017 or ssh://',
    );
  return new UsageError(
    `cannot read MongoDB's status: ${message}`,
    'check the address and the login, which needs the role clusterMonitor; through a tunnel, add ?directConnection=true',
  );
}

async function open(url: string, context: ProbeContext): Promise<ProbeSource> {
  const client = new MongoClient(url, {
    appName: 'busload',
    maxPoolSize: 1,
    serverSelectionTimeoutMS: 5000,
    // Heartbeats would count as the app's commands.
    serverMonitoringMode: 'poll',
    heartbeatFrequencyMS: 600_000,
  });
  context.signal.addEventListener('abort', () => void client.close().catch(() => undefined));
  context.signal.throwIfAborted();
  const serverStatus = (): Promise<Document> =>
    client.db('admin').command({ serverStatus: 1, wiredTiger: 0, tcmalloc: 0 });
  const first = (await serverStatus()) as ServerStatus;
  const processSource = await localProcess(first, context);
  const hasOplog =
    first.repl !== undefined && (await oplogEntries(client).catch(() => undefined)) !== undefined;
  if (first.repl && !hasOplog) context.warn('cannot read the size of the oplog, so it has no oplog rate');

  let last: StatusReading | undefined;
  return {
    async read() {
      const [status, ofProcess] = await Promise.all([
        serverStatus() as Promise<ServerStatus>,
        processSource?.read(),
      ]);
      if (status.pid !== first.pid || status.host !== first.host)
        throw new Error('the MongoDB server restarted, or the primary changed');
      const before = last;
      last = { status, oplogEntries: hasOplog ? await oplogEntries(client) : undefined };
      const sample = before && sampleBetween(before, last);
      return sample && { ...sample, ...ofProcess };
    },
  };
}

export const connectMongo: Connect<Extract<ProbeSpec, { kind: 'mongodb' }>> = ({ url }, context) =>
  open(url, context).catch((error) => Promise.reject(connectionError(error)));
