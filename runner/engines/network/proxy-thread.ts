// The proxy's thread. Each user has a port of its own on loopback, by which its connections are known.
import { createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { parentPort, workerData, type MessagePort } from 'node:worker_threads';
import { isBlocked, isReplaced } from '../../core/hosts.ts';
import { primaryError } from '../../protocols/common/socket-errors.ts';
import { Network, shortageOf } from './network.ts';
import { targetOf, type FromProxy, type Refusal, type ToProxy } from './proxy-messages.ts';
import { readTarget, reply } from './socks.ts';
import { UserNetwork } from './user-network.ts';

const refusals = workerData as MessagePort;
const network = new Network([]);
const ports = new Map<number, UserPort>();

function send(message: FromProxy): void {
  parentPort?.postMessage(message);
}

class UserPort {
  user = new UserNetwork(null);
  private readonly server: Server;

  constructor(private readonly setup: Extract<ToProxy, { type: 'open' }>) {
    const { id } = setup;
    this.server = createServer({ noDelay: true }, (client) => {
      client.on('error', () => undefined);
      this.serve(client).catch(() => client.destroy());
    });
    this.server.on('error', (error) => {
      const message = shortageOf(error) ?? error.message;
      send(this.server.listening ? { type: 'shortage', message } : { type: 'refused', id, message });
    });
    this.server.listen(0, '127.0.0.1', () =>
      send({ type: 'opened', id, port: (this.server.address() as AddressInfo).port }),
    );
  }

  /** Its connections end with the page that made them. */
  close(): void {
    this.server.close();
  }

  private async serve(client: Socket): Promise<void> {
    const { upstream, hosts } = this.setup;
    const target = upstream === undefined ? await readTarget(client) : new URL(upstream);
    const asked = targetOf(target);
    if (hosts && upstream === undefined && (isBlocked(hosts, target.hostname) || isReplaced(hosts, target))) {
      this.refuse(client, asked, 'ENOTFOUND');
      return;
    }
    // Chromium takes every name under .localhost for loopback, which the system's resolver may not.
    if (/\.localhost\.?$/.test(target.hostname)) target.hostname = 'localhost';
    const server = this.user.open(() => network.dial(target, undefined, true));
    let isConnected = false;
    server.once('connect', () => {
      isConnected = true;
      if (upstream === undefined) client.write(reply(true));
      client.pipe(server).pipe(client);
    });
    server.on('error', (error) => {
      const shortage = shortageOf(error);
      if (shortage !== undefined) send({ type: 'shortage', message: shortage });
      if (!isConnected && upstream === undefined) this.refuse(client, asked, primaryError(error).code);
      else if (!client.destroyed) client.resetAndDestroy();
    });
    client.on('close', () => {
      // What a page sent as it closed must still arrive.
      if (isConnected && !server.writableFinished) server.end(() => server.destroy());
      else server.destroy();
    });
  }

  private refuse(client: Socket, target: string, code: string | undefined): void {
    refusals.postMessage({ id: this.setup.id, target, code } satisfies Refusal);
    client.resume().end(reply(false));
  }
}

parentPort?.on('message', (order: ToProxy) => {
  if (order.type === 'open') ports.set(order.id, new UserPort(order));
  const port = ports.get(order.id);
  if (!port) return;
  if (order.type === 'slow') port.user = new UserNetwork(order.network);
  else if (order.type === 'offline') port.user.isOffline = order.isOffline;
  else if (order.type === 'disconnect') port.user.disconnect();
  else if (order.type === 'close') {
    port.close();
    ports.delete(order.id);
  }
});
