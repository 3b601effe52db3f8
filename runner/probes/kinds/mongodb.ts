// Samples MongoDB: the primary of a replica set, or every router that the URL names of a sharded cluster.
import { hostname } from 'node:os';
import { MongoClient, type MongoClientOptions } from 'mongodb';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { ProbeSample, ProbeSpec } from '../../core/probes.ts';
import { localHost } from '../hosts/local.ts';
import { ScanWatcher } from './mongodb-scans.ts';
import { sampleBetween, sumOfRouters, type ServerStatus, type StatusReading } from './mongodb-status.ts';
import type { Connect, ProbeContext, ProbeSource } from './source.ts';
import { ProcessSource } from './processes.ts';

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

function clientOf(url: string, { signal }: ProbeContext, options?: MongoClientOptions): MongoClient {
  const client = new MongoClient(url, {
    appName: 'busload',
    // The second connection is opened only to explain a query.
    maxPoolSize: 2,
    serverSelectionTimeoutMS: 5000,
    // Heartbeats would count as the app's commands.
    serverMonitoringMode: 'poll',
    heartbeatFrequencyMS: 600_000,
    monitorCommands: true,
    ...options,
  });
  signal.addEventListener('abort', () => void client.close().catch(() => undefined));
  signal.throwIfAborted();
  return client;
}

function serverStatus(client: MongoClient): Promise<ServerStatus> {
  return client.db('admin').command({ serverStatus: 1, wiredTiger: 0, tcmalloc: 0 }) as Promise<ServerStatus>;
}

/** Reads one server. */
async function serverSource(client: MongoClient, context: ProbeContext): Promise<ProbeSource> {
  const own = { commands: 0, aggregations: 0 };
  client.on(
    'commandStarted',
    ({ commandName }) => own[commandName === 'aggregate' ? 'aggregations' : 'commands']++,
  );
  const first = await serverStatus(client);
  const processSource = await localProcess(first, context);
  const hasOplog =
    first.repl !== undefined && (await oplogEntries(client).catch(() => undefined)) !== undefined;
  if (first.repl && !hasOplog) context.warn('cannot read the size of the oplog, so it has no oplog rate');

  let last: StatusReading | undefined;
  return {
    async read() {
      const [status, ofProcess] = await Promise.all([serverStatus(client), processSource?.read()]);
      if (status.pid !== first.pid || status.host !== first.host)
        throw new Error('the MongoDB server restarted, or the primary changed');
      const before = last;
      last = { status, own: { ...own }, oplogEntries: hasOplog ? await oplogEntries(client) : undefined };
      const sample = before && sampleBetween(before, last);
      return sample && { ...sample, ...ofProcess };
    },
  };
}

/** The driver sends each command to any one of a cluster's routers, so each needs a client of its own. */
async function routersSource(url: string, all: MongoClient, context: ProbeContext): Promise<ProbeSource> {
  const { hosts, tls, credentials } = all.options;
  const options = { tls, ...(credentials && { authSource: credentials.source }) };
  const urlOf = (host: string): string =>
    url.replace(/^[\w+]+:\/\/([^/?]*@)?[^/?]*/, (_, login: string = '') => `mongodb://${login}${host}`);
  const routers = await Promise.all(
    hosts.map((host) => serverSource(clientOf(urlOf(String(host)), context, options), context)),
  );
  return {
    async read() {
      const samples = await Promise.all(routers.map((router) => router.read()));
      return samples.every((sample) => sample !== undefined) ? sumOfRouters(samples) : undefined;
    },
  };
}

async function open(url: string, context: ProbeContext): Promise<ProbeSource> {
  const client = clientOf(url, context);
  const isSharded = (await serverStatus(client)).process.includes('mongos');
  const hasRouters = isSharded && client.options.hosts.length > 1;
  const source = await (hasRouters ? routersSource(url, client, context) : serverSource(client, context));
  if (isSharded)
    context.warn("samples a sharded cluster's routers. The shards do the work: give each a probe too");
  const watcher = isSharded ? undefined : new ScanWatcher(client);
  return {
    async read(): Promise<ProbeSample | undefined> {
      const sample = await source.read();
      if (!sample?.mongo) return sample;
      const scans = await watcher?.look(sample.mongo).catch((error) => {
        context.warn(`cannot see which queries scan: ${messageOf(error)}`);
        return undefined;
      });
      return scans ? { ...sample, mongo: { ...sample.mongo, scans } } : sample;
    },
  };
}

export const connectMongo: Connect<Extract<ProbeSpec, { kind: 'mongodb' }>> = ({ url }, context) =>
  open(url, context).catch((error) => Promise.reject(connectionError(error)));
