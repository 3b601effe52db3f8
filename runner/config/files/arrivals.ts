import { UsageError } from '../../core/errors.ts';
import { chooseColumns } from './arrivals-column.ts';
import { findArrivalsLayout } from './arrivals-layout.ts';
import { type ArrivalCell, collectCells, firstOfEach, isUnit } from './arrivals-rows.ts';
import { blankedFault } from './blanked.ts';
import { readDelimited } from './delimited.ts';
import { isJson, readJson } from './json.ts';
import type { LayoutOptions } from './layout.ts';
import { numbersToMs } from './numbers-to-ms.ts';
import { limesurvey } from './platform-limesurvey.ts';
import { otree } from './platform-otree.ts';
import { qualtrics, qualtricsZone } from './platform-qualtrics.ts';
import { RowStore, type Table } from './rows.ts';
import { readTextFile } from './text-file.ts';
import { timestampsToMs } from './timestamps-to-ms.ts';
import { cellFault, parseTime, tidy, type TimeColumn } from './time-cell.ts';
import { DAY_MS } from './zones.ts';

/** More equal times than this are no coincidence. */
const FEW = 3;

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

  const platform = otree(table) ?? qualtrics(table) ?? limesurvey(table) ?? {};
  const choice = { wanted: options.column, known: platform.startColumn };
  const indexes = chooseColumns(path, table, layout?.top.line ?? 1, choice);
  const name = table.columns[indexes[0]!]!;
  const belowName = [...table.subheaders, table.rows.get(0).cells].map((row) => row[indexes[0]!] ?? '');
  const column: TimeColumn = {
    path,
    // `busload plan --json` prints ms.
    name: !layout && name === 'arrivals' ? 'ms' : `${name} ${belowName.find(isUnit) ?? ''}`,
    zone: qualtricsZone(belowName),
    dateOrder: options.dateOrder,
    semicolons: layout?.delimiter === ';',
    warnings: [],
  };
  if (layout && table.columns.length === 1 && options.headerLine === undefined && /\b\d/.test(name)) {
    column.warnings.push(`${path}, line ${layout.top.line}: "${name}" is read as a header, not as a time`);
  }
  if (platform.caveat && indexes[0] === platform.startColumn)
    column.warnings.push(`${path}: ${platform.caveat}`);
  const cells = collectCells(table, indexes, platform, column);
  return {
    sha256: source.sha256,
    column: name || null,
    timesMs: toOffsets(cells, column, name),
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
  return { columns: [''], subheaders: [], rows };
}

function toOffsets(cells: ArrivalCell[], column: TimeColumn, name: string): number[] {
  const times = cells.map((cell) => {
    const time = parseTime(cell.text);
    if (time) return Object.assign(time, { line: cell.line, text: cell.text });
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
  const sorted = Float64Array.from(firstOfEach(cells, instants, column), (index) => instants[index]!).sort();
  // To the microsecond, which hides the noise of binary fractions.
  const offsets = Array.from(sorted, (instant) => Math.round((instant - sorted[0]!) * 1000) / 1000);

  const isCalendar = stamps.length > 0 || sorted[0]! > 1e11;
  const lacksSeconds =
    stamps.length > 0 && stamps.every(({ text }) => !/\d[:.]\d\d[:.]\d\d(?!\d)|\d{6}/.test(text));
  const isOnMinutes = isCalendar && instants.every((instant) => instant % 60_000 === 0);
  const areOnlyDays = stamps.length > 0 && stamps.every(({ date, clockMs }) => date && !clockMs);
  if (areOnlyDays && new Set(sorted).size < sorted.length)
    throw blankedFault(column.path, name, 'they hold days, but no time of day');
  if (isOnMinutes && !lacksSeconds && sorted.length > FEW && offsets.at(-1) === 0)
    throw blankedFault(column.path, name, `they read ${JSON.stringify(cells[0]!.text)}`);
  if (isOnMinutes && (lacksSeconds || instants.length > FEW)) {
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
