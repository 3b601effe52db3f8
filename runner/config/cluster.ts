// The settings of a run on other machines: the broker, the number of machines and the split among them.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { UsageError } from '../core/errors.ts';
import type { BrokerSpec, ClusterSpec } from '../core/job.ts';
import { parseDuration } from '../core/duration.ts';
import type { Settings } from './settings.ts';

export interface BrokerConfig {
  /** Such as `nats://user:password@host:4222`, or `tls://…`. */
  url: string;
  /** A NATS credentials file. */
  creds?: string;
  /** The file of the authority that signed the broker's certificate. */
  ca?: string;
  /** The file of a client certificate. */
  cert?: string;
  /** The file of its key. */
  key?: string;
  /** Accept a broker on another machine that asks for no credentials. */
  allowOpen?: boolean;
}

export interface BrokerFlags {
  broker?: string;
  brokerCreds?: string;
  brokerCa?: string;
  brokerCert?: string;
  brokerKey?: string;
  allowOpenBroker?: boolean;
}

export const LABEL = /^([\w.-]{1,40})=([\w.-]{1,40})$/;

export function overlayBroker(own: Settings['broker'], flags: BrokerFlags): BrokerConfig | undefined {
  const config: Partial<BrokerConfig> = typeof own === 'string' ? { url: own } : (own ?? {});
  const url = flags.broker ?? config.url;
  if (url === undefined) return undefined;
  return {
    url,
    creds: flags.brokerCreds ?? config.creds,
    ca: flags.brokerCa ?? config.ca,
    cert: flags.brokerCert ?? config.cert,
    key: flags.brokerKey ?? config.key,
    allowOpen: flags.allowOpenBroker ?? config.allowOpen,
  };
}

export function parseSplit(texts: string[]): Record<string, number> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, label = '', weight] = /^(.*):(\d+(?:\.\d+)?)%?$/.exec(text) ?? [];
      if (Number(weight) > 0) return [label, Number(weight)];
      throw new UsageError(
        `--split: "${text}" is not a label and a weight`,
        'write --split region=eu:70 --split region=us:30',
      );
    }),
  );
}

function existing(path: string, what: string): string {
  if (existsSync(path)) return resolve(path);
  throw new UsageError(
    `${what}: there is no file ${path}`,
    "a config's paths are relative to the config file",
  );
}

export function resolveBroker(given: string | BrokerConfig): BrokerSpec {
  const { url, creds, ca, cert, key, allowOpen }: BrokerConfig =
    typeof given === 'string' ? { url: given } : given;
  // The error does not quote the URL, which may hold a password.
  if (!/^(nats|tls):$/.test(URL.parse(url)?.protocol ?? '') || !URL.parse(url)?.hostname)
    throw new UsageError(
      'the broker is not a nats:// or tls:// URL',
      'write --broker nats://user:password@host:4222',
    );
  if ((cert === undefined) !== (key === undefined))
    throw new UsageError('a client certificate needs its key', 'give both --broker-cert and --broker-key');
  const [credsFile, caFile, certFile, keyFile] = [creds, ca, cert, key].map(
    (path) => path && existing(path, 'broker'),
  );
  return { url, credsFile, caFile, certFile, keyFile, allowOpen };
}

export function resolveCluster(
  settings: Pick<Settings, 'broker' | 'machines' | 'split' | 'ship' | 'timeouts' | 'suiteSetUp'>,
): ClusterSpec | undefined {
  const { broker, machines, split = {}, ship = [] } = settings;
  if (broker === undefined && machines === undefined && settings.split === undefined) return undefined;
  if (broker === undefined || machines === undefined)
    throw new UsageError(
      'a run on other machines needs a broker and their number',
      'write --broker nats://host:4222 --machines 3',
    );
  const odd = Object.keys(split).find((label) => !LABEL.test(label));
  if (odd !== undefined) throw new UsageError(`split: "${odd}" is not a label`, 'write it as region=eu');
  if (Object.keys(split).length > machines)
    throw new UsageError('the split has more labels than there are machines', 'raise --machines');
  return {
    broker: resolveBroker(broker),
    machines,
    waitMs: parseDuration(settings.timeouts?.machines ?? '2m', 'timeouts.machines'),
    split,
    files: [...new Set(ship.map((path) => existing(path, 'ship')))],
    env: settings.suiteSetUp?.env ?? {},
  };
}
