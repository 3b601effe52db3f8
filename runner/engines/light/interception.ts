// Holds the requests that need a decision, and every navigation, so that the document it replaces can be told first.
import type { PanelRequest } from '../../survey/stand-in.ts';
import { isWithin, type LightFrame } from './frames.ts';
import type { Tab } from './methods.ts';
import type { RequestPolicy } from './request-policy.ts';
import { callAgent, hasAgent } from './runtime.ts';

export interface PausedRequest {
  requestId: string;
  networkId: string;
  frameId: string;
  resourceType: string;
  request: PanelRequest;
}

/** Tells the frame's document, and those inside it, that they are about to be replaced. */
export function announceLeaving({ cdp, frames }: Tab, frame: LightFrame): Promise<unknown> {
  const leaving = frames.all.filter((one) => hasAgent(one) && isWithin(one, frame));
  return Promise.allSettled(leaving.map((one) => callAgent(cdp, one, 'leave', null)));
}

export class Interception {
  constructor(
    private readonly tab: Tab,
    private readonly policy: RequestPolicy,
  ) {}

  start(): Promise<unknown> {
    const { tab, policy } = this;
    const patterns = [
      { urlPattern: '*', resourceType: 'Document' },
      ...policy.patterns.map((urlPattern) => ({ urlPattern })),
    ];
    return Promise.all([
      tab.cdp.send('Fetch.enable', { patterns }),
      tab.cdp.send('Network.setExtraHTTPHeaders', { headers: policy.plainHeaders }),
    ]);
  }

  /** Rejects only if the request has gone meanwhile. */
  async release({ requestId, networkId, frameId, resourceType, request }: PausedRequest): Promise<void> {
    const { cdp, frames } = this.tab;
    const frame = frames.get(frameId);
    if (resourceType === 'Document' && frame) void announceLeaving(this.tab, frame);
    if (this.policy.learnCredentials(request.url)) await this.start();
    const decision = await this.policy.decide(networkId, request);
    if (decision.kind === 'block')
      await cdp.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    else if (decision.kind === 'answer')
      await cdp.send('Fetch.fulfillRequest', { requestId, ...decision.answer });
    else {
      const all = Object.entries({ ...decision.secrets, ...request.headers }).map(([name, value]) => ({
        name,
        value,
      }));
      await cdp.send('Fetch.continueRequest', {
        requestId,
        ...(Object.keys(decision.secrets).length > 0 && { headers: all }),
      });
    }
  }
}
