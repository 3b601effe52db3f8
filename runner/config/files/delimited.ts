import { checkSize, lineAfter, sampleRows, scanRows } from './csv.ts';
import { extent } from './header.ts';
import type { FileKind, Layout } from './layout.ts';
import { LIMITS, tooLarge } from './limits.ts';
import { cleanName, looksLikeValue } from './names.ts';
import { isLimeSurveyCodes } from './platform-limesurvey.ts';
import { isQualtricsId, isQualtricsLabels } from './platform-qualtrics.ts';
import { type FileRow, RowStore, type Table } from './rows.ts';
import { faultAt, type TextFile } from './text-file.ts';

/** Reads the table of a CSV or TSV file. A column without a name has the name `''`. */
export function readDelimited(
  source: TextFile,
  kind: FileKind,
  { delimiter, top, hasHeader }: Layout,
): Table {
  const names = top.cells.map(cleanName);
  const columns = hasHeader ? names.slice(0, extent(names)) : [];
  if (columns.length > LIMITS.columns) throw tooLarge(source.path, 'columns');

  const rows = new RowStore(source.path);
  const subheaders = hasHeader ? findSubheaders(source, delimiter, top) : [];
  const fromLine = hasHeader ? lineAfter(subheaders.at(-1) ?? top) : top.line;
  checkSize(source, delimiter, fromLine);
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
  return { columns, subheaders: subheaders.map(({ cells }) => cells), rows };
}

function findSubheaders(source: TextFile, delimiter: string, header: FileRow): FileRow[] {
  const [first, second] = sampleRows(source, delimiter, lineAfter(header));
  if (!first) return [];
  if (second?.cells.some(isQualtricsId)) return [first, second];
  const isSubheader =
    first.cells.some(isQualtricsId) ||
    isQualtricsLabels(header.cells, first.cells) ||
    isLimeSurveyCodes(first.cells) ||
    (second !== undefined && isUnitsRow(first, second));
  return isSubheader ? [first] : [];
}

/** Nothing but units such as `(kg)`, each above a number. */
function isUnitsRow(row: FileRow, next: FileRow): boolean {
  return row.cells.every(
    (cell, column) =>
      cell === '' || (/^(-|[([]\D{1,12}[)\]])$/.test(cell) && looksLikeValue(next.cells[column] ?? '')),
  );
}
