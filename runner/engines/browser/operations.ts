// What each of Playwright's operations waits for, and which of them the fast path may take.
import type { ElementState, Expectation, Goal } from '../agent/protocol.ts';

type Options = Record<string, unknown>;

/** What the fast path does once the goal is met. */
export type FastPlan =
  | { kind: 'wait' }
  | { kind: 'click'; waitsAfter: boolean; checked?: boolean }
  | { kind: 'fill'; value: string };

export interface OperationPlan {
  goal: Goal;
  /** Absent for what only Playwright does. */
  fast?: FastPlan;
}

const CLICKABLE: ElementState[] = ['visible', 'enabled', 'non-inert'];
/** An action with any other option is Playwright's. */
const PLAIN_OPTIONS = ['selector', 'strict', 'timeout', 'noWaitAfter', 'value'];

function actionPlan(
  states: ElementState[],
  pointer: boolean,
  given: unknown,
  fast?: FastPlan,
): OperationPlan {
  const options = (given ?? {}) as Options;
  const isPlain = Object.entries(options).every(
    ([key, value]) => value === undefined || PLAIN_OPTIONS.includes(key),
  );
  const goal: Goal = options.force
    ? { kind: 'action', states: [], pointer: false }
    : { kind: 'action', states, pointer };
  return { goal, fast: isPlain ? fast : undefined };
}

const present = (): OperationPlan => actionPlan([], false, {});
const content = (): OperationPlan => ({ goal: { kind: 'action', states: [], pointer: false, reads: true } });

/** By the name of the method on Playwright's server-side frame. Undefined where the agent cannot follow. */
export const OPERATIONS: Record<string, (args: unknown[]) => OperationPlan | undefined> = {
  click: ([options]) =>
    actionPlan(CLICKABLE, true, options, { kind: 'click', waitsAfter: !(options as Options).noWaitAfter }),
  check: ([options]) =>
    actionPlan(CLICKABLE, true, options, { kind: 'click', waitsAfter: false, checked: true }),
  uncheck: ([options]) =>
    actionPlan(CLICKABLE, true, options, { kind: 'click', waitsAfter: false, checked: false }),
  fill: ([value, options]) =>
    actionPlan([...CLICKABLE, 'editable'], false, options, { kind: 'fill', value: value as string }),
  selectOption: ([, , options]) => actionPlan(CLICKABLE, false, options),
  dblclick: ([options]) => actionPlan(CLICKABLE, true, options),
  tap: ([options]) => actionPlan(CLICKABLE, true, options),
  hover: ([options]) => actionPlan(['visible'], true, options),
  press: present,
  type: present,
  focus: present,
  setInputFiles: present,
  dispatchEvent: present,
  textContent: content,
  innerText: content,
  innerHTML: content,
  inputValue: content,
  getAttribute: present,
  waitForSelector([isPublic, given]) {
    const { state = 'visible', omitReturnValue } = given as { state?: 'visible'; omitReturnValue?: boolean };
    // The other waits are a part of some other operation.
    if (!isPublic) return undefined;
    return { goal: { kind: 'state', state }, fast: omitReturnValue ? { kind: 'wait' } : undefined };
  },
  expect([given]) {
    const options = given as Expectation;
    // These run in the app's own world, or need values that JSON cannot carry.
    if (options.expression === 'to.have.property' || options.expression === 'to.match.aria') return undefined;
    return { goal: { kind: 'expect', options }, fast: { kind: 'wait' } };
  },
};
