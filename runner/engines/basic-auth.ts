// The `Authorization` header of a user who does not wait for the server to ask for it.
import type { BrowserContextOptions } from 'playwright';
import { credentialsIn } from '../core/url-credentials.ts';

/** Headers by the only origin that gets them. */
export type BasicAuth = ReadonlyMap<string, string>;

function headerOf({ username, password }: { username: string; password: string }): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** What a user begins with: `httpCredentials`, and then what the app's URL holds. */
export function basicAuthOf(app: URL, given: BrowserContextOptions['httpCredentials']): BasicAuth {
  const credentials = [given ?? [], credentialsIn(app) ?? []]
    .flat()
    .filter(({ username, password }) => username || password);
  // The first for an origin counts.
  return new Map(credentials.toReversed().map((one) => [one.origin ?? app.origin, headerOf(one)]));
}

/** A browser remembers a URL's credentials for its origin. Returns `known` itself if the URL adds nothing. */
export function withCredentialsOf(url: URL, known: BasicAuth): BasicAuth {
  const credentials = credentialsIn(url);
  if (!credentials || known.get(url.origin) === headerOf(credentials)) return known;
  return new Map(known).set(url.origin, headerOf(credentials));
}
