/**
 * A blinking caret has the page drawn twice a second for as long as a user sits in a field, which is all that an
 * idle page costs. A finished animation stops the blinking without touching the DOM or the style sheets.
 */
export function steadyCarets(): void {
  let steadied: Animation | undefined;
  const onFocus = (event: Event): void => {
    const [field] = event.composedPath();
    steadied?.cancel();
    if (field instanceof HTMLElement && field.matches(':read-write')) {
      steadied = field.animate({ caretAnimation: ['manual', 'manual'] }, { fill: 'forwards' });
    }
  };
  addEventListener('focusin', onFocus, { capture: true, passive: true });
}
