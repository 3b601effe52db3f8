// The URLs and frames of SockJS, which carries text messages over a WebSocket or by polling.
import { parseJson } from '../../redaction/shapes.ts';

const SESSION_URL = /^(.*\/sockjs\/[^/.]+\/[^/.]+)\/(websocket|xhr|xhr_send)$/;

/** For a URL of a SockJS session: the prefix that all URLs of the session share, and the URL's last segment. */
export function sockjsEndpoint(url: string): { session: string; endpoint: string } | undefined {
  const [, session, endpoint] = SESSION_URL.exec(url.split('?', 1)[0] ?? '') ?? [];
  return session && endpoint ? { session, endpoint } : undefined;
}

function stringsIn(json: string): string[] {
  const value = parseJson(json);
  return (Array.isArray(value) ? value : [value]).filter((item) => typeof item === 'string');
}

/** The messages in a WebSocket frame or a polling body, and whether it ends the session. A malformed one holds none. */
// A server's frame begins with its type: `a` for messages, `c` for close. A client sends bare JSON.
export function parseSockjsFrame(
  direction: 'sent' | 'received',
  data: string,
): { messages: string[]; closes: boolean } {
  if (direction === 'sent') return { messages: stringsIn(data), closes: false };
  return { messages: data.startsWith('a') ? stringsIn(data.slice(1)) : [], closes: data.startsWith('c') };
}
