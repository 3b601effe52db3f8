import { UsageError } from '../../core/errors.ts';
import { readDelimited } from './delimited.ts';
import { isJson, readJson } from './json.ts';
import { findLayout, type LayoutOptions } from './layout.ts';
import { familiarNames, isTotalsLabel, looksLikeValue } from './names.ts';
import type { FileRow, RowStore, Table } from './rows.ts';
import { faultAt, readTextFile, type TextFile } from './text-file.ts';

export interface DataTable {
  sha256: string;
  columns: string[];
  size: number;
  /** A new object on each call, with every column in it. `index` counts from 0. */
  row(index: number): Record<string, string>;
}

/** Reads CSV, TSV, JSON or JSON Lines. No error quotes a row's values, since they may be passwords. */
export async function readData(path: string, options: LayoutOptions = {}): Promise<DataTable> {
  const source = await readTextFile(path);
  const json = isJson(source);
  const { columns, rows } = json ? readJson(source, 'data') : readNamedColumns(source, options);
  if (rows.size === 0 || columns.length === 0) {
    throw new UsageError(
      `${path}: the file has no data rows`,
      json ? 'add an object for each row' : 'add rows below the header',
    );
  }
  return dataTable(source.sha256, columns, rows, !json && endsInTotals(rows) ? rows.size - 1 : rows.size);
}

/** A function of its own, so that the table's closure does not keep the file's text alive. */
function dataTable(sha256: string, names: string[], rows: RowStore, size: number): DataTable {
  // A slice of a string keeps the whole string alive.
  const columns = structuredClone(names);
  return {
    sha256,
    columns,
    size,
    row(index) {
      if (!Number.isInteger(index) || index < 0 || index >= size) {
        throw new RangeError(`there is no row ${index} among ${size}`);
      }
      const { cells } = rows.get(index);
      return Object.fromEntries(columns.map((name, column) => [name, cells[column] ?? '']));
    },
  };
}

function readNamedColumns(source: TextFile, options: LayoutOptions): Table {
  const layout = findLayout(source, 'data', options);
  const { line, cells } = layout.top;
  const surelyNames = options.headerLine !== undefined || familiarNames(cells) > 0;
  // `user,password` is a header, but in `user,ada@example.com` the address gives a row away.
  const values = cells.filter(looksLikeValue);
  if (options.headerLine === undefined && values.some((cell) => !surelyNames || cell.includes('@'))) {
    throw faultAt(
      source.path,
      line,
      'this looks like a row of data, not like column names',
      `add a line of column names above it, or if these are the names, use --data-header-line ${line}`,
    );
  }

  const { columns, rows } = readDelimited(source, 'data', layout);
  const names = columns.map((name, index) => name || `column${index + 1}`);
  const seen = new Map<string, number>();
  for (const [index, name] of names.entries()) {
    if (seen.has(name)) {
      // In a file that lacks a header, the "name" is someone's password.
      const shown = surelyNames ? ` ${JSON.stringify(name)}` : '';
      const message = `columns ${seen.get(name)} and ${index + 1} have the same name${shown}`;
      throw faultAt(source.path, line, message, 'give each column a name of its own');
    }
    seen.set(name, index + 1);
  }
  return { columns: names, rows };
}

/** Whether the last row is a spreadsheet's: the word "Total", and the sum of a column above it. */
function endsInTotals(rows: RowStore): boolean {
  const { cells } = rows.get(rows.size - 1);
  const [label = '', ...figures] = cells.filter(Boolean);
  if (rows.size < 3 || !isTotalsLabel(label) || !figures.every(looksLikeValue)) return false;
  const amount = (row: Pick<FileRow, 'cells'>, column: number): number =>
    Number(row.cells[column]?.replace(',', '.')) || 0;
  const sums = cells.map(() => 0);
  for (const row of rows) sums.forEach((sum, column) => (sums[column] = sum + amount(row, column)));
  // The sums include the last row itself.
  return sums.some((sum, column) => sum !== 0 && Math.abs(sum - 2 * amount({ cells }, column)) < 0.01);
}
