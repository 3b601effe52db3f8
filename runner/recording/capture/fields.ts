// The values that an event sends, one by one.
import { unpack } from './packing.ts';
import { isObject, type CapturedEvent, type Json } from './types.ts';

/** The name of a segment of a path, which has no key. */
export const PATH_FIELD = 'code';

export interface Field {
  /** Its place, such as `json.trials[2].rt`. */
  where: string;
  /** The key that it stands under. */
  name: string;
  value: string | number | boolean | null;
}

/** Data that travels as one text is taken apart too. */
export function fieldsIn(value: Json | undefined, where: string, name = ''): Field[] {
  const unpacked = typeof value === 'string' ? unpack(value) : undefined;
  if (unpacked) return fieldsIn(unpacked.value, where, name);
  if (Array.isArray(value)) return value.flatMap((item, index) => fieldsIn(item, `${where}[${index}]`, name));
  if (isObject(value))
    return Object.entries(value).flatMap(([key, inner]) => fieldsIn(inner, `${where}.${key}`, key));
  return value === undefined ? [] : [{ where, name, value }];
}

/** What the event sends, by the names of its parts. */
export function partsSentBy(event: CapturedEvent): Record<string, Json | undefined> {
  if ('params' in event) return { [event.kind === 'send' ? 'message' : 'params']: event.params };
  if (!('path' in event)) return {};
  const address = { path: event.path, query: Object.fromEntries(event.query) };
  if (event.kind === 'open') return { ...event.options, ...address };
  const { headers, cookies, body } = event;
  return { ...address, headers, cookies, ...(body && { [body.as]: body.value }) };
}

export function fieldsSentBy(event: CapturedEvent): Field[] {
  return Object.entries(partsSentBy(event)).flatMap(([part, value]) =>
    fieldsIn(value, part, part === 'path' ? PATH_FIELD : ''),
  );
}
