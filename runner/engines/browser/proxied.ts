// Sends a browser context's connections through the worker's proxy.
import type { BrowserContext, BrowserContextOptions } from 'playwright';
import type { Hosts } from '../../core/plan.ts';
import type { NetworkProxy, ProxyPort } from '../network/proxy.ts';
import { createdContext, proxyServerOf, type CdpSession } from '../../playwright-internals/server/objects.ts';

type ProxyOption = BrowserContextOptions['proxy'];

/** The fields of those CDP messages that name a request or its error. */
interface NetworkMessage {
  requestId?: string;
  url?: string;
  request?: { url: string };
  errorText?: string;
  errorMessage?: string;
  entry?: { text: string; url?: string };
}

const SOCKS_PORT = 1080;
const REFUSED_BY_PROXY = /\bERR_SOCKS_CONNECTION_FAILED\b/;
const STARTS = new Set<unknown>(['Network.requestWillBeSent', 'Network.webSocketCreated']);
const ENDS = new Set<unknown>([
  'Network.loadingFinished',
  'Network.loadingFailed',
  'Network.webSocketClosed',
]);

/** Where a user's own proxy is, and the scheme by which Chromium speaks to it once busload has taken over any TLS. */
function upstreamOf(server: string): { upstream: string; scheme: string } {
  const { protocol, hostname, port } = new URL(server.includes('://') ? server : `http://${server}`);
  if (protocol.startsWith('socks'))
    return { upstream: `http://${hostname}:${port || SOCKS_PORT}`, scheme: protocol };
  return { upstream: `${protocol}//${hostname}:${port}`, scheme: 'http:' };
}

/** Makes a context with `create`, after giving its `options` a port of its own. */
export async function createProxied(
  proxy: NetworkProxy,
  hosts: Hosts,
  options: { proxy?: ProxyOption },
  create: () => Promise<unknown>,
): Promise<unknown> {
  const { upstream, scheme = 'socks5:' } = options.proxy ? upstreamOf(options.proxy.server) : {};
  const port = await proxy.open({ hosts, upstream });
  options.proxy = { ...options.proxy, server: `${scheme}//127.0.0.1:${port.port}` };
  try {
    const made = await create();
    createdContext(made).once('close', () => port.close());
    return made;
  } catch (error) {
    port.close();
    throw error;
  }
}

export function proxyPortOf(proxy: NetworkProxy | undefined, context: BrowserContext): ProxyPort | undefined {
  return proxy?.portAt(Number(proxyServerOf(context)?.split(':').at(-1)));
}

/** Chromium has one error for all that a proxy refuses. This puts in the one that it would give with no proxy. */
export function restoreErrorNames(session: CdpSession, port: ProxyPort): void {
  const urls = new Map<unknown, string | undefined>();
  const restored = (text: string, url: string | undefined): string =>
    text.replace(REFUSED_BY_PROXY, () => port.failureOf(url));
  const emit = session.emit.bind(session);
  session.emit = (method, message: NetworkMessage) => {
    const { requestId, errorText, errorMessage, entry } = message ?? {};
    if (STARTS.has(method)) urls.set(requestId, message.request?.url ?? message.url);
    if (errorText) message.errorText = restored(errorText, urls.get(requestId));
    if (errorMessage) message.errorMessage = restored(errorMessage, urls.get(requestId));
    if (entry?.text) entry.text = restored(entry.text, /'(wss?:\S+)'/.exec(entry.text)?.[1] ?? entry.url);
    if (ENDS.has(method)) urls.delete(requestId);
    return emit(method, message);
  };
  const send = session.send.bind(session);
  const navigate = async (params: NetworkMessage): Promise<NetworkMessage> => {
    const answer = await send<NetworkMessage>('Page.navigate', params);
    return answer.errorText ? { ...answer, errorText: restored(answer.errorText, params.url) } : answer;
  };
  session.send = ((method: string, params: NetworkMessage) =>
    method === 'Page.navigate' ? navigate(params) : send(method, params)) as CdpSession['send'];
}
