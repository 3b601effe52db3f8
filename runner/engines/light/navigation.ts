// Serves a journey's own navigations.
import type { ClientRequests } from './client-requests.ts';
import type { Ref } from './client.ts';
import { TimedOut } from './deadline.ts';
import type { LightCall, Methods, Tab } from './methods.ts';
import { callFunction, caughtUp } from './runtime.ts';
import { Unsupported } from './unsupported.ts';

export function navigationMethods({ cdp, frames }: Tab, requests: ClientRequests, baseUrl: string): Methods {
  const { main } = frames;

  /** `start` sets the navigation off. */
  async function navigate(
    call: LightCall,
    url: string,
    start: () => Promise<unknown>,
  ): Promise<{ response?: Ref }> {
    const { deadline, frame, params } = call;
    if (frame !== main) throw new Unsupported(`run ${call.apiName} in a frame or a pop-up`);
    const { waitUntil = 'load' } = params as { waitUntil?: string };
    const before = main.loaderId;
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

  /** Runs a script that may or may not leave the document. */
  async function moveBy(call: LightCall, script: string): Promise<{ response?: Ref }> {
    const { loaderId } = main;
    await callFunction(cdp, main.contextId, `() => { ${script}; }`, [], true);
    await call.deadline.race(caughtUp(cdp));
    if (main.isNavigating) return navigate(call, main.url, () => Promise.resolve());
    if (main.loaderId !== loaderId)
      await frames.until(main, call.deadline, () => main.loadStates.has('load'));
    return {};
  }

  return {
    'Frame.goto'(call) {
      const { href } = new URL(call.params.url as string, baseUrl);
      const isInDocument = href.includes('#') && href.split('#')[0] === main.url.split('#')[0];
      if (isInDocument) return moveBy(call, `location.href = ${JSON.stringify(href)}`);
      return navigate(call, href, () => cdp.send('Page.navigate', { url: href }));
    },
    'Page.reload': (call) => navigate(call, main.url, () => cdp.send('Page.reload')),
    'Page.goBack': (call) => moveBy(call, 'history.back()'),
    'Page.goForward': (call) => moveBy(call, 'history.forward()'),
  };
}
