import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isBlocked } from '../../runner/core/hosts.ts';
import { keysAskedBy } from '../../runner/survey/keys.ts';
import { studyUrl } from '../../runner/survey/prolific.ts';

test.each([
  ['Press F or J', 'f j'],
  ['Press F for a word, J for a non-word', 'f j'],
  ['press "e" if it is a face and ‘i’ if it is a house', 'e i'],
  ['If the circle is blue, press the letter F on the keyboard as fast as you can.', 'f'],
  ['Press the A key for yes, or the L key for no.', 'a l'],
  ['Press A for a match and L otherwise', 'a l'],
  ['Press 1, 2 or 3 within 5 seconds.', '1 2 3'],
  ['Press y/n', 'y n'],
  ['Use the left and right arrow keys.', 'ArrowLeft ArrowRight'],
  ['Hit the space bar when you see a dog', 'Space'],
  ['Press a key when you see a dog', 'Space'],
  ['Do not press F.', ''],
  ['I read the press, and I like a paper of 8 pages', ''],
  ['Plan B for the bus', ''],
])('"%s" is answered with %s', (line, keys) => {
  const { answers, onward } = keysAskedBy([line]);
  expect([answers.join(' '), onward]).toEqual([keys, undefined]);
});

test.each([
  ['Press F or J in each trial. Press any key to begin.', 'Space', false],
  ['When you are ready, press Enter.', 'Enter', false],
  ['Press the left arrow to go back, or the right arrow to continue', 'ArrowRight', false],
  ['Thank you! Press Q to finish.', 'q', true],
])('"%s" is left with %s', (line, onward, finishes) => {
  expect(keysAskedBy([line])).toMatchObject({ onward, finishes });
});

test('whatever a page says, only keys that Playwright knows are pressed', () => {
  const word = fc.oneof(
    fc.string({ unit: 'grapheme', maxLength: 2 }),
    fc.constantFrom('press', 'or', 'key', 'to begin'),
  );
  fc.assert(
    fc.property(fc.array(word), (words) => {
      const { answers, onward = 'Space' } = keysAskedBy([words.join(' ')]);
      for (const key of [...answers, onward]) expect(key).toMatch(/^([a-z\d]|Space|Enter|Arrow\w+)$/);
    }),
    { seed: 1 },
  );
});

test.each([
  ['/s?own=1', '/s?own=1&PROLIFIC_PID=p&STUDY_ID=s'],
  ['/s?PROLIFIC_PID=old', '/s?PROLIFIC_PID=p&STUDY_ID=s'],
  ['/s?label={{%PROLIFIC_PID%}}', '/s?label=p'],
  ['/{{%STUDY_ID%}}?label=%7B%7B%25PROLIFIC_PID%25%7D%7D', '/s?label=p'],
])('Prolific opens %s as %s', (given, opened) => {
  expect(studyUrl(new URL(given, 'http://app.test'), { PROLIFIC_PID: 'p', STUDY_ID: 's' })).toBe(
    `http://app.test${opened}`,
  );
});

test("all of Prolific's hosts are blocked, whatever the config says", () => {
  const hosts = ['app.prolific.com', 'APP.prolific.co.', 'prolific.ac', 'notprolific.com', 'prolific.co.uk'];
  for (const allow of [null, ['*']])
    expect(hosts.filter((host) => isBlocked({ block: [], allow }, host))).toEqual(hosts.slice(0, 3));
});
