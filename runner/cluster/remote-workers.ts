// The workers of a run that other machines send: reserves the machines, ships the project and connects to each.
import { randomBytes } from 'node:crypto';
import { jetstream } from '@nats-io/jetstream';
import { WorkerPool } from '../coordinator/worker-pool.ts';
import type { Defer } from '../coordinator/undo.ts';
import type { WorkerSource } from '../coordinator/worker-source.ts';
import { valueWithin } from '../core/clock.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { ClusterSpec, Job } from '../core/job.ts';
import type { FromWorker } from '../core/messages.ts';
import { plural } from '../core/format.ts';
import { dealShares } from '../schedule/shares.ts';
import { brokerName, connectBroker } from './broker.ts';
import { reserveMachines, release } from './reserve.ts';
import { receive, ChannelSender, PULL_MS } from './channel.ts';
import { MachineLink } from './machine-link.ts';
import { namesOf, type ToMachine } from './messages.ts';
import { packProject, upload } from './project-bundle.ts';
import { createStore, removeStore } from './store.ts';

const CHECK_MS = 250;
const HEARTBEAT_MS = 1000;
const LEAD_MS = PULL_MS + 700;
const FLUSH_MS = 2000;

export async function remoteWorkers(
  job: Job,
  spec: ClusterSpec,
  context: { print: (line: string) => void; signal: AbortSignal },
  defer: Defer,
): Promise<WorkerSource> {
  const bundle = packProject(job.plan, spec.files);
  const connection = await connectBroker(spec.broker);
  defer(() => connection.close());
  const run = randomBytes(8).toString('hex');
  const names = namesOf(run);
  const refuse = (error: unknown): never => {
    throw new UsageError(
      `the broker did not store the run: ${messageOf(error)}`,
      "check its JetStream limits, and this user's rights",
    );
  };
  defer(async () => {
    if (!(await removeStore(connection, run)))
      context.print(
        `! The broker did not remove the streams of busload-${run}. What they hold expires in ten minutes.`,
      );
  });
  const bucket = await createStore(connection, run).catch(refuse);
  const heartbeat = setInterval(() => {
    if (!connection.isClosed()) connection.publish(names.heartbeat);
  }, HEARTBEAT_MS);
  defer(() => clearInterval(heartbeat));
  connection.subscribe(names.ping, {
    callback(error, message) {
      if (!error) message.respond();
    },
  });

  context.print(`Waiting for ${plural(spec.machines, 'machine')} at ${brokerName(spec.broker)}…`);
  const reserved = await reserveMachines(connection, run, spec, context);
  defer(() => release(connection, run, reserved));
  const machines = reserved.map(({ name, labels, share, clockOffsetMs, roundTripMs }) => ({
    name,
    labels,
    share,
    clockOffsetMs,
    roundTripMs,
  }));
  const shares = dealShares(
    job.plan,
    machines.map(({ share }) => share),
  );
  await upload(bucket, bundle, job, shares).catch(refuse);

  const client = jetstream(connection);
  const senders: ChannelSender<ToMachine>[] = [];
  const links = machines.map((machine, index) => {
    const sender = new ChannelSender<ToMachine>(client, names.orders.subject(index + 1));
    senders.push(sender);
    return new MachineLink(index + 1, machine, sender, {
      type: 'prepare',
      plan: { ...bundle.plan, machines },
      cwd: bundle.cwd,
      env: spec.env,
      shares: shares[index] ?? [],
      workers: job.choseWorkers ? job.plan.workers : undefined,
    });
  });
  const results = await receive<FromWorker>(
    client,
    names.results.stream,
    names.results.subject('*'),
    (machine) => links[machine - 1]?.listener,
  );
  let checkedAt = performance.now();
  const watch = setInterval(() => {
    const stalledMs = Math.max(0, performance.now() - checkedAt - 2 * CHECK_MS);
    checkedAt = performance.now();
    for (const link of links) link.check(stalledMs);
  }, CHECK_MS);
  const pool = new WorkerPool(links);
  defer(async () => {
    await pool.stop();
    clearInterval(watch);
    await valueWithin(FLUSH_MS, Promise.all(senders.map((sender) => sender.flushed())));
    for (const sender of senders) sender.close();
    results.stop();
  });

  const plan = { ...job.plan, workers: machines.length, machines };
  const idle = machines.filter((_, index) => shares[index]?.every(({ places }) => places.length === 0));
  return {
    plan,
    pool,
    warnings: idle.map(({ name }) => `The load is too small to give machine ${name} a user.`),
    leadMs: LEAD_MS + 2 * Math.max(...machines.map(({ roundTripMs }) => Math.round(roundTripMs))),
    async prepare(appIsUp) {
      // Each machine checks that it reaches the app. The coordinator need not reach it.
      await appIsUp;
      return pool.prepare({ plan, browserPath: '', lightpandaPath: '', tempDir: '' });
    },
    // Each machine checks the app as it ends.
    checkApp: () => Promise.resolve([]),
  };
}
