// Serves the calls on a light user's cookies, storage and start-up scripts.
import type { Page } from 'playwright';
import { restoreStorage, type StorageState } from '../pages/session-storage.ts';
import { ROOT, type PlaywrightClient } from '../../playwright-internals/client.ts';
import type { Methods, Tab } from './methods.ts';
import type { Scripts } from './scripts.ts';
import { Unsupported } from './unsupported.ts';

type Cookie = StorageState['cookies'][number];

/** Undefined for a document that has no storage. */
const READ_ORIGIN = `async () => location.protocol.startsWith('http') ? {
  origin: location.origin,
  localStorage: Object.entries(localStorage).map(([name, value]) => ({ name, value })),
  databases: (await indexedDB.databases()).length,
} : undefined`;

async function cookiesOf({ cdp }: Tab, urls: string[]): Promise<Cookie[]> {
  const { cookies } = await cdp.send<{ cookies: (Omit<Cookie, 'sameSite'> & Partial<Cookie>)[] }>(
    urls.length > 0 ? 'Network.getCookies' : 'Storage.getCookies',
    urls.length > 0 ? { urls } : {},
  );
  return cookies.map(({ name, value, domain, path, expires, httpOnly, secure, sameSite = 'Lax' }) => {
    return { name, value, domain, path, expires, httpOnly, secure, sameSite };
  });
}

export function storageMethods(tab: Tab, client: PlaywrightClient, scripts: Scripts): Methods {
  const { cdp, frames } = tab;
  const initScripts = new Map<string, string>();
  const addInitScript: Methods[string] = async ({ params: { source } }) => {
    const { identifier } = await cdp.send<{ identifier: string }>('Page.addScriptToEvaluateOnNewDocument', {
      source,
    });
    const disposable = client.create(ROOT, 'Disposable');
    initScripts.set(disposable.guid, identifier);
    return { disposable };
  };
  return {
    'Page.addInitScript': addInitScript,
    'BrowserContext.addInitScript': addInitScript,
    'Disposable.dispose': async ({ guid }) =>
      void (await cdp.send('Page.removeScriptToEvaluateOnNewDocument', {
        identifier: initScripts.get(guid),
      })),
    'BrowserContext.cookies': async ({ params }) => ({
      cookies: await cookiesOf(tab, params.urls as string[]),
    }),
    'BrowserContext.addCookies': async ({ params }) => void (await cdp.send('Network.setCookies', params)),
    async 'BrowserContext.clearCookies'({ params }) {
      if (Object.values(params).some((value) => value !== undefined))
        throw new Unsupported('clear only some cookies');
      await cdp.send('Network.clearBrowserCookies');
    },
    async 'BrowserContext.storageState'({ params }) {
      type Origin = StorageState['origins'][number] & { databases: number };
      const found = await Promise.all(
        frames.all.map((frame) => scripts.valueIn(frame, READ_ORIGIN) as Promise<Origin | undefined>),
      );
      const origins = [...new Map(found.flatMap((one) => (one ? [[one.origin, one]] : []))).values()];
      if (params.indexedDB && origins.some(({ databases }) => databases > 0))
        throw new Unsupported('keep what a login leaves in IndexedDB');
      const stored = origins.flatMap(({ origin, localStorage }) =>
        localStorage.length > 0 ? { origin, localStorage } : [],
      );
      return { cookies: await cookiesOf(tab, []), origins: stored };
    },
  };
}

/** Must be called before the page's first navigation. */
export async function restoreState(
  page: Page,
  { cookies = [], origins = [] }: Partial<StorageState>,
): Promise<void> {
  await page.context().addCookies(cookies);
  const entries = origins.map(({ origin, localStorage }) => [
    origin,
    localStorage.map(({ name, value }) => [name, value]),
  ]);
  await restoreStorage(
    page,
    'localStorage',
    Object.fromEntries(entries) as Record<string, [string, string][]>,
  );
}
