// Turns a visit's HTTP traffic into the requests that a replay must make.
import { assetsOf } from '../../protocols/http/assets.ts';
import { routeOf, writes } from '../../protocols/http/routes.ts';
import type { RecordedExchange } from '../../core/notes.ts';
import { addressOf, decoded } from './addresses.ts';
import { bodyOf } from './bodies.ts';
import { cookiesSent, cookiesSet, type ScriptCookies } from './cookies.ts';
import { cutRedirects, type Exchange } from './redirects.ts';
import type { CapturedRequest } from './types.ts';

/** A shorter cookie is inside other text too often by chance. */
const MIN_COOKIE_LENGTH = 4;
const READ_BY_THE_PAGE = new Set(['Document', 'XHR', 'Fetch', 'Ping']);
/** Headers that a replay's client sets by itself. */
const AUTOMATIC_HEADER =
  /^(sec-.*|user-agent|referer|origin|cookie|host|connection|content-length|accept-encoding|accept-language|upgrade-insecure-requests|range|if-.*|cache-control|pragma)$/;

export interface RequestContext {
  app: URL;
  /** This visit's row and draws, which must not make its paths count as other routes. */
  ownValues: Set<string>;
  /** Whether no other visit had that script or cookie. */
  isPersonal(text: string): boolean;
  isTransport(url: URL): boolean;
  operationIn(request: CapturedRequest): string | undefined;
  scriptCookies: ScriptCookies;
  /** The text of all that the visit sent, but for its cookies. */
  sent: string;
}

export function isEventStream({ method, type, legs }: RecordedExchange): boolean {
  const isTyped = legs?.at(-1)?.headers?.['content-type']?.startsWith('text/event-stream') === true;
  return method === 'GET' && (type === 'EventSource' || isTyped);
}

function routeIn(method: string, url: URL, { app, ownValues }: RequestContext): string {
  const masked = new URL(url);
  const { path } = addressOf(url);
  masked.pathname = path.map((segment) => (ownValues.has(segment) ? ':id' : segment)).join('/');
  return routeOf(method, masked, app.origin);
}

function requestOf(exchange: Exchange, context: RequestContext): CapturedRequest {
  const { method, type, from, to, status = 0, hops, legs = [], response } = exchange;
  const url = new URL(exchange.url);
  const given = Object.entries(exchange.headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  const body = bodyOf(exchange.body, given.find(([name]) => name === 'content-type')?.[1]);
  const isRead = READ_BY_THE_PAGE.has(type) || (response !== undefined && context.isPersonal(response));
  const kind = method === 'GET' && !isRead ? 'asset' : 'request';
  const headers = given.filter(([name, value]) => {
    if (name === 'accept') return type !== 'Document' && kind !== 'asset' && value !== '*/*';
    return name === 'content-type' ? body?.as === 'body' : !AUTOMATIC_HEADER.test(name);
  });
  const name = routeIn(method, url, context);
  const end = URL.parse(hops.at(-1) ?? '');
  return {
    kind,
    name,
    key: `${kind} ${name}`,
    at: from,
    doneAt: to,
    method,
    isDocument: type === 'Document',
    ...addressOf(url),
    headers: Object.fromEntries(headers),
    cookies: kind !== 'asset' && context.scriptCookies(legs[0]).length > 0 ? cookiesSent(legs[0]) : undefined,
    body,
    status,
    stopsAtRedirect: exchange.stopsAtRedirect === true,
    finalUrl: (end ?? url).href,
    landing: end ? routeIn('GET', end, context) : undefined,
    replyHeaders: legs.at(-1)?.headers ?? {},
    replyCookies: cookiesSet(legs.at(-1)),
    text: response,
  };
}

/**
 * How many of its redirects a replay must take one by one: up to one that leaves the app, or else up to the last that
 * sets a cookie which the replay has to read. It has to read them all if it writes its own `Cookie` header.
 */
function redirectsToCut(
  { hops, legs = [] }: RecordedExchange,
  context: RequestContext,
  readsAll: boolean,
): number {
  const leaving = hops.findIndex((hop) => URL.parse(hop)?.origin !== context.app.origin);
  if (leaving >= 0) return leaving + 1;
  const isRead = (value: string): boolean =>
    readsAll ||
    (value.length >= MIN_COOKIE_LENGTH && [value, decoded(value)].some((one) => context.sent.includes(one)));
  return 1 + legs.slice(0, -1).findLastIndex((leg) => Object.values(cookiesSet(leg)).some(isRead));
}

function isReplayed(exchange: RecordedExchange, context: RequestContext): boolean {
  const { url, method, status, cached, type } = exchange;
  // A write that its page did not wait for has reached the app all the same.
  if (cached || type === 'Preflight' || (status === undefined && !writes(method))) return false;
  return !context.isTransport(new URL(url)) && !isEventStream(exchange);
}

/** Why a request to the app cannot be replayed, if it cannot. */
function obstacleTo({ isBodyLost, isOpen, status, type, method }: RecordedExchange): string | undefined {
  if (isBodyLost) return 'its body is a file, or is too long';
  const isStream = isOpen && status !== undefined && ['XHR', 'Fetch'].includes(type) && !writes(method);
  return isStream ? 'its response never ended' : undefined;
}

/**
 * Makes `page` stand for the assets that its HTML names, and returns those.
 * `http.page` finds a document's files by itself, and so follows a new build. It can stand for them only if the
 * browser fetched the scripts and styles too: on a second page they come from its cache.
 */
function absorbAssets(page: CapturedRequest, assets: Map<CapturedRequest, string>): CapturedRequest[] {
  const base = new URL(page.finalUrl);
  const named = assetsOf(page.text ?? '', base).filter(({ origin }) => origin === base.origin);
  const later = [...assets].filter(([asset]) => asset.at >= page.at && asset.status < 400);
  const fetched = named.map((url) => later.find(([, href]) => href === url.href)?.[0]);
  const found = fetched.filter((asset) => asset !== undefined);
  if (found.length === 0 || named.some((url, index) => !fetched[index] && /\.(m?js|css)$/.test(url.pathname)))
    return [];
  page.kind = 'page';
  page.doneAt = Math.max(page.doneAt, ...found.map(({ doneAt }) => doneAt));
  for (const asset of found) assets.delete(asset);
  return found;
}

export function readRequests(
  exchanges: RecordedExchange[],
  context: RequestContext,
): { requests: CapturedRequest[]; omissions: string[] } {
  const requests = new Set<CapturedRequest>();
  const omissions: string[] = [];
  const assets = new Map<CapturedRequest, string>();
  const videos = new Set<string>();
  const isOfApp = ({ url }: RecordedExchange): boolean => URL.parse(url)?.origin === context.app.origin;
  const replayed = exchanges.filter((one) => isReplayed(one, context)).sort((a, b) => a.from - b.from);
  const readsAll = replayed.some(({ legs }) => context.scriptCookies(legs?.[0]).length > 0);
  for (const { url } of replayed.filter((one) => !isOfApp(one)))
    omissions.push(`Requests to ${new URL(url).host} are not replayed, since that is not the app's host.`);
  const parts = replayed
    .filter(isOfApp)
    .flatMap((one) => cutRedirects(one, redirectsToCut(one, context, readsAll)));
  for (const exchange of parts.filter(isOfApp)) {
    const url = new URL(exchange.url);
    const request = requestOf(exchange, context);
    request.operation = context.operationIn(request);
    if (request.operation !== undefined) request.key += ` ${request.operation}`;
    const obstacle = obstacleTo(exchange);
    if (obstacle) {
      omissions.push(`${request.name} is not replayed, since ${obstacle}.`);
      continue;
    }
    // A browser fetches a video in ranges; a replay gets all of it, once.
    if (exchange.type === 'Media' && videos.has(url.href)) continue;
    if (exchange.type === 'Media') videos.add(url.href);
    if (request.kind === 'asset') assets.set(request, url.href);
    requests.add(request);
  }
  for (const page of requests) {
    if (!page.isDocument || page.method !== 'GET' || page.stopsAtRedirect) continue;
    for (const asset of absorbAssets(page, assets)) requests.delete(asset);
  }
  return { requests: [...requests], omissions };
}
