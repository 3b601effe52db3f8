// Connects to the NATS broker, and refuses one that anybody could use.
import { LOOPBACK } from '../core/hosts.ts';
import { readFileSync } from 'node:fs';
import { jetstreamManager } from '@nats-io/jetstream';
import {
  connect,
  credsAuthenticator,
  type NatsConnection,
  type NodeConnectionOptions,
} from '@nats-io/transport-node';
import { messageOf, UsageError } from '../core/errors.ts';
import type { BrokerSpec } from '../core/job.ts';

/** The broker's URL without its credentials, for messages. */
export function brokerName({ url }: BrokerSpec): string {
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`;
}

function loginOf({ username, password }: URL): NodeConnectionOptions {
  const user = decodeURIComponent(username);
  if (password) return { user, pass: decodeURIComponent(password) };
  return user ? { token: user } : {};
}

function hintFor(connectError: string): string {
  if (/authoriz|authentic/i.test(connectError))
    return 'check the user and password in the URL, or --broker-creds';
  if (/certificate|tls/i.test(connectError))
    return 'name the authority that signed its certificate with --broker-ca';
  return 'start it with: nats-server -js';
}

function optionsOf({ url, credsFile, caFile, certFile, keyFile }: BrokerSpec): NodeConnectionOptions {
  const { protocol, host } = new URL(url);
  return {
    servers: host,
    ...loginOf(new URL(url)),
    ...(credsFile && { authenticator: credsAuthenticator(readFileSync(credsFile)) }),
    ...((protocol === 'tls:' || caFile || certFile) && { tls: { caFile, certFile, keyFile } }),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 500,
    // A cut cable closes no socket, and TCP retries ever more rarely. Pings detect that, and cause a reconnect.
    pingInterval: 2000,
    maxPingOut: 2,
    timeout: 5000,
  };
}

/** Whoever can write to a broker can run code on its workers, and read what a run ships. */
function refuseOpen(spec: BrokerSpec, why: string): never {
  throw new UsageError(
    `the broker ${brokerName(spec)} is on another machine and ${why}, so anyone who reaches it could run code on its workers`,
    'give it users or credentials (docs/reference/machines.md), or accept that with --allow-open-broker',
  );
}

export async function connectBroker(spec: BrokerSpec): Promise<NatsConnection> {
  const { hostname, username } = new URL(spec.url);
  const mustBeGuarded = !LOOPBACK.test(hostname) && !spec.allowOpen;
  if (mustBeGuarded && !username && !spec.credsFile && !spec.certFile)
    refuseOpen(spec, 'no credentials were given');
  let connection: NatsConnection;
  try {
    connection = await connect(optionsOf(spec));
  } catch (error) {
    const message = messageOf(error);
    throw new UsageError(`cannot connect to the broker ${brokerName(spec)}: ${message}`, hintFor(message));
  }
  try {
    // An open broker takes any password, so having one proves nothing.
    if (mustBeGuarded && !connection.info?.auth_required && !connection.info?.tls_verify)
      refuseOpen(spec, 'asks for no credentials');
    await jetstreamManager(connection).catch(() => {
      throw new UsageError(
        `the broker ${brokerName(spec)} has no JetStream for this user`,
        'start it with: nats-server -js',
      );
    });
  } catch (error) {
    await connection.close();
    throw error;
  }
  return connection;
}
