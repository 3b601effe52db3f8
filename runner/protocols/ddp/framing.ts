export type Direction = 'sent' | 'received';
export type Framing = 'raw' | 'sockjs';

/** The fields of DDP that busload reads. They come from the app under test, so none is trusted to have its type. */
export type Message = Partial<Record<CallField | DataField | ErrorField, unknown>>;
type CallField =
  'msg' | 'id' | 'session' | 'method' | 'name' | 'params' | 'randomSeed' | 'result' | 'methods' | 'subs';
type DataField = 'collection' | 'fields' | 'cleared';
type ErrorField = 'error' | 'reason' | 'offendingMessage';

export interface Frame {
  /** Each is the JSON text of one message. */
  messages: string[];
  closes: boolean;
}

const SOCKJS_PATH = /^(.*\/sockjs\/[^/.]+\/[^/.]+)\/(websocket|xhr|xhr_send)$/;

/** For a URL of a SockJS session: what all URLs of that session share, and which of them this is. */
export function sockjsEndpoint(url: string): { session: string; endpoint: string } | undefined {
  const [, session, endpoint] = SOCKJS_PATH.exec(url.split('?', 1)[0] ?? '') ?? [];
  return session && endpoint ? { session, endpoint } : undefined;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function strings(json: string): string[] {
  const value = parseJson(json);
  return (Array.isArray(value) ? value : [value]).filter((item) => typeof item === 'string');
}

/** Opens a WebSocket frame or a polling body. One that is malformed holds no message. */
export function unframe(framing: Framing, direction: Direction, data: string): Frame {
  if (framing === 'raw') return { messages: [data], closes: false };
  if (direction === 'sent') return { messages: strings(data), closes: false };
  return { messages: data.startsWith('a') ? strings(data.slice(1)) : [], closes: data.startsWith('c') };
}

function isPlain(value: unknown): boolean {
  return typeof value !== 'object' || value === null;
}

/** Stands for any text that is no JSON object, or has an object for a name: that may not even turn into text. */
export const MALFORMED: Message = Object.freeze({});

export function parseMessage(text: string): Message {
  const value = parseJson(text);
  if (isPlain(value) || Array.isArray(value)) return MALFORMED;
  const { id, session, collection, cleared } = value as Message;
  const hasNames = isPlain(id) && isPlain(session) && isPlain(collection);
  return hasNames && (Array.isArray(cleared) ? cleared.every(isPlain) : isPlain(cleared))
    ? (value as Message)
    : MALFORMED;
}
