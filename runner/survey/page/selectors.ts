// Selectors with which Playwright finds just one element, also if the page shifts before it looks.

/** What marks an element out, whatever its place. */
function markOf(element: Element, roots: ParentNode[]): string | undefined {
  const attributes = (...names: string[]): string[] =>
    names.every((name) => element.getAttribute(name))
      ? [names.map((name) => `[${name}="${CSS.escape(element.getAttribute(name) ?? '')}"]`).join('')]
      : [];
  const control =
    element instanceof HTMLLabelElement && element.contains(element.control) ? element.control : null;
  const inner = control && markOf(control, roots);
  // A text field's `value` attribute may follow what is typed.
  const named = element.matches('[type=radio], [type=checkbox]')
    ? attributes('name', 'value')
    : attributes('name');
  return [...attributes('id'), ...attributes('for'), ...named, ...(inner ? [`:has(${inner})`] : [])]
    .map((mark) => CSS.escape(element.localName) + mark)
    .find((mark) => roots.flatMap((root) => [...root.querySelectorAll(mark)]).length === 1);
}

/** `roots` are the document and its shadow roots, into which Playwright's selectors step. */
export function selectorOf(element: Element, roots: ParentNode[]): string {
  const { parentNode } = element;
  const mark = markOf(element, roots);
  if (mark) return `css=${mark}`;
  if (!(parentNode instanceof Element || parentNode instanceof ShadowRoot)) return 'css=:root';
  const place = `${CSS.escape(element.localName)}:nth-child(${[...parentNode.children].indexOf(element) + 1})`;
  const host = parentNode instanceof ShadowRoot ? parentNode.host : parentNode;
  const own = `${selectorOf(host, roots)} > ${place}`;
  const [light, shadow] = [host, host.shadowRoot].map((list) =>
    [...(list?.children ?? [])].find((child) => child.matches(place)),
  );
  // Playwright lists a host's own children before those of its shadow root.
  return light && shadow ? `${own} >> nth=${element === light ? 0 : 1} >> css=:scope` : own;
}
