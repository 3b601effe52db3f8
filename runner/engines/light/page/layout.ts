// Lightpanda has no layout, and gives every rendered element a box. Playwright would so take an empty element, such as
// one that still waits for its answer, for visible. This decides from content and style whether there is a box.
import { recordedLayoutOf } from '../../agent/snapshot.ts';

const REPLACED =
  'input, select, textarea, button, img, svg, svg *, canvas, video, audio[controls], iframe, object, embed, progress, meter, hr, li';
/** A declaration that gives an empty element a size. */
const SIZES =
  /(^|[;\s])((min-)?height|padding(-top|-bottom|-block)?|border(-width)?|aspect-ratio):\s*[\d.]*[1-9]/;
const HAS_CONTENT = /(^|[;\s])content:\s*(?!none|normal)\S/;
const PSEUDO_ELEMENT = /::?(before|after)\b/g;

const sizingSelectors = new WeakMap<CSSStyleSheet, { rules: number; selectors: string[] }>();

function sizingSelectorsOf(sheet: CSSStyleSheet): string[] {
  const known = sizingSelectors.get(sheet);
  if (known?.rules === sheet.cssRules.length) return known.selectors;
  const selectors = [...sheet.cssRules].flatMap((rule) => {
    if (!(rule instanceof CSSStyleRule)) return [];
    const { cssText } = rule.style;
    return SIZES.test(cssText) || HAS_CONTENT.test(cssText)
      ? rule.selectorText.replace(PSEUDO_ELEMENT, '')
      : [];
  });
  sizingSelectors.set(sheet, { rules: sheet.cssRules.length, selectors });
  return selectors;
}

function isSized(element: Element): boolean {
  if (SIZES.test(element.getAttribute('style') ?? '')) return true;
  const matches = (selector: string): boolean => {
    try {
      return element.matches(selector);
    } catch {
      // It is meant for another browser.
      return false;
    }
  };
  const { styleSheets = [] } = element.getRootNode() as Partial<Document>;
  return [...styleSheets].some((sheet) => sizingSelectorsOf(sheet).some(matches));
}

/** Whether any part of it passes the test, or is text. */
function holds(element: Element, test: (part: Element) => boolean): boolean {
  if (test(element)) return true;
  const slotted = element instanceof HTMLSlotElement ? element.assignedNodes() : [];
  return [...slotted, ...(element.shadowRoot ?? element).childNodes].some((child) =>
    child instanceof Element
      ? getComputedStyle(child).display !== 'none' && holds(child, test)
      : child instanceof Text && /\S/.test(child.data),
  );
}

export function hasBox(element: Element): boolean {
  const recorded = recordedLayoutOf(element);
  if (recorded) return recorded.hasBox;
  if (!element.checkVisibility() || getComputedStyle(element).height === '0px') return false;
  return holds(element, (part) => part.matches(REPLACED)) || holds(element, isSized);
}
