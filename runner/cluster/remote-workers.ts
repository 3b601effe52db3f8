// A run's workforce when it is other machines.
import { randomBytes } from 'node:crypto';
import { jetstream } from '@nats-io/jetstream';
import { WorkerPool } from '../coordinator/worker-pool.ts';
import type { Defer } from '../coordinator/undo.ts';
import type { WorkerSource } from '../coordinator/worker-source.ts';
import { within } from '../core/clock.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { ClusterSpec, Job } from '../core/job.ts';
import type { FromWorker } from '../core/messages.ts';
import { plural } from '../core/format.ts';
import { dealShares } from '../schedule/shares.ts';
import { brokerName, connectBroker } from './broker.ts';
import { hire, release } from './reserve.ts';
import { receive, Sender } from './line.ts';
import { MachineLink } from './link.ts';
import { namesOf, type ToMachine } from './names.ts';
import { packProject, upload } from './project-bundle.ts';
import { createStore, removeStore } from './store.ts';

const CHECK_MS = 250;
const PULSE_MS = 1000;
const LEAD_MS = 700;
const FAREWELL_MS = 2000;

export async function remoteWorkers(
  job: Job,
  spec: ClusterSpec,
  around: { print: (line: string) => void; signal: AbortSignal },
  defer: Defer,
): Promise<WorkerSource> {
  const parcel = packProject(job.plan, spec.files);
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
      around.print(
        `! The broker did not remove the streams of busload-${run}. What they hold expires in ten minutes.`,
      );
  });
  const bucket = await createStore(connection, run).catch(refuse);
  const pulse = setInterval(() => connection.isClosed() || connection.publish(names.pulse), PULSE_MS);
  defer(() => clearInterval(pulse));
  connection.subscribe(names.roll, { callback: (error, message) => void (error ?? message.respond()) });

  around.print(`Waiting for ${plural(spec.machines, 'machine')} at ${brokerName(spec.broker)}…`);
  const hired = await hire(connection, run, spec, around);
  defer(() => release(connection, run, hired));
  const machines = hired.map(({ name, labels, share, clockOffsetMs, roundTripMs }) => ({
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
  await upload(bucket, parcel, job, shares).catch(refuse);

  const client = jetstream(connection);
  const senders: Sender<ToMachine>[] = [];
  const links = machines.map((machine, index) => {
    const sender = new Sender<ToMachine>(client, names.orders.subject(index + 1));
    senders.push(sender);
    return new MachineLink(index + 1, machine, sender, {
      type: 'prepare',
      plan: { ...parcel.plan, machines },
      cwd: parcel.cwd,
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
  const crew = new WorkerPool(links);
  defer(async () => {
    await crew.stop();
    clearInterval(watch);
    await within(FAREWELL_MS, Promise.all(senders.map((sender) => sender.flushed())));
    for (const sender of senders) sender.close();
    results.stop();
  });

  const plan = { ...job.plan, workers: machines.length, machines };
  const idle = machines.filter((_, index) => shares[index]?.every(({ places }) => places.length === 0));
  return {
    plan,
    crew,
    warnings: idle.map(({ name }) => `The load is too small to give machine ${name} a user.`),
    leadMs: LEAD_MS + 2 * Math.max(...machines.map(({ roundTripMs }) => Math.round(roundTripMs))),
    async prepare(appIsUp) {
      // Each machine checks that it reaches the app. This one need not.
      await appIsUp;
      return crew.prepare({ plan, browserPath: '', tempDir: '' });
    },
    // The machines do, as each ends.
    checkApp: () => Promise.resolve([]),
  };
}
