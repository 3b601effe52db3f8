// Runs functions in a light user's documents, and calls the agent there.
import { now } from '../../core/clock.ts';
import { messageOf } from '../../core/errors.ts';
import { AGENT, type AgentWorld } from '../agent/protocol.ts';
import type { Cdp } from '../pages/cdp-events.ts';
import type { LightFrame } from './frames.ts';
import type { LightAgent, Query } from './page/protocol.ts';
import { Unsupported } from './unsupported.ts';

export interface RemoteObject {
  value?: unknown;
  objectId?: string;
  subtype?: string;
}

interface Evaluated {
  result: RemoteObject;
  exceptionDetails?: { text: string; exception?: { value?: unknown; description?: string } };
}

/** The document went before it had answered. Its words are Playwright's, by which callers know it. */
export class DocumentGone extends Error {
  constructor() {
    super('Execution context was destroyed, most likely because of a navigation');
  }
}

export type Answer<Name extends keyof LightAgent> = Awaited<ReturnType<LightAgent[Name]>>;

function asGone(error: unknown): never {
  throw /context was destroyed|find context|same JavaScript world|find object/.test(messageOf(error))
    ? new DocumentGone()
    : error;
}

export async function callFunction(
  cdp: Cdp,
  executionContextId: number | undefined,
  functionDeclaration: string,
  args: RemoteObject[],
  returnByValue: boolean,
): Promise<RemoteObject> {
  if (executionContextId === undefined) throw new DocumentGone();
  const params = {
    executionContextId,
    functionDeclaration,
    arguments: args,
    returnByValue,
    awaitPromise: true,
  };
  const { result, exceptionDetails } = await cdp
    .send<Evaluated>('Runtime.callFunctionOn', params)
    .catch(asGone);
  if (!exceptionDetails) return result;
  const { exception, text } = exceptionDetails;
  const thrown = exception?.description ?? (typeof exception?.value === 'string' ? exception.value : text);
  throw new Error(thrown.replace(/\n\s+at [^]*/, ''));
}

type InDocument = Pick<LightFrame, 'contextId'>;

/** The agent's errors are worded as Playwright's server words its own. */
function asAgentsError(error: Error): never {
  if (error.message.includes('did not match the expected pattern'))
    throw new Unsupported('use a CSS selector that Lightpanda cannot read');
  error.message = error.message.replace(/^Error: /, '');
  throw error;
}

export async function callAgent<Name extends keyof LightAgent>(
  cdp: Cdp,
  { contextId }: InDocument,
  name: Name,
  value: Parameters<LightAgent[Name]>[0],
): Promise<Answer<Name>> {
  const declaration = `(request) => ${AGENT}.${name}(request)`;
  return (await callFunction(cdp, contextId, declaration, [{ value }], true).catch(asAgentsError))
    .value as Answer<Name>;
}

export async function findElements(
  cdp: Cdp,
  { contextId }: InDocument,
  query: Query,
): Promise<RemoteObject[]> {
  const { objectId } = await callFunction(
    cdp,
    contextId,
    `(query) => ${AGENT}.elements(query)`,
    [{ value: query }],
    false,
  );
  const { result } = await cdp
    .send<{ result: { value?: RemoteObject }[] }>('Runtime.getProperties', { objectId, ownProperties: true })
    .catch(asGone);
  return result.flatMap(({ value }) => (value?.objectId ? value : []));
}

/** The id of the frame that an `<iframe>` shows. */
export async function frameIdOf(cdp: Cdp, { objectId }: RemoteObject): Promise<string | undefined> {
  const { node } = await cdp
    .send<{ node: { frameId?: string } }>('DOM.describeNode', { objectId, depth: 0 })
    .catch(asGone);
  return node.frameId;
}

/** The blank document that a page begins with has none. */
export function hasAgent(frame: LightFrame | undefined): frame is LightFrame {
  return frame?.contextId !== undefined && frame.loaderId !== '';
}

export function worldOf(cdp: Cdp, frame: LightFrame): AgentWorld {
  return {
    async ask(request) {
      const sentAt = now();
      return { ...(await callAgent(cdp, frame, 'ask', request)), sentAt };
    },
  };
}

/** Tells the documents that the network has gone or come back, as a browser does. */
export function announceOffline(cdp: Cdp, frames: LightFrame[], isOffline: boolean): Promise<unknown> {
  const announce = `(value) => {
    Object.defineProperty(navigator, 'onLine', { value, configurable: true });
    window.dispatchEvent(new Event(value ? 'online' : 'offline'));
  }`;
  return Promise.allSettled(
    frames
      .filter(hasAgent)
      .map(({ contextId }) => callFunction(cdp, contextId, announce, [{ value: !isOffline }], true)),
  );
}
