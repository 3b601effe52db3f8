// Tells DDP's own fields from the app's values, so that the results can keep the one without the other.
import type { Scrub } from '../../redaction/scrub.ts';
import { isObject, parseJson, shapeOf } from '../../redaction/shapes.ts';
import type { MessageFormat } from '../common/protocol.ts';
import type { DdpMessage } from './messages.ts';

const PING = '{"msg":"ping"}';
const PONG = '{"msg":"pong"}';
/** These hold names, which are kept. `omitted` is from `outline`. */
const NAME_FIELDS = new Set([
  'msg',
  'method',
  'name',
  'collection',
  'subs',
  'methods',
  'cleared',
  'version',
  'support',
  'omitted',
]);

function outline(text: string): string {
  const [, msg = '?'] = /"msg":"(\w{1,20})"/.exec(text.slice(0, 200)) ?? [];
  return JSON.stringify({ msg, omitted: `${text.length} characters` });
}

export function shapeOfMessage(text: string, scrubKey: Scrub): string {
  const message = parseJson(text);
  if (!isObject(message)) return `(${text.length} characters that are not a message)`;
  const fields = Object.entries(message).map(([key, value]) => {
    // The client makes up a call's id, but a document's id is one of the app's values.
    const isName = NAME_FIELDS.has(key) || (key === 'id' && !('collection' in message));
    if (isName && ![value].flat().some((part) => typeof part === 'object')) return [key, value];
    const shape = shapeOf(value, scrubKey);
    if (key !== 'error' || !isObject(value) || !isObject(shape)) return [scrubKey(key), shape];
    const code = value.error;
    return [
      key,
      { ...shape, error: typeof code === 'number' ? code : scrubKey(typeof code === 'string' ? code : '') },
    ];
  });
  return JSON.stringify(Object.fromEntries(fields));
}

function payloadOf(message: object): unknown[] | undefined {
  if (!('msg' in message)) return undefined;
  const { params, result, fields, collection, id, error } = message as DdpMessage;
  const details = (error as { details?: unknown } | null | undefined)?.details;
  return [params, result, fields, collection && id, details];
}

export const DDP_FORMAT: MessageFormat = {
  isHeartbeat: (text) => text === PING || text === PONG,
  outline,
  shapeOf: shapeOfMessage,
  payloadOf,
};
