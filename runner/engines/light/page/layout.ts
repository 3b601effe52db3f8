// Lightpanda has no layout, and gives every rendered element a box. Playwright would so take an empty element, such as
// one that still waits for its answer, for visible. This decides from content and style whether there is a box.
import { recordedLayoutOf } from '../../agent/snapshot.ts';
import { declares } from './styles.ts';

const REPLACED =
  'input, select, textarea, button, img, svg, svg *, canvas, video, audio[controls], iframe, object, embed, progress, meter, hr, li';
/** Whether it has a size even when it is empty: a height, padding, a border or content, or both its edges. */
const isSized = declares(
  /(^|[;\s])(((min-)?height|padding(-top|-bottom|-block)?|border(-width)?|aspect-ratio|content):\s*(?!0[a-z%]*(\s|;|$)|auto|none|normal|initial|unset)\S|(inset|bottom):\s*(?!auto)\S)/,
);
const isFarOff = declares(/(^|[;\s])(left|top):\s*-\d{4}/);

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
  if (frameElement?.checkVisibility() === false) return false;
  if (!element.checkVisibility() || getComputedStyle(element).height === '0px') return false;
  return holds(element, (part) => part.matches(REPLACED)) || holds(element, isSized);
}

/** Whether a person would see it: it is not cut down for screen readers, nor put where traps for bots are. */
export function hasRoom(element: Element): boolean {
  const isShown = element.checkVisibility({ visibilityProperty: true }) && hasBox(element);
  return isShown && !(parseFloat(getComputedStyle(element).height) <= 2) && !isFarOff(element);
}
