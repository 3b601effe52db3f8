// Formats and labels that only the page needs.
import type { Status } from '../../../runner/core/summary.ts';
import type { Range } from '../../../runner/core/view.ts';
import { formatCount, formatDuration } from '../../../runner/core/format.ts';
import type { Tone } from './icon.tsx';

export const STATUSES: Record<Status, [word: string, tone: Tone]> = {
  passed: ['Passed', 'good'],
  failed: ['Failed', 'bad'],
  invalid: ['Invalid', 'warn'],
  interrupted: ['Interrupted', 'plain'],
};

/** Such as `200 × 31, 404 × 2`. */
export function formatTally(counts: Record<string, number>): string {
  return Object.entries(counts)
    .map(([name, count]) => `${name}\u00a0×\u00a0${formatCount(count)}`)
    .join(', ');
}

export function formatRange({ from, to }: Range): string {
  return `${formatDuration(from * 1000)} to ${formatDuration(to * 1000)}`;
}

/** A duration, rounded to the second. */
export function formatElapsed(ms: number): string {
  return formatDuration(Math.round(ms / 1000) * 1000);
}

export function formatDate(iso: string): string {
  return new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
}

/** A mean rate may be far below one, and must not read as none. */
export function formatAmount(value: number | null): string {
  return value && Math.abs(value) < 1 ? String(Number(value.toPrecision(2))) : formatCount(value);
}

/** A path as one word of a shell command. */
export function shellWord(path: string): string {
  const word = path.startsWith('-') ? `./${path}` : path;
  // cmd.exe knows no single quotes, and these mean the same in double quotes to every shell.
  if (/^[\w./:-]+$/.test(word)) return word;
  return /^[\p{L}\p{N}_ ./:\\-]+$/u.test(word) && !word.endsWith('\\')
    ? `"${word}"`
    : `'${word.replaceAll("'", `'\\''`)}'`;
}
