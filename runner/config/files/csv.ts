// Splits delimited text into rows, with their line numbers.
import { CsvError, parse } from 'csv-parse/sync';
import type { UsageError } from '../../core/errors.ts';
import { LIMITS, tooLarge } from './limits.ts';
import type { FileRow } from './rows.ts';
import { countLineEnds, faultAt, type TextFile } from './text-file.ts';

/** The delimiter of a file with one column: a carriage return, which decoded text never holds. */
export const NO_DELIMITER = '\r';

const SAMPLE_ROWS = 100;
const SAMPLE_CHARS = 1 << 20;

/** Visits each row that is not empty, from `fromLine` on. Spaces outside quotes are dropped. */
export function scanRows(
  source: TextFile,
  delimiter: string,
  fromLine: number,
  visit: (row: FileRow) => void,
  maxRecords = -1,
): void {
  const bytes = Buffer.from(source.text.slice(startOfLine(source.text, fromLine)));
  let doneLine = fromLine - 1;

  const pass = (relaxed: boolean): void => {
    parse(bytes, {
      delimiter,
      record_delimiter: '\n',
      trim: true,
      skip_empty_lines: true,
      relax_column_count: true,
      relax_quotes: relaxed,
      to: maxRecords,
      on_record(cells: string[], { lines }) {
        const lastLine = fromLine - 1 + lines;
        if (lastLine <= doneLine) return null;
        const line = cells.reduce((start, cell) => start - countLineEnds(cell), lastLine);
        // Relaxed, a quote that was never closed would swallow everything up to the next quote.
        if (relaxed && cells.some((cell) => swallowed(cell, delimiter))) throw quoteFault(source, line);
        doneLine = lastLine;
        if (cells.some(Boolean)) visit({ line, cells });
        return null;
      },
    });
  };

  // Strict first, because only then is a value that starts with an escaped quote beyond doubt.
  for (const relaxed of [false, true]) {
    try {
      pass(relaxed);
      return;
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      if (error.code === 'CSV_QUOTE_NOT_CLOSED') break;
    }
  }
  // The library's own messages quote values, which may be passwords.
  const blank = /^\s*/.exec(source.text.slice(startOfLine(source.text, doneLine + 1)))![0];
  throw quoteFault(source, doneLine + 1 + countLineEnds(blank));
}

/** The first rows, as far as they can be read with this delimiter. If `required`, the first must be readable. */
export function sampleRows(
  source: TextFile,
  delimiter: string,
  fromLine: number,
  required = false,
): FileRow[] {
  const rows: FileRow[] = [];
  const start = startOfLine(source.text, fromLine);
  const head = { ...source, text: source.text.slice(0, start + SAMPLE_CHARS) };
  try {
    scanRows(head, delimiter, fromLine, (row) => rows.push(row), SAMPLE_ROWS);
  } catch (error) {
    // A fault further down is reported when the whole file is read.
    if (required && rows.length === 0) throw error;
  }
  return rows;
}

export function lineAfter({ line, cells }: FileRow): number {
  return cells.reduce((last, cell) => last + countLineEnds(cell), line) + 1;
}

/** Counts columns, and the rows from `fromLine` on, many times faster than parsing, to refuse a file that is past a limit. */
export function checkSize({ path, text }: TextFile, delimiter: string, fromLine: number): void {
  const [separator, quote, lineEnd, space, tab] = [delimiter, '"', '\n', ' ', '\t'].map((char) =>
    char.charCodeAt(0),
  );
  const firstRowAt = startOfLine(text, fromLine);
  let rows = 0;
  let separators = 0;
  let quoted = false;
  let filled = false;
  let mayOpen = true;
  for (let at = 0; at <= text.length; at++) {
    const char = at < text.length ? text.charCodeAt(at) : lineEnd;
    // A quote inside a bare value, as in `5" disk`, opens nothing.
    const toggles: boolean = char === quote && (quoted || mayOpen);
    if (char !== space) mayOpen = toggles || char === separator || char === lineEnd;
    if (toggles) quoted = !quoted;
    else if (quoted) filled = true;
    else if (char === separator) separators++;
    else if (char === lineEnd) {
      if (filled && at > firstRowAt) rows++;
      if (rows > LIMITS.rows) throw tooLarge(path, 'rows');
      separators = 0;
      filled = false;
    } else if (char !== space && char !== tab) filled = true;
    // A spreadsheet may pad each row with empty cells, to 16,384 in all.
    if (separators > 2 * LIMITS.columns) throw tooLarge(path, 'columns');
  }
}

function swallowed(cell: string, delimiter: string): boolean {
  return cell.startsWith('"') && (cell.includes('\n') || cell.includes(delimiter));
}

function quoteFault({ path }: TextFile, line: number): UsageError {
  return faultAt(
    path,
    line,
    'a quote is not closed where its value ends',
    'put the whole value in quotes, and write each " inside it as ""',
  );
}

function startOfLine(text: string, line: number): number {
  let at = 0;
  for (let passed = 1; passed < line; passed++) {
    at = text.indexOf('\n', at) + 1;
    if (at === 0) return text.length;
  }
  return at;
}
