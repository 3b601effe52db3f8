// What results keep of a message or an error: its names, types and sizes, and none of its values.
import type { Scrub } from './scrub.ts';

const SHOWN_ITEMS = 5;
const MAX_DEPTH = 12;
const FIELD_NAME = /^[A-Za-z_][\w.$-]*$/;

/** A server's own words for a refusal: they have no number, address or proper name. */
export const PLAIN_WORDS = /^[A-Za-z][a-z ,.!'_-]{0,80}$/;

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether an object is a table by name or id, such as players' scores: its entries are all of one type. */
function isTable(object: Record<string, unknown>): boolean {
  return new Set(Object.values(object).map((child) => typeof child)).size === 1;
}

/**
 * The value with a type and a size in the place of each scalar.
 * An app may keep values in its keys too. So a key stays only if it is spelt as a field's name, and is not that of a
 * table inside another object; `scrubKey` then takes known values out of it.
 */
export function shapeOf(value: unknown, scrubKey: Scrub, depth = 0, isNested = false): unknown {
  if (typeof value === 'string') return `<text ${value.length}>`;
  if (typeof value !== 'object') return `<${typeof value}>`;
  if (value === null || depth > MAX_DEPTH) return value && '<…>';
  if (!isObject(value)) {
    const items = value as unknown[];
    const shown = items.slice(0, SHOWN_ITEMS).map((item) => shapeOf(item, scrubKey, depth + 1));
    return items.length > SHOWN_ITEMS ? [...shown, `<${items.length - SHOWN_ITEMS} more>`] : shown;
  }
  const hidesKeys = isNested && isTable(value);
  return Object.fromEntries(
    Object.entries(value).map(([key, child], index) => {
      // As in MongoDB's `$set` and EJSON's `$date`.
      const isOperator = /^\$[a-zA-Z]+$/.test(key);
      const isName = isOperator || (!hidesKeys && FIELD_NAME.test(key));
      return [
        isName ? scrubKey(key) : `<key ${index + 1}>`,
        shapeOf(child, scrubKey, depth + 1, !isOperator),
      ];
    }),
  );
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** What Playwright's messages give as "Received" without quoting the page. */
const FINDINGS =
  /^(\d{1,3}|true|false|null|undefined|hidden|visible|\w*(checked|abled)|<element\(s\) not found>)$/;

/** An object inside another, whose keys may be values. An error's text may be cut before its end. */
const INNERMOST_JSON = /(?<=":)\{[^{}]*(\}|$)/g;

/** An error's text, without what it quotes of a page, a body or an object. */
export function withoutQuotedValues(text: string): string {
  return text
    .replace(
      /\b(Received[^:;]{0,30}: )(.*?)(?=; (?:Locator|Expected|Received|Error|Timeout)\b|; expect\(|$)/gs,
      (all, label: string, value: string) => (FINDINGS.test(value) ? all : `${label}<value>`),
    )
    .replace(/Unexpected token '.{1,2}', .*? is not valid JSON/gs, '<value> is not valid JSON')
    .replace(/<(\w[\w-]*)\b.*?( intercepts pointer events)/gs, '<$1>$2')
    .replace(
      /([{,]\s*(?:"[^"]{1,100}"|\w{1,100}): ?)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')(?!,? ?(?:exact|level)?[^()]{0,40}\}\))/g,
      '$1<value>',
    )
    .replace(INNERMOST_JSON, (object) => object.replace(/"(?:[^"\\]|\\.)*":/g, '<key>:'));
}
