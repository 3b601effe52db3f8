// Checks a goal once, with Playwright's own selector engine and state checks.
import type { Basis } from './state-time.ts';
import { scrollToClickPoint, isCovered, isCutByViewport, isStable } from './clickability.ts';
import type { PageAction, Expectation, Goal, InjectedScript, AgentResult } from './protocol.ts';

/** `about` are the elements whose changes may have brought the state about. */
export type GoalCheck = { met: true; about: Element[]; value?: unknown } | { met: false };

const UNMET: GoalCheck = { met: false };

/** Thrown where Playwright would throw: it is then asked to do the whole thing itself, and words the error. */
export class NeedsPlaywright extends Error {}

export function isAboutAll(goal: Goal): boolean {
  return goal.kind === 'expect' && /^to\.have\.count$|\.array$/.test(goal.options.expression);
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

/** With no element, only the matchers that are about absence can pass. */
function passesWithout({ expression, isNot }: Expectation): boolean {
  return (isNot ? /^to\.be\.(visible|attached|in\.viewport)$/ : /^to\.be\.(hidden|detached)$/).test(
    expression,
  );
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

let pendingClick: { element: Element; stop: () => unknown } | undefined;

/** Ends a click: whether it reached its element, and what state that is in now. */
export function release(injected: InjectedScript, asksState: boolean): AgentResult {
  const { element, stop } = pendingClick ?? {};
  pendingClick = undefined;
  const checked =
    asksState && element?.isConnected ? injected.elementState(element, 'checked', true).matches : null;
  return { status: 'released', hit: (stop?.() ?? 'done') === 'done', checked };
}

function perform(injected: InjectedScript, element: Element, fastAction: PageAction): GoalCheck {
  const done = (value: unknown): GoalCheck => ({ met: true, about: [element], value });
  switch (fastAction.kind) {
    case 'click': {
      const point = scrollToClickPoint(injected, element);
      // Playwright's own guard: it swallows the click if something else is under the pointer when it lands.
      const guard = point && injected.setupHitTargetInterceptor(element, 'mouse', undefined, false);
      if (typeof guard !== 'object') return UNMET;
      pendingClick = { element, stop: () => guard.stop() };
      return done(point);
    }
    case 'fill':
      return done(injected.fill(element, fastAction.value) === 'needsinput');
    case 'focus':
      return injected.focusNode(element, true) === 'done' ? done(true) : UNMET;
    case 'select': {
      const selected = injected.selectOptions(element, fastAction.options);
      return Array.isArray(selected) ? done(selected) : UNMET;
    }
  }
}

async function checkAction(
  injected: InjectedScript,
  element: Element,
  goal: Goal & { kind: 'action' },
): Promise<GoalCheck> {
  const { states, pointer, fastAction } = goal;
  if (fastAction?.kind === 'click' && fastAction.checked !== undefined) {
    const { matches, isRadio } = injected.elementState(element, 'checked', true);
    if (matches === fastAction.checked) return { met: true, about: [element] };
    if (isRadio && !fastAction.checked) throw new NeedsPlaywright();
  }
  const isReady = (): boolean => states.every((state) => injected.elementState(element, state, true).matches);
  if (!isReady()) return UNMET;
  if (!fastAction) return pointer && isCovered(injected, element) ? UNMET : { met: true, about: [element] };
  if (pointer) {
    // Under a pinch zoom the page's coordinates are not the pointer's.
    if (
      visualViewport &&
      (visualViewport.scale !== 1 || visualViewport.offsetLeft + visualViewport.offsetTop !== 0)
    )
      throw new NeedsPlaywright();
    if (isCutByViewport(element)) throw new NeedsPlaywright();
    if (!(await isStable(injected, element)) || !isReady()) return UNMET;
  }
  return perform(injected, element, fastAction);
}

export async function check(injected: InjectedScript, elements: Element[], goal: Goal): Promise<GoalCheck> {
  const [element] = elements;
  if (goal.kind === 'expect') return checkExpectation(injected, elements, goal);
  if (goal.kind === 'action') return element ? checkAction(injected, element, goal) : UNMET;
  const visible = element !== undefined && injected.elementState(element, 'visible', true).matches;
  const met = { attached: element !== undefined, detached: element === undefined, visible, hidden: !visible }[
    goal.state
  ];
  return met ? { met, about: elements.slice(0, 1) } : UNMET;
}
