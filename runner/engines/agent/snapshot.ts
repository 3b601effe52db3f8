// A copy of the document as it looks now, on which Playwright's selectors and checks can be run later.
import { builtIn } from './changes.ts';
import { now } from '../../core/page-time.ts';

/** All that Playwright's checks read of an element's layout. A copy has no layout, since its document has no window. */
export interface Layout {
  display: string;
  visibility: string;
  isRendered: boolean;
  hasBox: boolean;
}

export interface Snapshot {
  at: number;
  copy: Document;
  layouts: Map<Element, Layout>;
}

const NOT_SHOWN = { display: 'none', visibility: 'hidden', content: 'none' };

/** An engine with no layout replaces `has`. */
export const boxes = {
  has(element: Element): boolean {
    const { width, height } = element.getBoundingClientRect();
    return width > 0 && height > 0;
  },
};

function layoutOf(element: Element): Layout {
  const { display, visibility } = getComputedStyle(element);
  const isRendered = element.checkVisibility();
  return { display, visibility, isRendered, hasBox: isRendered && boxes.has(element) };
}

function copyChildren(from: Node, into: Node, snapshot: Snapshot): void {
  for (let node = builtIn(from, 'firstChild'); node; node = builtIn(node, 'nextSibling')) {
    if (!(node instanceof Element || node instanceof Text)) continue;
    const copy = into.appendChild(snapshot.copy.importNode(node, false));
    if (!(node instanceof Element && copy instanceof Element)) continue;
    snapshot.layouts.set(copy, layoutOf(node));
    if (node instanceof HTMLOptionElement) (copy as HTMLOptionElement).selected = node.selected;
    if (node.localName === 'script' || node.localName === 'style') continue;
    const shadowRoot = builtIn(node, 'shadowRoot');
    if (shadowRoot && !copy.shadowRoot)
      copyChildren(shadowRoot, copy.attachShadow({ mode: 'open' }), snapshot);
    copyChildren(node, copy, snapshot);
  }
}

export function takeSnapshot(): Snapshot {
  const copy = document.implementation.createHTMLDocument();
  const snapshot = { at: now(), copy, layouts: new Map<Element, Layout>() };
  copy.documentElement.remove();
  copyChildren(document, copy, snapshot);
  return snapshot;
}

export function haveSameLayout(one: Snapshot, other: Snapshot): boolean {
  const others = other.layouts.values();
  const isSame = (a: Layout, b: Layout | undefined): boolean =>
    a.hasBox === b?.hasBox && a.isRendered === b.isRendered && a.visibility === b.visibility;
  return (
    one.layouts.size === other.layouts.size &&
    [...one.layouts.values()].every((layouts) => isSame(layouts, others.next().value))
  );
}

const recorded = new WeakMap<Document, Snapshot['layouts']>();
let isPatched = false;

/** Undefined unless the element is in a copy. */
export function recordedLayoutOf(element: Element): Layout | undefined {
  return recorded.get(element.ownerDocument)?.get(element);
}

/** Playwright calls these on the prototype. They change only for the elements of a copy. */
function patchElements(): void {
  const { prototype } = Element;
  const checkVisibility = Reflect.get(prototype, 'checkVisibility');
  const getBoundingClientRect = Reflect.get(prototype, 'getBoundingClientRect');
  prototype.checkVisibility = function (this: Element, options): boolean {
    return recordedLayoutOf(this)?.isRendered ?? checkVisibility.call(this, options);
  };
  prototype.getBoundingClientRect = function (this: Element): DOMRect {
    const hasBox = recordedLayoutOf(this)?.hasBox;
    return hasBox ? new DOMRect(0, 0, 1, 1) : getBoundingClientRect.call(this);
  };
  isPatched = true;
}

/** The copy, made to answer questions about its layout as the page did. */
export function withLayout({ copy, layouts }: Snapshot): Document {
  if (recorded.has(copy)) return copy;
  if (!isPatched) patchElements();
  recorded.set(copy, layouts);
  const getComputedStyle = (element: Element, pseudo?: string): object => {
    const style = { ...NOT_SHOWN, ...(pseudo ? undefined : layouts.get(element)) };
    return { ...style, getPropertyValue: (name: keyof typeof style) => style[name] ?? '' };
  };
  return Object.defineProperty(copy, 'defaultView', { value: { getComputedStyle } });
}
