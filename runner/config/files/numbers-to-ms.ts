import { keyOf, START_NAMES } from './names.ts';
import { type Numeral, unitMsOf } from './numeral.ts';
import { cellFault, type TimeCell, type TimeColumn } from './time-cell.ts';
import { DAY_MS, zoneConverter } from './zones.ts';

type NumberCell = TimeCell & Numeral;

/** The days from 2000 to 2060, as a spreadsheet counts them. */
const SERIAL_DATES = { from: 36_526, to: 58_441, unixEpoch: 25_569 };

/** Recent Unix times, told apart by their size. */
const EPOCHS = [
  { from: 1e17, unitMs: 1e-6 },
  { from: 1e14, unitMs: 1e-3 },
  { from: 1e11, unitMs: 1 },
  { from: 1e8, unitMs: 1000 },
];

/** Reads a column of numbers: seconds or another named unit, Unix times, or a spreadsheet's dates. */
export function numbersToMs(cells: NumberCell[], column: TimeColumn): number[] {
  const values = settleDecimalMark(cells, column);
  const epochOf = (value: number): (typeof EPOCHS)[number] | undefined =>
    EPOCHS.find(({ from }) => value >= from);
  const namedMs = unitInName(column.name);

  const epoch = epochOf(values[0]!);
  const odd = values.findIndex((value) => epochOf(value) !== epoch);
  // Offsets in ms pass 1e8 after 28 hours, and are not Unix times for that.
  if (odd >= 0 && !(namedMs === 1 && values.every((value) => value < 1e11))) {
    throw cellFault(
      column,
      cells[odd]!,
      `is on another scale than the time on line ${cells[0]!.line}`,
      'write all the times in one unit',
    );
  }
  if (epoch && odd < 0 && (namedMs !== 1 || epoch.unitMs <= 1)) {
    if (cells.every(({ text }) => /^\d[.,]\d{0,5}e/i.test(text))) {
      throw cellFault(
        column,
        cells[0]!,
        'has lost its last digits to a spreadsheet',
        'use the file as it was exported',
      );
    }
    return values.map((value) => value * epoch.unitMs);
  }
  if (namedMs === undefined && areSerialDates(cells, values, column))
    return serialDatesToMs(cells, values, column);
  if (namedMs === undefined && cells.every(({ text }) => /^0[.,]\d{6,}$/.test(text))) {
    column.warnings.push(
      `${column.path}: the times are read as seconds; if they are fractions of a day, save them as times`,
    );
  }
  return values.map((value, index) => value * (cells[index]!.unitMs ?? namedMs ?? 1000));
}

/** The unit in a name like `offset_ms`, `timeMs` or `Start (minutes)`. */
function unitInName(name: string): number | undefined {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2').match(/[\p{L}']+/gu) ?? [];
  return words.map(unitMsOf).findLast((unitMs) => unitMs !== undefined);
}

/** A value that can be read both ways follows the values that cannot. */
function settleDecimalMark(cells: NumberCell[], column: TimeColumn): number[] {
  const points = cells.some((cell) => cell.withComma === undefined);
  const commas = cells.some((cell) => cell.withPoint === undefined);
  return cells.map((cell) => {
    const { withPoint, withComma } = cell;
    if (withPoint === undefined || withComma === undefined || withPoint === withComma)
      return withPoint ?? withComma!;
    if (points !== commas) return points ? withPoint : withComma;
    // Without other signs, trust the mark that is usual for this kind of file.
    if (!points && cell.text.includes(column.semicolons ? ',' : '.')) return Math.min(withPoint, withComma);
    throw cellFault(
      column,
      cell,
      `could be ${Math.min(withPoint, withComma)} or ${Math.max(withPoint, withComma)}`,
      `write the numbers with a decimal ${column.semicolons ? 'comma' : 'point'} and no mark between thousands`,
    );
  });
}

function areSerialDates(cells: NumberCell[], values: number[], column: TimeColumn): boolean {
  const inRange = (value: number): boolean => value >= SERIAL_DATES.from && value < SERIAL_DATES.to;
  if (!values.every(inRange) || cells.some((cell) => cell.unitMs !== undefined)) return false;
  const key = keyOf(column.name);
  const decimals = mostDecimals(cells);
  if (/date|accept|edat$/.test(key) || (decimals >= 5 && START_NAMES.includes(key))) return true;
  if (decimals >= 5) {
    column.warnings.push(
      `${column.path}: the times are read as a spreadsheet's dates; if they are seconds, name the column "seconds"`,
    );
    return true;
  }
  if (decimals === 0) return false;
  throw cellFault(
    column,
    cells[0]!,
    "could be seconds, or a spreadsheet's date",
    'name the column "seconds" or "date"',
  );
}

function serialDatesToMs(cells: NumberCell[], values: number[], column: TimeColumn): number[] {
  const exact = values.map((value) => (value - SERIAL_DATES.unixEpoch) * DAY_MS);
  const precisionMs = DAY_MS / 10 ** mostDecimals(cells);
  if (precisionMs > 1000 && precisionMs < DAY_MS) {
    column.warnings.push(
      `${column.path}: the dates have too few decimals to hold their seconds; they are rounded to ${precisionMs / 1000} s`,
    );
  }
  // A day's fraction cannot hold a second exactly, so undo the rounding if whole seconds explain every value.
  const toSecond = (ms: number): number => Math.round(ms / 1000) * 1000;
  const whole = exact.every((ms) => Math.abs(ms - toSecond(ms)) <= Math.max(precisionMs / 2, 1));
  const zone = column.zone === undefined ? undefined : zoneConverter(column.zone, []);
  return exact.map(whole ? toSecond : Math.round).map((wallMs) => zone?.(wallMs)[0] ?? wallMs);
}

function mostDecimals(cells: NumberCell[]): number {
  return cells.reduce(
    (most, { text }) => Math.max(most, /[.,](\d*[1-9])0*$/.exec(text)?.[1]?.length ?? 0),
    0,
  );
}
