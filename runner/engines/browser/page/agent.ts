// The agent: busload's code in every document, in Playwright's isolated world. It is bundled on its own.
import { steadyCarets } from './caret.ts';
import { checkAction, release } from './actions.ts';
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
} from '../../agent/protocol.ts';
import { now, systemClockOffsetMs } from '../../../core/page-time.ts';
import { watch } from '../../agent/watch.ts';

let root: Element | null | undefined;

async function answer(injected: InjectedScript, request: AgentRequest): Promise<AgentResult> {
  if (request.kind === 'think') keepHistory(request.since, request.budgetMs);
  if (request.kind === 'drain' || request.kind === 'think') return { status: 'drained' };
  if (request.kind === 'release') return release(injected, request.asksState);
  if (root !== document.documentElement) listen();
  root = document.documentElement;
  return watch(injected, request, checkAction).catch(() => ({ status: 'unsure' }));
}

listen();
steadyCarets();
Object.assign(globalThis, {
  async [AGENT](injected: InjectedScript, request: AgentRequest): Promise<AgentReply> {
    const receivedAt = now();
    const result = await answer(injected, shiftRequest(request, -systemClockOffsetMs()));
    const notes = drain(request.kind === 'drain' && request.vitals);
    return shiftReply({ result, receivedAt, notes }, systemClockOffsetMs());
  },
});
