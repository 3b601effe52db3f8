import { assetsOf } from '../../protocols/http/assets.ts';
import type { Http, HttpResponse, RequestOptions } from '../../api/http.ts';
import { never } from '../../api/scope.ts';
import type { Meter } from '../../core/meter.ts';
import { codesIn } from '../../protocols/http/routes.ts';
import { decodedBody, type Answer, type Question } from './exchange.ts';
import { isRefusal, type Requests } from './requests.ts';
import { checkedHeaders, withoutCredentials } from './setup.ts';
import type { Visitor } from './visitor.ts';
import { checkOptions, timeoutOf, type Outstanding } from './waits.ts';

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

class Response implements HttpResponse {
  readonly status: number;
  readonly headers: HttpResponse['headers'];
  readonly #answer: Answer;
  readonly #meter: Meter;

  constructor(
    readonly url: string,
    answer: Answer,
    meter: Meter,
  ) {
    ({ status: this.status, headers: this.headers } = answer);
    this.#answer = answer;
    this.#meter = meter;
  }

  bytes(): Buffer {
    return decodedBody(this.#answer);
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
function redirected(question: Question, status: number, url: URL): Question {
  const isAway = question.isAway === true || url.origin !== question.url.origin;
  const { headers = {} } = question;
  const next = { ...question, url, isAway, headers: isAway ? withoutCredentials(headers) : { ...headers } };
  if (status === 303 ? question.method === 'HEAD' : status > 303 || question.method !== 'POST') return next;
  delete next.headers['content-type'];
  return { ...next, method: 'GET', body: undefined };
}

export class HttpClient implements Http {
  constructor(
    private readonly visitor: Visitor,
    private readonly requests: Requests,
    private readonly outstanding: Outstanding,
  ) {}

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
    const reachable = urls.filter((url) => this.visitor.mayReach(this.resolve(url, this.visitor.setup.app)));
    await Promise.all(reachable.map((url) => this.fetch('GET', url, options, false)));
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
  ): Promise<Response> {
    const { host, setup } = this.visitor;
    if (host.isOver) return never();
    checkOptions('A request', options, OPTIONS);
    const { body, type } = contentOf(options);
    const { name, allow, follow = true } = options;
    const terms = { name, allow, timeoutMs: timeoutOf(options.timeout, setup.timeoutMs) };
    const headers = checkedHeaders({ 'content-type': type }, options.headers);
    let question: Question = {
      method: method.toUpperCase(),
      url: this.resolve(url, setup.app),
      headers,
      body,
      keepsBody,
    };
    if (question.url.search) host.meter.value('app', question.url.search);
    if (typeof body === 'string') host.meter.value('app', options.form ? `?${body}` : body);
    this.outstanding.add();
    try {
      for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
        if (!this.visitor.mayReach(question.url))
          throw new Error(`${question.url.hostname} is blocked by "hosts"`);
        const answer = await this.requests.send(question, terms);
        const { status, headers } = answer;
        if (isRefusal(status, allow))
          throw new Error(`${name ?? this.requests.routeOf(question)} answered ${status}`);
        if (!follow || !REDIRECTS.has(status) || !headers.location)
          return new Response(question.url.href, answer, host.meter);
        if (host.isOver) return never();
        question = redirected(question, status, this.resolve(headers.location, question.url));
        for (const code of codesIn(question.url)) host.meter.value('app', code);
      }
      throw new Error(
        `${name ?? this.requests.routeOf(question)} was redirected over ${MAX_REDIRECTS} times`,
      );
    } catch (error) {
      // Anew, so that its stack has the journey's line.
      if (error instanceof Error) Error.captureStackTrace(error);
      throw error;
    } finally {
      this.outstanding.remove();
    }
  }
}
