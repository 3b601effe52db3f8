// Looks at an app once, as a visitor who presses nothing.
import type { Page } from 'playwright';
import type { UrlCredentials } from '../../core/url-credentials.ts';
import { withPage } from '../../chromium/with-page.ts';
import { sleep } from '../../core/clock.ts';
import { blockingFlags } from '../../engines/browser/chromium.ts';
import { SurveyReader } from '../../survey/survey-reader.ts';
import { pageKindOf } from '../../survey/progress.ts';
import { viewOf } from '../../survey/view.ts';
import { distinct, requestEndpoint, socketEndpoint, type Endpoint } from './speech.ts';

/** Time allowed, after the page has loaded, for the app to draw its first screen. A blank page gets longer. */
const FIRST_SCREEN_MS = 3000;
const BLANK_ROUNDS = 4;
/** Time allowed, after that, for it to open its connections. */
const CONNECT_MS = 700;

export interface SeenApp {
  status: number;
  isSurvey: boolean;
  /** Whether it has a form that the browser itself posts. */
  hasForms: boolean;
  /** Whether its page or scripts read Prolific's parameter. */
  readsProlific: boolean;
  endpoints: Endpoint[];
}

/** Returns the function that tells what the page has spoken so far. */
function listen(page: Page): () => Pick<SeenApp, 'endpoints' | 'readsProlific'> {
  const endpoints: Endpoint[] = [];
  const sockets: { url: URL; sent: string[] }[] = [];
  let readsProlific = false;
  page.on('websocket', (socket) => {
    const sent: string[] = [];
    sockets.push({ url: new URL(socket.url()), sent });
    socket.on('framesent', ({ payload }) => {
      if (sent.length === 0) sent.push(typeof payload === 'string' ? payload : '');
    });
  });
  page.on('response', (response) => {
    const request = response.request();
    const type = response.headers()['content-type'] ?? '';
    const endpoint = requestEndpoint(new URL(request.url()), request.postData() ?? '', type);
    if (endpoint) endpoints.push(endpoint);
    if (!/^(document|script)$/.test(request.resourceType())) return;
    // A redirect has no body.
    const reading = response.text().catch(() => '');
    void reading.then((text) => (readsProlific ||= text.includes('PROLIFIC_PID')));
  });
  return () => ({
    endpoints: distinct([
      ...endpoints,
      ...sockets.map(({ url, sent }) => socketEndpoint(url, sent[0] ?? '')),
    ]),
    readsProlific,
  });
}

async function showsSurvey(page: Page): Promise<boolean> {
  const reader = new SurveyReader(page, FIRST_SCREEN_MS);
  let view = await reader.look('follow');
  const isSurvey = (): boolean => pageKindOf(viewOf(new Map()), view, {}, false) !== undefined;
  for (let round = 0; round === 0 || (round < BLANK_ROUNDS && view.lines.length === 0); round++)
    await reader.until(view, (seen) => (view = seen), isSurvey);
  return isSurvey();
}

/** It throws if the app does not answer. */
export function lookAt(url: string, browser: string, httpCredentials?: UrlCredentials): Promise<SeenApp> {
  const look = async (page: Page): Promise<SeenApp> => {
    const heard = listen(page);
    const response = await page.goto(url);
    const isSurvey = await showsSurvey(page);
    await sleep(CONNECT_MS);
    const hasForms = (await page.locator('form[method=post i]').count()) > 0;
    return { status: response?.status() ?? 200, isSurvey, hasForms, ...heard() };
  };
  return withPage(browser, look, blockingFlags({ block: [], allow: null }), { httpCredentials });
}
