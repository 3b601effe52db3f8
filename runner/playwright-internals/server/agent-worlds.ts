// Reaches busload's agent in Playwright's isolated world, and hands it Playwright's in-page script.
import type { Page } from 'playwright';
import { now } from '../../core/clock.ts';
import { AGENT, type AgentReply, type AgentRequest, type AgentWorld } from '../../engines/agent/protocol.ts';
import { serverSideIfAlive, type ExecutionContext, type ServerPage } from './objects.ts';

interface Evaluated {
  result: { value?: AgentReply };
  exceptionDetails?: { text: string; exception?: { description?: string } };
}

let agentSource = '';

/** `source` is the agent's bundle. */
export function setAgentSource(source: string): void {
  agentSource = source;
}

export function worldOf(context: ExecutionContext): AgentWorld {
  const { _client: session, _contextId: executionContextId } = context.delegate;
  const call = async (request: AgentRequest): Promise<(AgentReply & { sentAt: number }) | undefined> => {
    // Playwright's own looks at a page count as a gesture of the user's. Reading notes must not.
    const receiver =
      request.kind === 'drain' || request.kind === 'think'
        ? { executionContextId }
        : { objectId: (await context.injectedScript())._objectId, userGesture: request.kind === 'watch' };
    const sentAt = now();
    const { result, exceptionDetails } = await session.send<Evaluated>('Runtime.callFunctionOn', {
      functionDeclaration: `function (request) { return globalThis.${AGENT}?.(this, request); }`,
      ...receiver,
      arguments: [{ value: request }],
      returnByValue: true,
      awaitPromise: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value && { ...result.value, sentAt };
  };
  return {
    async ask(request) {
      let reply = await call(request);
      if (!reply && request.kind === 'watch') {
        // Blank documents get no agent until they need one, which most never do.
        const expression = `if (!globalThis.${AGENT}) { ${agentSource} }`;
        await session.send('Runtime.evaluate', { expression, contextId: executionContextId });
        reply = await call(request);
      }
      if (!reply) throw new Error('the document has no agent');
      return reply;
    },
  };
}

/** The worlds of a page's documents that can answer now. */
export function worldsOf(page: Page): AgentWorld[] {
  return (serverSideIfAlive<ServerPage>(page)?.frames() ?? []).flatMap((frame) => {
    const context = frame.existingContext('utility');
    if (!context) return [];
    return {
      ask: (request: AgentRequest) =>
        frame.raceAgainstEvaluationStallingEvents(() => worldOf(context).ask(request)),
    };
  });
}
