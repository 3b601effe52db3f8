// Sends a page's beacons and `keepalive` requests, which must outlive their document and in Lightpanda do not.
import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Cookie } from 'tough-cookie';
import type { Cdp } from '../pages/cdp-events.ts';
import type { LightOptions } from './options.ts';
import type { KeepaliveAnswer, KeepaliveRequest } from './page/protocol.ts';
import type { RequestPolicy } from './request-policy.ts';

type Answer = NonNullable<KeepaliveAnswer>;

export class KeepaliveSender {
  private readonly closing = new AbortController();

  constructor(
    private readonly cdp: Cdp,
    private readonly policy: RequestPolicy,
    private readonly options: LightOptions,
  ) {}

  /** Null if the host is blocked. Rejects on a network error. */
  async send(id: string, request: KeepaliveRequest): Promise<KeepaliveAnswer> {
    const decision = await this.policy.decide(id, { ...request, postDataEntries: [{ bytes: request.body }] });
    if (decision.kind === 'block') return null;
    if (decision.kind === 'send') return this.overNetwork(request, decision.secrets);
    return { status: decision.answer.responseCode, headers: {}, body: decision.answer.body };
  }

  close(): void {
    this.closing.abort();
  }

  private async overNetwork(
    { url, method, headers, body, sendsCookies }: KeepaliveRequest,
    secrets: Record<string, string>,
  ): Promise<Answer> {
    const { cookies } = await this.cdp.send<{ cookies: { name: string; value: string }[] }>(
      'Network.getCookies',
      { urls: [url] },
    );
    const cookie = sendsCookies ? cookies.map(({ name, value }) => `${name}=${value}`).join('; ') : '';
    const outgoing = (url.startsWith('https:') ? httpsRequest : httpRequest)(url, {
      method,
      headers: {
        'user-agent': 'Lightpanda',
        ...this.policy.plainHeaders,
        ...secrets,
        ...headers,
        ...(cookie && { cookie }),
      },
      agent: false,
      rejectUnauthorized: !this.options.use.ignoreHTTPSErrors,
      signal: this.closing.signal,
    });
    // The error also ends the wait for the response, or for its body.
    outgoing.on('error', () => undefined).end(Buffer.from(body, 'base64'));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    const bytes = await buffer(response);
    const { 'set-cookie': setCookies = [], ...others } = response.headers;
    if (sendsCookies && setCookies.length > 0) await this.keepCookies(url, setCookies);
    return {
      status: response.statusCode ?? 0,
      headers: others as Record<string, string>,
      body: bytes.toString('base64'),
    };
  }

  private keepCookies(url: string, lines: string[]): Promise<unknown> {
    const cookies = lines
      .flatMap((line) => Cookie.parse(line) ?? [])
      .map((cookie) => {
        const { key: name, value, domain, path, secure, httpOnly } = cookie;
        const expiresAt = cookie.expiryTime() ?? Infinity;
        const expires = expiresAt === Infinity ? undefined : Math.max(1, expiresAt / 1000);
        return {
          url,
          name,
          value,
          secure,
          httpOnly,
          expires,
          domain: domain ? `.${domain}` : undefined,
          path: path ?? undefined,
        };
      });
    return this.cdp.send('Network.setCookies', { cookies });
  }
}
