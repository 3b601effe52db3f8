// A browser's `storageState`, as far as a protocol user can begin with it: its cookies, and Meteor's sign-in.
import { readFileSync } from 'node:fs';
import type { BrowserContextOptions } from 'playwright';
import { Cookie, CookieJar } from 'tough-cookie';
import type { Login } from '../../api/ddp.ts';

export type StorageState = NonNullable<BrowserContextOptions['storageState']>;
type State = Partial<Exclude<StorageState, string>>;

export interface Stored {
  cookies: CookieJar;
  signedIn: Login | undefined;
}

function readState(path: string): State {
  const text = new TextDecoder().decode(readFileSync(path));
  try {
    return JSON.parse(text) as State;
  } catch {
    // The parser's own message quotes the file, which holds secrets.
    throw new Error(`the storageState file ${path} is not JSON`);
  }
}

/** A browser sends a cookie as UTF-8, and Node sends one byte for each character of a header. */
function asHeaderText(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function readStored(given: StorageState, app: URL): Stored {
  const { cookies = [], origins = [] }: State = typeof given === 'string' ? readState(given) : given;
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
  const entries = origins.find(({ origin }) => origin === app.origin)?.localStorage ?? [];
  // Under a path prefix, Meteor adds that to the keys.
  const meteors = (key: string): string | undefined =>
    entries.find(({ name }) => name === `Meteor.${key}` || name.startsWith(`Meteor.${key}:`))?.value;
  const token = meteors('loginToken');
  if (!token && cookies.length === 0 && entries.length > 0)
    throw new Error('its storageState has only local storage, which a protocol user has no page to read');
  return { cookies: jar, signedIn: token ? { id: meteors('userId') ?? '', token } : undefined };
}
