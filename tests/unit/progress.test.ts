import { expect, test } from 'vitest';
import { foldRepeated } from '../../runner/core/repeated.ts';
import { Progress } from '../../runner/outputs/progress.ts';

test('the summary repeats no warning that is on the screen, unless it has more to say', () => {
  const progress = new Progress({ write: () => true } as unknown as NodeJS.WriteStream);
  const printed = ['json.a varies.', 'json.b varies.'];
  for (const warning of printed) progress.print(`! ${warning}`);
  const shown = (warnings: string[]) => foldRepeated(warnings).map(progress.hasShown);
  expect(shown(printed.map((warning) => `In the recording: ${warning}`))).toEqual([true]);
  expect(shown([...printed, 'json.c varies.', 'Another.'])).toEqual([false, false]);
});
