// Selectors with which Playwright finds just one element, also if the page shifts before it looks.

/** A selector by attributes that matches only this element, wherever it stands. */
function uniqueSelectorOf(element: Element, roots: ParentNode[]): string | undefined {
  const attributes = (...names: string[]): string[] =>
    names.every((name) => element.getAttribute(name))
      ? [names.map((name) => `[${name}="${CSS.escape(element.getAttribute(name) ?? '')}"]`).join('')]
      : [];
  const control =
    element instanceof HTMLLabelElement && element.contains(element.control) ? element.control : null;
  const inner = control && uniqueSelectorOf(control, roots);
  // A text field's `value` attribute may follow what is typed.
  const named = element.matches('[type=radio], [type=checkbox]')
    ? attributes('name', 'value')
    : attributes('name');
  return [...attributes('id'), ...attributes('for'), ...named, ...(inner ? [`:has(${inner})`] : [])]
    .map((candidate) => CSS.escape(element.localName) + candidate)
    .find((candidate) => roots.flatMap((root) => [...root.querySelectorAll(candidate)]).length === 1);
}

/** `roots` are the document and its shadow roots, into which Playwright's selectors step. */
export function selectorOf(element: Element, roots: ParentNode[]): string {
  const { parentNode } = element;
  const candidate = uniqueSelectorOf(element, roots);
  if (candidate) return `css=${candidate}`;
  if (!(parentNode instanceof Element || parentNode instanceof ShadowRoot)) return 'css=:root';
  const position = `${CSS.escape(element.localName)}:nth-child(${[...parentNode.children].indexOf(element) + 1})`;
  const host = parentNode instanceof ShadowRoot ? parentNode.host : parentNode;
  const own = `${selectorOf(host, roots)} > ${position}`;
  const [light, shadow] = [host, host.shadowRoot].map((list) =>
    [...(list?.children ?? [])].find((child) => child.matches(position)),
  );
  // Playwright lists a host's own children before those of its shadow root.
  return light && shadow ? `${own} >> nth=${element === light ? 0 : 1} >> css=:scope` : own;
}
