// The words that go with a control, also on pages that do not tie them to it.
import { childrenOf, closest, contains, labelsOf, parentOf, referredTo, textOf, tidy } from './dom.ts';
import { FIELDS } from './scan.ts';

export const GROUP = 'fieldset, [role=radiogroup], [role=group]';
export const ROW = 'tr, [role=row]';
const CELL = 'td, th, [role=cell], [role=gridcell]';
const TABLE = 'table, [role=grid], [role=table]';

function ariaName(element: Element): string {
  const referred = referredTo(element, 'aria-labelledby').map(
    (label) => tidy(label.getAttribute('aria-label')) || textOf(label, true),
  );
  return tidy([...new Set(referred)].join(' ')) || tidy(element.getAttribute('aria-label'));
}

function labelText(element: Element): string {
  return tidy(
    labelsOf(element)
      .map((label) => textOf(label))
      .join(' '),
  );
}

function holdsField(node: Node): boolean {
  return node instanceof Element && (node.matches(FIELDS) || childrenOf(node).some(holdsField));
}

/** The nearest words on one side of an element, unless another field comes first. */
function wordsBeside(element: Element, side: 'before' | 'after', levels: number): string {
  let at = element;
  for (let level = 0; level < levels; level++) {
    const parent = parentOf(at);
    if (!parent) break;
    const siblings = childrenOf(parent);
    const index = siblings.indexOf(at);
    for (const sibling of side === 'before'
      ? siblings.slice(0, index).reverse()
      : siblings.slice(index + 1)) {
      if (holdsField(sibling)) return '';
      const text = textOf(sibling);
      if (/[\p{L}\p{N}]/u.test(text)) return text;
    }
    at = parent;
  }
  return '';
}

function columnHeading(control: Element): string {
  const cell = closest(control, CELL);
  const table = closest(control, TABLE);
  const cells = [...(cell?.parentElement?.children ?? [])];
  const heading = table?.querySelector('thead tr:last-child') ?? table?.querySelector(ROW);
  if (!cell || !heading || holdsField(heading)) return '';
  // Counted from the right, as the corner above the rows' own headings is often left out.
  return textOf([...heading.children].at(cells.indexOf(cell) - cells.length));
}

export function choiceLabel(control: Element): string {
  return (
    labelText(control) ||
    textOf(control) ||
    columnHeading(control) ||
    ariaName(control) ||
    wordsBeside(control, 'after', 1) ||
    tidy(control.getAttribute('title') ?? labelsOf(control)[0]?.title) ||
    tidy(control.getAttribute('value'))
  );
}

function groupName(group: Element | null): string {
  return group
    ? ariaName(group) || textOf(group.querySelector(':scope > legend, :scope > caption'), true)
    : '';
}

/** In a grid, a question is the grid's words and then its row's. */
function rowText(controls: Element[]): string {
  const [first] = controls as [Element];
  const row = closest(first, ROW);
  const table = closest(row, TABLE);
  const heading = row?.firstElementChild;
  if (!row || !table || !heading || holdsField(heading) || !controls.every((one) => contains(row, one)))
    return '';
  const title = groupName(table) || groupName(closest(table, GROUP)) || wordsBeside(table, 'before', 3);
  return textOf(heading) && tidy(`${title} ${textOf(heading)}`);
}

/** What a set of radios or boxes asks. `isOwn` says whether a group holds no other question. */
export function choicesText(controls: Element[], isOwn: (group: Element) => boolean): string {
  const [first] = controls as [Element];
  const group = closest(first, GROUP);
  const near = (): string => {
    const [label] = labelsOf(first);
    const isLabelFirst = label && label.compareDocumentPosition(first) & Node.DOCUMENT_POSITION_FOLLOWING;
    return wordsBeside(isLabelFirst ? label : first, 'before', 6);
  };
  const inRow = rowText(controls);
  if (inRow) return inRow;
  if (group && isOwn(group)) return groupName(group) || groupName(closest(parentOf(group), GROUP)) || near();
  return tidy(`${groupName(group)} ${near()}`);
}

/** What a single control asks. */
export function fieldText(field: Element, isBox = false): string {
  return (
    ariaName(field) ||
    labelText(field) ||
    (isBox ? textOf(field) || wordsBeside(field, 'after', 1) : '') ||
    rowText([field]) ||
    wordsBeside(field, 'before', 6) ||
    groupName(closest(field, GROUP)) ||
    tidy(field.getAttribute('placeholder') ?? field.getAttribute('title'))
  );
}

export function buttonLabel(button: Element): string {
  const shown = button instanceof HTMLInputElement ? button.value || button.alt : textOf(button);
  const spoken = ariaName(button) || tidy(button.getAttribute('title'));
  const fallback = button.matches('input[type=submit]') ? 'Submit' : '';
  return (/\p{L}/u.test(shown) ? tidy(shown) : spoken || tidy(shown)) || fallback;
}
