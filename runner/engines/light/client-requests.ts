// Gives Playwright's client the requests and responses that a journey asks for: a navigation's, and those that it listens to.
import { bytesOf } from '../traffic/bodies.ts';
import type { Cdp, CdpEvent, Params, Response } from '../pages/cdp-events.ts';
import type { ClientPages } from './client-pages.ts';
import type { PlaywrightClient, Ref } from '../../playwright-internals/client.ts';
import type { Frames } from './frames.ts';
import type { Methods } from './methods.ts';
import { Unsupported } from './unsupported.ts';

const EVENTS = new Set(['request', 'response', 'requestFinished', 'requestFailed']);
const PHASES =
  'startTime domainLookupStart domainLookupEnd connectStart secureConnectionStart connectEnd requestStart responseStart';
/** Playwright's way of saying that none of these times is known. */
const NO_TIMING = Object.fromEntries(PHASES.split(' ').map((phase) => [phase, -1]));

interface Exchange {
  requestId: string;
  page: Ref;
  request: Ref;
  response?: Ref;
  failure?: string;
  headers: { sent: object[]; received?: object[] };
  ended: Promise<void>;
  end(): void;
}

function listOf(headers: Record<string, string>): { name: string; value: string }[] {
  return Object.entries(headers).map(([name, value]) => ({ name, value }));
}

export class ClientRequests {
  /** By request id, and by the guids of the request and its response. */
  private readonly exchanges = new Map<string, Exchange>();
  private isListening = false;

  constructor(
    private readonly cdp: Cdp,
    private readonly client: PlaywrightClient,
    private readonly pages: ClientPages,
    private readonly frames: Frames,
  ) {}

  get methods(): Methods {
    const of = ({ guid }: Ref): Exchange => this.exchanges.get(guid) as Exchange;
    const subscribe: Methods[string] = ({ params }) => {
      const event = params.event as string;
      if (!EVENTS.has(event)) throw new Unsupported(`listen to a page's "${event}" events`);
      this.isListening = true;
    };
    return {
      'Page.updateSubscription': subscribe,
      'BrowserContext.updateSubscription': subscribe,
      'Request.rawRequestHeaders': (call) => ({ headers: of(call).headers.sent }),
      'Request.response': (call) => of(call).ended.then(() => ({ response: of(call).response })),
      'Response.rawResponseHeaders': (call) => ({ headers: of(call).headers.received }),
      'Response.body': async (call) => {
        await of(call).ended;
        return { binary: await bytesOf(this.cdp, of(call).requestId) };
      },
    };
  }

  responseTo(requestId: string): Ref | undefined {
    return this.exchanges.get(requestId)?.response;
  }

  failureOf(requestId: string): string | undefined {
    return this.exchanges.get(requestId)?.failure;
  }

  event({ method, params }: CdpEvent): void {
    const exchange = 'requestId' in params ? this.exchanges.get(params.requestId) : undefined;
    if (method === 'Network.requestWillBeSent') {
      if (exchange && params.redirectResponse) this.respond(exchange, params.redirectResponse);
      if (exchange) this.end(exchange, undefined);
      if (this.isListening || params.type === 'Document') this.begin(params, exchange?.request);
    } else if (exchange && method === 'Network.responseReceived') this.respond(exchange, params.response);
    else if (exchange && method === 'Network.loadingFinished') this.end(exchange, undefined);
    else if (exchange && method === 'Network.loadingFailed') this.end(exchange, params.errorText);
  }

  private begin(
    { requestId, request: sent, type = 'other', frameId }: Params<'Network.requestWillBeSent'>,
    redirectedFrom: Ref | undefined,
  ): void {
    const { client, pages, frames } = this;
    const { frame, page } = pages.refsOf(frames.get(frameId) ?? frames.main);
    const headers = listOf(sent.headers);
    const request = client.create(pages.context, 'Request', {
      frame,
      headers,
      redirectedFrom,
      url: sent.url,
      method: sent.method,
      resourceType: type.toLowerCase(),
      isNavigationRequest: type === 'Document',
      postData: sent.postData === undefined ? undefined : Buffer.from(sent.postData),
    });
    let end = (): void => undefined;
    const ended = new Promise<void>((resolve) => (end = resolve));
    const exchange = { requestId, page, request, headers: { sent: headers }, ended, end };
    this.exchanges.set(requestId, exchange).set(request.guid, exchange);
    client.emit(pages.context, 'request', { request, page });
  }

  private respond(exchange: Exchange, { url, status, statusText, headers }: Response): void {
    const { request, page } = exchange;
    exchange.headers.received = listOf(headers);
    const facts = {
      url,
      status,
      statusText,
      headers: listOf(headers),
      timing: NO_TIMING,
      fromServiceWorker: false,
    };
    const response = this.client.create(request, 'Response', { request, ...facts });
    exchange.response = response;
    this.exchanges.set(response.guid, exchange);
    this.client.emit(this.pages.context, 'response', { response, page });
  }

  private end(exchange: Exchange, failureText: string | undefined): void {
    const { request, response, page } = exchange;
    exchange.failure = failureText;
    exchange.end();
    const [event, outcome] =
      failureText === undefined ? ['requestFinished', { response }] : ['requestFailed', { failureText }];
    this.client.emit(this.pages.context, event, { request, page, responseEndTiming: -1, ...outcome });
  }
}
