// The mouse. With no layout there is no point to aim at, so its events are sent straight to the element.
import { ancestorsOf } from '../../agent/changes.ts';
import { afterMouseDown } from './controls.ts';
import type { ClickOptions } from './protocol.ts';

const FOCUSABLE = 'a[href], button, input, select, textarea, summary, [tabindex], [contenteditable]';
const CONTROL = 'a[href], button, input, select, textarea, label';
const BUTTONS = {
  left: { button: 0, buttons: 1 },
  middle: { button: 1, buttons: 4 },
  right: { button: 2, buttons: 2 },
};

let hovered: Element | undefined;

/** What lies in the middle of an element that only wraps another. */
function innermostOf(element: Element): Element {
  if (element.matches(CONTROL)) return element;
  const [only, other] = [...element.childNodes].filter((child) =>
    child instanceof Element ? child.checkVisibility() : child instanceof Text && /\S/.test(child.data),
  );
  return only instanceof HTMLElement && !other ? innermostOf(only) : element;
}

function send(target: EventTarget, type: string, init: PointerEventInit): boolean {
  const isPointer = /^pointer|^(aux)?click$/.test(type);
  const bubbles = !/enter|leave/.test(type);
  const all = { bubbles, cancelable: bubbles, composed: bubbles, view: window, ...init };
  const pointer = {
    pointerId: 1,
    pointerType: 'mouse',
    isPrimary: true,
    width: 1,
    height: 1,
    pressure: init.buttons ? 0.5 : 0,
  };
  return target.dispatchEvent(
    isPointer ? new PointerEvent(type, { ...all, ...pointer }) : new MouseEvent(type, all),
  );
}

function moveTo(target: Element, init: PointerEventInit): void {
  const from = hovered?.isConnected ? hovered : undefined;
  hovered = target;
  const left = from ? ancestorsOf(from) : new Set<Node>();
  const entered = ancestorsOf(target);
  for (const device of from === target ? [] : ['pointer', 'mouse']) {
    if (from) send(from, `${device}out`, { ...init, relatedTarget: target });
    for (const node of left) if (!entered.has(node)) send(node, `${device}leave`, init);
    send(target, `${device}over`, { ...init, relatedTarget: from });
    for (const node of [...entered].reverse()) if (!left.has(node)) send(node, `${device}enter`, init);
  }
  send(target, 'pointermove', init);
  send(target, 'mousemove', init);
}

/** Whether its styles let the pointer reach it, or a label around it. */
export function takesPointer(element: Element): boolean {
  return getComputedStyle(element.closest('label') ?? element).pointerEvents !== 'none';
}

/** Moves the pointer onto the element, and clicks that many times. */
export function point(element: Element, clicks: number, options: ClickOptions): void {
  const { position, modifiers = [], button = 'left' } = options;
  const target = position ? element : innermostOf(element);
  const box = element.getBoundingClientRect();
  const { x, y } = position ?? { x: box.width / 2, y: box.height / 2 };
  const init = {
    clientX: box.x + x,
    clientY: box.y + y,
    altKey: modifiers.includes('Alt'),
    ctrlKey: modifiers.some((name) => name.startsWith('Control')),
    metaKey: modifiers.includes('Meta'),
    shiftKey: modifiers.includes('Shift'),
  };
  moveTo(target, init);
  for (let detail = 1; detail <= clicks; detail++) {
    const down = { ...init, ...BUTTONS[button], detail };
    const up = { ...down, buttons: 0 };
    const sendsMouseEvents = send(target, 'pointerdown', down);
    if (!sendsMouseEvents || send(target, 'mousedown', down)) {
      const focusable = target.closest<HTMLElement>(FOCUSABLE);
      if (focusable) focusable.focus();
      else (document.activeElement as HTMLElement | null)?.blur();
      afterMouseDown(target, x / box.width, init.ctrlKey);
    }
    if (button === 'right') send(target, 'contextmenu', down);
    send(target, 'pointerup', up);
    if (sendsMouseEvents) send(target, 'mouseup', up);
    const details = target.closest('summary')?.closest('details');
    const wasOpen = details?.open;
    send(target, button === 'left' ? 'click' : 'auxclick', up);
    if (details?.open !== wasOpen) setTimeout(() => details?.dispatchEvent(new Event('toggle')));
    if (detail === 2 && button === 'left') send(target, 'dblclick', up);
  }
}
