// What each of Playwright's operations waits for, and which of them the fast path may do itself.
import type { Deed, ElementState, Expectation, Goal } from './page/protocol.ts';

export type Options = Record<string, unknown>;

export interface Reading {
  goal: Goal;
  /** What the fast path does. Absent when the options ask for something that only Playwright does. */
  deed?: Deed;
  options: Options;
}

const CLICKABLE: ElementState[] = ['visible', 'enabled', 'non-inert'];
/** Every operation has these, and they do not change what it does in the page. */
const COMMON = ['selector', 'strict', 'timeout', 'noWaitAfter'];

function action(
  states: ElementState[],
  pointer: boolean,
  given: unknown,
  deed?: Deed,
  ...known: string[]
): Reading {
  const options = (given ?? {}) as Options;
  const isSimple = Object.entries(options).every(
    ([key, value]) => value === undefined || COMMON.includes(key) || known.includes(key),
  );
  const goal: Goal = options.force
    ? { kind: 'action', states: [], pointer: false }
    : { kind: 'action', states, pointer };
  return { goal, options, deed: isSimple ? deed : undefined };
}

const present = (): Reading => action([], false, {});
const content = (): Reading => ({
  goal: { kind: 'action', states: [], pointer: false, reads: true },
  options: {},
});

/** By the name of the method on Playwright's server-side frame. Undefined where the agent cannot follow. */
export const OPERATIONS: Record<string, (args: unknown[]) => Reading | undefined> = {
  click: ([options]) => action(CLICKABLE, true, options, { kind: 'click' }),
  check: ([options]) => action(CLICKABLE, true, options, { kind: 'click', checked: true }),
  uncheck: ([options]) => action(CLICKABLE, true, options, { kind: 'click', checked: false }),
  fill: ([value, options]) =>
    action([...CLICKABLE, 'editable'], false, options, { kind: 'fill', value: value as string }, 'value'),
  press: ([, options]) => action([], false, options, { kind: 'focus' }, 'key', 'delay'),
  type: ([, options]) => action([], false, options, { kind: 'focus' }, 'text', 'delay'),
  selectOption: ([, values, options]) =>
    action(CLICKABLE, false, options, { kind: 'select', options: values as unknown[] }, 'options'),
  dblclick: ([options]) => action(CLICKABLE, true, options),
  tap: ([options]) => action(CLICKABLE, true, options),
  hover: ([options]) => action(['visible'], true, options),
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
    const options = given as Expectation & Options;
    // These run in the app's own world, or need values that JSON cannot carry.
    if (options.expression === 'to.have.property' || options.expression === 'to.match.aria') return undefined;
    return { goal: { kind: 'expect', options }, options };
  },
};
