import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Note } from '../../runner/core/notes.ts';
import { missingApiIn } from '../../runner/engines/light/missing-apis.ts';
import { fromWire, toWire } from '../../runner/engines/light/values.ts';
import { differingCalls, skippedWaits } from '../../runner/recording/proof/light.ts';

const call = (name: string, from = 0, to = 1): Note => ({
  kind: 'call',
  noun: 'method',
  name,
  from,
  to,
  step: undefined,
  failed: false,
  code: 'ok',
  isOwn: true,
});
const step = (from: number, to: number): Note => ({
  kind: 'step',
  name: 'submit',
  from,
  to,
  failed: false,
  response: to - from,
});

test("a value comes back from Playwright's protocol as it went", () => {
  const values = fc.anything({ withBigInt: true, key: fc.stringMatching(/^[a-z]{1,5}$/) });
  fc.assert(
    fc.property(values, (value) => {
      expect(fromWire(JSON.parse(JSON.stringify(toWire(value))), [])).toEqual(value);
    }),
    { seed: 1 },
  );
});

test.each([
  ['ReferenceError: AudioContext is not defined', 'AudioContext'],
  ['TypeError: (window.AudioContext || window.webkitAudioContext) is not a constructor', 'AudioContext'],
  ["TypeError: Cannot read properties of null (reading 'createShader')", 'createShader'],
  ['ReferenceError: jQuery is not defined', undefined],
  ['TypeError: answers.map is not a function', undefined],
  ["TypeError: Cannot read properties of undefined (reading 'subscribe')", undefined],
])('%s is for want of %s', (text, api) => {
  expect(missingApiIn(text)).toBe(api);
});

test("light users' calls differ if they leave out, repeat or add one, but not by a branch", () => {
  const [save, log] = [call('save'), call('log')];
  const browsers = [[save], [save, call('rare')]];
  expect(differingCalls(browsers, [[save], [save, log]])).toEqual([]);
  expect(differingCalls(browsers, [[save], []])).toEqual([
    'every browser sent the method save, and a light user did not',
  ]);
  expect(differingCalls(browsers, [[save, save]])).toEqual([
    'every browser sent the method save 1 time, and a light user 2',
  ]);
  expect(differingCalls(browsers, [[save, log]])).toEqual([
    'every light user sent the method log, and no browser did',
  ]);
});

test('light users differ if their step ends before the call that browsers wait for', () => {
  const browsers = [[step(0, 610), call('save', 5, 605)]];
  expect(skippedWaits(browsers, [[step(0, 604), call('save', 2, 602)]])).toEqual([]);
  expect(skippedWaits(browsers, [[step(0, 3), call('save', 2, 602)]])).toEqual([
    'every browser waited for save in the step "submit", and no light user did',
  ]);
});
