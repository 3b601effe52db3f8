// Carries a page's WebSockets to their servers. Lightpanda's own handshake has no credentials, and offers no
// compression, which is a fifth of what a visit costs a Meteor server.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Duplex } from 'node:stream';
import WebSocket, { WebSocketServer } from 'ws';

/** What the relay needs of the visit whose page has asked for a socket. */
export interface RelayUser {
  checksCertificate: boolean;
  /** The cookies and credentials for the handshake. Undefined if the host is blocked. */
  headersFor(url: URL): Promise<Record<string, string> | undefined>;
  keepCookies(url: URL, lines: string[]): unknown;
  /** `reason` is a status, or the code of an error of Node's. */
  refused(url: string, reason: string): void;
}

/** The headers of the page's handshake that are passed on. */
const PASSED_ON = ['origin', 'user-agent', 'accept-language'];
const NO_STATUS = 1005;
const BROKEN = 1006;

function pipe(from: WebSocket, to: WebSocket): void {
  from.on('message', (data: Buffer, binary) => to.send(data, { binary }));
  from.on('close', (code, reason) => {
    if (code === BROKEN) to.terminate();
    else to.close(code === NO_STATUS ? undefined : code, code === NO_STATUS ? undefined : reason);
  });
  // The `close` that follows passes it on.
  from.on('error', () => undefined);
}

export class SocketRelay {
  /** The origins whose servers compress nothing and were given no password. A page that needs no credentials may connect to them by itself. */
  readonly plainOrigins = new Set<string>();
  private readonly server = createServer((_, response) => response.writeHead(404).end());
  /** By the secret path that is each one's alone. */
  private readonly users = new Map<string, RelayUser>();
  private readonly protocols = new WeakMap<IncomingMessage, string>();
  private readonly pages = new WebSocketServer({
    noServer: true,
    handleProtocols: (_, request) => this.protocols.get(request) || false,
  });

  async start(): Promise<void> {
    this.server.on('upgrade', (request: IncomingMessage, socket: Duplex, head: Buffer) => {
      socket.on('error', () => undefined);
      this.relay(request, socket, head).catch(() => socket.destroy());
    });
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
  }

  /** Gives the URL at which the user's page asks for a socket, with the server's URL as the query. */
  admit(user: RelayUser): { url: string; leave(): void } {
    const path = `/${randomUUID()}`;
    this.users.set(path, user);
    const { port } = this.server.address() as AddressInfo;
    return { url: `ws://127.0.0.1:${port}${path}`, leave: () => void this.users.delete(path) };
  }

  close(): void {
    this.server.close();
  }

  private async relay(request: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> {
    const [path = '', query = ''] = (request.url ?? '').split('?');
    const user = this.users.get(path);
    const address = decodeURIComponent(query);
    const url = new URL(address.replace(/^ws/, 'http'));
    const own = await user?.headersFor(url);
    if (!user || !own || socket.destroyed) throw new Error('Not admitted');

    const passedOn = PASSED_ON.flatMap((name) =>
      name in request.headers ? [[name, request.headers[name]]] : [],
    );
    const upstream = new WebSocket(address, request.headers['sec-websocket-protocol']?.split(/\s*,\s*/), {
      headers: { ...(Object.fromEntries(passedOn) as Record<string, string>), ...own },
      rejectUnauthorized: user.checksCertificate,
    });
    // A page that has gone during the handshake only shows if its socket is read.
    const giveUp = (): void => upstream.terminate();
    socket.once('end', giveUp).once('close', giveUp).resume();
    upstream.once('upgrade', ({ headers }) => user.keepCookies(url, headers['set-cookie'] ?? []));
    upstream.on('error', ({ code, message }: NodeJS.ErrnoException) => {
      user.refused(address, /Unexpected server response: (\d+)/.exec(message)?.[1] ?? code ?? '');
      socket.destroy();
    });
    // At once, since the server's first message may follow in the same turn.
    upstream.once('open', () => {
      if (upstream.extensions === '' && !own.authorization) this.plainOrigins.add(url.origin);
      this.protocols.set(request, upstream.protocol);
      this.pages.handleUpgrade(request, socket, head, (page) => {
        socket.off('end', giveUp).off('close', giveUp);
        pipe(page, upstream);
        pipe(upstream, page);
      });
    });
  }
}
