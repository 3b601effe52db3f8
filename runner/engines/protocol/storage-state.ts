// Reads a browser's `storageState`, for a protocol user to begin with.
import type { BrowserContextOptions } from 'playwright';
import { Cookie, CookieJar } from 'tough-cookie';
import { readStateFile, type SavedState } from '../storage-state-file.ts';

export type StorageState = NonNullable<BrowserContextOptions['storageState']>;

export interface StoredState {
  cookies: CookieJar;
  hasCookies: boolean;
  /** Of the app's origin. A client may find a sign-in there. */
  localStorage: { name: string; value: string }[];
}

/** A browser sends a cookie as UTF-8, and Node sends one byte for each character of a header. */
function asHeaderText(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function readStorageState(given: StorageState, app: URL): StoredState {
  const { cookies = [], origins = [] }: SavedState = typeof given === 'string' ? readStateFile(given) : given;
  const jar = new CookieJar(undefined, { looseMode: true });
  for (const stored of cookies) {
    const { name, value, path, expires, secure } = stored;
    // Playwright takes a `url` in place of the domain.
    const place: { domain?: string; url?: string } = stored;
    const domain = place.domain ?? URL.parse(place.url ?? '')?.hostname ?? '';
    const host = domain.replace(/^\./, '');
    const cookie = new Cookie({
      key: asHeaderText(name),
      value: asHeaderText(value),
      path,
      secure,
      domain: host === domain ? undefined : host,
      expires: expires > 0 ? new Date(1000 * expires) : undefined,
    });
    jar.setCookieSync(cookie, `https://${host}/`, { ignoreError: true });
  }
  const localStorage = origins.find(({ origin }) => origin === app.origin)?.localStorage ?? [];
  return { cookies: jar, hasCookies: cookies.length > 0, localStorage };
}
