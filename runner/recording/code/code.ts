// Expressions of the generated file. Text from the app enters only through `quote`, `template`, `member` and `property`.

export interface Variable {
  /** The text that its name is made from. Any text will do. */
  hint: string;
  /** Absent when a statement of its own gives it its value. */
  value?: Code;
  /** It must not be written in place, even if it is used only once. */
  isPinned?: boolean;
  /** It is written in place of its only mention. */
  isInline?: boolean;
  /** It is declared outside the journey's function. */
  isGlobal?: boolean;
  /** It holds a promise, which each use awaits. */
  isPending?: boolean;
}

/** A list between brackets, which is broken over lines when it is too long. */
export interface Bracketed {
  open: string;
  items: Code[];
  close: string;
}

/** A mention of a variable that is not awaited, even if the variable holds a promise. */
export interface BareVariable {
  bare: Variable;
}

export type Code = string | Variable | BareVariable | Bracketed | Code[];

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
/** Whatever could end a line, or hide or reorder text in an editor. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
const SHORT_ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t' };

/** Escapes invisible characters and line ends, which also makes text safe in a `//` comment. */
export function escapeInvisible(text: string): string {
  return text.replace(UNSEEN, (one) => SHORT_ESCAPES[one] ?? `\\u{${one.codePointAt(0)?.toString(16)}}`);
}

export function quote(text: string): string {
  return `'${escapeInvisible(text.replace(/['\\]/g, '\\$&'))}'`;
}

/** A string in parts: text as it stands, or an expression. */
export type Piece = { text: string } | { code: Code };

export function template(pieces: Piece[]): Code {
  if (pieces.every((piece) => 'text' in piece)) return quote(pieces.map(({ text }) => text).join(''));
  // Every `$` is escaped, since the `{` after it may be in the next piece.
  const inner = pieces.map((piece) =>
    'text' in piece ? escapeInvisible(piece.text.replace(/[`\\$]/g, '\\$&')) : ['${', piece.code, '}'],
  );
  return ['`', inner, '`'];
}

export type Path = (string | number)[];

export function member(owner: Code, path: Path): Code {
  const access = (key: string | number): string => {
    if (typeof key === 'number') return `[${key}]`;
    return IDENTIFIER.test(key) ? `.${key}` : `[${quote(key)}]`;
  };
  return path.length === 0 ? owner : [owner, ...path.map(access)];
}

export function property(key: string, value: Code): Code {
  // Written plainly, that key would set the object's prototype.
  if (key === '__proto__') return [`[${quote(key)}]`, ': ', value];
  return [IDENTIFIER.test(key) ? key : quote(key), ': ', value];
}

export function array(items: Code[]): Bracketed {
  return { open: '[', items, close: ']' };
}

export function object(items: Code[]): Bracketed {
  return { open: '{', items, close: '}' };
}

export function call(callee: Code, ...items: Code[]): Code {
  return [callee, { open: '(', items, close: ')' }];
}

export function isVariable(code: Code): code is Variable {
  return typeof code === 'object' && 'hint' in code;
}

/** The variables in the code, once for each mention. Their own values are not searched. */
export function variablesIn(code: Code): Variable[] {
  if (typeof code === 'string') return [];
  if (Array.isArray(code)) return code.flatMap(variablesIn);
  if (isVariable(code)) return [code];
  return 'bare' in code ? [code.bare] : code.items.flatMap(variablesIn);
}

export function singular(name: string): string {
  return name.replace(/ies$/, 'y').replace(/([^s])s$/, '$1');
}
