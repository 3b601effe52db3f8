import { parseJson } from '../../redaction/shapes.ts';

/** The fields of DDP that busload reads. They come from the app under test, so none is trusted to have its type. */
export type DdpMessage = Partial<Record<SessionField | CallField | DataField | ErrorField, unknown>>;
type SessionField = 'session' | 'receivedCount';
type CallField = 'msg' | 'id' | 'method' | 'name' | 'params' | 'randomSeed' | 'result' | 'methods' | 'subs';
type DataField = 'collection' | 'fields' | 'cleared';
type ErrorField = 'error' | 'reason' | 'offendingMessage';

/** Stands for a text that is not a JSON object, or that has an object where a name or an id belongs. */
export const MALFORMED: DdpMessage = Object.freeze({});

function isScalar(value: unknown): boolean {
  return typeof value !== 'object' || value === null;
}

export function parseMessage(text: string): DdpMessage {
  const value = parseJson(text);
  if (isScalar(value) || Array.isArray(value)) return MALFORMED;
  const { id, session, collection, cleared } = value as DdpMessage;
  const hasNames = isScalar(id) && isScalar(session) && isScalar(collection);
  return hasNames && (Array.isArray(cleared) ? cleared.every(isScalar) : isScalar(cleared))
    ? (value as DdpMessage)
    : MALFORMED;
}

/** A string or a number as text, and anything else as ''. `String()` would throw for `{"toString":1}`. */
export function textOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}
