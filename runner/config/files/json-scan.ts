// Streams the values of a JSON or JSON Lines file. `JSON.parse` will not do: it rounds long numbers, keeps only the
// last of two equal keys, holds the whole file as objects, and quotes the text in its errors.
import { createScanner, type ParseErrorCode, printParseErrorCode, visit } from 'jsonc-parser';
import type { UsageError } from '../../core/errors.ts';
import { faultAt, type TextFile } from './text-file.ts';

export interface JsonValue {
  line: number;
  /** The key of a member of an object. */
  key: string | undefined;
  /** A scalar as the file spells it, or the opening bracket of an array or object. */
  token: string;
  /** A string's content. */
  text?: string;
  children?: JsonValue[];
}

/** An array that is a member of the file's one object. */
export interface MemberList {
  key: string;
  line: number;
  offset: number;
  /** Its first item is an object, or it is empty. */
  holdsObjects: boolean;
}

type JsonProblem = ReturnType<typeof printParseErrorCode>;

const MAX_DEPTH = 200;
/** How far from a NaN its punctuation is looked for. */
const MAX_SPACE = 1000;
const CORRECT_IT = 'correct the line, or export the file again';
const BAD_ESCAPE: [string, string] = [
  'text holds an escape that JSON does not have',
  'write a backslash as \\\\ and a tab as \\t',
];
const PROBLEMS: Partial<Record<JsonProblem, [message: string, hint: string]>> = {
  UnexpectedEndOfString: ['a quote is not closed', 'close it, and write a line break inside text as \\n'],
  UnexpectedEndOfComment: ['a comment is not closed', 'close it with */'],
  InvalidEscapeCharacter: BAD_ESCAPE,
  InvalidUnicode: BAD_ESCAPE,
  PropertyNameExpected: ['this is not JSON: expected a key in double quotes', CORRECT_IT],
  ColonExpected: ['this is not JSON: expected ":"', CORRECT_IT],
  CommaExpected: ['this is not JSON: expected "," or a closing bracket', CORRECT_IT],
};
const NOT_A_VALUE: [string, string] = [
  'this is not JSON: expected a number, true, false, null, or text in double quotes',
  CORRECT_IT,
];

/**
 * Calls `onRow` with each item of `list`. Without a list, the rows are the file's top-level values, and the items of
 * those that are arrays. Comments and trailing commas are allowed.
 */
export function scanJsonRows(
  source: TextFile,
  list: MemberList | undefined,
  onRow: (row: JsonValue) => void,
): void {
  // Inside one more array, whose commas are optional, JSON Lines is JSON too.
  const text = `[${source.text}\n]`;
  const endOffset = text.length - 1;
  /** The arrays and objects that are open. One that holds rows has no `children`: its items are not kept. */
  const open: JsonValue[] = [];
  let key: string | undefined;
  let nanEndOffset: number | undefined;

  const begin = (offset: number, _length: number, lineIndex: number): void => {
    const line = lineIndex + 1;
    if (open.length > MAX_DEPTH + 2)
      throw faultAt(source.path, line, `values are nested more than ${MAX_DEPTH} deep`, 'flatten them');
    const token = text[offset]!;
    const holdsRows = list ? offset - 1 === list.offset : token === '[' && open.length < 2;
    open.push({ line, key, token, children: holdsRows ? undefined : [] });
    key = undefined;
  };
  const add = (value: JsonValue): void => {
    const { children } = open.at(-1)!;
    if (children) children.push(value);
    else onRow(value);
    key = undefined;
  };
  const end = (offset: number, _length: number, lineIndex: number): void => {
    if (open.length === 1 && offset < endOffset) throw faultAt(source.path, lineIndex + 1, ...NOT_A_VALUE);
    if (open.length > 1 && offset >= endOffset) throw cutShort(source, lineIndex);
    const value = open.pop()!;
    if (value.children && open.length > 0) add(value);
  };
  const standsForValue = (offset: number, length: number): boolean =>
    /[:[,]\s*$/.test(text.slice(Math.max(0, offset - MAX_SPACE), offset)) &&
    /^\s*[,\]}]/.test(text.slice(offset + length, offset + length + MAX_SPACE)) &&
    (key !== undefined || open.at(-1)?.token === '[');
  const fail = (code: ParseErrorCode, offset: number, length: number, lineIndex: number): void => {
    const problem = printParseErrorCode(code);
    const token = text.slice(offset, offset + length);
    // Python writes a missing number as NaN. The parser skips the word, and then misses a value.
    if (problem === 'InvalidSymbol' && token === 'NaN' && standsForValue(offset, length)) {
      add({ line: lineIndex + 1, key, token: 'null' });
      nanEndOffset = offset + length;
      return;
    }
    const followsNan = problem === 'ValueExpected' && /^\s*$/.test(text.slice(nanEndOffset, offset));
    // The parser reads a word such as 0900 or 2024-03-14 as several numbers that lack their commas.
    const isInsideWord = /^[\w.+-]{2}$/.test(text.slice(offset - 1, offset + 1));
    const isNextLine = problem === 'CommaExpected' && open.length === 1 && !isInsideWord;
    const isTabInText = problem === 'InvalidCharacter';
    // The parser reports only a text's last problem.
    if (isTabInText && token.replace(/\\(["\\/bfnrt]|u[\da-fA-F]{4})/g, '').includes('\\'))
      throw faultAt(source.path, lineIndex + 1, ...BAD_ESCAPE);
    // Files that were joined into one keep their byte order marks.
    const isMark = token === '\uFEFF';
    if (followsNan || isNextLine || isTabInText || isMark) return;
    if (offset >= endOffset) throw cutShort(source, lineIndex);
    throw faultAt(source.path, lineIndex + 1, ...(PROBLEMS[problem] ?? NOT_A_VALUE));
  };

  visit(
    text,
    {
      onObjectBegin: begin,
      onArrayBegin: begin,
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(name) {
        key = name;
      },
      onLiteralValue(value: unknown, offset, length, lineIndex) {
        const token = text.slice(offset, offset + length);
        add({ line: lineIndex + 1, key, token, text: typeof value === 'string' ? value : undefined });
      },
      onError: fail,
    },
    { allowTrailingComma: true },
  );
}

/** The members of a file that is one object, or undefined for any other file. Syntax is left to `scanJsonRows`. */
export function outlineObject({ text }: TextFile): { members: number; lists: MemberList[] } | undefined {
  const scanner = createScanner(text, true);
  const nextToken = (): string => {
    do scanner.scan();
    while (text.charAt(scanner.getTokenOffset()) === '\uFEFF');
    return text.charAt(scanner.getTokenOffset());
  };
  if (nextToken() !== '{') return undefined;

  const lists: MemberList[] = [];
  let members = 0;
  let depth = 1;
  let key = '';
  let token = nextToken();
  while (depth > 0 && token !== '') {
    const opensList = depth === 1 && token === '[';
    const offset = scanner.getTokenOffset();
    const line = scanner.getTokenStartLine() + 1;
    if (depth === 1 && token === '"') key = scanner.getTokenValue();
    if (depth === 1 && token === ':') members++;
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    token = nextToken();
    if (opensList) lists.push({ key, line, offset, holdsObjects: token === '{' || token === ']' });
  }
  return depth === 0 && token === '' ? { members, lists } : undefined;
}

/** A value as a cell: a string's content, `''` for null, and anything else as JSON without spaces. */
export function cellOf(value: JsonValue): string {
  return value.text ?? (value.token === 'null' ? '' : compactJson(value));
}

function compactJson({ token, children }: JsonValue): string {
  if (!children) return token;
  if (token === '[') return `[${children.map(compactJson).join(',')}]`;
  return `{${children.map((member) => `${JSON.stringify(member.key)}:${compactJson(member)}`).join(',')}}`;
}

function cutShort({ path }: TextFile, lastLine: number): UsageError {
  return faultAt(
    path,
    lastLine,
    'the JSON ends too early',
    'the file may have been cut short: save or export it again',
  );
}
