// The taps: wrappers around the page's web APIs, which report what Lightpanda does not, and mend what would change
// the app's traffic.
import type { KeepaliveAnswer, TapSettings } from './protocol.ts';
import { newId, report, toBase64 } from './report.ts';
import { tapEventSources, tapWebSockets } from './socket-taps.ts';

const FRAME_MS = 1000 / 60;
const { fetch: nativeFetch } = globalThis;
const answers = new Map<number, (answer: KeepaliveAnswer) => void>();

/** Lightpanda drops a beacon, and cuts a `keepalive` request off with its document. So Node sends both. */
async function sendFromNode(request: Request, includesCookies: boolean): Promise<Response> {
  const { url, method } = request;
  const headers = { origin: location.origin, referer: location.href, ...Object.fromEntries(request.headers) };
  const sendsCookies = includesCookies || new URL(url).origin === location.origin;
  const id = newId();
  report(id, {
    kind: 'keepalive',
    request: { url, method, headers, sendsCookies, body: toBase64(await request.arrayBuffer()) },
  });
  const answer = await new Promise<KeepaliveAnswer>((resolve) => answers.set(id, resolve));
  answers.delete(id);
  if (!answer) throw new TypeError('Failed to fetch');
  return new Response(
    answer.body ? Uint8Array.from(atob(answer.body), (byte) => byte.charCodeAt(0)) : null,
    answer,
  );
}

export function takeAnswer({ id, answer }: { id: number; answer: KeepaliveAnswer }): void {
  answers.get(id)?.(answer);
}

function keepRequestsAlive(): void {
  Navigator.prototype.sendBeacon = (url, body): boolean => {
    sendFromNode(new Request(String(url), { method: 'POST', body }), true).catch(() => undefined);
    return true;
  };
  globalThis.fetch = function fetch(input, init): Promise<Response> {
    return init?.keepalive
      ? sendFromNode(new Request(input, init), init.credentials === 'include')
      : nativeFetch(input, init);
  };
}

/** Lightpanda runs 200 frames a second, which would hurry whatever counts them, and cost three times the CPU. */
function paceFrames(): void {
  globalThis.requestAnimationFrame = (callback): number =>
    setTimeout(
      () => callback(performance.now()),
      Math.ceil(FRAME_MS - (performance.now() % FRAME_MS)),
    ) as unknown as number;
  globalThis.cancelAnimationFrame = (id): void => clearTimeout(id);
}

function refuseWorkers(): void {
  for (const name of ['Worker', 'SharedWorker'] as const) {
    const construct = (Native: typeof Worker, given: unknown[], newTarget: typeof Worker): Worker => {
      report(0, { kind: 'unsupported', what: 'run a web worker while hosts are blocked' });
      return Reflect.construct(Native, given, newTarget) as Worker;
    };
    Reflect.set(globalThis, name, new Proxy(globalThis[name], { construct }));
  }
}

export function installTaps({ hosts, runsWorkers }: TapSettings): void {
  tapWebSockets(hosts);
  tapEventSources();
  keepRequestsAlive();
  paceFrames();
  if (!runsWorkers) refuseWorkers();
}
