// Chooses the column of an arrivals file that holds the start times.
import { UsageError } from '../../core/errors.ts';
import { blankTest } from './blanked.ts';
import { keyOf, START_NAMES, TIME_NAMES } from './names.ts';
import { SAMPLE_ROWS } from './platform.ts';
import type { Table } from './rows.ts';
import { faultAt } from './text-file.ts';
import { isMissing, parseTime, tidy } from './time-cell.ts';

type Content = 'datetime' | 'date' | 'clock' | 'number' | 'blanked' | 'other';

interface Column {
  index: number;
  name: string;
  key: string;
  content: Content;
}

interface Choice {
  /** The user's: a name, or a number from 1. */
  wanted: string | undefined;
  /** The index at which the file's platform keeps the start. */
  known: number | undefined;
}

/** The index of the column with the start times, or two indexes where date and time of day stand side by side. */
export function chooseColumns(
  path: string,
  table: Table,
  headerLine: number,
  { wanted, known }: Choice,
): number[] {
  const sample = table.rows.first(SAMPLE_ROWS);
  const columns = table.columns.map((name, index) => ({
    index,
    name,
    key: keyOf(name),
    content: contentOf(sample.map((row) => row.cells[index] ?? '')),
  }));
  if (wanted === undefined && known !== undefined)
    return withPartner(columns, columns[known]!).map(({ index }) => index);
  const chosen =
    wanted === undefined ? guess(columns) : (lookUp(columns, wanted) ?? lookUpBelow(columns, table, wanted));
  if (!chosen) {
    const problem =
      wanted === undefined
        ? 'cannot tell which column holds the start times'
        : `there is no column ${JSON.stringify(wanted)}`;
    throw new UsageError(`${path}: ${problem}`, listCandidates(columns));
  }
  const twin = columns.find(
    ({ name, index }) => name !== '' && name === chosen.name && index !== chosen.index,
  );
  if (twin && String(chosen.index + 1) !== wanted) {
    throw faultAt(
      path,
      headerLine,
      `columns ${chosen.index + 1} and ${twin.index + 1} have the same name ${JSON.stringify(chosen.name)}`,
      `rename one, or choose by number with --arrivals-column ${chosen.index + 1}`,
    );
  }
  return withPartner(columns, chosen).map(({ index }) => index);
}

function lookUp(columns: Column[], wanted: string): Column | undefined {
  const alike = columns.filter(({ key }) => key !== '' && key === keyOf(wanted));
  return (
    columns.find(({ name }) => name === wanted.trim()) ??
    (alike.length === 1 ? alike[0] : undefined) ??
    (/^\d+$/.test(wanted) ? columns[Number(wanted) - 1] : undefined)
  );
}

/** A legacy Qualtrics export calls its columns V1, V2…, and has their real names in its second row. */
function lookUpBelow(columns: Column[], { subheaders }: Table, wanted: string): Column | undefined {
  const named = columns.filter(({ index }) => subheaders.some((row) => row[index] === wanted));
  return named.length === 1 ? named[0] : undefined;
}

function guess(columns: Column[]): Column | undefined {
  // Row numbers would pass for seconds.
  if (columns.length === 1) return /^(id|row|index|age)$/.test(columns[0]!.key) ? undefined : columns[0];
  const starts = START_NAMES.flatMap((name) => columns.filter(({ key }) => key === name));
  if (starts.length > 0) return starts[0];

  // A vaguer name, or none, will do when nothing else could be meant.
  const stamps = columns.filter(({ content }) => ['datetime', 'date', 'clock'].includes(content));
  // Reading it tells the user what became of the times.
  const blanked = columns.find(({ content, key }) => content === 'blanked' && /dat|time/.test(key));
  if (blanked && stamps.length === 0 && !columns.some(({ key }) => TIME_NAMES.includes(key))) return blanked;
  const vague = columns.filter(({ key }) => TIME_NAMES.includes(key));
  const candidates = stamps.length > 0 ? stamps : vague;
  const [first] = candidates;
  if (!first || candidates.length > withPartner(columns, first).length) return undefined;
  if (first.content === 'date' && candidates.length === 1 && vague.some((other) => other !== first))
    return undefined;
  return candidates.some((column) => column.name === '' || vague.includes(column)) ? first : undefined;
}

function withPartner(columns: Column[], chosen: Column): Column[] {
  const before = columns[chosen.index - 1];
  const after = columns[chosen.index + 1];
  const pair = (content: Content, ...neighbours: (Column | undefined)[]): Column | undefined =>
    neighbours.find(
      (column) => column?.content === content && !/end|finish|complet|submit|dur|taken/.test(column.key),
    );
  const date = chosen.content === 'clock' ? pair('date', before, after) : chosen;
  const clock = chosen.content === 'date' ? pair('clock', after, before) : chosen;
  return date && clock && date !== clock ? [date, clock] : [chosen];
}

function contentOf(cells: string[]): Content {
  const present = cells.map(tidy).filter((text) => !isMissing(text));
  if (present.length > 0 && present.every(blankTest(present))) return 'blanked';
  const times = present.map(parseTime).filter((time) => time !== undefined);
  if (times.length === 0 || times.length < present.length / 2) return 'other';
  const stamps = times.filter((time) => time.kind === 'stamp');
  if (stamps.length === 0) return 'number';
  if (stamps.every(({ date }) => date === undefined)) return 'clock';
  return stamps.every(({ clockMs }) => clockMs === undefined) ? 'date' : 'datetime';
}

function listCandidates(columns: Column[]): string {
  const times = columns.filter(({ content }) => content !== 'other');
  const candidates = times.length > 0 ? times : columns;
  const labels = candidates
    .toSorted((a, b) => Number(a.content === 'number') - Number(b.content === 'number'))
    .map(({ name, index }) => (name === '' ? String(index + 1) : JSON.stringify(name)));
  return `choose one with --arrivals-column: ${labels.slice(0, 20).join(', ')}${labels.length > 20 ? ', …' : ''}`;
}
