// Takes a request's body apart into its fields.
import { parseJson, type CapturedRequest, type JsonObject } from './types.ts';

type Pair = [name: string, value: string];

function fieldsOf(pairs: Pair[]): JsonObject {
  const names = [...new Set(pairs.map(([name]) => name))];
  return Object.fromEntries(
    names.map((name) => {
      const values = pairs.flatMap(([key, value]) => (key === name ? value : []));
      return [name, values.length > 1 ? values : (values[0] ?? '')];
    }),
  );
}

function partsOf(body: string, boundary: string): Pair[] {
  return body
    .split(`--${boundary}`)
    .slice(1, -1)
    .map((part) => {
      const [, name = '', value = ''] = /; name="([^"]*)".*?\r\n\r\n(.*)\r\n$/s.exec(part) ?? [];
      return [name, value];
    });
}

export function bodyOf(body: string | undefined, type = ''): CapturedRequest['body'] {
  if (body === undefined) return undefined;
  const json = /^application\/json/i.test(type) ? parseJson(body) : undefined;
  if (json !== undefined) return { as: 'json', value: json };
  const boundary = /^multipart\/form-data;.*boundary="?([^";]+)/i.exec(type)?.[1];
  if (boundary) return { as: 'multipart', value: fieldsOf(partsOf(body, boundary)) };
  // Scripts often send JSON under a form's type.
  const isForm = /^application\/x-www-form-urlencoded/i.test(type) && !/^[[{]/.test(body);
  return isForm
    ? { as: 'form', value: fieldsOf([...new URLSearchParams(body)]) }
    : { as: 'body', value: body };
}
