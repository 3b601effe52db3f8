// What a study platform's export says beyond its times: which column is the start, and which rows are no arrival.
import { keyOf } from './names.ts';
import type { Table } from './rows.ts';

/** Why a row is no arrival. */
export interface Exclusion {
  /** Completes "skipped 3 rows of …". */
  what: string;
  /** Such rows may be real people's, so they are used if the file has no others. */
  isFallback?: true;
}

export interface PlatformExport {
  startColumn?: number;
  exclusionOf?(cells: string[]): Exclusion | undefined;
  /** The same text for all rows of one participant, if there may be several. */
  participantOf?(cells: string[]): string | undefined;
  /** The column that tells the study's sessions apart. */
  sessionColumn?: number;
  /** What to tell the user about the times in `startColumn`. */
  caveat?: string;
}

/** Returns undefined if the table is not that platform's. */
export type Platform = (table: Table) => PlatformExport | undefined;

export const SAMPLE_ROWS = 50;

/** Returns a search for the first column that any row of the header calls by one of the keys, which are tried in turn. */
export function columnFinder(header: string[][]): (...keys: string[]) => number | undefined {
  const rows = header.map((names) => names.map(keyOf));
  return (...keys) => keys.flatMap((key) => rows.map((row) => row.indexOf(key))).find((index) => index >= 0);
}

export function cellAt(cells: string[], column: number | undefined): string {
  return column === undefined ? '' : (cells[column]?.trim() ?? '');
}
