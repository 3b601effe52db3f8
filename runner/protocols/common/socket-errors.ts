import { isIP } from 'node:net';

/**
 * The error to report for a failed connection. If Node tried several addresses, this is the IPv4 attempt's, because
 * without IPv6 the other always fails with EADDRNOTAVAIL.
 */
export function primaryError(error: Error): NodeJS.ErrnoException {
  if (!(error instanceof AggregateError)) return error;
  const errors = error.errors as (NodeJS.ErrnoException & { address?: string })[];
  return errors.find(({ address = '' }) => isIP(address) === 4) ?? errors[0] ?? error;
}

/** The error's code, such as `ECONNREFUSED`, or else its message. A code is the same for every visit, so it can be counted. */
export function errorCodeOrMessage(error: Error): string {
  const { code, message } = primaryError(error);
  return code ?? message;
}
