import { findBrowser, isHeadlessShell } from '../../chromium/find.ts';
import { browserStarts, installBrowser } from '../../chromium/install.ts';
import { withPage } from '../../chromium/with-page.ts';
import { messageOf, UsageError } from '../../core/errors.ts';
import type { Check } from './checks.ts';

const INSTALL = 'run: npx busload doctor --install';

/** The path of a browser that starts, which is installed only if there is none. */
export function ensureBrowser(configured?: string): string {
  const found = findBrowser(configured);
  return found !== undefined && browserStarts(found) ? found : installBrowser((line) => console.error(line));
}

/** Opens a page in the browser: one that prints its version may still lack a library, or any font. */
export async function checkBrowser(
  configured: string | undefined,
  install: boolean,
): Promise<{ check: Check; path: string | null }> {
  let path: string | null = null;
  const result = (
    status: Check['status'],
    message: string,
    fix: string | null,
  ): { check: Check; path: string | null } => ({
    check: { name: 'browser', status, message, fix },
    path,
  });
  try {
    path = (install ? ensureBrowser(configured) : findBrowser(configured)) ?? null;
    if (path === null) return result('error', 'No Chromium, Chrome or Edge was found', INSTALL);
    const { version, hasFont } = await withPage(path, async (page) => {
      await page.setContent('<span>text</span>');
      return {
        version: page.context().browser()?.version(),
        hasFont: await page.locator('span').isVisible(),
      };
    });
    const found = `Browser ${version}, ${path}`;
    if (!hasFont)
      return result(
        'error',
        `${found}, has no font, so no text is visible`,
        'install one: sudo apt-get install fonts-liberation',
      );
    if (isHeadlessShell(path)) return result('ok', found, null);
    return result(
      'warning',
      `${found}, is a full browser`,
      'a visit costs about a third as much in the headless shell: npx playwright install chromium-headless-shell',
    );
  } catch (error) {
    if (error instanceof UsageError) return result('error', error.message, error.hint ?? INSTALL);
    const lines = messageOf(error).split('\n');
    const cause = lines.find((line) => /\[err\].*(error|fatal)/i.test(line)) ?? lines[0] ?? '';
    const isChosen = Boolean(configured ?? process.env.BUSLOAD_BROWSER);
    return result(
      'error',
      `The browser ${path} does not start: ${cause.trim()}`,
      isChosen ? 'name another with --browser or BUSLOAD_BROWSER, or none' : INSTALL,
    );
  }
}
