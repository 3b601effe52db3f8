// A run's store at a real NATS server whose account requires a size for each stream, as hosted ones do.
import { join } from 'node:path';
import { jetstream, jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ChannelSender, receive } from '../../runner/cluster/channel.ts';
import { namesOf } from '../../runner/cluster/messages.ts';
import { createStore } from '../../runner/cluster/store.ts';
import { hasNats, startBroker } from '../support/nats.ts';
import { project } from '../support/scratch.ts';

async function account(limits: string) {
  const { folder } = project({
    'nats.conf': `accounts { lab { jetstream { max_bytes_required: true, ${limits} }, users: [{ user: u, password: p }] } }`,
  });
  const broker = await startBroker(['-c', join(folder, 'nats.conf')]);
  const connection = await connect({ servers: broker.address, user: 'u', pass: 'p' });
  onTestFinished(() => connection.close().then(() => broker.stop()));
  return connection;
}

describe.skipIf(!hasNats)('an account that requires max_bytes', () => {
  test.each(['max_file: 60MB', 'max_file: 1GB, disk_max_stream_bytes: 2MB', 'max_mem: 1MB'])(
    'with %s holds two runs at once',
    async (limits) => {
      const connection = await account(limits);
      for (const run of ['a', 'b']) {
        const bucket = await createStore(connection, run);
        await bucket.putBlob({ name: 'project' }, Buffer.from(run));
        expect(Buffer.from((await bucket.getBlob('project'))!).toString()).toBe(run);
      }
    },
  );

  test('carries more than a stream holds', async () => {
    const connection = await account('max_file: 1GB, disk_max_stream_bytes: 1MB');
    await createStore(connection, 'a');
    const { stream, subject } = namesOf('a').results;
    const sender = new ChannelSender<string>(jetstream(connection), subject(1));
    let hear: (message: string) => void;
    const listener = { message: (text: string) => hear(text), broken: () => hear('broken') };
    const reading = await receive<string>(jetstream(connection), stream, subject('*'), () => listener);
    for (let count = 0; count < 15; count++) {
      const heard = new Promise<string>((resolve) => (hear = resolve));
      sender.send('x'.repeat(200_000));
      expect((await heard).length).toBe(200_000);
    }
    reading.stop();
    await sender.flushed();
  });

  test('says so when other streams leave no room', async () => {
    const connection = await account('max_file: 10MB');
    const { streams } = await jetstreamManager(connection);
    await streams.add({ name: 'other', max_bytes: 7e6 });
    await expect(createStore(connection, 'a')).rejects.toThrow('room for three streams of 581 KB');
  });
});
