/** A number as written, which may depend on the decimal mark: `1,234` is about one, or over a thousand. */
export interface Numeral {
  withPoint?: number;
  withComma?: number;
  /** The unit that a suffix names, as in `250ms`. */
  unitMs?: number;
}

const WITH_POINT = /^[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[, '’]\d{3})+)(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?$/i;
const WITH_COMMA = /^[-+]?(?:\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d+)?(?:e[-+]?\d{1,2})?$/i;

const UNITS: [spelling: RegExp, ms: number][] = [
  [/^(ms|msecs?|millis|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  [/^(m|mins?|minutes?)$/i, 60_000],
  [/^(h|hrs?|hours?)$/i, 3_600_000],
];

export function unitMsOf(word: string): number | undefined {
  return UNITS.find(([spelling]) => spelling.test(word))?.[1];
}

export function parseNumeral(value: string): Numeral | undefined {
  if (value.length > 40) return undefined;
  const suffix = /(?<=\d) ?([a-z]+)$/i.exec(value);
  const unitMs = suffix ? unitMsOf(suffix[1]!) : undefined;
  const digits = suffix && unitMs ? value.slice(0, suffix.index) : value;
  const withPoint = WITH_POINT.test(digits) ? Number(digits.replace(/[, '’]/g, '')) : undefined;
  const withComma = WITH_COMMA.test(digits)
    ? Number(digits.replace(/[. '’]/g, '').replace(',', '.'))
    : undefined;
  return withPoint === undefined && withComma === undefined ? undefined : { withPoint, withComma, unitMs };
}
