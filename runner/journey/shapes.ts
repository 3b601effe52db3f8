// What results keep of a message or an error: its names, types and sizes, and none of its values.
import type { Scrub } from './scrub.ts';

const SHOWN_ITEMS = 5;
const MAX_DEPTH = 12;
/** DDP's own fields. A call's id is its client's, but a document's is the app's. */
const NAMES = new Set([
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

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `scrubKey` is for the names of fields, since an app may keep values there too. */
function shapeOf(value: unknown, scrubKey: Scrub, depth = 0): unknown {
  if (typeof value === 'string') return `<text ${value.length}>`;
  if (typeof value !== 'object') return `<${typeof value}>`;
  if (value === null || depth > MAX_DEPTH) return value && '<…>';
  const inner = (child: unknown): unknown => shapeOf(child, scrubKey, depth + 1);
  if (!Array.isArray(value))
    return Object.fromEntries(Object.entries(value).map(([key, child]) => [scrubKey(key), inner(child)]));
  const more = value.length - SHOWN_ITEMS;
  return [...value.slice(0, SHOWN_ITEMS).map(inner), ...(more > 0 ? [`<${more} more>`] : [])];
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A DDP message, with a type and a size in the place of each value. */
export function shapeOfMessage(text: string, scrubKey: Scrub): string {
  const message = parseJson(text);
  if (!isObject(message)) return `(${text.length} characters that are not a message)`;
  const fields = Object.entries(message).map(([key, value]) => {
    const isName = NAMES.has(key) || (key === 'id' && !('collection' in message));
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

/** Playwright's own words for what it found. */
const FINDINGS =
  /^(\d{1,3}|true|false|null|undefined|hidden|visible|\w*(checked|abled)|<element\(s\) not found>)$/;

/** An error's text, less what it quotes of a page, a body or an object. */
export function withoutQuotedValues(text: string): string {
  return text
    .replace(
      /\b(Received[^:;]{0,30}: )(.*?)(?=; (?:Locator|Expected|Received|Error|Timeout)\b|; expect\(|$)/gs,
      (all, label: string, value: string) => (FINDINGS.test(value) ? all : `${label}<value>`),
    )
    .replace(/<(\w[\w-]*)\b.*?( intercepts pointer events)/gs, '<$1>$2')
    .replace(
      /([{,]\s*(?:"[^"]{1,100}"|\w{1,100}): ?)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?!,? ?(?:exact|level)?[^()]{0,40}\}\))/g,
      '$1<value>',
    );
}
