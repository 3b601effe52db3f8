// Hooks into the calls of Playwright's client, and into the commands that its server sends to the browser.
import type { BrowserContext, BrowserType, Locator, Page } from 'playwright';
import type { JourneyCall } from '../../engines/pages/activities.ts';
import { keepCacheWithCredentials } from './http-cache.ts';
import {
  serverSideIfAlive,
  serverSide,
  wrap,
  type ServerPage,
  type ServerRequests,
  type CdpSession,
} from './objects.ts';
import { setAgentSource } from './agent-worlds.ts';
import { hookOperations, type FrameOperation } from './operations.ts';
import { emitIfReleased, type CdpTaps } from './cdp-taps.ts';

/** A call of Playwright's API, as it leaves the client for the server that runs in the same process. */
export interface ApiCall extends JourneyCall {
  type: string;
  internal: boolean;
  /** The browser context that the object is in. */
  context(): BrowserContext | undefined;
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

interface ClientObject {
  _type: string;
  _parent?: ClientObject;
}

function contextOf(object: ClientObject | undefined): BrowserContext | undefined {
  if (!object) return undefined;
  return object._type === 'BrowserContext'
    ? (object as unknown as BrowserContext)
    : contextOf(object._parent);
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
  setAgentSource(hooks.agentSource);

  type Message = [ClientObject, string, object | undefined, { internal?: boolean }];
  wrap<{ sendMessageToServer(...message: Message): Promise<unknown> }, Message>(
    (sample as unknown as { _connection: never })._connection,
    'sendMessageToServer',
    (connection, [object, method, params = {}, options], send) => {
      const call: ApiCall = {
        type: object._type,
        method,
        params: params as ApiCall['params'],
        internal: options.internal ?? false,
        context: () => contextOf(object),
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
  hookOperations(page.mainFrame(), hooks.operations, (operation) => hooks.operation(operation));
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
  taps.install(page, hooks.agentSource);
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
