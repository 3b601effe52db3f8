// Recognises the requests of SockJS and Engine.IO, which only carry a connection's messages. They are not calls,
// and show in the results only if they fail.
import { sockjsEndpoint } from './sockjs.ts';

const SOCKJS = /\/\d{3}\/\w+\/(xhr|xhr_streaming|xhr_send|eventsource|htmlfile|jsonp|jsonp_send|websocket)$/;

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
  const isEngineIo = /[?&]EIO=\d/.test(search) && /[?&]transport=/.test(search);
  return isEngineIo ? { path: pathname, sends: method === 'POST' } : undefined;
}

/** A URL of a transport whose frames are handed to trackers, as one connection for each session. */
export interface SessionUrl {
  /** The same for all URLs of the session. */
  key: string;
  /** Whether the response to a POST there holds frames from the server. Otherwise its body holds the client's. */
  receives: boolean;
}

export function sessionOf(url: string): SessionUrl | undefined {
  const sockjs = sockjsEndpoint(url);
  return sockjs && { key: sockjs.session, receives: sockjs.endpoint === 'xhr' };
}
