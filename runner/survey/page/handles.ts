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

/** Whether it is cut down to nothing, as a real control is that is kept for the keyboard behind a drawn one. */
function isClipped(element: Element | null): boolean {
  if (!element) return false;
  const { clip, overflow } = getComputedStyle(element);
  return (
    clip.startsWith('rect') ||
    (overflow === 'hidden' && element.clientWidth <= 1 && element.clientHeight <= 1)
  );
}

export function takesClicks(element: Element): boolean {
  const { opacity, pointerEvents } = getComputedStyle(element);
  const isHidden = opacity === '0' || isClipped(element) || isClipped(parentOf(element));
  return hasRoom(element) && !isHidden && pointerEvents !== 'none';
}

/** What a person clicks for a control: itself, or what is drawn in its place. Undefined if nothing shows. */
export function clickableOf(control: Element): Element | undefined {
  if (control.matches('[type=radio], [type=checkbox]')) {
    const labels = labelsOf(control).filter(hasRoom);
    // A label around it takes the click whatever is drawn over the control.
    const around = labels.find((label) => label.contains(control));
    return (
      around ?? (takesClicks(control) ? control : (labels[0] ?? (hasRoom(control) ? control : undefined)))
    );
  }
  if (takesClicks(control)) return control;
  if (!control.checkVisibility({ visibilityProperty: true })) return undefined;
  if (control.matches('[type=range], [role=combobox]')) {
    const parent = parentOf(control);
    const around = [parent, parent && parentOf(parent)];
    return [...around, around[1] && parentOf(around[1])].find((box) => box && takesClicks(box)) ?? undefined;
  }
  const isDrawnOver =
    control instanceof HTMLSelectElement && hasRoom(control) && !closest(control, '[aria-hidden=true]');
  return isDrawnOver ? control : undefined;
}
