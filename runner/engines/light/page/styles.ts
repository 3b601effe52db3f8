// Reads a page's style rules for the properties that Lightpanda does not compute. A rule inside `@media` or `@layer` is taken to apply.

const INNERMOST_RULE = /(?<=^|[{}])([^{}]+)\{([^{}]*)\}/g;
const PSEUDO_ELEMENT = /::?(before|after)\b/g;

function matches(element: Element, selector: string): boolean {
  try {
    return element.matches(selector);
  } catch {
    // It is meant for another browser.
    return false;
  }
}

/** Makes a test of whether any declaration for an element, or for its `::before` or `::after`, fits the pattern. */
export function declares(pattern: RegExp): (element: Element) => boolean {
  const bySheet = new WeakMap<CSSStyleSheet, { rules: number; selectors: string[] }>();
  const selectorsOf = (sheet: CSSStyleSheet): string[] => {
    const known = bySheet.get(sheet);
    if (known?.rules === sheet.cssRules.length) return known.selectors;
    const rules = [...sheet.cssRules].flatMap(({ cssText }) => [...cssText.matchAll(INNERMOST_RULE)]);
    const selectors = rules.flatMap(([, selector = '', declarations = '']) =>
      pattern.test(declarations) ? selector.replace(PSEUDO_ELEMENT, '') : [],
    );
    bySheet.set(sheet, { rules: sheet.cssRules.length, selectors });
    return selectors;
  };
  return (element) => {
    if (pattern.test(element.getAttribute('style') ?? '')) return true;
    const { styleSheets = [] } = element.getRootNode() as Partial<Document>;
    return [...styleSheets].some((sheet) =>
      selectorsOf(sheet).some((selector) => matches(element, selector)),
    );
  };
}
