// Reads one cell of an arrivals file as a date, a time or a number.
import type { UsageError } from '../../core/errors.ts';
import { type Numeral, parseNumeral } from './numeral.ts';
import { faultAt } from './text-file.ts';
import { parseTimestamp, type Timestamp } from './timestamp.ts';

export interface TimeCell {
  line: number;
  text: string;
}

/** What is known about a column of times, beyond its cells. */
export interface TimeColumn {
  path: string;
  name: string;
  /** The IANA zone that the file states for times that name none. */
  zone?: string;
  dateOrder?: 'dmy' | 'mdy';
  /** The file's columns are separated by semicolons, as they are where the decimal mark is a comma. */
  semicolons: boolean;
  warnings: string[];
}

export type Time = ({ kind: 'stamp' } & Timestamp) | ({ kind: 'number' } & Numeral);

/** Evens out full-width digits, no-break spaces, typographic dashes, and Excel's `="…"` and `'…`. */
export function tidy(cell: string): string {
  return cell
    .normalize('NFKC')
    .replace(/[\0\p{Cf}]/gu, '')
    .replace(/[\u2010-\u2013\u2212]/g, '-')
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/^="(.*)"$|^'(.*)$/, '$1$2');
}

export function isMissing(text: string): boolean {
  return /^(|-+|—|#?n\/?a|nan|nat|null|none|\\N|\{question_not_shown\})$/i.test(text);
}

export function parseTime(text: string): Time | undefined {
  const numeral = parseNumeral(text);
  // Twelve or fourteen digits may be `20240314091503`; as an epoch they would be decades away.
  const stamp = !numeral || /^20\d{10}(\d\d)?$/.test(text) ? parseTimestamp(text) : undefined;
  if (stamp) return { kind: 'stamp', ...stamp };
  return numeral && { kind: 'number', ...numeral };
}

export function cellFault(
  { path }: TimeColumn,
  { line, text }: TimeCell,
  problem: string,
  hint: string,
): UsageError {
  return faultAt(
    path,
    line,
    `${JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text)} ${problem}`,
    hint,
  );
}
