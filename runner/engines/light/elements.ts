// Serves the actions, reads and assertions on a selector.
import { messageOf } from '../../core/errors.ts';
import type { ElementState, Expectation, Goal } from '../agent/protocol.ts';
import type { CallError } from '../../playwright-internals/client.ts';
import { TimedOut } from './deadline.ts';
import type { Keyboard } from './keyboard.ts';
import type { LightCall, Methods, Tab } from './methods.ts';
import type { Action, ActionResult } from './page/protocol.ts';
import { callAgent } from './runtime.ts';
import { Unsupported } from './unsupported.ts';
import { fromWire, toWire, type WireArgument } from './values.ts';
import { locate, unlessGone, waitFor, withLocator, type Unmet } from './waits.ts';

const CLICKABLE: ElementState[] = ['visible', 'enabled', 'non-inert'];
const REFUSED_MATCHERS: Record<string, string> = {
  'to.be.in.viewport': 'toBeInViewport',
  'to.have.css': 'toHaveCSS',
  'to.have.property': 'toHaveJSProperty',
  'to.match.aria': 'toMatchAriaSnapshot',
};

/** Waits for an element in those states, has the agent act on it, and gives the action's value. */
async function act(tab: Tab, call: LightCall, states: ElementState[], action: Action): Promise<unknown> {
  const { force, trial, noWaitAfter } = call.params;
  const goal: Goal = {
    kind: 'action',
    pointer: !force && ['click', 'check', 'hover'].includes(action.kind),
    states: force ? [] : states,
    ...(action.kind === 'read' && { reads: true }),
  };
  const met = await waitFor(tab, call, goal, trial ? undefined : action);
  const { value, unsupported } = (met?.value ?? {}) as ActionResult;
  if (unsupported !== undefined) throw new Unsupported(unsupported);
  if (call.method === 'click' && !noWaitAfter) await tab.frames.settled(tab.frames.main, call.deadline);
  return value;
}

async function expectThat(tab: Tab, call: LightCall): Promise<void> {
  const { expectedValue, ...given } = call.params as unknown as Expectation & { expectedValue: WireArgument };
  const refused = REFUSED_MATCHERS[given.expression];
  if (refused) throw new Unsupported(`run ${refused}`);
  const options = { ...given, expectedValue: fromWire(expectedValue.value, []) };
  await waitFor(tab, call, { kind: 'expect', options }).catch((error: CallError) => {
    if (error instanceof Unsupported) throw error;
    const { received } = error as Unmet;
    const timedOut = error instanceof TimedOut;
    const customErrorMessage = timedOut ? 'element(s) not found' : messageOf(error).replace(/^Error: /, '');
    error.details = received
      ? { timedOut, received: { value: toWire(received.value) } }
      : { timedOut, customErrorMessage };
    // The client takes any error of another name for a failed assertion.
    throw Object.assign(error, { name: 'Error' });
  });
}

/** Answers at once, as Playwright does. `otherwise` is the answer where there is no document. */
async function peek<Value>(
  tab: Tab,
  call: LightCall,
  name: 'count' | 'isVisible',
  otherwise: Value,
): Promise<Value> {
  const asking = locate(tab, call).then(
    (found) => found && callAgent(tab.cdp, found.frame, name, found.query),
  );
  return (
    ((await asking.catch(unlessGone).catch((error: Error) => Promise.reject(withLocator(error, call)))) as
      Value | undefined) ?? otherwise
  );
}

export function elementMethods(tab: Tab, keyboard: Keyboard): Methods {
  const read =
    (actionOf: (call: LightCall) => Action): Methods[string] =>
    async (call) => ({ value: (await act(tab, call, [], actionOf(call))) ?? undefined });
  const is = (state: string): Methods[string] => read(() => ({ kind: 'state', state }));
  const doing =
    (states: ElementState[], actionOf: (call: LightCall) => Action): Methods[string] =>
    async (call) =>
      void (await act(tab, call, states, actionOf(call)));
  const focus = doing([], () => ({ kind: 'focus' }));
  return {
    'Frame.click': doing(CLICKABLE, ({ params }) => ({ ...params, kind: 'click' })),
    'Frame.dblclick': doing(CLICKABLE, ({ params }) => ({ ...params, kind: 'click', clickCount: 2 })),
    'Frame.hover': doing(['visible'], ({ params }) => ({ ...params, kind: 'hover' })),
    'Frame.check': doing(CLICKABLE, ({ params }) => ({ ...params, kind: 'check', checked: true })),
    'Frame.uncheck': doing(CLICKABLE, ({ params }) => ({ ...params, kind: 'check', checked: false })),
    'Frame.focus': focus,
    'Frame.blur': doing([], () => ({ kind: 'blur' })),
    'Frame.dispatchEvent': doing([], ({ params }) => {
      const { value, handles } = params.eventInit as WireArgument;
      if (handles.length > 0) throw new Unsupported('give a handle to dispatchEvent');
      return { kind: 'dispatch', type: params.type as string, init: fromWire(value, []) };
    }),
    async 'Frame.fill'(call) {
      const value = call.params.value as string;
      const needsKeys = await act(tab, call, [...CLICKABLE, 'editable'], { kind: 'fill', value });
      if (needsKeys) await (value ? keyboard.insertText(call, value) : keyboard.press(call, 'Delete'));
    },
    async 'Frame.type'(call) {
      await focus(call);
      await keyboard.type(call, call.params.text as string);
    },
    async 'Frame.press'(call) {
      await focus(call);
      await keyboard.press(call, call.params.key as string);
      if (!call.params.noWaitAfter) await tab.frames.settled(tab.frames.main, call.deadline);
    },
    async 'Frame.selectOption'(call) {
      if (call.params.elements) throw new Unsupported('give a handle to selectOption');
      return {
        values: await act(tab, call, CLICKABLE, {
          kind: 'select',
          options: (call.params.options ?? []) as unknown[],
        }),
      };
    },
    'Frame.textContent': read(() => ({ kind: 'read', property: 'textContent' })),
    'Frame.innerText': read(() => ({ kind: 'read', property: 'innerText' })),
    'Frame.innerHTML': read(() => ({ kind: 'read', property: 'innerHTML' })),
    'Frame.inputValue': read(() => ({ kind: 'read', property: 'value' })),
    'Frame.getAttribute': read(({ params }) => ({ kind: 'attribute', name: params.name as string })),
    'Frame.isChecked': is('checked'),
    'Frame.isEnabled': is('enabled'),
    'Frame.isDisabled': is('disabled'),
    'Frame.isEditable': is('editable'),
    'Frame.isVisible': async (call) => ({ value: await peek(tab, call, 'isVisible', false) }),
    'Frame.isHidden': async (call) => ({ value: !(await peek(tab, call, 'isVisible', false)) }),
    'Frame.queryCount': async (call) => ({ value: await peek(tab, call, 'count', 0) }),
    'Frame.expect': (call) => expectThat(tab, call),
  };
}
