// The fast path's side in the page: whether an element can take an action, and the part of it that needs no input.
import { checkStates, UNMET, type GoalCheck } from '../../agent/goals.ts';
import type { ActionGoal, AgentResult, InjectedScript, PageAction } from '../../agent/protocol.ts';
import { scrollToClickPoint, isCovered, isCutByViewport, isStable } from './clickability.ts';

/** Thrown where Playwright would throw: it is then asked to do the whole thing itself, and words the error. */
class NeedsPlaywright extends Error {}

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

async function checkAndAct(injected: InjectedScript, element: Element, goal: ActionGoal): Promise<GoalCheck> {
  const { pointer, fastAction } = goal;
  if (fastAction?.kind === 'click' && fastAction.checked !== undefined) {
    const { matches, isRadio } = injected.elementState(element, 'checked', true);
    if (matches === fastAction.checked) return { met: true, about: [element] };
    if (isRadio && !fastAction.checked) throw new NeedsPlaywright();
  }
  const isReady = (): boolean => checkStates(injected, element, goal).met;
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

export async function checkAction(
  injected: InjectedScript,
  element: Element,
  goal: ActionGoal,
): Promise<GoalCheck> {
  const outcome = await checkAndAct(injected, element, goal);
  // Playwright stays with the first element that it finds, however long that takes to be ready.
  if (!outcome.met && goal.fastAction) throw new NeedsPlaywright();
  return outcome;
}
