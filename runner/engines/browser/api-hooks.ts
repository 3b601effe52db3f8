// Hooks that tie each call of Playwright's API to the visit and the steps that made it.
import { readFileSync } from 'node:fs';
import type { BrowserContext } from 'playwright';
import { listenToContexts } from '../../api/playwright-internals.ts';
import { currentSettings, type PlaywrightCall } from '../../api/playwright-settings.ts';
import { now, stamp } from '../../core/clock.ts';
import { beginActivity, haltJourney, scopes, type Scope, type ScopedVisit } from '../../api/scope.ts';
import type { Activity } from '../../core/response.ts';
import { PANEL_HOSTS } from '../../core/hosts.ts';
import type { Hosts, Plan } from '../../core/plan.ts';
import { OperationDriver } from './driver.ts';
import type { ApiCall, PlaywrightHooks } from './internals.ts';
import { OPERATIONS } from './operations.ts';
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
/** CDP commands. */
const STARTS_INPUT_OR_NAVIGATION = /^(Input\.(dispatch|insertText)|Page\.(navigate|reload))/;

/** What measures one visit's calls of Playwright's API. */
export interface ApiObserver {
  clock: PageClock;
  /** Measures a request that the journey makes with Playwright's `request`. */
  request?(call: ApiCall, send: () => Promise<unknown>): Promise<unknown>;
  contextOpened?(context: BrowserContext): Promise<void>;
  contextClosing?(context: BrowserContext): Promise<void>;
}

export interface BrowserVisit extends ScopedVisit {
  /** Absent while the visit's code is not measured. */
  apiObserver?: ApiObserver;
}

function observerOf(scope: Scope | undefined): ApiObserver | undefined {
  const visit: BrowserVisit | undefined = scope?.visit;
  return visit?.apiObserver;
}

function clockOf(scope: Scope | undefined): PageClock | undefined {
  return observerOf(scope)?.clock;
}

/** Has the contexts that a visit's code opens measured like its first. */
export function observeContexts(): void {
  const notify = (event: 'contextOpened' | 'contextClosing') => (context: BrowserContext) => {
    const observer = observerOf(scopes.getStore());
    return scopes.run(undefined, () => observer?.[event]?.(context));
  };
  const announce = (): void => currentSettings()?.onChangeOfContext?.();
  listenToContexts({ runBeforeCreateBrowserContext: announce, runBeforeCloseBrowserContext: announce });
  listenToContexts({
    runAfterCreateBrowserContext: notify('contextOpened'),
    runBeforeCloseBrowserContext: notify('contextClosing'),
  });
}

function callKindOf(call: ApiCall): PlaywrightCall['kind'] {
  if (call.method === 'fetch') return 'request';
  const kind = kindOf(call);
  return kind === 'input' || kind === 'navigation' ? kind : 'other';
}

function asCall(call: ApiCall): PlaywrightCall {
  const { type, method, params } = call;
  return {
    type,
    method,
    params,
    kind: callKindOf(call),
    awaitElement: (state) =>
      call.sibling('waitForSelector', {
        selector: params.selector,
        strict: params.strict,
        state,
        omitReturnValue: true,
      }),
  };
}

function kindOf({ method }: ApiCall): Activity['kind'] {
  if (ON_ELEMENT.test(method) || ON_PAGE.test(method)) return 'input';
  if (NAVIGATES.test(method)) return 'navigation';
  return WAITS.test(method) ? 'wait' : 'read';
}

/** A proxy looks hosts up itself, so the browser can block only those that bypass the proxy. */
function guardProxy(proxy: { bypass?: string }, { block, allow }: Hosts): void {
  if (allow || block.length > 0)
    throw new Error('Hosts cannot be blocked behind a proxy; block them at the proxy');
  proxy.bypass = [proxy.bypass ?? [], PANEL_HOSTS].flat().join(',');
}

/** Reports what a call types to the visit's meter, which keeps it out of the results. */
function reportTyped({ method, params }: ApiCall, { visit: { meter } }: Scope): void {
  const { value, text, key, promptText } = params;
  const typed = TYPES.test(method) ? (value ?? text ?? promptText ?? key) : undefined;
  // A key with a name, such as Tab, ends a word.
  if (typeof typed === 'string') meter?.value('keyboard', typed === key && typed.length > 1 ? '' : typed);
  else if (ON_ELEMENT.test(method)) meter?.value('keyboard', '');
}

export function createHooks({ fastPath, hosts }: Pick<Plan, 'fastPath' | 'hosts'>): PlaywrightHooks {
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
      if (params.event === '') clockOf(scope)?.navigationWaits.add(begun);
    }
  }

  async function measureCall(
    call: ApiCall,
    send: () => Promise<unknown>,
    scope: Scope,
    clock: PageClock,
  ): Promise<unknown> {
    const activity = beginActivity(kindOf(call), scope);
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
    }
  }

  return {
    agentSource: readFileSync(new URL('agent.js', import.meta.url), 'utf8'),
    testIdAttribute: () => currentSettings()?.testIdAttribute,
    operations: Object.keys(OPERATIONS),
    call(call, send) {
      const scope = scopes.getStore();
      const observer = observerOf(scope);
      if (call.params.proxy) guardProxy(call.params.proxy, hosts);
      if (call.method === '__waitInfo__') noteEventWait(call, scope);
      if (call.method === '__waitInfo__' || call.internal || !scope || !observer) return send();
      if (call.type === 'Browser' && call.method === 'close')
        return Promise.reject(new Error('other visits share this browser; close the page or its context'));
      const { clock } = observer;
      const { visit } = scope;
      const sendMeasured = call.method === 'fetch' ? () => observer.request?.(call, send) ?? send() : send;
      const measure = (): Promise<unknown> => {
        if (visit.isOver) return haltJourney();
        const measuring = measureCall(call, sendMeasured, scopes.getStore() ?? scope, clock).finally(() =>
          clock.pendingCalls.delete(measuring),
        );
        clock.pendingCalls.add(measuring);
        return measuring;
      };
      const intercept = currentSettings()?.interceptCall;
      return intercept && !visit.isOver ? intercept(asCall(call), measure) : measure();
    },
    operation(operation) {
      const scope = scopes.getStore();
      const clock = clockOf(scope);
      const needsNoAgent = !fastPath && scope?.steps.length === 0;
      if (!scope?.activity || !clock || needsNoAgent) return operation.original();
      return new OperationDriver(operation, scope.activity, clock, fastPath).run();
    },
    command(method, params) {
      if (!STARTS_INPUT_OR_NAVIGATION.test(method) || params?.type === 'keyUp') return;
      const scope = scopes.getStore();
      const clock = clockOf(scope);
      if (clock && scope?.activity && !scope.activity.ended)
        scope.activity.actedAt = clock.acted(now(), method.startsWith('Input'));
    },
  };
}
