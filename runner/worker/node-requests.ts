// Requests that leave from Node and that no engine makes: a journey's own `fetch`, and the redirects that Playwright's
// `request` follows.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { isIPv6, Socket } from 'node:net';
import { scopes } from '../api/scope.ts';
import { isBlocked } from '../core/hosts.ts';
import type { Hosts } from '../core/plan.ts';

/** Node passes `connect` its options, a list that holds them, or a port and a host. Undefined for a file's socket. */
function hostOf(args: unknown[]): string | undefined {
  const [first, second] = args.flat();
  const {
    host = 'localhost',
    port,
    path,
  } = typeof first === 'object'
    ? (first as { host?: string; port?: unknown; path?: unknown })
    : { host: typeof second === 'string' ? second : undefined, port: Number(first), path: undefined };
  if (!port || path) return undefined;
  return isIPv6(host) ? `[${host}]` : host;
}

/** No socket of this process connects to a blocked host from now on. */
export function blockSockets(hosts: Hosts): void {
  const connect = Reflect.get(Socket.prototype, 'connect') as (...args: unknown[]) => Socket;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const host = hostOf(args);
    if (!host || !isBlocked(hosts, host)) return connect.apply(this, args);
    // Whoever connects listens for errors only afterwards. Until then, what is written must wait.
    Object.assign(this, { connecting: true });
    setImmediate(() => this.destroy(new Error(`${host} is blocked by "hosts"`)));
    return this;
  };
}

/** Such requests are not measured, but a journey that makes them has reached its app. */
export function watchNodeRequests(): void {
  subscribe('undici:request:create', (message) => {
    const { origin, path } = (message as { request: { origin: string | URL; path: string } }).request;
    scopes.getStore()?.visit.meter?.reach(new URL(origin).origin + path);
  });
  subscribe('http.client.request.start', (message) => {
    const { request } = message as { request: ClientRequest };
    scopes
      .getStore()
      ?.visit.meter?.reach(`${request.protocol}//${String(request.getHeader('host'))}${request.path}`);
  });
}
