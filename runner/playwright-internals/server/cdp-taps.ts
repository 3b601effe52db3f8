// Listens in on Playwright's own CDP connections to a context's pages and workers, which costs less than second ones.
import type { Browser, BrowserContext } from 'playwright';
import { BINDING } from '../../engines/agent/protocol.ts';
import type { CdpTarget } from '../../engines/pages/cdp-events.ts';
import {
  serverSideIfAlive,
  serverSide,
  wrap,
  type NetworkManager,
  type ServerBrowser,
  type ServerPage,
  type CdpSession,
} from './objects.ts';

/** Receives every CDP event of the targets of one context. */
export interface CdpListener {
  /** Called before the target runs any script. */
  attached(session: CdpSession): void;
  event(target: CdpTarget, method: string, params: unknown): void;
}

interface AttachedToTarget {
  sessionId: string;
  targetInfo: { type: string; browserContextId: string };
}

const RELEASES = /^Fetch\.(continue|fulfill|fail)Request$/;

function tapSession(session: CdpSession, target: Omit<CdpTarget, 'send'>, listener: CdpListener): void {
  const tapped: CdpTarget = { ...target, send: (method, params) => session.send(method, params) };
  const emit = session.emit.bind(session);
  session.emit = (method, params: { name?: string }) => {
    if (typeof method === 'string') listener.event(tapped, method, params);
    // Playwright takes every binding for its own, and would answer ours with an error.
    return method === 'Runtime.bindingCalled' && params.name === BINDING ? true : emit(method, params);
  };
}

/** Has the agent run in each document that the target loads, in Playwright's isolated world. */
function addAgent(session: CdpSession, page: ServerPage, agentSource: string): void {
  const worldName = page.delegate.utilityWorldName;
  const source = `if (location.href !== 'about:blank') { ${agentSource} }`;
  const ignore = (): void => undefined;
  session.send('Runtime.addBinding', { name: BINDING, executionContextName: worldName }).catch(ignore);
  session.send('Page.addScriptToEvaluateOnNewDocument', { source, worldName }).catch(ignore);
}

/** Emits an event for a command that lets an intercepted request go on, or answers it. Chromium has none. */
export function emitIfReleased(
  session: CdpSession,
  method: string,
  params: Record<string, unknown> | undefined,
): void {
  if (RELEASES.test(method))
    session.emit('busload.released', {
      requestId: params?.requestId,
      isMocked: method !== 'Fetch.continueRequest',
    });
}

/** Routes CDP events to the listener of their context. They come from Playwright's server, outside any visit's scope. */
export class CdpTaps {
  /** By Playwright's server-side context. */
  private readonly listeners = new Map<object | undefined, CdpListener>();
  private readonly browsers = new WeakSet<Browser>();

  /** Patches Playwright for the whole process. `samplePage` serves to find its classes. */
  install(samplePage: ServerPage, agentSource: string): void {
    // Every target passes through here while it is still paused.
    wrap<NetworkManager, [CdpSession, unknown, boolean?]>(
      samplePage.delegate._networkManager,
      'addSession',
      ({ _page: page, _serviceWorker }, [session, workerFrame, isMain], add) => {
        const listener = this.listeners.get((page ?? _serviceWorker)?.browserContext);
        if (!listener) return add();
        tapSession(session, { page: page ?? undefined, isServiceWorker: !page }, listener);
        if (page && !workerFrame) addAgent(session, page, agentSource);
        listener.attached(session);
        if (isMain) page?.once('close', () => session.emit('busload.pageClosed', {}));
        return add();
      },
    );
  }

  /** Must be called before the context's first page opens. */
  listen(context: BrowserContext, listener: CdpListener): void {
    const key = serverSide<object>(context);
    this.listeners.set(key, listener);
    context.once('close', () => this.listeners.delete(key));
  }

  /** Playwright detaches from a shared worker at once, so its requests and sockets would go unseen. Safe to repeat. */
  includeSharedWorkers(browser: Browser): void {
    const server = this.browsers.has(browser) ? undefined : serverSideIfAlive<ServerBrowser>(browser);
    if (!server) return;
    this.browsers.add(browser);
    const { _session: root, _contexts: contexts } = server;
    const emit = root.emit.bind(root);
    root.emit = (method, params) => {
      const { sessionId, targetInfo } = (params ?? {}) as AttachedToTarget;
      const isShared = method === 'Target.attachedToTarget' && targetInfo.type === 'shared_worker';
      const listener = isShared ? this.listeners.get(contexts.get(targetInfo.browserContextId)) : undefined;
      if (!listener) return emit(method, params);
      const session = root.createChildSession(sessionId);
      tapSession(session, { page: undefined, isServiceWorker: false }, listener);
      listener.attached(session);
      for (const command of ['Network.enable', 'Runtime.runIfWaitingForDebugger'])
        session.send(command).catch(() => undefined);
      return true;
    };
  }
}
