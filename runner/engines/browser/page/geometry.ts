// Where an element is, and whether a click can reach it there.
import { ancestorsOf } from '../../agent/changes.ts';
import type { ClickPoint, InjectedScript } from '../../agent/protocol.ts';

/** Playwright passes over a box of about one pixel. */
const MIN_SIZE = 2;
/** With any of these, an element's box is not the shape that Playwright aims at, or not the one that it scrolls to. */
const RESHAPES = [
  'transform',
  'translate',
  'rotate',
  'scale',
  'offset-path',
  'zoom',
  'scroll-padding',
  'scroll-margin',
];
const NO_EFFECT = /^(none|auto|0px|1)$/;

/** Cut to two decimals, as Playwright cuts it. */
function centerOf(left: number, top: number, right: number, bottom: number): ClickPoint {
  return { x: Math.trunc((left + right) * 50) / 100, y: Math.trunc((top + bottom) * 50) / 100 };
}

/** Whether another element would get a click at the centre of what is in view of this one. */
export function isCovered(injected: InjectedScript, element: Element): boolean {
  for (const box of element.getClientRects()) {
    const left = Math.max(0, box.left);
    const right = Math.min(innerWidth, box.right);
    const top = Math.max(0, box.top);
    const bottom = Math.min(innerHeight, box.bottom);
    if (right <= left || bottom <= top) continue;
    const target = injected.retarget(element, 'button-link') ?? element;
    return injected.expectHitTarget(centerOf(left, top, right, bottom), target) !== 'done';
  }
  return false;
}

function isReshaped(node: Node): boolean {
  if (!(node instanceof Element)) return false;
  const style = getComputedStyle(node);
  return (
    !(node instanceof HTMLElement) || RESHAPES.some((name) => !NO_EFFECT.test(style.getPropertyValue(name)))
  );
}

/** The element's box, if it has just one, and that is wholly in a window which is not zoomed. */
export function boxInView(element: Element): DOMRect | undefined {
  const [box, ...others] = element.getClientRects();
  const view = visualViewport;
  if (!box || others.length > 0 || box.width < MIN_SIZE || box.height < MIN_SIZE) return undefined;
  if (view?.scale !== 1 || view.offsetLeft !== 0 || view.offsetTop !== 0) return undefined;
  const { left, top, right, bottom } = box;
  if (left < 0 || top < 0 || right > view.width || bottom > view.height) return undefined;
  // Playwright aims at the first piece of an inline element, which the page cannot see.
  return /^(inline|ruby)( list-item)?$/.test(getComputedStyle(element).display) ? undefined : box;
}

/** The point at which Playwright clicks an element that is a plain rectangle in view. Undefined for any other. */
export function plainCenter(element: Element): ClickPoint | undefined {
  const box = boxInView(element);
  if (!box || [...ancestorsOf(element)].some(isReshaped)) return undefined;
  return centerOf(box.left, box.top, box.right, box.bottom);
}

/**
 * Begins to watch the element. The returned function says whether, in the latest frame, it was at least a pixel inside
 * every scrolling box around it, so that nothing would scroll. An observer sees those in closed shadow roots too.
 */
export function watchClipping(element: Element): () => boolean {
  let latest: IntersectionObserverEntry | undefined;
  const options = { root: document, threshold: 1, scrollMargin: '-1px' };
  const observer = new IntersectionObserver((entries) => (latest = entries.at(-1)), options);
  observer.observe(element);
  return () => {
    latest = observer.takeRecords().at(-1) ?? latest;
    observer.disconnect();
    return latest?.intersectionRatio === 1;
  };
}
