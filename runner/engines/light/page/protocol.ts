// The messages between Node and busload's code in a light user's page: the agent, and the taps.
import type {
  AgentNote,
  AgentReply,
  AgentRequest,
  InjectedScript,
  WatchRequest,
} from '../../agent/protocol.ts';

/** The binding through which the page reports. It is taken off `window` before the app runs. */
export const TAP_BINDING = '__busloadTap';

/** How the agent's error for a strict locator begins. Node adds the locator's words, which the page cannot make. */
export const SEVERAL_ELEMENTS = 'strict mode violation:';

/** What a light user's agent needs of Playwright's in-page script, beyond what a browser's does. */
export interface FullInjectedScript extends InjectedScript {
  blurNode(element: Element): string;
  dispatchEvent(element: Element, type: string, init: unknown): void;
}

export interface ClickOptions {
  button?: 'left' | 'right' | 'middle';
  clickCount?: number;
  modifiers?: string[];
  position?: { x: number; y: number };
}

/** What is done with an element once it is ready. */
export type Action =
  | ({ kind: 'click' } & ClickOptions)
  | ({ kind: 'check'; checked: boolean } & ClickOptions)
  | ({ kind: 'hover' } & ClickOptions)
  | { kind: 'fill'; value: string }
  | { kind: 'select'; options: unknown[] }
  | { kind: 'focus' | 'blur' }
  | { kind: 'dispatch'; type: string; init: unknown }
  | { kind: 'read'; property: 'textContent' | 'innerText' | 'innerHTML' | 'value' }
  | { kind: 'attribute'; name: string }
  | { kind: 'state'; state: string };

export interface ActionResult {
  value?: unknown;
  /** The element lacks an option, or the click has replaced it, so it must be looked for again. */
  again?: true;
  /** What a light user cannot do. */
  unsupported?: string;
}

/** The action is performed as soon as the goal is met, and gives the result's value. An input is first reported under `id`. */
export type ActionRequest = WatchRequest & { action?: Action; id?: number };

export type Query = Pick<WatchRequest, 'selector' | 'strict'>;

/** What Playwright's error messages say of a goal that was not met. */
export interface Obstacle {
  log: string[];
  /** Absent if there is no element. */
  received?: { value: unknown };
}

/** Each method takes one argument that JSON can carry. */
export interface LightAgent {
  ask(request: AgentRequest | ActionRequest): Promise<AgentReply>;
  /** Does what a key does by default, where the engine does not. */
  finishKey(request: { hasText: boolean; mayNavigate: boolean }): Promise<ActionResult>;
  elements(query: Query): Element[];
  count(query: Query): number;
  isVisible(query: Query): boolean;
  explain(request: Pick<WatchRequest, 'selector' | 'goal'>): Promise<Obstacle>;
  /** The document is about to be replaced. Safe to repeat. */
  leave(request: null): void;
  /** The name of an event that the page may be waiting for, and that will never come. */
  unfired(request: null): string | null;
  answered(request: { id: number; answer: KeepaliveAnswer }): void;
  /** The size of the latest response from that URL, as it came over the network. */
  sizeOf(url: string): number;
}

export interface TapSettings {
  /** Where the page's WebSockets go, but for those to `directOrigins`. */
  relayUrl: string;
  directOrigins: string[];
  runsWorkers: boolean;
}

/** A request that must outlive its document, and so is sent from Node. */
export interface KeepaliveRequest {
  url: string;
  method: string;
  headers: Record<string, string>;
  /** In Base64. */
  body: string;
  /** The URL of the page that sends it. */
  from: string;
  credentials: RequestCredentials;
  /** Whether the page reads its response, which another origin must then allow. */
  isRead: boolean;
}

/** A browser sends no larger body in a request that outlives its page. */
export const MAX_KEEPALIVE_BYTES = 65_536;

/** Null if the request failed. Its body is in Base64. */
export type KeepaliveAnswer = { status: number; headers: Record<string, string>; body: string } | null;

/** `id` is unique in its document, and `at` is on the system's clock. */
export type TapReport = { id: number; at: number } & TapEvent;

export type TapEvent =
  | { kind: 'connect' | 'refused'; url: string }
  | { kind: 'input' | 'open' | 'close' | 'unsent' }
  /** A binary message is in Base64. */
  | { kind: 'sent' | 'received'; data: string; isBinary: boolean }
  | { kind: 'event'; url: string; data: string }
  | { kind: 'keepalive'; request: KeepaliveRequest }
  | { kind: 'notes'; notes: AgentNote[] }
  | { kind: 'unfired'; event: string }
  | { kind: 'unsupported'; what: string };
