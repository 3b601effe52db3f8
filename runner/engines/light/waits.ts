// Waits until what a selector finds meets a goal, through navigations and frames.
import { describeSelector, parseSelector } from '../../playwright-internals/test-runner.ts';
import { sleep, valueWithin } from '../../core/clock.ts';
import type { Reached } from '../../core/response.ts';
import { isMetByNothing } from '../agent/expectations.ts';
import type { AgentResult, Goal } from '../agent/protocol.ts';
import { TimedOut } from './deadline.ts';
import { isLeaving, type LightFrame } from './frames.ts';
import type { LightCall, Tab } from './methods.ts';
import {
  SEVERAL_ELEMENTS,
  type Action,
  type ActionRequest,
  type ActionResult,
  type Obstacle,
  type Query,
} from './page/protocol.ts';
import {
  callAgent,
  DocumentGone,
  findElements,
  frameIdOf,
  hasAgent,
  worldOf,
  type RemoteObject,
} from './runtime.ts';
import { Unsupported } from './unsupported.ts';

/** A wait in the page is renewed this often, so that one whose visit has ended does not go on for ever. */
const SLICE_MS = 2000;
/** A frame cannot tell us that it has been replaced, so it is looked for again this often. */
const FRAME_SLICE_MS = 250;
const RETRY_MS = 30;
/** How long a page gets to answer once the time is up. */
const GRACE_MS = 1000;
const NEEDS_LAYOUT = /:(left-of|right-of|above|below|near)\(/;

export interface Located {
  frame: LightFrame;
  query: Query;
}

interface MetGoal extends Located {
  reached: Reached;
  value: unknown;
}

/** A goal was not met in time. */
export type Unmet = TimedOut & Pick<Obstacle, 'received'>;

function selectorOf({ params }: LightCall): string {
  return (params.selector as string | undefined) ?? ':root';
}

/** Undefined while a frame that the selector enters is missing, or no document is there to ask. */
export async function locate({ cdp, frames }: Tab, call: LightCall): Promise<Located | undefined> {
  const selector = selectorOf(call);
  const layout = NEEDS_LAYOUT.exec(selector);
  if (layout) throw new Unsupported(`find an element by ${layout[0]}), which needs layout`);
  if (selector.includes('internal:control=any-frame')) throw new Unsupported('search all frames at once');
  const parts = parseSelector(selector);
  let frame: LightFrame | undefined = call.frame;
  for (const part of parts.slice(0, -1)) {
    if (!hasAgent(frame)) return undefined;
    const found: RemoteObject[] = await findElements(cdp, frame, { selector: part, strict: true });
    frame = found[0] && frames.get(await frameIdOf(cdp, found[0]));
  }
  const strict = call.method === 'expect' || call.params.strict === true;
  const query = { selector: parts.at(-1) as Query['selector'], strict };
  return hasAgent(frame) ? { frame, query } : undefined;
}

/** Puts the locator's words into the agent's error for a strict locator. */
export function withLocator(error: Error, call: LightCall): Error {
  if (error.message.startsWith(SEVERAL_ELEMENTS))
    error.message = `Error: ${SEVERAL_ELEMENTS} ${describeSelector(selectorOf(call))}${error.message.slice(SEVERAL_ELEMENTS.length)}`;
  return error;
}

export function unlessGone(error: unknown): undefined {
  if (error instanceof DocumentGone) return undefined;
  throw error;
}

/** Asks one document. One that goes just after it has taken an input has met the goal, though it could not say so. */
async function ask(
  { cdp, clock, inputs }: Tab,
  { activity }: LightCall,
  frame: LightFrame,
  request: ActionRequest,
): Promise<AgentResult | undefined> {
  let actedAt: number | undefined;
  const id = inputs.expect((at) => {
    actedAt = clock.acted(at, true);
    if (activity) Object.assign(activity, { actedAt, isScripted: true });
  });
  const withId: ActionRequest = { ...request, id };
  const result = await clock
    .ask(worldOf(cdp, frame), withId)
    .catch(unlessGone)
    .finally(() => inputs.forget(id));
  if (!result && actedAt !== undefined) return { status: 'met', reached: { at: actedAt, exact: false } };
  // What a document shows while it is being left proves nothing.
  return actedAt === undefined && isLeaving(frame) ? undefined : result;
}

async function watch(
  tab: Tab,
  call: LightCall,
  goal: Goal,
  action: Action | undefined,
): Promise<MetGoal | undefined> {
  const { deadline } = call;
  let since = tab.clock.lastActedAt;
  let waited = false;
  do {
    await tab.frames.settled(call.frame, deadline);
    const located = await locate(tab, call).catch(unlessGone);
    if (!located && !isLeaving(call.frame) && isMetByNothing(goal)) return undefined;
    let result: AgentResult | undefined;
    if (located && !isLeaving(located.frame)) {
      const { frame, query } = located;
      const budgetMs = Math.min(frame === call.frame ? SLICE_MS : FRAME_SLICE_MS, deadline.remainingMs);
      result = await ask(tab, call, frame, {
        kind: 'watch',
        ...query,
        goal,
        since,
        waited,
        budgetMs,
        action,
      });
      if (result?.status === 'met' && !(result.value as ActionResult | undefined)?.again)
        return { ...located, reached: result.reached, value: result.value };
    }
    if (result?.status === 'waiting') {
      since = result.checkedAt;
      waited = true;
    } else if (!isLeaving(call.frame)) await sleep(RETRY_MS);
  } while (deadline.remainingMs > 0);
  throw deadline.error();
}

/** Adds to a timeout what the call waited for, and what the page has instead. */
async function explain(error: TimedOut, tab: Tab, call: LightCall, goal: Goal): Promise<Unmet> {
  const asking = locate(tab, call).then(
    (located) =>
      located && callAgent(tab.cdp, located.frame, 'explain', { selector: located.query.selector, goal }),
  );
  const obstacle = await valueWithin(
    GRACE_MS,
    asking.catch(() => undefined),
  );
  const state = goal.kind === 'state' ? ` to be ${goal.state}` : '';
  const navigation = isLeaving(call.frame) ? ['waiting for navigation to finish'] : [];
  const lines = [
    `waiting for ${describeSelector(selectorOf(call))}${state}`,
    ...navigation,
    ...(obstacle?.log ?? []),
  ];
  return Object.assign(error, { log: lines.map((line) => `  - ${line}`), received: obstacle?.received });
}

/** Gives the call's activity the time at which the goal was met. Undefined if it is met because its frame is missing. */
export async function waitFor(
  tab: Tab,
  call: LightCall,
  goal: Goal,
  action?: Action,
): Promise<MetGoal | undefined> {
  try {
    const met = await call.deadline.race(watch(tab, call, goal, action), GRACE_MS);
    if (call.activity) call.activity.awaited = met?.reached;
    return met;
  } catch (error) {
    throw error instanceof TimedOut
      ? await explain(error, tab, call, goal)
      : withLocator(error as Error, call);
  }
}
