// What a run keeps at the broker: two streams and a bucket.
import { jetstreamManager, StorageType } from '@nats-io/jetstream';
import { Objm, type ObjectStore } from '@nats-io/obj';
import { nanos, type NatsConnection } from '@nats-io/transport-node';
import { namesOf } from './messages.ts';

/** Messages expire after this, far longer than a machine may be silent, so a long or killed run fills no disk. */
const KEPT_MS = 10 * 60_000;

export async function createStore(connection: NatsConnection, run: string): Promise<ObjectStore> {
  const { orders, results, bucket } = namesOf(run);
  const { streams } = await jetstreamManager(connection, { checkAPI: false });
  for (const { stream, subject } of [orders, results])
    await streams.add({
      name: stream,
      subjects: [subject('*')],
      storage: StorageType.File,
      max_age: nanos(KEPT_MS),
    });
  return new Objm(connection).create(bucket, { storage: StorageType.File, ttl: nanos(KEPT_MS) });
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
