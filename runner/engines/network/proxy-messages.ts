// What a worker and its proxy's thread say to each other.
import { hash } from 'node:crypto';
import type { Hosts, Network } from '../../core/plan.ts';

/** Node's codes for a connection that could not be made, and Chromium's names for them. */
export const FAILURES = [
  [undefined, 'CONNECTION_FAILED'],
  ['ECONNREFUSED', 'CONNECTION_REFUSED'],
  ['ENOTFOUND', 'NAME_NOT_RESOLVED'],
  ['EAI_AGAIN', 'NAME_NOT_RESOLVED'],
  ['ETIMEDOUT', 'CONNECTION_TIMED_OUT'],
  ['ECONNRESET', 'CONNECTION_RESET'],
  ['EHOSTUNREACH', 'ADDRESS_UNREACHABLE'],
  ['ENETUNREACH', 'ADDRESS_UNREACHABLE'],
  ['ENETDOWN', 'INTERNET_DISCONNECTED'],
] as const;

/** A port's latest failures are kept in a small shared table, by a hash of their host and port. */
export const FAILURE_SLOTS = 61;

export function slotOf({ hostname, port, protocol }: URL): number {
  const key = `${hostname}:${port || (/^(https|wss):/.test(protocol) ? 443 : 80)}`;
  return hash('sha1', key, 'buffer').readUInt32LE() % FAILURE_SLOTS;
}

export interface PortSetup {
  /** The hosts to refuse. Without them, the engine sees to that. */
  hosts?: Hosts;
  /** The user's own proxy. All bytes then go there as they are. */
  upstream?: string;
}

export type ToProxy = { id: number } & (
  | /** `failures` is shared, and gets an index into `FAILURES` before the client is refused. */
    ({ type: 'open'; failures: Int32Array } & PortSetup)
  | { type: 'slow'; network: Network | null }
  | { type: 'offline'; isOffline: boolean }
  | { type: 'disconnect' | 'close' }
);

export type FromProxy =
  | { type: 'opened'; id: number; port: number }
  | { type: 'refused'; id: number; message: string }
  | { type: 'shortage'; message: string };
