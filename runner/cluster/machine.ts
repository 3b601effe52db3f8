// `busload worker`: offers this machine at the broker, and serves one run after another.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { NatsConnection } from '@nats-io/transport-node';
import { withUndo } from '../coordinator/undo.ts';
import { messageOf, UsageError } from '../core/errors.ts';
import type { BrokerSpec } from '../core/job.ts';
import { ownVersion } from '../storage/record.ts';
import { brokerName, connectBroker } from './broker.ts';
import { CALL, machineSubject, type Hire, type Offer } from './names.ts';
import { serveRun, type Means } from './serve-run.ts';

export interface Lending extends Means, Pick<Offer, 'name' | 'labels' | 'capacity'> {
  broker: BrokerSpec;
  signal: AbortSignal;
}

async function reportConnection(connection: NatsConnection, print: Means['print']): Promise<void> {
  for await (const { type } of connection.status()) {
    if (type === 'disconnect') print('The broker is gone; dialling again.');
    else if (type === 'reconnect') print('The broker is back.');
  }
}

/** Resolves once `signal` has aborted and the run in progress, if any, has been left in order. */
export async function lendMachine(lending: Lending): Promise<void> {
  const { broker, name, labels, capacity, print, signal } = lending;
  const connection = await connectBroker(broker);
  const offer: Offer = { id: randomBytes(8).toString('hex'), name, labels, capacity, version: ownVersion() };
  let current: { run: string; release: AbortController; served: Promise<void> } | undefined;

  const take = (hire: Hire): boolean => {
    if (current || signal.aborted || !/^\w{1,32}$/.test(hire.run) || !Number.isInteger(hire.machine))
      return false;
    const release = new AbortController();
    const served = withUndo(print, (defer) =>
      serveRun(connection, hire, lending, { released: release.signal, signal }, defer),
    )
      .catch((error) => print(`Run ${hire.run} failed: ${messageOf(error)}`))
      .then(() => {
        current = undefined;
        if (!signal.aborted) print('Waiting for a run.');
      });
    current = { run: hire.run, release, served };
    return true;
  };
  connection.subscribe(CALL, {
    callback: (error, message) => void (error || current || message.respond(JSON.stringify(offer))),
  });
  connection.subscribe(machineSubject(offer.id, '*'), {
    callback(error, message) {
      if (error) return;
      const verb = message.subject.split('.').at(-1);
      if (verb === 'clock') message.respond(String(Date.now()));
      else if (verb === 'hire') message.respond(String(take(message.json<Hire>())));
      else if (verb === 'release' && current?.run === message.json<Hire>().run) current.release.abort();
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
