import { lineAfter, NO_DELIMITER, sampleRows } from './csv.ts';
import { declaredDelimiter, findLayout, type Layout, type LayoutOptions } from './layout.ts';
import { familiarNames, isComment } from './names.ts';
import type { FileRow } from './rows.ts';
import { faultAt, type TextFile } from './text-file.ts';
import { isMissing, parseTime, tidy } from './time-cell.ts';

/** Unlike a data file, an arrivals file may lack a header, and its times may hold commas outside quotes. */
export function findArrivalsLayout(source: TextFile, options: LayoutOptions): Layout {
  const list =
    options.delimiter === undefined || options.delimiter === 'none' ? findList(source, options) : undefined;
  if (list) return list;
  const layout = findLayout(source, 'arrivals', options);
  const isData =
    options.headerLine === undefined && familiarNames(layout.top.cells) < 2 && layout.top.cells.some(isTime);
  return { ...layout, hasHeader: !isData };
}

/** The layout of a plain list, in which each whole line is a time: `1,5` or `Mar 14, 2024 9:15 AM`. */
function findList(source: TextFile, { headerLine, delimiter }: LayoutOptions): Layout | undefined {
  const declared = declaredDelimiter(source);
  const rows = sampleRows(source, NO_DELIMITER, headerLine ?? declared.nextLine);
  const first = rows.findIndex((row) => isTime(textOf(row)));
  if (first < 0) return undefined;
  const body = rows
    .slice(first)
    .map(textOf)
    .filter((text) => !isComment(text));
  const others = body.filter((text) => !isTime(text) && !isMissing(tidy(text)));
  if (others.length > body.length / 2 || others.some((text) => /[,;\t|]/.test(text))) return undefined;

  const above = rows.slice(0, first);
  const header = headerLine === undefined ? listHeader(above, rows[first]!) : rows[0];
  if (headerLine !== undefined && header?.line !== headerLine) return undefined;
  if (delimiter === undefined) {
    const separator = header && /[,;\t|]/.exec(textOf(header))?.[0];
    const splits = [separator, declared.delimiter, '\t'];
    if (splits.some((char) => char && body.some((text) => text.includes(char)))) return undefined;
    // `5,100,200` alone is three arrivals, and `09:15:03,7` is two columns: logs write a fraction with three digits.
    const isRow = (text: string): boolean =>
      /:\d\d,\d\d?$/.test(text) || (body.length === 1 && /^[\d,]+$/.test(text));
    if (!header && body.some(isRow)) return undefined;
    if (!header && body.length > 1 && body.every((text, index) => isNumbered(text, index, body[0]!))) {
      throw faultAt(
        source.path,
        rows[first]!.line,
        `"${body[0]}" could be one number with a decimal comma, or two columns`,
        'say which with --arrivals-delimiter none or --arrivals-delimiter comma',
      );
    }
  }
  const top = header ?? above.find(isBrokenTime) ?? rows[first]!;
  return { delimiter: NO_DELIMITER, top, hasHeader: header !== undefined };
}

function listHeader(above: FileRow[], firstTime: FileRow): FileRow | undefined {
  const named = above.findLast((row) => familiarNames(row.cells) > 0);
  if (named) return named;
  const broken = above.findIndex(isBrokenTime);
  const last = above.slice(0, broken < 0 ? undefined : broken).findLast((row) => !isComment(textOf(row)));
  // A line that an empty one sets apart is a title.
  return last && lineAfter(last) === (above[broken] ?? firstTime).line ? last : undefined;
}

/** A first row that fails to be a time must be reported, not taken for a header. */
function isBrokenTime(row: FileRow): boolean {
  const text = tidy(textOf(row));
  if (isComment(text)) return false;
  return isMissing(text) || /^[-+#]?\d[^ ]*( \S+)?$|^#[A-Z]|^(\S+ ){0,4}\d+:\d\d/.test(text);
}

function isNumbered(text: string, index: number, firstText: string): boolean {
  return /^\d+,\d+$/.test(text) && parseInt(text) === parseInt(firstText) + index;
}

function textOf(row: FileRow): string {
  return row.cells[0]!;
}

function isTime(cell: string): boolean {
  return parseTime(tidy(cell)) !== undefined;
}
