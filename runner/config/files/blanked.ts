// Recognises times that a platform or an anonymiser has overwritten.
import { UsageError } from '../../core/errors.ts';
import { parseTime } from './time-cell.ts';

const MASK =
  /^(\*+|x{3,}|[[<(]?(redacted|removed|anonymi[sz]ed)[\]>)]?|000[01]-0[01]-0[01]([ T][0:.]+Z?)?)$/i;
/** LimeSurvey's stand-in for a time that it does not keep, and the zeros of Unix and of spreadsheets. */
const STAND_IN_DAYS = [1980, 1970, 1900].map((year) => Date.UTC(year, 0, 1));
const END_OF_STAND_INS = Date.UTC(1981, 0, 1);
/** LimeSurvey's, as a spreadsheet counts days. Among other numbers than such days, it is a number of seconds. */
const STAND_IN_SERIAL = /^29221([.,]0+)?$/;
const RECENT_SERIAL = /^[3-5]\d{4}[.,]\d{5,}$/;
/** Spares most cells a second parse. */
const HAS_OLD_YEAR = /19(00|70|80)|\b0?1\D0?1\D[78]0\b/;

/**
 * Returns a test for the blanked ones among a column's cells. In a column that counts from a stand-in day, as
 * `1970-01-01 00:00:00` and `1970-01-01 00:00:05` do, that day's midnight is a time like the others.
 */
export function blankTest(texts: string[]): (text: string) => boolean {
  if (texts.every((text) => STAND_IN_SERIAL.test(text) || RECENT_SERIAL.test(text)))
    return (text) => STAND_IN_SERIAL.test(text);
  const standIns = new Set<string>();
  for (const text of new Set(texts.filter((one) => HAS_OLD_YEAR.test(one)))) {
    const time = parseTime(text);
    const day = time?.kind === 'stamp' ? time.date?.dmy : undefined;
    if (time?.kind !== 'stamp' || day === undefined || day >= END_OF_STAND_INS) continue;
    if (time.clockMs || !STAND_IN_DAYS.includes(day)) return (one) => MASK.test(one);
    standIns.add(text);
  }
  return (text) => standIns.has(text) || MASK.test(text);
}

/** `evidence` completes "the times were blanked: …". */
export function blankedFault(path: string, name: string, evidence: string): UsageError {
  return new UsageError(
    `${path}: the export's times ${name && `in ${JSON.stringify(name)} `}were blanked: ${evidence}`,
    'use an export that has the real times (LimeSurvey keeps them only if "Date stamp" is on), or describe the crowd with --burst',
  );
}
