import { UsageError } from '../core/errors.ts';

/** What stands before the last `@`, unless that is in a query. A password may hold any sign, also a `/`. */
const CREDENTIALS = /^(\w+:\/\/)?(?![^@]*\?[^@]*=).*@/s;

function hintFor(given: string, shown: string): string {
  if (!given.includes('://')) return `did you mean http://${shown}?`;
  const isPasswordAtFault = CREDENTIALS.test(given) && /^https?:/.test(URL.parse(shown)?.protocol ?? '');
  return isPasswordAtFault
    ? 'in its user name and password, write / as %2F, ? as %3F and # as %23'
    : 'such as http://localhost:3000';
}

export function parseUrl(given: string | undefined): URL {
  if (!given)
    throw new UsageError('no app to test', 'add --url http://localhost:3000, or "url" in busload.config.ts');
  const url = URL.parse(given);
  if (url && /^https?:$/.test(url.protocol)) return url;
  const shown = given.replace(CREDENTIALS, '$1').replace(/\?.*/s, '');
  throw new UsageError(`"${shown}" is not an http or https URL`, hintFor(given, shown));
}
