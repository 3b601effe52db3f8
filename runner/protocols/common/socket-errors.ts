import { isIP } from 'node:net';

/** If several addresses were tried, the IPv4 one's error: a machine with no IPv6 fails the other with EADDRNOTAVAIL. */
export function decisiveError(error: Error): NodeJS.ErrnoException {
  if (!(error instanceof AggregateError)) return error;
  const errors = error.errors as (NodeJS.ErrnoException & { address?: string })[];
  return errors.find(({ address = '' }) => isIP(address) === 4) ?? errors[0] ?? error;
}

/** The error's code, such as `ECONNREFUSED`, or else its message. A code is the same for every visit, so it can be counted. */
export function reasonOf(error: Error): string {
  const { code, message } = decisiveError(error);
  return code ?? message;
}
