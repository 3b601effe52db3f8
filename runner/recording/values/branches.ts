// The test by which a replay chooses between the things that the visits sent in one slot.
import type { Visits } from '../capture/align.ts';
import type { Code } from '../code/code.ts';
import type { Slot } from './origins.ts';
import type { ReplayScope } from './scope.ts';

/** The expression that holds for replays like `visits`, which sent the field `key` or another shape in the slot. */
export function conditionFor(
  scope: ReplayScope,
  visits: Visits,
  { samples, where }: Slot<unknown>,
  key = '',
): Code {
  const condition = scope.conditions.of(visits, new Set(samples.map(({ visit }) => visit)));
  if (condition.isExact) return condition;
  const { test, holders } = scope.assignments.testFor(visits, samples, key) ?? {};
  if (test && holders)
    return holders.size > visits.size ? [test, ' && ', scope.conditions.of(visits, holders)] : test;
  if (scope.assignments.decided(visits, samples, key))
    scope.flaws.push(
      `the app chose what each browser sent at ${where}, as a random assignment does, and no way was found for a replay to read its own`,
    );
  return condition;
}

/** The test for the slot's first value, if the app's assignment decided each of its values. */
export function assignedTest(scope: ReplayScope, { samples }: Slot): Code | undefined {
  const tests = [];
  for (const value of new Set(samples.map((one) => one.value))) {
    const visits = new Set(samples.filter((one) => one.value === value).map(({ visit }) => visit));
    const found = scope.assignments.testFor(visits, samples);
    if (!found) return undefined;
    tests.push(found.test);
  }
  return tests[0];
}
