import { UsageError } from './errors.ts';

/** A number of ms, or text with units: `'500ms'`, `'1.5s'`, `'1m30s'`, `'2h'`. */
export type Duration = number | string;

// A longer timer would overflow and fire at once.
export const MAX_DURATION_MS = 24 * 24 * 3_600_000;

const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
];
const NUMBER = String.raw`(?:\d+(?:\.\d+)?|\.\d+)`;
const PART = new RegExp(String.raw`\s*(${NUMBER})\s*([a-z]+)\s*`, 'gy');

function textToMs(text: string): number {
  let total = text === '' ? NaN : 0;
  let read = 0;
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    total += Number(amount) * (UNITS.find(([names]) => names.test(unit))?.[1] ?? NaN);
    read += part.length;
  }
  // 1.1 * 1000 is not quite 1100.
  return read === text.length ? Math.round(total * 1000) / 1000 : NaN;
}

/** `what` names the flag or key for the error. */
export function parseDuration(duration: Duration, what: string): number {
  if (typeof duration === 'number' && duration >= 0 && duration <= MAX_DURATION_MS) return duration;
  const text = String(duration).trim().toLowerCase();
  const ms = typeof duration === 'number' ? duration : textToMs(text === '0' ? '0s' : text);
  if (ms >= 0 && ms <= MAX_DURATION_MS) return ms;
  if (ms > MAX_DURATION_MS) throw new UsageError(`${what}: ${text} is too long`, 'the limit is 24 days');
  if (new RegExp(`^${NUMBER}$`).test(text)) {
    throw new UsageError(`${what}: "${text}" has no unit`, `did you mean ${text}s? Units are ms, s, m and h`);
  }
  throw new UsageError(
    `${what}: "${String(duration)}" is not a duration`,
    'write it as 500ms, 30s, 1m30s or 2h',
  );
}

/** `'30/m'` or `'5/10s'`, as arrivals per second. */
export function parseRate(rate: string | number, what: string): number {
  const text = String(rate).trim().toLowerCase();
  if (text === '0') return 0;
  const [, amount, period] = new RegExp(String.raw`^(${NUMBER})\s*(?:/\s*(.+))?$`).exec(text) ?? [];
  if (amount && !period) {
    throw new UsageError(`${what}: "${text}" has no unit`, `did you mean ${text}/s, ${text}/m or ${text}/h?`);
  }
  const periodMs = period ? textToMs(/^[a-z]/.test(period) ? `1${period}` : period) : NaN;
  const perSecond = (Number(amount) * 1000) / periodMs;
  if (!(periodMs <= MAX_DURATION_MS && Number.isFinite(perSecond)))
    throw new UsageError(`${what}: "${text}" is not a rate`, 'write it as 2/s, 30/m or 5/h');
  return perSecond;
}
