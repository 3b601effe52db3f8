// Hooks into the actions and waits of Playwright's server. Playwright's own loop keeps the schedule of its polls, the
// timeout and the wording of errors. A shortcut can only take the place of single polls.
import { valueWithin } from '../../core/clock.ts';
import { MISSED, type AgentWorld, type ClickPoint, type WatchRequest } from '../../engines/agent/protocol.ts';
import { worldOf } from './agent-worlds.ts';
import { wrap, type ElementHandle, type Progress, type Selector, type ServerFrame } from './objects.ts';

/**
 * How a poll ended. `retry`: the selector found nothing, or its element has gone, so Playwright polls again when it
 * would have. `declined`: the page is untouched, and this poll and all later ones are Playwright's.
 */
export type PollOutcome = 'done' | 'retry' | 'declined';

/** Takes the place of one poll. What it awaits must go through `race`. If it throws, Playwright polls again. */
export type Shortcut = (race: Progress['race']) => Promise<PollOutcome>;

export interface LocatedSelector {
  world: AgentWorld;
  selector: WatchRequest['selector'];
  strict: boolean;
}

/** An action or wait on a selector, under Playwright's timeout and call log. */
export interface FrameOperation {
  method: string;
  /** The method's arguments after the selector. */
  args: unknown[];
  /** False if the selector is for a frame within the page. */
  isInMainFrame: boolean;
  remainingMs(): number;
  /** Undefined while the selector's frame is missing or hidden; null if the agent cannot serve it, or the page is gone. */
  locate(): Promise<LocatedSelector | undefined | null>;
  /** Adds lines to the call log. */
  log(...lines: string[]): void;
  /** Runs an input; with `wait`, then waits for any navigation that it set off. */
  withNavigation<Value>(wait: boolean, input: () => Promise<Value>): Promise<Value>;
  /** Rejects, rather than waits, if a dialog or navigation would hold the call up. */
  unlessStalled<Value>(call: () => Promise<Value>): Promise<Value>;
  click(point: ClickPoint): Promise<void>;
  /** Types over the selection, as `fill` does. */
  replaceSelection(text: string): Promise<void>;
  /** Has Playwright go on with the element of a click that missed, as after a first attempt of its own. */
  resumeClick(id: number, interceptor: string): Promise<PollOutcome>;
  /** Has Playwright perform the operation. */
  perform(helper?: PollHelper): Promise<unknown>;
}

export interface PollHelper {
  shortcut: Shortcut | undefined;
  /** Called before the first poll that is Playwright's own. */
  onHandOver(): void;
  /** Resolves when a poll is worth making at once. Until then, the polls after the first come at Playwright's slowest pace. */
  wake?: () => Promise<unknown>;
}

type Poll = (progress: Progress, again: symbol) => Promise<unknown>;
type ExpectArguments = [Progress, string, { isNot: boolean }, object, boolean];

const SLOWEST_POLL_MS = 500;
/** Playwright polls at least this often within a timeout. */
const MIN_POLLS = 5;

const helpers = new WeakMap<Progress, PollHelper>();
const wakes = new WeakMap<Progress, PollHelper['wake']>();

function handOver(progress: Progress): void {
  helpers.get(progress)?.onHandOver();
  helpers.delete(progress);
}

/** Playwright does more in a poll than a shortcut would, if the page has a locator handler or a trace is running. */
function shortcutFor({ _page: page }: ServerFrame, progress: Progress): Shortcut | undefined {
  if (page._locatorHandlers.size > 0 || page.browserContext.tracing._state) handOver(progress);
  return helpers.get(progress)?.shortcut;
}

async function tryShortcut(
  frame: ServerFrame,
  progress: Progress,
  race: Progress['race'],
): Promise<PollOutcome> {
  const outcome = (await shortcutFor(frame, progress)?.(race)) ?? 'declined';
  if (outcome === 'declined') handOver(progress);
  return outcome;
}

function withShortcut(frame: ServerFrame, poll: Poll): Poll {
  return async (progress, again) => {
    if (shortcutFor(frame, progress)) await frame._page.performActionPreChecks(progress);
    const outcome = await tryShortcut(frame, progress, (work) => progress.race(work));
    if (outcome === 'declined') return poll(progress, again);
    return outcome === 'retry' ? again : null;
  };
}

function untilWoken(poll: Poll, wake: () => Promise<unknown>): Poll {
  let isAwake = false;
  return async (progress, again) => {
    const restMs = Math.min(SLOWEST_POLL_MS, (progress.timeout || Infinity) / MIN_POLLS);
    let result = await poll(progress, again);
    while (result === again && !isAwake) {
      isAwake =
        (await progress.race(
          valueWithin(
            restMs,
            wake().then(() => true),
          ),
        )) ?? false;
      result = await poll(progress, again);
    }
    return result;
  };
}

async function resumeClick(
  frame: ServerFrame,
  progress: Progress,
  { method, args }: Pick<FrameOperation, 'method' | 'args'>,
  id: number,
  interceptor: string,
): Promise<PollOutcome> {
  handOver(progress);
  const context = await progress.race(frame.utilityContext());
  const take = `(({ ${MISSED}: missed }) => [missed.get(${id}), missed.delete(${id})][0])(globalThis)`;
  const handle = await progress.race(context.evaluateExpressionHandle<ElementHandle>(take, {}));
  handle._performPointerAction = () => {
    delete handle._performPointerAction;
    return { hitTargetDescription: interceptor };
  };
  const options = args[0] as { noWaitAfter?: boolean };
  const clicking =
    method === 'click'
      ? handle._click(progress, options, !options.noWaitAfter, true)
      : handle._setChecked(progress, method === 'check', options, true);
  if ((await clicking.finally(() => handle.dispose())) === 'done') return 'done';
  progress.log('element was detached from the DOM, retrying');
  return 'retry';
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
  const isUnreadable = target.scope || target.anyFrame || /any-frame|aria-ref/.test(target.selector);
  return {
    method,
    args,
    isInMainFrame: !frame.parentFrame() && !target.selector.includes('enter-frame'),
    remainingMs: () => (progress.deadline ? progress.deadline - performance.now() : Infinity),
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
    log: (...lines) => lines.forEach((line) => progress.log(line)),
    withNavigation: (wait, input) => page.frameManager.waitForSignalsCreatedBy(progress, wait, input),
    unlessStalled: (call) => frame.raceAgainstEvaluationStallingEvents(call),
    click: ({ x, y }) => page.mouse.click(progress, x, y),
    replaceSelection: (text) =>
      text ? page.keyboard.insertText(progress, text) : page.keyboard.press(progress, 'Delete'),
    resumeClick: (id, interceptor) => resumeClick(frame, progress, { method, args }, id, interceptor),
    perform(helper) {
      if (page._locatorHandlers.size === 0) wakes.set(progress, helper?.wake);
      if (helper?.shortcut) helpers.set(progress, helper);
      else helper?.onHandOver();
      return original();
    },
  };
}

/** Has `run` called in place of these methods of every frame. */
export function hookOperations(
  sample: ServerFrame,
  methods: string[],
  run: (operation: FrameOperation) => Promise<unknown>,
): void {
  // An assertion polls once ahead of its loop, so it is hooked where it polls, and not at the loop.
  const assertions = new WeakSet<Progress>();
  for (const method of methods) {
    wrap(sample, method, (frame, args, original) => {
      if (method === 'expect') assertions.add(args[0] as Progress);
      return run(operationOf(frame, method, args, original));
    });
  }
  wrap<ServerFrame, [Progress, Poll]>(sample, 'retryWithProgressAndBackoff', (frame, args, original) => {
    const [progress, poll] = args;
    const wake = wakes.get(progress);
    const helped = helpers.has(progress) && !assertions.has(progress) ? withShortcut(frame, poll) : poll;
    // `original` is called with this same list.
    args[1] = wake ? untilWoken(helped, wake) : helped;
    return original();
  });
  wrap<ServerFrame, ExpectArguments>(sample, '_expectInternal', async (frame, args, original) => {
    const [progress, , { isNot }, lastResult, outlastsTimeout] = args;
    const outcome = await tryShortcut(frame, progress, (work) =>
      outlastsTimeout ? work : progress.race(work),
    );
    if (outcome === 'declined') return original();
    if (outcome === 'retry') Object.assign(lastResult, { errorMessage: 'element(s) not found', isSet: true });
    return { matches: (outcome === 'done') !== isNot };
  });
}
