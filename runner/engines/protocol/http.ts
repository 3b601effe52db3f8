// The `http` of a protocol journey: options, redirects, and a page's files.
import { assetsOf } from '../../protocols/http/assets.ts';
import type { EventStream, Http, HttpResponse, RequestOptions } from '../../api/http.ts';
import { haltJourney } from '../../api/scope.ts';
import type { Meter } from '../../core/meter.ts';
import { codesIn, routeOf } from '../../protocols/http/routes.ts';
import { EVENT_STREAM } from '../../protocols/http/event-stream.ts';
import { isErrorStatus } from '../../protocols/http/meter.ts';
import { decodedBody, type RawRequest, type RawResponse } from '../../protocols/common/raw-http.ts';
import type { VisitClientHost } from './client-host.ts';
import { ClientEventStream } from './event-stream.ts';
import { checkedHeaders, withoutCredentials } from './setup.ts';
import { checkOptions, rethrowInJourney, timeoutOf } from '../../protocols/common/client-helpers.ts';

const OPTIONS: (keyof RequestOptions)[] = [
  'headers',
  'json',
  'form',
  'body',
  'name',
  'allow',
  'follow',
  'timeout',
];
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const MAX_REDIRECTS = 20;
const ACCEPT_PAGE = 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8';

class DecodingResponse implements HttpResponse {
  readonly status: number;
  readonly headers: HttpResponse['headers'];
  readonly #response: RawResponse;
  readonly #meter: Meter;

  constructor(
    readonly url: string,
    response: RawResponse,
    meter: Meter,
  ) {
    this.status = response.status;
    this.headers = response.headers;
    this.#response = response;
    this.#meter = meter;
  }

  bytes(): Buffer {
    return decodedBody(this.#response);
  }

  text(): string {
    const text = this.bytes()
      .toString()
      .replace(/^\uFEFF/, '');
    this.#meter.value('app', text);
    return text;
  }

  json<Value>(): Value {
    try {
      return JSON.parse(this.text()) as Value;
    } catch {
      // The parser's own message quotes the body, which may hold a secret.
      throw new Error(`The answer is not JSON; its type is ${String(this.headers['content-type'])}`);
    }
  }
}

function contentOf({ json, form, body }: RequestOptions): { body?: string | Uint8Array; type?: string } {
  if ([json, form, body].filter((one) => one !== undefined).length > 1) {
    throw new TypeError('A request takes only one of "json", "form" and "body"');
  }
  if (json !== undefined) return { body: JSON.stringify(json), type: 'application/json' };
  if (form) return { body: new URLSearchParams(form).toString(), type: 'application/x-www-form-urlencoded' };
  if (body === undefined || typeof body === 'string' || body instanceof Uint8Array) return { body };
  throw new TypeError('A request\'s "body" is text or bytes; give an object as "json" or "form"');
}

/** The next request after a redirect, by the rules of `fetch`. */
function redirected(request: RawRequest, status: number, url: URL): RawRequest {
  const isCrossOrigin = request.isCrossOrigin === true || url.origin !== request.url.origin;
  const { headers = {} } = request;
  const next = {
    ...request,
    url,
    isCrossOrigin,
    headers: isCrossOrigin ? withoutCredentials(headers) : { ...headers },
  };
  const becomesGet = status === 303 ? request.method !== 'HEAD' : status < 303 && request.method === 'POST';
  if (!becomesGet) return next;
  delete next.headers['content-type'];
  return { ...next, method: 'GET', body: undefined };
}

export class HttpClient implements Http {
  constructor(private readonly host: VisitClientHost) {}

  get(url: string, options?: RequestOptions): Promise<HttpResponse> {
    return this.request('GET', url, options);
  }

  post(url: string, options?: RequestOptions): Promise<HttpResponse> {
    return this.request('POST', url, options);
  }

  request(method: string, url: string, options: RequestOptions = {}): Promise<HttpResponse> {
    return this.fetch(method, url, options, true);
  }

  async page(url: string, options: RequestOptions = {}): Promise<HttpResponse> {
    const headers = checkedHeaders({ accept: ACCEPT_PAGE }, options.headers);
    const page = await this.get(url, { ...options, headers });
    const assets = assetsOf(page.bytes().toString(), new URL(page.url)).map(({ href }) => href);
    await this.assets(assets, { headers: options.headers, allow: options.allow, timeout: options.timeout });
    return page;
  }

  async assets(urls: string[], options: RequestOptions = {}): Promise<void> {
    if (!Array.isArray(urls)) throw new TypeError("http.assets() takes a list: http.assets(['/app.js'])");
    // As in a browser, the page goes on without what is blocked.
    const reachable = urls.filter((url) => this.host.mayReach(this.resolve(url, this.host.settings.app)));
    await Promise.all(reachable.map((url) => this.fetch('GET', url, options, false)));
  }

  async events(url: string, options: Pick<RequestOptions, 'headers' | 'name'> = {}): Promise<EventStream> {
    const { host } = this;
    if (host.isOver) return haltJourney();
    checkOptions('http.events()', options, ['headers', 'name']);
    const headers = checkedHeaders({ accept: EVENT_STREAM, 'cache-control': 'no-cache' }, options.headers);
    const first = { method: 'GET', url: this.resolve(url, host.settings.app), headers, keepsBody: false };
    this.checkReach(first.url);
    if (first.url.search) host.meter.value('app', first.url.search);
    let hops = 0;
    const stream = new ClientEventStream(host, options.name, (request, { status, headers: { location } }) => {
      if (!REDIRECTS.has(status) || !location || ++hops > MAX_REDIRECTS) return undefined;
      const next = this.follow(request, status, location);
      this.checkReach(next.url);
      return next;
    });
    host.streams ??= new Set();
    host.streams.add(stream);
    await stream.open(first).catch(rethrowInJourney);
    return stream;
  }

  private checkReach(url: URL): void {
    if (!this.host.mayReach(url)) throw new Error(`${url.hostname} is blocked by "hosts"`);
  }

  private follow(request: RawRequest, status: number, location: string): RawRequest {
    const next = redirected(request, status, this.resolve(location, request.url));
    for (const code of codesIn(next.url)) this.host.meter.value('app', code);
    return next;
  }

  private resolve(address: string, base: URL): URL {
    const url = address === undefined ? null : URL.parse(address, base.href);
    if (url && /^https?:$/.test(url.protocol)) return url;
    throw new TypeError(`"${address}" is not an http or https URL`);
  }

  private async fetch(
    method: string,
    url: string,
    options: RequestOptions,
    keepsBody: boolean,
  ): Promise<DecodingResponse> {
    const { host } = this;
    const { settings } = host;
    if (host.isOver) return haltJourney();
    checkOptions('A request', options, OPTIONS);
    const { body, type } = contentOf(options);
    const { name, allow, follow = true } = options;
    const measuring = { name, expected: allow, timeoutMs: timeoutOf(options.timeout, settings.timeoutMs) };
    const headers = checkedHeaders({ 'content-type': type }, options.headers);
    let request: RawRequest = {
      method: method.toUpperCase(),
      url: this.resolve(url, settings.app),
      headers,
      body,
      keepsBody,
    };
    const nameOf = (sent: RawRequest): string => name ?? routeOf(sent.method, sent.url, settings.app.origin);
    if (request.url.search) host.meter.value('app', request.url.search);
    if (typeof body === 'string') host.meter.value('app', options.form ? `?${body}` : body);
    host.pending.add();
    try {
      for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
        this.checkReach(request.url);
        const response = await host.request(request, measuring);
        const { status, headers } = response;
        if (isErrorStatus(status, allow)) throw new Error(`${nameOf(request)} answered ${status}`);
        if (!follow || !REDIRECTS.has(status) || !headers.location)
          return new DecodingResponse(request.url.href, response, host.meter);
        if (host.isOver) return haltJourney();
        request = this.follow(request, status, headers.location);
      }
      throw new Error(`${nameOf(request)} was redirected over ${MAX_REDIRECTS} times`);
    } catch (error) {
      // The stack is taken again here, where it includes the journey's line.
      if (error instanceof Error) Error.captureStackTrace(error);
      throw error;
    } finally {
      host.pending.remove();
    }
  }
}
