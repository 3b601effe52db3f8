import { UsageError } from '../core/errors.ts';

const DASHBOARD_PORT = 4747;

/** Where a server of busload's listens. With `anyPort`, it takes another port if that one is in use. */
export function parseAddress(
  given: boolean | number | string | undefined,
  flag: string,
): { host: string; port: number; anyPort: boolean } | undefined {
  if (given === undefined || given === false) return undefined;
  if (given === true) return { host: '127.0.0.1', port: DASHBOARD_PORT, anyPort: true };
  const [, host = '127.0.0.1', port] = /^(?:\[?([^\s[\]]+?)\]?:)?(\d{1,5})$/.exec(String(given)) ?? [];
  if (Number(port) < 65536) return { host, port: Number(port), anyPort: false };
  throw new UsageError(`${flag}: "${given}" is not a port`, `write ${flag} 4747, or ${flag} 0.0.0.0:4747`);
}
