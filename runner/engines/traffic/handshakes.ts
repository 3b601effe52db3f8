// The opening of a page's WebSockets. Like a transport's polls, a handshake shows only if it fails.
import { now } from '../../core/clock.ts';
import { MeteredRequest } from '../../protocols/http/meter.ts';
import type { CallEnd, CallStart } from '../../core/calls.ts';
import { isBlocked } from '../../core/hosts.ts';
import type { CdpEvent, CdpTarget } from '../pages/cdp-events.ts';
import type { NetworkContext } from './network-context.ts';

/** The error's code in Chromium's message. Undefined if the page gave the socket up itself, or was put offline. */
function codeOf(message: string): string | undefined {
  if (message.includes('closed before receiving a handshake')) return 'net::ERR_EMPTY_RESPONSE';
  if (message.includes('INTERNET_DISCONNECTED')) return undefined;
  return /response code: (\d{3})/.exec(message)?.[1] ?? /net::\w+/.exec(message)?.[0];
}

export class Handshakes {
  private readonly pending = new Map<string, MeteredRequest>();

  constructor(private readonly host: NetworkContext) {}

  /** A page holds its messages back until its socket is open, so a visit whose journey is over waits for these. */
  get awaited(): CallStart[] {
    return [...this.pending.values()].map(({ start }) => start).filter(({ isOwn }) => isOwn);
  }

  event({ page }: CdpTarget, { method, params }: CdpEvent): void {
    if (method === 'Network.webSocketCreated') this.begin(params.requestId, params.url, page);
    else if (method === 'Network.webSocketFrameError') {
      const code = codeOf(params.errorMessage);
      this.end(params.requestId, code === undefined ? undefined : { outcome: 'error', code });
    } else if (
      method === 'Network.webSocketHandshakeResponseReceived' ||
      method === 'Network.webSocketClosed'
    )
      this.end(params.requestId, undefined);
    else if (method === 'busload.pageClosed' || (method === 'Page.frameNavigated' && !params.frame.parentId))
      for (const [id, { start }] of this.pending) if (start.page === page) this.end(id, undefined);
  }

  close(): void {
    for (const [id, { start }] of this.pending)
      this.end(
        id,
        now() - start.from >= this.host.plan.waitTimeoutMs ? { outcome: 'unanswered' } : undefined,
      );
  }

  private begin(id: string, address: string, page: object | undefined): void {
    const { plan, ownHosts, meter } = this.host;
    const url = URL.parse(address.replace(/^ws/, 'http'));
    if (!url || isBlocked(plan.hosts, url.hostname)) return;
    if (url.search) meter.value('app', url.search);
    const request = new MeteredRequest(meter, new URL(plan.url).origin, {
      method: 'GET',
      url,
      from: now(),
      role: 'socket',
      isTransport: true,
      isOwn: ownHosts.has(url),
      isAwaited: false,
      page,
    });
    this.pending.set(id, request);
  }

  private end(id: string, failure: Omit<CallEnd, 'to'> | undefined): void {
    const request = this.pending.get(id);
    this.pending.delete(id);
    if (failure) request?.end({ ...failure, to: now() });
  }
}
