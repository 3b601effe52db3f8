// A light user's cookies, for the requests that Node makes in its page's place.
import { Cookie } from 'tough-cookie';
import type { Cdp } from '../pages/cdp-events.ts';

/** The `cookie` header for a request, if it has any. */
export async function cookieHeaderFor(cdp: Cdp, url: string): Promise<{ cookie?: string }> {
  const { cookies } = await cdp.send<{ cookies: { name: string; value: string }[] }>('Network.getCookies', {
    urls: [url],
  });
  return cookies.length === 0
    ? {}
    : { cookie: cookies.map(({ name, value }) => `${name}=${value}`).join('; ') };
}

/** `lines` are a response's `Set-Cookie` headers. */
export async function keepCookies(cdp: Cdp, url: string, lines: string[]): Promise<void> {
  const cookies = lines
    .flatMap((line) => Cookie.parse(line) ?? [])
    .map((cookie) => {
      const { key: name, value, domain, path, secure, httpOnly } = cookie;
      const expiresAt = cookie.expiryTime() ?? Infinity;
      const expires = expiresAt === Infinity ? undefined : Math.max(1, expiresAt / 1000);
      return {
        url,
        name,
        value,
        secure,
        httpOnly,
        expires,
        domain: domain ? `.${domain}` : undefined,
        path: path ?? undefined,
      };
    });
  if (cookies.length > 0) await cdp.send('Network.setCookies', { cookies });
}
