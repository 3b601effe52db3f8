// The readers of studies, histories and profiles, and of the flags whose values have a grammar.
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_RULES } from '../../../runner/analysis/comparison/rules.ts';
import { breakDown } from '../../../runner/analysis/profiles/breakdown.ts';
import { fromFolded } from '../../../runner/analysis/profiles/folded.ts';
import { hottestFunction } from '../../../runner/analysis/profiles/hottest.ts';
import { trendOf } from '../../../runner/analysis/trend/trend.ts';
import { overlayAllow } from '../../../runner/config/allow.ts';
import { parseDisruption } from '../../../runner/config/disruptions.ts';
import { UsageError } from '../../../runner/core/errors.ts';
import { readStorageState } from '../../../runner/engines/protocol/storage-state.ts';
import { renderStudy, studyCsv, studyMarkdown } from '../../../runner/outputs/study.ts';
import { listRuns } from '../../../runner/storage/list-runs.ts';
import { readStudy } from '../../../runner/storage/read-study.ts';
import { studyOfRun } from '../../../runner/storage/study.ts';
import { HistoryReader } from '../../../runner/storage/trend.ts';
import { folder, save } from '../files/scratch.ts';
import { runs } from './runs.ts';

const stored = (name: string) =>
  readFileSync(new URL(`../../samples/stored/${name}`, import.meta.url), 'utf8');

/** The JSON with one of its values, at most `depth` levels down, replaced or taken out. */
function damaged(json: string, depth: number): fc.Arbitrary<string> {
  const pathsIn = (value: unknown, path: string[]): string[][] =>
    typeof value === 'object' && value !== null && path.length < depth
      ? Object.entries(value).flatMap(([key, inner]) => [[...path, key], ...pathsIn(inner, [...path, key])])
      : [];
  const replacement = fc.constantFrom(
    undefined,
    null,
    '',
    'x',
    -1,
    1e300,
    true,
    [],
    [null],
    {},
    { toString: 1 },
  );
  return fc.tuple(fc.constantFrom(...pathsIn(JSON.parse(json), [])), replacement).map(([path, value]) => {
    const copy = JSON.parse(json);
    path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)!] = value;
    return JSON.stringify(copy);
  });
}

function unlessRefused(work: () => void): void {
  try {
    work();
  } catch (error) {
    if (!(error instanceof UsageError && error.hint)) throw error;
  }
}

test.each(['study', 'capacity'])(
  'a damaged %s is refused or shown, and harms neither its runs nor a list',
  (name) => {
    mkdirSync(join(folder, name));
    fc.assert(
      fc.property(damaged(stored(`${name}/study.json`), 5), (json) => {
        save(json, `${name}/study.json`);
        studyOfRun(join(folder, name, 'runs', '1'));
        listRuns(folder);
        unlessRefused(() => {
          const study = readStudy(join(folder, name));
          const shown = studyCsv(study) + studyMarkdown(study) + renderStudy(study, (_, text) => text);
          expect(shown).not.toMatch(/NaN|\[object/);
        });
      }),
      runs(60),
    );
  },
);

test('a damaged baseline is set apart from a history, or is part of it', async () => {
  mkdirSync(join(folder, 'history'));
  const whole = stored('baseline.json');
  save(whole.replace(/"seed": "/g, '$&other'), 'history/baseline-1.json');
  await fc.assert(
    fc.asyncProperty(damaged(whole, 4), async (json) => {
      save(json, 'history/baseline-2.json');
      const history = await new HistoryReader(join(folder, 'history')).read();
      expect(history.found.length + history.unread.length).toBeGreaterThanOrEqual(2);
      for (const { startedAt } of trendOf(history, DEFAULT_RULES).runs)
        expect(Date.parse(startedAt)).not.toBeNaN();
    }),
    runs(25),
  );
});

test('a damaged storageState is read or refused, and is never quoted', () => {
  const cookie = { name: 'sid', value: 'hunter2', domain: 'app', path: '/', expires: -1, secure: false };
  const json = JSON.stringify({
    cookies: [cookie],
    origins: [{ origin: 'http://app', localStorage: [cookie] }],
  });
  const read = (text: string) => readStorageState(save(text, 'state.json'), new URL('http://app'));
  expect(read(`\uFEFF${json}`).cookies.getCookieStringSync('http://app')).toBe('sid=hunter2');
  const byUrl = json.replace('"domain":"app"', '"url":"http://app"');
  expect(read(byUrl).cookies.getCookieStringSync('http://app')).toBe('sid=hunter2');
  expect(() => read(json.replace('"hunter2"', 'hunter2'))).toThrow(/state\.json is not JSON$/);
  fc.assert(
    fc.property(damaged(json, 5), (text) => unlessRefused(() => read(text))),
    runs(60),
  );
});

test("each function of a folded profile has its own samples' time", () => {
  const stack = fc.array(fc.constantFrom('a', 'b', '<module>', 'é x'), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(fc.array(fc.tuple(stack, fc.integer({ min: 1, max: 9 }))), (stacks) => {
      const lines = stacks.map(
        ([names, count]) => `${names.map((name) => `${name} (/my (old) app/x.py:3)`).join(';')} ${count}`,
      );
      const wanted: Record<string, number> = {};
      for (const [names, count] of stacks) wanted[names.at(-1)!] = (wanted[names.at(-1)!] ?? 0) + 10 * count;
      const { functions } = breakDown(fromFolded(lines.join('\n'), 10, 2000));
      expect(Object.fromEntries(functions.map(({ name, ms }) => [name, ms]))).toEqual(wanted);
    }),
    runs(50),
  );
});

test('a profile of a very deep recursion keeps its time and its function', () => {
  const { busyMs, functions, tree } = breakDown(
    fromFolded(`${'walk (/app/x.py:3);'.repeat(5000)}leaf (/app/x.py:9) 7`, 10, 100),
  );
  expect([busyMs, functions[0]?.name, functions[0]?.ms]).toEqual([70, 'leaf', 70]);
  expect(hottestFunction(tree)?.ms).toBe(70);
});

test('a disruption is read as it was written, and any other text is usable or refused', () => {
  const seconds = fc.integer({ min: 1, max: 9999 });
  const parts = fc.array(fc.constantFrom(...'offline reload : @ + % 30 .5 1e9 - s m'.split(' '), ' '), {
    maxLength: 8,
  });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 100 }), seconds, seconds, parts, (percent, at, length, any) => {
      const wanted = { offline: percent / 100, at: 1000 * at, for: 1000 * length };
      expect(parseDisruption(`offline:${percent}%@${at}s+${length}s`)).toEqual(wanted);
      unlessRefused(() => {
        for (const number of Object.values(parseDisruption(`offline${any.join('')}`)))
          expect(number >= 0 && number < Infinity).toBe(true);
      });
    }),
    runs(200),
  );
});

test('any --allow has a name and codes that stand in its text, or is refused', () => {
  const parts = fc.array(fc.constantFrom('__proto__', 'GET /a', ':', ': ', ',', ' ', '*', '403', '\n'), {
    maxLength: 6,
  });
  fc.assert(
    fc.property(parts, (any) =>
      unlessRefused(() => {
        const text = any.join('');
        const words = Object.entries(overlayAllow({}, [text])).flat(2) as string[];
        expect(words.length).toBeGreaterThan(1);
        expect(words.filter((word) => word === '' || !text.includes(word))).toEqual([]);
      }),
    ),
    runs(200),
  );
});
