// Whether, and where, an element can be clicked.
import { ancestorsOf, log } from './changes.ts';
import type { InjectedScript, Point } from './protocol.ts';
import { now } from '../../../core/page-time.ts';

/** Longer than a frame, so that anything in motion has moved. */
const STILL_MS = 20;
/** A page that changed or scrolled this recently may be animating. */
const CALM_MS = 100;
const ALIGNMENTS = ['end', 'center', 'start'] as const;

function mayBeMoving(element: Element): boolean {
  if (now() - Math.max(log.movedAt, log.changes.at(-1)?.at ?? 0) < CALM_MS || element instanceof SVGElement)
    return true;
  return [...ancestorsOf(element)].some(
    (node) =>
      (node instanceof Document || node instanceof ShadowRoot) &&
      node.getAnimations().some(({ playState }) => playState === 'running'),
  );
}

/**
 * Playwright compares an element's box in two frames, which makes the browser produce them. On a page with no sign
 * of motion, two readings a frame's time apart tell the same for much less.
 */
export async function isStable(injected: InjectedScript, element: Element): Promise<boolean> {
  const box = (): string =>
    JSON.stringify((injected.retarget(element, 'no-follow-label') ?? element).getBoundingClientRect());
  const before = box();
  if (!mayBeMoving(element)) {
    await new Promise((resolve) => setTimeout(resolve, STILL_MS));
    if (box() === before && !mayBeMoving(element)) return true;
  }
  // An animation stands still until it has its start time, which may take several frames.
  const isStarting = document
    .getAnimations()
    .some(
      ({ pending, playState, effect }) =>
        pending &&
        playState === 'running' &&
        ancestorsOf(element).has((effect as KeyframeEffect).target ?? document),
    );
  const animatedTo = document.timeline.currentTime;
  if (isStarting || (await injected.checkElementStates(element, ['stable'], true)) !== undefined)
    return false;
  // Equal boxes prove nothing unless the animations' clock went on between them.
  return document.timeline.currentTime !== animatedTo && box() === before;
}

/** The middle of the element's first box that is in view. */
function middle(element: Element): Point | undefined {
  for (const box of element.getClientRects()) {
    const left = Math.max(0, box.left);
    const right = Math.min(innerWidth, box.right);
    const top = Math.max(0, box.top);
    const bottom = Math.min(innerHeight, box.bottom);
    if (right <= left || bottom <= top || (right - left) * (bottom - top) <= 0.99) continue;
    return { x: Math.trunc((left + right) * 50) / 100, y: Math.trunc((top + bottom) * 50) / 100 };
  }
  return undefined;
}

function hits(injected: InjectedScript, element: Element, point: Point): boolean {
  return injected.expectHitTarget(point, injected.retarget(element, 'button-link') ?? element) === 'done';
}

/** This does not scroll, so an element that is out of view never counts as covered. */
export function isCovered(injected: InjectedScript, element: Element): boolean {
  const point = middle(element);
  return point !== undefined && !hits(injected, element, point);
}

/** The point at which such an element is clicked depends on how it is scrolled, so it is left to Playwright. */
export function isCutByViewport(element: Element): boolean {
  const { top, left, bottom, right, width, height } = element.getBoundingClientRect();
  const crosses = (from: number, to: number, size: number): boolean =>
    (from < 0 && to > 0) || (from < size && to > size);
  return (
    width > innerWidth ||
    height > innerHeight ||
    crosses(top, bottom, innerHeight) ||
    crosses(left, right, innerWidth)
  );
}

/** Scrolls the element into view, out from under any sticky bar, and gives a point at which a click reaches it. */
export function scrollToClickPoint(injected: InjectedScript, element: Element): Point | undefined {
  const reachable = (): Point | undefined => {
    const point = middle(element);
    return point && hits(injected, element, point) ? point : undefined;
  };
  const { top, left, bottom, right } = element.getBoundingClientRect();
  let point = top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth ? reachable() : undefined;
  for (const block of ['center', ...ALIGNMENTS] as const) {
    if (point) break;
    element.scrollIntoView({ block, inline: block === 'center' ? 'nearest' : block, behavior: 'instant' });
    point = reachable();
  }
  return point;
}
