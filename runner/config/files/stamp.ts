import { isZoneAbbreviation } from './zones.ts';

export type DateOrder = 'dmy' | 'mdy' | 'ymd';

/** A date, a time of day, or both, as written. */
export interface Stamp {
  date?: {
    parts: [number, number, number];
    /** The orders that the spelling allows. */
    orders: readonly DateOrder[];
  };
  /** Since midnight. */
  clockMs?: number;
  /** An abbreviation, an IANA name, or an offset as `+05:30`. */
  zone?: string;
}

const YEAR_FIRST = ['ymd'] as const;
const YEAR_LAST = ['dmy', 'mdy'] as const;
const ANY_ORDER = ['dmy', 'mdy', 'ymd'] as const;

const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)[T _-]?(\d\d)(\d\d)(\d\d)?(?=$|[.,Z+ -])/;
// The second branch finds the clock in a web server's `14/Mar/2024:09:15:03`.
const CLOCK =
  /(?:(?<![\d:])|(?<=\/\d{4}:))(\d{1,3}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?![\d:]|\.\d)(?: ?([ap])\.? ?m\b\.?)?/i;
const DOTTED_CLOCK = /(?<=\d{4}.*[ T])(\d\d?)\.(\d\d)\.(\d\d)(?![\d.]\d{3})/;
const OFFSET = /^ ?(?:(?:UTC|GMT) ?)?([+-])(\d\d?)(?::?([0-5]\d))?(?: [A-Z]{3,5}\b)?(?=$|[ [])/i;
const IANA_NAME =
  /\[?\b((?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)\/[\w/+-]+)\]?/;
const FILLERS = new Set('t at of st nd rd th er de um uhr a à às las alle ore le om kl'.split(' '));
const LANGUAGES = ['en', 'de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da', 'nb'];

/** Reads a date or time in any common spelling. Unlike `Date.parse`, it never guesses or asks the machine's zone. */
export function parseStamp(value: string): Stamp | undefined {
  if (value.length > 120) return undefined;
  let text = value
    .replace(/^\[(.*)\]$/, '$1')
    .replace(/ ?\([\p{L} -]{6,}\)$/u, '')
    .replace(COMPACT, (_, y, m, d, h, min, s = '00') => `${y}-${m}-${d} ${h}:${min}:${s}`);
  if (!text.includes(':')) text = text.replace(DOTTED_CLOCK, '$1:$2:$3');

  const stamp: Stamp = {};
  const clock = CLOCK.exec(text);
  if (clock) {
    stamp.clockMs = clockMsOf(clock);
    if (stamp.clockMs === undefined) return undefined;
    let after = text.slice(clock.index + clock[0].length);
    const offset = OFFSET.exec(after);
    if (offset) {
      if (Number(offset[2]) > 14) return undefined;
      stamp.zone = `${offset[1]}${offset[2]!.padStart(2, '0')}:${offset[3] ?? '00'}`;
      after = after.slice(offset[0].length);
    }
    after = after
      .replace(IANA_NAME, (_, name: string) => ((stamp.zone ??= name), ''))
      .replace(/(?<![\p{L}/-])\p{L}+/gu, (word) => {
        // `OCT` and `SAT` have the shape of a zone.
        if (!isZoneAbbreviation(word) || (word.length > 1 && calendarWords().has(word.toLowerCase())))
          return word;
        stamp.zone ??= word.toUpperCase();
        return '';
      });
    text = `${text.slice(0, clock.index)} ${after}`;
    if (!/[^\s,()]/.test(text)) return stamp;
    if (stamp.clockMs > 86_400_000) return undefined;
  }
  stamp.date = parseDate(text);
  return stamp.date?.orders.some((order) => dayMs(stamp.date!, order) !== undefined) ? stamp : undefined;
}

/** The date's midnight, in ms as if it were UTC, or undefined if there is no such day in that order. */
export function dayMs({ parts, orders }: NonNullable<Stamp['date']>, order: DateOrder): number | undefined {
  const used = orders.length === 1 ? orders[0]! : order;
  if (!orders.includes(used)) return undefined;
  const [written, month, day] = [
    parts[used.indexOf('y')]!,
    parts[used.indexOf('m')]!,
    parts[used.indexOf('d')]!,
  ];
  const year = written < 100 ? written + (written < 70 ? 2000 : 1900) : written;
  const date = new Date(Date.UTC(year, month - 1, day));
  return year >= 1900 && date.getUTCMonth() === month - 1 && date.getUTCDate() === day
    ? date.getTime()
    : undefined;
}

function clockMsOf([, hourText, minutes, seconds = '0', fraction = '0', half]: RegExpExecArray):
  number | undefined {
  let hours = Number(hourText);
  if (Number(minutes) > 59 || Number(seconds) > 60) return undefined;
  if (half) {
    const afternoon = half.toLowerCase() === 'p';
    if (hours > (afternoon ? 23 : 12)) return undefined;
    hours = (hours % 12) + (afternoon ? 12 : 0);
  }
  return ((hours * 60 + Number(minutes)) * 60 + Number(seconds) + Number(`0.${fraction}`)) * 1000;
}

function parseDate(text: string): Stamp['date'] {
  if (/[^\p{L}\d\s,./:_()'-]/u.test(text)) return undefined;
  const numbers: string[] = text.match(/\d+/g) ?? [];
  let month: number | undefined;
  for (const word of text.toLowerCase().match(/\p{L}+/gu) ?? []) {
    if (FILLERS.has(word) || '年月日'.includes(word)) continue;
    const meaning = calendarWords().get(word);
    if (meaning === undefined) return undefined;
    // The last one counts: Spanish "mar" is Tuesday as well as March.
    if (meaning !== 'weekday') month = meaning;
  }
  if (numbers.some((digits) => digits.length === 3 || digits.length > 4)) return undefined;
  const [a, b, c] = numbers.map(Number) as [number, number, number];
  const yearFirst = numbers[0]?.length === 4;
  if (month !== undefined) {
    if (numbers.length !== 2) return undefined;
    return { parts: yearFirst ? [a, month, b] : [b, month, a], orders: YEAR_FIRST };
  }
  if (numbers.length !== 3) return undefined;
  if (yearFirst) return { parts: [a, b, c], orders: YEAR_FIRST };
  if (numbers[2]!.length === 1 || /\d:\d/.test(text)) return undefined;
  return {
    parts: [a, b, c],
    orders: numbers[2]!.length === 2 && numbers[0]!.length === 2 ? ANY_ORDER : YEAR_LAST,
  };
}

let words: Map<string, number | 'weekday'> | undefined;

/** The names of months and weekdays, whole and shortened. Built on first use, since Intl is slow to start. */
function calendarWords(): Map<string, number | 'weekday'> {
  if (words) return words;
  words = new Map();
  for (const unit of ['weekday', 'month'] as const) {
    for (const language of LANGUAGES) {
      for (const length of ['long', 'short'] as const) {
        const format = new Intl.DateTimeFormat(language, { [unit]: length, timeZone: 'UTC' });
        for (let index = 0; index < 12; index++) {
          const instant = unit === 'month' ? Date.UTC(2024, index) : Date.UTC(2024, 0, index);
          for (const name of format
            .format(instant)
            .toLowerCase()
            .match(/\p{L}+/gu) ?? []) {
            words.set(name, unit === 'month' ? index + 1 : 'weekday');
          }
        }
      }
    }
  }
  return words
    .set('sept', 9)
    .set('mrz', 3)
    .set('tues', 'weekday')
    .set('thur', 'weekday')
    .set('thurs', 'weekday');
}
