// The frames of a light user's pages: what each shows, and whether it is navigating.
import type { Deadline } from './deadline.ts';
import { CLOSED } from './cdp.ts';

const LOAD_STATES: Record<string, string> = {
  DOMContentLoaded: 'domcontentloaded',
  load: 'load',
  networkIdle: 'networkidle',
};

export interface LightFrame {
  id: string;
  /** Undefined for the top frame of the page, and of a pop-up. */
  parent: LightFrame | undefined;
  url: string;
  name: string;
  /** The id of the request for its document. */
  loaderId: string;
  isNavigating: boolean;
  isDetached: boolean;
  loadStates: Set<string>;
  /** The execution context of its document. */
  contextId: number | undefined;
}

export interface FrameListener {
  attached(frame: LightFrame): void;
  /** `leftStates` are the load states of the document that it has left. Undefined if it has only changed its URL. */
  navigated(frame: LightFrame, leftStates: Set<string> | undefined): void;
  loaded(frame: LightFrame, state: string): void;
  detached(frame: LightFrame): void;
}

interface Params {
  frameId: string;
  parentFrameId: string;
  url: string;
  name: string;
  frame: { id: string; parentId?: string; url: string; name?: string; loaderId: string };
  context: { id: number; auxData: { frameId: string; isDefault: boolean } };
}

export class Frames {
  readonly main: LightFrame;
  listener: FrameListener | undefined;
  /** Whether there has been any frame but the main one. */
  hadOthers = false;
  private readonly byId = new Map<string, LightFrame>();
  private readonly waiting = new Set<() => void>();

  constructor(mainId: string) {
    this.main = this.add(mainId, undefined);
    this.main.loadStates = new Set(Object.values(LOAD_STATES));
  }

  get all(): LightFrame[] {
    return [...this.byId.values()];
  }

  get(id: string | undefined): LightFrame | undefined {
    return this.byId.get(id ?? '');
  }

  /** Resolves when the frame passes the test, and rejects if it goes first. */
  async until(frame: LightFrame, deadline: Deadline, test: () => boolean): Promise<void> {
    while (!frame.isDetached && !test())
      await deadline.race(new Promise<void>((resolve) => this.waiting.add(resolve)));
    if (frame.isDetached) throw new Error(frame.parent ? 'Frame was detached' : CLOSED);
  }

  /** Waits for a navigation that is under way, of the frame or of one around it. */
  settled(frame: LightFrame, deadline: Deadline): Promise<void> {
    return this.until(frame, deadline, () => !isLeaving(frame));
  }

  event(method: string, given: unknown): void {
    if (!method.startsWith('Page.') && method !== 'Runtime.executionContextCreated') return;
    const params = given as Params;
    const frame = this.get(params.frameId);
    if (method === 'Page.frameAttached') this.add(params.frameId, this.get(params.parentFrameId));
    else if (method === 'Page.frameNavigated') this.commit(params.frame);
    else if (method === 'Runtime.executionContextCreated') this.addContext(params.context);
    else if (frame) this.change(frame, method, params);
    this.wake();
  }

  close(): void {
    for (const frame of this.byId.values()) frame.isDetached = true;
    this.wake();
  }

  private change(frame: LightFrame, method: string, { url, name }: Params): void {
    const state = method === 'Page.lifecycleEvent' ? LOAD_STATES[name] : undefined;
    if (method === 'Page.frameScheduledNavigation' || method === 'Page.frameStartedNavigating')
      frame.isNavigating = true;
    else if (method === 'Page.frameDetached') this.detach(frame);
    else if (method === 'Page.navigatedWithinDocument') {
      frame.url = url;
      this.listener?.navigated(frame, undefined);
    } else if (state && !frame.loadStates.has(state)) {
      frame.loadStates.add(state);
      this.listener?.loaded(frame, state);
    }
  }

  private add(id: string, parent: LightFrame | undefined): LightFrame {
    const known = this.get(id);
    if (known) return known;
    const blank = { url: 'about:blank', name: '', loaderId: '', isNavigating: false, isDetached: false };
    const frame: LightFrame = { id, parent, ...blank, loadStates: new Set(), contextId: undefined };
    this.hadOthers ||= this.byId.size > 0;
    this.byId.set(id, frame);
    this.listener?.attached(frame);
    return frame;
  }

  private commit({ id, parentId, url, name = '', loaderId }: Params['frame']): void {
    const frame = this.add(id, this.get(parentId));
    const leftStates = frame.loadStates;
    this.detachChildren(frame);
    Object.assign(frame, {
      url,
      name,
      loaderId,
      isNavigating: false,
      loadStates: new Set(),
      contextId: undefined,
    });
    this.listener?.navigated(frame, leftStates);
  }

  private addContext({ id, auxData }: Params['context']): void {
    const frame = this.get(auxData.frameId);
    if (frame && auxData.isDefault) frame.contextId = id;
  }

  private detachChildren(frame: LightFrame): void {
    for (const child of this.all) if (child.parent === frame) this.detach(child);
  }

  private detach(frame: LightFrame): void {
    this.detachChildren(frame);
    frame.isDetached = true;
    this.byId.delete(frame.id);
    this.listener?.detached(frame);
  }

  private wake(): void {
    for (const resolve of this.waiting) resolve();
    this.waiting.clear();
  }
}

export function isLeaving({ isNavigating, parent }: LightFrame): boolean {
  return isNavigating || (parent !== undefined && isLeaving(parent));
}

export function isWithin(frame: LightFrame, outer: LightFrame): boolean {
  return frame === outer || (frame.parent !== undefined && isWithin(frame.parent, outer));
}
