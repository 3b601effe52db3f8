// What each of Playwright's operations waits for, and which of them the fast path may do itself.
import type { PageAction, ElementState, Expectation, Goal } from '../agent/protocol.ts';

export type OperationOptions = Record<string, unknown>;

export interface OperationPlan {
  goal: Goal;
  /** What the fast path does. Absent when the options ask for something that only Playwright does. */
  fastAction?: PageAction;
  options: OperationOptions;
}

const CLICKABLE: ElementState[] = ['visible', 'enabled', 'non-inert'];
/** Every operation has these, and they do not change what it does in the page. */
const COMMON = ['selector', 'strict', 'timeout', 'noWaitAfter'];

function actionPlan(
  states: ElementState[],
  pointer: boolean,
  given: unknown,
  fastAction?: PageAction,
  ...known: string[]
): OperationPlan {
  const options = (given ?? {}) as OperationOptions;
  const isSimple = Object.entries(options).every(
    ([key, value]) => value === undefined || COMMON.includes(key) || known.includes(key),
  );
  const goal: Goal = options.force
    ? { kind: 'action', states: [], pointer: false }
    : { kind: 'action', states, pointer };
  return { goal, options, fastAction: isSimple ? fastAction : undefined };
}

const present = (): OperationPlan => actionPlan([], false, {});
const content = (): OperationPlan => ({
  goal: { kind: 'action', states: [], pointer: false, reads: true },
  options: {},
});

/** By the name of the method on Playwright's server-side frame. Undefined where the agent cannot follow. */
export const OPERATIONS: Record<string, (args: unknown[]) => OperationPlan | undefined> = {
  click: ([options]) => actionPlan(CLICKABLE, true, options, { kind: 'click' }),
  check: ([options]) => actionPlan(CLICKABLE, true, options, { kind: 'click', checked: true }),
  uncheck: ([options]) => actionPlan(CLICKABLE, true, options, { kind: 'click', checked: false }),
  fill: ([value, options]) =>
    actionPlan([...CLICKABLE, 'editable'], false, options, { kind: 'fill', value: value as string }, 'value'),
  press: ([, options]) => actionPlan([], false, options, { kind: 'focus' }, 'key', 'delay'),
  type: ([, options]) => actionPlan([], false, options, { kind: 'focus' }, 'text', 'delay'),
  selectOption: ([, values, options]) =>
    actionPlan(CLICKABLE, false, options, { kind: 'select', options: values as unknown[] }, 'options'),
  dblclick: ([options]) => actionPlan(CLICKABLE, true, options),
  tap: ([options]) => actionPlan(CLICKABLE, true, options),
  hover: ([options]) => actionPlan(['visible'], true, options),
  focus: present,
  setInputFiles: present,
  dispatchEvent: present,
  textContent: content,
  innerText: content,
  innerHTML: content,
  inputValue: content,
  getAttribute: present,
  waitForSelector([, given]) {
    const options = given as { state?: 'visible'; omitReturnValue?: boolean };
    return { goal: { kind: 'state', state: options.state ?? 'visible' }, options };
  },
  expect([given]) {
    const options = given as Expectation & OperationOptions;
    // These run in the app's own world, or need values that JSON cannot carry.
    if (options.expression === 'to.have.property' || options.expression === 'to.match.aria') return undefined;
    return { goal: { kind: 'expect', options }, options };
  },
};
