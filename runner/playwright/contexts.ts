// The browser contexts and request contexts of one test.
import { isDeepStrictEqual } from 'node:util';
import type { APIRequestContext, BrowserContext, BrowserContextOptions, Page } from 'playwright';
import { wrapEvents, listenToContexts, playwrightTest } from '../playwright-internals/test-runner.ts';
import type { PlaywrightCall } from '../api/playwright-settings.ts';
import { scopes, type Scope } from '../api/scope.ts';
import type { HandlerScope, TestHost } from '../api/test-host.ts';
import { shareBrowser } from './browser-view.ts';
import { currentRun } from './current-test.ts';
import type { Spec } from './spec.ts';

export interface ContextSettings {
  options: BrowserContextOptions;
  /** 0 where the suite sets none. */
  actionMs: number;
  navigationMs: number;
  testIdAttribute: string;
}

let isListening = false;

/** A selector engine serves the whole process, but every user's set-up registers it. */
function registerSelectorsOnce(): void {
  const { selectors } = playwrightTest();
  const register = selectors.register.bind(selectors);
  const registered = new Map<string, Promise<void>>();
  selectors.register = (name, ...rest) => {
    registered.set(name, registered.get(name) ?? scopes.run(undefined, () => register(name, ...rest)));
    return registered.get(name) as Promise<void>;
  };
}

/** Has the handlers of the context's and its pages' events run in `scope`, until this is called again with `handlers`. */
function handleEventsIn(scope: Scope, context: BrowserContext, handlers: HandlerScope): void {
  const isWrapped = handlers.scope !== undefined;
  handlers.scope = scope;
  if (isWrapped) return;
  const run = (handle: () => unknown): unknown => {
    const current = handlers.scope;
    try {
      return scopes.run(current, handle);
    } catch (error) {
      // Thrown on from here, the error would go up into Playwright's connection, which belongs to no visit.
      return current?.visit.failUnawaited(error, undefined);
    }
  };
  const follow = (client: BrowserContext | Page): void => wrapEvents(client, run);
  for (const client of [context.on('page', follow), ...context.pages()]) follow(client);
}

/** As under Playwright's runner, whatever context a test makes has the test's options. */
function listen(): void {
  if (isListening) return;
  isListening = true;
  registerSelectorsOnce();
  shareBrowser();
  listenToContexts({
    runBeforeCreateBrowserContext: (options) => currentRun()?.contexts.completeOptions(options),
    runAfterCreateBrowserContext: (context) => currentRun()?.contexts.adopt(context),
    runBeforeCreateRequestContext: (options) => currentRun()?.contexts.completeRequestOptions(options),
    runAfterCreateRequestContext: (request) => currentRun()?.contexts.requests.push(request),
  });
}

export class TestContexts {
  settings: ContextSettings;
  requests: APIRequestContext[] = [];
  readonly open = new Set<BrowserContext>();
  /** True while `beforeAll` or `afterAll` runs. */
  refusesPage = false;
  /** The contexts that `beforeAll` or a worker fixture has left open on this visit, and whether a test has used one. */
  readonly shared = { contexts: new Set<BrowserContext>(), isUsed: false };
  private preopenedPage: Page | undefined;
  private fixture: BrowserContext | undefined;

  /** The handlers of pages' events run in `handlerScope`. */
  constructor(
    private readonly host: TestHost,
    private readonly spec: Spec,
    private readonly handlerScope: Scope,
  ) {
    listen();
    const options = { baseURL: host.runOptions.baseURL };
    this.settings = { options, actionMs: 0, navigationMs: 0, testIdAttribute: 'data-testid' };
  }

  /** The `context` fixture: the one that the engine opened ahead if its options fit, and otherwise a new one. */
  async main(options: BrowserContextOptions): Promise<BrowserContext> {
    if (this.refusesPage)
      throw new Error('beforeAll and afterAll have no "page" or "context"; use browser.newPage()');
    const { preopened, browser } = this.host;
    // A spec may draw its options anew for each user.
    if (!preopened || !isDeepStrictEqual(preopened.options, this.spec.project.resolvePaths(options))) {
      this.fixture = await browser.newContext();
      return this.fixture;
    }
    this.preopenedPage = preopened.page;
    this.adopt(preopened.page.context(), preopened.handlers);
    return preopened.page.context();
  }

  async firstPage(context: BrowserContext): Promise<Page> {
    return this.preopenedPage?.context() === context ? this.preopenedPage : await context.newPage();
  }

  completeOptions(options: object): void {
    Object.assign(options, this.spec.project.resolvePaths({ ...this.settings.options, ...options }));
  }

  completeRequestOptions(options: { timeout?: number }): void {
    this.completeOptions(options);
    options.timeout ??= this.timeoutMs(this.settings.actionMs);
  }

  /** Gives a context the test's timeouts and settings. */
  adopt(context: BrowserContext, handlers: HandlerScope = {}): void {
    const { actionMs, navigationMs, testIdAttribute } = this.settings;
    context.setDefaultTimeout(this.timeoutMs(actionMs));
    context.setDefaultNavigationTimeout(this.timeoutMs(navigationMs));
    this.host.settings.testIdAttribute = testIdAttribute === 'data-testid' ? undefined : testIdAttribute;
    handleEventsIn(this.handlerScope, context, handlers);
    this.open.add(context);
    if (context !== this.preopenedPage?.context()) context.once('close', () => this.open.delete(context));
  }

  noteUse(call: PlaywrightCall): void {
    const { shared } = this;
    if (shared.contexts.size > 0 && shared.contexts.has(call.context() as BrowserContext))
      shared.isUsed = true;
  }

  /** Closes the `context` fixture, for a test that is not the visit's last. */
  async closeFixture(): Promise<void> {
    await this.fixture?.close();
  }

  /** Closes every context but the one that the engine opened. */
  async closeAll(): Promise<void> {
    const contexts = [...this.open].filter((context) => context !== this.preopenedPage?.context());
    await Promise.all(contexts.map((context) => context.close()));
  }

  private timeoutMs(configured: number): number {
    return (!this.spec.options.givenTimeouts?.wait && configured) || this.host.plan.waitTimeoutMs;
  }
}
