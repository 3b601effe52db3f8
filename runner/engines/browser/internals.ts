// Hooks into the calls and operations of Playwright. With cdp-taps.ts, http-cache.ts and server-side.ts, this is all that
// the engine takes from it beyond its public API in Node; the agent's part is `InjectedScript` in agent/protocol.ts.
// The version is pinned, and the engine checks at start-up that the hooks work.
import type { BrowserType, Locator, Page } from 'playwright';
import { now } from '../../core/clock.ts';
import type { JourneyCall } from '../pages/activities.ts';
import { keepCacheWithCredentials } from './http-cache.ts';
import {
  AGENT,
  type ClickPoint,
  type AgentReply,
  type AgentRequest,
  type AgentWorld,
  type WatchRequest,
} from '../agent/protocol.ts';
import {
  serverSideIfAlive,
  serverSide,
  wrap,
  type ExecutionContext,
  type Progress,
  type Selector,
  type ServerFrame,
  type ServerPage,
  type ServerRequests,
  type CdpSession,
} from './server-side.ts';
import { emitIfReleased, type CdpTaps } from './cdp-taps.ts';

/** A call of Playwright's API, as it leaves the client for the server that runs in the same process. */
export interface ApiCall extends JourneyCall {
  type: string;
  internal: boolean;
  /** Another call to the same object, under the same timeout. */
  sibling(method: string, params: object): Promise<unknown>;
  /** The server's side of the request context, if that is what was called. */
  requests(): { baseURL: string | undefined; body(fetchUid: string): Buffer | undefined };
}

/** The process of a page, or of a frame from another site. */
export interface Renderer {
  /** Answered by its main thread, but not while it navigates or a dialog is open. */
  ping(): Promise<unknown>;
  /** The navigation under way. */
  navigation(): object | undefined;
  hasDialog(): boolean;
  stopLoading(): Promise<unknown>;
}

export interface LocatedSelector {
  world: AgentWorld;
  selector: WatchRequest['selector'];
  strict: boolean;
}

/** An action or wait on a selector, inside Playwright's server, under its timeout and call log. */
export interface FrameOperation {
  method: string;
  /** The method's arguments after the selector. */
  args: unknown[];
  remainingMs(): number;
  /** False where Playwright does more than we would: locator handlers, tracing, frames. */
  isPlain: boolean;
  /** Whether Playwright may run a handler that brings the awaited state about. */
  hasHandlers: boolean;
  isNavigating(): boolean;
  /** Rejects when the operation times out or is aborted. */
  race<Value>(promise: Promise<Value>): Promise<Value>;
  /** Undefined while the selector's frame is missing or hidden; null if the agent cannot serve it, or the page is gone. */
  locate(): Promise<LocatedSelector | undefined | null>;
  /** Waits for a navigation that is under way. */
  settled(): Promise<void>;
  /** Runs an input; with `wait`, then waits for any navigation that it set off. */
  withNavigation<Value>(wait: boolean, input: () => Promise<Value>): Promise<Value>;
  /** Rejects, rather than waits, if a dialog or navigation would hold the call up. */
  unlessStalled<Value>(call: () => Promise<Value>): Promise<Value>;
  click(point: ClickPoint): Promise<void>;
  keyboard(method: 'insertText' | 'press' | 'type', text: string, options?: object): Promise<void>;
  /** Has Playwright perform the operation. */
  original(): Promise<unknown>;
}

/** What Playwright calls once it is patched. */
export interface PlaywrightHooks {
  agentSource: string;
  /** The methods of Playwright's server-side frame that go to `operation`. */
  operations: string[];
  /** The running visit's own. Playwright has one for the whole process. */
  testIdAttribute(): string | undefined;
  call(call: ApiCall, send: () => Promise<unknown>): Promise<unknown>;
  operation(operation: FrameOperation): Promise<unknown>;
  /** A CDP command is about to be sent. */
  command(method: string, params: Record<string, unknown> | undefined): void;
}

interface Evaluated {
  result: { value?: AgentReply };
  exceptionDetails?: { text: string; exception?: { description?: string } };
}

/** The bundle of page/agent.ts, once the hooks are installed. */
let agentSource = '';

function worldOf(context: ExecutionContext): AgentWorld {
  const { _client: session, _contextId: executionContextId } = context.delegate;
  const call = async (request: AgentRequest): Promise<(AgentReply & { sentAt: number }) | undefined> => {
    // Playwright's own calls count as a gesture of the user's. A click is one anyway, and reading notes must not be.
    const isGesture =
      request.kind === 'watch' &&
      !(request.goal.kind === 'action' && request.goal.fastAction?.kind === 'click');
    const receiver =
      request.kind === 'drain' || request.kind === 'think'
        ? { executionContextId }
        : { objectId: (await context.injectedScript())._objectId, userGesture: isGesture };
    const sentAt = now();
    const { result, exceptionDetails } = await session.send<Evaluated>('Runtime.callFunctionOn', {
      functionDeclaration: `function (request) { return globalThis.${AGENT}?.(this, request); }`,
      ...receiver,
      arguments: [{ value: request }],
      returnByValue: true,
      awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value && { ...result.value, sentAt };
  };
  return {
    async ask(request) {
      let reply = await call(request);
      if (!reply && request.kind === 'watch') {
        // Blank documents get no agent until they need one, which most never do.
        await session.send('Runtime.evaluate', { expression: agentSource, contextId: executionContextId });
        reply = await call(request);
      }
      if (!reply) throw new Error('the document has no agent');
      return reply;
    },
  };
}

function operationOf(
  frame: ServerFrame,
  method: string,
  all: unknown[],
  original: () => Promise<unknown>,
): FrameOperation {
  const [progress, passed, ...args] = all as [Progress, Selector | string | undefined, ...unknown[]];
  const page = frame._page;
  const target = typeof passed === 'object' ? passed : { selector: passed ?? ':root', strict: true };
  const hasHandlers = page._locatorHandlers.size > 0;
  const isUnreadable = target.scope || target.anyFrame || /any-frame|aria-ref/.test(target.selector);
  return {
    method,
    args,
    original,
    hasHandlers,
    isPlain:
      !hasHandlers &&
      !page.browserContext.tracing._state &&
      !frame.parentFrame() &&
      !target.selector.includes('enter-frame'),
    remainingMs: () => (progress.deadline ? progress.deadline - performance.now() : Infinity),
    isNavigating: () => Boolean(page.mainFrame().pendingDocument()),
    race: (promise) => progress.race(promise),
    async locate() {
      if (page.isClosedOrClosingOrCrashed() || frame._isDetached()) return null;
      if (isUnreadable || page.browserContext._options.javaScriptEnabled === false) return null;
      const [found] = await frame.selectors.resolveFramesForSelector(target);
      if (!found?.frameVisible) return undefined;
      if (found.info.world !== 'utility') return null;
      return {
        world: worldOf(await found.frame.utilityContext()),
        selector: found.info.parsed,
        strict: found.info.strict,
      };
    },
    settled: () => page.performActionPreChecks(progress),
    withNavigation: (wait, input) => page.frameManager.waitForSignalsCreatedBy(progress, wait, input),
    unlessStalled: (call) => frame.raceAgainstEvaluationStallingEvents(call),
    click: ({ x, y }) => page.mouse.click(progress, x, y),
    keyboard: (name, text, options) => page.keyboard[name](progress, text, options),
  };
}

function withTestIdAttribute(
  locator: Locator & { _selector: string },
  attribute: string | undefined,
): Locator {
  if (attribute === undefined) return locator;
  const name = attribute.includes(',') ? JSON.stringify(attribute) : attribute;
  locator._selector = locator._selector.replace(
    /^(.*internal:testid=\[)[^=]+/s,
    (_, before: string) => before + name,
  );
  return locator;
}

/** Hooks into Playwright for the whole process. Any page serves to find its classes. */
export function installHooks(sample: Page, hooks: PlaywrightHooks, taps: CdpTaps): void {
  const page = serverSide<ServerPage>(sample);
  agentSource = hooks.agentSource;

  type Message = [{ _type: string }, string, object | undefined, { internal?: boolean }];
  wrap<{ sendMessageToServer(...message: Message): Promise<unknown> }, Message>(
    (sample as unknown as { _connection: never })._connection,
    'sendMessageToServer',
    (connection, [object, method, params = {}, options], send) => {
      const call: ApiCall = {
        type: object._type,
        method,
        params: params as ApiCall['params'],
        internal: options.internal ?? false,
        sibling: (name, passed) => connection.sendMessageToServer(object, name, passed, options),
        requests() {
          const server = serverSideIfAlive<ServerRequests>(object);
          return {
            baseURL: server?._defaultOptions().baseURL,
            body: (uid) => server?.fetchResponses.get(uid),
          };
        },
        page() {
          const server = serverSideIfAlive<{ _page?: object }>(object);
          return object._type === 'Page' ? server : server?._page;
        },
      };
      return hooks.call(call, send);
    },
  );
  for (const finder of [sample.mainFrame(), sample.locator('*'), sample.frameLocator('*')])
    wrap(finder, 'getByTestId', (_, __, find) => withTestIdAttribute(find(), hooks.testIdAttribute()));
  for (const method of hooks.operations) {
    wrap(page.mainFrame(), method, (frame, args, original) =>
      hooks.operation(operationOf(frame, method, args, original)),
    );
  }
  wrap<CdpSession, [string, ApiCall['params']?]>(
    page.delegate._mainFrameSession._client,
    'send',
    (session, [method, params], send) => {
      hooks.command(method, params);
      emitIfReleased(session, method, params);
      // Playwright makes an error for every command, in case it fails. Its stack would show only Playwright's insides.
      const { stackTraceLimit } = Error;
      Error.stackTraceLimit = 0;
      const sending = send();
      Error.stackTraceLimit = stackTraceLimit;
      return sending;
    },
  );
  // Playwright writes each command to the browser in two pieces, and each write wakes a thread there.
  const { _transport: transport } = page.delegate._mainFrameSession._client._connection;
  wrap(transport, 'send', ({ _pipeWrite: pipe }, _, send) => {
    if (pipe.writableCorked === 0) {
      pipe.cork();
      process.nextTick(() => pipe.uncork());
    }
    return send();
  });
  taps.install(page, agentSource);
  keepCacheWithCredentials(page.delegate._networkManager);
}

/** The flags that Playwright starts Chromium with; none, if it does not say. */
export async function defaultFlags(chromium: BrowserType): Promise<string[]> {
  try {
    return await serverSide<{
      defaultArgs(options: object, persistent: boolean, profile: string): Promise<string[]>;
    }>(chromium).defaultArgs({ headless: true }, true, '');
  } catch {
    return [];
  }
}

/** True also for a crash that came before any listener was added. */
export function hasCrashed(page: Page): boolean {
  return serverSideIfAlive<ServerPage>(page)?._lifecycle === 'crashed';
}

export function renderersOf(page: Page): Renderer[] {
  const server = serverSideIfAlive<ServerPage>(page);
  if (!server || server.isClosedOrClosingOrCrashed()) return [];
  const { delegate, frameManager, browserContext } = server;
  return [...delegate._sessions].map(([id, { _client: session }]) => ({
    ping: () => session.send('Runtime.getIsolateId'),
    navigation: () => frameManager.frame(id)?.pendingDocument(),
    // A popup's dialog blocks its opener too.
    hasDialog: () => browserContext.dialogManager._openedDialogs.size > 0,
    stopLoading: () => delegate._mainFrameSession._client.send('Page.stopLoading'),
  }));
}

/** The worlds of a page's documents that can answer now. */
export function worldsOf(page: Page): AgentWorld[] {
  return (serverSideIfAlive<ServerPage>(page)?.frames() ?? []).flatMap((frame) => {
    const context = frame.existingContext('utility');
    if (!context) return [];
    return {
      ask: (request: AgentRequest) =>
        frame.raceAgainstEvaluationStallingEvents(() => worldOf(context).ask(request)),
    };
  });
}
