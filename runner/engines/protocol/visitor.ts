import type { Socket } from 'node:net';
import { CookieJar } from 'tough-cookie';
import { isBlocked } from '../../core/hosts.ts';
import { getOrCreate } from '../../core/maps.ts';
import { withCredentialsOf, type BasicAuth } from '../basic-auth.ts';
import type { VisitHost } from '../engine.ts';
import { shortageOf, type Network, type SocketReader } from '../network/network.ts';
import { UserNetwork } from '../network/user-network.ts';
import { ConnectionPool } from './pool.ts';
import { withoutCredentials, type ScenarioSetup } from './setup.ts';
import type { Dialer } from './websocket/socket.ts';

/** What all visitors of a worker share. */
export interface VisitorEngine {
  network: Network;
  /** The generator has run out of files, ports or memory, which makes the run invalid. */
  reportShortage(message: string): void;
  warn(message: string): void;
}

/** One visit as a server sees it: an address, headers, cookies and open connections. */
export class Visitor implements Dialer {
  cookies: CookieJar | undefined;
  basicAuth: BasicAuth;
  hadShortage = false;
  readonly network: UserNetwork;
  private pools: Map<string, ConnectionPool> | undefined;
  private readonly localAddress: string | undefined;

  constructor(
    readonly host: VisitHost,
    readonly setup: ScenarioSetup,
    readonly engine: VisitorEngine,
  ) {
    this.network = new UserNetwork(setup.network);
    this.localAddress = engine.network.nextLocalAddress();
    this.cookies = setup.cookies?.cloneSync();
    this.basicAuth = setup.basicAuth;
  }

  mayReach(url: URL): boolean {
    return !isBlocked(this.setup.hosts, url.hostname);
  }

  dial(url: URL, reader?: SocketReader): Socket {
    const { engine, localAddress, setup } = this;
    return this.network.open(
      (direct) => engine.network.dial(url, localAddress, setup.checksCertificate, direct),
      reader,
    );
  }

  /** Each visit has its own pool of connections: a shared one would spare the server the handshakes of new visitors. */
  poolFor(url: URL): ConnectionPool {
    this.pools ??= new Map();
    return getOrCreate(this.pools, url.origin, () => new ConnectionPool(url, () => this.dial(url)));
  }

  /** `isCrossOrigin` after a redirect to another origin, which must not get the journey's credentials. */
  headersFor(url: URL, withOrigin: boolean, isCrossOrigin = false): Record<string, string> {
    this.basicAuth = withCredentialsOf(url, this.basicAuth);
    const { basicAuth } = this;
    const { app } = this.setup;
    const headers = isCrossOrigin ? withoutCredentials(this.setup.headers) : { ...this.setup.headers };
    const cookie = this.cookies?.getCookieStringSync(url.href);
    if (cookie) headers.cookie = headers.cookie ? `${headers.cookie}; ${cookie}` : cookie;
    if (withOrigin) headers.origin ??= app.origin;
    const authorization = basicAuth.size > 0 && basicAuth.get(url.origin);
    if (authorization) headers.authorization ??= authorization;
    return headers;
  }

  keepCookies(cookies: string[], url: URL): void {
    this.cookies ??= new CookieJar(undefined, { looseMode: true });
    for (const cookie of cookies) this.cookies.setCookieSync(cookie.trim(), url.href, { ignoreError: true });
  }

  /** If a socket failed for want of files or ports, interrupts the visit, so that the app is not blamed. */
  isShortage(error: Error): boolean {
    const shortage = shortageOf(error);
    if (shortage === undefined) return false;
    this.hadShortage = true;
    this.engine.reportShortage(shortage);
    this.host.interrupt();
    return true;
  }

  close(): void {
    for (const pool of this.pools?.values() ?? []) pool.destroy();
  }
}
