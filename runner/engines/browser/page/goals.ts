// Checks a goal once, with Playwright's own selector engine and state checks.
import type { Basis } from './state-time.ts';
import { aim, isCovered, isCutByViewport, isStable } from './pointer.ts';
import type { Deed, Expectation, Goal, Injected, Result } from './protocol.ts';

export type Finding = { met: true; about: Element[]; value?: unknown } | { met: false };

const UNMET: Finding = { met: false };

/** Thrown where Playwright would throw: it is then asked to do the whole thing itself, and words the error. */
export class Unsure extends Error {}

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

/** The smallest part that has the expected text, so that a clock elsewhere in the element does not date it. */
async function holderOfText(injected: Injected, element: Element, options: Expectation): Promise<Element> {
  for (const child of element.children) {
    if ((await injected.expectSingleElement(child, options, true)).matches)
      return holderOfText(injected, child, options);
  }
  return element;
}

async function checkExpectation(
  injected: Injected,
  elements: Element[],
  goal: Goal & { kind: 'expect' },
): Promise<Finding> {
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

let held: { element: Element; stop: () => unknown } | undefined;

/** Ends a click: whether it reached its element, and what state that is in now. */
export function release(injected: Injected, asksState: boolean): Result {
  const { element, stop } = held ?? {};
  held = undefined;
  const checked =
    asksState && element?.isConnected ? injected.elementState(element, 'checked', true).matches : null;
  return { status: 'released', hit: (stop?.() ?? 'done') === 'done', checked };
}

function perform(injected: Injected, element: Element, deed: Deed): Finding {
  const done = (value: unknown): Finding => ({ met: true, about: [element], value });
  switch (deed.kind) {
    case 'click': {
      const point = aim(injected, element);
      // Playwright's own guard: it swallows the click if something else is under the pointer when it lands.
      const guard = point && injected.setupHitTargetInterceptor(element, 'mouse', undefined, false);
      if (typeof guard !== 'object') return UNMET;
      held = { element, stop: () => guard.stop() };
      return done(point);
    }
    case 'fill':
      return done(injected.fill(element, deed.value) === 'needsinput');
    case 'focus':
      return injected.focusNode(element, true) === 'done' ? done(true) : UNMET;
    case 'select': {
      const selected = injected.selectOptions(element, deed.options);
      return Array.isArray(selected) ? done(selected) : UNMET;
    }
  }
}

async function checkAction(
  injected: Injected,
  element: Element,
  goal: Goal & { kind: 'action' },
): Promise<Finding> {
  const { states, pointer, deed } = goal;
  if (deed?.kind === 'click' && deed.checked !== undefined) {
    const { matches, isRadio } = injected.elementState(element, 'checked', true);
    if (matches === deed.checked) return { met: true, about: [element] };
    if (isRadio && !deed.checked) throw new Unsure();
  }
  const isReady = (): boolean => states.every((state) => injected.elementState(element, state, true).matches);
  if (!isReady()) return UNMET;
  if (!deed) return pointer && isCovered(injected, element) ? UNMET : { met: true, about: [element] };
  if (pointer) {
    // Under a pinch zoom the page's coordinates are not the pointer's.
    if (
      visualViewport &&
      (visualViewport.scale !== 1 || visualViewport.offsetLeft + visualViewport.offsetTop !== 0)
    )
      throw new Unsure();
    if (isCutByViewport(element)) throw new Unsure();
    if (!(await isStable(injected, element)) || !isReady()) return UNMET;
  }
  return perform(injected, element, deed);
}

export async function check(injected: Injected, elements: Element[], goal: Goal): Promise<Finding> {
  const [element] = elements;
  if (goal.kind === 'expect') return checkExpectation(injected, elements, goal);
  if (goal.kind === 'action') return element ? checkAction(injected, element, goal) : UNMET;
  const visible = element !== undefined && injected.elementState(element, 'visible', true).matches;
  const met = { attached: element !== undefined, detached: element === undefined, visible, hidden: !visible }[
    goal.state
  ];
  return met ? { met, about: elements.slice(0, 1) } : UNMET;
}
