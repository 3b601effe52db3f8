// Requests that only carry a connection's messages. They are no calls, and show only if they fail.

const SOCKJS = /\/\d{3}\/\w+\/(xhr|xhr_streaming|xhr_send|eventsource|htmlfile|jsonp|jsonp_send|websocket)$/;

export interface Transport {
  /** The path, without its session. */
  path: string;
  /** It carries messages to the server, which answers at once. */
  sends: boolean;
}

export function transportOf(method: string, { pathname, search }: URL): Transport | undefined {
  const endpoint = SOCKJS.exec(pathname)?.[1];
  if (endpoint)
    return { path: pathname.replace(SOCKJS, `/:id/:id/${endpoint}`), sends: endpoint.endsWith('_send') };
  const isEngineIo = /[?&]EIO=\d/.test(search) && /[?&]transport=/.test(search);
  return isEngineIo ? { path: pathname, sends: method === 'POST' } : undefined;
}
