import type { UsageError } from '../../core/errors.ts';
import { faultAt, type Source } from './source.ts';

const MAX_DEPTH = 200;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null/y;

/**
 * Walks JSON text. `JSON.parse` will not do: it rounds long numbers, keeps only the last of two equal keys,
 * builds every row as an object, and quotes the text in its errors. Comments and trailing commas are allowed.
 */
export class JsonCursor {
  readonly #source: Source;
  readonly #text: string;
  #at = 0;
  #line = 1;

  constructor(source: Source) {
    this.#source = source;
    this.#text = source.text;
  }

  /** The line of the next token. */
  get line(): number {
    this.peek();
    return this.#line;
  }

  /** A cursor that goes on from here by itself. */
  fork(): JsonCursor {
    const fork = new JsonCursor(this.#source);
    fork.#at = this.#at;
    fork.#line = this.#line;
    return fork;
  }

  /** The first character of the next token, or `''` at the end. */
  peek(): string {
    for (;;) {
      const char = this.#text.charAt(this.#at);
      if (char === '\n') this.#line++;
      if (char === '\n' || char === ' ' || char === '\t' || char === '\uFEFF') this.#at++;
      else if (char !== '/' || !this.#skipComment()) return char;
    }
  }

  take(char: string): boolean {
    if (this.peek() !== char) return false;
    this.#at++;
    return true;
  }

  /** Calls `read` at each item of an array; it must read that item. */
  eachItem(read: () => void): void {
    this.#eachWithin('[', ']', read);
  }

  /** Calls `read` at each value of an object; it must read that value. */
  eachMember(read: (key: string) => void): void {
    this.#eachWithin('{', '}', () => {
      if (this.peek() !== '"') throw this.#expected('a key in double quotes');
      const key = this.#unquote(this.#stringToken());
      if (!this.take(':')) throw this.#expected('":"');
      read(key);
    });
  }

  /** The next value as a cell: a string's content, `''` for null, and anything else as it is spelt. */
  cell(): string {
    const json = this.json();
    if (json.startsWith('"')) return this.#unquote(json);
    return json === 'null' ? '' : json;
  }

  /** The next value as JSON without spaces. */
  json(depth = 0): string {
    const char = this.peek();
    if (char === '"') return this.#stringToken();
    if (char === '[' || char === '{') {
      if (depth === MAX_DEPTH)
        throw this.fault(`values are nested more than ${MAX_DEPTH} deep`, 'flatten them');
      const parts: string[] = [];
      if (char === '[') this.eachItem(() => parts.push(this.json(depth + 1)));
      else this.eachMember((key) => parts.push(`${JSON.stringify(key)}:${this.json(depth + 1)}`));
      return `${char}${parts.join(',')}${char === '[' ? ']' : '}'}`;
    }
    SCALAR.lastIndex = this.#at;
    const scalar = SCALAR.exec(this.#text)?.[0];
    if (scalar === undefined || /[\w.:-]/.test(this.#text.charAt(this.#at + scalar.length))) {
      throw this.#expected('a number, true, false, null, or text in double quotes');
    }
    this.#at += scalar.length;
    return scalar;
  }

  fault(message: string, hint: string): UsageError {
    return faultAt(this.#source.path, this.#line, message, hint);
  }

  #eachWithin(open: string, close: string, read: () => void): void {
    if (!this.take(open)) throw this.#expected(`"${open}"`);
    while (!this.take(close)) {
      read();
      if (!this.take(',') && this.peek() !== close) throw this.#expected(`"," or "${close}"`);
    }
  }

  #stringToken(): string {
    const start = this.#at;
    for (let at = start + 1; at < this.#text.length && this.#text[at] !== '\n'; at++) {
      if (this.#text[at] === '\\') at++;
      else if (this.#text[at] === '"') return this.#text.slice(start, (this.#at = at + 1));
    }
    throw this.fault('a quote is not closed', 'close it, and write a line break inside text as \\n');
  }

  #unquote(token: string): string {
    if (!token.includes('\\')) return token.slice(1, -1);
    try {
      return JSON.parse(token) as string;
    } catch {
      throw this.fault(
        'text holds an escape that JSON does not have',
        'write a backslash as \\\\ and a tab as \\t',
      );
    }
  }

  #skipComment(): boolean {
    const kind = this.#text[this.#at + 1];
    if (kind !== '/' && kind !== '*') return false;
    const found = this.#text.indexOf(kind === '/' ? '\n' : '*/', this.#at + 2);
    if (found < 0 && kind === '*') throw this.fault('a comment is not closed', 'close it with */');
    const end = found < 0 ? this.#text.length : found + (kind === '*' ? 2 : 0);
    for (; this.#at < end; this.#at++) if (this.#text[this.#at] === '\n') this.#line++;
    return true;
  }

  #expected(what: string): UsageError {
    return this.peek() === ''
      ? this.fault('the JSON ends too early', 'the file may have been cut short: save or export it again')
      : this.fault(`this is not JSON: expected ${what}`, 'correct the line, or export the file again');
  }
}
