// The small functions that a generated file gets if it needs them.
import type { Variable } from './code.ts';

export interface Helper extends Variable {
  source: string;
  imports?: string;
}

/** No other variable may have one of these names. */
export const HELPER_NAMES: string[] = [];

function helper(hint: string, source: string, imports?: string): Helper {
  HELPER_NAMES.push(hint);
  return { hint, source, imports, isGlobal: true, isPinned: true };
}

export function isHelper(variable: Variable): variable is Helper {
  return 'source' in variable;
}

export const REQUIRED = helper(
  'required',
  `function required(from: Record<string, string | undefined>, name: string): string {
  const value = from[name];
  if (value !== undefined) return value;
  throw new Error(from === process.env ? \`Set \${name} in the environment\` : \`Give --data a column "\${name}"\`);
}`,
);

export const FRESH = helper(
  'fresh',
  `/** Not from the run's seed, or a second run would send the same values again. */
function fresh(length: number, letters: string): string {
  return Array.from({ length }, () => letters[randomInt(letters.length)]).join('');
}`,
  'randomInt',
);

export const EXPECTING = helper(
  'expecting',
  `/** The browser got these errors too, and went on. */
function expecting(...codes: unknown[]) {
  return (thrown: { error?: unknown }): any => {
    if (!codes.includes(thrown.error)) throw thrown;
  };
}`,
);

export const BETWEEN = helper(
  'between',
  `function between(text: string, before: string, after: string): string {
  const found = text.split(before)[1]?.split(after)[0];
  if (found === undefined) throw new Error(\`The response no longer has \${before}\`);
  return found;
}`,
);

export const NTH_BETWEEN = helper(
  'nthBetween',
  `function nthBetween(nth: number, text: string, before: string, after: string): string {
  const found = text.split(before)[nth]?.split(after)[0];
  if (found === undefined) throw new Error(\`The response no longer has \${before} \${nth} times\`);
  return found;
}`,
);

export const ITEM_AT = helper(
  'itemAt',
  `/** Counts on from another item in each visit, so that a crowd uses the whole list. */
function itemAt(list: any[], place: number, visitId: number): any {
  return list[(place + visitId) % list.length];
}`,
);

export const KEPT = helper(
  'kept',
  `/** What each user's login left for its visits. */
const kept = new Map<number, any>();`,
);

export const REFUSED_WITH = helper(
  'refusedWith',
  `/** The browser was refused in these ways too, and went on. */
function refusedWith(...codes: string[]) {
  return (thrown: { code?: string; reply?: unknown }): any => {
    if (!codes.includes(thrown.code ?? '')) throw thrown;
    return thrown.reply;
  };
}`,
);

export const FROM_HTML = helper(
  'fromHtml',
  String.raw`function fromHtml(text: string): string {
  const named: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: '\'' };
  return text.replace(/&(?:#(x[\da-f]{1,4}|\d{1,5})|(\w+));/gi, (all, number, name) =>
    number ? String.fromCharCode(Number('0' + number)) : (named[name] ?? all),
  );
}`,
);

export const COOKIE = helper(
  'cookie',
  `function cookie(response: { headers: Record<string, unknown> }, name: string): string {
  const line = [response.headers['set-cookie']].flat().map(String).findLast((one) => one.startsWith(name + '='));
  if (line === undefined) throw new Error(\`The response no longer sets the cookie \${name}\`);
  return line.slice(name.length + 1).split(';')[0]!;
}`,
);

export const TARGET = helper(
  'target',
  `/** Where a redirect that was not followed leads. */
function target(response: { url: string; headers: Record<string, unknown> }): string {
  return new URL(String(response.headers.location ?? ''), response.url).href;
}`,
);

export const LANDS_ON = helper(
  'landsOn',
  `/** An app that ignores a request tends to send its visitor elsewhere. A * is any one part of the path. */
function landsOn(path: string) {
  return <Response extends { url: string; headers: Record<string, unknown> }>(response: Response): Response => {
    const parts = new URL(String(response.headers.location ?? ''), response.url).pathname.split('/');
    const masked = parts.map((part, index) => (path.split('/')[index] === '*' ? '*' : part));
    if (masked.join('/') !== path) throw new Error(\`The app did not lead to \${path}, as it did for browsers\`);
    return response;
  };
}`,
);

export const SAYS = helper(
  'says',
  `/** An app may refuse with a status of 200. */
function says(field: string, value: unknown) {
  return <Response extends { json(): any }>(response: Response): Response => {
    if (response.json()?.[field] === value) return response;
    throw new Error(\`The app did not answer \${field}: \${value}, as it did for browsers\`);
  };
}`,
);

export const UNIQUE_TIME = helper(
  'uniqueTime',
  `/** About now, and another for each visit: in a crowd, several begin in the same millisecond. */
function uniqueTime(id: number): number {
  return Math.floor(Date.now() / 1e5 - 1) * 1e5 + (id % 1e5);
}`,
);

export const STAMP = helper(
  'stamp',
  `/** Puts the digits of a time, from its year on, in the places of the #s. */
function stamp(layout: string, ms: number): string {
  const digits = [...new Date(ms).toISOString().replace(/\\D/g, '')];
  return layout.replace(/#/g, () => digits.shift()!);
}`,
);

export const CSV = helper(
  'csv',
  String.raw`function csv(
  rows: Record<string, unknown>[],
  style: { separator: string; newline: string; quotesAll: boolean; endsWithNewline: boolean },
): string {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const cell = (text: string): string =>
    style.quotesAll || /["\r\n]/.test(text) || text.includes(style.separator) ? '"' + text.replaceAll('"', '""') + '"' : text;
  const lines = [columns, ...rows.map((row) => columns.map((name) => String(row[name] ?? '')))];
  return lines.map((line) => line.map(cell).join(style.separator)).join(style.newline) + (style.endsWithNewline ? style.newline : '');
}`,
);

export const ENCODE_FORM = helper(
  'encodeForm',
  `function encodeForm(fields: Record<string, string | string[]>): string {
  const form = new URLSearchParams();
  for (const [name, values] of Object.entries(fields)) for (const value of [values].flat()) form.append(name, value);
  return String(form);
}`,
);

export const BOUNDARY = 'busload-form-boundary';

export const ENCODE_PARTS = helper(
  'encodeParts',
  String.raw`function encodeParts(fields: Record<string, string | string[]>): string {
  const part = (name: string, value: string): string =>
    '--${BOUNDARY}\r\nContent-Disposition: form-data; name="' + name + '"\r\n\r\n' + value + '\r\n';
  const parts = Object.entries(fields).flatMap(([name, values]) => [values].flat().map((value) => part(name, value)));
  return parts.join('') + '--${BOUNDARY}--\r\n';
}`,
);
