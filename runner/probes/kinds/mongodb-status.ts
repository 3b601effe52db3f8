// Turns two of MongoDB's `serverStatus` answers into a sample.
import { sumOf } from '../../core/numbers.ts';
import type { MongoSample, ProbeSample } from '../../core/probes.ts';
import { counterDelta, omitUnmeasured } from '../hosts/figures.ts';

type Queues = Record<string, { queueLength?: number; normalPriority?: { queueLength?: number } }>;

/** The parts of `serverStatus` that are read. A hosted or sharded server leaves some out. */
export interface ServerStatus {
  process: string;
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

export interface StatusReading {
  status: ServerStatus;
  oplogEntries: number | undefined;
  /** What the probe itself has sent so far, which is subtracted. */
  own: { commands: number; aggregations: number };
}

const OPERATIONS = ['insert', 'query', 'update', 'delete', 'getmore', 'command'] as const;

function queued({ globalLock, queues }: ServerStatus): number | undefined {
  const tickets = ['read', 'write'].map((kind) => queues?.execution?.[kind]);
  const forTickets = tickets.reduce((sum, one) => sum + ((one?.normalPriority ?? one)?.queueLength ?? 0), 0);
  // Depending on the version, operations that wait for a storage ticket appear in `globalLock` or in `queues`, so take the
  // larger.
  return globalLock?.currentQueue && Math.max(globalLock.currentQueue.total, forTickets);
}

/** From version 7.1, MongoDB counts an aggregation as a query and not as a command. */
function ownOperations(before: StatusReading, after: StatusReading): Partial<MongoSample['operations']> {
  const commands = after.own.commands - before.own.commands;
  const aggregations = after.own.aggregations - before.own.aggregations;
  return parseFloat(after.status.version) >= 7.1
    ? { command: commands, query: aggregations }
    : { command: commands + aggregations };
}

export function sampleBetween(before: StatusReading, after: StatusReading): ProbeSample | undefined {
  const own = ownOperations(before, after);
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

/** The routers of one cluster as one server. Their CPU is that of the routers, and not of the shards that do the work. */
export function sumOfRouters(samples: ProbeSample[]): ProbeSample {
  const total = (of: (sample: ProbeSample) => number | undefined): number =>
    sumOf(samples, (sample) => of(sample) ?? NaN);
  const operations = OPERATIONS.map((kind) => [kind, total(({ mongo }) => mongo?.operations[kind])]);
  return {
    overMs: Math.round(total(({ overMs }) => overMs) / samples.length),
    ...omitUnmeasured({ cpuMs: total(({ cpuMs }) => cpuMs), memory: total(({ memory }) => memory) }),
    mongo: {
      operations: Object.fromEntries(operations) as MongoSample['operations'],
      connections: total(({ mongo }) => mongo?.connections),
    },
  };
}
