// Where an app's DDP server is.
import { decodedBody, Exchange, type Answer } from './exchange.ts';
import type { Visitor } from './visitor.ts';

const sockets = new WeakMap<URL, URL>();

/** The raw WebSocket under a server's root. */
export function socketOf(server: URL): URL {
  let socket = sockets.get(server);
  if (!socket) sockets.set(server, (socket = new URL('websocket', server)));
  return socket;
}

/** With a slash at its end. */
function rootAt(address: string, app: URL): URL {
  const server = URL.parse(address.replace(/^ws(s?):/i, 'http$1:'), app.href);
  if (!server || !/^https?:$/.test(server.protocol)) throw new Error('its "url" is not a web address');
  server.pathname = server.pathname.replace(/(\/websocket|\/sockjs)?\/?$/, '/');
  return server;
}

/** A Meteor page carries its `ROOT_URL`'s path, inside URL-encoded JSON. */
function prefixIn(answer: Answer): string | undefined {
  const page = decodedBody(answer).toString();
  if (!page.includes('__meteor_runtime_config__')) return undefined;
  return decodeURIComponent(/ROOT_URL_PATH_PREFIX%22%3A%22(.*?)%22/.exec(page)?.[1] ?? '');
}

export class DdpServer {
  /** Unless the app's page says otherwise. */
  readonly likely: URL;
  private known: URL | undefined;

  /** `given` is the journey's `url` option. */
  constructor(
    private readonly app: URL,
    given: string | undefined,
  ) {
    this.likely = rootAt(given ?? app.pathname.replace(/[^/]*\.[^/]*$/, ''), app);
    if (given !== undefined || this.likely.pathname === '/') this.known = this.likely;
  }

  /** A URL's path may be the prefix that the app is served under, or one of its pages. Until a visit has asked, each does. */
  find(visitor: Visitor): URL | Promise<URL> {
    return this.known ?? this.ask(visitor);
  }

  private async ask(visitor: Visitor): Promise<URL> {
    const url = new URL(this.app.pathname, this.app);
    const answer = await new Promise<Answer | Error | undefined>((resolve) => {
      new Exchange(visitor, { method: 'GET', url, keepsBody: true }, resolve);
      setTimeout(resolve, visitor.setup.timeoutMs, undefined).unref();
    });
    if (!answer || answer instanceof Error || answer.status >= 500) return this.likely;
    try {
      const prefix = prefixIn(answer);
      this.known = prefix === undefined ? this.likely : rootAt(`${prefix}/`, this.app);
    } catch {
      this.known = this.likely;
    }
    return this.known;
  }
}
