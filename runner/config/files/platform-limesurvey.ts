// LimeSurvey's exports. Their headings are codes, text in any of its languages, abbreviated text, or code and text.
import { keyOf } from './names.ts';
import { isMissing, parseTime, tidy } from './time-cell.ts';
import { cellAt, columnFinder, type Platform, SAMPLE_ROWS } from './platform.ts';

/** The columns begin with the id, the date submitted, the last page, and this. */
const LANGUAGE_COLUMN = 3;
const LANGUAGE = /^[a-z]{2,3}(-[a-z]+){0,3}$/i;
/** Then come a seed and an access code, if the survey has them, and its two dates. */
const DATE_COLUMNS = [4, 5, 6];

/** Whether `row` holds the codes that a VV export has below its headings. */
export function isLimeSurveyCodes(row: string[]): boolean {
  return row[0] === 'id' && row.includes('submitdate') && row.includes('startlanguage');
}

export const limesurvey: Platform = ({ columns, subheaders, rows }) => {
  const codes = columns.map((name) => /^(start|submit)date(?![a-z\d])/.exec(name)?.[0] ?? '');
  const find = columnFinder([codes, ...subheaders]);
  const coded = find('startdate');
  const hasText = coded !== undefined && keyOf(columns[coded]!) !== 'startdate';
  if (coded !== undefined && (hasText || find('submitdate') !== undefined)) return { startColumn: coded };
  const startColumn = startByPlace(rows.first(SAMPLE_ROWS).map(({ cells }) => cells.map(tidy)));
  return startColumn === undefined ? undefined : { startColumn };
};

/** Finds the start without its heading. It and the date of the last action stand side by side, in either order. */
function startByPlace(sample: string[][]): number | undefined {
  const fits = (cells: string[]): boolean =>
    /^\d+$/.test(cellAt(cells, 0)) &&
    (isMissing(cellAt(cells, 1)) || roughMs(cellAt(cells, 1)) !== undefined) &&
    (isMissing(cellAt(cells, 2)) || /^-?\d+(\.0)?$/.test(cellAt(cells, 2))) &&
    LANGUAGE.test(cellAt(cells, LANGUAGE_COLUMN));
  const responses = sample.filter(fits);
  if (responses.length <= sample.length / 2) return undefined;
  for (const column of DATE_COLUMNS) {
    const signs = responses
      .map((cells) =>
        Math.sign((roughMs(cellAt(cells, column + 1)) ?? NaN) - (roughMs(cellAt(cells, column)) ?? NaN)),
      )
      .filter((sign) => !Number.isNaN(sign));
    if (signs.length > responses.length / 2) return signs.reduce((a, b) => a + b) < 0 ? column + 1 : column;
  }
  return undefined;
}

/** Good enough to order two times of one row. */
function roughMs(cell: string): number | undefined {
  const time = parseTime(cell);
  if (time?.kind !== 'stamp' || !time.date || time.clockMs === undefined) return undefined;
  return (time.date.dmy ?? time.date.mdy ?? time.date.ymd ?? 0) + time.clockMs;
}
