// `busload worker`: offers this machine at the broker, and serves one run after another.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { NatsConnection } from '@nats-io/transport-node';
import { withUndo } from '../coordinator/undo.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { BrokerSpec } from '../core/job.ts';
import { ownVersion } from '../storage/record.ts';
import { brokerName, connectBroker } from './broker.ts';
import { DISCOVERY_SUBJECT, machineSubject, type Reservation, type Offer } from './messages.ts';
import { serveRun, type MachineOptions } from './serve-run.ts';

export interface LendOptions extends MachineOptions, Pick<Offer, 'name' | 'labels' | 'capacity'> {
  broker: BrokerSpec;
  signal: AbortSignal;
}

async function reportConnection(connection: NatsConnection, print: MachineOptions['print']): Promise<void> {
  for await (const { type } of connection.status()) {
    if (type === 'disconnect') print('The broker is gone; dialling again.');
    else if (type === 'reconnect') print('The broker is back.');
  }
}

/** Resolves once `signal` has aborted and the run in progress, if any, has been wound down. */
export async function lendMachine(options: LendOptions): Promise<void> {
  const { broker, name, labels, capacity, print, signal } = options;
  const connection = await connectBroker(broker);
  const offer: Offer = { id: randomBytes(8).toString('hex'), name, labels, capacity, version: ownVersion() };
  let current: { run: string; release: AbortController; served: Promise<void> } | undefined;

  const accept = (reservation: Reservation): boolean => {
    if (
      current ||
      signal.aborted ||
      !/^\w{1,32}$/.test(reservation.run) ||
      !Number.isInteger(reservation.machine)
    )
      return false;
    const release = new AbortController();
    const served = withUndo(print, (defer) =>
      serveRun(connection, reservation, options, { released: release.signal, signal }, defer),
    )
      .catch((error) => print(`Run ${reservation.run} failed: ${messageOf(error)}`))
      .then(() => {
        current = undefined;
        if (!signal.aborted) print('Waiting for a run.');
      });
    current = { run: reservation.run, release, served };
    return true;
  };
  connection.subscribe(DISCOVERY_SUBJECT, {
    callback(error, message) {
      if (!error && !current) message.respond(JSON.stringify(offer));
    },
  });
  connection.subscribe(machineSubject(offer.id, '*'), {
    callback(error, message) {
      if (error) return;
      const verb = message.subject.split('.').at(-1);
      if (verb === 'clock') message.respond(String(Date.now()));
      else if (verb === 'reserve') message.respond(String(accept(message.json<Reservation>())));
      else if (verb === 'release' && current?.run === message.json<Reservation>().run)
        current.release.abort();
    },
  });
  await connection.flush();
  void reportConnection(connection, print);
  print(`${name} is at ${brokerName(broker)}. Waiting for a run.`);

  const error = await Promise.race([connection.closed(), signal.aborted || once(signal, 'abort')]);
  await current?.served;
  await connection.close();
  if (!signal.aborted)
    throw new UsageError(
      `the broker closed the connection: ${messageOf(error)}`,
      "check this user's credentials",
    );
}
