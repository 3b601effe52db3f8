// Checks a goal once, with Playwright's own selector engine and state checks.
import { isAboutAll, passesWithout } from './expectations.ts';
import type { Basis } from './state-time.ts';
import type { ActionGoal, Expectation, Goal, InjectedScript } from './protocol.ts';

/** `about` are the elements whose changes may have brought the state about. */
export type GoalCheck = { met: true; about: Element[] } | { met: false };

export const UNMET: GoalCheck = { met: false };

/** An engine's own check of the element that an action is aimed at. */
export type ActionCheck = (injected: InjectedScript, element: Element, goal: ActionGoal) => GoalCheck;

export function checkStates(injected: InjectedScript, element: Element, { states }: ActionGoal): GoalCheck {
  const isReady = states.every((state) => injected.elementState(element, state, true).matches);
  return isReady ? { met: true, about: [element] } : UNMET;
}

export function basisOf(goal: Goal): Basis {
  if (goal.kind === 'action') return 'presence';
  if (goal.kind === 'state')
    return goal.state === 'hidden' || goal.state === 'detached' ? 'absence' : 'presence';
  const { expression, isNot } = goal.options;
  if (/visible|attached/.test(expression)) return isNot ? 'absence' : 'presence';
  if (/hidden|detached/.test(expression)) return isNot ? 'presence' : 'absence';
  if (/count/.test(expression)) return 'absence';
  if (/text|title|empty|accessible/.test(expression)) return 'text';
  return /attribute|class|\.id|role|abled|editable|readonly/.test(expression) ? 'attributes' : 'hidden';
}

/** The smallest part that has the expected text, so that a clock elsewhere in the element is not taken for the cause. */
async function holderOfText(
  injected: InjectedScript,
  element: Element,
  options: Expectation,
): Promise<Element> {
  for (const child of element.children) {
    if ((await injected.expectSingleElement(child, options, true)).matches)
      return holderOfText(injected, child, options);
  }
  return element;
}

async function checkExpectation(
  injected: InjectedScript,
  elements: Element[],
  goal: Goal & { kind: 'expect' },
): Promise<GoalCheck> {
  const { options } = goal;
  const [element] = elements;
  if (isAboutAll(goal)) {
    return injected.expectArray(elements, options).matches !== options.isNot
      ? { met: true, about: elements }
      : UNMET;
  }
  if (!element) return passesWithout(options) ? { met: true, about: [] } : UNMET;
  if ((await injected.expectSingleElement(element, options, true)).matches === options.isNot) return UNMET;
  if (options.expression === 'to.have.title')
    return { met: true, about: [...document.getElementsByTagName('title')] };
  const narrows = options.expression === 'to.have.text' && !options.isNot;
  return { met: true, about: [narrows ? await holderOfText(injected, element, options) : element] };
}

export async function check(
  injected: InjectedScript,
  elements: Element[],
  goal: Goal,
  checkAction: ActionCheck = checkStates,
): Promise<GoalCheck> {
  const [element] = elements;
  if (goal.kind === 'expect') return checkExpectation(injected, elements, goal);
  if (goal.kind === 'action') return element ? checkAction(injected, element, goal) : UNMET;
  const visible = element !== undefined && injected.elementState(element, 'visible', true).matches;
  const met = { attached: element !== undefined, detached: element === undefined, visible, hidden: !visible }[
    goal.state
  ];
  return met ? { met, about: elements.slice(0, 1) } : UNMET;
}
