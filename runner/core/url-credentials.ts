// The user name and password that a URL may hold.
import { unescape } from 'node:querystring';

export interface UrlCredentials {
  username: string;
  password: string;
  origin: string;
}

/** Undefined if it has none. As in a browser, a `%` that begins no escape stands for itself. */
export function credentialsIn({ username, password, origin }: URL): UrlCredentials | undefined {
  if (username === '' && password === '') return undefined;
  return { username: unescape(username), password: unescape(password), origin };
}

/** The address to give a page. Chromium refuses every relative `fetch()` of a page whose own address has credentials. */
export function withoutUrlCredentials(address: string): string {
  const url = URL.parse(address);
  if (!url || !credentialsIn(url)) return address;
  url.username = '';
  url.password = '';
  return url.href;
}

/** Playwright's options for an app at this URL. `given` is an `httpCredentials`, which goes before the URL's. */
export function urlOptions<Given>(
  address: string,
  given: Given | Given[] | undefined,
): { baseURL: string; httpCredentials?: (Given | UrlCredentials)[] } {
  const inUrl = credentialsIn(new URL(address));
  if (!inUrl) return { baseURL: address };
  const configured = [given ?? []].flat() as Given[];
  return { baseURL: withoutUrlCredentials(address), httpCredentials: [...configured, inUrl] };
}
