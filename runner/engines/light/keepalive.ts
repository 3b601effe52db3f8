// Sends a page's beacons and `keepalive` requests, which must outlive their document and in Lightpanda do not.
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { withoutUrlCredentials } from '../../core/url-credentials.ts';
import { sleep } from '../../core/clock.ts';
import type { Cdp } from '../pages/cdp-events.ts';
import { cookieHeaderFor, keepCookies } from './cookies.ts';
import { allowsOrigin, allowsRequest, isCrossOrigin, preflightOf } from './cors.ts';
import type { LightOptions } from './options.ts';
import { MAX_KEEPALIVE_BYTES, type KeepaliveAnswer, type KeepaliveRequest } from './page/protocol.ts';
import type { RequestPolicy } from './request-policy.ts';

type Answer = NonNullable<KeepaliveAnswer>;

export class KeepaliveSender {
  private readonly closing = new AbortController();

  constructor(
    private readonly cdp: Cdp,
    private readonly policy: RequestPolicy,
    private readonly options: LightOptions,
    private readonly network: { readonly isOffline: boolean } | undefined,
  ) {}

  /** Null if the host is blocked. Rejects where a browser would report a network error. */
  async send(request: KeepaliveRequest): Promise<KeepaliveAnswer> {
    const decision = await this.policy.decide(undefined, {
      ...request,
      postDataEntries: [{ bytes: request.body }],
    });
    if (decision.kind === 'block') return null;
    if (decision.kind === 'send') return this.overNetwork(request, decision.secrets);
    return { status: decision.answer.responseCode, headers: {}, body: decision.answer.body };
  }

  close(): void {
    this.closing.abort();
  }

  private async overNetwork(request: KeepaliveRequest, secrets: Record<string, string>): Promise<Answer> {
    const { url, method, from, credentials } = request;
    const body = Buffer.from(request.body, 'base64');
    const common = { 'user-agent': 'Lightpanda', origin: new URL(from).origin, referer: from };
    if (body.length > MAX_KEEPALIVE_BYTES) throw new Error('Its body is too large');
    const preflight = preflightOf(request);
    const permit = preflight && (await this.exchange(url, 'OPTIONS', { ...common, ...preflight }, undefined));
    if (permit && !allowsRequest(request, permit.status, permit.headers))
      throw new Error('Its preflight was refused');

    const usesCookies =
      credentials === 'include' || (credentials === 'same-origin' && !isCrossOrigin(request));
    const cookie = usesCookies && (await cookieHeaderFor(this.cdp, url));
    const headers = { ...common, ...this.policy.plainHeaders, ...secrets, ...request.headers, ...cookie };
    const { setCookies, ...answer } = await this.exchange(url, method, headers, body);
    if (usesCookies) await keepCookies(this.cdp, url, setCookies);
    if (request.isRead && isCrossOrigin(request) && !allowsOrigin(request, answer.headers))
      throw new Error('Its response may not be read');
    return answer;
  }

  private async exchange(
    url: string,
    method: string,
    headers: Record<string, string>,
    body: Buffer | undefined,
  ): Promise<Answer & { setCookies: string[] }> {
    if (this.network?.isOffline) throw new Error('The user is offline');
    const oneWayMs = (this.options.network?.latencyMs ?? 0) / 2;
    if (oneWayMs > 0) await sleep(oneWayMs);
    const outgoing = (url.startsWith('https:') ? httpsRequest : httpRequest)(withoutUrlCredentials(url), {
      method,
      headers,
      agent: false,
      rejectUnauthorized: !this.options.use.ignoreHTTPSErrors,
      signal: this.closing.signal,
    });
    // The error also ends the wait for the response, or for its body.
    outgoing.on('error', () => undefined).end(body);
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const bytes = await buffer(response);
    if (oneWayMs > 0) await sleep(oneWayMs);
    const { 'set-cookie': setCookies = [], ...others } = response.headers;
    return {
      status: response.statusCode ?? 0,
      headers: others as Record<string, string>,
      body: bytes.toString('base64'),
      setCookies,
    };
  }
}
