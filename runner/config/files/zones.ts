// The time zones that an arrivals file may name. Luxon knows offsets and IANA names, but no abbreviations.
import { DateTime, FixedOffsetZone, IANAZone, type Zone } from 'luxon';

export const DAY_MS = 86_400_000;
const QUARTER_HOUR_MS = 900_000;

/** Hours ahead of UTC. */
// prettier-ignore
const OFFSETS = new Map(Object.entries({
  Z: 0, UT: 0, UTC: 0, GMT: 0, WET: 0, WEST: 1, BST: 1, CET: 1, CEST: 2, MEZ: 1, MESZ: 2, EET: 2, EEST: 3, MSK: 3,
  NST: -3.5, NDT: -2.5, AST: -4, ADT: -3, EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7,
  AKST: -9, AKDT: -8, HST: -10, BRT: -3, WAT: 1, SAST: 2, EAT: 3, PKT: 5, SGT: 8, HKT: 8, JST: 9, KST: 9,
  AWST: 8, ACST: 9.5, ACDT: 10.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13,
}));

const REGIONS = new Map([
  ['ET', 'America/New_York'],
  ['CT', 'America/Chicago'],
  ['MT', 'America/Denver'],
  ['PT', 'America/Los_Angeles'],
]);

/** An abbreviation with several meanings has the one in `OFFSETS` only if the file also has a zone that matches this. */
const CONFIRMING_ZONES = new Map([
  ['CST', /^[ECMP][SD]T$/],
  ['AST', /^[AE][SD]T$/],
  ['BST', /^(GMT|UTC|Z|CES?T)$/],
]);

const OFFSET = /^ ?(?:(?:UTC|GMT) ?)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?(?: [A-Z]{3,5}\b)?(?=$|[ [])/i;
const IANA_NAME =
  /\[?\b((?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)\/[\w/+-]+)\]?/;

/** Turns a clock's reading, in ms as if it were UTC, into the instants at which the clock showed it, earliest first. */
export type ZoneConverter = (wallMs: number) => number[];

/** Splits the text after a time of day into its zone and the rest, which may be part of the date. */
export function takeZone(text: string): { zone: string | undefined; rest: string } {
  const offset = OFFSET.exec(text);
  let zone = offset ? `UTC${offset[1]}${offset[2]!.padStart(2, '0')}:${offset[3] ?? '00'}` : undefined;
  zone ??= IANA_NAME.exec(text)?.[1];
  const rest = text
    .slice(offset?.[0].length)
    .replace(IANA_NAME, '')
    .replace(/(?<![\p{L}/-])\p{L}+/gu, (word) => {
      if (!isAbbreviation(word)) return word;
      zone ??= word.toUpperCase();
      return '';
    });
  return { zone, rest };
}

function isAbbreviation(word: string): boolean {
  if (OFFSETS.has(word.toUpperCase()) || REGIONS.has(word)) return true;
  // Some months and weekdays have the shape of a zone.
  return /^[A-Z]{2,4}T$/.test(word) && !/^(O[CKU]T|OTT|SEP?T|MRT|SAT)$/.test(word);
}

/** The converter for an offset, an abbreviation or an IANA name, or undefined if the name's meaning is not certain. */
export function zoneConverter(name: string, namesInFile: string[]): ZoneConverter | undefined {
  const zone = zoneNamed(name, namesInFile);
  if (!zone?.isValid) return undefined;
  // Looking up an offset is slow, and clocks change only on the quarter hour.
  const shiftsByQuarter = new Map<number, number[]>();
  return (wallMs) => {
    const quarterMs = Math.floor(wallMs / QUARTER_HOUR_MS) * QUARTER_HOUR_MS;
    if (!shiftsByQuarter.has(quarterMs)) {
      const local = DateTime.fromMillis(quarterMs, { zone: 'utc' }).setZone(zone, { keepLocalTime: true });
      const shifts = local.getPossibleOffsets().map((instant) => instant.toMillis() - quarterMs);
      shiftsByQuarter.set(
        quarterMs,
        shifts.sort((a, b) => a - b),
      );
    }
    return shiftsByQuarter.get(quarterMs)!.map((shiftMs) => wallMs + shiftMs);
  };
}

function zoneNamed(name: string, namesInFile: string[]): Zone | undefined {
  if (/^UTC[+-]/.test(name)) return FixedOffsetZone.parseSpecifier(name);
  if (name.includes('/') || REGIONS.has(name)) return IANAZone.create(REGIONS.get(name) ?? name);
  const others = namesInFile.filter((other) => other !== name);
  const hours = OFFSETS.get(name);
  const confirming = CONFIRMING_ZONES.get(name);
  const isCertain = !confirming || others.some((other) => confirming.test(other));
  if (hours !== undefined && isCertain) return FixedOffsetZone.instance(hours * 60);
  // Only the gaps between times matter, so a zone that all of them share need not be known.
  return others.length === 0 ? FixedOffsetZone.utcInstance : undefined;
}
