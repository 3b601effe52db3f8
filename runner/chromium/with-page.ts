// Opens a browser briefly, outside any run, for `doctor` and `init`.
import type { BrowserContextOptions, Page } from 'playwright';

const START_MS = 60_000;

export async function withPage<Value>(
  executablePath: string,
  use: (page: Page) => Promise<Value>,
  args: string[] = [],
  options: BrowserContextOptions = {},
): Promise<Value> {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath, args, timeout: START_MS });
  try {
    return await use(await browser.newPage(options));
  } finally {
    await browser.close();
  }
}
