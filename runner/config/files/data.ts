import { UsageError } from '../../core/errors.ts';
import { readDelimited } from './delimited.ts';
import { isJson, readJson } from './json.ts';
import { findLayout, type LayoutOptions } from './layout.ts';
import { familiarNames, isTotalsLabel, looksLikeValue } from './names.ts';
import type { FileRow, RowStore, Table } from './rows.ts';
import { faultAt, readTextFile, type TextFile } from './text-file.ts';

/** A question's number or text. */
const QUESTION = /^Q\d+([._]\w+)*$|\?( \[[^[]*\])?$/;
const MAX_SHOWN = 5;

export interface DataTable {
  sha256: string;
  columns: string[];
  size: number;
  /** What was renamed or left out. */
  warnings: string[];
  /** A new object on each call, with every column in it. `index` counts from 0. */
  row(index: number): Record<string, string>;
}

/** Reads CSV, TSV, JSON or JSON Lines. No error quotes a row's values, since they may be passwords. */
export async function readData(path: string, options: LayoutOptions = {}): Promise<DataTable> {
  const source = await readTextFile(path);
  const json = isJson(source);
  const warnings: string[] = [];
  const { columns, rows } = json ? readJson(source, 'data') : readNamedColumns(source, options, warnings);
  if (rows.size === 0 || columns.length === 0) {
    throw new UsageError(
      `${path}: the file has no data rows`,
      json ? 'add an object for each row' : 'add rows below the header',
    );
  }
  const size = !json && endsInTotals(rows) ? rows.size - 1 : rows.size;
  if (size < rows.size) warnings.push(`${path}, line ${rows.get(size).line}: skipped a row of totals`);
  return { ...dataTable(source.sha256, columns, rows, size), warnings: structuredClone(warnings) };
}

/** A function of its own, so that the table's closure does not keep the file's text alive. */
function dataTable(
  sha256: string,
  names: string[],
  rows: RowStore,
  size: number,
): Omit<DataTable, 'warnings'> {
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

function readNamedColumns(source: TextFile, options: LayoutOptions, warnings: string[]): Table {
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

  const table = readDelimited(source, 'data', layout);
  const given = table.columns.map((name, index) => name || `column${index + 1}`);
  const columns = numberRepeats(given);
  const renamed = [...columns.keys()].filter((index) => columns[index] !== given[index]);
  const [first] = renamed;
  if (first === undefined) return { ...table, columns };
  // In a file that lacks a header, the "name" is someone's password.
  if (!surelyNames && table.subheaders.length === 0 && !QUESTION.test(given[first]!)) {
    throw faultAt(
      source.path,
      line,
      `columns ${given.indexOf(given[first]!) + 1} and ${first + 1} have the same name`,
      `add a line of column names above it, or if these are the names, use --data-header-line ${line}`,
    );
  }
  const shown = renamed
    .slice(0, MAX_SHOWN)
    .map((index) => `column ${index + 1} is ${JSON.stringify(columns[index])}`);
  const more = renamed.length > MAX_SHOWN ? `, and so on for ${renamed.length - MAX_SHOWN} more` : '';
  warnings.push(
    `${source.path}, line ${line}: some columns have the same name, so ${shown.join(', ')}${more}`,
  );
  return { ...table, columns };
}

/** `Q4`, `Q4 (2)`, `Q4 (3)`. `Q4_2` and `Q4.2` would pass for the names that Qualtrics gives to other questions. */
function numberRepeats(names: string[]): string[] {
  const taken = new Set(names);
  const counts = new Map<string, number>();
  return names.map((name) => {
    let count = (counts.get(name) ?? 0) + 1;
    while (count > 1 && taken.has(`${name} (${count})`)) count++;
    counts.set(name, count);
    return count === 1 ? name : `${name} (${count})`;
  });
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
