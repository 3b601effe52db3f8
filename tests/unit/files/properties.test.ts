import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readArrivals } from '../../../runner/config/files/arrivals.ts';
import { readData } from '../../../runner/config/files/data.ts';
import { UsageError } from '../../../runner/core/errors.ts';
import { save } from './scratch.ts';

const RUNS = { seed: 20_240_314, numRuns: 300 };

const awkwardText = fc.string({ unit: fc.constantFrom(...'abé07 ,;\t|"\n#😀'), maxLength: 8 });

test('a table comes back as it was written, whatever its delimiter, line ends and encoding', async () => {
  const row = fc.tuple(awkwardText, awkwardText, awkwardText).filter((cells) => cells.some(Boolean));
  await fc.assert(
    fc.asyncProperty(
      fc.array(row, { minLength: 1, maxLength: 8 }),
      fc.constantFrom(['user', 'password', 'note'], ['left', 'middle', 'right']),
      fc.constantFrom(',', ';', '\t', '|'),
      fc.constantFrom('\n', '\r\n', '\r'),
      fc.constantFrom<BufferEncoding>('utf8', 'utf16le'),
      async (rows, header, delimiter, lineEnd, encoding) => {
        const quote = (cell: string): string =>
          cell.includes(delimiter) || /["\n]|^\s|\s$/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
        const text = [header, ...rows].map((cells) => cells.map(quote).join(delimiter)).join(lineEnd);
        // Without its mark, a few bytes of UTF-16 punctuation do not show their byte order.
        const table = await readData(
          save(Buffer.from(encoding === 'utf8' ? text : `\uFEFF${text}`, encoding)),
        );
        expect(table.columns).toEqual(header);
        expect(Array.from({ length: table.size }, (_, index) => Object.values(table.row(index)))).toEqual(
          rows,
        );
      },
    ),
    RUNS,
  );
});

test('JSON values agree with JSON.stringify', async () => {
  await fc.assert(
    fc.asyncProperty(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom(0, 2), async (value, indent) => {
      const table = await readData(save(JSON.stringify([{ value }], null, indent), 'file.json'));
      const expected = typeof value === 'string' ? value : value === null ? '' : JSON.stringify(value);
      expect(table.row(0)).toEqual({ value: expected });
    }),
    RUNS,
  );
});

test('instants come back from each way in which JavaScript writes them', async () => {
  const inZone = (locale: string, timeZone: string, month: 'numeric' | 'long'): ((ms: number) => string) => {
    const date = { year: 'numeric', month, day: 'numeric' } as const;
    const time = { hour: 'numeric', minute: '2-digit', second: '2-digit' } as const;
    const format = new Intl.DateTimeFormat(locale, { ...date, ...time, timeZone, timeZoneName: 'short' });
    return (ms) => format.format(ms);
  };
  const spellings: ((ms: number) => string)[] = [
    String,
    (ms) => new Date(ms).toISOString(),
    (ms) => new Date(ms).toUTCString(),
    inZone('en-US', 'America/Los_Angeles', 'long'),
    inZone('en-US', 'Asia/Kolkata', 'long'),
    inZone('en-GB', 'Europe/Paris', 'long'),
    inZone('de', 'Europe/Berlin', 'numeric'),
    inZone('fr', 'Europe/Paris', 'long'),
    inZone('es', 'Europe/Madrid', 'long'),
  ];
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.integer({ min: 1.5e9, max: 1.9e9 }), { minLength: 1, maxLength: 6 }),
      fc.constantFrom(...spellings),
      async (seconds, spell) => {
        const { timesMs } = await readArrivals(
          save(seconds.map((second) => spell(second * 1000)).join('\n')),
        );
        const sorted = seconds.toSorted((a, b) => a - b);
        expect(timesMs).toEqual(sorted.map((second) => (second - sorted[0]!) * 1000));
      },
    ),
    RUNS,
  );
});

test('any text is either read or refused with a hint', async () => {
  const pieces = [
    ...',;\t"\n\n\n[]{}:#\\ ',
    'start',
    'id',
    '1',
    '2.5',
    '9:15',
    '3/4/24',
    'PDT',
    '"a":',
    'sep=',
  ];
  await fc.assert(
    fc.asyncProperty(fc.array(fc.constantFrom(...pieces), { maxLength: 14 }), async (parts) => {
      const path = save(parts.join(''));
      const refused = (error: unknown): undefined => {
        if (!(error instanceof UsageError && error.hint)) throw error;
      };
      await readData(path).then((table) => table.row(table.size - 1), refused);
      const arrivals = await readArrivals(path).catch(refused);
      if (arrivals) expect(arrivals.timesMs[0] === 0 && arrivals.timesMs.every(Number.isFinite)).toBe(true);
    }),
    { ...RUNS, numRuns: 500 },
  );
});
