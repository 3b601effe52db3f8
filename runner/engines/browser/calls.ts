// Hooks that tie each call of Playwright's API to the visit and the steps that made it.
import { readFileSync } from 'node:fs';
import { now, stamp } from '../../journey/clock.ts';
import { beginActivity, never, scopes, type Scope } from '../../journey/scope.ts';
import type { Activity } from '../../metrics/response.ts';
import { Driver } from './driver.ts';
import type { ApiCall, Hooks } from './internals.ts';
import { OPERATIONS } from './operations.ts';
import type { PageClock } from './page-clock.ts';

const ON_ELEMENT =
  /^(click|dblclick|tap|hover|fill|type|press|check|uncheck|dragAndDrop|drop|selectOption|setInputFiles|dispatchEvent)$/;
const ON_PAGE = /^(keyboard|mouse|touchscreen)/;
const MAY_BE_SCRIPTED = /^(fill|drop|selectOption|setInputFiles|dispatchEvent)$/;
const NAVIGATES = /^(goto|reload|goBack|goForward|setContent)$/;
const WAITS = /^(expect|waitFor|fetch$)/;
const SETS_OFF = /^(Input\.(dispatch|insertText)|Page\.(navigate|reload))/;

/** Each visit's clock, for as long as it has a page. */
export const clocks = new WeakMap<Scope['visit'], PageClock>();

function kindOf({ method }: ApiCall): Activity['kind'] {
  if (ON_ELEMENT.test(method) || ON_PAGE.test(method)) return 'input';
  return NAVIGATES.test(method) ? 'navigation' : WAITS.test(method) ? 'wait' : 'read';
}

export function createHooks(fastPath: boolean): Hooks {
  const eventWaits = new Map<unknown, Activity>();

  /** Waits for events and URLs run wholly in Playwright's client, which only announces their start and end. */
  function noteEventWait({ params }: ApiCall, scope: Scope | undefined): void {
    const activity = eventWaits.get(params.waitId);
    if (params.phase === 'after' && activity) {
      eventWaits.delete(params.waitId);
      Object.assign(activity, { ended: stamp(), failed: params.error !== undefined });
    } else if (params.phase === 'before' && scope) {
      const begun = beginActivity('wait', scope);
      eventWaits.set(params.waitId, begun);
      if (params.event === '') clocks.get(scope.visit)?.navigationWaits.add(begun);
    }
  }

  async function follow(
    call: ApiCall,
    send: () => Promise<unknown>,
    scope: Scope,
    clock: PageClock,
  ): Promise<unknown> {
    const activity = beginActivity(kindOf(call), scope);
    if (ON_PAGE.test(call.method)) activity.awaited = { at: null, exact: true };
    if (activity.kind === 'navigation') {
      await clock.beforeNavigation();
      activity.actedAt = clock.lastActedAt = now();
    }
    try {
      const result = await scopes.run({ ...scope, activity }, send);
      if (activity.actedAt === undefined && MAY_BE_SCRIPTED.test(call.method)) {
        Object.assign(activity, { actedAt: now(), isScripted: true });
        clock.lastActedAt = Math.max(activity.began.at, activity.awaited?.at ?? 0);
      }
      return result;
    } catch (error) {
      activity.failed = true;
      throw error;
    } finally {
      activity.ended = stamp();
    }
  }

  return {
    agentSource: readFileSync(new URL('agent.js', import.meta.url), 'utf8'),
    operations: Object.keys(OPERATIONS),
    call(call, send) {
      const scope = scopes.getStore();
      const clock = scope && clocks.get(scope.visit);
      if (call.method === '__waitInfo__') noteEventWait(call, scope);
      if (call.method === '__waitInfo__' || call.internal || !scope || !clock) return send();
      if (scope.visit.isOver) return never();
      const following = follow(call, send, scope, clock).finally(() => clock.calls.delete(following));
      clock.calls.add(following);
      return following;
    },
    operation(operation) {
      const scope = scopes.getStore();
      const clock = scope && clocks.get(scope.visit);
      const hasNoPurpose = !fastPath && scope?.steps.length === 0;
      if (!scope?.activity || !clock || hasNoPurpose) return operation.original();
      return new Driver(operation, scope.activity, clock, fastPath).run();
    },
    command(method, params) {
      if (!SETS_OFF.test(method) || params?.type === 'keyUp') return;
      const scope = scopes.getStore();
      const clock = scope && clocks.get(scope.visit);
      if (clock && scope.activity && !scope.activity.ended)
        scope.activity.actedAt = clock.lastActedAt = now();
    },
  };
}
