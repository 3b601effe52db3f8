import type { DateOrder } from './date-formats.ts';
import type { Timestamp } from './timestamp.ts';
import { cellFault, type TimeCell, type TimeColumn } from './time-cell.ts';
import { DAY_MS, zoneConverter } from './zones.ts';

type TimestampCell = TimeCell & Timestamp;

const ORDER_HINT = 'say which comes first with --date-order dmy or --date-order mdy';

/** Reads a column of dates and times. The results share an origin, which need not be the Unix epoch. */
export function timestampsToMs(cells: TimestampCell[], column: TimeColumn): number[] {
  const dated = cells[0]!.date !== undefined;
  const odd = cells.find((cell) => (cell.date !== undefined) !== dated);
  if (odd) {
    const problem = `has ${dated ? 'no' : 'a'} date, unlike the time on line ${cells[0]!.line}`;
    throw cellFault(column, odd, problem, 'give every time a date, or none');
  }
  const days = dated ? resolveDays(cells, column) : [];
  const instants = applyZones(
    cells,
    cells.map((cell, index) => (days[index] ?? 0) + (cell.clockMs ?? 0)),
    column,
  );
  return dated ? instants : acrossMidnight(instants, column);
}

/** Each cell's midnight, with day and month in the one order that the whole column allows. */
function resolveDays(cells: TimestampCell[], column: TimeColumn): number[] {
  const ambiguous = cells.filter(({ date }) => date!.dmy !== date!.mdy || date!.dmy !== date!.ymd);
  const read = (order: DateOrder): number[] => cells.map((cell) => cell.date![order]!);
  const misfit = (order: DateOrder): TimestampCell | undefined =>
    ambiguous.find((cell) => cell.date![order] === undefined);
  if (ambiguous.length === 0) return read('ymd');

  if (column.dateOrder) {
    const cell = misfit(column.dateOrder);
    if (cell)
      throw cellFault(column, cell, `is not a date in the order ${column.dateOrder}`, 'check --date-order');
    return read(column.dateOrder);
  }

  const notDmy = misfit('dmy');
  const notMdy = misfit('mdy');
  if (notDmy && notMdy) {
    const problem = `cannot have the day first, and the date on line ${notMdy.line} cannot have the month first`;
    throw cellFault(column, notDmy, problem, 'write all the dates one way, such as 2024-03-14');
  }
  const days = read(notDmy ? 'mdy' : 'dmy');
  // `24-03-14` and `24-03-15` are a day apart or a year apart.
  if (
    !misfit('ymd') &&
    spanOf(read('ymd')) < Math.min(spanOf(days), notMdy ? Infinity : spanOf(read('mdy')))
  ) {
    throw cellFault(
      column,
      ambiguous[0]!,
      'could have the year first or last',
      `write the years in full, or ${ORDER_HINT}`,
    );
  }
  // No country writes the month first with dots.
  if (notDmy || notMdy || ambiguous.every(({ text }) => /\d\. ?\d\d?\. ?\d\d/.test(text))) return days;

  const other = read('mdy');
  const differs = days.findIndex((day, index) => day - days[0]! !== other[index]! - other[0]!);
  if (differs < 0) return days;
  const cell = ambiguous.includes(cells[differs]!) ? cells[differs]! : ambiguous[0]!;
  throw cellFault(column, cell, 'could have the day or the month first', ORDER_HINT);
}

function applyZones(cells: TimestampCell[], wallTimes: number[], column: TimeColumn): number[] {
  const nameOf = (cell: TimestampCell): string | undefined => cell.zone ?? (cell.date && column.zone);
  const names = [...new Set(cells.map(nameOf))].filter((name) => name !== undefined);
  if (names.length === 0) return wallTimes;
  const zones = new Map(names.map((name) => [name, zoneConverter(name, names)]));

  let repeated: TimestampCell | undefined;
  const instants = cells.map((cell, index) => {
    const name = nameOf(cell);
    if (name === undefined)
      throw cellFault(
        column,
        cell,
        'has no time zone, but other times do',
        'give every time a zone, or none',
      );
    const zone = zones.get(name);
    if (!zone) {
      throw cellFault(
        column,
        cell,
        `is in the zone ${name}, which is unknown or has several meanings`,
        'write it as an offset, such as +05:30',
      );
    }
    const [instant, second] = zone(wallTimes[index]!);
    if (second !== undefined) repeated ??= cell;
    return instant!;
  });
  if (repeated) {
    column.warnings.push(
      `${column.path}, line ${repeated.line}: "${repeated.text}" came twice, as the clocks went back; ` +
        'such times are read as the first, so export in UTC to tell them apart',
    );
  }
  return instants;
}

/** Puts times of day in order when the crowd came on both sides of midnight. */
function acrossMidnight(times: number[], column: TimeColumn): number[] {
  // Hours past 24 are elapsed time, which needs no such help.
  if (spanOf(times) >= DAY_MS || spanOf(times) <= DAY_MS / 2) return times;
  const nextDayBelow = (start: number): number[] =>
    times.map((time) => (time < start ? time + DAY_MS : time));

  const drops = times.filter((time, index) => time < times[index - 1]!).length;
  const sorted = times.toSorted((a, b) => a - b);
  const gaps = sorted.map((time, index) => time - (sorted[index - 1] ?? time));
  const widest = gaps.reduce((best, gap, index) => (gap > gaps[best]! ? index : best), 0);
  const inOrder = drops === 1 && times.at(-1)! < times[0]! ? nextDayBelow(times[0]!) : undefined;
  if (inOrder && spanOf(inOrder) <= DAY_MS / 2) return inOrder;

  // Times that only rise are taken to be one day's, unless they huddle at its two ends.
  const wraps = gaps[widest]! > DAY_MS * (drops === 0 ? 0.75 : 0.5);
  const result = wraps ? nextDayBelow(sorted[widest]!) : (inOrder ?? times);
  const isGuess = result !== times || drops > 0 || gaps[widest]! > DAY_MS / 2;
  if (isGuess && spanOf(result) > DAY_MS / 4) {
    const reading = result === times ? 'all on one day' : 'crossing midnight';
    column.warnings.push(
      `${column.path}: the times have no dates, and are read as ${reading}; add dates if that is wrong`,
    );
  }
  return result;
}

function spanOf(times: number[]): number {
  return times.reduce((a, b) => Math.max(a, b)) - times.reduce((a, b) => Math.min(a, b));
}
