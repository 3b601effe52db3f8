import { isIPv6, Socket } from 'node:net';
import { describeReplaced, isBlocked, isReplaced } from './hosts.ts';
import type { Hosts } from './plan.ts';

/** Node passes `connect` its options, a list that holds them, or a port and a host. Undefined for a file's socket. */
function targetOf(args: unknown[]): { host: string; port: number } | undefined {
  const [first, second] = args.flat();
  const {
    host = 'localhost',
    port,
    path,
  } = typeof first === 'object'
    ? (first as { host?: string; port?: unknown; path?: unknown })
    : { host: typeof second === 'string' ? second : undefined, port: Number(first), path: undefined };
  if (!port || path) return undefined;
  return { host: isIPv6(host) ? `[${host}]` : host, port: Number(port) };
}

/**
 * No socket of this process connects to a blocked or a replaced host, until the returned function is called. `onReplaced` is told of the latter,
 * since the code that connects may catch the error.
 */
export function blockSockets(hosts: Hosts, onReplaced?: (error: Error) => void): () => void {
  const refusalOf = ({ host, port }: { host: string; port: number }): Error | undefined => {
    if (isBlocked(hosts, host)) return new Error(`${host} is blocked by "hosts"`);
    const url = hosts.replaced && URL.parse(`http://${host}:${port}`);
    if (!url || !isReplaced(hosts, url)) return undefined;
    const error = new Error(describeReplaced(url));
    onReplaced?.(error);
    return error;
  };
  const connect = Reflect.get(Socket.prototype, 'connect') as (...args: unknown[]) => Socket;
  Socket.prototype.connect = function (this: Socket, ...args: unknown[]): Socket {
    const target = targetOf(args);
    const refusal = target && refusalOf(target);
    if (!refusal) return connect.apply(this, args);
    // Whoever connects listens for errors only afterwards. Until then, what is written must wait.
    Object.assign(this, { connecting: true });
    setImmediate(() => this.destroy(refusal));
    return this;
  };
  return () => {
    Socket.prototype.connect = connect;
  };
}
