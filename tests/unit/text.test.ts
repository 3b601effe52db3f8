import { expect, test } from 'vitest';
import { foldRepeated, likenessOf } from '../../runner/core/repeated.ts';
import { describeError } from '../../runner/core/failure.ts';
import { scrubber } from '../../runner/redaction/scrub.ts';
import { secretsIn } from '../../runner/redaction/secrets.ts';
import { stripControls, table } from '../../runner/outputs/text.ts';

test('secrets are found by their names and in URLs', () => {
  const found = secretsIn({
    API_TOKEN: 'tok-123456',
    MONGO_URL: 'mongodb://u:hunter22@db/x',
    HOME: '/home/ann',
    headers: { Authorization: 'Bearer abcdef' },
    cookie: 'no',
  });
  expect(found).toEqual(expect.arrayContaining(['tok-123456', 'hunter22', 'abcdef']));
  expect(found).not.toEqual(expect.arrayContaining([expect.stringMatching(/^(no|\/home\/ann)$/)]));
});

test("secrets, a row's values and URLs' credentials and queries are taken out, however they are spelt", () => {
  const scrub = scrubber(['p@ss (1)'], { name: "Ann O'Neil", age: '7' });
  expect(scrub(`p@ss (1) /u/Ann%20O'Neil getByText('Ann O\\'Neil') 7 http://u:pw@host/a?token=x end`)).toBe(
    "<secret> /u/<name> getByText('<name>') 7 http://host/a end",
  );
});

test("an error keeps what was awaited and why it failed, and not Playwright's log of what was typed", () => {
  const log = `locator.fill: Timeout 500ms exceeded.\nCall log:\n  - waiting for getByLabel('Password')\n  - fill("hunter2")\n  - element is not editable\n`;
  expect(describeError(new Error(log))).toBe(
    "locator.fill: Timeout 500ms exceeded; waiting for getByLabel('Password'); element is not editable",
  );
  expect([describeError('text'), describeError({ code: 7 }), describeError(new TypeError('bad'))]).toEqual([
    'text',
    'Threw { code: 7 }',
    'TypeError: bad',
  ]);
});

test('text from the app cannot drive the terminal', () => {
  expect(stripControls('a\u001b[2Jb\u001b]0;title\u0007c\rd\ne\u009bf')).not.toMatch(/\p{Cc}|title/u);
});

test('columns line up in any script', () => {
  expect(
    table(
      [
        ['step', 'n'],
        ['送信', '10'],
      ],
      (_, text) => text,
    ),
  ).toEqual(['step   n', '送信  10']);
});

test('so are the lines of a value, and the strings in a cell of JSON', () => {
  const scrub = scrubber([], {
    name: "O'Neil, Ann",
    address: '12 Elm Street\nLeeds',
    login: '{"password":"hunter22"}',
  });
  expect(scrub(`/u/${encodeURIComponent("O'Neil, Ann")} 12 Elm Street password hunter22`)).toBe(
    '/u/<name> <address> password <login>',
  );
});

test('warnings that differ only in a value are given once, with a count, and those about other things stay apart', () => {
  const fields = Array.from({ length: 69 }, (_, index) => `POST /save: json.trials[${index}].rt varies.`);
  const probes = ['Probe "db1" was lost.', 'Probe "db2" was lost.'];
  const folded = foldRepeated([...fields, ...probes, ...probes, 'Worker 1 died.', 'Worker 2 died.']);
  expect(folded).toEqual([
    `${fields[0]} (69 like this; the others have json.trials[1].rt, json.trials[2].rt, json.trials[3].rt, …)`,
    ...probes,
    'Worker 1 died. (2 like this; the others have 2)',
  ]);
  expect(likenessOf(folded[0]!)).toBe(likenessOf(fields[5]!));
});
