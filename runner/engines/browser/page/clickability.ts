// Whether, and where, an element can be clicked.
import { ancestorsOf, log } from '../../agent/changes.ts';
import type { InjectedScript, ClickPoint } from '../../agent/protocol.ts';
import { now } from '../../../core/page-time.ts';

/** Longer than a frame, so that anything in motion has moved. */
const STILL_MS = 20;
/** A page that changed or scrolled this recently may be animating. */
const RECENT_CHANGE_MS = 100;
/** The ways of scrolling that are tried in turn. The centre is tried again, from where `end` has left the page sideways. */
const ALIGNMENTS = ['center', 'end', 'center', 'start'] as const;
/** A box with a smaller area, in pixels, cannot be clicked. */
const MIN_AREA = 0.99;

function mayBeMoving(element: Element): boolean {
  if (
    now() - Math.max(log.movedAt, log.changes.at(-1)?.at ?? 0) < RECENT_CHANGE_MS ||
    element instanceof SVGElement
  )
    return true;
  return [...ancestorsOf(element)].some(
    (node) =>
      (node instanceof Document || node instanceof ShadowRoot) &&
      node.getAnimations().some(({ playState }) => playState === 'running'),
  );
}

/**
 * Whether the element has stopped moving. Playwright's check forces two rendered frames. If nothing suggests motion,
 * two readings `STILL_MS` apart give the same answer for less CPU.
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

/** The centre of the element's first box that is in view, cut to two decimals as Playwright cuts it. */
function visibleCenter(element: Element): ClickPoint | undefined {
  for (const box of element.getClientRects()) {
    const left = Math.max(0, box.left);
    const right = Math.min(innerWidth, box.right);
    const top = Math.max(0, box.top);
    const bottom = Math.min(innerHeight, box.bottom);
    if (right <= left || bottom <= top || (right - left) * (bottom - top) <= MIN_AREA) continue;
    return { x: Math.trunc((left + right) * 50) / 100, y: Math.trunc((top + bottom) * 50) / 100 };
  }
  return undefined;
}

function receivesClickAt(injected: InjectedScript, element: Element, point: ClickPoint): boolean {
  return injected.expectHitTarget(point, injected.retarget(element, 'button-link') ?? element) === 'done';
}

/**
 * Whether another element would get a click at this one's centre. It does not scroll, so one that is out of view
 * never counts as covered.
 */
export function isCovered(injected: InjectedScript, element: Element): boolean {
  const point = visibleCenter(element);
  return point !== undefined && !receivesClickAt(injected, element, point);
}

/**
 * Whether the element crosses an edge of the viewport, or is larger than it. Its click point then depends on
 * scrolling, so Playwright clicks it.
 */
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
export function scrollToClickPoint(injected: InjectedScript, element: Element): ClickPoint | undefined {
  const reachable = (): ClickPoint | undefined => {
    const point = visibleCenter(element);
    return point && receivesClickAt(injected, element, point) ? point : undefined;
  };
  const { top, left, bottom, right } = element.getBoundingClientRect();
  let point = top >= 0 && left >= 0 && bottom <= innerHeight && right <= innerWidth ? reachable() : undefined;
  for (const block of ALIGNMENTS) {
    if (point) break;
    element.scrollIntoView({ block, inline: block === 'center' ? 'nearest' : block, behavior: 'instant' });
    point = reachable();
  }
  return point;
}
