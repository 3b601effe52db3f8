// Data that travels as one text: JSON, a table such as CSV, or Base64.
import { parse } from 'csv-parse/sync';
import { parseJson, type Json, type JsonObject } from './types.ts';

/** A shorter id may decode to readable text by chance. */
const MIN_BASE64_LENGTH = 16;
const COLUMN = /^\p{L}[\p{L}\d_ .-]{0,60}$/u;

/** How a table is written. */
export interface TableStyle {
  separator: string;
  newline: string;
  quotesAll: boolean;
  endsWithNewline: boolean;
}

export type Packing =
  { format: 'json' } | { format: 'base64' | 'base64url' } | { format: 'table'; style: TableStyle };

export interface Unpacked {
  packing: Packing;
  value: Json;
}

function fromJson(text: string): Unpacked | undefined {
  const value = /^\s*[[{]/.test(text) ? parseJson(text) : undefined;
  return value === undefined ? undefined : { packing: { format: 'json' }, value };
}

function fromBase64(text: string): Unpacked | undefined {
  if (text.length < MIN_BASE64_LENGTH || !/^[\w+/-]+={0,2}$/.test(text)) return undefined;
  const value = Buffer.from(text, 'base64').toString();
  const format = (['base64', 'base64url'] as const).find((one) => Buffer.from(value).toString(one) === text);
  return format && !/(?![\t\r\n])\p{Cc}/u.test(value) ? { packing: { format }, value } : undefined;
}

/** The rows of a table whose first line names its columns. */
function fromTable(text: string): Unpacked | undefined {
  const [, separator, newline] = /^[^,;\t\r\n]+([,;\t])[^\r\n]+(\r?\n)/.exec(text) ?? [];
  if (!separator || !newline) return undefined;
  try {
    const [columns = [], ...cells] = parse(text, { delimiter: separator, record_delimiter: newline });
    const areNames = columns.every((name) => COLUMN.test(name) && name === name.trim());
    if (!areNames || new Set(columns).size < columns.length || cells.length === 0) return undefined;
    const rowOf = (row: string[]): JsonObject =>
      Object.fromEntries(columns.map((name, index) => [name, row[index] ?? '']));
    const quotesAll = text.startsWith('"');
    const style = { separator, newline, quotesAll, endsWithNewline: text.endsWith(newline) };
    return { packing: { format: 'table', style }, value: cells.map(rowOf) };
  } catch {
    return undefined;
  }
}

/** What the text holds, or undefined if it is plain text. */
export function unpack(text: string): Unpacked | undefined {
  return fromJson(text) ?? fromBase64(text) ?? fromTable(text);
}
