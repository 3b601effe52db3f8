import { UsageError } from '../../core/errors.ts';
import { chooseColumns } from './arrivals-column.ts';
import { findArrivalsLayout } from './arrivals-layout.ts';
import { sampleRows } from './csv.ts';
import { isQualtricsId, readDelimited } from './delimited.ts';
import { isJson, readJson } from './json.ts';
import type { Layout, LayoutOptions } from './layout.ts';
import { isComment, isTotalsLabel, keyOf, START_NAMES } from './names.ts';
import { numbersToMs } from './numbers-to-ms.ts';
import { unitMsOf } from './numeral.ts';
import { RowStore, type Table } from './rows.ts';
import { readTextFile, type TextFile } from './text-file.ts';
import { timestampsToMs } from './timestamps-to-ms.ts';
import { cellFault, isMissing, parseTime, tidy, type TimeCell, type TimeColumn } from './time-cell.ts';
import { DAY_MS } from './zones.ts';

export interface ArrivalsOptions extends LayoutOptions {
  /** A column's name, or its number from 1. */
  column?: string;
  dateOrder?: 'dmy' | 'mdy';
}

export interface Arrivals {
  sha256: string;
  /** The name of the column that was read, if it has one. */
  column: string | null;
  /** Sorted, with the earliest at 0. */
  timesMs: number[];
  warnings: string[];
}

/** Reads when people arrived from a survey platform's export, or from a list of times or of seconds. */
export async function readArrivals(path: string, options: ArrivalsOptions = {}): Promise<Arrivals> {
  const source = await readTextFile(path);
  const layout = isJson(source) ? undefined : findArrivalsLayout(source, options);
  const table = layout
    ? asColumn(path, readDelimited(source, 'arrivals', layout))
    : readJson(source, 'arrivals', options.column);
  if (table.rows.size === 0)
    throw new UsageError(`${path}: the file has no arrivals`, 'add a row for each person');

  const indexes = chooseColumns(path, table, layout?.top.line ?? 1, options.column);
  const name = table.columns[indexes[0]!]!;
  const column: TimeColumn = {
    path,
    // `busload plan --json` prints ms.
    name:
      !layout && name === 'arrivals'
        ? 'ms'
        : `${name} ${layout ? unitBelowHeader(source, layout, indexes[0]!) : ''}`,
    zone: layout && qualtricsZone(source, layout, indexes[0]!),
    dateOrder: options.dateOrder,
    semicolons: layout?.delimiter === ';',
    warnings: [],
  };
  if (layout && table.columns.length === 1 && options.headerLine === undefined && /\b\d/.test(name)) {
    column.warnings.push(`${path}, line ${layout.top.line}: "${name}" is read as a header, not as a time`);
  }
  const cells = collectCells(table, indexes, column);
  if (cells.length === 0) {
    throw new UsageError(
      `${path}: every time in ${name ? JSON.stringify(name) : 'the list'} is empty`,
      'check --arrivals-column',
    );
  }
  return {
    sha256: source.sha256,
    column: name || null,
    timesMs: toOffsets(cells, column),
    warnings: column.warnings,
  };
}

/** A list on one line, such as `0, 3, 12`, is a column turned on its side. */
function asColumn(path: string, table: Table): Table {
  if (table.rows.size !== 1 || table.columns.some(Boolean)) return table;
  const { line, cells } = table.rows.get(0);
  if (!cells.every((cell) => parseTime(tidy(cell)))) return table;
  const rows = new RowStore(path);
  for (const cell of cells) rows.add({ line, cells: [cell] });
  return { columns: [''], rows };
}

function cellsBelowHeader(source: TextFile, { delimiter, top }: Layout, index: number): string[] {
  return sampleRows(source, delimiter, top.line)
    .slice(1, 3)
    .map((row) => row.cells[index] ?? '');
}

function unitBelowHeader(source: TextFile, layout: Layout, index: number): string {
  const [cell = ''] = cellsBelowHeader(source, layout, index);
  return isUnit(cell) ? cell : '';
}

function isUnit(cell: string): boolean {
  return unitMsOf(cell.replace(/^[([]|[)\]]$/g, '')) !== undefined;
}

/** Qualtrics writes local times, and names their zone in the third header row. */
function qualtricsZone(source: TextFile, layout: Layout, index: number): string | undefined {
  return /"timeZone":\s*"([^"]+)"/.exec(
    cellsBelowHeader(source, layout, index).find(isQualtricsId) ?? '',
  )?.[1];
}

function collectCells(
  { columns, rows }: Table,
  indexes: number[],
  { path, warnings }: TimeColumn,
): TimeCell[] {
  const cells: TimeCell[] = [];
  const empty: number[] = [];
  const name = columns[indexes[0]!]!;
  // Exports that were joined into one file repeat their header rows.
  const isLabel = (text: string): boolean =>
    text !== '' &&
    !/^\d/.test(text) &&
    (text === name || isQualtricsId(text) || START_NAMES.includes(keyOf(text)));
  let position = 0;
  for (const { line, cells: row } of rows) {
    position++;
    const parts = indexes.map((index) => tidy(row[index] ?? ''));
    if (isLabel(parts[0]!) || isComment(parts[0]!) || (position === 1 && isUnit(parts[0]!))) continue;
    if (position === rows.size && isTotalsLabel(row.find(Boolean) ?? '')) {
      warnings.push(`${path}, line ${line}: skipped a row of totals`);
    } else if (parts.some(isMissing)) empty.push(line);
    else cells.push({ line, text: parts.join(' ') });
  }
  if (empty.length === 1) warnings.push(`${path}, line ${empty[0]}: skipped a row with no time`);
  if (empty.length > 1)
    warnings.push(`${path}: skipped ${empty.length} rows with no time, the first on line ${empty[0]}`);
  return cells;
}

function toOffsets(cells: TimeCell[], column: TimeColumn): number[] {
  const times = cells.map((cell) => {
    const time = parseTime(cell.text);
    if (time) return Object.assign(time, cell);
    throw /^\d\d?:\d\d[.,]\d+$/.test(cell.text)
      ? cellFault(
          column,
          cell,
          'has lost its date and hour to a spreadsheet',
          'use the file as it was exported',
        )
      : cellFault(
          column,
          cell,
          'is not a time or a number of seconds',
          'write it like 2024-03-14 09:15:03 or 12.5, or check --arrivals-column',
        );
  });
  const odd = times.find(({ kind }) => kind !== times[0]!.kind);
  if (odd) {
    const problem = `is ${odd.kind === 'number' ? 'a number' : 'a date or time'}, unlike the value on line ${times[0]!.line}`;
    throw cellFault(column, odd, problem, 'write all the times one way');
  }

  const stamps = times.filter((time) => time.kind === 'stamp');
  const numbers = times.filter((time) => time.kind === 'number');
  const instants = stamps.length > 0 ? timestampsToMs(stamps, column) : numbersToMs(numbers, column);
  const sorted = Float64Array.from(instants).sort();
  // To the microsecond, which hides the noise of binary fractions.
  const offsets = Array.from(sorted, (instant) => Math.round((instant - sorted[0]!) * 1000) / 1000);

  const isCalendar = stamps.length > 0 || sorted[0]! > 1e11;
  const lacksSeconds =
    stamps.length > 0 && stamps.every(({ text }) => !/\d[:.]\d\d[:.]\d\d(?!\d)|\d{6}/.test(text));
  if (
    isCalendar &&
    instants.every((instant) => instant % 60_000 === 0) &&
    (lacksSeconds || instants.length > 3)
  ) {
    column.warnings.push(
      `${column.path}: the times have no seconds, so people arrive in clumps on the minute; ` +
        'a spreadsheet drops seconds when it saves, so use the file as it was exported',
    );
  }
  const afterGap = sorted.findIndex((instant, index) => instant - sorted[index - 1]! > 7 * DAY_MS);
  if (afterGap > 0) {
    const [from, to] = [afterGap - 1, afterGap].map((index) => cells[instants.indexOf(sorted[index]!)]!.line);
    const days = Math.floor((sorted[afterGap]! - sorted[afterGap - 1]!) / DAY_MS);
    column.warnings.push(`${column.path}: nobody arrives for ${days} days, between lines ${from} and ${to}`);
  }
  return offsets;
}
