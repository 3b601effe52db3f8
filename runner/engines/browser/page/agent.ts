// The agent: busload's code in every document, in Playwright's isolated world. It is bundled on its own.
import { prepare, release } from './fast-path.ts';
import { isCovered } from './geometry.ts';
import { checkStates, UNMET } from '../../agent/goals.ts';
import { keepHistory } from '../../agent/history.ts';
import { drain, listen } from './notes.ts';
import {
  AGENT,
  shiftReply,
  shiftRequest,
  type InjectedScript,
  type AgentReply,
  type AgentRequest,
  type AgentResult,
  type WatchRequest,
} from '../../agent/protocol.ts';
import { now, systemClockOffsetMs } from '../../../core/page-time.ts';
import { watch } from '../../agent/watch.ts';

let root: Element | null | undefined;

async function watchAndPrepare(injected: InjectedScript, request: WatchRequest): Promise<AgentResult> {
  const { fastAction } = request;
  const aimsPointer = request.goal.kind === 'action' && request.goal.pointer;
  let ready: Element | undefined;
  const result = await watch(injected, request, (_, element, goal) => {
    ready = element;
    const outcome = checkStates(injected, element, goal);
    // The fast path has Playwright's guard look for a cover.
    return outcome.met && aimsPointer && !fastAction && isCovered(injected, element) ? UNMET : outcome;
  });
  if (result.status !== 'met' || !fastAction || !ready) return result;
  const value = await prepare(injected, ready, fastAction);
  if (value) return { ...result, value };
  return aimsPointer && isCovered(injected, ready) ? { status: 'unsure' } : result;
}

async function answer(injected: InjectedScript, request: AgentRequest): Promise<AgentResult> {
  if (request.kind === 'think') keepHistory(request.since, request.budgetMs);
  if (request.kind === 'drain' || request.kind === 'think') return { status: 'drained' };
  if (request.kind === 'release') return release(request.id);
  if (root !== document.documentElement) listen();
  root = document.documentElement;
  return watchAndPrepare(injected, request).catch(() => ({ status: 'unsure' }));
}

listen();
Object.assign(globalThis, {
  async [AGENT](injected: InjectedScript, request: AgentRequest): Promise<AgentReply> {
    const receivedAt = now();
    const result = await answer(injected, shiftRequest(request, -systemClockOffsetMs()));
    const notes = drain(request.kind === 'drain' && request.vitals);
    return shiftReply({ result, receivedAt, notes }, systemClockOffsetMs());
  },
});
