// The messages between Node and the agent in a page. Times are ms since the epoch, and travel on the system's clock.
import type { Reached } from '../../core/response.ts';

/** In a browser these names exist only in the isolated world, where the app cannot see them. */
export const AGENT = '__busload';
export const BINDING = '__busloadNotes';
/** The elements of the clicks that missed, by id, until Playwright has taken them over. */
export const MISSED = '__busloadMissed';

export type ElementState = 'visible' | 'enabled' | 'editable' | 'non-inert';

export interface Expectation {
  expression: string;
  isNot: boolean;
  expectedText?: unknown[];
  expectedNumber?: number;
}

/** What the fast path does with an element that is ready. `id` ties a click to its `release`. */
export type FastAction = { kind: 'click'; id: number; checked?: boolean } | { kind: 'fill'; value: string };

/** The `value` of a met goal, once the page's part of a `FastAction` is done. */
export interface PreparedAction {
  /** The element, as Playwright's call log shows it. */
  preview: string;
  /** Where to click. Absent if a checkbox is in the wanted state already. */
  point?: ClickPoint;
}

/** The state that an operation waits for. */
export type Goal =
  | { kind: 'state'; state: 'attached' | 'detached' | 'visible' | 'hidden' }
  | { kind: 'expect'; options: Expectation }
  /** With `reads`, the journey wants what the element holds, and not only the element. */
  | { kind: 'action'; states: ElementState[]; pointer: boolean; reads?: true };

export type ActionGoal = Extract<Goal, { kind: 'action' }>;

export interface WatchRequest {
  kind: 'watch';
  /** Parsed by Playwright. */
  selector: { parts: { name: string; source: string }[] };
  strict: boolean;
  goal: Goal;
  /** The awaited state cannot have come before this. */
  since: number;
  /** Whether the goal was seen unmet at `since`. */
  waited: boolean;
  /** With 0, the page is looked at once. */
  budgetMs: number;
  fastAction?: FastAction;
}

export type AgentRequest =
  | WatchRequest
  | { kind: 'think'; since: number; budgetMs: number }
  | { kind: 'release'; id: number }
  | { kind: 'drain'; vitals: boolean };

export type AgentResult =
  /** `value` is the outcome of an action that came with the request. */
  | { status: 'met'; reached: Reached; value?: unknown }
  /** With `isMissing`, the selector found no element at all. */
  | { status: 'waiting'; checkedAt: number; isMissing: boolean }
  /** Only Playwright can say what is right here, or word the error. */
  | { status: 'unsure' }
  /** `interceptor` is what took the click in its element's place. `checked` is null if a checkbox has left the page. */
  | { status: 'released'; interceptor?: string; checked?: boolean | null }
  | { status: 'drained' };

export type Vitals = Partial<Record<'ttfb' | 'fcp' | 'lcp' | 'cls' | 'inp', number>>;

export type AgentNote =
  | { kind: 'input'; at: number; trusted: boolean; handledAt?: number }
  /** A document's navigation began; or it committed, loaded or changed its URL. */
  | { kind: 'document' | 'milestone'; at: number; top: boolean }
  /** The page's thread was at one task for that long. */
  | { kind: 'task'; at: number; ms: number }
  | { kind: 'vitals'; document: number; vitals: Vitals; inpAt: number };

export interface AgentReply {
  result: AgentResult;
  receivedAt: number;
  notes: AgentNote[];
}

/** The JavaScript world of a document in which the agent runs. */
export interface AgentWorld {
  ask(request: AgentRequest): Promise<AgentReply & { sentAt: number }>;
}

/** The `shift` functions move every time in a message by `ms`, from one clock to another. */
export function shiftRequest(request: AgentRequest, ms: number): AgentRequest {
  return 'since' in request ? { ...request, since: request.since + ms } : request;
}

export function shiftNotes(notes: AgentNote[], ms: number): AgentNote[] {
  return notes.map((note) => {
    if (note.kind === 'vitals') return note;
    const handled = note.kind === 'input' &&
      note.handledAt !== undefined && { handledAt: note.handledAt + ms };
    return { ...note, at: note.at + ms, ...handled };
  });
}

export function shiftReply({ result, receivedAt, notes }: AgentReply, ms: number): AgentReply {
  if (result.status === 'waiting') result = { ...result, checkedAt: result.checkedAt + ms };
  if (result.status === 'met' && result.reached.at !== null)
    result = { ...result, reached: { ...result.reached, at: result.reached.at + ms } };
  return { result, receivedAt: receivedAt + ms, notes: shiftNotes(notes, ms) };
}

/** The part of Playwright's in-page script that the agent uses: its selector engine and its checks. */
export interface InjectedScript {
  querySelectorAll(selector: WatchRequest['selector'], root: Node): Element[];
  checkDeprecatedSelectorUsage(selector: WatchRequest['selector'], elements: Element[]): void;
  strictModeViolationError(selector: WatchRequest['selector'], elements: Element[]): Error;
  elementState(
    element: Element,
    state: string,
    frameVisible: boolean,
  ): { matches: boolean; isRadio?: boolean };
  checkElementStates(element: Element, states: string[], frameVisible: boolean): Promise<unknown>;
  expectSingleElement(
    element: Element,
    options: Expectation,
    frameVisible: boolean,
  ): Promise<{ matches: boolean; received?: unknown }>;
  expectArray(elements: Element[], options: Expectation): { matches: boolean; received?: unknown };
  retarget(element: Element, behavior: string): Element | null;
  expectHitTarget(point: ClickPoint, element: Element): unknown;
  setupHitTargetInterceptor(
    element: Element,
    action: string,
    point: ClickPoint,
    block: boolean,
  ): string | { stop(): 'done' | { hitTargetDescription: string } };
  previewNode(element: Element): string;
  fill(element: Element, value: string): string;
  focusNode(element: Element, resetSelection: boolean): string;
  selectOptions(element: Element, options: unknown[]): string | string[];
}

export interface ClickPoint {
  x: number;
  y: number;
}
