// Answers a browser's requests in the place of a panel, such as Prolific, so that they never leave the browser.
import type { Browser, CDPSession, Page } from 'playwright';
import { scopes } from '../api/scope.ts';

export interface PanelRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  postDataEntries?: { bytes?: string }[];
}

export interface Panel {
  readonly title: string;
  /** Chromium's URL patterns. Their `*` also spans a query, so they catch more than is the panel's. */
  readonly patterns: string[];
  isOwn(url: URL): boolean;
  /** Takes a request, and returns why the panel would refuse it, if it would. */
  refusalOf(request: PanelRequest): string | undefined | Promise<string | undefined>;
}

export function headerOf({ headers }: PanelRequest, name: string): string | undefined {
  return Object.entries(headers).find(([given]) => given.toLowerCase() === name)?.[1];
}

/** The parameters of the CDP command `Fetch.fulfillRequest` with which the panel answers one of its own requests. */
export async function answerAs(
  panel: Panel,
  request: PanelRequest,
): Promise<{ responseCode: number; responseHeaders: { name: string; value: string }[]; body: string }> {
  const refusal = request.method === 'OPTIONS' ? undefined : await panel.refusalOf(request);
  const words = refusal ? `Error: ${refusal}.` : 'Thank you. Your work has been submitted.';
  const page = `<!doctype html><title>Stand-in for ${panel.title}</title><link rel="icon" href="data:,"><p>${words}</p>`;
  return {
    responseCode: refusal ? 400 : 200,
    responseHeaders: Object.entries({
      'Content-Type': 'text/html; charset=utf-8',
      'Access-Control-Allow-Origin': headerOf(request, 'origin') ?? '*',
      'Access-Control-Allow-Credentials': 'true',
      'Access-Control-Allow-Headers': 'content-type, x-requested-with',
    }).map(([name, value]) => ({ name, value })),
    body: Buffer.from(page).toString('base64'),
  };
}

async function answer(
  cdp: CDPSession,
  panel: Panel,
  requestId: string,
  request: PanelRequest,
): Promise<void> {
  if (panel.isOwn(new URL(request.url)))
    await cdp.send('Fetch.fulfillRequest', { requestId, ...(await answerAs(panel, request)) });
  else await cdp.send('Fetch.continueRequest', { requestId });
}

/** Unlike Playwright's `route()`, this sees every frame and pop-up, and leaves the HTTP cache on. */
async function intercept(browser: Browser, panel: Panel): Promise<CDPSession> {
  const cdp = await browser.newBrowserCDPSession();
  // It fails only when the page that asked has gone.
  cdp.on(
    'Fetch.requestPaused',
    ({ requestId, request }) => void answer(cdp, panel, requestId, request).catch(() => undefined),
  );
  await cdp.send('Fetch.enable', { patterns: panel.patterns.map((urlPattern) => ({ urlPattern })) });
  return cdp;
}

/** The page's browser, if a stand-in can work in it. */
function chromiumOf(page: Page): Browser | undefined {
  const browser = page.context().browser();
  return browser?.browserType().name() === 'chromium' ? browser : undefined;
}

export interface PanelServer {
  canServe(page: Page): boolean;
  /** From now on, the page's requests to the panel are answered by its stand-in. */
  serve(panel: Panel, page: Page): Promise<void>;
}

/** Stands in for panels, for all the visits that share a browser. */
export class StandIns implements PanelServer {
  private readonly serving = new Map<Panel, { browser: Browser; session: Promise<CDPSession> }>();

  canServe(page: Page): boolean {
    return chromiumOf(page) !== undefined;
  }

  /** Starts on first use, and again in a browser that has replaced a lost one. */
  async serve(panel: Panel, page: Page): Promise<void> {
    const browser = chromiumOf(page);
    if (!browser)
      throw new Error(`The stand-in for ${panel.title} needs a Chromium that Playwright launched`);
    if (this.serving.get(panel)?.browser !== browser) {
      // Outside the scope of the visit that asks, which the interception outlives.
      const session = scopes.run(undefined, () => intercept(browser, panel));
      this.serving.set(panel, { browser, session });
    }
    await this.serving.get(panel)?.session;
  }

  /** Needed only where the browser outlives the stand-ins. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.serving.values()].map(async ({ session }) => (await session).detach()));
  }
}
