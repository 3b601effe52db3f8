// Sorts what a page sends into the protocols that it speaks. No I/O.
import { engineIoUrl, PACKET_SEPARATOR } from '../../protocols/http/engineio.ts';
import { isObject, parseJson } from '../../redaction/shapes.ts';

export type Spoken = 'ddp' | 'socketio' | 'websocket' | 'graphql' | 'events';

export interface Endpoint {
  protocol: Spoken;
  url: URL;
  /** Socket.IO's. */
  namespace?: string;
}

export const TITLES: Record<Spoken, string> = {
  ddp: "Meteor's DDP",
  socketio: 'Socket.IO',
  websocket: 'a plain WebSocket',
  graphql: 'GraphQL',
  events: 'server-sent events',
};

/** Also inside SockJS's wrapping, where the quotes are escaped. */
const DDP_CONNECT = /"msg\\?":\s*\\?"connect\\?"/;
const GRAPHQL_DOCUMENT = /^\s*(#.*\n\s*)*(\{|(query|mutation|subscription|fragment)\b[^{]*\{)/;

function socketIoAt(url: URL, sent: string): Endpoint {
  const joins = sent.split(PACKET_SEPARATOR).map((packet) => /^(?:\d+:)?40(\/[^,?]+)/.exec(packet)?.[1]);
  return { protocol: 'socketio', url, namespace: joins.find(Boolean) };
}

/** `firstSent` is empty if the page has sent nothing, or no text. */
export function socketEndpoint(url: URL, firstSent: string): Endpoint {
  if (engineIoUrl(url.href)) return socketIoAt(url, firstSent);
  if (DDP_CONNECT.test(firstSent)) return { protocol: 'ddp', url };
  return { protocol: /"type":\s*"connection_init"/.test(firstSent) ? 'graphql' : 'websocket', url };
}

function isOperation(value: unknown): boolean {
  if (!isObject(value)) return false;
  const isPersisted = JSON.stringify(value.extensions ?? '').includes('persistedQuery');
  return (
    isPersisted ||
    (typeof value.query === 'string' && GRAPHQL_DOCUMENT.test(value.query) && !parseJson(value.query))
  );
}

/** Undefined for an ordinary request. `type` is the response's content type. */
export function requestEndpoint(url: URL, body: string, type: string): Endpoint | undefined {
  if (engineIoUrl(url.href)) return socketIoAt(url, body);
  if (DDP_CONNECT.test(body)) return { protocol: 'ddp', url };
  if ([parseJson(body), Object.fromEntries(url.searchParams)].flat().some(isOperation))
    return { protocol: 'graphql', url };
  return type.startsWith('text/event-stream') ? { protocol: 'events', url } : undefined;
}

/** One endpoint for each protocol, in the order of `TITLES`. */
export function distinct(endpoints: Endpoint[]): Endpoint[] {
  return Object.keys(TITLES).flatMap((protocol) => {
    const own = endpoints.filter((one) => one.protocol === protocol);
    return own.find(({ namespace }) => namespace) ?? own[0] ?? [];
  });
}
