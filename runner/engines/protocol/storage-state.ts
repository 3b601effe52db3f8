// Reads a browser's `storageState`, for a protocol user to begin with.
import { readFileSync } from 'node:fs';
import type { BrowserContextOptions } from 'playwright';
import { Cookie, CookieJar } from 'tough-cookie';

export type StorageState = NonNullable<BrowserContextOptions['storageState']>;
type ParsedState = Partial<Exclude<StorageState, string>>;

export interface StoredState {
  cookies: CookieJar;
  hasCookies: boolean;
  /** Of the app's origin. A client may find a sign-in there. */
  localStorage: { name: string; value: string }[];
}

function readState(path: string): ParsedState {
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return JSON.parse(text) as ParsedState;
  } catch {
    // The parser's own message quotes the file, which holds secrets.
    throw new Error(`the storageState file ${path} is not JSON`);
  }
}

/** A browser sends a cookie as UTF-8, and Node sends one byte for each character of a header. */
function asHeaderText(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function readStorageState(given: StorageState, app: URL): StoredState {
  const { cookies = [], origins = [] }: ParsedState = typeof given === 'string' ? readState(given) : given;
  const jar = new CookieJar(undefined, { looseMode: true });
  for (const { name, value, domain, path, expires, secure } of cookies) {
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
