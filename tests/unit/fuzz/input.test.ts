// The parsers of what the user writes.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseTime, tidy } from '../../../runner/config/files/time-cell.ts';
import { parseThreshold, splitThreshold } from '../../../runner/gate/parse.ts';
import { UsageError } from '../../../runner/core/errors.ts';
import { MAX_DURATION_MS, parseDuration, parseRate } from '../../../runner/core/duration.ts';
import { runs } from './runs.ts';

const HUGE = '9'.repeat(400);

function textOf(pieces: string[], maxLength: number): fc.Arbitrary<string> {
  return fc.string({ unit: fc.constantFrom(...pieces), maxLength, size: 'max' });
}

/** Undefined if it is refused, which it must be with a hint. */
function unlessRefused<Value>(parse: () => Value): Value | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof UsageError && error.hint) return undefined;
    throw error;
  }
}

test('a duration is the sum of its parts, and is refused past 24 days', () => {
  const UNITS = { ms: 1, s: 1000, sec: 1000, m: 60_000, Minutes: 60_000, h: 3_600_000 };
  const part = fc.tuple(fc.nat(99_999), fc.constantFrom('', ' '), fc.constantFrom(...Object.entries(UNITS)));
  fc.assert(
    fc.property(fc.array(part, { minLength: 1, maxLength: 3 }), (parts) => {
      const text = parts.map(([hundredths, gap, [unit]]) => `${hundredths / 100}${gap}${unit}`).join('');
      const ms = parts.reduce((sum, [hundredths, , [, unitMs]]) => sum + hundredths * unitMs, 0) / 100;
      expect(unlessRefused(() => parseDuration(text, 'x'))).toBe(ms > 24 * 86_400_000 ? undefined : ms);
    }),
    runs(500),
  );
});

test('any text is a usable duration or rate, or is refused', () => {
  const text = textOf([...'015./ -+,smhde', 'ms', 'Infinity', 'NaN', '٣', '0.0001', HUGE], 6);
  fc.assert(
    fc.property(text, (given) => {
      const ms = unlessRefused(() => parseDuration(given, 'x')) ?? 0;
      expect(ms >= 0 && ms <= MAX_DURATION_MS).toBe(true);
      const rate = unlessRefused(() => parseRate(given, 'x'));
      if (rate === undefined) return;
      expect(rate >= 0 && rate < Infinity).toBe(true);
      expect(rate === 0).toBe(!/^[^/]*[1-9]/.test(given));
    }),
    { ...runs(3000), examples: [[`${HUGE}/s`], [`1/${HUGE}s`], [`${HUGE}/${HUGE}s`]] },
  );
});

test('any text is a threshold that can be stored and means the same when read again, or is refused', () => {
  const metric = fc.constantFrom(
    'step',
    'visit.failed',
    'memory',
    'cpu',
    'custom',
    'mine',
    'constructor',
    '__proto__',
    '',
  );
  const tags = fc.oneof(
    fc.constant(''),
    textOf([...'{}:,"\\ a\n', 'name:', 'probe:', '__proto__'], 6).map((inner) => `{${inner}}`),
  );
  const aggregate = fc.constantFrom(
    'max',
    'rate',
    'count',
    'p(95)',
    'p(0)',
    'p(101)',
    'p(N)',
    'p',
    'toString',
  );
  const limit = textOf([...'015.e-% :', '1e308', 'GB', 'ms', 'constructor', HUGE], 3);
  const text = fc.tuple(
    metric,
    tags,
    fc.constant(':'),
    aggregate,
    fc.constantFrom('<', '>=', '===', '!=', '=', '=>'),
    limit,
  );
  fc.assert(
    fc.property(
      text.map((parts) => parts.join('')),
      (given) => {
        const threshold = unlessRefused(() => parseThreshold(...splitThreshold(given)));
        if (!threshold) return;
        expect(JSON.parse(JSON.stringify(threshold))).toEqual(threshold);
        expect(['<', '<=', '>', '>=', '==', '!=']).toContain(threshold.operator);
        expect(parseThreshold(threshold.metricText, threshold.testText)).toEqual(threshold);
      },
    ),
    { ...runs(4000), examples: [['memory: max<1e308GB']] },
  );
});

test('any cell is a time whose parts are finite and on the calendar, or is none', () => {
  const pieces = [
    ...'0129:./-, TZ+e',
    '24',
    '30',
    '61',
    '2024',
    '9999',
    '20240230',
    '09:15',
    ':03',
    'Feb',
    'pm',
    'PDT',
    'ms',
    'Europe/Paris',
    '２',
    '年',
  ];
  fc.assert(
    fc.property(textOf(pieces, 10), (text) => {
      const time = parseTime(tidy(text));
      if (!time) return;
      const days = time.kind === 'stamp' ? Object.values(time.date ?? {}) : [];
      const numbers = (
        time.kind === 'stamp' ? [time.clockMs, ...days] : [time.withPoint, time.withComma]
      ).filter((one) => one !== undefined);
      expect(numbers.length > 0 && numbers.every(Number.isFinite)).toBe(true);
      if (time.kind === 'stamp' && time.date) expect(time.clockMs ?? 0).toBeLessThanOrEqual(86_400_000);
    }),
    runs(3000),
  );
});

test('an ISO time with any digits is read as Date reads it, or is none because there is no such day', () => {
  const two = (most: number) => fc.nat(most).map((number) => String(number).padStart(2, '0'));
  fc.assert(
    fc.property(
      fc.integer({ min: 1900, max: 2100 }),
      two(13),
      two(32),
      two(23),
      two(59),
      two(59),
      (year, month, day, ...clock) => {
        const text = `${year}-${month}-${day}T${clock.join(':')}Z`;
        const time = parseTime(text);
        const ms = time?.kind === 'stamp' ? time.date!.ymd! + time.clockMs! : undefined;
        expect(ms).toBe(
          new Date(text).toJSON()?.startsWith(text.slice(0, 10)) ? Date.parse(text) : undefined,
        );
      },
    ),
    runs(1000),
  );
});
