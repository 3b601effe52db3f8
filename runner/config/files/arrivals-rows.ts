// Picks the rows of an arrivals file that are arrivals, and says which it has left out.
import { UsageError } from '../../core/errors.ts';
import { formatCount } from '../../core/format.ts';
import { getOrCreate } from '../../core/maps.ts';
import { blankedFault, blankTest } from './blanked.ts';
import { isComment, isTotalsLabel, keyOf, START_NAMES } from './names.ts';
import { unitMsOf } from './numeral.ts';
import { cellAt, type Exclusion, type PlatformExport } from './platform.ts';
import { isQualtricsId } from './platform-qualtrics.ts';
import type { Table } from './rows.ts';
import { isMissing, tidy, type TimeCell, type TimeColumn } from './time-cell.ts';

export interface ArrivalCell extends TimeCell {
  participant: string | undefined;
  session: string;
}

export function isUnit(cell: string): boolean {
  return unitMsOf(cell.replace(/^[([]|[)\]]$/g, '')) !== undefined;
}

/** The times in the columns at `indexes`, of which there is at least one. */
export function collectCells(
  table: Table,
  indexes: number[],
  platform: PlatformExport,
  column: TimeColumn,
): ArrivalCell[] {
  const { path, warnings } = column;
  const name = table.columns[indexes[0]!]!;
  const { included, excluded } = sortRows(table, indexes, platform, column);
  const kept = included.some(hasTime) ? included : included.concat(takeFallback(excluded, column));
  for (const [{ what }, cells] of excluded) warnSkipped(cells, `of ${what}`, column);

  const timed = kept.filter(hasTime);
  const untimed = kept.filter((cell) => !hasTime(cell));
  if (kept.length === 0 && excluded.size > 0) {
    throw new UsageError(
      `${path}: the file has no arrivals, only rows of ${[...excluded.keys()].map(({ what }) => what).join(' and ')}`,
      'export it again when people have taken part, or describe the crowd with --burst',
    );
  }
  if (timed.length === 0) {
    throw new UsageError(
      `${path}: every time in ${name ? JSON.stringify(name) : 'the list'} is empty`,
      'check --arrivals-column',
    );
  }
  warnSkipped(untimed, 'with no time', column);

  const isBlanked = blankTest(timed.map(({ text }) => text));
  const blanked = timed.filter(({ text }) => isBlanked(text));
  if (blanked.length === timed.length)
    throw blankedFault(path, name, `they read ${JSON.stringify(blanked[0]!.text)}`);
  warnSkipped(blanked, 'whose time was blanked', column);

  const cells = timed.filter(({ text }) => !isBlanked(text));
  const sessions = new Set(cells.map(({ session }) => session)).size;
  if (sessions > 1) {
    warnings.push(
      `${path}: the file holds ${formatCount(sessions)} sessions, and the time between them is replayed too; ` +
        'to replay one, keep only its rows',
    );
  }
  return cells;
}

/** The indexes of the cells that are arrivals: of a participant's several rows, only the earliest is one. */
export function firstOfEach(
  cells: ArrivalCell[],
  instants: number[],
  { path, warnings }: TimeColumn,
): number[] {
  const earliest = new Map<string, number>();
  for (const [index, { participant }] of cells.entries()) {
    if (participant === undefined) continue;
    const known = earliest.get(participant);
    if (known === undefined || instants[index]! < instants[known]!) earliest.set(participant, index);
  }
  const firsts = [...cells.keys()].filter((index) => {
    const { participant } = cells[index]!;
    return participant === undefined || earliest.get(participant) === index;
  });
  if (firsts.length < cells.length) {
    warnings.push(
      `${path}: each participant arrives once, so ${formatCount(cells.length)} rows make ` +
        `${formatCount(firsts.length)} ${firsts.length === 1 ? 'arrival' : 'arrivals'}`,
    );
  }
  return firsts;
}

function sortRows(
  { columns, subheaders, rows }: Table,
  indexes: number[],
  platform: PlatformExport,
  { path, warnings }: TimeColumn,
): { included: ArrivalCell[]; excluded: Map<Exclusion, ArrivalCell[]> } {
  const included: ArrivalCell[] = [];
  const excluded = new Map<Exclusion, ArrivalCell[]>();
  const labels = [columns, ...subheaders].map((row) => row[indexes[0]!]);
  // Exports that were joined into one file repeat their header rows.
  const isLabel = (text: string): boolean =>
    text !== '' &&
    !/^\d/.test(text) &&
    (labels.includes(text) || isQualtricsId(text) || START_NAMES.includes(keyOf(text)));
  let position = 0;
  for (const { line, cells: row } of rows) {
    position++;
    const parts = indexes.map((index) => tidy(row[index] ?? ''));
    if (isLabel(parts[0]!) || isComment(parts[0]!) || (position === 1 && isUnit(parts[0]!))) continue;
    if (position === rows.size && isTotalsLabel(row.find(Boolean) ?? '')) {
      warnings.push(`${path}, line ${line}: skipped a row of totals`);
      continue;
    }
    const exclusion = platform.exclusionOf?.(row);
    const cells = exclusion ? getOrCreate(excluded, exclusion, () => []) : included;
    cells.push({
      line,
      text: parts.some(isMissing) ? '' : parts.join(' '),
      participant: platform.participantOf?.(row),
      session: cellAt(row, platform.sessionColumn),
    });
  }
  return { included, excluded };
}

/** Takes out of `excluded` the first rows that may stand in for the missing ones. */
function takeFallback(
  excluded: Map<Exclusion, ArrivalCell[]>,
  { path, warnings }: TimeColumn,
): ArrivalCell[] {
  const [exclusion, cells = []] = [...excluded].find(([{ isFallback }]) => isFallback) ?? [];
  if (!exclusion) return [];
  excluded.delete(exclusion);
  warnings.push(`${path}: the arrivals are those of ${exclusion.what}, since the file has no others`);
  return cells;
}

function hasTime({ text }: TimeCell): boolean {
  return text !== '';
}

function warnSkipped(cells: TimeCell[], which: string, { path, warnings }: TimeColumn): void {
  const [first] = cells;
  if (!first) return;
  warnings.push(
    cells.length === 1
      ? `${path}, line ${first.line}: skipped a row ${which}`
      : `${path}: skipped ${formatCount(cells.length)} rows ${which}, the first on line ${first.line}`,
  );
}
