// The fast path's side in the page. It runs Playwright's own checks, in Playwright's order, within one call. Where it
// gives undefined it has not touched the page, and Playwright takes over.
import { mouseEvents } from '../../agent/notes.ts';
import {
  MISSED,
  type AgentResult,
  type FastAction,
  type InjectedScript,
  type PreparedAction,
} from '../../agent/protocol.ts';
import { boxInView, plainCenter, watchClipping } from './geometry.ts';

/** A click on one of these goes to another document, where we cannot see it land. */
const HOLDS_DOCUMENT = /^(iframe|frame|fencedframe|object|embed)$/;
/** Playwright sets the value of the other inputs by script. */
const TYPED_INTO = /^(email|number|password|search|tel|text|url)$/;
const PROBE = '__busloadProbe';

if (location.href !== 'about:blank') addEventListener(PROBE, (event) => event.preventDefault());

/**
 * Whether the agent's listeners come before the app's, which could keep the mouse's events from them. They do not in a
 * blank document, which gets its agent late, nor after `document.open()`, which removes them all.
 */
function hearsFirst(): boolean {
  return !dispatchEvent(new Event(PROBE, { cancelable: true }));
}

/** By id, each click's way to end, from the first look until its `release`. */
const clicks = new Map<number, (() => AgentResult) | undefined>();
const missed = new Map<number, Element>();
Object.assign(globalThis, { [MISSED]: missed });

async function prepareClick(
  injected: InjectedScript,
  element: Element,
  { id, checked }: FastAction & { kind: 'click' },
): Promise<PreparedAction | undefined> {
  const preview = injected.previewNode(element);
  const state = (): ReturnType<InjectedScript['elementState']> =>
    injected.elementState(element, 'checked', true);
  if (checked !== undefined) {
    const { matches, isRadio } = state();
    if (matches === checked) return { preview };
    if (isRadio && !checked) return undefined;
  }
  if (!hearsFirst() || !boxInView(element)) return undefined;
  clicks.set(id, undefined);
  const isUnclipped = watchClipping(element);
  const unmet = await injected.checkElementStates(
    element,
    ['visible', 'enabled', 'stable', 'non-inert'],
    true,
  );
  const point = isUnclipped() && !unmet && plainCenter(element);
  // A click that has been aborted meanwhile has had its release.
  if (!clicks.delete(id) || !point) return undefined;
  if (HOLDS_DOCUMENT.test(document.elementFromPoint(point.x, point.y)?.localName ?? '')) return undefined;
  // Playwright's own guard: it swallows the click if something else is under the pointer when it lands.
  const guard = injected.setupHitTargetInterceptor(element, 'mouse', point, false);
  if (typeof guard === 'string') return undefined;
  const eventsBefore = mouseEvents;
  clicks.set(id, () => {
    const outcome = guard.stop();
    if (outcome !== 'done' || mouseEvents === eventsBefore) {
      missed.set(id, element);
      return {
        status: 'released',
        interceptor: outcome === 'done' ? 'something' : outcome.hitTargetDescription,
      };
    }
    if (checked === undefined) return { status: 'released' };
    return { status: 'released', checked: element.isConnected ? state().matches : null };
  });
  return { preview, point };
}

/** Ends a click, and says whether it reached its element. */
export function release(id: number): AgentResult {
  const end = clicks.get(id);
  clicks.delete(id);
  return end?.() ?? { status: 'unsure' };
}

function prepareFill(injected: InjectedScript, element: Element, value: string): PreparedAction | undefined {
  const field = injected.retarget(element, 'follow-label');
  if (field instanceof HTMLInputElement && !TYPED_INTO.test(field.type)) return undefined;
  const preview = injected.previewNode(element);
  return injected.fill(element, value) === 'needsinput' ? { preview } : undefined;
}

/** Does the page's part of an action on an element that has the action's states. It throws only before it touches the page. */
export async function prepare(
  injected: InjectedScript,
  element: Element,
  action: FastAction,
): Promise<PreparedAction | undefined> {
  return action.kind === 'fill'
    ? prepareFill(injected, element, action.value)
    : await prepareClick(injected, element, action);
}
