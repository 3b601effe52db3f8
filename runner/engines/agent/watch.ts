// Waits in the page for a goal, woken by the page's own changes, and reports when it was reached.
import type { Reached } from '../../core/response.ts';
import { listeners, observeShadowRoots } from './changes.ts';
import { timeOfState } from './state-time.ts';
import { isAboutAll } from './expectations.ts';
import { basisOf, check, type ActionCheck } from './goals.ts';
import { findInHistory, stopHistory } from './history.ts';
import { urlChangedAt } from './notes.ts';
import type { InjectedScript, AgentResult, WatchRequest } from './protocol.ts';
import { now } from '../../core/page-time.ts';

/** A check comes this long after a change: outside the app's own task, and past states that no frame would show. */
const SETTLE_MS = 8;
/** Some changes announce themselves in no way: style rules that a script edits, a field's value. */
const BACKSTOP_MS = 250;
const UNANNOUNCED_MS = 15;
/** However busy the page, checking takes at most a fifth of its time. */
const REST_FACTOR = 4;

function nextCheck(restMs: number, latestMs: number): Promise<void> {
  return new Promise((resolve) => {
    const restsUntil = now() + restMs;
    const finish = (): void => {
      listeners.delete(onChange);
      resolve();
    };
    let timer = setTimeout(finish, latestMs);
    const onChange = (): void => {
      listeners.delete(onChange);
      clearTimeout(timer);
      timer = setTimeout(finish, Math.max(SETTLE_MS, restsUntil - now()));
    };
    listeners.add(onChange);
  });
}

function contentOf(element: Element | undefined): string | undefined {
  return element && `${element.textContent}${(element as HTMLInputElement).value ?? ''}`;
}

/** Whether the goal holds in a snapshot, where no action can be performed. `live` is the element that has met it now. */
async function holdsIn(
  injected: InjectedScript,
  { selector, goal }: WatchRequest,
  copy: Document,
  live: Element | undefined,
): Promise<boolean> {
  const elements = injected.querySelectorAll(selector, copy);
  if (goal.kind === 'action' && goal.reads) return contentOf(elements[0]) === contentOf(live);
  return (await check(injected, elements, goal)).met;
}

/** Rejects where Playwright would, as for a strict locator with several elements. */
export async function watch(
  injected: InjectedScript,
  request: WatchRequest,
  checkAction: ActionCheck,
): Promise<AgentResult> {
  const { selector, strict, goal } = request;
  stopHistory();
  const deadline = now() + request.budgetMs;
  const basis = basisOf(goal);
  const byText = selector.parts.some(
    ({ name, source }) => /text|label/.test(name) || /name=|text/.test(source),
  );
  let { since: after, waited } = request;
  let lastSeen: Element[] = [];
  for (;;) {
    const checkedAt = now();
    const elements = injected.querySelectorAll(selector, document);
    const costMs = now() - checkedAt;
    injected.checkDeprecatedSelectorUsage(selector, elements);
    if (strict && elements.length > 1 && !isAboutAll(goal))
      throw injected.strictModeViolationError(selector, elements);
    const outcome = await check(injected, elements, goal, checkAction);
    if (outcome.met) {
      const about = basis === 'absence' ? [...outcome.about, ...lastSeen] : outcome.about;
      const timeFromChanges = (from: number, wasUnmet: boolean): Reached => ({
        ...timeOfState({ basis, elements: about, byText }, from, wasUnmet, checkedAt),
        wasSeenComing: wasUnmet,
      });
      const isUrl = goal.kind === 'expect' && goal.options.expression === 'to.have.url';
      const past =
        waited || isUrl
          ? undefined
          : await findInHistory(after, (copy) => holdsIn(injected, request, copy, elements[0]));
      let reached: Reached;
      if (isUrl) reached = { at: urlChangedAt, exact: true };
      else if (!past) reached = timeFromChanges(after, waited);
      else reached = 'reached' in past ? past.reached : timeFromChanges(past.unmetAt, true);
      return { status: 'met', reached };
    }

    after = checkedAt;
    waited = true;
    lastSeen = elements;
    if (now() >= deadline) return { status: 'waiting', checkedAt, isMissing: elements.length === 0 };
    observeShadowRoots();
    const restMs = Math.min(BACKSTOP_MS, costMs * REST_FACTOR);
    const latestMs = basis === 'hidden' ? Math.max(UNANNOUNCED_MS, restMs) : BACKSTOP_MS;
    await nextCheck(restMs, Math.min(latestMs, deadline - now()));
  }
}
