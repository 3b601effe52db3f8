// Serves a journey's own navigations.
import type { ClientRequests } from './client-requests.ts';
import type { Ref } from '../../playwright-internals/client.ts';
import { TimedOut } from './deadline.ts';
import { announceLeaving } from './interception.ts';
import type { LightCall, Methods, Tab } from './methods.ts';
import { callFunction } from './runtime.ts';
import { Unsupported } from './unsupported.ts';
import { unlessGone } from './waits.ts';

export function navigationMethods(tab: Tab, requests: ClientRequests, baseUrl: string): Methods {
  const { cdp, frames } = tab;
  const { main } = frames;

  /** `start` sets the navigation off, away from the document with the loader `before`. */
  async function navigate(
    call: LightCall,
    url: string,
    start: () => Promise<unknown>,
    before = main.loaderId,
  ): Promise<{ response?: Ref }> {
    const { deadline, frame, params } = call;
    if (frame !== main) throw new Unsupported(`run ${call.apiName} in a frame or a pop-up`);
    const { waitUntil = 'load' } = params as { waitUntil?: string };
    try {
      await deadline.race(start());
      await frames.until(main, deadline, () => main.loaderId !== before);
      const { loaderId } = main;
      const failure = requests.failureOf(loaderId);
      if (failure !== undefined) throw new Error(`${failure} at ${url}`);
      await frames.until(main, deadline, () => waitUntil === 'commit' || main.loadStates.has(waitUntil));
      return { response: requests.responseTo(loaderId) };
    } catch (error) {
      if (error instanceof TimedOut) error.log = [`  - navigating to "${url}", waiting until "${waitUntil}"`];
      throw error;
    }
  }

  /** Runs a script that leads to `url`, in this document or in another. */
  async function moveBy(call: LightCall, script: string, url: string): Promise<{ response?: Ref }> {
    const { loaderId } = main;
    await call.deadline.race(
      callFunction(cdp, main.contextId, `() => { ${script}; }`, [], true).catch(unlessGone),
    );
    await frames.until(
      main,
      call.deadline,
      () => main.loaderId !== loaderId || (main.url === url && !main.isNavigating),
    );
    return main.loaderId === loaderId ? {} : navigate(call, url, () => Promise.resolve(), loaderId);
  }

  async function moveInHistory(call: LightCall, steps: number): Promise<{ response?: Ref }> {
    // Lightpanda keeps one history for all frames, and would open a frame's document in the page's place.
    if (frames.hadOthers) throw new Unsupported(`run ${call.apiName} after a page with frames`);
    const { entries, currentIndex } = await cdp.send<{ entries: { url: string }[]; currentIndex: number }>(
      'Page.getNavigationHistory',
    );
    const entry = entries[currentIndex + steps];
    return entry ? moveBy(call, `history.go(${steps})`, entry.url) : {};
  }

  return {
    'Frame.goto'(call) {
      const { href } = new URL(call.params.url as string, baseUrl);
      const isInDocument = href.includes('#') && href.split('#')[0] === main.url.split('#')[0];
      if (isInDocument) return moveBy(call, `location.href = ${JSON.stringify(href)}`, href);
      return navigate(call, href, async () => {
        // Only a request is intercepted, and `about:blank` takes none.
        if (!href.startsWith('http')) await announceLeaving(tab, main);
        await cdp.send('Page.navigate', { url: href });
      });
    },
    'Page.reload': (call) => navigate(call, main.url, () => cdp.send('Page.reload')),
    'Page.goBack': (call) => moveInHistory(call, -1),
    'Page.goForward': (call) => moveInHistory(call, 1),
  };
}
