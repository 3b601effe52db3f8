// The form of the functions that serve the methods of Playwright's protocol.
import type { Activity } from '../../core/response.ts';
import type { Cdp } from '../pages/cdp-events.ts';
import type { PageClock } from '../pages/page-clock.ts';
import type { Deadline } from './deadline.ts';
import type { Frames, LightFrame } from './frames.ts';
import type { PendingInputs } from './inputs.ts';
import type { ClientCall } from '../../playwright-internals/client.ts';

export interface LightCall extends ClientCall {
  /** The frame that was called: for a page its top frame, and for any other object the main one. */
  frame: LightFrame;
  deadline: Deadline;
  /** Absent if no step is timed by the call. */
  activity: Activity | undefined;
}

/** By `Class.method`. What is not in such a table is refused. */
export type Methods = Record<string, (call: LightCall) => unknown>;

/** What the methods act on. */
export interface Tab {
  cdp: Cdp;
  frames: Frames;
  clock: PageClock;
  inputs: PendingInputs;
}
