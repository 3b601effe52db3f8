// The objects of Playwright's server, which runs in this process, and functions that reach and patch them.
import type { Writable } from 'node:stream';
import type { BrowserContext, BrowserContextOptions } from 'playwright';
import type { Cdp } from '../../engines/pages/cdp-events.ts';
import type { WatchRequest } from '../../engines/agent/protocol.ts';

export interface CdpSession extends Cdp {
  _connection: { _transport: { _pipeWrite: Writable } };
  emit(method: unknown, params: object): boolean;
  createChildSession(id: string): CdpSession;
}
export interface Progress {
  /** Both are 0 where there is no timeout. */
  timeout: number;
  deadline: number;
  /** Rejects when the operation times out or is aborted. */
  race<Value>(promise: Promise<Value>): Promise<Value>;
  log(line: string): void;
}
export interface ExecutionContext {
  delegate: { _client: CdpSession; _contextId: number };
  injectedScript(): Promise<{ _objectId: string }>;
  evaluateExpressionHandle<Handle>(expression: string, options: object): Promise<Handle>;
}
export interface ElementHandle {
  /** One attempt at a click. */
  _performPointerAction?: () => unknown;
  _click(progress: Progress, options: object, waitsAfter: boolean, isFrameVisible: boolean): Promise<string>;
  _setChecked(
    progress: Progress,
    checked: boolean,
    options: object,
    isFrameVisible: boolean,
  ): Promise<string>;
  dispose(): void;
}
export interface Selector {
  selector: string;
  strict?: boolean;
  scope?: unknown;
  anyFrame?: boolean;
}
export interface ServerFrame {
  _page: ServerPage;
  selectors: {
    resolveFramesForSelector(target: Selector): Promise<
      {
        frame: ServerFrame;
        frameVisible: boolean;
        info: { parsed: WatchRequest['selector']; world: string; strict: boolean };
      }[]
    >;
  };
  _isDetached(): boolean;
  parentFrame(): ServerFrame | null;
  pendingDocument(): object | undefined;
  utilityContext(): Promise<ExecutionContext>;
  existingContext(world: 'utility'): ExecutionContext | null;
  raceAgainstEvaluationStallingEvents<Value>(call: () => Promise<Value>): Promise<Value>;
}
export interface ServerPage {
  browserContext: {
    tracing: { _state?: unknown };
    _options: { javaScriptEnabled?: boolean };
    dialogManager: { _openedDialogs: Set<unknown> };
  };
  delegate: {
    utilityWorldName: string;
    _networkManager: NetworkManager;
    _mainFrameSession: { _client: CdpSession };
    /** By the id of their outermost frame. */
    _sessions: Map<string, { _client: CdpSession }>;
  };
  _locatorHandlers: Map<unknown, unknown>;
  frameManager: {
    frame(id: string): ServerFrame | null;
    waitForSignalsCreatedBy<Value>(
      progress: Progress,
      wait: boolean,
      action: () => Promise<Value>,
    ): Promise<Value>;
  };
  mouse: { click(progress: Progress, x: number, y: number): Promise<void> };
  keyboard: Record<'insertText' | 'press', (progress: Progress, text: string) => Promise<void>>;
  _lifecycle: string;
  once(event: 'close', listener: () => void): void;
  isClosedOrClosingOrCrashed(): boolean;
  mainFrame(): ServerFrame;
  frames(): ServerFrame[];
  performActionPreChecks(progress: Progress): Promise<void>;
}
export interface NetworkManager {
  _page: ServerPage | null;
  _serviceWorker: { browserContext: object } | null;
  _userRequestInterceptionEnabled: boolean;
  _protocolRequestInterceptionEnabled: boolean;
  _sessions: Map<CdpSession, unknown>;
}
export interface ServerBrowser {
  _session: CdpSession;
  _contexts: Map<string, object>;
}
interface Client {
  _connection: { toImpl(client: object): unknown };
}
export interface ServerRequests {
  _defaultOptions(): { baseURL?: string };
  fetchResponses: Map<string, Buffer>;
}

/** The server's object behind one of Playwright's public objects. */
export function serverSide<Server>(client: object): Server {
  return (client as Client)._connection.toImpl(client) as Server;
}

/** Undefined for an object that has closed: the server forgets it a moment before the client is told. */
export function serverSideIfAlive<Server>(client: object): Server | undefined {
  try {
    return serverSide<Server>(client);
  } catch {
    return undefined;
  }
}

/** The context in the server's answer to `newContext`. */
export function createdContext(answer: unknown): BrowserContext {
  return (answer as { context: { _object: BrowserContext } }).context._object;
}

export function proxyServerOf(context: BrowserContext): string | undefined {
  return serverSide<{ _options: BrowserContextOptions }>(context)._options.proxy?.server;
}

/** Replaces a method for all instances of the object's class. */
export function wrap<Self extends object, Args extends unknown[]>(
  instance: Self,
  name: string,
  wrapper: (self: Self, args: Args, original: () => never) => unknown,
): void {
  const prototype = Object.getPrototypeOf(instance) as Record<string, (this: Self, ...args: Args) => never>;
  const original = prototype[name];
  if (typeof original !== 'function')
    throw new Error(`Playwright has no ${instance.constructor.name}.${name}`);
  prototype[name] = function (...args) {
    return wrapper(this, args, () => original.apply(this, args)) as never;
  };
}
