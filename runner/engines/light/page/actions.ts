// Performs an action on an element that is ready for it.
import { afterKeyDown, enterValue, takesKey } from './controls.ts';
import { PICKED, selectAll } from './fields.ts';
import { point } from './mouse.ts';
import type { Action, ActionResult, FullInjectedScript } from './protocol.ts';

const RICH_TEXT = { unsupported: 'type into a contenteditable element' };
const INPUTS: Action['kind'][] = ['click', 'hover', 'fill', 'dispatch'];
const DRAWING_MS = 20;

let lastKey: { event: KeyboardEvent; target: Element; isTaken: boolean } | undefined;

export function isRichText(element: Element | null): boolean {
  return Boolean(element?.closest('[contenteditable]:not([contenteditable=false])'));
}

function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** By the page's next task, Lightpanda has reported any navigation that an input has set off. */
function navigationReported(): Promise<void> {
  return sleep(0);
}

export function listenToKeys(): void {
  const onKeyDown = (event: KeyboardEvent): void => {
    lastKey = { event, target: event.composedPath()[0] as Element, isTaken: takesKey(event) };
    if (lastKey.isTaken) event.preventDefault();
  };
  addEventListener('keydown', onKeyDown, true);
}

export async function finishKey(hasText: boolean, mayNavigate: boolean): Promise<ActionResult> {
  const key = lastKey;
  lastKey = undefined;
  if (key && (key.isTaken || !key.event.defaultPrevented)) afterKeyDown(key.target, key.event);
  if (mayNavigate) await navigationReported();
  const focused = hasText ? (document.activeElement as HTMLInputElement | null) : null;
  const isTyped = key?.event.key !== 'Enter' && focused?.type !== 'range';
  if (isTyped && PICKED.test(focused?.type ?? ''))
    return { unsupported: 'type keys into a date or time field, which fill() can set' };
  return isRichText(focused) ? RICH_TEXT : {};
}

function valueOf(injected: FullInjectedScript, element: Element): string {
  const field = injected.retarget(element, 'follow-label');
  if (!field?.matches('input, textarea, select'))
    throw new Error('Node is not an <input>, <textarea> or <select> element');
  return (field as HTMLInputElement).value;
}

/** Its value says whether the text must still be typed. */
function fill(injected: FullInjectedScript, element: Element, text: string): ActionResult {
  const field = injected.retarget(element, 'follow-label') as HTMLInputElement;
  if (isRichText(field)) return RICH_TEXT;
  if (!PICKED.test(field.type)) {
    injected.fill(element, text);
    selectAll(field);
    return { value: true };
  }
  field.focus();
  enterValue(field, text.trim());
  return { value: false };
}

async function setChecked(
  injected: FullInjectedScript,
  element: Element,
  action: Action & { kind: 'check' },
  onInput: () => void,
): Promise<ActionResult> {
  const isDone = (): boolean => injected.elementState(element, 'checked', true).matches === action.checked;
  if (isDone()) return {};
  onInput();
  point(element, 1, action);
  // A framework may draw the new state in a later task.
  if (!isDone()) await sleep(DRAWING_MS);
  if (!element.isConnected) return { again: true };
  if (!isDone()) throw new Error('Clicking the checkbox did not change its state');
  return {};
}

/** `onInput` is called just before anything that is a user's input. */
export async function act(
  injected: FullInjectedScript,
  element: Element,
  action: Action,
  onInput: () => void,
): Promise<ActionResult> {
  if (INPUTS.includes(action.kind)) onInput();
  switch (action.kind) {
    case 'hover':
      point(element, 0, action);
      return {};
    case 'click':
      point(element, action.clickCount ?? 1, action);
      await navigationReported();
      return {};
    case 'check':
      return setChecked(injected, element, action, onInput);
    case 'fill':
      return fill(injected, element, action.value);
    case 'select': {
      // Its event comes only if the options are there.
      element.ownerDocument.addEventListener('input', onInput, { capture: true, once: true });
      const selected = injected.selectOptions(element, action.options);
      element.ownerDocument.removeEventListener('input', onInput, true);
      return Array.isArray(selected) ? { value: selected } : { again: true };
    }
    case 'focus':
      return { value: injected.focusNode(element, true) };
    case 'blur':
      return { value: injected.blurNode(element) };
    case 'dispatch':
      injected.dispatchEvent(element, action.type, action.init);
      return {};
    case 'read':
      return {
        value:
          action.property === 'value'
            ? valueOf(injected, element)
            : (element as HTMLElement)[action.property],
      };
    case 'attribute':
      return { value: element.getAttribute(action.name) };
    case 'state':
      return { value: injected.elementState(element, action.state, true).matches };
  }
}
