// The spellings of a date that an arrivals file may use, as Luxon's formats.
import { DateTime, Info, type TokenParser } from 'luxon';

export type DateOrder = 'dmy' | 'mdy' | 'ymd';

/**
 * A date's midnight, in ms as if it were UTC, for each order of day, month and year in which it is a real day.
 * A spelling that leaves no doubt, such as `2024-03-14` or `14 March 2024`, has the same value for every order.
 */
export type DateReadings = Partial<Record<DateOrder, number>>;

// Any punctuation is read as a space. `yy` takes two digits or four.
const YEAR_FIRST_FORMAT = 'yyyy M d';
const AMBIGUOUS_FORMATS: Record<DateOrder, string> = { dmy: 'd M yy', mdy: 'M d yy', ymd: 'yy M dd' };
const NAMED_MONTH_FORMATS = ['MMM', 'MMMM', 'LLL'].flatMap((month) => [
  `d ${month} yy`,
  `${month} d yy`,
  `yyyy ${month} d`,
]);
const LOCALES = ['en-US', 'en-GB', 'de', 'fr', 'es', 'it', 'pt', 'nl', 'sv', 'da', 'nb'];

/** Words that say nothing about the day, as in "1st of March at" and "14 de marzo". */
const FILLERS = new Set('t at of st nd rd th er de um uhr a à às las alle ore le om kl 年 月 日'.split(' '));
const MAX_CACHED_DATES = 10_000;

const parsers = new Map<string, TokenParser>();
/** A file of arrivals has many times but few days. */
const cachedDates = new Map<string, DateReadings | undefined>();
let weekdays: Set<string> | undefined;

export function readDate(text: string): DateReadings | undefined {
  if (!cachedDates.has(text)) {
    if (cachedDates.size === MAX_CACHED_DATES) cachedDates.clear();
    cachedDates.set(text, parseDate(text));
  }
  return cachedDates.get(text);
}

function parseDate(text: string): DateReadings | undefined {
  if (/[^\p{L}\d\s,.:/_()'-]/u.test(text)) return undefined;
  // Excel's German March is in no locale.
  const words = wordsOf(text.replace(/\bmrz\b/i, 'März')).filter((word) => !FILLERS.has(word));
  const numbers = words.filter((word) => /\d/.test(word));
  if (numbers.length < 2 || numbers.length > 3) return undefined;

  const withoutWeekday = words.filter((word) => /\d/.test(word) || !isWeekday(word));
  if (numbers.length === 3) return readNumericDate(withoutWeekday.join(' '));
  // "mar" is March, and also Tuesday in Spanish, French and Italian.
  const withMarch = words.filter((word) => word === 'mar' || withoutWeekday.includes(word));
  const candidates = [withoutWeekday, withMarch, isWeekday(words[0]!) ? words.slice(1) : [], words];
  const date = candidates.find((candidate) => candidate.length === 3)?.join(' ');
  if (date === undefined) return undefined;
  for (const locale of LOCALES) {
    for (const format of NAMED_MONTH_FORMATS) {
      const ms = midnightMs(date, format, locale);
      if (ms !== undefined) return inEveryOrder(ms);
    }
  }
  return undefined;
}

function readNumericDate(date: string): DateReadings | undefined {
  const ms = midnightMs(date, YEAR_FIRST_FORMAT);
  if (ms !== undefined) return inEveryOrder(ms);
  const readings = Object.entries(AMBIGUOUS_FORMATS)
    .map(([order, format]) => [order, midnightMs(date, format)] as const)
    .filter(([, reading]) => reading !== undefined);
  return readings.length > 0 ? Object.fromEntries(readings) : undefined;
}

function inEveryOrder(ms: number): DateReadings {
  return { dmy: ms, mdy: ms, ymd: ms };
}

function midnightMs(date: string, format: string, locale = 'en-US'): number | undefined {
  const key = `${locale} ${format}`;
  if (!parsers.has(key)) parsers.set(key, DateTime.buildFormatParser(format, { locale }));
  const parsed = DateTime.fromFormatParser(date, parsers.get(key)!, { locale, zone: 'utc' });
  return parsed.isValid && parsed.year >= 1900 ? parsed.toMillis() : undefined;
}

function isWeekday(word: string): boolean {
  // Built on first use, since Intl is slow to start.
  weekdays ??= new Set([
    ...LOCALES.flatMap((locale) => [
      ...Info.weekdays('long', { locale }),
      ...Info.weekdays('short', { locale }),
    ]).flatMap(wordsOf),
    'tues',
    'thur',
    'thurs',
  ]);
  return weekdays.has(word);
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/\d+|\p{L}+/gu) ?? [];
}
