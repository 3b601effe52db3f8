// Notes what a protocol journey sends and gets, in the form in which a browser's traffic is noted, so that a
// recording's proof can compare the two.
import { now } from '../core/clock.ts';
import type { Note, RecordedExchange } from '../core/notes.ts';
import type { Http, HttpResponse, RequestOptions } from './http.ts';
import { DEFINITION } from './journey.ts';
import type { ProtocolBody, ProtocolDefinition } from './protocol.ts';
import { scopes } from './scope.ts';
import type { WebSockets } from './websocket.ts';

/** The name under which the loader offers `transcribed` to the file that a proof runs. It is no export of the package. */
export const TRANSCRIBER_MODULE = 'busload/transcriber';

type ProtocolJourney = { [DEFINITION]: ProtocolDefinition };

function note(what: Note): void {
  scopes.getStore()?.visit.meter?.note(what);
}

function contentOf({
  json,
  form,
  body,
  headers,
}: RequestOptions): Pick<RecordedExchange, 'body' | 'headers'> {
  const typed = (type: string): Record<string, string> => ({ 'content-type': type, ...headers });
  if (json !== undefined) return { body: JSON.stringify(json), headers: typed('application/json') };
  if (form)
    return { body: String(new URLSearchParams(form)), headers: typed('application/x-www-form-urlencoded') };
  return { body: typeof body === 'string' ? body : undefined, headers: { ...headers } };
}

function notingHttp(http: Http, app: string): Http {
  const noted =
    (method: string, send: (url: string, options?: RequestOptions) => Promise<HttpResponse>) =>
    async (address: string, options: RequestOptions = {}): Promise<HttpResponse> => {
      const from = now();
      const response = await send(address, options);
      const { href: url } = new URL(address, app);
      const { status, headers } = response;
      const isRedirect = status >= 300 && status < 400;
      const end = isRedirect ? new URL(String(headers.location ?? ''), url).href : response.url;
      const request = { method, url, type: 'Fetch', ...contentOf(options), isBodyLost: false };
      const answer = { hops: end === url ? [] : [end], status, cached: false, response: response.text() };
      note({ kind: 'exchange', exchange: { ...request, ...answer, from, to: now() } });
      return response;
    };
  return {
    get: noted('GET', http.get.bind(http)),
    page: noted('GET', http.page.bind(http)),
    post: noted('POST', http.post.bind(http)),
    request: (method, url, options) => noted(method, http.request.bind(http, method))(url, options),
    assets: http.assets.bind(http),
    async events(address, options) {
      const from = now();
      const stream = await http.events(address, options);
      const request = { method: 'GET', url: new URL(address, app).href, headers: { ...options?.headers } };
      const answer = { hops: [], status: 200, cached: false, isOpen: true, isBodyLost: false };
      note({ kind: 'exchange', exchange: { ...request, ...answer, type: 'EventSource', from, to: now() } });
      return stream;
    },
  };
}

function notingSockets(sockets: WebSockets, app: string): WebSockets {
  return {
    async connect(address, options) {
      const at = now();
      const connection = await sockets.connect(address, options);
      const { href: url } = new URL(address, app);
      note({ kind: 'socket', socket: { url, at, acceptedAt: now(), protocols: options?.protocols ?? [] } });
      return connection;
    },
  };
}

/** The same journey, with its requests and WebSockets noted. Its clients note their messages themselves. */
export function transcribed(journey: ProtocolJourney, app: string): ProtocolJourney {
  const noting =
    (body: ProtocolBody): ProtocolBody =>
    (tools) =>
      body({ ...tools, http: notingHttp(tools.http, app), websocket: notingSockets(tools.websocket, app) });
  const definition = journey[DEFINITION];
  const { body, login } = definition;
  return { ...journey, [DEFINITION]: { ...definition, body: noting(body), login: login && noting(login) } };
}
