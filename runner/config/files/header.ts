import { lineAfter } from './csv.ts';
import type { FileKind } from './layout.ts';
import { familiarNames, looksLikeValue } from './names.ts';
import type { FileRow } from './rows.ts';
import { faultAt } from './text-file.ts';

const MAX_TITLE_ROWS = 30;

/**
 * The row that names the columns, below any comments, titles and export details.
 * Rows are passed over only on evidence: without it, a header or a first row could vanish unnoticed.
 */
export function findHeader(path: string, kind: FileKind, sample: FileRow[]): FileRow {
  const rows = withoutComments(sample);
  const first = rows[0]!;
  for (let index = 1; index < Math.min(rows.length, MAX_TITLE_ROWS + 1); index++) {
    const verdict = classifyRow(rows.slice(0, index), rows[index]!, rows.slice(index + 1));
    if (verdict === 'header') return rows[index]!;
    if (verdict === 'unsure') {
      const { line } = rows[index]!;
      throw faultAt(
        path,
        first.line,
        `this could be the header, or a title above a header on line ${line}`,
        `say which with --${kind}-header-line ${first.line} or --${kind}-header-line ${line}`,
      );
    }
  }
  return first;
}

function withoutComments(rows: FileRow[]): FileRow[] {
  const first = rows.findIndex((row) => !/^(#|\/\/)\s*\S/.test(row.cells[0]!));
  if (first <= 0) return rows;
  // `#id,name` and `# of visits,name` are headers.
  const comment = rows[first - 1]!.cells;
  const next = rows[first]!.cells;
  const isHeader =
    comment.length === next.length &&
    (familiarNames(comment) > familiarNames(next) || (filled(comment) > 1 && next.some(looksLikeValue)));
  return rows.slice(isHeader ? first - 1 : first);
}

/** Whether `row` is the header, and all that is above it only a title. */
function classifyRow(above: FileRow[], row: FileRow, below: FileRow[]): 'header' | 'unsure' | 'no' {
  const { cells } = row;
  const names = familiarNames(cells);
  if (names < 2 && cells.some(looksLikeValue)) return 'no';
  const extents = below.map((other) => extent(other.cells)).sort((a, b) => a - b);
  if (extent(cells) < (extents[extents.length >> 1] ?? 0)) return 'no';

  const namesAbove = Math.max(...above.map((other) => familiarNames(other.cells)));
  // In a file with an empty line after every row, an empty line sets nothing apart.
  const doubleSpaced =
    below.length > 0 && below.every((next, at) => next.line > lineAfter(below[at - 1] ?? row));
  const setApart = !doubleSpaced && row.line > lineAfter(above.at(-1)!);
  const wider = above.every((other) => filled(other.cells) < filled(cells));
  const standsOut = cells.some((cell, column) => cell !== '' && holdsOnlyValues(below, column));

  if (!wider) {
    const opening = above[0]!.cells;
    const loneTitle = above.length === 1 && filled(opening) === 1 && opening[0]!.includes(' ');
    const details = opening.some(looksLikeValue) || opening[0]!.endsWith(':');
    if (setApart && names > namesAbove && (loneTitle || details)) return 'header';
    if (!loneTitle || namesAbove > 0) return 'no';
    if (standsOut && (setApart || names > 0)) return 'header';
    return setApart ? 'unsure' : 'no';
  }
  if (names > namesAbove) return 'header';
  if (namesAbove > 0) return setApart && standsOut ? 'header' : 'no';
  if (setApart && (standsOut || above.every((other) => filled(other.cells) === 1))) return 'header';
  // A full row above may be a header whose rows are too long, which is reported as such.
  if (above.some((other) => filled(other.cells) > 1 && filled(other.cells) === extent(other.cells)))
    return 'no';
  // A spreadsheet pads a title to the table's width.
  const padded = filled(cells) > 2 && above.every((other) => other.cells.length === cells.length);
  return standsOut || padded ? 'header' : 'unsure';
}

function holdsOnlyValues(rows: FileRow[], column: number): boolean {
  const cells = rows.map((row) => row.cells[column] ?? '').filter((cell) => cell !== '');
  return cells.length > 0 && cells.every(looksLikeValue);
}

function filled(cells: string[]): number {
  return cells.filter((cell) => cell !== '').length;
}

/** The number of cells, not counting empty ones at the end. */
export function extent(cells: string[]): number {
  return cells.findLastIndex((cell) => cell !== '') + 1;
}
