// Finds an app's DDP server.
import type { ClientHost } from '../../common/client.ts';
import { decodedBody, type RawResponse } from '../../common/raw-http.ts';

export interface DdpServer {
  /** Ends with a slash. */
  root: URL;
  /** The raw WebSocket under the root. */
  socket: URL;
}

function serverAt(address: string, app: URL): DdpServer {
  const root = URL.parse(address.replace(/^ws(s?):/i, 'http$1:'), app.href);
  if (!root || !/^https?:$/.test(root.protocol)) throw new Error('its "url" is not a web address');
  root.pathname = root.pathname.replace(/(\/websocket|\/sockjs)?\/?$/, '/');
  return { root, socket: new URL('websocket', root) };
}

/** A Meteor page carries its `ROOT_URL`'s path, inside URL-encoded JSON. */
function prefixIn(response: RawResponse): string | undefined {
  const page = decodedBody(response).toString();
  if (!page.includes('__meteor_runtime_config__')) return undefined;
  return decodeURIComponent(/ROOT_URL_PATH_PREFIX%22%3A%22(.*?)%22/.exec(page)?.[1] ?? '');
}

/** Shared by the visits of a scenario, so that the app's page need be read only once. */
export class ServerLocator {
  /** Where the server is, unless the app's page says otherwise. */
  readonly defaultServer: DdpServer;
  private known: DdpServer | undefined;

  /** `given` is the journey's `url` option. */
  constructor(
    private readonly app: URL,
    given: string | undefined,
  ) {
    this.defaultServer = serverAt(given ?? app.pathname.replace(/[^/]*\.[^/]*$/, ''), app);
    if (given !== undefined || this.defaultServer.root.pathname === '/') this.known = this.defaultServer;
  }

  /**
   * The path of the run's URL may be the prefix that the app is served under, or one of its pages. Each visit reads
   * the page to find out, until one has had an answer.
   */
  find(host: ClientHost): DdpServer | Promise<DdpServer> {
    return this.known ?? this.readPage(host);
  }

  private async readPage(host: ClientHost): Promise<DdpServer> {
    const url = new URL(this.app.pathname, this.app);
    const response = await new Promise<RawResponse | Error | undefined>((resolve) => {
      host.requestUnmeasured({ method: 'GET', url, keepsBody: true }, resolve);
      setTimeout(resolve, host.settings.timeoutMs, undefined).unref();
    });
    if (!response || response instanceof Error || response.status >= 500) return this.defaultServer;
    try {
      const prefix = prefixIn(response);
      this.known = prefix === undefined ? this.defaultServer : serverAt(`${prefix}/`, this.app);
    } catch {
      this.known = this.defaultServer;
    }
    return this.known;
  }
}
