// What a worker and its proxy's thread say to each other.
import type { Hosts, Network } from '../../core/plan.ts';

/** Why a connection was not made. It is sent on a channel of its own, before the client is refused. */
export interface Refusal {
  id: number;
  target: string;
  /** Node's code for the error. */
  code: string | undefined;
}

export function targetOf({ hostname, port, protocol }: URL): string {
  return `${hostname}:${port || (/^(https|wss):/.test(protocol) ? 443 : 80)}`;
}

export interface PortSetup {
  /** The hosts to refuse. Without them, the engine sees to that. */
  hosts?: Hosts;
  /** The user's own proxy. All bytes then go there as they are. */
  upstream?: string;
}

export type ToProxy = { id: number } & (
  | ({ type: 'open' } & PortSetup)
  | { type: 'slow'; network: Network | null }
  | { type: 'offline'; isOffline: boolean }
  | { type: 'disconnect' | 'close' }
);

export type FromProxy =
  | { type: 'opened'; id: number; port: number }
  | { type: 'refused'; id: number; message: string }
  | { type: 'shortage'; message: string };
