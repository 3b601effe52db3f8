import { UsageError } from '../core/errors.ts';

export function parseUrl(given: string | undefined): URL {
  if (!given)
    throw new UsageError('no app to test', 'add --url http://localhost:3000, or "url" in busload.config.ts');
  const url = URL.parse(given);
  if (url && /^https?:$/.test(url.protocol)) return url;
  const shown = given.replace(/[^/]*@|\?.*/g, '');
  throw new UsageError(
    `"${shown}" is not an http or https URL`,
    given.includes('://') ? 'such as http://localhost:3000' : `did you mean http://${shown}?`,
  );
}
