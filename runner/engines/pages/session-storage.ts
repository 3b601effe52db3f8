// A sign-in that an app keeps in `sessionStorage`. Playwright's storage state leaves that out.
import type { BrowserContext, Frame, Page } from 'playwright';

export type StorageState = Awaited<ReturnType<BrowserContext['storageState']>>;

/** Entries by origin. */
export type SessionStorage = Record<string, [key: string, value: string][]>;

export async function readSessionStorage(page: Page): Promise<SessionStorage> {
  const read = (frame: Frame): Promise<[string, [string, string][]] | undefined> =>
    frame
      .evaluate((): [string, [string, string][]] => [location.origin, Object.entries<string>(sessionStorage)])
      // A blank or sandboxed frame has none.
      .catch(() => undefined);
  const found = await Promise.all(page.frames().map(read));
  return Object.fromEntries(found.flatMap((one) => (one?.[1].length ? [one] : [])));
}

/** Each origin gets its entries once, so that a sign-out lasts. */
export async function restoreStorage(
  page: Page,
  area: 'localStorage' | 'sessionStorage',
  stored: SessionStorage,
): Promise<void> {
  for (const [origin, entries] of Object.entries(stored)) {
    const script = await page.addInitScript(
      (given) => {
        if (location.origin !== given.origin || window[given.area].length > 0) return;
        for (const [key, value] of given.entries) window[given.area].setItem(key, value);
      },
      { origin, area, entries },
    );
    const onNavigated = (frame: Frame): void => {
      if (URL.parse(frame.url())?.origin !== origin) return;
      page.off('framenavigated', onNavigated);
      frame
        .waitForLoadState('domcontentloaded')
        .then(() => script.dispose())
        .catch(() => undefined);
    };
    page.on('framenavigated', onNavigated);
  }
}
