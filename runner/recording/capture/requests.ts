// Turns a visit's HTTP traffic into the requests that a replay must make.
import { assetsOf } from '../../protocols/http/assets.ts';
import { routeOf } from '../../protocols/http/routes.ts';
import type { RecordedExchange } from '../../core/notes.ts';
import { parseJson, type CapturedRequest } from './types.ts';

const READ_BY_THE_PAGE = new Set(['Document', 'XHR', 'Fetch', 'Ping']);
/** Headers that a replay's client sets by itself. */
const AUTOMATIC_HEADER =
  /^(sec-.*|user-agent|referer|origin|cookie|host|connection|content-length|accept-encoding|accept-language|upgrade-insecure-requests|range|if-.*|cache-control|pragma)$/;

function decode(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function bodyOf(body: string | undefined, type = ''): CapturedRequest['body'] {
  if (body === undefined) return undefined;
  const json = /^application\/json/i.test(type) ? parseJson(body) : undefined;
  if (json !== undefined) return { as: 'json', value: json };
  const fields = /^application\/x-www-form-urlencoded/i.test(type) ? [...new URLSearchParams(body)] : [];
  const form = Object.fromEntries(fields);
  // A field that is given twice has no place in an object.
  const isForm = fields.length > 0 && Object.keys(form).length === fields.length;
  return isForm ? { as: 'form', value: form } : { as: 'body', value: body };
}

function requestOf(exchange: RecordedExchange, url: URL, personal: Set<string>): CapturedRequest {
  const { method, type, from, to, status = 0, hops, response } = exchange;
  const given = Object.entries(exchange.headers).map(([name, value]) => [name.toLowerCase(), value] as const);
  const body = bodyOf(exchange.body, given.find(([name]) => name === 'content-type')?.[1]);
  const kind = method === 'GET' && !READ_BY_THE_PAGE.has(type) ? 'asset' : 'request';
  const headers = given.filter(([name, value]) => {
    if (name === 'accept') return type !== 'Document' && kind !== 'asset' && value !== '*/*';
    return name === 'content-type' ? body?.as === 'body' : !AUTOMATIC_HEADER.test(name);
  });
  const path = url.pathname.split('/').map(decode);
  const masked = new URL(url);
  masked.pathname = path.map((segment) => (personal.has(segment) ? ':id' : segment)).join('/');
  const name = routeOf(method, masked, url.origin);
  return {
    kind,
    name,
    key: `${kind} ${name}`,
    at: from,
    doneAt: to,
    method,
    isDocument: type === 'Document',
    path,
    query: [...url.searchParams],
    headers: Object.fromEntries(headers),
    body,
    status,
    leavesApp: hops.some((hop) => URL.parse(hop)?.origin !== url.origin),
    finalUrl: hops.at(-1) ?? url.href,
    text: response,
  };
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

/** `personal` holds this visit's own values, which must not make its paths count as other routes. */
export function readRequests(
  exchanges: RecordedExchange[],
  app: URL,
  personal: Set<string>,
  isTransport: (url: URL) => boolean,
): { requests: CapturedRequest[]; omissions: string[] } {
  const requests = new Set<CapturedRequest>();
  const omissions: string[] = [];
  const assets = new Map<CapturedRequest, string>();
  const videos = new Set<string>();
  for (const exchange of exchanges.toSorted((a, b) => a.from - b.from)) {
    const url = new URL(exchange.url);
    if (isTransport(url) || exchange.cached || exchange.status === undefined || exchange.type === 'Preflight')
      continue;
    if (url.origin !== app.origin) {
      omissions.push(`Requests to ${url.host} are not replayed, since that is not the app's host.`);
      continue;
    }
    const request = requestOf(exchange, url, personal);
    if (exchange.type === 'EventSource' || exchange.isBodyLost) {
      const why = exchange.isBodyLost ? 'its body is a file, or is too long' : 'it is a stream';
      omissions.push(`${request.name} is not replayed, since ${why}.`);
      continue;
    }
    // A browser fetches a video in ranges; a replay gets all of it, once.
    if (exchange.type === 'Media' && videos.has(url.href)) continue;
    if (exchange.type === 'Media') videos.add(url.href);
    if (request.kind === 'asset') assets.set(request, url.href);
    requests.add(request);
  }
  for (const page of requests) {
    if (!page.isDocument || page.method !== 'GET' || page.leavesApp) continue;
    for (const asset of absorbAssets(page, assets)) requests.delete(asset);
  }
  return { requests: [...requests], omissions };
}
