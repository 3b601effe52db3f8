const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** Hours ahead of UTC. */
// prettier-ignore
const OFFSETS = new Map(Object.entries({
  Z: 0, UT: 0, UTC: 0, GMT: 0, WET: 0, WEST: 1, BST: 1, CET: 1, CEST: 2, MEZ: 1, MESZ: 2, EET: 2, EEST: 3, MSK: 3,
  NST: -3.5, NDT: -2.5, AST: -4, ADT: -3, EST: -5, EDT: -4, CST: -6, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7,
  AKST: -9, AKDT: -8, HST: -10, BRT: -3, WAT: 1, SAST: 2, EAT: 3, PKT: 5, SGT: 8, HKT: 8, JST: 9, KST: 9,
  AWST: 8, ACST: 9.5, ACDT: 10.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13,
}));

const REGIONS = new Map(
  Object.entries({
    ET: 'America/New_York',
    CT: 'America/Chicago',
    MT: 'America/Denver',
    PT: 'America/Los_Angeles',
  }),
);

/** Abbreviations with several meanings, and the company in which each has the meaning above. */
const COMPANIONS = new Map(
  Object.entries({ CST: /^[ECMP][SD]T$/, AST: /^[AE][SD]T$/, BST: /^(GMT|UTC|Z|CES?T)$/ }),
);

/** Turns a clock's reading, in ms as if it were UTC, into the instants at which it showed that: earliest first. */
export type Zone = (wallMs: number) => number[];

export function isZoneAbbreviation(word: string): boolean {
  return OFFSETS.has(word.toUpperCase()) || REGIONS.has(word) || /^[A-Z]{2,4}T$/.test(word);
}

/** The zone that an offset, an abbreviation or an IANA name stands for, among the `others` of the same file. */
export function zoneNamed(name: string, others: string[]): Zone | undefined {
  const offset = /^([+-])(\d\d):(\d\d)$/.exec(name);
  if (offset) return fixed(Number(`${offset[1]}1`) * (Number(offset[2]) + Number(offset[3]) / 60));
  if (name.includes('/') || REGIONS.has(name)) return region(REGIONS.get(name) ?? name);
  const hours = OFFSETS.get(name);
  const companions = COMPANIONS.get(name);
  const certain = !companions || others.some((other) => other !== name && companions.test(other));
  if (hours !== undefined && certain) return fixed(hours);
  // Only the gaps between times matter, so a zone that all of them share need not be known.
  return others.every((other) => other === name) ? fixed(0) : undefined;
}

function fixed(hours: number): Zone {
  return (wallMs) => [wallMs - Math.round(hours * HOUR_MS)];
}

function region(timeZone: string): Zone | undefined {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return undefined;
  }
  // Intl is slow, and clocks change only on the quarter hour.
  const known = new Map<number, number>();
  const offsetAt = (instantMs: number): number => {
    const quarter = Math.floor(instantMs / (HOUR_MS / 4));
    if (!known.has(quarter)) {
      const [, sign = '+', hours = 0, minutes = 0] =
        /GMT([+-])(\d\d):(\d\d)/.exec(format.format(instantMs)) ?? [];
      known.set(quarter, Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000);
    }
    return known.get(quarter)!;
  };
  return (wallMs) => {
    const [before, after] = [offsetAt(wallMs - DAY_MS), offsetAt(wallMs + DAY_MS)];
    if (before === after) return [wallMs - before];
    const fitting = [before, after].filter((offset) => offsetAt(wallMs - offset) === offset);
    return (fitting.length > 0 ? fitting : [before]).map((offset) => wallMs - offset);
  };
}
