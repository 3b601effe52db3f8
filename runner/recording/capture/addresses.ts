// The addresses of requests and sockets, and the routes that name them.
import { routeOf } from '../../protocols/http/routes.ts';
import type { Address, CapturedSocket, JsonObject } from './types.ts';

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function addressOf(url: URL): Address {
  return { path: url.pathname.split('/').map(decoded), query: [...url.searchParams] };
}

/** The path, with its ids folded. */
export function pathRouteOf(url: URL): string {
  return routeOf('', url, url.origin).trim();
}

export function socketAt(
  protocol: string,
  url: URL,
  times: Pick<CapturedSocket, 'at' | 'doneAt'>,
  options: JsonObject = {},
): CapturedSocket {
  const name = pathRouteOf(url);
  const key = `open ${protocol} ${name}`;
  return { kind: 'open', protocol, name, key, host: url.host, ...addressOf(url), options, ...times };
}
