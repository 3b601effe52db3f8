// Finds a delimited file's delimiter and header.
import { UsageError } from '../../core/errors.ts';
import { lineAfter, NO_DELIMITER, sampleRows } from './csv.ts';
import { findHeader } from './header.ts';
import { familiarNames, isComment } from './names.ts';
import type { FileRow } from './rows.ts';
import { countLineEnds, faultAt, type TextFile } from './text-file.ts';

export interface LayoutOptions {
  delimiter?: string;
  headerLine?: number;
}

/** Which flags a hint should name: `--data-…` or `--arrivals-…`. */
export type FileKind = 'data' | 'arrivals';

/** Where the table stands in a delimited file. */
export interface Layout {
  delimiter: string;
  /** The header, or in a file without one, the first row. */
  top: FileRow;
  hasHeader: boolean;
}

const DELIMITERS = ['\t', ',', ';', '|'];

const DELIMITER_NAMES = new Map([
  ['tab', '\t'],
  ['\\t', '\t'],
  ['comma', ','],
  ['semicolon', ';'],
  ['pipe', '|'],
  ['space', ' '],
  ['none', NO_DELIMITER],
]);

export function findLayout(source: TextFile, kind: FileKind, options: LayoutOptions): Layout {
  const { headerLine } = options;
  if (headerLine !== undefined && !(Number.isInteger(headerLine) && headerLine >= 1)) {
    throw new UsageError(`--${kind}-header-line ${headerLine} is not a line number`, 'lines count from 1');
  }
  const declared = declaredDelimiter(source);
  const fromLine = headerLine ?? declared.nextLine;
  const given =
    options.delimiter === undefined ? declared.delimiter : delimiterNamed(options.delimiter, kind);
  const delimiter = given ?? guessDelimiter(source, kind, fromLine, headerLine !== undefined);
  const rows = sampleRows(source, delimiter, fromLine, true);

  if (headerLine !== undefined && rows[0]?.line !== headerLine) {
    throw faultAt(
      source.path,
      headerLine,
      'there are no column names on this line',
      `check --${kind}-header-line`,
    );
  }
  if (!rows[0]) throw new UsageError(`${source.path}: the file has no rows`, 'save or export it again');
  const top = headerLine === undefined ? findHeader(source.path, kind, rows) : rows[0];
  return { delimiter, top, hasHeader: true };
}

/** Excel's `sep=;` line. */
export function declaredDelimiter({ text }: TextFile): { delimiter?: string; nextLine: number } {
  const match = /^\s*"?sep=([^\n"])"?[,;\t ]*\n/i.exec(text);
  return match ? { delimiter: match[1]!, nextLine: countLineEnds(match[0]) + 1 } : { nextLine: 1 };
}

function delimiterNamed(name: string, kind: FileKind): string {
  const delimiter = DELIMITER_NAMES.get(name.toLowerCase()) ?? name;
  if (delimiter.length === 1 && !'"\n'.includes(delimiter)) return delimiter;
  throw new UsageError(
    `--${kind}-delimiter ${JSON.stringify(name)} is not a delimiter`,
    'give one character, or tab, comma, semicolon, pipe, space or none',
  );
}

/** The delimiter that splits the rows, the header among them, most evenly. */
function guessDelimiter(source: TextFile, kind: FileKind, fromLine: number, headerIsFirst: boolean): string {
  const lines = sampleRows(source, NO_DELIMITER, fromLine);
  const guesses = DELIMITERS.flatMap((delimiter) => {
    const sample = sampleRows(source, delimiter, fromLine);
    const first = sample.findIndex((row) => row.cells.length > 1);
    if (first < 0 || (headerIsFirst && first > 0)) return [];
    const rows = sample.slice(first);
    const split = rows.filter((row) => row.cells.length > 1);
    const names = Math.max(
      ...rows.slice(0, 10).map((row) => (row.cells.length > 1 ? familiarNames(row.cells) : 0)),
    );
    const opensFile = first === 0 && !isComment(sample[0]!.cells[0]!);
    const setApart = first > 0 && rows[0]!.line > lineAfter(sample[first - 1]!);
    const belowTitle = split.length === rows.length && (rows.length > 2 || names > 0 || setApart);
    // A few values with a semicolon in them do not make a list a table.
    const isTable =
      split.length > sample.length / 2 || names > 1 || belowTitle || (opensFile && !isTitle(rows));
    if (!isTable) return [];
    const widths = split.map((row) => row.cells.length).sort((a, b) => a - b);
    const width = widths[widths.length >> 1]!;
    // A wrong delimiter often trips over the quotes, and so reads fewer rows, or leaves them in the values.
    const even = rows.filter((row) => row.cells.length === width && !row.cells.some(hasLooseQuote)).length;
    const rank = [names, Number(opensFile), even, width];
    return [{ delimiter, line: rows[0]!.line, rank }];
  });
  const compare = (a: number[], b: number[]): number =>
    a.map((value, at) => b[at]! - value).find(Boolean) ?? 0;
  const [best, next] = guesses.sort((a, b) => compare(a.rank, b.rank));
  if (!best) return lines.length > 0 ? NO_DELIMITER : ',';
  if (next && best.delimiter !== '\t' && compare(best.rank, next.rank) === 0) {
    throw faultAt(
      source.path,
      best.line,
      `the columns could be separated by "${best.delimiter}" or by "${next.delimiter}"`,
      `say which with --${kind}-delimiter '${best.delimiter}' or '${next.delimiter}'`,
    );
  }
  return best.delimiter;
}

function isTitle([first, second]: FileRow[]): boolean {
  return second !== undefined && second.cells.length === 1 && second.line > first!.line + 1;
}

function hasLooseQuote(cell: string): boolean {
  return /[,;\t|]"|"[,;\t|]/.test(cell);
}
