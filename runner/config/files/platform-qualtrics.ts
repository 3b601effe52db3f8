// Qualtrics' exports: CSV and TSV with three header rows or two, the legacy one whose columns are V1, V2…, and JSON.
import { keyOf } from './names.ts';
import { isMissing } from './time-cell.ts';
import { cellAt, columnFinder, type Exclusion, type Platform } from './platform.ts';

const IMPORT_ID = /^\{\s*["']ImportId["'](?:\s*:\s*["']([^"']*))?/;

/**
 * `Status` is a sum of these bits, or words in the survey's language. `DistributionChannel` is always English.
 * Spam (8) is not among them: those requests reached the server, as a lab's do that share one address.
 */
const RESPONSE_TYPES: { bit: number; word: RegExp; exclusion: Exclusion }[] = [
  { bit: 1, word: /\bpreview\b/i, exclusion: { what: 'Qualtrics previews' } },
  { bit: 2, word: /\btest\b/i, exclusion: { what: 'Qualtrics test responses' } },
  { bit: 256, word: /\bsynthetic\b/i, exclusion: { what: 'synthetic Qualtrics responses' } },
  { bit: 4, word: /imported\b/i, exclusion: { what: 'responses imported into Qualtrics', isFallback: true } },
  { bit: 16, word: /\boffline\b/i, exclusion: { what: 'offline Qualtrics responses', isFallback: true } },
];

export function isQualtricsId(cell: string): boolean {
  return IMPORT_ID.test(cell);
}

/** Whether `row` holds the labels that Qualtrics writes below its column names, in any language. */
export function isQualtricsLabels(names: string[], row: string[]): boolean {
  const find = columnFinder([names]);
  if (find('v1') !== undefined) return row.includes('ResponseID') && row.includes('StartDate');
  const dates = [find('startdate'), find('enddate'), find('recordeddate')].filter((at) => at !== undefined);
  const isWords = (cell: string): boolean => !isMissing(cell) && !/\d/.test(cell);
  if (dates.length === 0 || !dates.every((at) => isWords(cellAt(row, at)))) return false;
  if (dates.every((at) => keyOf(cellAt(row, at)) === keyOf(cellAt(names, at)))) return true;
  const id = cellAt(row, find('responseid'));
  return isWords(id) && !id.startsWith('R_');
}

/** Qualtrics writes local times, and names their zone in the last row of its header. */
export function qualtricsZone(headerCells: string[]): string | undefined {
  return /"timeZone":\s*"([^"]+)"/.exec(headerCells.find(isQualtricsId) ?? '')?.[1];
}

export const qualtrics: Platform = ({ columns, subheaders, rows }) => {
  const ids = subheaders
    .find((row) => row.some(isQualtricsId))
    ?.map((cell) => IMPORT_ID.exec(cell)?.[1] ?? '');
  const find = columnFinder([ids ?? [], columns, ...subheaders]);
  const status = find('status', 'responsetype');
  const channel = find('distributionchannel');
  const startColumn = find('startdate');
  const responseId = cellAt(rows.get(0).cells, find('responseid'));
  const hasOwnColumn = startColumn !== undefined && find('recordeddate', 'responseset') !== undefined;
  // In another file, a status of 1 or "test" could mean anything.
  const isSure = ids !== undefined || hasOwnColumn || responseId.startsWith('R_');
  if (!isSure && (startColumn === undefined || (status ?? channel) === undefined)) return undefined;
  return {
    startColumn: isSure ? startColumn : undefined,
    exclusionOf(cells) {
      const type = cellAt(cells, status);
      const code = isSure ? Number(type) : 0;
      const words = `${isSure || /^survey (preview|test)/i.test(type) ? type : ''} ${cellAt(cells, channel)}`;
      return RESPONSE_TYPES.find(({ bit, word }) => (code & bit) !== 0 || word.test(words))?.exclusion;
    },
  };
};
