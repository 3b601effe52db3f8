// Hooks that tie each call of Playwright's API to the visit and the steps that made it.
import { readFileSync } from 'node:fs';
import type { BrowserContext } from 'playwright';
import { listenToContexts } from '../../playwright-internals/test-runner.ts';
import { currentSettings, type PlaywrightCall } from '../../api/playwright-settings.ts';
import { now } from '../../core/clock.ts';
import { scopes, type Scope, type ScopedVisit } from '../../api/scope.ts';
import { endpointsOf, PANEL_HOSTS } from '../../core/hosts.ts';
import type { Hosts, Plan } from '../../core/plan.ts';
import type { Reached } from '../../core/response.ts';
import { EventWaits, kindOf, measureCall } from '../pages/activities.ts';
import { readsClipboard } from './clipboard.ts';
import { OperationDriver } from './driver.ts';
import type { ApiCall, PlaywrightHooks } from '../../playwright-internals/server/hooks.ts';
import type { NetworkProxy } from '../network/proxy.ts';
import { createProxied } from './proxied.ts';
import { OPERATIONS } from './operations.ts';
import type { PageClock } from '../pages/page-clock.ts';

/** The CDP commands that send an input or start a navigation. */
const STARTS_INPUT_OR_NAVIGATION = /^(Input\.(dispatch|insertText)|Page\.(navigate|reload))/;

/** What measures one visit's calls of Playwright's API. */
export interface ApiObserver {
  clock: PageClock;
  /** Measures a request that the journey makes with Playwright's `request`. */
  request?(call: ApiCall, send: () => Promise<unknown>): Promise<unknown>;
  readsClipboard?(): void;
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
    context: () => call.context(),
    awaitElement: (state) =>
      call.sibling('waitForSelector', {
        selector: params.selector,
        strict: params.strict,
        state,
        omitReturnValue: true,
      }),
  };
}

/** A proxy looks hosts up itself, so the browser can block only those that bypass the proxy. */
function guardProxy(proxy: { bypass?: string }, { block, allow, replaced = [] }: Hosts): void {
  if (allow || block.length > 0)
    throw new Error('Hosts cannot be blocked behind a proxy; block them at the proxy');
  proxy.bypass = [proxy.bypass ?? [], PANEL_HOSTS, replaced.flatMap(endpointsOf)].flat().join(',');
}

export function createHooks(
  { fastPath, hosts }: Pick<Plan, 'fastPath' | 'hosts'>,
  proxy: NetworkProxy | undefined,
): PlaywrightHooks {
  const eventWaits = new EventWaits();
  return {
    agentSource: readFileSync(new URL('agent.js', import.meta.url), 'utf8'),
    testIdAttribute: () => currentSettings()?.testIdAttribute,
    operations: Object.keys(OPERATIONS),
    call(call, sendAsIs) {
      const scope = scopes.getStore();
      const observer = observerOf(scope);
      if (call.params.proxy) guardProxy(call.params.proxy, hosts);
      const isProxied = proxy && call.type === 'Browser' && call.method === 'newContext';
      const send = isProxied ? () => createProxied(proxy, hosts, call.params, sendAsIs) : sendAsIs;
      if (call.method === '__waitInfo__') eventWaits.note(call, scope, observer?.clock);
      if (call.method === '__waitInfo__' || call.internal || !scope || !observer) return send();
      if (call.type === 'Browser' && call.method === 'close')
        return Promise.reject(new Error('other visits share this browser; close the page or its context'));
      const { clock } = observer;
      const { visit } = scope;
      const sendMeasured = call.method === 'fetch' ? () => observer.request?.(call, send) ?? send() : send;
      const measure = (): Promise<unknown> =>
        measureCall(call, sendMeasured, scopes.getStore() ?? scope, clock);
      const intercept = currentSettings()?.interceptCall;
      return intercept && !visit.isOver ? intercept(asCall(call), measure) : measure();
    },
    operation(operation) {
      const scope = scopes.getStore();
      const clock = clockOf(scope);
      const needsNoAgent = !fastPath && scope?.steps.length === 0;
      const plan = OPERATIONS[operation.method]?.(operation.args);
      if (!scope?.activity || !clock || !plan || needsNoAgent) return operation.perform();
      const { activity } = scope;
      const onReady = (reached: Reached): void => scope.onReady?.(activity, reached);
      // A test may rely on the time that Playwright takes to notice a state. A journey stands for someone who sees it at once.
      const isPrompt = fastPath && plan.goal.kind !== 'action' && !currentSettings()?.isForTest;
      return new OperationDriver(operation, plan.goal, { activity, clock, onReady }).run(
        fastPath ? plan.fast : undefined,
        isPrompt,
      );
    },
    command(method, params) {
      if (readsClipboard(method, params)) observerOf(scopes.getStore())?.readsClipboard?.();
      if (!STARTS_INPUT_OR_NAVIGATION.test(method) || params?.type === 'keyUp') return;
      const scope = scopes.getStore();
      const clock = clockOf(scope);
      if (!clock || !scope?.activity || scope.activity.ended) return;
      scope.onReady?.(scope.activity);
      scope.activity.actedAt = clock.acted(now(), method.startsWith('Input'));
    },
  };
}
