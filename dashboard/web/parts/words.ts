// Formats and labels that only the page needs.
import type { Scenario } from '../../../runner/core/plan.ts';
import type { Status } from '../../../runner/core/summary.ts';
import type { Range } from '../../../runner/core/view.ts';
import { formatCount, formatDuration } from '../../../runner/core/format.ts';
import type { Protocol } from '../../../runner/protocols/common/protocol.ts';
import { PROTOCOLS } from '../../../runner/protocols/index.ts';
import type { Tone } from './icon.tsx';

export const STATUSES: Record<Status, [word: string, tone: Tone]> = {
  passed: ['Passed', 'good'],
  failed: ['Failed', 'bad'],
  invalid: ['Invalid', 'warn'],
  interrupted: ['Interrupted', 'plain'],
};

/** Requests come last: a page's many files would push the app's own calls out of sight. */
const fetchesFiles = ({ calls }: Protocol): number => Number(calls.some(({ hasStatus }) => hasStatus));
export const PROTOCOLS_IN_ORDER = PROTOCOLS.toSorted((a, b) => fetchesFiles(a) - fetchesFiles(b));

export const USER_KINDS: Record<Scenario['kind'], { name: string; about: string }> = {
  browser: {
    name: 'real browsers',
    about: 'They load and paint the page, and measure all that a person would see.',
  },
  light: {
    name: 'light users',
    about: "They run the page's own code with no layout or paint, so they have no vitals.",
  },
  protocol: {
    name: 'protocol users',
    about: 'They make the calls with no page, so their times hold no drawing.',
  },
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

export function formatDay(iso: string): string {
  return new Date(iso).toLocaleDateString('en-GB', { dateStyle: 'long' });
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
