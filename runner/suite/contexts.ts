// The browser contexts and request contexts of one test.
import { isDeepStrictEqual } from 'node:util';
import type { APIRequestContext, Browser, BrowserContext, BrowserContextOptions, Page } from 'playwright';
import { aroundEvents, listenToContexts } from '../journey/internals.ts';
import { scopes, type Scope } from '../journey/scope.ts';
import type { Stage } from '../journey/stage.ts';
import { currentRun, requireRun } from './current.ts';
import type { Spec } from './spec.ts';

export interface Settings {
  options: BrowserContextOptions;
  /** 0 where the suite sets none. */
  actionMs: number;
  navigationMs: number;
  testIdAttribute: string;
}

let isListening = false;

/** As under Playwright's runner, whatever context a test makes has the test's options. */
function listen(): void {
  if (isListening) return;
  isListening = true;
  listenToContexts({
    runBeforeCreateBrowserContext: (options) => currentRun()?.contexts.complete(options),
    runAfterCreateBrowserContext: (context) => currentRun()?.contexts.admit(context),
    runBeforeCreateRequestContext: (options) => currentRun()?.contexts.completeRequest(options),
    runAfterCreateRequestContext: (request) => currentRun()?.contexts.requests.push(request),
  });
}

/** The worker's browser as a test sees it: closing it closes only that test's contexts. */
export function browserView(): Browser {
  const own = {
    contexts: () => [...requireRun('browser.contexts()').contexts.open],
    close: async () => void (await requireRun('browser.close()').contexts.closeAll()),
  };
  return new Proxy(own as unknown as Browser, {
    get(_, key) {
      if (Object.hasOwn(own, key)) return own[key as keyof typeof own];
      const browser = currentRun()?.stage.browser;
      const value: unknown = browser && Reflect.get(browser, key);
      return typeof value === 'function' ? (value.bind(browser) as unknown) : value;
    },
  });
}

export class Contexts {
  settings: Settings;
  requests: APIRequestContext[] = [];
  readonly open = new Set<BrowserContext>();
  /** True while `beforeAll` or `afterAll` runs. */
  refusesPage = false;
  private spare: Page | undefined;

  /** Handlers of a page's events run in the scope `aside`. */
  constructor(
    private readonly stage: Stage,
    private readonly spec: Spec,
    private readonly aside: Scope,
  ) {
    listen();
    const options = { baseURL: stage.given.baseURL };
    this.settings = { options, actionMs: 0, navigationMs: 0, testIdAttribute: 'data-testid' };
  }

  async main(options: BrowserContextOptions): Promise<BrowserContext> {
    if (this.refusesPage)
      throw new Error('beforeAll and afterAll have no "page" or "context"; use browser.newPage()');
    const { ahead, browser } = this.stage;
    // A spec may draw its options anew for each user.
    if (!ahead || !isDeepStrictEqual(ahead.options, this.spec.project.locate(options)))
      return browser.newContext();
    this.spare = ahead.page;
    this.admit(ahead.page.context());
    this.admitPage(ahead.page);
    return ahead.page.context();
  }

  async firstPage(context: BrowserContext): Promise<Page> {
    return this.spare?.context() === context ? this.spare : await context.newPage();
  }

  complete(options: object): void {
    Object.assign(options, this.spec.project.locate({ ...this.settings.options, ...options }));
  }

  completeRequest(options: { timeout?: number }): void {
    this.complete(options);
    options.timeout ??= this.timeoutMs(this.settings.actionMs);
  }

  admit(context: BrowserContext): void {
    const { actionMs, navigationMs, testIdAttribute } = this.settings;
    context.setDefaultTimeout(this.timeoutMs(actionMs));
    if (navigationMs) context.setDefaultNavigationTimeout(this.timeoutMs(navigationMs));
    if (testIdAttribute !== 'data-testid') this.stage.setTestIdAttribute(context, testIdAttribute);
    aroundEvents(context, (handle) => scopes.run(this.aside, handle));
    this.open.add(context);
    context.on('page', (page) => this.admitPage(page)).once('close', () => this.open.delete(context));
  }

  /** True if a page was still open. */
  async closeAll(): Promise<boolean> {
    const contexts = [...this.open];
    const hadPage = contexts.some((context) => context.pages().length > 0);
    await Promise.all(contexts.map((context) => context.close()));
    return hadPage;
  }

  private admitPage(page: Page): void {
    aroundEvents(page, (handle) => scopes.run(this.aside, handle));
  }

  private timeoutMs(configured: number): number {
    return (!this.spec.options.givenTimeouts?.wait && configured) || this.stage.plan.waitTimeoutMs;
  }
}
