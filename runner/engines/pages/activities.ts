// Turns a journey's calls of Playwright's API into the activities from which its steps are timed.
import { beginActivity, haltJourney, scopes, type Scope } from '../../api/scope.ts';
import { now, stamp } from '../../core/clock.ts';
import type { Activity } from '../../core/response.ts';
import type { PageClock } from './page-clock.ts';

// These match the names of methods in the protocol between Playwright's client and its server.
const ON_ELEMENT =
  /^(click|dblclick|tap|hover|fill|type|press|check|uncheck|dragAndDrop|drop|selectOption|setInputFiles|dispatchEvent)$/;
const ON_PAGE = /^(keyboard|mouse|touchscreen)/;
const MAY_BE_SCRIPTED = /^(fill|drop|selectOption|setInputFiles|dispatchEvent)$/;
const NAVIGATES = /^(goto|reload|goBack|goForward|setContent)$/;
const WAITS = /^(expect|waitFor|fetch$)/;
const OWN_WORK = /^(waitForTimeout|fetch)$/;
const TYPES = /^(fill|type|press|accept|keyboard(Type|InsertText|Press))$/;

/** A call as it leaves Playwright's client. */
export interface JourneyCall {
  method: string;
  params: Record<string, unknown>;
  /** The page that was called, as `CdpTarget.page` names it. */
  page(): object | undefined;
}

export function kindOf({ method }: JourneyCall): Activity['kind'] {
  if (ON_ELEMENT.test(method) || ON_PAGE.test(method)) return 'input';
  if (NAVIGATES.test(method)) return 'navigation';
  return WAITS.test(method) ? 'wait' : 'read';
}

/** Reports what a call types to the visit's meter, which keeps it out of the results. */
function reportTyped({ method, params }: JourneyCall, { visit: { meter } }: Scope): void {
  const { value, text, key, promptText } = params;
  const typed = TYPES.test(method) ? (value ?? text ?? promptText ?? key) : undefined;
  // A key with a name, such as Tab, ends a word.
  if (typeof typed === 'string') meter?.value('keyboard', typed === key && typed.length > 1 ? '' : typed);
  else if (ON_ELEMENT.test(method)) meter?.value('keyboard', '');
}

/** Waits for events and URLs run wholly in Playwright's client, which only announces their start and end. */
export class EventWaits {
  private readonly open = new Map<unknown, Activity>();

  note(
    { params }: Pick<JourneyCall, 'params'>,
    scope: Scope | undefined,
    clock: PageClock | undefined,
  ): void {
    const activity = this.open.get(params.waitId);
    if (params.phase === 'after' && activity) {
      this.open.delete(params.waitId);
      Object.assign(activity, { ended: stamp(), failed: params.error !== undefined });
    } else if (params.phase === 'before' && scope) {
      const begun = beginActivity('wait', scope);
      this.open.set(params.waitId, begun);
      if (params.event === '') clock?.navigationWaits.add(begun);
    }
  }
}

async function runActivity(
  call: JourneyCall,
  send: () => Promise<unknown>,
  scope: Scope,
  clock: PageClock,
): Promise<unknown> {
  const { reloads } = clock;
  while (reloads.reloading) await reloads.reloading;
  const activity = beginActivity(kindOf(call), scope);
  reloads.callBegan(call.method, activity);
  activity.page = call.page();
  activity.isOwnWork = OWN_WORK.test(call.method);
  if (ON_PAGE.test(call.method)) activity.awaited = { at: null, exact: true };
  if (activity.kind === 'navigation') {
    await clock.beforeNavigation();
    activity.actedAt = clock.acted(now(), false);
  }
  reportTyped(call, scope);
  try {
    const result = await scopes.run({ ...scope, activity }, send);
    const read = (result as { value?: unknown } | undefined)?.value;
    if (read !== undefined) scope.visit.meter?.value('app', JSON.stringify(read));
    if (activity.actedAt === undefined && MAY_BE_SCRIPTED.test(call.method)) {
      Object.assign(activity, { actedAt: now(), isScripted: true });
      clock.acted(Math.max(activity.began.at, activity.awaited?.at ?? 0), true);
    }
    return result;
  } catch (error) {
    activity.failed = true;
    throw error;
  } finally {
    activity.ended = stamp();
    if (activity.kind === 'navigation') scope.visit.meter?.joined(activity.ended.at);
    reloads.callEnded(activity);
  }
}

/** Runs `send` in a scope that has the call's activity. */
export function measureCall(
  call: JourneyCall,
  send: () => Promise<unknown>,
  scope: Scope,
  clock: PageClock,
): Promise<unknown> {
  if (scope.visit.isOver) return haltJourney();
  const measuring = runActivity(call, send, scope, clock).finally(() => clock.pendingCalls.delete(measuring));
  clock.pendingCalls.add(measuring);
  return measuring;
}
