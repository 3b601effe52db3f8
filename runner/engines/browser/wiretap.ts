// Listens in on Playwright's own connections to a context's pages and workers, which costs less than second ones.
import type { Browser, BrowserContext } from 'playwright';
import { BINDING } from './page/protocol.ts';
import {
  livingSide,
  serverSide,
  wrap,
  type Cdp,
  type NetworkManager,
  type ServerBrowser,
  type ServerPage,
  type Session,
} from './server-side.ts';

/** A connection to a page, to a frame in another process, or to a worker. */
export interface Target extends Cdp {
  /** The same for all targets of one page. A service worker or a shared one has none. */
  page: object | undefined;
  isServiceWorker?: boolean;
}

/** Hears everything that goes to and from the targets of one context. */
export interface Wiretap {
  /** Called before the target runs any script. */
  attached(target: Target): void;
  event(target: Target, method: string, params: unknown): void;
}

interface Attached {
  sessionId: string;
  targetInfo: { type: string; browserContextId: string };
}

const RELEASES = /^Fetch\.(continue|fulfill|fail)Request$/;

const wiretaps = new WeakMap<object, Wiretap>();
const tappedBrowsers = new WeakSet<Browser>();
let agentSource = '';

function tapSession(
  session: Session,
  page: ServerPage | undefined,
  wiretap: Wiretap,
  kind: 'document' | 'worker' | 'service worker',
): void {
  const send: Target['send'] = (method, params) => session.send(method, params);
  const target: Target = { page, send, isServiceWorker: kind === 'service worker' };
  const emit = session.emit.bind(session);
  session.emit = (method, params: { name?: string }) => {
    if (typeof method === 'string') wiretap.event(target, method, params);
    // Playwright takes every binding for its own, and would answer ours with an error.
    return method === 'Runtime.bindingCalled' && params.name === BINDING ? true : emit(method, params);
  };
  if (page && kind === 'document') {
    const worldName = page.delegate.utilityWorldName;
    const ignore = (): void => undefined;
    session.send('Runtime.addBinding', { name: BINDING, executionContextName: worldName }).catch(ignore);
    session
      .send('Page.addScriptToEvaluateOnNewDocument', {
        source: `if (location.href !== 'about:blank') { ${agentSource} }`,
        worldName,
      })
      .catch(ignore);
  }
  wiretap.attached(target);
}

/** Chromium has no event for a command that lets an intercepted request go, or answers it. */
export function tellRelease(
  session: Session,
  method: string,
  params: Record<string, unknown> | undefined,
): void {
  if (RELEASES.test(method))
    session.emit('busload.released', {
      requestId: params?.requestId,
      isMocked: method !== 'Fetch.continueRequest',
    });
}

/** For the whole process. `page` serves to find Playwright's classes, and `agent` is put into every document. */
export function installWiretaps(page: ServerPage, agent: string): void {
  agentSource = agent;
  // Every target passes through here while it is still paused.
  wrap<NetworkManager, [Session, unknown, boolean?]>(
    page.delegate._networkManager,
    'addSession',
    ({ _page, _serviceWorker }, [session, workerFrame, isMain], add) => {
      const wiretap = wiretaps.get((_page ?? _serviceWorker)?.browserContext ?? {});
      const kind = !_page ? 'service worker' : workerFrame ? 'worker' : 'document';
      if (wiretap) tapSession(session, _page ?? undefined, wiretap, kind);
      if (wiretap && isMain) _page?.once('close', () => session.emit('busload.pageClosed', {}));
      return add();
    },
  );
  keepCacheWithCredentials(page.delegate._networkManager);
}

/** Playwright turns the cache off whenever it intercepts requests, also if that is only to give a password. */
function keepCacheWithCredentials(sample: NetworkManager): void {
  const setCache = async (session: Session, manager: NetworkManager): Promise<void> => {
    const cacheDisabled = manager._userRequestInterceptionEnabled;
    if (manager._protocolRequestInterceptionEnabled)
      await session.send('Network.setCacheDisabled', { cacheDisabled }).catch(() => undefined);
  };
  wrap<NetworkManager, [{ session: Session }]>(
    sample,
    '_updateProtocolRequestInterceptionForSession',
    (manager, [{ session }], update: () => Promise<void>) =>
      Promise.all([update(), setCache(session, manager)]),
  );
  wrap(sample, 'setRequestInterception', (manager, _, set: () => Promise<void>) =>
    Promise.all([set(), ...[...manager._sessions.keys()].map((session) => setCache(session, manager))]),
  );
}

/** Playwright lets go of a shared worker at once, so its requests and sockets would go unseen. Safe to repeat. */
export function tapSharedWorkers(browser: Browser): void {
  const server = tappedBrowsers.has(browser) ? undefined : livingSide<ServerBrowser>(browser);
  if (!server) return;
  tappedBrowsers.add(browser);
  const { _session: root, _contexts: contexts } = server;
  const emit = root.emit.bind(root);
  root.emit = (method, params) => {
    const { sessionId, targetInfo } = (params ?? {}) as Attached;
    const isShared = method === 'Target.attachedToTarget' && targetInfo.type === 'shared_worker';
    const wiretap = isShared ? wiretaps.get(contexts.get(targetInfo.browserContextId) ?? {}) : undefined;
    if (!wiretap) return emit(method, params);
    const session = root.createChildSession(sessionId);
    tapSession(session, undefined, wiretap, 'worker');
    for (const command of ['Network.enable', 'Runtime.runIfWaitingForDebugger'])
      session.send(command).catch(() => undefined);
    return true;
  };
}

/** Must be called before the context's first page opens. */
export function tap(context: BrowserContext, wiretap: Wiretap): void {
  wiretaps.set(serverSide(context), wiretap);
}
