// What a run keeps at the broker: two streams and a bucket.
import { jetstreamManager, StorageType, type JetStreamManager } from '@nats-io/jetstream';
import { Objm, type ObjectStore } from '@nats-io/obj';
import { nanos, type NatsConnection } from '@nats-io/transport-node';
import { formatBytes } from '../core/format.ts';
import { namesOf } from './messages.ts';

/** Messages expire after this, far longer than a machine may be silent, so a long or killed run fills no disk. */
const KEPT_MS = 10 * 60_000;
/** For each of the three, where the account wants a size. The bucket must hold a project of 100 MB, in Base64. */
const MAX_STREAM_BYTES = 256 * 2 ** 20;
/** A few of a channel's largest chunks. */
const MIN_STREAM_BYTES = 1e6;
/** JetStream's word for no limit. */
const UNLIMITED = -1;

/**
 * The size of each stream, if the account requires one. A size is reserved, so a run takes half of what is free at most.
 * A full stream drops its oldest messages, which have been read long since; a reader notices if one has not.
 */
async function streamBytes(manager: JetStreamManager): Promise<number> {
  const account = await manager.getAccountInfo();
  // An account may have limits for each number of replicas.
  const { limits } = account.tiers?.R1 ?? account;
  if (!limits.max_bytes_required) return UNLIMITED;
  let reserved = 0;
  for await (const { config, state } of manager.streams.list())
    if (config.storage === StorageType.File) reserved += Math.max(config.max_bytes, state.bytes);
  const free = limits.max_storage > 0 ? limits.max_storage - reserved : Infinity;
  const bytes = Math.min(
    MAX_STREAM_BYTES,
    limits.storage_max_stream_bytes > 0 ? limits.storage_max_stream_bytes : Infinity,
    Math.floor(free / 2 / 3),
  );
  if (bytes < MIN_STREAM_BYTES)
    throw new Error(
      `its account has room for three streams of ${formatBytes(Math.max(0, bytes))}, and each needs ${formatBytes(MIN_STREAM_BYTES)}`,
    );
  return bytes;
}

export async function createStore(connection: NatsConnection, run: string): Promise<ObjectStore> {
  const { orders, results, bucket } = namesOf(run);
  const manager = await jetstreamManager(connection, { checkAPI: false });
  const common = { storage: StorageType.File, max_bytes: await streamBytes(manager) };
  for (const { stream, subject } of [orders, results])
    await manager.streams.add({ ...common, name: stream, subjects: [subject('*')], max_age: nanos(KEPT_MS) });
  return new Objm(connection).create(bucket, { ...common, ttl: nanos(KEPT_MS) });
}

/** Resolves to whether nothing is left. */
export async function removeStore(connection: NatsConnection, run: string): Promise<boolean> {
  const { orders, results, bucket } = namesOf(run);
  const { streams } = await jetstreamManager(connection, { checkAPI: false });
  const removals = [orders.stream, results.stream, `OBJ_${bucket}`].map((name) =>
    streams.delete(name).catch((error: Error) => error.name === 'StreamNotFoundError'),
  );
  return (await Promise.all(removals)).every(Boolean);
}
