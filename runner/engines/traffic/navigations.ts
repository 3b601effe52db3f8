// Which tabs are fetching their next page.
import type { CdpEvent, CdpTarget } from '../pages/cdp-events.ts';

export class Navigations {
  /** By tab: its top frame, and the request for that frame's next document. */
  private readonly tabs = new Map<object | undefined, { frameId: string; requestId?: string }>();

  isUnderWay(page: object | undefined): boolean {
    return this.tabs.get(page)?.requestId !== undefined;
  }

  event({ page }: CdpTarget, { method, params }: CdpEvent): void {
    const tab = this.tabs.get(page);
    if (method === 'Page.frameNavigated' && params.frame.parentId === undefined)
      this.tabs.set(page, { frameId: params.frame.id });
    else if (method === 'Network.requestWillBeSent' && params.type === 'Document') {
      if (tab && params.frameId === tab.frameId) tab.requestId = params.requestId;
    } else if (method === 'Network.loadingFailed' && params.requestId === tab?.requestId)
      tab.requestId = undefined;
  }
}
