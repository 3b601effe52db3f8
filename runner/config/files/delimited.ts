import { checkSize, lineAfter, sampleRows, scanRows } from './csv.ts';
import { extent } from './header.ts';
import type { FileKind, Layout } from './layout.ts';
import { LIMITS, tooLarge } from './limits.ts';
import { cleanName, looksLikeValue } from './names.ts';
import { type FileRow, RowStore, type Table } from './rows.ts';
import { faultAt, type TextFile } from './text-file.ts';

/** Reads the table of a CSV or TSV file. A column without a name has the name `''`. */
export function readDelimited(
  source: TextFile,
  kind: FileKind,
  { delimiter, top, hasHeader }: Layout,
): Table {
  checkSize(source, delimiter);
  const names = top.cells.map(cleanName);
  const columns = hasHeader ? names.slice(0, extent(names)) : [];
  if (columns.length > LIMITS.columns) throw tooLarge(source.path, 'columns');

  const rows = new RowStore(source.path);
  const fromLine = hasHeader ? firstDataLine(source, delimiter, top) : top.line;
  scanRows(source, delimiter, fromLine, (row) => {
    const width = extent(row.cells);
    while (!hasHeader && columns.length < width) columns.push('');
    if (width > columns.length) {
      throw faultAt(
        source.path,
        row.line,
        `the row has ${width} values, but the header on line ${top.line} names ${columns.length}`,
        `put a value that holds ${JSON.stringify(delimiter)} in quotes, or name every column; ` +
          `if the file is laid out otherwise, use --${kind}-header-line or --${kind}-delimiter`,
      );
    }
    rows.add({ line: row.line, cells: row.cells.slice(0, width) });
  });
  return { columns, rows };
}

/** Passes over the rest of a header of several rows. */
function firstDataLine(source: TextFile, delimiter: string, header: FileRow): number {
  const [first, second] = sampleRows(source, delimiter, lineAfter(header));
  const qualtrics = [second, first].find((row) => row?.cells.some(isQualtricsId));
  if (qualtrics) return lineAfter(qualtrics);
  return lineAfter(first && second && isUnitsRow(first, second) ? first : header);
}

export function isQualtricsId(cell: string): boolean {
  return /^\{\s*["']ImportId["']/.test(cell);
}

/** Nothing but units such as `(kg)`, each above a number. */
function isUnitsRow(row: FileRow, next: FileRow): boolean {
  return row.cells.every(
    (cell, column) =>
      cell === '' || (/^(-|[([]\D{1,12}[)\]])$/.test(cell) && looksLikeValue(next.cells[column] ?? '')),
  );
}
