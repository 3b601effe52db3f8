// The agent of a light user: busload's code in every document. It is bundled on its own.
// It runs in the app's own world. Lightpanda gives the app's listeners an isolated world's objects for an event that
// is sent from there, and React then does not know its own elements.
import { HAS_ROOM, type HasRoom } from '../../../core/page-layout.ts';
import { now, systemClockOffsetMs } from '../../../core/page-time.ts';
import { isAboutAll } from '../../agent/expectations.ts';
import { checkStates, UNMET } from '../../agent/goals.ts';
import { keepHistory } from '../../agent/history.ts';
import { listen, takeNotes } from '../../agent/notes.ts';
import {
  AGENT,
  shiftNotes,
  shiftReply,
  shiftRequest,
  type AgentRequest,
  type AgentResult,
} from '../../agent/protocol.ts';
import { boxes } from '../../agent/snapshot.ts';
import { watch } from '../../agent/watch.ts';
import { act, finishKey, isRichText, listenToKeys } from './actions.ts';
import { announceLeaving, installBehaviours } from './behaviours.ts';
import { mendTyping } from './fields.ts';
import { takeAnswer } from './keepalive-taps.ts';
import { hasBox, hasRoom } from './layout.ts';
import { takesPointer } from './mouse.ts';
import {
  SEVERAL_ELEMENTS,
  type ActionRequest,
  type FullInjectedScript,
  type LightAgent,
  type Query,
  type TapSettings,
} from './protocol.ts';
import { report } from './report.ts';
import { installTaps } from './taps.ts';
import { unfiredEvent, watchForUnfired } from './unfired.ts';

const MAX_PREVIEWS = 10;

type MakeInjected = (hasBox: (element: Element) => boolean) => FullInjectedScript;

let makeInjected: MakeInjected;
let script: FullInjectedScript | undefined;
let isLeaving = false;

/** Made on first use: most frames never need it. */
function injected(): FullInjectedScript {
  return (script ??= Object.assign(makeInjected(hasBox), {
    checkDeprecatedSelectorUsage: (): void => undefined,
    strictModeViolationError(_: unknown, found: Element[]): Error {
      const previews = found
        .slice(0, MAX_PREVIEWS)
        .map((one, index) => `\n    ${index + 1}) ${injected().previewNode(one)}`);
      return new Error(`${SEVERAL_ELEMENTS} resolved to ${found.length} elements:${previews.join('')}`);
    },
  }));
}

async function watchAndAct({ action, id = 0, ...request }: ActionRequest): Promise<AgentResult> {
  let ready: Element | undefined;
  const result = await watch(injected(), request, (playwright, element, goal) => {
    ready = element;
    // Lightpanda knows no `isContentEditable`, so Playwright would throw. The action refuses it by name.
    if (action?.kind === 'fill' && isRichText(element)) return { met: true, about: [element] };
    return isLeaving || (goal.pointer && !takesPointer(element))
      ? UNMET
      : checkStates(playwright, element, goal);
  });
  if (result.status !== 'met' || !action || !ready) return result;
  return { ...result, value: await act(injected(), ready, action, () => report(id, { kind: 'input' })) };
}

async function answer(request: AgentRequest): Promise<AgentResult> {
  if (request.kind === 'watch') return watchAndAct(request);
  if (request.kind === 'think') keepHistory(request.since, request.budgetMs);
  return { status: 'drained' };
}

function elements({ selector, strict }: Query): Element[] {
  const found = injected().querySelectorAll(selector, document);
  if (strict && found.length > 1) throw injected().strictModeViolationError(selector, found);
  return found;
}

const agent: LightAgent = {
  async ask(request) {
    const receivedAt = now();
    const result = await answer(shiftRequest(request, -systemClockOffsetMs()));
    return shiftReply({ result, receivedAt, notes: takeNotes() }, systemClockOffsetMs());
  },
  finishKey: ({ hasText, mayNavigate }) => finishKey(hasText, mayNavigate),
  elements,
  count: (query) => elements(query).length,
  isVisible: (query) =>
    elements(query)
      .slice(0, 1)
      .some((one) => injected().elementState(one, 'visible', true).matches),
  async explain({ selector, goal }) {
    const found = elements({ selector, strict: false });
    const [element] = found;
    const log = element ? [`locator resolved to ${injected().previewNode(element)}`] : [];
    if (goal.kind === 'expect' && isAboutAll(goal))
      return { log, received: { value: injected().expectArray(found, goal.options).received } };
    if (!element || goal.kind === 'state') return { log };
    if (goal.kind === 'expect')
      return {
        log,
        received: { value: (await injected().expectSingleElement(element, goal.options, true)).received },
      };
    const lacking = goal.states.filter((state) => !injected().elementState(element, state, true).matches);
    return {
      log: [
        ...log,
        ...lacking.map((state) => (state === 'non-inert' ? 'element is inert' : `element is not ${state}`)),
      ],
    };
  },
  leave() {
    if (isLeaving) return;
    isLeaving = true;
    const event = unfiredEvent();
    if (event !== null) report(0, { kind: 'unfired', event });
    announceLeaving();
    report(0, { kind: 'notes', notes: shiftNotes(takeNotes(), systemClockOffsetMs()) });
  },
  unfired: unfiredEvent,
  answered: takeAnswer,
  sizeOf: (url) =>
    (performance.getEntriesByName(url).at(-1) as PerformanceResourceTiming | undefined)?.encodedBodySize ?? 0,
};

export function start(settings: TapSettings, make: MakeInjected): void {
  makeInjected = make;
  boxes.has = hasBox;
  listen();
  listenToKeys();
  mendTyping();
  installBehaviours();
  watchForUnfired();
  installTaps(settings);
  Object.defineProperties(globalThis, {
    [AGENT]: { value: agent },
    [HAS_ROOM]: { value: hasRoom satisfies HasRoom },
  });
}
