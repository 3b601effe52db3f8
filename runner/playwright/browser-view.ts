// The worker's browser as a test sees it. Many visits share it, so a test reaches only its own contexts.
import type { Browser, BrowserContext, BrowserContextOptions, BrowserType, Page } from 'playwright';
import { playwrightTest } from '../playwright-internals/test-runner.ts';
import { currentRun, requireRunningTest } from './current-test.ts';

const LAUNCHED =
  "A test launches or connects to a browser of its own. It gets busload's Chromium, without its launch options or its profile folder.";

function viewWith(own: Partial<Browser>): Browser {
  return new Proxy(own as Browser, {
    get(_, key) {
      if (Object.hasOwn(own, key)) return own[key as keyof Browser];
      const browser = currentRun()?.host.browser;
      const value: unknown = browser && Reflect.get(browser, key);
      return typeof value === 'function' ? (value.bind(browser) as unknown) : value;
    },
  });
}

/** The `browser` fixture. */
export function browserView(): Browser {
  return viewWith({
    contexts: () => [...requireRunningTest('browser.contexts()').contexts.open],
    close: () => requireRunningTest('browser.close()').contexts.closeAll(),
  });
}

/** A browser that a test has launched. Closing it closes the contexts that were opened through it. */
function launchedView(): Browser {
  const contexts = new Set<BrowserContext>();
  const browser = (): Browser => requireRunningTest('A browser that a test has launched').host.browser;
  const keep = (context: BrowserContext): void =>
    void contexts.add(context.once('close', () => contexts.delete(context)));
  const close = async (): Promise<void> =>
    void (await Promise.all([...contexts].map((context) => context.close())));
  return viewWith({
    contexts: () => [...contexts],
    close,
    [Symbol.asyncDispose]: close,
    async newContext(options): Promise<BrowserContext> {
      const context = await browser().newContext(options);
      keep(context);
      return context;
    },
    async newPage(options): Promise<Page> {
      const page = await browser().newPage(options);
      keep(page.context());
      return page;
    },
  });
}

async function persistentContext(_folder: string, options?: BrowserContextOptions): Promise<BrowserContext> {
  const context = await launchedView().newContext(options);
  await context.newPage();
  return context;
}

/** From now on a test gets the worker's browser however it asks for one, since only that browser is measured. */
export function shareBrowser(): void {
  const prototype = Object.getPrototypeOf(playwrightTest().chromium) as Record<
    string,
    (...args: never[]) => unknown
  >;
  const launch = (): Promise<Browser> => Promise.resolve(launchedView());
  const connectOverCDP = async (): Promise<Browser> => {
    const browser = launchedView();
    await (await browser.newContext()).newPage();
    return browser;
  };
  const standIns = { launch, connect: launch, connectOverCDP, launchPersistentContext: persistentContext };
  for (const [name, standIn] of Object.entries<(...args: never[]) => unknown>(standIns)) {
    const original = prototype[name];
    prototype[name] = function (this: BrowserType, ...args): unknown {
      const run = currentRun();
      run?.host.warn(LAUNCHED);
      return run ? standIn(...args) : original?.apply(this, args);
    };
  }
}
