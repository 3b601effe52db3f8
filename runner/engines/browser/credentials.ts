// Chromium sends a context's `extraHTTPHeaders` to every host, also after a redirect. This removes those that hold a
// secret from requests to any host but the app's.
import type { Browser, BrowserContextOptions } from 'playwright';
import { secrecyOf } from '../../redaction/secrets.ts';
import { getOrCreate } from '../../core/maps.ts';
import type { OwnHosts } from '../traffic/own-hosts.ts';

const MAX_REMEMBERED = 10_000;

function keyOf(name: string, value: string): string {
  return `${name.toLowerCase()}: ${value}`;
}

export class CredentialGuard {
  private readonly credentials: Set<string>;
  private readonly guarded = new Map<Browser, Promise<void>>();

  constructor(
    options: (BrowserContextOptions | undefined)[],
    private readonly ownHosts: OwnHosts[],
  ) {
    const headers = options.flatMap((one) => Object.entries(one?.extraHTTPHeaders ?? {}));
    this.credentials = new Set(
      headers.flatMap(([name, value]) => (secrecyOf(name) ? keyOf(name, value) : [])),
    );
  }

  /** Safe to call again for the same browser. Intercepting every request has a cost, so it is done only if there is a secret. */
  async guard(browser: Browser): Promise<void> {
    if (this.credentials.size > 0) await getOrCreate(this.guarded, browser, () => this.intercept(browser));
  }

  private async intercept(browser: Browser): Promise<void> {
    browser.once('disconnected', () => this.guarded.delete(browser));
    const cdp = await browser.newBrowserCDPSession();
    /** By recent request: its origin, if it and all that led to it were given the credentials. */
    const trusted = new Map<string, string>();
    cdp.on('Fetch.requestPaused', ({ requestId, redirectedRequestId, request }) => {
      const url = new URL(request.url);
      const isTrusted =
        redirectedRequestId === undefined
          ? this.ownHosts.some((hosts) => hosts.has(url))
          : trusted.get(redirectedRequestId) === url.origin;
      if (isTrusted) trusted.set(requestId, url.origin);
      if (trusted.size > MAX_REMEMBERED) trusted.delete(trusted.keys().next().value as string);
      const headers = Object.entries(request.headers).flatMap(([name, value]) =>
        this.credentials.has(keyOf(name, value)) ? [] : { name, value },
      );
      // It fails only when the page that asked has gone.
      cdp.send('Fetch.continueRequest', { requestId, ...(!isTrusted && { headers }) }).catch(() => undefined);
    });
    await cdp.send('Fetch.enable', { patterns: [{ urlPattern: 'http*' }] });
  }
}
