// The page as a person sees it: one tree, through shadow roots and slots.
import { HAS_ROOM, type HasRoom } from '../../core/page-layout.ts';

const withoutLayout = Reflect.get(globalThis, HAS_ROOM) as HasRoom | undefined;

export function parentOf(node: Node): Element | null {
  const parent = (node as Element).assignedSlot ?? node.parentNode;
  if (parent instanceof ShadowRoot) return parent.host;
  return parent instanceof Element ? parent : null;
}

export function childrenOf(element: Element): Node[] {
  const slotted = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return slotted.length > 0 ? slotted : [...(element.shadowRoot ?? element).childNodes];
}

export function closest(from: Element | null, selector: string): Element | null {
  let at = from;
  while (at && !at.matches(selector)) at = parentOf(at);
  return at;
}

export function contains(outer: Element, inner: Node): boolean {
  let at: Node | null = inner;
  while (at && at !== outer) at = parentOf(at);
  return at !== null;
}

/** Whether it takes part in the layout. An element with `display: contents`, such as a slot, has no box of its own. */
export function isRendered(element: Element): boolean {
  return element.checkVisibility() || getComputedStyle(element).display === 'contents';
}

/** Whether it has a place on the page, even a transparent one, that is larger than what is kept for screen readers. */
export function hasRoom(element: Element): boolean {
  if (withoutLayout) return withoutLayout(element);
  const { width, height, right, bottom } = element.getBoundingClientRect();
  // What lies far above or to the left cannot be scrolled to: that is where traps for bots are put.
  const isOff =
    getComputedStyle(element).position === 'absolute' && Math.min(right + scrollX, bottom + scrollY) < -900;
  return width > 2 && height > 2 && !isOff && element.checkVisibility({ visibilityProperty: true });
}

/** A frame that is not displayed has no size. */
export function isDocumentShown(): boolean {
  return withoutLayout ? frameElement?.checkVisibility() !== false : innerWidth * innerHeight > 4;
}

export function isEnabled(element: Element): boolean {
  return (
    !element.matches(':disabled, [readonly], [aria-readonly=true]') &&
    !closest(element, '[aria-disabled=true]')
  );
}

export function tidy(text: string | null | undefined): string {
  return (text ?? '').replace(/\s+/g, ' ').trim();
}

const WORDLESS = 'script, style, select, textarea, svg, [role=alert], [role=listbox]';

/** The text that a node shows. `evenHidden` is for a label that is meant for screen readers. */
export function textOf(node: Node | null | undefined, evenHidden = false): string {
  const gather = (at: Node): string => {
    if (!(at instanceof Element)) return at instanceof Text ? at.data : '';
    if (at instanceof HTMLImageElement) return ` ${at.alt} `;
    if (at.matches(WORDLESS) || !(evenHidden || isRendered(at))) return '';
    const inner = childrenOf(at).map(gather).join('');
    return /^(B|I|U|EM|STRONG|SPAN|A|MARK|SUB|SUP)$/.test(at.tagName) ? inner : ` ${inner} `;
  };
  return node ? tidy(gather(node)) : '';
}

export function referredTo(element: Element, attribute: string): Element[] {
  const root = element.getRootNode() as Document | ShadowRoot;
  return tidy(element.getAttribute(attribute))
    .split(' ')
    .flatMap((id) => (id && root.getElementById(id)) || []);
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  return [...((element as HTMLInputElement).labels ?? [])];
}
