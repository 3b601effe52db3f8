import { expect, test } from 'vitest';
import type { Summary } from '../../runner/core/summary.ts';
import { generatorState } from '../../runner/outputs/summary.ts';

test.each([
  ['a crowd that fills half of the cores', false, 100, 2, 14, /^not saturated, but busy/],
  ['the same crowd on a larger machine', false, 100, 8, 14, /^not saturated$/],
  ['a busy machine whose pages answer at once', false, 100, 2, 4, /^not saturated$/],
  ['protocol users, who have no pages', false, 100, 2, null, /^not saturated$/],
  ['a run too short for a sample', false, null, 0, 14, /^not saturated$/],
  ['a saturated generator', true, 190, 2, 90, /^SATURATED$/],
])("the terminal's word on the generator: %s", (_, saturated, mean, cores, p95, expected) => {
  const generator = { saturated, cpu: { mean }, cores, pageDelay: { p95 } } as Summary['generator'];
  expect(generatorState(generator)).toMatch(expected);
});
