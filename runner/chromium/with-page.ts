// Opens a browser briefly, outside any run, for `doctor` and `init`.
import type { Page } from 'playwright';

const START_MS = 60_000;

export async function withPage<Value>(
  executablePath: string,
  use: (page: Page) => Promise<Value>,
  args: string[] = [],
): Promise<Value> {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({ executablePath, args, timeout: START_MS });
  try {
    return await use(await browser.newPage());
  } finally {
    await browser.close();
  }
}
