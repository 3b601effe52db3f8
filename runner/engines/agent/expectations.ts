// What a goal asks of the elements that its selector finds. Nothing here touches a page.
import type { Expectation, Goal } from './protocol.ts';

export function isAboutAll(goal: Goal): boolean {
  return goal.kind === 'expect' && /^to\.have\.count$|\.array$/.test(goal.options.expression);
}

/** With no element, only the matchers that are about absence can pass. */
export function passesWithout({ expression, isNot }: Expectation): boolean {
  return (isNot ? /^to\.be\.(visible|attached|in\.viewport)$/ : /^to\.be\.(hidden|detached)$/).test(
    expression,
  );
}

/** Whether the goal holds where the selector finds nothing. */
export function isMetByNothing(goal: Goal): boolean {
  if (goal.kind !== 'expect') return goal.kind === 'state' && /hidden|detached/.test(goal.state);
  const { expectedNumber, expectedText, isNot } = goal.options;
  return isAboutAll(goal)
    ? ((expectedText?.length ?? expectedNumber) === 0) !== isNot
    : passesWithout(goal.options);
}
