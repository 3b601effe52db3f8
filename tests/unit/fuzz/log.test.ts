// The reader of a run's log, on a real one that failed.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { UsageError } from '../../../runner/core/errors.ts';
import type { Summary } from '../../../runner/core/summary.ts';
import { Feed } from '../../../runner/outputs/feed.ts';
import { openRun, withCorruptionError } from '../../../runner/storage/open.ts';
import { expectCountsToAddUp } from '../../support/aftermath.ts';
import { folder, save } from '../files/scratch.ts';
import { runs } from './runs.ts';

const LOG = readFileSync(new URL('../../samples/stored/run/events.jsonl', import.meta.url));
const LINES = LOG.toString().trimEnd().split('\n');
const line = fc.nat(LINES.length - 1);

/** Undefined if it is refused. */
async function summaryOf(log: string | Buffer): Promise<Summary | undefined> {
  save(log, 'events.jsonl');
  try {
    return await withCorruptionError(
      folder,
      async () => new Feed(await openRun(folder)).archive().view.summary,
    );
  } catch (error) {
    if (error instanceof UsageError && error.hint) return undefined;
    throw error;
  }
}

test('cut at any byte after its first line, it opens as interrupted, and its counts add up', async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: Buffer.byteLength(LINES[0]!), max: LOG.length - 2 }),
      async (length) => {
        const summary = await summaryOf(LOG.subarray(0, length));
        expect(summary?.status).toBe('interrupted');
        expectCountsToAddUp(summary!);
      },
    ),
    runs(40),
  );
});

test('with a stretch of bytes overwritten, or lines lost or doubled, it is refused or has no verdict', async () => {
  const overwritten = fc
    .tuple(fc.nat(LOG.length - 2), fc.integer({ min: 1, max: 4096 }))
    .map(([at, length]) => Buffer.from(LOG).fill(0, at, Math.min(LOG.length, at + length)));
  const lost = fc
    .tuple(line, fc.integer({ min: 1, max: 5 }))
    .map(([at, count]) => LINES.toSpliced(at, count).join('\n'));
  const doubled = line.map((at) => LINES.toSpliced(at, 0, LINES[at]!).join('\n'));
  await fc.assert(
    fc.asyncProperty(fc.oneof(overwritten, lost, doubled), async (log) => {
      expect([undefined, 'interrupted']).toContain((await summaryOf(log))?.status);
    }),
    runs(60),
  );
});

test('with any one value replaced, it is refused or opens, and never hangs', async () => {
  const odd = fc.constantFrom(
    undefined,
    null,
    -1,
    0.5,
    1e9,
    1e300,
    '',
    'text',
    '__proto__',
    true,
    [],
    {},
    [[]],
    [null],
  );
  const replaced = (value: any, path: number[], by: unknown): unknown => {
    const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
    if (keys.length === 0 || path.length === 0) return by;
    const key = keys[path[0]! % keys.length]!;
    return Object.assign(value, { [key]: replaced(value[key], path.slice(1), by) });
  };
  await fc.assert(
    fc.asyncProperty(
      fc.oneof(fc.constant(0), line),
      fc.array(fc.nat(), { minLength: 1, maxLength: 8, size: 'max' }),
      odd,
      async (at, path, by) => {
        const changed = JSON.stringify(replaced(JSON.parse(LINES[at]!), path, by));
        const summary = await summaryOf(LINES.with(at, changed).join('\n'));
        if (summary) expect(summary.visits.started).toEqual(expect.any(Number));
      },
    ),
    runs(100),
  );
});

test('line ends of Windows, a byte order mark and an event of a later version change nothing', async () => {
  const edited = `\uFEFF${[...LINES, '', '{"type":"from-the-future"}'].join('\r\n')}`;
  const whole = await summaryOf(LOG);
  expect(whole?.status).toBe('failed');
  expect(await summaryOf(edited)).toEqual(whole);
});

test('a second may come a day after those before it, and no later', async () => {
  const withGap = (seconds: number) =>
    summaryOf(`${LINES[0]}\n{"type":"lost","second":${seconds},"message":""}`);
  expect([(await withGap(86_400))?.status, await withGap(86_401)]).toEqual(['interrupted', undefined]);
});
