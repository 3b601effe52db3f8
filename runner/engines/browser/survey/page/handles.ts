// Numbers for elements, so that Node can name them while the DOM stays unmarked.
import { closest, hasRoom, labelsOf, parentOf } from './dom.ts';

const ids = new WeakMap<Element, number>();
const elements: WeakRef<Element>[] = [];

export function idOf(element: Element): number {
  const id = ids.get(element) ?? elements.push(new WeakRef(element)) - 1;
  ids.set(element, id);
  return id;
}

export function elementOf(id: number): Element | undefined {
  const element = elements[id]?.deref();
  return element?.isConnected ? element : undefined;
}

function takesClicks(element: Element): boolean {
  const { opacity, pointerEvents, clip } = getComputedStyle(element);
  return hasRoom(element) && opacity !== '0' && pointerEvents !== 'none' && clip === 'auto';
}

/** What a person clicks for a control: itself, or the label that is drawn in its place. Undefined if nothing shows. */
export function faceOf(control: Element): Element | undefined {
  if (takesClicks(control)) return control;
  if (control.matches('[type=radio], [type=checkbox]'))
    return labelsOf(control).find(hasRoom) ?? (hasRoom(control) ? control : undefined);
  const parent = parentOf(control);
  if (
    control.matches('[type=range], [role=combobox]') &&
    control.checkVisibility({ visibilityProperty: true })
  )
    return hasRoom(control) ? control : parent && hasRoom(parent) ? parent : undefined;
  const isDrawnOver =
    control instanceof HTMLSelectElement && hasRoom(control) && !closest(control, '[aria-hidden=true]');
  return isDrawnOver || (hasRoom(control) && getComputedStyle(control).opacity !== '0') ? control : undefined;
}
