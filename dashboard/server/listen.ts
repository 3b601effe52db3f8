import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, UsageError } from '../../runner/core/errors.ts';

export interface Address {
  host: string;
  port: number;
  /** Whether a free port will do when `port` is taken. */
  anyPort: boolean;
}

export async function listen(server: Server, { host, port, anyPort }: Address): Promise<AddressInfo> {
  try {
    await once(server.listen(port, host), 'listening');
    return server.address() as AddressInfo;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') {
      throw new UsageError(
        `the dashboard cannot listen on ${host}:${port}: ${messageOf(error)}`,
        'give an address of this machine with --dashboard [HOST:]PORT',
      );
    }
    if (anyPort) return listen(server, { host, port: 0, anyPort: false });
    throw new UsageError(
      `the dashboard's port ${port} is in use on ${host}`,
      'choose another with --dashboard PORT',
    );
  }
}
