// Reads a date or a time of day in any common spelling. Unlike `Date.parse`, it never guesses or asks the machine's zone.
import { Duration } from 'luxon';
import { type DateReadings, readDate } from './date-formats.ts';
import { DAY_MS, takeZone } from './zones.ts';

/** A date, a time of day, or both, as written. */
export interface Timestamp {
  date?: DateReadings;
  /** Since midnight. Without a date it may pass 24 hours, as elapsed time does. */
  clockMs?: number;
  /** An abbreviation, an IANA name, or an offset such as `UTC+05:30`. */
  zone?: string;
}

const MAX_LENGTH = 120;

/** Spellings that are rewritten into a more usual one before they are read. */
const REWRITES: [spelling: RegExp, usual: string][] = [
  // [14/Mar/2024:09:15:03 +0000]
  [/^\[(.*)\]$/, '$1'],
  [/(?<=\/\d{4}):(?=\d\d:)/, ' '],
  // … GMT-0700 (Pacific Daylight Time)
  [/ ?\([\p{L} -]{6,}\)$/u, ''],
  // 20240314T091503, 202403140915
  [/^((?:19|20)\d\d)(\d\d)(\d\d)[T _-]?(\d\d)(\d\d)(\d\d)(?=$|[.,Z+ -])/, '$1-$2-$3 $4:$5:$6'],
  [/^((?:19|20)\d\d)(\d\d)(\d\d)[T _-]?(\d\d)(\d\d)(?=$|[Z+ -])/, '$1-$2-$3 $4:$5'],
  // 14.3.2024 9.15.03
  [/^([^:]*\d{4}[^:]*[ T]\d\d?)\.(\d\d)\.(\d\d)(?![\d.]\d{3})/, '$1:$2:$3'],
];

const CLOCK =
  /(?<![\d:])(\d{1,3}):([0-5]\d)(?::([0-5]\d|60)(?:[.,](\d+))?)?(?![\d:]|\.\d)(?: ?([ap])\.? ?m\b\.?)?/i;

export function parseTimestamp(value: string): Timestamp | undefined {
  if (value.length > MAX_LENGTH) return undefined;
  const text = REWRITES.reduce((rewritten, [spelling, usual]) => rewritten.replace(spelling, usual), value);
  const clock = CLOCK.exec(text);
  if (!clock) {
    const date = readDate(text);
    return date && { date };
  }

  const clockMs = clockMsOf(clock);
  if (clockMs === undefined) return undefined;
  const { zone, rest } = takeZone(text.slice(clock.index + clock[0].length));
  const dateText = `${text.slice(0, clock.index)} ${rest}`;
  if (!/[^\s,()]/.test(dateText)) return { clockMs, zone };
  const date = readDate(dateText);
  return date && clockMs <= DAY_MS ? { date, clockMs, zone } : undefined;
}

function clockMsOf([, hour, minute, second = '0', fraction = '0', meridiem]: RegExpExecArray):
  number | undefined {
  let hours = Number(hour);
  if (meridiem) {
    const isAfternoon = meridiem.toLowerCase() === 'p';
    if (hours > (isAfternoon ? 23 : 12)) return undefined;
    hours = (hours % 12) + (isAfternoon ? 12 : 0);
  }
  const seconds = Number(`${second}.${fraction}`);
  return Duration.fromObject({ hours, minutes: Number(minute), seconds }).toMillis();
}
