// Recognises the requests of SockJS and Engine.IO, which only carry a connection's messages. They are not calls,
// and show in the results only if they fail.
import type { Direction } from '../common/tracker.ts';
import { engineIoUrl } from './engineio.ts';
import { sockjsEndpoint } from './sockjs.ts';

const SOCKJS = /\/\d{3}\/\w+\/(xhr|xhr_streaming|xhr_send|eventsource|htmlfile|jsonp|jsonp_send|websocket)$/;
const ENGINE_IO_DIRECTIONS = new Map<string, Direction>([
  ['GET', 'received'],
  ['POST', 'sent'],
]);

export interface TransportRequest {
  /** The path, with the session's id folded. */
  path: string;
  /** Whether it carries messages to the server, which answers at once. Otherwise it is a long poll. */
  sends: boolean;
}

export function transportOf(method: string, { pathname, search }: URL): TransportRequest | undefined {
  const endpoint = SOCKJS.exec(pathname)?.[1];
  if (endpoint)
    return { path: pathname.replace(SOCKJS, `/:id/:id/${endpoint}`), sends: endpoint.endsWith('_send') };
  return engineIoUrl(search) ? { path: pathname, sends: method === 'POST' } : undefined;
}

/** A URL of a transport whose frames are handed to trackers, as one connection for each session. */
export interface SessionUrl {
  /** The same for all URLs of the session. Engine.IO's first URL has none, since the answer to it names the session. */
  key: string | undefined;
  /** Whose frames a request there holds: the server's in its response, or the client's in its body. */
  carries: Direction | undefined;
}

export function sessionOf(url: string, method = 'GET'): SessionUrl | undefined {
  const engineIo = engineIoUrl(url);
  if (engineIo) return { key: engineIo.sid, carries: ENGINE_IO_DIRECTIONS.get(method) };
  const sockjs = sockjsEndpoint(url);
  if (!sockjs) return undefined;
  const direction = sockjs.endpoint === 'xhr' ? 'received' : 'sent';
  return { key: sockjs.session, carries: method === 'POST' ? direction : undefined };
}
